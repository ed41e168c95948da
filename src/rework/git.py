"""Runs git, the same way whatever the user's settings and environment."""

import os
import subprocess
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from rework.errors import ReworkError

# Set inside a git hook, these would point every command at another repository.
_REDIRECTS = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX",
    "GIT_LITERAL_PATHSPECS",
)  # fmt: skip
_STAND_IN = {"user.name": "rework", "user.email": "rework@localhost"}


class GitError(ReworkError):
    """Git is missing, or it refused."""

    @property
    def reason(self) -> str:
        """Words that can follow "since"."""
        return "there is no git repository" if "not a git repository" in str(self) else str(self)


def start(folder: Path, *arguments: str, is_offline: bool = False) -> "subprocess.Popen[bytes]":
    """A git command with its three streams piped. Offline, a partial clone fetches nothing."""
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    offline = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"} if is_offline else {}
    # No hook runs: one that formats files would change them after they were hashed.
    options = ["-c", f"core.hooksPath={os.devnull}", "-c", "log.showSignature=false"]
    try:
        return subprocess.Popen(
            ["git", *options, *arguments],
            cwd=folder,
            env=environment | offline | {"LC_ALL": "C"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except FileNotFoundError:
        raise GitError("git is not installed") from None


def finish(process: "subprocess.Popen[bytes]", input: bytes = b"") -> bytes:
    """The rest of a command's output, once it has succeeded."""
    output, errors = process.communicate(input)
    if process.returncode:
        lines = (errors or output).decode("utf-8", "replace").strip().splitlines()
        cause = lines[0].removeprefix("fatal: ").removeprefix("error: ") if lines else "no reason"
        raise GitError(f"git says: {cause.rstrip('.')}")
    return output


def run(folder: Path, *arguments: str, input: bytes = b"", is_offline: bool = False) -> bytes:
    with start(folder, *arguments, is_offline=is_offline) as process:
        return finish(process, input)


class Objects:
    """Reads any number of a repository's objects through one process."""

    def __init__(self, folder: Path) -> None:
        self._process = start(folder, "cat-file", "--batch")

    def find(self, name: str) -> tuple[str, bytes] | None:
        """The id and the bytes of an object that is named by its id, or as COMMIT:PATH."""
        questions, answers = self._process.stdin, self._process.stdout
        assert questions and answers
        if "\n" in name:
            return None
        with suppress(BrokenPipeError):  # It has ended, and `finish` says why.
            questions.write(os.fsencode(f"{name}\n"))
            questions.flush()
        if not (header := answers.readline().split()):
            finish(self._process)
        if not header or not header[-1].isdigit():
            return None
        return header[0].decode(), answers.read(int(header[-1]) + 1)[:-1]

    def content(self, id: str) -> bytes:
        if not (found := self.find(id)):
            raise GitError(f"git has no copy of the object {id[:7]}")
        return found[1]

    def close(self) -> None:
        if self._process.returncode is None:
            self._process.communicate()


def contents(folder: Path, blobs: Iterable[str]) -> dict[str, bytes]:
    """The bytes of these objects, by id."""
    with closing(Objects(folder)) as objects:
        return {blob: objects.content(blob) for blob in dict.fromkeys(blobs)}


def succeeds(folder: Path, *arguments: str) -> bool:
    try:
        run(folder, *arguments)
    except GitError:
        return False
    return True


def why_no_repository(folder: Path) -> str | None:
    """None where git can be used."""
    try:
        run(folder, "rev-parse", "--git-dir")
    except GitError as error:
        return error.reason
    return None


def literal(path: str) -> str:
    """A path that git does not take for a pattern, whatever is in its name."""
    return f":(literal){path or '.'}"


def commit(folder: Path, files: Iterable[str], message: str) -> str:
    """Commit a folder alone, with these files added. What else is staged stays staged."""
    tracked = set(os.fsdecode(run(folder, "ls-files", "-z")).split("\0"))
    new = [literal(file) for file in files if file not in tracked]
    if new:
        run(folder, "add", "--force", "--", *new)  # A global ignore list may name *.sql.
    identity = [
        word
        for key, value in _STAND_IN.items()
        if not succeeds(folder, "config", key)
        for word in ("-c", f"{key}={value}")
    ]
    words = [*identity, "commit", "--quiet", "--only", "--message", message]
    try:
        if not succeeds(folder, *words, "--", "."):
            run(folder, *words, "--no-gpg-sign", "--", ".")  # The key may be locked or missing.
    except GitError:
        if new:
            succeeds(folder, "rm", "--cached", "--force", "--quiet", "--", *new)
        raise
    return run(folder, "rev-parse", "HEAD").decode().strip()
