"""One audit from start to end, and the words and JSON in which it is reported."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import msgspec

from rework.config import Config
from rework.errors import ReworkError
from rework.loop.audit.activity import Logs
from rework.loop.audit.extensions import skill_findings
from rework.loop.audit.faults import (
    fault_findings,
    feedback_findings,
    installation_findings,
    unfinished_findings,
    unread_findings,
)
from rework.loop.audit.findings import (
    MAX_EVIDENCE,
    Finding,
    merged,
    read_findings,
    still_open,
    update_findings,
)
from rework.loop.audit.leftovers import disk_findings, disk_use, in_units
from rework.loop.audit.markers import (
    MarkerRate,
    marker_findings,
    marker_rates,
    marker_settings,
    sync_pending,
)
from rework.loop.audit.measure import (
    EVENT_METRICS,
    METRICS,
    SETUP_METRICS,
    UNITS,
    WEEK,
    AuditSettings,
    Measured,
    Measurement,
    add_to_history,
    last_run,
    measure,
    measure_setup,
    read_history,
    silence_findings,
    standing_breaches,
)
from rework.loop.audit.repair import Repair, pending_metrics, run_repair, settle_repair
from rework.loop.audit.webhooks import NotifySettings, notify
from rework.loop.state import State
from rework.phrases import load_phrases

AUDIT_FORMAT = 1
_ADVICE = ("agents", "skill", "disk", "marker", "phrases", "feedback")  # Nothing has gone wrong.
_KINDS = ("breach", "change", "fault", "repair", *_ADVICE)
_SHOWN = 5  # Findings of one kind, and lines of one finding's evidence.
_TOP_CAUSES = 3
_FEW_EVENTS = 2  # No more than this show no pattern.


@dataclass
class Audit:
    measurement: Measurement
    findings: list[Finding]
    causes: dict[str, list[str]] = field(default_factory=dict)
    disk: dict[str, int] = field(default_factory=dict)
    markers: list[MarkerRate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # What became of a repair.
    repair: Repair | None = None
    is_stored: bool = True  # If not, `rework audit findings` cannot show what is left out.

    @property
    def breaches(self) -> list[Finding]:
        """Those of this measurement. The findings may hold earlier ones too."""
        breached = self.measurement.breached
        return [one for one in self.findings if one.kind == "breach" and one.name in breached]

    @property
    def is_red(self) -> bool:
        """An acknowledged breach leaves it green; a repair's alert or a cut-off change does not."""
        alerts = [one for one in self.findings if one.id.startswith(("repair:alert:", "change:"))]
        return bool(still_open(self.breaches + alerts))

    def headline(self) -> str:
        setup, events = (
            ", ".join(f"{name} {self.measurement.metrics[name]:,}" for name in names)
            for names in (SETUP_METRICS, EVENT_METRICS)
        )
        window = f"since {self.measurement.since.astimezone():%Y-%m-%d %H:%M}"
        if not self.is_stored:
            window += f" until {self.measurement.until.astimezone():%Y-%m-%d %H:%M}"
        if self.measurement.worst_week:
            events += " (judged by the worst week)"
        disk = f"; {in_units(sum(self.disk.values()))} on disk" if self.disk else ""
        return f"{'Red' if self.is_red else 'Green'}: {setup}; {window} {events}{disk}."

    def lines(self, *, with_evidence: bool = True) -> list[str]:
        """A quiet green is one line. Only evidence and causes hold log text."""
        headline, findings = self.headline(), still_open(self.findings)
        limit = _SHOWN if self.is_stored else MAX_EVIDENCE
        if quiet := [one.id for one in self.findings if one.kind == "breach" and one.acknowledged]:
            headline += f" Acknowledged: {', '.join(quiet)}."
        earlier = [one for one in findings if one.kind == "breach" and one not in self.breaches]
        if earlier:
            names = ", ".join(one.id for one in earlier)
            headline += f" Still open from an earlier audit: {names}; see `rework audit findings`."
            findings = [finding for finding in findings if finding not in earlier]
        advice = [finding.id for finding in findings if finding.kind in _ADVICE]
        if advice and self.is_stored and not self.is_red:
            more = f" and {len(advice) - limit:,} more" if len(advice) > limit else ""
            headline += f" See `rework audit findings` for {', '.join(advice[:limit])}{more}."
            findings = [finding for finding in findings if finding.kind not in _ADVICE]
        by_kind = defaultdict(list)
        for finding in sorted(
            findings, key=lambda finding: finding.kind not in ("change", "repair")
        ):
            by_kind[finding.kind].append(finding)  # The urgent comes before any cut.
        lines = [headline, *self.notes]
        for kind, group in by_kind.items():
            for finding in group[:limit]:
                lines += describe(finding, limit)[: None if with_evidence else 1]
            if len(group) > limit:
                lines.append(f"{kind}: {len(group) - limit:,} more; see `rework audit findings`.")
        return lines + (self._cause_lines() if with_evidence else [])

    def _cause_lines(self) -> list[str]:
        """What lies behind the numbers that are no breach, once one is worth a look."""
        metrics, thresholds = self.measurement.metrics, self.measurement.thresholds
        names = [n for n in METRICS if self.causes.get(n) and n not in self.measurement.breached]
        is_notable = any(
            metrics[name] > (_FEW_EVENTS if name in EVENT_METRICS else thresholds[name] / 2)
            for name in names
        )
        lines = []
        for name in names if is_notable or not self.is_stored else ():
            lines.append(f"Top causes of {name} ({metrics[name]:,} {UNITS[name]}):")
            lines += [f"  | {cause}" for cause in self.causes[name][:_TOP_CAUSES]]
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
            for finding in self.breaches
        ]
        return {
            "format": AUDIT_FORMAT,
            "status": "red" if self.is_red else "green",
            **{key: measured[key] for key in ("metrics", "thresholds", "since", "until")},
            "worst_week": self.measurement.worst_week,
            "project": self.measurement.project or None,
            "causes": {name: self.causes.get(name, [])[:MAX_EVIDENCE] for name in METRICS},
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


def current_time() -> datetime:
    return datetime.now(UTC)


def collect(config: Config, state: State) -> Audit:
    """Record the five numbers, and do no more."""
    known = read_findings(state)
    with _recorded(config, state, _logs(config, state)) as (measurement, found, _):
        measurement.occasion = "collect"
    breaches = [finding for finding in found if finding.kind == "breach"]
    return Audit(measurement, merged(known, breaches, {finding.kind for finding in known}))


def look_back(
    config: Config, state: State, since: datetime | None, until: datetime | None
) -> Audit:
    """An audit of a window of one's own choice, by default a week long. It writes nothing."""
    logs, now = _logs(config, state), current_time()
    end = min(until or now, now)
    audit = Audit(
        *measure(config, state.setup, logs, since or end - WEEK, end, ends_now=end == now)
    )
    _add_findings(config, state, logs, audit, read_history(state))
    audit.findings = merged(read_findings(state), audit.findings, _KINDS)
    audit.is_stored = False
    return audit


def run_audit(config: Config, state: State) -> Audit:
    logs = _logs(config, state)
    with _recorded(config, state, logs) as measured:
        audit, past = Audit(*measured), read_history(state)
        _add_findings(config, state, logs, audit, past)
        audit.findings += silence_findings([*past, audit.measurement])
        known, repaired = read_findings(state), pending_metrics(state)
        standing = standing_breaches(known, past, audit.measurement)
        audit.findings += [breach for breach in standing if breach.name not in repaired]
        audit.notes, about_repairs = settle_repair(state, audit.measurement, known)
        audit.findings = update_findings(state, audit.findings + about_repairs, _KINDS)
        sync_pending(config, state, audit.findings)
    return audit


def latest_audit(config: Config, state: State) -> Audit:
    """The last audit's counts, which a new window would lose, with the setup as it is now."""
    audits = [past for past in read_history(state) if past.occasion != "collect"]
    if not audits:
        raise ReworkError("No audit has been recorded yet; run `rework audit`.")
    measurement, found, causes = measure_setup(config, state.setup, audits[-1])
    found += [finding for finding in read_findings(state) if finding.id in EVENT_METRICS]
    found += unfinished_findings(state)
    return Audit(measurement, update_findings(state, found, ("breach", "change", "agents")), causes)


def repair_breaches(config: Config, state: State, audit: Audit) -> None:
    """If a breach is open, repair it, and bring the audit up to date."""
    names = {*audit.measurement.breached, *EVENT_METRICS}  # Not another project's breach.
    if breaches := [finding for finding in still_open(audit.findings) if finding.id in names]:
        audit.repair, after, notes = run_repair(
            config, state, audit.measurement, breaches, audit.findings
        )
        audit.measurement, audit.findings = after.measurement, after.findings
        audit.causes |= after.causes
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
        now = current_time()
        last = last_run(read_history(state), now)
        since, counted = (last.until, last.at_edge) if last else (now - WEEK, [])
        measured = measure(config, state.setup, logs, since, now, counted)
        yield measured
        add_to_history(state, measured.measurement)


def _add_findings(
    config: Config, state: State, logs: Logs, audit: Audit, past: list[Measurement]
) -> None:
    now = current_time()
    stale_days = config.table("audit", AuditSettings).stale_skill_days
    audit.disk = disk_use(state.setup)
    audit.markers = marker_rates(marker_settings(config), logs)
    audit.findings += [
        *unfinished_findings(state),
        *fault_findings(state, past, now),
        *installation_findings(),
        *unread_findings(state, logs),
        *feedback_findings(config),
        *marker_findings(audit.markers),
        *disk_findings(state.setup, now.timestamp()),
        *skill_findings(state.setup, now.timestamp(), stale_days),
    ]
