"""The real server, run in this process."""

import asyncio
from unittest.mock import patch

from bot.github.errors import Unavailable


class Bot:
    def __init__(self, sandbox, settings):
        self.server = None
        self.settings = settings
        self.crashes = []
        self._sandbox = sandbox
        self._stopping = asyncio.Lock()

    async def start(self):
        # Imported late, so that tests of the sandbox alone do not depend on the server.
        from bot.server import app
        from bot.server.settings import Settings

        environment = {**self._sandbox.environment(), "DELIVER_PACING": "off", **self.settings}
        server, runner = app.Server(Settings.from_env(environment)), app.Runner
        with patch.object(app, "Runner", lambda run, *rest: runner(self._watched(run), *rest)):
            await server.start()
        self.server = server
        self._sandbox.webhooks.targets.append(f"{server.url}/webhook")

    async def stop(self, **options):
        server, self.server = self.server, None
        if server:
            self._sandbox.webhooks.targets.remove(f"{server.url}/webhook")
            async with self._stopping:
                await server.stop(**options)

    async def idle(self):
        if self.server:
            await self.server.idle()
        async with self._stopping:  # a hook may be killing it
            pass

    def _watched(self, handler):
        """The server retries a pass that raised. Only an outage is a good reason for that."""

        async def handle(*arguments):
            try:
                await handler(*arguments)
            except Exception as error:
                if not isinstance(error, Unavailable):
                    self.crashes.append(error)
                raise

        return handle
