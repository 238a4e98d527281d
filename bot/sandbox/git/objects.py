"""The object database that all of a sandbox's repositories share."""

import hashlib
import os
import subprocess
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache

FILE_MODE = "100644"
TREE_MODE = "40000"


class Entry(NamedTuple):
    mode: str
    sha: str


class Person(NamedTuple):
    name: str
    email: str
    date: int

    def __str__(self) -> str:
        return f"{self.name} <{self.email}> {self.date} +0000"

    @classmethod
    def parse(cls, line: str) -> "Person":
        name, _, rest = line.partition(" <")
        email, _, when = rest.partition("> ")
        return cls(name, email, int(when.split()[0]))


@dataclass(frozen=True, slots=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: Person
    committer: Person
    message: str
    generation: int


Files = Mapping[str, Entry]
# New content by path; None deletes the file.
Changes = Mapping[str, str | bytes | None]


def init_bare(path: Path, default_branch: str) -> None:
    """What `git init --bare` makes, apart from the object directory."""
    (path / "refs/heads").mkdir(parents=True, exist_ok=True)
    (path / "HEAD").write_text(f"ref: refs/heads/{default_branch}\n")
    (path / "config").write_text(
        "[core]\nrepositoryformatversion = 0\nbare = true\n"
        "[gc]\nauto = 0\n[receive]\nautogc = false\n[maintenance]\nauto = false\n"
    )


class Objects:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.processes = 0
        self._raw: dict[str, tuple[str, bytes]] = {}
        self._unwritten: list[str] = []
        self._commits: dict[str, Commit] = {}
        self._files: LRUCache[str, Files] = LRUCache(4096)

    def put(self, kind: str, data: bytes) -> str:
        sha = hashlib.sha1(_framed(kind, data), usedforsecurity=False).hexdigest()
        if sha not in self._raw:
            self._raw[sha] = (kind, data)
            self._unwritten.append(sha)
        return sha

    def read(self, sha: str) -> tuple[str, bytes]:
        """The kind and content of an object that is known to exist."""
        if sha not in self._raw:
            self._raw[sha] = self._load(sha)
        return self._raw[sha]

    def kind(self, sha: str) -> str | None:
        return self._raw[sha][0] if sha in self._raw else None

    def commit(self, sha: str) -> Commit:
        waiting = [sha]
        while sha not in self._commits:
            headers, message = self._split(waiting[-1])
            parents = tuple(value for key, value in headers if key == "parent")
            if unread := [parent for parent in parents if parent not in self._commits]:
                waiting.extend(unread)
                continue
            fields, current = dict(headers), waiting.pop()
            author, committer = Person.parse(fields["author"]), Person.parse(fields["committer"])
            depth = 1 + max((self._commits[parent].generation for parent in parents), default=0)
            self._commits[current] = Commit(
                current, fields["tree"], parents, author, committer, message, depth
            )
        return self._commits[sha]

    def put_commit(
        self, tree: str, parents: tuple[str, ...], author: Person, committer: Person, message: str
    ) -> str:
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        lines += [f"author {author}", f"committer {committer}", "", message.rstrip(), ""]
        return self.commit(self.put("commit", "\n".join(lines).encode())).sha

    def entries(self, tree: str) -> dict[str, Entry]:
        data, at, entries = self.read(tree)[1], 0, {}
        while at < len(data):
            end = data.index(b"\0", at)
            mode, _, name = data[at:end].decode(errors="replace").partition(" ")
            entries[name] = Entry(mode, data[end + 1 : end + 21].hex())
            at = end + 21
        return entries

    def walk(self, tree: str, prefix: str = "") -> dict[str, Entry]:
        """Every file and directory below a tree, by path."""
        found = {}
        for name, entry in self.entries(tree).items():
            found[prefix + name] = entry
            if entry.mode == TREE_MODE:
                found.update(self.walk(entry.sha, f"{prefix}{name}/"))
        return found

    def files(self, tree: str) -> Files:
        if tree not in self._files:
            everything = self.walk(tree).items()
            self._files[tree] = {path: e for path, e in everything if e.mode != TREE_MODE}
        return self._files[tree]

    def files_at(self, commit: str) -> Files:
        return self.files(self.commit(commit).tree)

    def put_tree(self, files: Files) -> str:
        level: dict[str, Entry] = {}
        folders: dict[str, dict[str, Entry]] = {}
        for path, entry in files.items():
            folder, slash, rest = path.partition("/")
            if slash:
                folders.setdefault(folder, {})[rest] = entry
            else:
                level[path] = entry
        # Git sorts a directory as if its name ended in a slash.
        level |= {f"{name}/": Entry(TREE_MODE, self.put_tree(f)) for name, f in folders.items()}
        rows = (
            f"{entry.mode} {name.rstrip('/')}\0".encode() + bytes.fromhex(entry.sha)
            for name, entry in sorted(level.items())
        )
        sha = self.put("tree", b"".join(rows))
        self._files[sha] = files
        return sha

    def edit_tree(self, tree: str | None, changes: Changes) -> str:
        files = dict(self.files(tree)) if tree else {}
        for path, content in changes.items():
            if content is None:
                files.pop(path, None)
            else:
                data = content.encode() if isinstance(content, str) else content
                files[path] = Entry(FILE_MODE, self.put("blob", data))
        return self.put_tree(files)

    def flush(self) -> None:
        """Write out every object that git has not seen yet."""
        if not self.path.exists():
            init_bare(self.path, "main")
        for sha in self._unwritten:
            file = self._loose(sha)
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(zlib.compress(_framed(*self._raw[sha]), 1))
        self._unwritten.clear()

    def git(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        self.flush()
        self.processes += 1
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": str(self.path),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        return subprocess.run(
            ["git", *arguments], input=stdin, env=environment, capture_output=True, check=False
        )

    def _loose(self, sha: str) -> Path:
        return self.path / "objects" / sha[:2] / sha[2:]

    def _load(self, sha: str) -> tuple[str, bytes]:
        if self._loose(sha).exists():
            header, _, data = zlib.decompress(self._loose(sha).read_bytes()).partition(b"\0")
            return header.split()[0].decode(), data
        answer = self.git("cat-file", "--batch", stdin=f"{sha}\n".encode()).stdout
        header, _, data = answer.partition(b"\n")
        if header.endswith(b"missing"):
            raise KeyError(sha)
        return header.split()[1].decode(), data[:-1]

    def _split(self, commit: str) -> tuple[list[tuple[str, str]], str]:
        head, _, message = self.read(commit)[1].decode(errors="replace").partition("\n\n")
        parts = (line.partition(" ") for line in head.split("\n"))
        return [(key, value) for key, _, value in parts], message.rstrip("\n")


def _framed(kind: str, data: bytes) -> bytes:
    return f"{kind} {len(data)}\0".encode() + data
