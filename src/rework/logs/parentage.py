"""What only the files beside a subagent's log tell: its session, and the call that began it."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct

from rework.logs.claude import teams
from rework.logs.codex.reader import CodexReader
from rework.logs.events import Log, Tally
from rework.logs.lines import EntryDecoder, NotALog, numbered_lines, open_log

_MAX_DEPTH = 10
_MAX_META_BYTES = 2**20


class _Meta(Struct, rename="camel"):
    """Claude Code's `agent-ID.meta.json`."""

    tool_use_id: str | None = None
    agent_type: str | None = None
    description: str | None = None
    name: str | None = None
    team_name: str | None = None


_META = EntryDecoder(_Meta)


def complete(log: Log, path: Path, earlier: Log | None = None) -> None:
    """Add it to a log that was read from `path`.

    The archive keeps none of those files, so a log that is read again brings its `earlier` reading.
    """
    if log.agent_id is None:
        return
    if log.is_session_unsure:
        root = _root_thread(log.session_id, path)
        log.assign_to(earlier.session_id if earlier and root == log.session_id else root)
    elif meta := _meta(path):
        log.spawned_by = meta.tool_use_id or log.spawned_by
        # Older clients give no team, and a teammate's name as its type.
        if meta.team_name or any(teams.is_task(event.text or "") for event in log.events[:1]):
            log.spawned_by = f"{meta.name or meta.agent_type}@{meta.team_name or ''}"
        log.title = ": ".join(filter(None, (meta.agent_type, meta.description))) or None
    elif earlier:
        log.spawned_by, log.title = earlier.spawned_by or log.spawned_by, earlier.title


def _meta(log: Path) -> _Meta | None:
    file = log.with_name(log.name.partition(".jsonl")[0] + ".meta.json")
    with suppress(OSError, NotALog):
        if file.is_file() and file.stat().st_size <= _MAX_META_BYTES:
            with open_log(file) as stream:
                text = b"".join(line for _, line in numbered_lines(stream, Tally()))
            return next(iter(_META.entries(text, Tally())), None)
    return None


def _root_thread(thread: str, path: Path) -> str:
    """Before Codex 0.142 a subagent's header names only its parent, which may be a subagent too."""
    for _ in range(_MAX_DEPTH):
        header = _header_of(thread, path)
        if header is None or header.session_id == thread:
            break
        thread = header.session_id
    return thread


def _header_of(thread: str, neighbour: Path) -> Log | None:
    if not thread.replace("-", "").isalnum():  # The log names it, so it may hold anything.
        return None
    name = f"rollout-*-{thread}.jsonl*"
    with suppress(OSError, NotALog, ValueError):
        file = next(neighbour.parent.glob(name), None)
        if file is None and neighbour.parent.name.isdigit():  # In sessions/YYYY/MM/DD.
            file = next(neighbour.parent.glob(f"../../../[0-9]*/[0-9]*/[0-9]*/{name}"), None)
        if file and file.is_file():
            with open_log(file) as stream:
                return CodexReader(thread, Tally()).read(islice(numbered_lines(stream, Tally()), 1))
    return None
