"""A teammate is a subagent that lasts: its lead spawns it by name, and sends it messages."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rework.logs.claude.entries import Details, Entry
from rework.logs.content import seconds_of
from rework.logs.events import Log, Tally
from rework.logs.lines import EntryDecoder, NotALog, numbered_lines, open_log

_FROM_THE_LEAD = '<teammate-message teammate_id="team-lead"'
_ENTRIES, _DETAILS = EntryDecoder(Entry), EntryDecoder(Details)
_SURE_SECONDS = 120  # A spawn so near a teammate's start is its own, whoever else used the name.


class _Spawn(NamedTuple):
    teammate: str
    session_id: str
    at: float


def is_task(text: str) -> bool:
    return text.startswith(_FROM_THE_LEAD)


def join_lead(log: Log, path: Path, earlier: Log | None) -> None:
    """A teammate in a pane of its own writes a session's log. It is part of its lead's session.

    The archive keeps logs apart, so a log that is read again brings its `earlier` reading.
    """
    if log.agent_id or not log.spawned_by:
        return
    lead = earlier.session_id if earlier and earlier.agent_id else _lead_of(log, path)
    if lead:
        log.assign_to(lead, log.session_id)
        log.planned_paths = []
        for event in log.events:
            event.is_prompt = False
            if event.kind == "message" and is_task(event.text or ""):
                event.kind = "task"


def _lead_of(log: Log, path: Path) -> str | None:
    """The session whose spawn of this teammate is nearest to its start. Names are used again."""
    started, found = seconds_of(log.started_at) or 0, []
    for file in _neighbours(path):
        with suppress(OSError, NotALog):
            found += [
                (abs(spawn.at - started), spawn.session_id)
                for spawn in _spawns(file, file.stat().st_size)
                if spawn.teammate == log.spawned_by and spawn.session_id != log.session_id
            ]
        if found and min(found)[0] < _SURE_SECONDS:
            break
    return min(found)[1] if found else None


def _neighbours(path: Path) -> Iterator[Path]:
    """The logs of its folder, and then of the others, since a teammate can have a worktree."""
    yield from path.parent.glob("*.jsonl*")
    if path.parent.parent.name == "projects":
        yield from (
            one for one in path.parent.parent.glob("*/*.jsonl*") if one.parent != path.parent
        )


@lru_cache(maxsize=20_000)
def _spawns(file: Path, size: int) -> list[_Spawn]:
    """`size` is for the cache, since a log grows."""
    with open_log(file) as stream:
        lines = [line for _, line in numbered_lines(stream, Tally()) if b"teammate_spawned" in line]
    return [
        _Spawn(details.teammate_id, entry.session_id, seconds_of(entry.timestamp) or 0)
        for line in lines
        for entry in _ENTRIES.entries(line, Tally())
        if (details := _DETAILS.part(entry.tool_use_result))
        and details.teammate_id
        and entry.session_id
    ]
