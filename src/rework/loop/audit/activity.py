"""What happened in a setup's logs: hook blocks, frustration, tool failures and turns."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from rework.errors import ReworkError
from rework.logs.events import Event, Log
from rework.logs.lines import NotALog
from rework.logs.locations import log_files
from rework.logs.reader import read_log
from rework.loop.forgetting import forgotten_marks, remembered
from rework.phrases import Phrases, own_words
from rework.signals import end_with_parent
from rework.store.manifest import Marks

_OWN_WORDS = ("typed", "queued", "feedback", "command")
_CLOCK_SLACK_SECONDS = 86_400  # A network disk dates files by a clock of its own.
_BYTES_PER_WORKER = 30_000_000  # Less is read sooner than a process starts.
_MAX_WORKERS = 8
# These open a result, and say only that the call failed.
_PREAMBLE = re.compile(r"\s*(?:<tool_use_error>|#+ Error\s+|Error: )*")
_EXIT_CODE = re.compile(r"Exit code -?\d+")
_FIRST_SENTENCE = re.compile(r"(.*?)(?:\.\s|\.?</tool_use_error>|\n|$)")
_PARTICULARS = re.compile(r"(?<![^\s'\"(])(?:[A-Za-z]:\\|~?/)[^\s'\")]+|\b\d{3,}")
# The fault is the machine's or the shell's, whichever command met it.
_SHELL_FAULT = re.compile(
    r"command not found|no matches found|no such file or directory|permission denied"
    r"|index\.lock|address already in use|connection refused|command timed out",
    re.IGNORECASE,
)
_SETTING_UP = re.compile(r"\s*(?:#.*\n\s*|cd [^&;\n]+[&;\n]*\s*|\w+=[^\s($`]*\s+)*")
_PROGRAM = re.compile(r"(?:\S*/)?([\w.+-]+(?: [a-z][a-z:-]*(?!\S))?)(?!\S)")
_QUOTED = re.compile(r"""'[^']*'?|"[^"]*"?|<<.*""", re.DOTALL)
_NAMED_PROGRAMS = 2
_READ_CHARACTERS = 2_000


class Incident(NamedTuple):
    """One event that a metric counts. A fork's copy of it is equal."""

    time: datetime
    metric: str
    detail: str  # The hook's reason, the phrase, or the tool and the cause of its failure.
    call_id: str | None
    repeat: int  # How many of its log's incidents were like it in all the above.


class Turn(NamedTuple):
    """A prompt that the agent answered in words, with the markers among them."""

    time: datetime
    markers: frozenset[str]


@dataclass
class Activity:
    """One log's share. Each incident has its line."""

    incidents: dict[Incident, int] = field(default_factory=dict)
    turns: list[Turn] = field(default_factory=list)
    prompts: list[datetime] = field(default_factory=list)
    responses: dict[str, datetime] = field(default_factory=dict)
    fault: str = ""


class LogFile(NamedTuple):
    path: Path
    size: int
    latest: float  # No event in it can be later.


