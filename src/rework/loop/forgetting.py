"""The loop reads the logs themselves. What a study forgets goes from its files, and stays out."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from rework.changes import CHANGES, Change, Target, checksum_at
from rework.files import locked, read_versioned, write_atomically
from rework.logs.events import Log
from rework.loop.hooks.memory import CACHE, SESSIONS, file_name
from rework.loop.state import FAULTS, FINDINGS, STATE_FORMAT, State
from rework.store.forgotten import Gone, copied_turns, is_kept_out, text_of
from rework.store.manifest import Marks

SUMMARIES = "summaries"
FEEDS = "feeds.json"  # By each feed that was written: its checksum, sessions and projects.
_FORGOTTEN = "[forgotten]"
_FIRST_PROMPT = re.compile(r"^- First prompt: (.{20,})$", re.MULTILINE)
_PROJECT = re.compile(r"^- Project: (.+)$", re.MULTILINE)


class _Studies(msgspec.Struct):
    format: int = STATE_FORMAT
    marks: dict[str, Marks] = {}  # By the study's salt.


def _studies_path() -> Path:
    return State().folder.parent / "forgotten.json"  # It holds for every setup.


def forgotten_marks() -> list[Marks]:
    if not (path := _studies_path()).exists():
        return []
    return list(read_versioned(path, _Studies, STATE_FORMAT, "delete it").marks.values())


def keep_out(marks: Marks) -> None:
    """Make these one study's marks, in place of those that it had."""
    if marks.forgotten or _studies_path().exists():
        _studies_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(_studies_path().with_suffix(".lock")):
            studies = _Studies(marks={one.salt: one for one in (*forgotten_marks(), marks)})
            write_atomically(_studies_path(), msgspec.json.encode(studies), private=True)


def remembered(log: Log, studies: list[Marks]) -> Log | None:
    """The log less the turns that it copied from a forgotten one. None if it is forgotten."""
    if any(is_kept_out(marks, log) for marks in studies):
        return None
    for turn in (turn for marks in studies for turn in copied_turns(marks, log)):
        log.events = [event for event in log.events if event.line not in turn]
        log.touches = [touch for touch in log.touches if touch.line not in turn]
    return log


def has_summary(session_id: str) -> bool:
    return (State().folder / SUMMARIES / f"{file_name(session_id)}.md").is_file()


def forget_in_loop(gone: Gone) -> set[Path]:
    """Gives the files outside our folders that quoted it. Those that we alone wrote are deleted."""
    quoting: set[Path] = set()
    for folder in _studies_path().parent.glob("*-????????/"):
        _forget_sessions(folder, gone)
        shutil.rmtree(folder / CACHE, ignore_errors=True)
        (folder / "health.html").unlink(missing_ok=True)
        with locked(folder / "state.lock"), locked(folder / "history.lock"):
            _rewrite(folder / FINDINGS, lambda text: _findings_without(text, gone))
            _rewrite(folder / FEEDS, lambda text: _feeds_without(text, gone, quoting))
            _rewrite(folder / "history.jsonl", lambda text: _history_without(text, gone))
        for name in (FAULTS, f"older-{FAULTS}", "weekly.log"):
            _rewrite(folder / name, lambda text: _lines_without(text, gone))
        with locked(folder / "changes.lock"):
            quoting.update(_forget_changes(folder, gone))
    return quoting


def _forget_sessions(folder: Path, gone: Gone) -> None:
    """The hooks also see sessions that no study took in, and their forks."""
    names = set(map(file_name, gone.sessions | gone.forks))
    summaries = {path.stem: text_of(path) for path in folder.glob(f"{SUMMARIES}/*.md")}
    for name, text in summaries.items():
        if any(map(gone.holds, _PROJECT.findall(text))):
            names.add(name)
    openings = {found for name in names for found in _FIRST_PROMPT.findall(summaries.get(name, ""))}
    for name, text in summaries.items():
        is_quoting = not openings.isdisjoint(_FIRST_PROMPT.findall(text)) or gone.is_in(text)
        if name in names or is_quoting:
            (folder / SUMMARIES / f"{name}.md").unlink()
    for path in folder.glob(f"{SESSIONS}/*/"):
        if path.name in names or any(gone.is_in(text_of(one)) for one in path.glob("*.json")):
            shutil.rmtree(path)


