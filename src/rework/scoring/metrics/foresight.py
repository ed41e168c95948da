"""Tries a registration's SQL: it must run, and must not look ahead. No value is shown."""

import polars as pl
from duckdb import DuckDBPyConnection

from rework.errors import ReworkError
from rework.registration.rules import Registration
from rework.registration.seal import hash_content, read_seals
from rework.scoring import frame
from rework.scoring.metrics.sandbox import (
    RELATIONS,
    Metric,
    narrowed,
    registered_metrics,
    sandbox,
    words_of,
)
from rework.store.database import connect
from rework.store.schema import literal
from rework.study import Study, published_files

# A delivery's row tells of three later lines, so cutting it is more than dropping it.
_CUT_DELIVERIES = """
    create temp view deliveries as
    select session_id, line, last_line,
        if(reply_line <= cut, reply_line, null) as reply_line,
        if(reply_line <= cut, least(reply_end_line, cut), null) as reply_end_line
    from (select *, if(session_id = {session}, {line}, 2147483647) as cut from copies.deliveries)
    where last_line <= cut"""


def check_metrics(study: Study, registration: Registration) -> None:
    """A study with no sessions yet can tell only whether the SQL runs."""
    metrics = registered_metrics(registration)
    with connect(study, shareable=True) as store:
        longest = frame(store, "cuts")["session_id"].to_list()
        with sandbox(store, metrics, only=longest) as connection:
            for metric in metrics:
                metric.run(connection)
        refuse_foresight(store, registration)


def refuse_foresight(store: DuckDBPyConnection, registration: Registration) -> None:
    """Cuts a few sessions short. The published SQL is spared: a property test covers it."""
    published = {
        hash
        for folder in published_files().glob("preregistration/*/")
        for seal in read_seals(folder)[:1]
        for hash in seal.files.values()
    }
    metrics = [
        Metric.parse(rule, registration.sql[rule.name])
        for rule in registration.rules
        if hash_content(registration.sql[rule.name].encode()) not in published
    ]
    if metrics:
        check_cuts(store, metrics)


def check_cuts(store: DuckDBPyConnection, metrics: list[Metric]) -> None:
    cuts = frame(store, "cuts").rows()
    with sandbox(store, metrics, only=[session for session, _ in cuts]) as connection:
        for metric in metrics:
            whole = metric.run(connection)
            for session, line in cuts:
                _check_cut(connection, metric, whole, session, line)


def _check_cut(
    connection: DuckDBPyConnection, metric: Metric, whole: pl.DataFrame, session: str, line: int
) -> None:
    def earlier(rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.drop_nulls("score").filter(pl.col("line") <= line, session_id=session)
        return rows.select("line", "step", "score").sort(pl.all())

    kept = f"session_id <> {literal(session)} or line <= {line}"
    with narrowed(connection, kept, RELATIONS.keys() - {"sessions", "deliveries"}):
        if "deliveries" in words_of(metric.query):
            connection.execute(_CUT_DELIVERIES.format(session=literal(session), line=line))
        cut = metric.run(connection)
    if not earlier(whole).equals(earlier(cut)):
        raise ReworkError(
            f"{metric.source} looks ahead: cutting session {session} after line "
            f"{line} changes its earlier scores; end every window at the current row, and give "
            "each score the last line that it uses."
        )
