"""How often the agent writes the markers that its rules ask for."""

from collections import Counter
from typing import NamedTuple

from rework.config import Config
from rework.errors import ReworkError
from rework.loop.audit.activity import Logs, Turn
from rework.loop.audit.findings import Finding, fingerprint_of
from rework.loop.state import MarkerSettings, State, pending_file, write_pending


class MarkerRate(NamedTuple):
    marker: str
    marked: int
    turns: int
    target: float
    is_pending: bool

    def __str__(self) -> str:
        return (
            f"{self.marker} appeared in {self.marked} of the last {self.turns} turns "
            f"({self.marked / self.turns:.0%}; the target is {self.target:.0%})."
        )


def marker_settings(config: Config) -> MarkerSettings:
    settings = config.table("markers", MarkerSettings)
    for marker, target in settings.targets.items():
        if not (marker.strip() and marker.isprintable() and target <= 1):
            raise ReworkError(
                f"{config.path}: markers.targets needs a marker on one line and a share from 0 "
                f'to 1, as in "[✓THINK]" = 0.7; correct {marker!r}.'
            )
    if not 1 <= settings.min_turns <= settings.turns:
        raise ReworkError(f"{config.path}: markers.min_turns must be from 1 to markers.turns.")
    return settings


def marker_rates(settings: MarkerSettings, logs: Logs) -> list[MarkerRate]:
    turns = _latest_turns(logs, settings.turns) if settings.targets else []
    rates = []
    for marker, target in settings.targets.items():
        marked = sum(marker in turn.markers for turn in turns)
        is_pending = len(turns) >= settings.min_turns and marked / len(turns) < target
        rates.append(MarkerRate(marker, marked, len(turns), target, is_pending))
    return rates


def marker_findings(rates: list[MarkerRate]) -> list[Finding]:
    # The rate moves with every turn, so only a new target or a recovery counts as a change.
    return [
        Finding("marker", rate.marker, str(rate), fingerprint=fingerprint_of(rate.target))
        for rate in rates
        if rate.is_pending
    ]


def sync_pending(config: Config, state: State, findings: list[Finding]) -> None:
    """Make pending-verifications.md list the open marker findings."""
    entries = [f.summary for f in findings if f.kind == "marker" and not f.acknowledged]
    with state.locked():
        write_pending(pending_file(config, state), entries)


def _latest_turns(logs: Logs, count: int) -> list[Turn]:
    turns: Counter[Turn] = Counter()
    latest: list[Turn] = []
    for file in logs.files:
        if len(latest) == count and file.latest < latest[-1].time.timestamp():
            break
        if not file.path.name.startswith("agent-"):
            turns |= Counter(logs.activity(file.path).turns)  # A fork's copies count once.
            latest = sorted(turns.elements(), key=lambda turn: turn.time, reverse=True)[:count]
    return latest
