"""Gives records to the results of the first release, which kept only a ledger and its reports.

It runs before anything can change the tables or labels that those results came from.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from rework.files import read_text, write_atomically
from rework.registration.ledger import first_labels, labels_in_words, read_ledger, seen_sessions
from rework.registration.records import Result, figures_of, start_records
from rework.registration.rules import Registration, is_on_deliveries
from rework.registration.seal import fingerprints
from rework.registration.trail import Trail, read_trail
from rework.scoring.recording import (
    keep_result,
    known_folders,
    make_record,
    records_like,
)
from rework.scoring.result_format import Header, Results, RuleResult, RuleSummary, Summary
from rework.scoring.scorers import result_of
from rework.scoring.sessions.cohorts import labelled_sessions
from rework.store.bundles.contents import is_whole
from rework.store.bundles.export import label_texts
from rework.store.bundles.tables import refresh_tables
from rework.store.database import connect
from rework.store.labels.files import read_labels
from rework.store.labels.label import KINDS, SIZES, Label, format_labels, labels_path
from rework.study import KeptInputs, Study


def migrate(study: Study) -> None:
    """Once for each study: the folder of records shows that it is done."""
    if not any(entry.action == "scored" for entry in read_ledger(study)):
        return
    folders = (folder for folder in known_folders(study) if not is_on_deliveries(folder))
    trails = (read_trail(study, folder) for folder in folders)
    scored = [trail for trail in trails if trail.seals and _was_scored(trail)]
    for trail in scored:  # `rework run` wrote the reports and the tables together.
        _adopt_reported(study, trail)
    for trail in scored:  # `rework score` wrote neither, and may have come later.
        _adopt_last_scored(study, trail)
    start_records(study)


def _was_scored(trail: Trail) -> bool:
    seals = fingerprints(trail.seals)
    return any(entry.action == "scored" and entry.seal in seals for entry in trail.ledger)


def _adopt_reported(study: Study, trail: Trail) -> None:
    if not (reported := _reported(study, trail)):
        return
    registration = Registration.load(trail.folder)
    seals = trail.seals[: len(reported["amendments"]) + 1]
    if seals == trail.seals and not trail.changes and is_whole(study.tables):
        for then in _as_scored(study, trail, registration):
            if figures_of(result_of(then, registration)) == figures_of(reported):
                keep_result(then, registration, reported)
                return
    make_record(study, registration, seals, reported, has_inputs=False)


def _adopt_last_scored(study: Study, trail: Trail) -> None:
    if trail.changes:
        return
    refresh_tables(study)
    registration = Registration.load(trail.folder)
    for then in _as_scored(study, trail, registration):
        if not records_like(then, registration):
            keep_result(then, registration, result_of(then, registration))
        return


def _reported(study: Study, trail: Trail) -> Result | None:
    """What reports/ holds of this seal, if its rules were unchanged when that was scored."""
    for path in sorted(study.reports.glob("results*.json")):
        try:
            results = json.loads(read_text(path, "replace"))
            is_own = trail.seal and results["frozen_at"] == trail.seal.frozen_at
            was_changed = any("no amendment records" in reason for reason in results["reasons"])
            if is_own and results["registration"] == trail.folder.name and not was_changed:
                return summary_from(results) if any(results["cohorts"].values()) else None
        except (ValueError, LookupError, TypeError):
            continue  # A file of the user's own.
    return None


def summary_from(results: Results) -> Summary:
    """A summary, cut down from every analysis. The first release's have no `normalizer_notes`."""
    metrics = [_in_brief(rule) for rule in results["metrics"]]
    for metric in metrics:
        metric["accepted"] = metric["decision"] == "accepted"
    fields: dict[str, Any] = {"normalizer_notes": [], **results}
    header = cast(Header, {key: fields[key] for key in Header.__annotations__})
    comparators = [_in_brief(rule) for rule in results["comparators"]]
    return Summary(**header, metrics=metrics, comparators=comparators)


def _in_brief(rule: RuleResult) -> RuleSummary:
    clock = rule["against_clock"]
    return RuleSummary(
        name=rule["name"],
        caught=rule["caught"]["count"],
        false_alerts=rule["false_alerts"]["count"],
        computable=rule["computable"]["count"],
        caught_before_cause=rule["caught_before_cause"]["count"],
        clock_caught=clock["clock"]["caught"]["count"] if clock else None,
        p_holm=rule["controls"]["p_holm"],
        decision=rule["decision"],
        verdict=rule["verdict"],
    )


def _as_scored(study: Study, trail: Trail, registration: Registration) -> Iterator[Study]:
    """The study as each scoring may have found it, the last scoring first.

    None holds a session that these rules had not scored, so trying them uses none up. The entry
    of `rework show`, for one, has every label and a single session.
    """
    entries = {
        index: entry
        for index, entry in enumerate(trail.ledger)
        if entry.action == "scored" and entry.seal == trail.fingerprint
    }
    scored = seen_sessions(entries.values())
    for labels in _labels_when_scored(study, trail, reversed(entries), scored):
        with _with_labels(study, labels) as then:
            with connect(then, shareable=True) as store:
                sessions = labelled_sessions(store, registration.cohorts)
            if scored.issuperset(sessions.drop_nulls("sensitivity_cohort")["session_id"]):
                yield then


def _labels_when_scored(
    study: Study, trail: Trail, indexes: Iterable[int], scored: set[str]
) -> Iterator[list[Label]]:
    """The labels that there may have been at these entries of the ledger."""
    present = read_labels(study)
    words = labels_in_words(present)
    for index in indexes:
        first = {
            id: present[id] if words.get(id) == answer else _from_words(id, answer)
            for id, answer in first_labels(trail.ledger[: index + 1]).items()
        }
        corrected = first | {id: present[id] for id in first.keys() & present.keys() & scored}
        yield list(corrected.values())
        if corrected != first:
            yield list(first.values())


def _from_words(session_id: str, answer: str) -> Label:
    """The label that the ledger gives as "rework, defect, minor, cause 3, discovery 88"."""
    label, *parts = answer.split(", ")
    points = dict(part.split(" ") for part in parts if " " in part)
    cause, discovery = points.get("cause", ""), points.get("discovery", "")
    return Label(
        session_id,
        label,
        kind=next((part for part in parts if part in KINDS), None),
        size=next((part for part in parts if part in SIZES), None),
        cause_is_earlier=cause == "earlier",
        cause_line=int(cause) if cause.isdecimal() else None,
        discovery_line=int(discovery) if discovery else None,
    )


@contextmanager
def _with_labels(study: Study, labels: list[Label]) -> Iterator[Study]:
    """The study's tables, with these labels."""
    with TemporaryDirectory(prefix="rework-") as scratch:
        then = replace(study, kept=KeptInputs(Path(scratch), study.tables))
        for name, text in label_texts(study).items():
            write_atomically(then.data / name, text)
        write_atomically(labels_path(then), format_labels(labels))
        yield then
