"""Where a study stands, and what to do next. Looking enters no session in the ledger."""

import json
from dataclasses import dataclass

import polars as pl

from rework.files import read_text
from rework.registration.ledger import seen_sessions
from rework.registration.rules import (
    Registration,
    command_for,
    drafts,
    is_on_deliveries,
    registration_folders,
    session_folders,
)
from rework.registration.standing import Standing, standing_of
from rework.registration.trail import Trail, read_trail
from rework.scoring.deliveries.lacks import answering_step, too_few_deliveries
from rework.scoring.deliveries.result import left_out, left_out_in_words
from rework.scoring.deliveries.values import IS_COUNTED, all_deliveries, standing_on
from rework.scoring.sessions.cohorts import normalizers_of
from rework.scoring.sessions.feasibility import Feasibility, feasibility
from rework.scoring.sessions.outcomes import outcomes_of
from rework.scoring.sessions.power import LabelsNeeded, labels_needed
from rework.store.manifest import read_manifest
from rework.study import Study

Step = tuple[str, str]  # A command, and words that can follow it to say why.


@dataclass(frozen=True)
class Progress:
    standing: Standing
    counts: dict[str, object]  # For `rework status --json`.
    lines: list[str]  # The same in words, with what is missing.
    step: Step  # The next one.


def progress_of(study: Study, registration: Registration) -> Progress:
    study = study.loaded()
    of_unit = {"session": _of_sessions, "delivery": _of_deliveries}[registration.unit]
    return of_unit(study, registration, read_trail(study, registration.folder))


def _first_steps(study: Study, trail: Trail, is_empty: bool) -> Step | None:
    if is_empty:
        return "rework ingest", "to take in your logs"
    if not trail.seals:
        return command_for("freeze", study, trail.folder), "once you have read the plan"
    if trail.changes:
        return command_for("amend", study, trail.folder), "unless you undo the changes"
    return None


def _of_deliveries(study: Study, registration: Registration, trail: Trail) -> Progress:
    deliveries = all_deliveries(study)
    counted, dropped = deliveries.filter(IS_COUNTED), left_out(deliveries)
    redone = len(counted.filter("redone"))
    lacks = too_few_deliveries(registration, deliveries)
    step = _first_steps(study, trail, deliveries.is_empty()) or answering_step(study, deliveries)
    if not step and not study.is_published and lacks and dropped.get("unanswered"):
        step = label_command(study), "since too few deliveries count"
    score = command_for("score --registration", study, trail.folder), "for its result"
    cohorts = {"rework": redone, "normal": len(counted) - redone}
    return Progress(
        standing_on(study, trail, deliveries),
        {"deliveries": len(deliveries), "left_out": dropped, "cohorts": cohorts},
        [
            f"Deliveries: {redone} redone and {cohorts['normal']} fine.",
            *left_out_in_words(dropped),
            *lacks,
        ],
        step or score,
    )


def _of_sessions(study: Study, registration: Registration, trail: Trail) -> Progress:
    feasible = feasibility(study, registration)
    sessions = feasible.sessions
    standing = standing_of(study, trail, normalizers_of(sessions), {})
    is_scored = _is_scored(trail, sessions)
    needed = labels_needed(registration, sessions, _outcomes(feasible) if is_scored else None)
    counts = {
        "sessions": sessions.height,
        "eligible": feasible.eligible,
        "left_out": dict(sorted(feasible.dropped.items())),
        "cohorts": {name: feasible.cohorts[name] for name in ("rework", "normal")},
        "computable": feasible.computable,
        "labels_needed": needed.labels,
    }
    lines = ["No session is ingested yet." if sessions.is_empty() else str(feasible)]
    waiting = sessions.filter("is_eligible", drop_reason="unlabelled")["session_id"]
    if seen := len(trail.seen.intersection(waiting)):
        lines.append(f"Unlabelled sessions already seen, on which results are exploratory: {seen}.")
    if feasible.eligible:
        lines.append(str(needed))
    if any(map(is_on_deliveries, set(registration_folders(study)) - set(drafts(study)))) and (
        answering := answering_step(study, all_deliveries(study))
    ):
        lines.append(f"For the plan on deliveries, run `{answering[0]}`, {answering[1]}.")
    step = _first_steps(study, trail, sessions.is_empty())
    step = step or _next_step(study, trail, feasible, standing, needed, is_scored)
    return Progress(standing, counts, lines, step)


def label_command(study: Study) -> str:
    """Sessions from bundles have no text to show."""
    return "rework label" if read_manifest(study).versions else "rework label --import FILE"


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
) -> Step:
    is_first = trail.folder in session_folders(study)[:1]
    acceptance, cohorts = feasible.registration.acceptance, feasible.cohorts
    is_few = cohorts["rework"] < acceptance.min_rework or cohorts["normal"] < acceptance.min_normal
    can_label = needed.unlabelled > 0 and not study.is_published
    label = label_command(study)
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
