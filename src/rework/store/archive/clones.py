"""Reads files out of a git repository, bare or not, without a checkout and without fetching.

Each question is one git command, however many commits it is about.
"""

import os
import re
from collections.abc import Collection, Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rework import git
from rework.logs.lines import CHUNK_BYTES

# `entire/sessions` is the branch's old name.
_REF = re.compile(r"refs/(?:heads/|remotes/.+/)?entire/(?:checkpoints/.+|sessions)")
_RAW = ("--raw", "-r", "--no-abbrev", "--no-renames")
# A line of that form about a regular file: its new blob, and its path.
_FILE = re.compile(r':\d+ 100\d+ \w+ (\w+) [AM]\t"?(.*?)"?')


@dataclass(frozen=True)
class Clone:
    root: Path

    @cached_property
    def real_root(self) -> str:
        return os.path.realpath(self.root)

    def _lines(self, *arguments: str, input: Iterable[str] = ()) -> list[str]:
        request = "".join(f"{line}\n" for line in input).encode()
        output = git.run(self.root, *arguments, input=request, is_offline=True)
        return output.decode("utf-8", "replace").split("\n")[:-1]

    def checkpoint_refs(self) -> dict[str, str]:
        """The refs under which the Entire tool keeps its checkpoints, each with its commit."""
        form = "--format=%(objecttype) %(refname) %(objectname)"
        lines = self._lines("for-each-ref", form, "refs/heads", "refs/remotes", "refs/entire")
        refs = (line.split(" ") for line in lines)
        return {name: id for kind, name, id in refs if kind == "commit" and _REF.fullmatch(name)}

    def checkpoint_commits(self) -> list[str]:
        return sorted(set(self.checkpoint_refs().values()))

    def tips(self) -> list[str]:
        """The commits of HEAD and of all refs."""
        return self._lines("show-ref", "--head", "--hash")

    def remotes(self) -> list[str]:
        return self._lines("remote")

    def address(self) -> str:
        """Of the remote `origin`. Empty if there is none."""
        return self._lines("config", "--default=", "--get", "remote.origin.url")[0]

    def trailers(self, key: str) -> Iterator[tuple[str, str, list[str]]]:
        """Each commit of code with such trailers, oldest first: its id, subject and their values.

        A squashed commit has them in the middle of its message, where git sees no trailer.
        """
        branches = ("--exclude=entire/*", "--branches", "--exclude=*/entire/*", "--remotes")
        log = ("log", "-z", "--reverse", "--encoding=UTF-8", "--format=%H %B", f"--grep={key}:")
        output = git.run(self.root, *log, *branches, "--ignore-missing", "HEAD", is_offline=True)
        for commit in filter(None, output.decode("utf-8", "replace").split("\0")):
            id, _, message = commit.partition(" ")
            yield id, message.partition("\n")[0], re.findall(rf"(?m)^\s*{key}: *(\w+)", message)

    def content(self, path: str) -> bytes:
        """A file of the work tree, or else of the last commit. Empty if neither has it."""
        if (self.root / path).is_file():
            return (self.root / path).read_bytes()
        try:
            return git.run(self.root, "cat-file", "blob", f"HEAD:{path}", is_offline=True)
        except git.GitError:
            return b""

    def is_shallow(self) -> bool:
        return self._lines("rev-parse", "--is-shallow-repository") == ["true"]

    def has_commit(self, commit: str) -> bool:
        options = ("--no-walk", "--ignore-missing", "--missing=allow-any")
        return bool(self._lines("rev-list", *options, commit))

    def files(self, commits: Collection[str]) -> Iterator[dict[str, str]]:
        """For each commit, the blob of each of its files, by path."""
        [empty] = self._lines("hash-object", "-t", "tree", "--stdin")
        trees = self._lines("log", "--no-walk", "--stdin", "--format=%T", input=commits)
        pairs = (f"{empty} {tree}" for tree in trees)
        files: dict[str, str] = {}
        for line in self._lines(
            "-c", "core.quotePath=false", "diff-tree", "--stdin", *_RAW, input=pairs
        ):
            if found := _FILE.fullmatch(line):
                files[found[2]] = found[1]
            elif line.startswith(empty):
                yield files
                files = {}
        yield files

    def sizes(
        self, blobs: Iterable[str], commits: Collection[str], *, with_history: bool = False
    ) -> dict[str, int]:
        """The size of each of these commits' blobs that is here: a partial clone lacks some."""
        # Asking for a lacking blob would fetch it, or fail; this only names them.
        walk = "--do-walk" if with_history else "--no-walk"
        listing = ("--objects", walk, "--missing=print", "--quiet", "--stdin")
        lacking = {line[1:] for line in self._lines("rev-list", *listing, input=commits)}
        form = "--batch-check=%(objectname) %(objectsize)"
        lines = self._lines("cat-file", form, "--buffer", input=set(blobs) - lacking)
        return {blob: int(size) for blob, size in map(str.split, lines) if size.isdigit()}

    def history(self, commits: Collection[str]) -> list[tuple[str, dict[str, str]]]:
        """For each commit up to these, oldest first: its author, and the blobs that it wrote."""
        order = ("--stdin", "--root", "--topo-order", "--reverse", "--encoding=UTF-8")
        history: list[tuple[str, dict[str, str]]] = []
        # Only the work tree's .mailmap counts, since a partial clone may lack the committed one.
        log = ("-c", "mailmap.blob=", "log", "--no-color", "--format=>%aN")
        for line in self._lines(*log, *order, *_RAW, input=commits):
            if line.startswith(">"):
                history.append((line[1:], {}))
            elif found := _FILE.fullmatch(line):
                history[-1][1][found[2]] = found[1]
        return history

    def authors(self, commits: Collection[str]) -> dict[str, str]:
        """For each blob in these commits' history, the author who first committed it."""
        newest_first = reversed(self.history(commits))
        return {blob: author for author, files in newest_first for blob in files.values()}

    def chunks(self, blob: str) -> Generator[bytes, None, None]:
        with git.start(self.root, "cat-file", "blob", blob, is_offline=True) as process:
            assert process.stdout
            while chunk := process.stdout.read(CHUNK_BYTES):
                yield chunk
            git.finish(process)
