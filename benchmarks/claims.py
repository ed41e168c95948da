"""How often the claim check flags real reports, and whether it would flag false ones.

Usage: python benchmarks/claims.py LOGS...

A flag is a false alarm only if reading the case says so; `rework claims` lists them. False
reports are made from the supported ones, by taking their edits away.
"""

import sys
from collections import Counter
from pathlib import Path

from rework.logs.reader import recent_logs
from rework.loop.claims.reports import SubagentReport, reports_in


def without(report: SubagentReport, *, shell: bool) -> SubagentReport:
    """The report with a thread that lacks its edits and commits, or else all of its commands."""
    written_at = {touch.line for touch in report.thread.edits}
    events = [
        event
        for event in report.thread.events
        if event.result_line not in written_at
        and "commit" not in (event.command_classes or ())
        and not (shell and event.tool_class == "shell")
    ]
    return report._replace(thread=report.thread._replace(events=events, edits=[]))


def share(name: str, count: int, total: int) -> None:
    print(f"{name}: {count} of {total} ({count / max(total, 1):.2%})")


def main(paths: list[Path]) -> int:
    reports = reports_in(recent_logs(paths, None, print, nested=True))
    checkable = [report for report in reports if report.thread and report.thread.is_whole]
    answers = Counter(report.check().answer for report in reports)
    print(dict(answers))
    flagged = answers["unsupported"]
    share("flagged, of all reports", flagged, len(reports))
    share("flagged, of reports with their own events", flagged, len(checkable))
    share("flagged, of claims with an answer", flagged, flagged + answers["supported"])

    editing = [r for r in checkable if any(t.place == "project" for t in r.thread.edits)]
    claiming = sum(report.check().claim is not None for report in editing)
    share("read as a claim, of reports after an edit in the project", claiming, len(editing))
    supported = [report for report in checkable if report.check().answer == "supported"]
    for name, shell in (("its edits", False), ("its edits and commands", True)):
        answers = Counter(without(report, shell=shell).check().answer for report in supported)
        print(f"{len(supported)} supported claims, each without {name}: {dict(answers)}")
    return int(not checkable or flagged >= 0.02 * len(checkable))


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]) if sys.argv[1:] else __doc__)
