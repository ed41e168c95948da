"""Reads a log of any client: it tells which client wrote it, and hands it to that one's reader."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from rework.errors import ReworkError
from rework.logs import parentage
from rework.logs.clients import (
    CLAUDE_CODE,
    client_names,
    client_of,
    default_log_folders,
    is_owned,
    log_name,
    store_at,
)
from rework.logs.events import Log, Tally
from rework.logs.lines import NotALog, numbered_lines, open_log
from rework.logs.locations import log_files

_TELLING_LINES = 5  # Most lines show which client wrote them, and the first may be damaged.
_OTHER_PACKINGS = (b"PK\3\4", b"\xfd7zXZ", b"BZh", b"7z\xbc\xaf")


def read_log(path: Path, *, nested: bool = False) -> Log:
    """A log file in any form that people save it in."""
    with open_log(path) as stream:
        log = normalize(stream, log_name(path), nested=nested)
    parentage.complete(log, path)
    return log


def read_logs(path: Path, since: float = 0, *, nested: bool = False) -> Iterator[Log]:
    """A log, or each of a store's, if it was written to since this many seconds after 1970."""
    if store := store_at(path):
        for session in store.sessions():
            if session.stamp[1] >= since * 1e9:
                yield normalize(io.BytesIO(b"".join(store.lines(session.id))), session.log_name)
    elif path.stat().st_mtime >= since:
        yield read_log(path, nested=nested)


def normalize(stream: BinaryIO, name: str, *, nested: bool = False) -> Log:
    """A log from its bytes and its file's name.

    With `nested`, the subagent entries that older clients copied into `progress` entries count too.
    """
    tally = Tally()
    lines = numbered_lines(stream, tally)
    head = list(islice(lines, _TELLING_LINES))
    name = name.encode("utf-8", "replace").decode()
    if not head and not tally.oversized:
        raise NotALog(f"{name} is empty, so it is no session log; choose another file.")
    stem = re.sub(r"(?i)(?:\.jsonl)?(?:\.gz|\.zst)?$", "", name, count=1)
    client = client_of(line for _, line in head)
    options = {"nested": nested} if client is CLAUDE_CODE else {}
    log = client.reader(stem, tally, **options).read(chain(head, lines))
    if log is None:
        raise NotALog(f"{name} is no session log: {_why_no_log(head[0][1] if head else b'')}.")
    return log


def _why_no_log(first_line: bytes) -> str:
    if first_line.startswith(_OTHER_PACKINGS):
        return "it is packed, and not as .gz or .zst; unpack it first"
    if first_line.strip() in (b"[", b"{", b"[{"):
        return "it is indented JSON; save it with one entry on each line"
    return f"it has no {client_names('or')} entry; choose another file"


def recent_logs(
    paths: Sequence[Path],
    since: datetime | None,
    warn: Callable[[str], object],
    *,
    nested: bool = False,
) -> Iterator[Log]:
    """The logs written to since then. One that cannot be read is named and passed over."""

    def skip(error: Exception) -> None:
        warn(f"Skipped: {error}")

    for start in paths or filter(Path.exists, default_log_folders()):
        for path in log_files(start, skip, is_owned):
            try:
                yield from read_logs(path, since.timestamp() if since else 0, nested=nested)
            except NotALog:
                if path == start:  # Other JSON Lines files lie among logs; this one was asked for.
                    raise
            except (OSError, ReworkError) as error:
                skip(error)
