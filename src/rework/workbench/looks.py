"""A metric's rows for a person, and their check against the recorded result.

No value leaves here before the ledger has its entry, and no entry is made without a value.
"""

import json
import warnings
from collections.abc import Mapping
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from rework.errors import NothingToShow, ReworkError
from rework.registration import ledger
from rework.registration.ledger import labels_in_words
from rework.registration.records import Result
from rework.registration.rules import Registration
from rework.registration.standing import enter_showing
from rework.registration.trail import read_trail
from rework.reporting.blocks import Block, element, notice, paragraph, table
from rework.reporting.markdown import with_code
from rework.scoring.assessment import assess, leading_rows
from rework.scoring.metrics.foresight import check_cuts
from rework.scoring.metrics.sandbox import Metric, comparator_metrics, sandbox
from rework.scoring.recording import records_like
from rework.scoring.sessions.cohorts import labelled_sessions
from rework.scoring.verdict import decides_nothing
from rework.store.database import connect
from rework.store.labels.files import read_labels
from rework.study import Study
from rework.workbench.ideas import Idea, RegisteredRule

Figures = Mapping[str, float | None]

_CALLER = 4  # A warning points at the line that called `scores`.
_NONE_LABELLED = (
    "There are no scores to show, since no eligible session is labelled rework or normal; "
    "`rework status` names the next step."
)


def rows_of(study: Study, registration: Registration) -> Study:
    key = "rows", study, registration.folder
    return study.once(key, lambda: leading_rows(study, registration))


def sessions_of(study: Study, store: DuckDBPyConnection, plan: Registration) -> pl.DataFrame:
    return study.once(
        ("labelled", study, plan.cohorts), lambda: labelled_sessions(store, plan.cohorts)
    )


def at_rule(study: Study, rule: RegisteredRule, part: str | None) -> pl.DataFrame:
    def look() -> pl.DataFrame:
        with connect(study, shareable=True) as store:
            shown = _labelled(study, store, rule.registration)
            rows = _rows(store, rule.metric(), shown, part)
        _enter(study, rule.registration, shown if len(rows) else [])
        return rows

    key = "scores", study, rule.registration.folder, rule.name, rule.sql, part
    return study.once(key, look).clone()


def at_comparators(study: Study, registration: Registration) -> pl.DataFrame:
    """A result has these too, so they go into the ledger as its own rules do."""
    metrics = comparator_metrics(registration)
    with connect(study, shareable=True) as store:
        shown = _labelled(study, store, registration)
        with sandbox(store, metrics, shown) as connection:
            rows = pl.concat(
                metric.run(connection, "highs").select(
                    "session_id", "step", "line", "score",
                    rule=pl.lit(metric.rule.name.replace("_", " ")),
                    reading=pl.lit(f"{metric.rule.heading}: {metric.rule.description}"),
                    threshold=pl.lit(metric.rule.threshold, pl.Float64),
                )
                for metric in metrics
            )  # fmt: skip
    _enter(study, registration, shown)
    return rows


def _enter(study: Study, registration: Registration, shown: list[str]) -> None:
    trail = read_trail(study, registration.folder)
    enter_showing(study, trail, shown, labels_in_words(read_labels(study)))


def at_idea(study: Study, idea: Idea, like: Registration, part: str | None) -> pl.DataFrame:
    metric = idea.metric()
    with connect(study, shareable=True) as store:
        shown = _labelled(study, store, like)
        rows = _rows(store, metric, shown, part)
        if part is None:
            _warn_of_foresight(store, metric)
    tried = json.dumps([idea.sql, metric.rule.threshold, metric.rule.parameters], sort_keys=True)
    has_values = len(rows) if part else rows["score"].count()
    ledger.enter_look(study, "idea", tried, shown if has_values else [])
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


def _labelled(study: Study, store: DuckDBPyConnection, registration: Registration) -> list[str]:
    """Only these are shown, since a metric's values could sway a label that is yet to be given."""
    sessions = sessions_of(study, store, registration)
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


def recorded(study: Study, rule: RegisteredRule, figures: Figures) -> tuple[Result, str]:
    """The result that has these figures, and words for where it comes from."""
    registration = rule.registration
    is_sealed = rule.is_frozen and not read_trail(study, registration.folder).changes
    for record in records_like(study, registration)[-1:] if is_sealed else ():
        if not _differing(record.result, rule, figures):
            return record.result, f"the record {record.name}"
    # These sessions may not have been scored yet, or the rules may be no sealed ones.
    key = "result", study, registration.folder
    result = study.once(key, lambda: assess(study, registration).result)
    if wrong := _differing(result, rule, figures):
        raise ReworkError(
            f"This notebook has {wrong[0]} = {figures[wrong[0]]}, but the result of {rule.name} "
            f"has {figures_of(result, rule)[wrong[0]]}; undo the change above, and try it as an "
            "idea instead."
        )
    return result, "the result just recorded" if is_sealed else "rework score's"


def figures_of(result: Result, rule: RegisteredRule) -> dict[str, Any]:
    own = next(one for one in result["metrics"] if one["name"] == rule.name)
    return {"status": result["status"], **result["cohorts"], **own}


def _differing(result: Result, rule: RegisteredRule, figures: Figures) -> list[str]:
    known = figures_of(result, rule)
    if unknown := figures.keys() - known.keys():
        raise ReworkError(f"A result has no {min(unknown)}; choose from {', '.join(known)}.")
    return [name for name in figures if figures[name] != known[name]]


def checked(study: Study, rule: RegisteredRule, figures: Figures) -> Block:
    result, source = recorded(study, rule, figures)
    rows = ((name.replace("_", " "), value) for name, value in figures.items())
    judged = "Decision: {decision}. Verdict by the intervals: {verdict}."
    answer = paragraph(judged.format_map(figures_of(result, rule)))
    return table(("Figure", "Here, and in the result"), rows) + answer + status_of(result, source)


def status_of(result: Result, source: str, *lacks: str) -> Block:
    """For figures that have been found equal to this result."""
    sentences = (
        f"These figures equal {source}.",
        *result["reasons"],
        f"The sessions are {result['labels']['description']}.",
        *map(with_code, lacks),
    )
    if decides_nothing(result):
        return notice("Too few to test.", *sentences)
    if result["status"] == "confirmatory":
        return paragraph(element("strong", "Confirmatory."), *sentences, kind="earned")
    return notice("Exploratory.", *sentences)
