"""Scores a registration on deliveries. No value leaves here before the ledger has its entry."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from rework.registration.ledger import labels_in_words
from rework.registration.rules import Registration
from rework.registration.standing import Standing, enter_showing, standing_of
from rework.registration.trail import Trail, read_trail
from rework.scoring import frame
from rework.scoring.deliveries.past import Query, needs_traces, queries_of, values_of
from rework.scoring.metrics.sandbox import refusal
from rework.store.database import connect, session_lines
from rework.store.labels.answers import read_answers
from rework.store.labels.files import read_labels
from rework.store.manifest import read_manifest
from rework.study import Study

IS_COUNTED = pl.col("drop_reason").is_null()


@dataclass(frozen=True)
class DeliveryScoring:
    study: Study
    registration: Registration
    standing: Standing
    deliveries: pl.DataFrame  # All of them, as sql/deliveries.sql gives them.
    values: pl.DataFrame  # Those that count, with a column for each query.


def score_deliveries(study: Study, registration: Registration) -> DeliveryScoring:
    """It scores a draft too, so the caller decides whether that may be shown."""
    trail = read_trail(study, registration.folder)
    deliveries, values = study.once(
        ("values", study, registration.folder), lambda: with_values(study, queries_of(registration))
    )
    values = _typed(registration, values)
    sessions = sorted(set(values["session_id"]))
    trail = enter_showing(study, trail, sessions, labels_in_words(read_labels(study)))
    standing = standing_on(study, trail, deliveries)
    return DeliveryScoring(study, registration, standing, deliveries, values)


def all_deliveries(study: Study) -> pl.DataFrame:
    """With their outcomes and no value, so looking at them uses up no session."""
    return with_values(study, [])[0]


def with_values(study: Study, queries: Sequence[Query]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every delivery, and those that count with their values. The ledger is the caller's task."""
    lines = session_lines(study, read_manifest(study))
    labels = read_labels(study)  # These refuse a faulty file in a line that names the row.
    read_answers(study)
    if any(label.last_point > lines.get(id, label.last_point) for id, label in labels.items()):
        read_labels(study, lines=lines)
    with connect(study, shareable=True, traces=needs_traces(queries)) as store:
        deliveries = frame(store, "deliveries")
        counted = deliveries.filter(IS_COUNTED)
        return deliveries, values_of(store, queries, counted) if queries else counted


def standing_on(study: Study, trail: Trail, deliveries: pl.DataFrame) -> Standing:
    counted = deliveries.filter(IS_COUNTED).select("session_id", "normalizer_version")
    held = session_lines(study, read_manifest(study))
    return standing_of(
        study, trail, dict(counted.rows()), labels_in_words(read_labels(study)), held
    )


def check_queries(study: Study, registration: Registration) -> None:
    """Before a freeze: each must run, and give what it is there to give. No value is shown."""
    queries = queries_of(registration)
    with connect(study, shareable=True, traces=needs_traces(queries)) as store:
        _typed(registration, values_of(store, queries, frame(store, "deliveries")))


def _typed(registration: Registration, values: pl.DataFrame) -> pl.DataFrame:
    for hypothesis in registration.hypotheses:
        if values[hypothesis.name].dtype != pl.Boolean:
            raise refusal(f"metrics/{hypothesis.name}.sql", "must give true or false")
    for rule in registration.rules:
        if values[rule.name].dtype == pl.String:
            raise refusal(f"metrics/{rule.name}.sql", "must give a number")
    return values.cast({rule.name: pl.Float64 for rule in registration.rules})
