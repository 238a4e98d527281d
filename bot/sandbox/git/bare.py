"""A repository on disk, for real git to clone from and push to."""

import shutil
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
        (path / "objects/info").mkdir(parents=True)
        (path / "objects/info/alternates").write_text(f"{objects.path / 'objects'}\n")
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

    def share_objects(self) -> None:
        """Make what was pushed here readable from the shared database."""
        for pattern in ("??/*", "pack/pack-*"):
            for file in (self.path / "objects").glob(pattern):
                shared = self._objects.path / file.relative_to(self.path)
                if not shared.exists():
                    shared.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, shared)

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
