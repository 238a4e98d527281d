"""What the engine needs from a work queue. All of it is a cache that GitHub can rebuild."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Literal, Protocol

from msgspec import Struct


class Key(Struct, frozen=True, array_like=True):
    """One pull request. `repository` is `owner/name`."""

    installation: int
    repository: str
    number: int


class Signal(Struct, frozen=True, omit_defaults=True):
    """Why a key was woken. A signal may save a read; it never justifies a merge.

    - `look`: read the pull request, whatever is remembered (a timer, a retry, the sweep).
    - `command`: a comment or review by `actor` may hold a command.
    - `change`: the pull request changed, and may or may not be under a directive.
    - `check`: the check called `name` on `sha` reached `state`.
    """

    kind: Literal["look", "command", "change", "check"]
    actor: str = ""
    sha: str = ""
    name: str = ""
    state: str = ""
    received: float = 0.0


LOOK = Signal("look")

# Runs with every signal gathered since its last run, in order, and never twice at once for a key.
Handler = Callable[[Key, Sequence[Signal]], Awaitable[None]]


class Board(Protocol):
    """Wake-ups, subscriptions and small notes, shared by every instance."""

    async def wake(self, key: Key, signal: Signal = LOOK) -> None:
        """Have the handler run for `key`; once more, if it is running now."""

    async def set_timer(self, key: Key, seconds: float | None) -> None:
        """Wake `key` with LOOK after `seconds`. A key has one timer; None clears it."""

    async def subscribe(self, key: Key, topics: Collection[str]) -> None:
        """Replace the topics that wake `key`."""

    async def publish(self, topics: Collection[str], signal: Signal = LOOK) -> None:
        """Wake, once, each key that subscribes to any of `topics`."""

    async def notes(self, page: str) -> dict[str, bytes]:
        """Every note on a page."""

    async def note(self, page: str, name: str, value: bytes | None, keep: float) -> None:
        """Write or remove one note. The page is forgotten `keep` seconds after its last write."""
