"""The five numbers, the causes of each, and the history of every measurement."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from rework.config import Config
from rework.errors import ReworkError
from rework.logs.claude.instructions import loaded_instructions
from rework.logs.setup import name_in, real
from rework.loop.audit.activity import Incident, Logs
from rework.loop.audit.extensions import Agent, loaded_agents
from rework.loop.audit.findings import Finding, fingerprint_of
from rework.loop.state import State
from rework.masking import masked_line

HISTORY = "history.jsonl"
SETUP_METRICS = ("inject_bytes", "agents_loaded")
EVENT_METRICS = ("stopspam", "frustration", "toolerr")
METRICS = SETUP_METRICS + EVENT_METRICS
WEEK = timedelta(days=7)
_LONG_WINDOW = timedelta(days=8)  # A weekly run may come a little late.
_LONG_SILENCE = timedelta(days=28)
# An event reaches the disk a little after its time, and the clock that dated it may run fast.
_LAG = timedelta(seconds=2)
_SKEW = timedelta(minutes=15)
_BREACH_STANDS = timedelta(days=6)  # So the next weekly run resolves it, even if it comes early.
UNITS = {
    "inject_bytes": "bytes of instructions load at the start of a session",
    "agents_loaded": "agents load",
    "stopspam": "times a stop hook sent the agent back",
    "frustration": "prompts showed frustration",
    "toolerr": "tool calls failed",
}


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
    # Of each event count, if the window is longer than the week that thresholds are made for.
    worst_week: dict[str, int] = {}

    def judged(self, name: str) -> int:
        """The number that is held against the threshold."""
        return self.worst_week.get(name, self.metrics[name])

    @property
    def breached(self) -> list[str]:
        return [name for name in METRICS if self.judged(name) > self.thresholds[name]]


def read_history(state: State) -> list[Measurement]:
    history = []
    for row in state.rows(HISTORY):
        with suppress(msgspec.ValidationError):
            history.append(msgspec.convert(row, Measurement))
    return history


def add_to_history(state: State, measurement: Measurement) -> None:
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


class AuditSettings(NamedTuple):
    """The table [audit]. benchmarks/audit.py derives the three event thresholds."""

    inject_bytes: int = 40_000
    agents_loaded: int = 60
    stopspam: int = 10
    frustration: int = 5
    toolerr: int = 200
    stale_skill_days: int = 90
    project: str = ""


class Measured(NamedTuple):
    measurement: Measurement
    findings: list[Finding]
    causes: dict[str, list[str]]  # By metric, the largest first. They may quote logs.


def project_of(config: Config, setup: Path) -> Path | None:
    """The project that the settings name, or else the folder that the audit is run in."""
    if not (named := config.table("audit", AuditSettings).project):
        here = real(Path.cwd())
        # Schedulers start a job in the home or the root folder.
        is_project = here not in (real(Path.home()), here.parent) and not here.is_relative_to(setup)
        return here if is_project else None
    project = real(config.path_of(named))
    if not project.is_dir():
        raise ReworkError(f"audit.project names {project}, which is no folder; correct it.")
    return project


def measure(
    config: Config,
    setup: Path,
    logs: Logs,
    since: datetime,
    until: datetime,
    counted: Collection[str] = (),
    *,
    ends_now: bool = True,
) -> Measured:
    """The five numbers, without the events at the window's edge that were `counted` before."""
    latest = until + _SKEW if ends_now else until
    settings = config.table("audit", AuditSettings)
    places: dict[Incident, str] = {}
    prompts: Counter[datetime] = Counter()
    responses: set[str] = set()
    for path, activity in logs.since(since).items():
        for incident, line in activity.incidents.items():
            if since - _LAG < incident.time <= latest:
                places.setdefault(incident, f"{name_in(setup, path)}:{line}")
        prompts |= Counter(time for time in activity.prompts if since < time <= until)
        responses |= {id for id, time in activity.responses.items() if since < time <= until}
    at_edge = [_fingerprint(incident) for incident in places if incident.time > until - _LAG]
    places = {key: place for key, place in places.items() if _fingerprint(key) not in counted}
    counts = Counter(incident.metric for incident in places)
    metrics = {name: counts[name] for name in METRICS}
    thresholds = {name: getattr(settings, name) for name in METRICS}
    events = Measurement(
        "audit", since, until, metrics, thresholds, prompts.total(), len(responses), at_edge
    )
    if until - since > _LONG_WINDOW:
        events.worst_week = {name: _worst_week(places, name) for name in EVENT_METRICS}
    measurement, findings, causes = measure_setup(config, setup, events)
    for name in EVENT_METRICS:
        causes[name] = _by_detail({one: at for one, at in places.items() if one.metric == name})
        if name in measurement.breached:
            findings.append(_breach(measurement, name, causes[name]))
    return Measured(measurement, findings, causes)


