"""Reads a log of any client: it tells which client wrote it, and hands it to that one's reader."""

import re
from collections.abc import Callable, Iterable
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rework.logs import parentage
from rework.logs.claude.reader import ClaudeReader
from rework.logs.codex.reader import CodexReader, is_rollout
from rework.logs.events import Log, Tally
from rework.logs.lines import NotALog, numbered_lines, open_log

__all__ = ["NotALog", "normalize", "read_log"]

_TELLING_LINES = 5  # Every line of a rollout shows what it is, but the first may be damaged.
_OTHER_PACKINGS = (b"PK\3\4", b"\xfd7zXZ", b"BZh", b"7z\xbc\xaf")


Lines = Iterable[tuple[int, bytes]]


class Reader(NamedTuple):
    client: str
    claims: Callable[[Lines], bool]  # Given a log's first lines.
    # Given all lines, the file's stem, the tally and `nested`. None if they hold no record.
    read: Callable[[Lines, str, Tally, bool], Log | None]


# The first that claims a log reads it. Claude Code's is last, since it can open with any record.
READERS = (
    Reader("Codex", is_rollout, lambda lines, stem, tally, _: CodexReader(stem, tally).read(lines)),
    Reader(
        "Claude Code",
        lambda _: True,
        lambda lines, stem, tally, nested: ClaudeReader(stem, tally, nested=nested).read(lines),
    ),
)


def read_log(path: Path, *, nested: bool = False) -> Log:
    """A log file in any form that people save it in."""
    with open_log(path) as stream:
        log = normalize(stream, path.name, nested=nested)
    parentage.complete(log, path)
    return log


def normalize(stream: BinaryIO, name: str, *, nested: bool = False) -> Log:
    """A log from its bytes and its file's name.

    With `nested`, the subagent records that older clients copied into `progress` records count too.
    """
    tally = Tally()
    lines = numbered_lines(stream, tally)
    head = list(islice(lines, _TELLING_LINES))
    name = name.encode("utf-8", "replace").decode()
    if not head and not tally.oversized:
        raise NotALog(f"{name} is empty, so it is no session log; choose another file.")
    stem = re.sub(r"(?i)(?:\.jsonl)?(?:\.gz|\.zst)?$", "", name, count=1)
    reader = next(reader for reader in READERS if reader.claims(head))
    log = reader.read(chain(head, lines), stem, tally, nested)
    if log is None:
        raise NotALog(f"{name} is no session log: {_why_no_log(head[0][1] if head else b'')}.")
    return log


def _why_no_log(first_line: bytes) -> str:
    if first_line.startswith(_OTHER_PACKINGS):
        return "it is packed, and not as .gz or .zst; unpack it first"
    if first_line.strip() in (b"[", b"{", b"[{"):
        return "it is indented JSON; save it with one record on each line"
    clients = " or ".join(sorted(reader.client for reader in READERS))
    return f"it has no {clients} record; choose another file"
