"""Where a study stands, and what to do next. Looking enters no session in the ledger."""

import json
from dataclasses import dataclass

import polars as pl

from rework.files import read_text
from rework.registration.ledger import seen_sessions
from rework.registration.rules import Registration, command_for, session_folders
from rework.registration.standing import Standing, standing_of
from rework.registration.trail import Trail, read_trail
from rework.scoring.cohorts import normalizers_of
from rework.scoring.feasibility import Feasibility, feasibility
from rework.scoring.outcomes import outcomes_of
from rework.scoring.power import LabelsNeeded, labels_needed
from rework.store.manifest import read_manifest
from rework.study import Study


@dataclass(frozen=True)
class StudyProgress:
    feasibility: Feasibility
    standing: Standing
    needed: LabelsNeeded
    next_command: str
    next_reason: str


def progress_of(study: Study, registration: Registration) -> StudyProgress:
    trail, feasible = read_trail(study, registration.folder), feasibility(study, registration)
    sessions = feasible.sessions
    standing = standing_of(study, trail, normalizers_of(sessions), {})
    is_scored = _is_scored(trail, sessions)
    outcomes = _outcomes(feasible) if is_scored else None
    needed = labels_needed(registration, sessions, outcomes)
    step = _next_step(study, trail, feasible, standing, needed, is_scored)
    return StudyProgress(feasible, standing, needed, *step)


def _outcomes(feasible: Feasibility) -> pl.DataFrame:
    registration = feasible.registration
    return pl.concat(
        outcomes_of(rule, registration.acceptance, feasible.sessions, feasible.rows[rule.name])
        for rule in registration.rules
    )


def _is_scored(trail: Trail, sessions: pl.DataFrame) -> bool:
    """Whether the sealed rules have already shown every value that they would show now."""
    key = ("scored", trail.folder.name, trail.fingerprint)
    scored = seen_sessions(e for e in trail.ledger if (e.action, e.registration, e.seal) == key)
    ids = set(sessions.drop_nulls("sensitivity_cohort")["session_id"])
    return bool(ids) and ids <= scored and not trail.changes


def _next_step(
    study: Study,
    trail: Trail,
    feasible: Feasibility,
    standing: Standing,
    needed: LabelsNeeded,
    is_scored: bool,
) -> tuple[str, str]:
    is_first = trail.folder in session_folders(study)[:1]
    acceptance, cohorts = feasible.registration.acceptance, feasible.cohorts
    is_few = cohorts["rework"] < acceptance.min_rework or cohorts["normal"] < acceptance.min_normal
    can_label = needed.unlabelled > 0 and not study.is_published
    # Sessions from bundles have no text to show.
    label = "rework label" if read_manifest(study).versions else "rework label --import FILE"
    if feasible.sessions.is_empty():
        return "rework ingest", "to take in your logs"
    if not trail.records:
        return command_for("freeze", study, trail.folder), "once you have read the plan"
    if trail.changes:
        return command_for("amend", study, trail.folder), "unless you undo the changes"
    if is_few and can_label:
        return label, "since the cohorts are too small for a verdict"
    if cohorts and not is_first and not is_scored:
        return command_for("score --registration", study, trail.folder), "for its verdict"
    if cohorts and is_first and not (is_scored and _is_reported(study, feasible, standing)):
        return "rework run", "to score the labelled sessions and write the reports"
    if study.is_published:
        return "rework init DIR", "to run this study on your own logs"
    if needed.labels == 0:
        return "rework export FILE", "to share a text-free bundle for pooling"
    if can_label:
        return label, "to narrow the intervals"
    return "rework ingest", "when you have new sessions"


def _is_reported(study: Study, feasible: Feasibility, standing: Standing) -> bool:
    try:
        results = json.loads(read_text(study.reports / "results.json", "replace"))
        cohorts = {name: results["cohorts"][name] for name in feasible.cohorts}
        return cohorts == feasible.cohorts and results["reasons"] == list(standing.reasons)
    except (OSError, ValueError, LookupError, TypeError):
        return False
