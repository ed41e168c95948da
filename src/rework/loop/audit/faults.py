"""What went wrong where nobody was watching: in a hook, in the weekly job, in reading a log."""

import subprocess
import sys
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

from rework.changes import unfinished_changes
from rework.config import Config
from rework.errors import ReworkError
from rework.logs.setup import name_in, text_of
from rework.loop.audit.activity import Logs
from rework.loop.audit.findings import Finding, fingerprint_of
from rework.loop.audit.measure import WEEK, Measurement
from rework.loop.hooks import installation
from rework.loop.hooks.feedback import PAUSED, feedback_file, unpaused_entries
from rework.loop.hooks.occasion import HookSettings
from rework.loop.state import State
from rework.masking import masked_line

_MAX_SECONDS = 3_600


def fault_findings(state: State, history: list[Measurement], now: datetime) -> list[Finding]:
    """A fault is shown for a week, and at least once however long the audit was away."""
    audits = [past.until for past in history if past.occasion == "audit"]
    start = min(audits[-1], now - WEEK).timestamp() if audits else 0
    messages: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for fault in state.faults():
        if fault.get("time", start) >= start:
            messages[str(fault.get("hook"))][masked_line(str(fault.get("message")), 300)] += 1
    return [
        Finding(
            "fault",
            source,
            f"Faults recorded by {source}: {counts.total():,}.",
            [f"{count:,} × {message}" for message, count in counts.most_common()],
            fingerprint_of(*sorted(counts)),
        )
        for source, counts in messages.items()
    ]


def installation_findings() -> list[Finding]:
    """A hook that cannot start cannot record its fault either."""
    evidence = installation.faults()
    summary = "Hooks cannot run as they are set up."
    return [Finding("fault", "installation", summary, evidence)] if evidence else []


def unread_findings(state: State, logs: Logs) -> list[Finding]:
    evidence = [f"{name_in(state.setup, path)}: {why}" for path, why in sorted(logs.faults.items())]
    summary = f"Logs that could not be read, and so were not counted: {len(evidence):,}."
    return [Finding("fault", "logs", summary, evidence)] if evidence else []


def unfinished_findings(state: State) -> list[Finding]:
    return [
        Finding(
            "change",
            str(id),
            f"Change {id} was cut off part-way; `rework audit undo {id}` puts the files back.",
            [target.path for target in change.targets],
        )
        for id, change in unfinished_changes(state).items()
    ]


def feedback_findings(config: Config) -> list[Finding]:
    try:
        settings = config.table("hooks", HookSettings).feedback
    except ReworkError:
        return []  # `fault:installation` reports it.
    entries = unpaused_entries(text_of(feedback_file(config, settings)))
    displaced = [title for title, _ in entries[::-1][settings.entries :]]
    summary = (
        f"Feedback entries that newer ones have displaced: {len(displaced):,}. End a title with "
        f"{PAUSED} to leave out that entry instead, or raise hooks.feedback.entries."
    )
    # Whoever keeps the file as a diary acknowledges this once, and for good.
    finding = Finding("feedback", "displaced", summary, displaced, fingerprint_of(settings.entries))
    return [finding] if displaced and settings.enabled else []


def run_chore(state: State, *arguments: str, folder: Path | None = None) -> None:
    """Run a `rework` command. A failure is recorded as a fault, which the audit shows."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "rework", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_MAX_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    else:
        if done.returncode == 0:
            return
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    state.record_fault("weekly-job", f"`rework {' '.join(arguments)}` failed: {cause}")
