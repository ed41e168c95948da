"""A metric's rows for a person. None leaves here before the ledger has its entry."""

import json
import warnings

import polars as pl
from duckdb import DuckDBPyConnection

from rework.errors import NothingToShow, ReworkError
from rework.registration import ledger
from rework.registration.rules import Registration
from rework.registration.standing import record_showing
from rework.registration.trail import read_trail
from rework.scoring.cohorts import in_words, labelled_sessions
from rework.scoring.metrics.foresight import check_cuts
from rework.scoring.metrics.sandbox import Metric, sandbox
from rework.store.database import connect
from rework.store.labels.files import read_labels
from rework.study import Study
from rework.workbench.rules import Idea, RegisteredRule

_CALLER = 4  # A warning points at the line that called `scores`.
_NONE_LABELLED = (
    "There are no scores to show, since no eligible session is labelled rework or normal; "
    "`rework status` names the next step."
)


def at_rule(study: Study, rule: RegisteredRule, part: str | None) -> pl.DataFrame:
    with connect(study, shareable=True) as store:
        shown = _labelled(store, rule.registration)
        rows = _rows(store, rule.metric(), shown, part)
    trail = read_trail(study, rule.registration.folder)
    record_showing(study, trail, shown, in_words(read_labels(study)))
    return rows


def at_idea(study: Study, idea: Idea, like: Registration, part: str | None) -> pl.DataFrame:
    metric = idea.metric()
    with connect(study, shareable=True) as store:
        shown = _labelled(store, like)
        rows = _rows(store, metric, shown, part)
        if part is None:
            _warn_of_foresight(store, metric)
    tried = json.dumps([idea.sql, metric.rule.threshold, metric.rule.parameters], sort_keys=True)
    ledger.record_look(study, "idea", tried, shown)
    return rows


def hidden_draft(name: str) -> NothingToShow:
    return NothingToShow(
        f"{name} is a draft, so its values are hidden. Run `rework freeze {name}` first; or open "
        "the study with exploratory=True, after which these sessions cannot confirm it."
    )


def _warn_of_foresight(store: DuckDBPyConnection, metric: Metric) -> None:
    """Such an idea is worth a look, though it could never be frozen."""
    try:
        check_cuts(store, [metric])
    except ReworkError as error:
        warnings.warn(str(error), stacklevel=_CALLER)


def _labelled(store: DuckDBPyConnection, registration: Registration) -> list[str]:
    """Only these are shown, since a metric's values could sway a label that is yet to be given."""
    sessions = labelled_sessions(store, registration.cohorts)
    shown = sessions.drop_nulls("sensitivity_cohort")["session_id"].to_list()
    if not shown:
        warnings.warn(_NONE_LABELLED, stacklevel=_CALLER)
    return shown


def _rows(
    store: DuckDBPyConnection, metric: Metric, shown: list[str], part: str | None
) -> pl.DataFrame:
    with sandbox(store, [metric]) as connection:
        rows = metric.part(part).fetch(connection) if part else metric.run(connection)
    if "session_id" not in rows.columns:
        raise ReworkError(f"The part {part} has no column session_id; name another.")
    order = ("session_id", "line", "block", "position", "step", "score")
    return (
        rows.filter(pl.col("session_id").is_in(pl.Series(shown, dtype=pl.String).implode()))
        .with_columns(pl.col(pl.Decimal(38, 0)).cast(pl.Int64))  # DuckDB's sums of counts.
        .sort([column for column in order if column in rows.columns])
    )
