from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rework.cli.output import say, say_json, warn

if TYPE_CHECKING:
    from rework.loop.claims.reports import SubagentReport


@click.command("claims")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--days", type=click.IntRange(1, 15_000), help="Only logs written to this recently.")
@click.option("--json", "as_json", is_flag=True, help="Give the counts and every claim as JSON.")
def command(paths: tuple[Path, ...], days: int | None, as_json: bool) -> None:
    """Check subagents' reports against what they did.

    It reads your own logs, or those under PATHS.
    """
    from rework.loop.claims.reports import reports_in
    from rework.loop.recent import recent_logs

    since = datetime.now(UTC) - timedelta(days=days) if days else None
    reports = reports_in(recent_logs(paths, since, warn, nested=True))
    claims = [row for row in map(_row, reports) if row]
    answers = Counter(row["answer"] for row in claims)
    counts = {answer: answers[answer] for answer in ("supported", "unsupported", "unknown")}
    checkable = sum(bool(report.thread and report.thread.is_whole) for report in reports)
    if as_json:
        totals = {"format": 1, "reports": len(reports), "checkable": checkable}
        say_json(totals | counts | {"claims": claims})
        return
    for row in claims:
        if row["answer"] == "unsupported":
            say(f"Session {row['session_id']}, line {row['line']}, subagent {row['agent_id']}")
            say(f'  said "{row["words"]}", but {row["reason"]}.')
    tally = ", ".join(f"{answer} {count:,}" for answer, count in counts.items())
    say(f"Reports: {len(reports):,} ({checkable:,} with the subagent's own events).")
    say(f"Claims among them: {len(claims):,} ({tally}).")


def _row(report: "SubagentReport") -> dict[str, Any] | None:
    from rework.masking import mask
    from rework.text import shorten

    answer, reason, claim = report.check()
    if claim is None:
        return None
    return {
        "session_id": report.session_id,
        "agent_id": report.agent_id,
        "line": report.line,
        "answer": answer,
        "reason": reason or None,
        "words": shorten(mask(claim.words), 200),
        "files": claim.files,
    }
