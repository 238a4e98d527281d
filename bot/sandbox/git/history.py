"""Ancestry and three-way merges."""

import heapq
from functools import lru_cache
from typing import NamedTuple

from bot.sandbox.git.objects import Files, Objects, Person

_BASE, _HEAD, _BOTH = 1, 2, 3
_NOBODY = Person("sandbox", "sandbox@example.com", 0)


class Divergence(NamedTuple):
    merge_base: str | None
    ahead: tuple[str, ...]  # on the head only, oldest first
    behind: int


class History:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self.compare = lru_cache(8192)(self._compare)
        self.log = lru_cache(256)(self._log)
        self.merge_trees = lru_cache(8192)(self._merge_trees)

    def contains(self, tip: str, commit: str) -> bool:
        return not self.compare(tip, commit).ahead

    def merge(self, ours: str, theirs: str) -> str | None:
        """The tree of a merge of two commits, or None if they conflict."""
        return self.apply(ours, self.compare(ours, theirs).merge_base, theirs)

    def apply(self, onto: str, before: str | None, after: str) -> str | None:
        """The tree of `onto` with the change from `before` to `after`; None if that conflicts."""
        if before is None:
            return None
        return self.merge_trees(*(self.objects.commit(sha).tree for sha in (before, onto, after)))

    def _compare(self, base: str, head: str) -> Divergence:
        commit = self.objects.commit
        sides = {base: _BASE}
        sides[head] = sides.get(head, 0) | _HEAD
        frontier = sorted((-commit(sha).generation, sha) for sha in sides)
        merge_base, ahead, behind = None, [], 0
        while frontier and not (merge_base and all(sides[s] == _BOTH for _, s in frontier)):
            sha = heapq.heappop(frontier)[1]
            if sides[sha] == _BOTH:
                merge_base = merge_base or sha
            elif sides[sha] == _HEAD:
                ahead.append(sha)
            else:
                behind += 1
            for parent in commit(sha).parents:
                if parent not in sides:
                    heapq.heappush(frontier, (-commit(parent).generation, parent))
                sides[parent] = sides.get(parent, 0) | sides[sha]
        return Divergence(merge_base, tuple(reversed(ahead)), behind)

    def _log(self, tip: str) -> list[str]:
        """A commit and its ancestors, newest first."""
        commits, seen = [self.objects.commit(tip)], {tip}
        for commit in commits:
            commits.extend(self.objects.commit(sha) for sha in commit.parents if sha not in seen)
            seen.update(commit.parents)
        commits[1:] = sorted(commits[1:], key=lambda c: (-c.committer.date, -c.generation))
        return [commit.sha for commit in commits]

    def _merge_trees(self, base: str, ours: str, theirs: str) -> str | None:
        if base in (ours, theirs):
            return theirs if base == ours else ours
        files = _merge_disjoint(*(self.objects.files(tree) for tree in (base, ours, theirs)))
        return self._ask_git(base, ours, theirs) if files is None else self.objects.put_tree(files)

    def _ask_git(self, base: str, ours: str, theirs: str) -> str | None:
        put = self.objects.put_commit
        root = put(base, (), _NOBODY, _NOBODY, "base")
        tips = (put(tree, (root,), _NOBODY, _NOBODY, "side") for tree in (ours, theirs))
        result = self.objects.git("merge-tree", "--write-tree", *tips)
        if result.returncode > 1:
            raise RuntimeError(f"this merge needs git 2.38 or later: {result.stderr.decode()}")
        return None if result.returncode else result.stdout.split()[0].decode()


def changed_paths(before: Files, after: Files) -> set[str]:
    return {path for path, _ in before.items() ^ after.items()}


def _merge_disjoint(base: Files, ours: Files, theirs: Files) -> Files | None:
    """Merge without git where both sides only added or edited, and never at the same path."""
    mine, yours = changed_paths(base, ours), changed_paths(base, theirs)
    if mine & yours or not (mine <= ours.keys() and yours <= theirs.keys()):
        return None
    if mine & _folders(yours) or yours & _folders(mine):
        return None
    return {**ours, **{path: theirs[path] for path in yours}}


def _folders(paths: set[str]) -> set[str]:
    nested = (path.split("/") for path in paths if "/" in path)
    return {"/".join(parts[:end]) for parts in nested for end in range(1, len(parts))}
