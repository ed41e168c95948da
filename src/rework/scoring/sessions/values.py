"""Scores a study under a registration. No value leaves here before the ledger has its entry."""

import json
from collections.abc import Iterator
from datetime import date

import polars as pl
from duckdb import DuckDBPyConnection

from rework.registration.ledger import labels_in_words
from rework.registration.rules import Registration, Rule
from rework.registration.standing import enter_showing, standing_of
from rework.registration.trail import Trail, read_trail
from rework.scoring.metrics.foresight import refuse_foresight
from rework.scoring.metrics.sandbox import (
    RELATIONS,
    Metric,
    comparator_metrics,
    narrowed,
    registered_metrics,
    sandbox,
)
from rework.scoring.sessions.cohorts import labelled_sessions, normalizers_of
from rework.scoring.sessions.feasibility import count_computable
from rework.scoring.sessions.frames import OUTCOMES, SCORES, SESSIONS, Scoring
from rework.scoring.sessions.outcomes import outcomes_of
from rework.store.database import connect
from rework.store.labels.files import read_labels
from rework.study import Study


def score_study(
    study: Study, registration: Registration, *, exploratory: bool = False, withhold: bool = False
) -> Scoring:
    """`exploratory` lets a draft's values be shown. It changes nothing for a frozen one.

    `withhold` gives no value even of a frozen one, and so uses up no session.
    """
    trail = read_trail(study, registration.folder)
    is_withheld = withhold or (not trail.seals and not exploratory)
    labels = read_labels(study)
    metrics, comparators = registered_metrics(registration), comparator_metrics(registration)
    scores, outcomes = [pl.DataFrame(schema=SCORES)], [pl.DataFrame(schema=OUTCOMES)]
    computable = {}
    with connect(study, shareable=True) as store:
        sessions = labelled_sessions(store, registration.cohorts)
        _check_lines(study, sessions)
        shown = sessions.filter(pl.col("sensitivity_cohort").is_not_null() & (not is_withheld))
        if shown.height:
            refuse_foresight(store, registration)  # A freeze before ingest had nothing to cut.
        for rule, rows in _rows(store, metrics, comparators if shown.height else [], shown):
            if rule in registration.rules:
                computable[rule.name] = count_computable(sessions, rows)
            scores.append(_scores_of(rule, shown, rows))
            outcomes.append(outcomes_of(rule, registration.acceptance, shown, rows))

    words, held = labels_in_words(labels), set(sessions["session_id"])
    trail = enter_showing(study, trail, shown["session_id"].to_list(), words)
    return Scoring(
        study=study,
        registration=registration,
        standing=standing_of(study, trail, normalizers_of(sessions), words, held),
        comparators=tuple(metric.rule for metric in comparators),
        sessions=with_trail(sessions, trail),
        scores=pl.concat(scores),
        outcomes=pl.concat(outcomes),
        computable=computable,
        is_withheld=is_withheld,
    )


def _rows(
    store: DuckDBPyConnection, metrics: list[Metric], comparators: list[Metric], shown: pl.DataFrame
) -> Iterator[tuple[Rule, pl.DataFrame]]:
    """A registered metric may look at every session. A comparator needs only those it scores."""
    with sandbox(store, metrics + comparators) as connection:
        for metric in metrics:
            yield metric.rule, metric.run(connection)
        ids = """select unnest(from_json(?, '["varchar"]'))"""  # A list is bound far more slowly.
        connection.execute(
            f"create temp table shown as {ids}", [json.dumps(shown["session_id"].to_list())]
        )
        with narrowed(connection, "session_id in (from shown)", RELATIONS):
            for metric in comparators:
                yield metric.rule, metric.run(connection, "highs")


def with_trail(sessions: pl.DataFrame, trail: Trail) -> pl.DataFrame:
    """The frame SESSIONS, from `labelled_sessions`."""
    frozen_on = date.fromisoformat(trail.seal.frozen_at[:10]) if trail.seal else date.max
    seen = pl.Series(sorted(trail.seen), dtype=pl.String).implode()
    return sessions.with_columns(
        is_seen=pl.col("session_id").is_in(seen),
        began_after_freeze=(pl.col("started_on") > frozen_on).fill_null(False),
    ).select(pl.col(name).cast(dtype) for name, dtype in SESSIONS.items())


def _check_lines(study: Study, sessions: pl.DataFrame) -> None:
    """A point past the end of its log, typed into the label file, would make any alert early."""
    last_point = pl.max_horizontal("cause_line", "discovery_line")
    if sessions.filter(last_point > pl.col("lines")).height:
        lines = dict(sessions.select("session_id", "lines").iter_rows())
        read_labels(study, lines=lines)  # Refuses the file, and names the row.


def _scores_of(rule: Rule, sessions: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    # By number, so that millions of rows are sorted quickly and share their ids' memory.
    ids = sessions.select("session_id").with_row_index("number")
    ordered = (
        rows.lazy()
        .drop_nulls("score")
        .join(ids.lazy(), on="session_id")
        .select("number", "step", "line", "score")
        .sort("number", "line", "step", "score")
        .collect()
    )
    return ordered.with_columns(
        rule=pl.lit(rule.name), session_id=ids["session_id"].gather(ordered["number"])
    ).select(SCORES.names())
