"""Runs git, the same way whatever the user's settings and environment."""

import io
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from rework.errors import ReworkError

# Set inside a git hook, these would point every command at another repository.
_REDIRECTS = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX",
    "GIT_LITERAL_PATHSPECS",
)  # fmt: skip


class GitError(ReworkError):
    """Git is missing, or it refused."""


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


def contents(folder: Path, blobs: Iterable[str]) -> dict[str, bytes]:
    """The bytes of these objects, by id."""
    wanted = list(dict.fromkeys(blobs))
    request = "".join(f"{blob}\n" for blob in wanted).encode()
    stream, found = io.BytesIO(run(folder, "cat-file", "--batch", input=request)), {}
    for blob in wanted:
        size = stream.readline().split()[-1]
        if not size.isdigit():
            raise GitError(f"git has no copy of the object {blob[:7]}")
        found[blob] = stream.read(int(size) + 1)[:-1]
    return found
