"""The little that a study asks of git."""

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
_STAND_IN = {"user.name": "rework", "user.email": "rework@localhost"}


class GitError(ReworkError):
    """Git is missing, or it refused."""


def run(folder: Path, *arguments: str, input: bytes = b"") -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    # No hook runs: one that formats files would change them after they were hashed.
    options = ["-c", f"core.hooksPath={os.devnull}", "-c", "log.showSignature=false"]
    try:
        done = subprocess.run(
            ["git", *options, *arguments],
            cwd=folder,
            env=environment | {"LC_ALL": "C"},
            input=input,
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise GitError("git is not installed") from None
    if done.returncode:
        lines = (done.stderr or done.stdout).decode("utf-8", "replace").strip().splitlines()
        cause = lines[0].removeprefix("fatal: ").removeprefix("error: ") if lines else "no reason"
        raise GitError(f"git says: {cause.rstrip('.')}")
    return done.stdout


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
        return "there is no git repository" if "not a git repository" in str(error) else str(error)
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
