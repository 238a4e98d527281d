"""The changed files between two commits, as GitHub lists them."""

import difflib
from dataclasses import dataclass

from bot.sandbox.git.history import changed_paths
from bot.sandbox.git.objects import Entry, Objects


@dataclass(frozen=True)
class FileChange:
    path: str
    status: str
    sha: str
    patch: str | None = None
    previous_path: str | None = None

    def count(self, sign: str) -> int:
        return sum(line.startswith(sign) for line in (self.patch or "").split("\n"))


def diff(objects: Objects, before: str, after: str) -> list[FileChange]:
    """Only a file that moved unchanged counts as renamed."""
    old, new = objects.files_at(before), objects.files_at(after)
    paths = sorted(changed_paths(old, new))
    gone = {old[path]: path for path in paths if path not in new}
    moved = {path: gone.pop(new[path]) for path in paths if path not in old and new[path] in gone}
    changes = []
    for path in paths:
        if path in moved:
            changes.append(FileChange(path, "renamed", new[path].sha, previous_path=moved[path]))
        elif path not in moved.values():
            status = "added" if path not in old else "modified" if path in new else "removed"
            patch = _patch(_content(objects, old.get(path)), _content(objects, new.get(path)))
            changes.append(FileChange(path, status, (new.get(path) or old[path]).sha, patch))
    return changes


def _content(objects: Objects, entry: Entry | None) -> bytes:
    return objects.read(entry.sha)[1] if entry else b""


def _patch(old: bytes, new: bytes) -> str | None:
    if b"\0" in old or b"\0" in new:
        return None
    sides = ([line.decode(errors="replace") for line in d.splitlines(True)] for d in (old, new))
    lines = list(difflib.unified_diff(next(sides), next(sides)))[2:]
    ended = (x if x.endswith("\n") else f"{x}\n\\ No newline at end of file\n" for x in lines)
    return "".join(ended).removesuffix("\n") or None