class Logs:
    """A setup's logs, the latest first. Each is read at most once."""

    def __init__(self, setup: Path, phrases: Phrases, markers: Sequence[str] = ()) -> None:
        self.faults: dict[Path, str] = {}
        self._reader = _Reader(phrases, tuple(markers), forgotten_marks())
        self._read: dict[Path, Activity] = {}
        self.files = sorted(self._files(setup / "projects"), key=lambda file: -file.latest)

    def since(self, start: datetime) -> dict[Path, Activity]:
        """The activity of every log that may have an event after `start`, in name order."""
        files = [file for file in self.files if file.latest >= start.timestamp()]
        size = sum(file.size for file in files)
        workers = min(size // _BYTES_PER_WORKER, len(files), os.cpu_count() or 1, _MAX_WORKERS)
        if workers > 1:
            paths = [file.path for file in sorted(files, key=lambda file: -file.size)]
            # What the workers fail to read, for want of memory or of processes, is read below.
            with (
                suppress(BrokenExecutor, OSError),
                ProcessPoolExecutor(workers, get_context("spawn"), _adopt, (self._reader,)) as pool,
            ):
                self._read.update(zip(paths, pool.map(_read_in_worker, paths), strict=True))
        return {file.path: self.activity(file.path) for file in sorted(files)}

    def activity(self, path: Path) -> Activity:
        if path not in self._read:
            self._read[path] = self._reader.read(path)
        if self._read[path].fault:
            self.faults[path] = self._read[path].fault
        return self._read[path]

    def _files(self, folder: Path) -> Iterator[LogFile]:
        for path in log_files(folder, self._note) if folder.is_dir() else ():
            try:
                status = path.stat()
            except OSError as error:
                self._note(error)
                continue
            # A copy or `touch` can set the modification time back, but not the change time.
            latest = max(status.st_mtime, status.st_ctime) + _CLOCK_SLACK_SECONDS
            if path.is_file():
                yield LogFile(path, status.st_size, latest)

    def _note(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # The client deletes old logs at any time.
            self.faults[Path(error.filename)] = str(error.strerror)


@dataclass
class _Reader:
    phrases: Phrases
    markers: tuple[str, ...]
    forgotten: list[Marks]

    def read(self, path: Path) -> Activity:
        try:
            log = remembered(read_log(path), self.forgotten)
        except (NotALog, FileNotFoundError):
            return Activity()
        except (ReworkError, OSError) as error:
            return Activity(fault=getattr(error, "strerror", None) or str(error))
        if not log:
            return Activity()
        activity = Activity(turns=self._turns(log))
        repeats: Counter[object] = Counter()
        commands = {event.call_id: event.text for event in log.events if event.type == "tool_use"}
        for event in log.events:
            is_typed = _is_typed(log, event)
            counted = self._counted(event, is_typed, commands.get(event.call_id) or "")
            if (counted or is_typed) and (time := _time(event.timestamp)):
                if is_typed:
                    activity.prompts.append(time)
                if counted:
                    key = (time, *counted, event.call_id)
                    activity.incidents[Incident(*key, repeats[key])] = event.line
                    repeats[key] += 1
        for response in log.responses:
            if time := _time(response.timestamp):
                activity.responses[response.message_id] = time
        return activity

    def _counted(self, event: Event, is_typed: bool, command: str) -> tuple[str, str] | None:
        if event.kind == "hook_block":
            return "stopspam", (event.text or "").partition("hook feedback:")[2].strip()
        if event.kind == "tool_failure" and event.outcome in ("failed", None):
            error = cause_of(event.text or "", command)
            return "toolerr", f"{event.tool or 'unknown tool'}: {error}".removesuffix(": ")
        if is_typed and (found := self.phrases.find("frustration", own_words(event.text or ""))):
            return "frustration", found[0].text
        return None

    def _turns(self, log: Log) -> list[Turn]:
        replies: list[tuple[datetime | None, list[str]]] = []
        for event in log.events if self.markers and not log.is_automated else ():
            if event.agent_id is not None:
                continue
            # Text that arrives mid-turn starts no turn.
            if event.is_prompt and event.kind not in ("queued", "feedback"):
                replies.append((_time(event.timestamp), []))
            elif replies and event.type == "assistant" and event.kind == "text" and event.text:
                replies[-1][1].append(event.text)
        return [
            Turn(time, frozenset(m for m in self.markers if any(m in text for text in texts)))
            for time, texts in replies
            if time and texts
        ]


def _is_typed(log: Log, event: Event) -> bool:
    return event.origin == "human" and event.kind in _OWN_WORDS and not log.is_automated


def _time(timestamp: str | None) -> datetime | None:
    return datetime.fromisoformat(timestamp).astimezone(UTC) if timestamp else None


_worker_reader: _Reader


def _adopt(reader: _Reader) -> None:
    """A worker keeps one reader, so that it compiles the phrases once."""
    global _worker_reader
    _worker_reader = reader
    end_with_parent()


def _read_in_worker(path: Path) -> Activity:
    return _worker_reader.read(path)


def cause_of(result: str, command: str) -> str:
    """Failures with one cure get one name: the error's first sentence, a fault or a command."""
    error = _PREAMBLE.sub("", result[:_READ_CHARACTERS], count=1)
    if _EXIT_CODE.match(error):
        if fault := _SHELL_FAULT.search(error):
            return fault[0].lower()
        if programs := _programs(command[:_READ_CHARACTERS]):
            return f"`{' && '.join(programs[:_NAMED_PROGRAMS])} …` failed"
    return _PARTICULARS.sub("…", _FIRST_SENTENCE.findall(error)[0])


def _programs(command: str) -> list[str]:
    """The programs of a chain, each with its subcommand. Any of them may have ended it."""
    links = (_SETTING_UP.sub("", link, count=1) for link in _QUOTED.sub("''", command).split("&&"))
    return list(dict.fromkeys(found[1] for link in links if (found := _PROGRAM.match(link))))
