"""Connections. A cursor names an item, so it stays good while the list changes."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bot.sandbox.errors import PagingError

PAGE_LIMIT = 100
PAGING_ARGUMENTS = ("first", "last", "after", "before")


@dataclass
class Lazy:
    """A long list of keys, of which only those on the page are turned into nodes."""

    keys: Sequence[str]
    view: Callable[[str], Any]


@dataclass
class Page:
    """Both the connection and its `pageInfo`."""

    items: Sequence[Any]
    start: int
    end: int
    view: Callable[[str], Any] | None

    @cached_property
    def nodes(self) -> Sequence[Any]:
        chosen = self.items[self.start : self.end]
        return [self.view(item) for item in chosen] if self.view else chosen

    @property
    def page_info(self) -> "Page":
        return self

    @property
    def total_count(self) -> int:
        return len(self.items)

    @property
    def has_next_page(self) -> bool:
        return self.end < len(self.items)

    @property
    def has_previous_page(self) -> bool:
        return self.start > 0

    @property
    def start_cursor(self) -> str | None:
        return self._cursor(self.start)

    @property
    def end_cursor(self) -> str | None:
        return self._cursor(self.end - 1)

    def _cursor(self, index: int) -> str | None:
        if self.start >= self.end:
            return None
        return base64.b64encode(f"cursor:{index}:{_key(self.items[index])}".encode()).decode()


def paginate(
    name: str,
    source: Sequence[Any] | Lazy,
    first: int | None,
    last: int | None,
    after: str | None,
    before: str | None,
) -> Page:
    _check_size(name, first, last)
    items, view = (source.keys, source.view) if isinstance(source, Lazy) else (source, None)
    start = sum(_locate(items, after)) if after else 0
    end = _locate(items, before)[0] if before else len(items)
    if first is not None:
        end = min(end, start + first)
    if last is not None:
        start = max(start, end - last)
    return Page(items, start, end, view)


def _check_size(name: str, first: int | None, last: int | None) -> None:
    sizes = [size for size in (first, last) if size is not None]
    if not sizes:
        message = f"You must provide a `first` or `last` value to properly paginate the `{name}`"
        raise PagingError("MISSING_PAGINATION_BOUNDARIES", f"{message} connection.")
    if len(sizes) > 1 or sizes[0] < 0:
        message = f"Pass one of `first` and `last`, not less than zero, to the `{name}` connection."
        raise PagingError("INVALID_PAGINATION", message)
    if sizes[0] > PAGE_LIMIT:
        message = f"Requesting {sizes[0]} records on the `{name}` connection exceeds the limit"
        raise PagingError("EXCESSIVE_PAGINATION", f"{message} of {PAGE_LIMIT} records.")


def _key(item: Any) -> str:
    return item if isinstance(item, str) else getattr(item, "node_id", "")


def _locate(items: Sequence[Any], cursor: str) -> tuple[int, bool]:
    """Where the cursor's item is, or else where it was, and whether it is still there."""
    try:
        _, place, key = base64.b64decode(cursor).decode().split(":")
        index = min(int(place), len(items))
    except ValueError:
        message = f"`{cursor}` does not appear to be a valid cursor."
        raise PagingError("INVALID_CURSOR_ARGUMENTS", message) from None
    if index < len(items) and _key(items[index]) == key:
        return index, True
    return next(((at, True) for at, item in enumerate(items) if _key(item) == key), (index, False))
