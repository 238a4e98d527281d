"""Lets a test tell a story: people act on a sandbox, and the real server answers."""

from tests.harness.pull import Pull
from tests.harness.repo import Repo
from tests.harness.world import World

__all__ = ["Pull", "Repo", "World"]