def measure_setup(config: Config, setup: Path, before: Measurement) -> Measured:
    """A measurement with the two numbers that come from the setup's files taken afresh."""
    project = project_of(config, setup)
    instructions = loaded_instructions(setup, project)
    agents = loaded_agents(setup, project)
    numbers = {"inject_bytes": sum(instructions.values()), "agents_loaded": len(agents)}
    limits = {name: getattr(config.table("audit", AuditSettings), name) for name in numbers}
    measurement = replace(
        before,
        metrics=before.metrics | numbers,
        thresholds=before.thresholds | limits,
        project=str(project or ""),
    )
    largest = sorted(instructions.items(), key=lambda item: -item[1])
    hidden = [name_in(setup, agent.path) for agent in agents if agent.is_in_dot_folder]
    evidence = {
        "inject_bytes": [f"{size:,} bytes: {name_in(setup, path)}" for path, size in largest],
        "agents_loaded": _by_folder(setup, agents) + [f"in a dot-folder: {p}" for p in hidden],
    }
    findings = [_breach(measurement, n, evidence[n]) for n in measurement.breached if n in evidence]
    if hidden:
        summary = f"Agents inside dot-folders still load: {len(hidden)}; move them out of agents/."
        findings.append(Finding("agents", "dot-folders", summary, hidden))
    return Measured(measurement, findings, evidence)


def standing_breaches(
    known: list[Finding], history: list[Measurement], now: Measurement
) -> list[Finding]:
    """The recent breaches that this run could not see: of an earlier window, or another project."""
    standing = []
    for finding in known:
        name = finding.name
        if (
            finding.kind != "breach"
            or name in now.breached
            or not (run := last_breach(history, name))
        ):
            continue
        is_unseen = name in EVENT_METRICS or run.project != now.project
        is_recent = now.until - run.until < _BREACH_STANDS
        if is_unseen and is_recent and run.judged(name) > now.thresholds[name]:
            summary = f"On {run.until.astimezone():%Y-%m-%d}, {_summary(run, name)}"
            standing.append(replace(finding, summary=summary))
    return standing


def _worst_week(incidents: Collection[Incident], name: str) -> int:
    times = sorted(incident.time for incident in incidents if incident.metric == name)
    return max((bisect_left(times, time + WEEK) - n for n, time in enumerate(times)), default=0)


def _fingerprint(incident: Incident) -> str:
    return fingerprint_of(incident.time.isoformat(), *incident[1:])


def _summary(measurement: Measurement, name: str) -> str:
    value, threshold = measurement.metrics[name], measurement.thresholds[name]
    worst = f", {most:,} in one week" if (most := measurement.judged(name)) < value else ""
    return f"{value:,} {UNITS[name]}{worst}; the threshold is {threshold:,}."


def _breach(measurement: Measurement, name: str, evidence: list[str]) -> Finding:
    summary = _summary(measurement, name)
    return Finding("breach", name, summary, evidence, fingerprint_of(summary, evidence))


def _by_folder(setup: Path, agents: list[Agent]) -> list[str]:
    folders = Counter(name_in(setup, agent.path.parent) for agent in agents)
    return [f"{count} in {folder}/" for folder, count in folders.most_common()]


def _by_detail(places: dict[Incident, str]) -> list[str]:
    """Log text stands in double quotes, where it counts nothing if someone pastes it back."""
    groups = defaultdict(list)
    for incident in sorted(places, key=lambda incident: incident.time):
        detail = masked_line(incident.detail, 160).replace('"', "'")
        groups[detail.lower() if incident.metric == "frustration" else detail].append(incident)
    return [
        f'{len(group):,} × "{detail}", last at {places[group[-1]]}'
        for detail, group in sorted(groups.items(), key=lambda item: -len(item[1]))
    ]
