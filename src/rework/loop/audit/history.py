"""Every measurement ever recorded, in a file that only grows."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec

from rework.loop.audit.findings import Finding
from rework.loop.state import State

HISTORY = "history.jsonl"
SETUP_METRICS = ("inject_bytes", "agents_loaded")
EVENT_METRICS = ("stopspam", "frustration", "toolerr")
METRICS = SETUP_METRICS + EVENT_METRICS
WEEK = timedelta(days=7)
_LONG_SILENCE = timedelta(days=28)


class Measurement(msgspec.Struct):
    # `repair` is the setup measured again: its window and counts are those of the run before.
    occasion: Literal["audit", "collect", "repair"]
    since: datetime  # Events count from after this time,
    until: datetime  # up to and including this one.
    metrics: dict[str, int]
    thresholds: dict[str, int]
    prompts: int  # How much was typed and done in that window.
    responses: int
    # Fingerprints of the counted events that the next window's margin will reach as well.
    at_edge: list[str] = []
    project: str = ""  # The folder whose instructions and agents were counted with the setup's.

    @property
    def breached(self) -> list[str]:
        return [name for name in METRICS if self.metrics[name] > self.thresholds[name]]


def current_time() -> datetime:
    return datetime.now(UTC)


def read_history(state: State) -> list[Measurement]:
    history = []
    for record in state.records(HISTORY):
        with suppress(msgspec.ValidationError):
            history.append(msgspec.convert(record, Measurement))
    return history


def record(state: State, measurement: Measurement) -> None:
    state.append(HISTORY, msgspec.to_builtins(measurement))


def last_run(history: list[Measurement], now: datetime) -> Measurement | None:
    """The run at which the next window opens. One dated in the future had a wrong clock."""
    runs = (past for past in history if past.until <= now)
    return max(runs, key=lambda past: past.until, default=None)


def last_breach(history: list[Measurement], name: str) -> Measurement | None:
    """The latest audit that found this number over its threshold."""
    runs = (past for past in reversed(history) if past.occasion == "audit")
    return next((past for past in runs if name in past.breached), None)


def silence_findings(history: list[Measurement]) -> list[Finding]:
    """Weeks of typing without one match may mean that the phrases do not fit the person."""
    silent: list[Measurement] = []
    for past in history:
        silent = [] if past.metrics["frustration"] else [*silent, past]
    is_long = silent and silent[-1].until - silent[0].since >= _LONG_SILENCE
    if not (is_long and any(past.prompts for past in silent)):
        return []
    summary = (
        f"No prompt has matched a frustration phrase since {silent[0].since.date()}; "
        "check that the phrases fit the way you write."
    )
    return [Finding("phrases", "frustration", summary)]
