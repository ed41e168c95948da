"""The claim check over past logs, where git can no longer tell what was there."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rework.logs.events import Event, Log
from rework.logs.prompts import element
from rework.loop.claims.evidence import Check, Thread, check, threads_of

_LAUNCH = ("Async agent launched", "Spawned successfully")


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
            # The copies of a background subagent's records stop when it is launched.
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
