"""One audit from start to end, and the words and JSON in which it is reported."""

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
from rework.loop.audit.measure import AuditSettings, measure, measure_setup
from rework.loop.audit.repair import Repair, run_repair, settle_repair
from rework.loop.audit.skills import skill_findings
from rework.loop.audit.webhooks import NotifySettings, notify
from rework.loop.config import Config
from rework.loop.state import State
from rework.phrases import load_phrases

AUDIT_FORMAT = 1
_KINDS = ("breach", "agents", "skill", "disk", "marker", "phrases", "fault", "repair")


@dataclass
class Audit:
    measurement: Measurement
    findings: list[Finding]
    disk: dict[str, int] = field(default_factory=dict)
    markers: list[MarkerRate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # What became of a repair.
    repair: Repair | None = None
    evidence_shown: int = 5

    @property
    def is_red(self) -> bool:
        """An acknowledged breach leaves it green, and a repair's alert does not."""
        return any(
            finding.kind == "breach" or finding.id.startswith("repair:alert:")
            for finding in still_open(self.findings)
        )

    def headline(self) -> str:
        numbers = ", ".join(f"{name} {n:,}" for name, n in self.measurement.metrics.items())
        disk = f"; {in_units(sum(self.disk.values()))} on disk" if self.disk else ""
        return f"{'Red' if self.is_red else 'Green'}: {numbers}{disk}."

    def lines(self) -> list[str]:
        shown = [describe(finding, self.evidence_shown) for finding in still_open(self.findings)]
        return [self.headline(), *self.notes, *(line for lines in shown for line in lines)]

    def message(self) -> list[str]:
        """For a webhook: no evidence, hence no log text. The urgent comes first, before any cut."""
        findings = sorted(still_open(self.findings), key=lambda finding: finding.kind != "repair")
        summaries = [f"{finding.id}: {finding.summary}" for finding in findings]
        return [f"rework audit · {self.headline()}", *self.notes, *summaries]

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
    measurement, found = _record(config, state, _logs(config, state), is_collecting=True)
    breaches = [finding for finding in found if finding.kind == "breach"]
    return Audit(measurement, merged(known, breaches, {finding.kind for finding in known}))


def look_back(config: Config, state: State, since: datetime) -> Audit:
    """An audit of a window of one's own choice. It writes nothing."""
    logs = _logs(config, state)
    audit = Audit(*measure(config, state.setup, logs, since, history.current_time()))
    _add_findings(config, state, logs, audit, history.read_history(state))
    audit.findings = merged(read_findings(state), audit.findings, _KINDS)
    audit.evidence_shown = MAX_EVIDENCE  # There is no later chance to see it.
    return audit


def run_audit(config: Config, state: State) -> Audit:
    logs, past = _logs(config, state), history.read_history(state)
    known = read_findings(state)  # Before recording: a failure must not use up the window.
    audit = Audit(*_record(config, state, logs, is_collecting=False))
    _add_findings(config, state, logs, audit, past)
    audit.findings += history.silence_findings([*past, audit.measurement])
    audit.notes, about_repairs = settle_repair(state, audit.measurement, known)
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
    audit.findings = update_findings(state, notify(state, webhooks, audit.message()), ("delivery",))


def _logs(config: Config, state: State) -> Logs:
    phrases = load_phrases(config.path.with_name("phrases.toml"))
    return Logs(state.setup, phrases, tuple(marker_settings(config).targets))


def _record(
    config: Config, state: State, logs: Logs, *, is_collecting: bool
) -> tuple[Measurement, list[Finding]]:
    with state.locked("history", seconds=120):  # Two audits at once must not share a window.
        now = history.current_time()
        last = history.last_run(history.read_history(state), now)
        since, counted = (last.until, last.at_edge) if last else (now - history.WEEK, [])
        measurement, findings = measure(config, state.setup, logs, since, now, counted)
        measurement.occasion = "collect" if is_collecting else "audit"
        history.record(state, measurement)
    return measurement, findings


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
