"""Reads a git repository's history, with few calls however many commits and merges it has."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rework.git import contents
from rework.registration import git

Parents = dict[str, list[str]]  # By commit, parents first.
_HEAD = ("--ignore-missing", "HEAD")  # A new repository has none.


@dataclass(frozen=True)
class _Write:
    path: str
    blob: str
    is_new: bool  # At that path.


@dataclass(frozen=True)
class Repository:
    """Paths are git's: from the root, with forward slashes."""

    root: Path
    prefix: str  # Of the folder that it was opened in: empty, or ending in a slash.
    is_shallow: bool

    @classmethod
    def of(cls, folder: Path) -> "Repository":
        questions = ("--is-shallow-repository", "--show-cdup", "--show-prefix")
        answers = os.fsdecode(git.run(folder, "rev-parse", *questions))
        shallow, up, prefix = answers.removesuffix("\n").split("\n", 2)
        return cls((folder / up).resolve(), prefix, shallow == "true")

    def _run(self, *arguments: str, lines: Iterable[str] = ()) -> bytes:
        return git.run(self.root, *arguments, input=os.fsencode("".join(f"{x}\n" for x in lines)))

    def commits_of(self, paths: Sequence[str]) -> Parents:
        """The commits that changed these paths, also on a branch whose merge changed nothing."""
        options = ("--full-history", "--simplify-merges", "--parents", "--topo-order", "--reverse")
        rows = self._run("rev-list", *options, *_HEAD, "--", *map(git.literal, paths))
        return {commit: parents for commit, *parents in map(str.split, rows.decode().splitlines())}

    def descendants_of(self, commit: str) -> set[str]:
        return set(self._run("rev-list", "--ancestry-path", f"{commit}..HEAD").decode().split())

    def message_of(self, commit: str) -> str:
        return self._run("cat-file", "commit", commit).decode("utf-8", "replace")

    def objects_at(self, commits: Iterable[str], path: str) -> dict[str, str]:
        """The id of the file or folder at a path, for each commit that has one."""
        names = {commit: f"{commit}:{path}" for commit in commits}
        ids = self._run("cat-file", "--batch-check=%(objectname)", lines=names.values()).split(
            b"\n"
        )
        return {commit: id.decode() for commit, id in zip(names, ids, strict=False) if id.isalnum()}

    def files_in(self, tree: str) -> dict[str, str]:
        """The id of each file in a folder, by its path there."""
        rows = os.fsdecode(self._run("ls-tree", "-r", "-z", tree)).split("\0")
        entries = (row.split("\t", 1) for row in rows if row)
        return {name: head.split()[2] for head, name in entries if head.split()[1] == "blob"}

    def contents(self, blobs: Iterable[str]) -> dict[str, bytes]:
        return contents(self.root, blobs)

    def former_paths(self, name: str) -> list[str]:
        """Where this folder's file of that name was moved or copied from, the latest first."""
        path, writes = f"{self.prefix}{name}", self._writes_of(name)
        own = {write.blob for write in writes if write.path == path}
        own.add(self._run("hash-object", "--", path).decode().strip())  # It may be uncommitted.
        arrivals = [n for n, write in enumerate(writes) if write.path == path and write.is_new]
        if arrivals and self.objects_at(["HEAD"], path):
            writes = writes[: arrivals[-1]]  # A later copy of it is no part of its past.
        former = (one.path for one in reversed(writes) if one.blob in own and one.path != path)
        return list(dict.fromkeys(former))

    def _writes_of(self, name: str) -> list[_Write]:
        """Each time that a file of this name was committed in any folder, in order."""
        order = ("--full-history", "--topo-order", "--reverse", "--no-follow", "--root")
        form = ("--raw", "--no-abbrev", "--no-renames", "--diff-filter=AM", "--format=", "-z")
        rows = self._run("log", *order, *form, *_HEAD, "--", f":(glob)**/{name}")
        fields = os.fsdecode(rows).split("\0")
        changes = zip(map(str.split, fields[:-1:2]), fields[1::2], strict=True)
        return [_Write(path, blob, how == "A") for (*_, blob, how), path in changes]


def ancestors_of(commit: str, parents: Parents) -> set[str]:
    ancestors = set(parents[commit])
    for one in reversed(parents):
        if one in ancestors:
            ancestors.update(parents[one])
    return ancestors
