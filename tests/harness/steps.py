"""A step is one thing that somebody does. It ends once the bot has finished reacting."""

import functools
from contextlib import contextmanager
from contextvars import ContextVar

_hurried = ContextVar("hurried", default=False)


@contextmanager
def hurried():
    """Steps taken in here let no time pass and wait for nothing."""
    token = _hurried.set(True)
    try:
        yield
    finally:
        _hurried.reset(token)


def is_hurried():
    return _hurried.get()


def step(action):
    """Turn a method that changes the sandbox into a step. Its object must have `world`."""

    @functools.wraps(action)
    async def run(self, *arguments, **options):
        self.world.tick()
        result = action(self, *arguments, **options)
        await self.world.settle()
        return result

    return run
