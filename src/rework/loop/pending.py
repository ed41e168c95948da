"""pending-verifications.md: the rules below their target, among the user's own lines."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rework.config import Config
from rework.files import read_text, write_atomically
from rework.loop.state import State

# Ends each line that is ours to remove. All other lines are the user's.
_TAG = "<!-- rework -->"


class MarkerSettings(NamedTuple):
    """The table [markers]."""

    targets: dict[str, float] = {}  # noqa: RUF012  # By marker: the share of turns, 0 to 1.
    turns: int = 20  # A rate looks at this many of the latest turns,
    min_turns: int = 5  # and says nothing on fewer than this.
    pending_file: str = ""


def pending_file(config: Config, state: State) -> Path:
    named = config.table("markers", MarkerSettings).pending_file
    if named:
        return config.path.parent / Path(named).expanduser()
    return state.folder / "pending-verifications.md"


def pending_verifications(config: Config, state: State) -> list[str]:
    """The file's lines, the user's included, without headings and blank lines."""
    lines = (line.strip() for line in _lines(pending_file(config, state)))
    return [line.removesuffix(_TAG).rstrip() for line in lines if line and line[0] != "#"]


def write_pending(path: Path, entries: Sequence[str]) -> None:
    """Make these our lines of the file, and leave the user's as they are."""
    old = _lines(path, "surrogateescape")  # Bytes of a legacy code page stay as they are.
    ours = [f"- {entry} {_TAG}" for entry in entries]
    if ours != [line for line in old if _is_ours(line)]:
        new = [line for line in old if not _is_ours(line)] + ours
        end = "\r\n" if old and b"\r" in path.read_bytes() else "\n"
        text = "".join(line + end for line in new)
        write_atomically(path, text.encode("utf-8", "surrogateescape"))


def _is_ours(line: str) -> bool:
    return line.rstrip().endswith(_TAG)


def _lines(path: Path, errors: str = "replace") -> list[str]:
    text = read_text(path, errors) if path.is_file() else ""
    return text.removesuffix("\n").split("\n") if text else []
