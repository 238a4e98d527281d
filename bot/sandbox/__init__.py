"""A stateful stand-in for GitHub, served over HTTP and backed by real git objects."""

from bot.sandbox.process import ServerProcess
from bot.sandbox.server import Sandbox

__all__ = ["Sandbox", "ServerProcess"]
