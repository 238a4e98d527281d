"""The loop: look at the clock, plan if there is no list, dispatch, and stop for a stated reason."""

import asyncio
import contextlib
import signal
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor

from bot.iterate.bar import Bar
from bot.iterate.context import Context
from bot.iterate.crew import Crew
from bot.iterate.dispatch import Batch
from bot.iterate.errors import Postponed
from bot.iterate.planning import Planner
from bot.iterate.recheck import recheck

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Orchestrator:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._crew = Crew(context)
        self._bar = Bar(context, self._crew)
        self._planner = Planner(context, self._crew)
        self._landed_before = {unit.id: unit.landed for unit in context.ledger.units.values()}
        self._piloted = False

    async def run(self) -> None:
        """Returns with the brakes' reason set and no agent alive."""
        brakes, loop = self._context.brakes, asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(2 * self._context.settings.jobs + 2))
        if threading.current_thread() is threading.main_thread():
            for number in _STOP_SIGNALS:
                # Under nohup a hang-up is ignored, and must stay so.
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                    loop.add_signal_handler(number, self._interrupt)
        await self._until(max(brakes.deadline, time.time()) + brakes.grace, self._work)
        brakes.pull("deadline")
        if brakes.reason not in ("user", "bar-cannot-run", "list-exhausted"):
            await self._until(time.time() + brakes.grace, self._recheck)

    async def _work(self) -> None:
        ledger, brakes = self._context.ledger, self._context.brakes
        while brakes.reason is None:
            if waiting := ledger.having("built", "pending"):
                if not self._bar.proven and not self._piloted:
                    self._piloted = True
                    await self._bar.pilot(waiting[0])
                await Batch(self._context, self._crew, self._bar).run()
            elif not ledger.run.listed:
                await self._plan()
            else:
                await self._recheck()
                if not ledger.having("pending"):
                    brakes.pull("list-exhausted")

    async def _plan(self) -> None:
        """A plan gets no grace: after the deadline nothing could come of it."""
        brakes, timed = self._context.brakes, self._context.ledger.run.duration
        try:
            async with asyncio.timeout(brakes.time_left() if timed else None):
                await self._planner.plan()
        except TimeoutError:
            brakes.pull("deadline")

    async def _recheck(self) -> None:
        units = self._context.ledger.units.values()
        fresh = {unit.id for unit in units if unit.landed > self._landed_before.get(unit.id, 0)}
        await recheck(self._context, self._bar, fresh)

    async def _until(self, limit: float, work: Callable[[], Coroutine[None, None, None]]) -> None:
        """Cancel the work at `limit` or when the user says so. The clock is the wall's."""
        ledger, brakes = self._context.ledger, self._context.brakes
        pulse = min(max((ledger.run.duration or 3600) / 50, 1), 60)
        task, last_pulse = asyncio.create_task(work()), time.time()
        while not task.done() and time.time() < limit and brakes.reason != "user":
            await asyncio.wait([task], timeout=0.1)
            if time.time() - last_pulse > pulse:
                last_pulse = time.time()
                ledger.tick()
        if not task.done() and brakes.reason != "user":
            ledger.note("The grace period ran out, so the work still in flight was ended.")
        task.cancel()
        try:
            with contextlib.suppress(asyncio.CancelledError, Postponed):
                await task
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    def _interrupt(self) -> None:
        if self._context.brakes.reason != "user":
            self._context.brakes.pull("user")
            self._context.ledger.say("Stopping: ending the agents and keeping their work")