def _findings_without(text: str, gone: Gone) -> str:
    document = json.loads(text)
    findings = document.get("findings", [])
    document["findings"] = [
        finding | {"evidence": [line for line in finding["evidence"] if not gone.is_in(line)]}
        for finding in findings
        if not gone.is_in(f"{finding['name']} {finding['summary']}")
    ]
    return text if document["findings"] == findings else json.dumps(document, indent=1) + "\n"


def _feeds_without(text: str, gone: Gone, quoting: set[Path]) -> str:
    document, sessions = json.loads(text), gone.sessions | gone.forks
    for name, (checksum, sources) in list(document["feeds"].items()):
        if any(one in sessions or gone.holds(one) for one in sources):
            del document["feeds"][name]
            if (path := Path(name)).exists():
                quoting.add(path)
            if checksum_at(path) == checksum:
                path.unlink()
    return json.dumps(document)


def _history_without(text: str, gone: Gone) -> str:
    def cleared(row: dict[str, Any]) -> dict[str, Any]:
        return row | {"project": _FORGOTTEN} if gone.holds(row.get("project") or "") else row

    return _rows_changed(text, cleared, gone)


def _forget_changes(folder: Path, gone: Gone) -> set[Path]:
    """A backup that quotes it goes, so that change can no longer be undone."""
    quoting: set[Path] = set()

    def cleared(row: dict[str, Any]) -> dict[str, Any]:
        change = msgspec.convert(row, Change)
        kept = folder / "changes" / str(change.id)
        targets = [
            msgspec.to_builtins(target)
            for target in change.targets
            if _stays(target, gone, quoting)
        ]
        if change.targets and not targets:
            shutil.rmtree(kept, ignore_errors=True)
        for backup in list(_files_under(kept)):
            if gone.is_quoted_in(text_of(backup)):
                backup.unlink()
        is_named = gone.is_in(change.reason) or not targets
        return row | {"targets": targets, "reason": _FORGOTTEN if is_named else change.reason}

    _rewrite(folder / CHANGES, lambda text: _rows_changed(text, cleared, gone))
    for receipt in folder.glob("installs/*.json"):
        if gone.holds(json.loads(text_of(receipt))["path"]):
            receipt.unlink()
    return quoting


def _stays(target: Target, gone: Gone, quoting: set[Path]) -> bool:
    """Whether the log of changes may go on naming a file. The forgotten project's own are left."""
    if not (path := Path(target.path)).is_absolute():
        return True
    is_quoting = gone.is_quoted_in(text_of(path)) or (str(path) in gone.files and path.exists())
    if is_quoting:
        quoting.add(path)
    if gone.holds(str(path)):
        return False
    if path.name != "SKILL.md" or (path.exists() and not is_quoting):
        return True
    if is_quoting and not target.before and checksum_at(path) == target.after:
        path.unlink()
    with suppress(OSError):  # A skill's folder is named after the words of a prompt.
        path.parent.rmdir()
    return False


def _rows_changed(text: str, change: Callable[[dict[str, Any]], dict[str, Any]], gone: Gone) -> str:
    lines = []
    for line in text.splitlines(keepends=True):
        try:
            row = json.loads(line)
            lines.append(line if (new := change(row)) == row else json.dumps(new) + "\n")
        except ValueError:  # A crash has torn it.
            lines.append(_lines_without(line, gone))
    return "".join(lines)


def _lines_without(text: str, gone: Gone) -> str:
    return "".join(line for line in text.splitlines(keepends=True) if not gone.is_in(line))


def _rewrite(path: Path, change: Callable[[str], str]) -> None:
    if not (old := text_of(path)):
        return
    try:
        new = change(old)
    except (ValueError, LookupError, TypeError, AttributeError):  # Damaged: it starts afresh.
        new = ""
    if not new:
        path.unlink()
    elif new != old:
        write_atomically(path, new, private=True)


def _files_under(folder: Path) -> Iterator[Path]:
    return (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
