"""One audit from start to end, and the words and JSON in which it is reported."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import msgspec

from rework.errors import ReworkError
from rework.loop.audit import history
from rework.loop.audit.activity import Logs
from rework.loop.audit.disk import disk_findings, disk_use, in_units
from rework.loop.audit.faults import fault_findings, installation_findings, unread_findings
from rework.loop.audit.findings import (
    MAX_EVIDENCE,
    Finding,
    merged,
    read_findings,
    still_open,
    update_findings,
)
from rework.loop.audit.history import Measurement
from rework.loop.audit.markers import (
    MarkerRate,
    marker_findings,
    marker_rates,
    marker_settings,
    sync_pending,
)
from rework.loop.audit.measure import AuditSettings, Measured, measure, measure_setup
from rework.loop.audit.repair import Repair, run_repair, settle_repair
from rework.loop.audit.skills import skill_findings
from rework.loop.audit.webhooks import NotifySettings, notify
from rework.loop.config import Config
from rework.loop.state import State
from rework.phrases import load_phrases

AUDIT_FORMAT = 1
_KINDS = ("breach", "agents", "skill", "disk", "marker", "phrases", "fault", "repair")
_ADVICE = ("agents", "skill", "disk", "marker", "phrases")  # Nothing has gone wrong yet.
_SHOWN = 5  # Findings of one kind, and lines of one finding's evidence.


@dataclass
class Audit:
    measurement: Measurement
    findings: list[Finding]
    disk: dict[str, int] = field(default_factory=dict)
    markers: list[MarkerRate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # What became of a repair.
    repair: Repair | None = None
    is_stored: bool = True  # If not, `rework audit findings` cannot show what is left out.

    @property
    def is_red(self) -> bool:
        """An acknowledged breach leaves it green, and a repair's alert does not."""
        return any(
            finding.kind == "breach" or finding.id.startswith("repair:alert:")
            for finding in still_open(self.findings)
        )

    def headline(self) -> str:
        setup, events = (
            ", ".join(f"{name} {self.measurement.metrics[name]:,}" for name in names)
            for names in (history.SETUP_METRICS, history.EVENT_METRICS)
        )
        since = f"{self.measurement.since.astimezone():%Y-%m-%d %H:%M}"
        disk = f"; {in_units(sum(self.disk.values()))} on disk" if self.disk else ""
        return f"{'Red' if self.is_red else 'Green'}: {setup}; since {since} {events}{disk}."

    def lines(self, *, with_evidence: bool = True) -> list[str]:
        """Green is one line unless something failed. Only evidence holds log text."""
        headline, findings = self.headline(), still_open(self.findings)
        limit = _SHOWN if self.is_stored else MAX_EVIDENCE
        if quiet := [one.id for one in self.findings if one.kind == "breach" and one.acknowledged]:
            headline += f" Acknowledged: {', '.join(quiet)}."
        advice = [finding.id for finding in findings if finding.kind in _ADVICE]
        if advice and self.is_stored and not self.is_red:
            more = f" and {len(advice) - limit:,} more" if len(advice) > limit else ""
            headline += f" See `rework audit findings` for {', '.join(advice[:limit])}{more}."
            findings = [finding for finding in findings if finding.kind not in _ADVICE]
        by_kind = defaultdict(list)
        for finding in sorted(findings, key=lambda finding: finding.kind != "repair"):
            by_kind[finding.kind].append(finding)  # The urgent comes before any cut.
        lines = [headline, *self.notes]
        for kind, group in by_kind.items():
            for finding in group[:limit]:
                lines += describe(finding, limit)[: None if with_evidence else 1]
            if len(group) > limit:
                lines.append(f"{kind}: {len(group) - limit:,} more; see `rework audit findings`.")
        return lines

    def as_json(self) -> dict[str, Any]:
        measured = msgspec.to_builtins(self.measurement)
        findings = [as_json(finding) for finding in self.findings]
        breaches = [
            {
                "metric": finding.name,
                "value": self.measurement.metrics[finding.name],
                "threshold": self.measurement.thresholds[finding.name],
                "evidence": finding.evidence,
                "acknowledged": finding.acknowledged,
            }
            for finding in self.findings
            if finding.kind == "breach"
        ]
        return {
            "format": AUDIT_FORMAT,
            "status": "red" if self.is_red else "green",
            **{key: measured[key] for key in ("metrics", "thresholds", "since", "until")},
            "breaches": breaches,
            "findings": findings,
            "markers": [rate._asdict() for rate in self.markers],
            "disk": self.disk,
            "notes": self.notes,
            "repair": msgspec.to_builtins(self.repair),
        }


