"""After a session: saves its summary and checks the findings again. It runs as its own process."""

import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rework.config import Config
from rework.files import write_atomically
from rework.logs.events import Log
from rework.logs.reader import read_log
from rework.loop.audit.activity import Logs
from rework.loop.audit.extensions import skill_findings
from rework.loop.audit.findings import update_findings
from rework.loop.audit.markers import marker_findings, marker_rates, marker_settings, sync_pending
from rework.loop.audit.measure import AuditSettings
from rework.loop.forgetting import SUMMARIES, forgotten_marks, remembered
from rework.loop.hooks.memory import CACHE, SESSIONS, file_name
from rework.loop.state import State
from rework.masking import masked_line
from rework.phrases import Phrases

_KEPT_SECONDS = 30 * 86_400  # As long as the client keeps a session that could be resumed.
_LISTED_FILES = 10


def recheck() -> None:
    """Count the markers and audit the skills again. The history gets no row."""
    config, state = Config(), State()
    markers = marker_settings(config)
    stale_days = config.table("audit", AuditSettings).stale_skill_days
    found = skill_findings(state.setup, time.time(), stale_days)
    if markers.targets:
        logs = Logs(state.setup, Phrases(), tuple(markers.targets))
        found += marker_findings(marker_rates(markers, logs))
    sync_pending(config, state, update_findings(state, found, ("skill", "marker")))


def summary(log: Log) -> str:
    """A few lines on a session, from its log alone."""
    prompts = [event.text or "" for event in log.events if event.is_prompt]
    calls = [event for event in log.events if event.type == "tool_use"]
    edits = Counter(
        touch.file or ""
        for touch in log.touches
        if (touch.action, touch.place) == ("edit", "project")
    )
    commits = sum("commit" in (c.command_classes or ()) and c.outcome == "ok" for c in calls)
    lines = [
        f"# Session {log.session_id}",
        f"- Project: {log.project}",
        f"- From {log.started_at} to {log.ended_at}",
        f"- First prompt: {prompts[0] if prompts else 'none'}",
        f"- Prompts: {len(prompts)}",
        f"- Steps: {sum(response.agent_id is None for response in log.responses)}",
        f"- Calls: {len(calls)}, of which failed: {sum(c.outcome == 'failed' for c in calls)}",
        f"- Commits: {commits}",
        f"- Files edited: {len(edits)}",
        *(f"- Edits of {file}: {count}" for file, count in edits.most_common(_LISTED_FILES)),
    ]
    return "".join(masked_line(line[:10_000], 200) + "\n" for line in lines)


def take_stock(session_id: str, transcript: Path) -> None:
    state = State()
    steps: list[Callable[[], None]] = [
        recheck,
        _prune,
        lambda: _save_summary(state, session_id, transcript),
    ]
    for step in steps:
        try:
            step()
        except Exception as error:
            state.record_fault("feedback", error)


def _save_summary(state: State, session_id: str, transcript: Path) -> None:
    if transcript.is_file() and transcript.stat().st_size:  # A session with no prompt has no log.
        name = file_name(session_id)
        if log := remembered(read_log(transcript), forgotten_marks()):
            write_atomically(state.create() / SUMMARIES / f"{name}.md", summary(log), private=True)
        else:
            shutil.rmtree(state.folder / SESSIONS / name, ignore_errors=True)


def _prune() -> None:
    folder, oldest = State().folder, time.time() - _KEPT_SECONDS
    for path in [*folder.glob(f"{SESSIONS}/*"), *folder.glob(f"{CACHE}/*.json")]:
        with suppress(FileNotFoundError):  # Another session may be ending too.
            if path.stat().st_mtime < oldest:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    take_stock(sys.argv[1], Path(sys.argv[2]).expanduser())
