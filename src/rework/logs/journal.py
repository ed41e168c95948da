"""Keeps what a client deletes from a log, or rewrites in it.

The archive's copy of such a log only grows: first the copy as it was, then a note of the entries
that have gone since, then those that are new or changed. So a rewound turn stays where it was.
"""

import io
from collections.abc import Iterable, Iterator
from pkgutil import resolve_name
from typing import NamedTuple
from zlib import crc32

import msgspec

from rework.files import encoding_of
from rework.logs.clients import Client
from rework.logs.events import Tally
from rework.logs.lines import numbered_lines

DELETION = "rework.deletion"  # The type of such a note.


class Entry(NamedTuple):
    id: str  # The first entry's names the session.
    line: bytes
    is_revisable: bool = False  # Its client may change it. Others are at most spelt anew.
    deleted: tuple[str, ...] = ()  # In a note of a deletion.


def continued(client: Client, kept: bytes, current: bytes) -> bytes:
    """What the archive is to hold of a log, of which it held `kept` so far."""

    def entries(log: bytes) -> Iterator[Entry]:
        lines = numbered_lines(io.BytesIO(log), Tally())
        for entry in resolve_name(client.journal_entries or "")(lines):
            is_named = entry.id not in ("", "REDACTED")
            yield entry if is_named else entry._replace(id=f"{crc32(entry.line.strip()):08x}")

    if current.startswith(kept) or not encoding_of(kept).startswith("utf-8"):
        return current
    added = _additions(entries(kept), entries(current))
    if added is None:
        return current
    gap = b"\n" if added and not kept.endswith(b"\n") else b""
    return b"".join([kept, gap, *(line.rstrip(b"\r\n") + b"\n" for line in added)])


def _additions(kept: Iterable[Entry], current: Iterable[Entry]) -> list[bytes] | None:
    """The lines that bring a kept copy up to date. None if the log is now another session's."""
    standing: dict[str, int] = {}
    for entry in kept:
        for id in entry.deleted:
            standing.pop(id, None)
        if not entry.deleted:
            standing[entry.id] = hash(entry.line)
    gone, added = dict.fromkeys(standing), []
    for number, entry in enumerate(current):
        if number == 0 and entry.id != next(iter(standing), None):
            return None
        gone.pop(entry.id, None)
        known = standing.get(entry.id)
        if known is None or (entry.is_revisable and known != hash(entry.line)):
            added.append(entry.line)
    if len(gone) == len(standing):  # The client is just writing it anew, or it is no log any more.
        return None
    return [msgspec.json.encode({"type": DELETION, "ids": list(gone)})] * bool(gone) + added