def describe(finding: Finding, limit: int) -> list[str]:
    evidence = finding.evidence[:limit]
    if len(finding.evidence) > limit:
        evidence.append("`rework audit findings` shows more")
    mark = " (acknowledged)" if finding.acknowledged else ""
    lines = [f"{finding.id}{mark}: {finding.summary}", *(f"  | {line}" for line in evidence)]
    return [line.replace("\n", " ") for line in lines]


def as_json(finding: Finding) -> dict[str, Any]:
    keys = ("id", "kind", "summary", "evidence", "acknowledged")
    return {key: getattr(finding, key) for key in keys}


def collect(config: Config, state: State) -> Audit:
    """Record the five numbers, and do no more."""
    known = read_findings(state)
    with _recorded(config, state, _logs(config, state)) as (measurement, found):
        measurement.occasion = "collect"
    breaches = [finding for finding in found if finding.kind == "breach"]
    return Audit(measurement, merged(known, breaches, {finding.kind for finding in known}))


def look_back(config: Config, state: State, since: datetime) -> Audit:
    """An audit of a window of one's own choice. It writes nothing."""
    logs = _logs(config, state)
    audit = Audit(*measure(config, state.setup, logs, since, history.current_time()))
    _add_findings(config, state, logs, audit, history.read_history(state))
    audit.findings = merged(read_findings(state), audit.findings, _KINDS)
    audit.is_stored = False
    return audit


def run_audit(config: Config, state: State) -> Audit:
    logs = _logs(config, state)
    with _recorded(config, state, logs) as measured:
        audit, past = Audit(*measured), history.read_history(state)
        _add_findings(config, state, logs, audit, past)
        audit.findings += history.silence_findings([*past, audit.measurement])
        audit.notes, about_repairs = settle_repair(state, audit.measurement, read_findings(state))
        audit.findings = update_findings(state, audit.findings + about_repairs, _KINDS)
        sync_pending(config, state, audit.findings)
    return audit


def latest_audit(config: Config, state: State) -> Audit:
    """The last audit's counts, which a new window would lose, with the setup as it is now."""
    audits = [past for past in history.read_history(state) if past.occasion != "collect"]
    if not audits:
        raise ReworkError("No audit has been recorded yet; run `rework audit`.")
    measurement, found = measure_setup(config, state.setup, audits[-1])
    found += [finding for finding in read_findings(state) if finding.id in history.EVENT_METRICS]
    return Audit(measurement, update_findings(state, found, ("breach", "agents")))


def repair_breaches(config: Config, state: State, audit: Audit) -> None:
    """If a breach is open, repair it, and bring the audit up to date."""
    if any(finding.kind == "breach" for finding in still_open(audit.findings)):
        audit.repair, after, notes = run_repair(config, state, audit.measurement, audit.findings)
        audit.measurement, audit.findings = after
        audit.notes += notes


def announce(state: State, webhooks: NotifySettings, audit: Audit) -> None:
    """Tell the webhooks. The audit is on disk by now, so a failure here loses nothing."""
    headline, *rest = audit.lines(with_evidence=False)
    failures = notify(state, webhooks, [f"rework audit · {headline}", *rest])
    audit.findings = update_findings(state, failures, ("delivery",))


def _logs(config: Config, state: State) -> Logs:
    phrases = load_phrases(config.path.with_name("phrases.toml"))
    return Logs(state.setup, phrases, tuple(marker_settings(config).targets))


@contextmanager
def _recorded(config: Config, state: State, logs: Logs) -> Iterator[Measured]:
    """The next window's measurement. It is recorded last, so a failure uses up no window."""
    with state.locked("history", seconds=120):  # Two audits at once must not share a window.
        now = history.current_time()
        last = history.last_run(history.read_history(state), now)
        since, counted = (last.until, last.at_edge) if last else (now - history.WEEK, [])
        measured = measure(config, state.setup, logs, since, now, counted)
        yield measured
        history.record(state, measured.measurement)


def _add_findings(
    config: Config, state: State, logs: Logs, audit: Audit, past: list[Measurement]
) -> None:
    now = audit.measurement.until
    stale_days = config.table("audit", AuditSettings).stale_skill_days
    audit.disk = disk_use(state.setup)
    audit.markers = marker_rates(marker_settings(config), logs)
    audit.findings += [
        *fault_findings(state, past, now),
        *installation_findings(),
        *unread_findings(state, logs),
        *marker_findings(audit.markers),
        *disk_findings(state.setup, now.timestamp()),
        *skill_findings(state.setup, now.timestamp(), stale_days),
    ]
