"""Reads a git repository's history, with few processes however many commits and merges it has."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rework import git
from rework.registration.seal import hash_content

Parents = dict[str, list[str]]  # By commit, parents first.
_HEAD = ("--ignore-missing", "HEAD")  # A new repository has none.
_FOLDER, _SUBMODULE = b"40000", b"160000"  # Their modes in a tree.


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
    objects: git.Objects
    _descendants: dict[str, set[str]] = field(default_factory=dict)

    def _run(self, *arguments: str) -> str:
        return os.fsdecode(git.run(self.root, *arguments))

    def commits_of(self, paths: Sequence[str]) -> Parents:
        """The commits that changed these paths, also on a branch whose merge changed nothing."""
        options = ("--full-history", "--simplify-merges", "--parents", "--topo-order", "--reverse")
        rows = self._run("rev-list", *options, *_HEAD, "--", *map(git.literal, paths))
        return {commit: parents for commit, *parents in map(str.split, rows.splitlines())}

    def descendants_of(self, commit: str) -> set[str]:
        if commit not in self._descendants:
            listing = self._run("rev-list", "--ancestry-path", f"{commit}..HEAD")
            self._descendants[commit] = set(listing.split())
        return self._descendants[commit]

    def message_of(self, commit: str) -> str:
        return self.objects.content(commit).decode("utf-8", "replace")

    def objects_at(self, commits: Iterable[str], path: str) -> dict[str, str]:
        """The id of the file or folder at a path, for each commit that has one."""
        found = ((commit, self.objects.find(f"{commit}:{path}")) for commit in commits)
        return {commit: one[0] for commit, one in found if one}

    def files_in(self, tree: str) -> dict[str, str]:
        """The id of each file in and below a folder, by its path there."""
        entry = re.compile(rb"(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), re.DOTALL)
        files: dict[str, str] = {}
        for mode, raw_name, id in entry.findall(self.objects.content(tree)):
            name = os.fsdecode(raw_name)
            if mode == _FOLDER:
                files |= {f"{name}/{path}": one for path, one in self.files_in(id.hex()).items()}
            elif mode != _SUBMODULE:
                files[name] = id.hex()
        return files

    def former_paths(self, name: str) -> list[str]:
        """Where this folder's file of that name was moved or copied from, the latest first."""
        path, writes = f"{self.prefix}{name}", self._writes_of(name)
        now = hash_content((self.root / path).read_bytes())  # It may be uncommitted.
        own = {
            write.blob
            for write in writes
            if write.path == path or hash_content(self.objects.content(write.blob)) == now
        }
        arrivals = [n for n, write in enumerate(writes) if write.path == path and write.is_new]
        if arrivals and self.objects_at(["HEAD"], path):
            writes = writes[: arrivals[-1]]  # A later copy of it is no part of its past.
        former = (one.path for one in reversed(writes) if one.blob in own and one.path != path)
        return list(dict.fromkeys(former))

    def _writes_of(self, name: str) -> list[_Write]:
        """Each time that a file of this name was committed in any folder, in order."""
        order = ("--full-history", "--topo-order", "--reverse", "--no-follow", "--root")
        form = ("--raw", "--no-abbrev", "--no-renames", "--diff-filter=AM", "--format=", "-z")
        fields = self._run("log", *order, *form, *_HEAD, "--", f":(glob)**/{name}").split("\0")
        changes = zip(map(str.split, fields[:-1:2]), fields[1::2], strict=True)
        return [_Write(path, blob, how == "A") for (*_, blob, how), path in changes]


@contextmanager
def repository_of(folder: Path) -> Iterator[Repository]:
    questions = ("--is-shallow-repository", "--show-cdup", "--show-prefix")
    answers = os.fsdecode(git.run(folder, "rev-parse", *questions))
    shallow, up, prefix = answers.removesuffix("\n").split("\n", 2)
    root = (folder / up).resolve()
    with closing(git.Objects(root)) as objects:
        yield Repository(root, prefix, shallow == "true", objects)


def ancestors_of(commit: str, parents: Parents) -> set[str]:
    ancestors = set(parents[commit])
    for one in reversed(parents):
        if one in ancestors:
            ancestors.update(parents[one])
    return ancestors
