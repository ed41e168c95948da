"""Finds subagents' reports: in past logs, and within a hook's time in one that has just ended."""

import io
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rework.errors import ReworkError
from rework.logs.events import Event, Log
from rework.logs.lines import NotALog
from rework.logs.prompts import element
from rework.logs.reader import normalize
from rework.loop.claims.weighing import Check, Thread, check, threads_of

_LAUNCH = ("Async agent launched", "Spawned successfully")
_MAX_PROCESSOR_SECONDS = 0.75
_WAIT_SECONDS = 0.6  # For a log that lags.
_CALL = re.compile(rb'"type": ?"tool_use"')
_READING_COMMAND = rb"(?:grep|rg|ls|cat|head|tail|wc)\b[\w ./*=:,'-]*+"
_READING_CALL = re.compile(
    rb'"tool_use", ?"id": ?"([^"]+)", ?"name": ?"(?:Read|Grep|Glob'
    rb'|Bash", ?"input": ?\{"command": ?"%b(?:\| *%b)*+)"' % (_READING_COMMAND, _READING_COMMAND)
)
_RESULT = re.compile(rb'"tool_use_id": ?"([^"]+)"')


class SubagentReport(NamedTuple):
    """A subagent's report, with its thread if any log holds that."""

    session_id: str
    agent_id: str
    line: int  # In the parent's log; in the subagent's own, if the parent's does not show it.
    task: str
    text: str
    thread: Thread | None

    def check(self) -> Check:
        return check(self.thread or Thread([], [], is_whole=False), self.task, self.text)


def reports_in(logs: Iterable[Log]) -> list[SubagentReport]:
    """Each subagent's last report. A fork repeats its original's reports, which count once."""
    reports: dict[str, SubagentReport] = {}
    own: dict[str, tuple[str, Thread]] = {}
    for log in logs:
        threads = threads_of(log)
        for agent_id, thread in threads.items():
            if agent_id and thread.report:
                own[agent_id] = log.session_id, _without_output(thread)
        for report in _reports_to_parent(log, threads):
            known = reports.get(report.agent_id)
            if known is None or report.thread or known.session_id == report.session_id:
                reports[report.agent_id] = report
    for agent_id, (session_id, thread) in own.items():
        line = reports[agent_id].line if agent_id in reports else thread.events[-1].line
        reports[agent_id] = SubagentReport(
            session_id, agent_id, line, thread.task, thread.report, thread
        )
    return sorted(reports.values(), key=lambda report: (report.session_id, report.line))


def _reports_to_parent(log: Log, threads: dict[str | None, Thread]) -> Iterator[SubagentReport]:
    calls = {
        e.result_line: e for e in log.events if e.type == "tool_use" and e.tool_class == "agent"
    }
    tasks: dict[str, str] = {}
    for event in log.events:
        if not event.child_id or not event.text:
            continue
        thread = threads.get(event.child_id)
        if event.kind == "notification":
            # The copies of a background subagent's entries stop when it is launched.
            text, thread = element(event.text, "result"), None
        else:
            tasks[event.child_id] = calls[event.line].text or "" if event.line in calls else ""
            text = "" if event.text.startswith(_LAUNCH) else event.text
        if text:
            task = (thread and thread.task) or tasks.get(event.child_id, "")
            thread = thread and _without_output(_as_copied(thread, text))
            yield SubagentReport(log.session_id, event.child_id, event.line, task, text, thread)


def _as_copied(thread: Thread, report: str) -> Thread:
    """Copies are whole if they begin with the task and hold every call that the client counted."""
    counted = re.search(r"^tool_uses: (\d{1,9})$", report[-300:], re.MULTILINE)
    has_all_calls = not counted or len(thread.calls) >= int(counted[1])
    return thread._replace(is_whole=thread.is_whole and has_all_calls and bool(thread.task))


def _without_output(thread: Thread) -> Thread:
    """Many threads are held at once, and the check reads no tool's output."""
    for event in filter(_is_output, thread.events):
        event.text = None
    return thread


def _is_output(event: Event) -> bool:
    return event.origin == "tool" and event.child_id is None


class _Skimmed(io.BufferedReader):
    """A log without the lines of its reads and searches, which are most of a long one."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path), buffer_size=2**20)
        self._skipped: set[bytes] = set()
        self._deadline = time.process_time() + _MAX_PROCESSOR_SECONDS

    def read(self, size: int | None = -1) -> bytes:
        while lines := self.readlines(size or -1):
            if time.process_time() > self._deadline:
                raise ReworkError(f"{self.name} is too long to check live; use `rework claims`.")
            if kept := b"".join([line for line in lines if self._matters(line)]):
                return kept
        return b""

    def _matters(self, line: bytes) -> bool:
        if result := _RESULT.search(line):
            return result[1] not in self._skipped or line.find(b'"tool_use_id"', result.end()) > 0
        if (call := _READING_CALL.search(line)) and len(_CALL.findall(line)) == 1:
            self._skipped.add(call[1])
            return False
        return True


def finished_thread(path: Path, last_words: str) -> Thread | None:
    """The subagent's thread, once its log has caught up with its last words."""
    deadline = time.monotonic() + _WAIT_SECONDS
    size_read = 0
    is_last_try = False
    while not is_last_try:
        is_last_try = time.monotonic() > deadline  # Reading a long log may itself take that long.
        size = path.stat().st_size if path.is_file() else 0
        if size != size_read:
            size_read = size
            try:
                with _Skimmed(path) as stream:
                    log = normalize(stream, path.name)
            except NotALog:
                continue
            thread = threads_of(log).get(log.agent_id)
            if thread and thread.ends_with(last_words):
                return thread
        time.sleep(0.02)
    if not size_read:
        raise ReworkError(f"A subagent's log is missing, so its report went unchecked: {path}.")
    return None
