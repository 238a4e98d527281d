"""A repository on disk, for real git to clone from and push to."""

from collections.abc import Mapping
from pathlib import Path

from bot.sandbox.git.objects import Objects, init_bare


class Bare:
    def __init__(
        self, objects: Objects, path: Path, default_branch: str, refs: Mapping[str, str]
    ) -> None:
        self.path = path
        self._objects = objects
        objects.flush()
        init_bare(path, default_branch)
        (path / "objects").symlink_to(objects.path / "objects", target_is_directory=True)
        for name, sha in refs.items():
            self.write(name, sha)

    def write(self, ref: str, sha: str | None) -> None:
        file = self.path / ref
        if sha is None:
            file.unlink(missing_ok=True)
            return
        self._objects.flush()
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path / "next-ref"
        draft.write_text(f"{sha}\n")
        draft.replace(file)

    def branches(self) -> dict[str, str]:
        """The branches as they are on disk. Nothing packs refs here, so each is a file."""
        heads, tips = self.path / "refs/heads", {}
        for file in heads.rglob("*"):
            if file.suffix == ".lock":
                continue
            try:
                tips[file.relative_to(heads).as_posix()] = file.read_text().strip()
            except (IsADirectoryError, FileNotFoundError):
                continue
        return tips
