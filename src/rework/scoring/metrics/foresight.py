"""Tries a registration's SQL before it is sealed: it must run, and must not look ahead."""

from collections.abc import Iterator

import polars as pl
from duckdb import DuckDBPyConnection

from rework.errors import ReworkError
from rework.registration.rules import Registration
from rework.scoring.metrics.catalogue import registered_metrics
from rework.scoring.metrics.sandbox import RELATIONS, Metric, sandbox
from rework.scoring.queries import frame
from rework.store.database import connect
from rework.study import Study


def check_registration(study: Study, registration: Registration) -> None:
    """Shows no value. A study with no sessions yet can tell only whether the SQL runs."""
    metrics = registered_metrics(registration)
    with connect(study, shareable=True) as store:
        cuts = frame(store, "cuts").rows()
        with sandbox(store, metrics, [session for session, _ in cuts]) as connection:
            for metric in metrics:
                metric.run(connection)
                for session, line in cuts:
                    _check_cut(connection, metric, session, line)


def _check_cut(connection: DuckDBPyConnection, metric: Metric, session: str, line: int) -> None:
    def earlier_scores() -> pl.DataFrame:
        is_earlier = (pl.col("session_id") == session) & (pl.col("line") <= line)
        rows = metric.run(connection).drop_nulls("score").filter(is_earlier)
        return rows.select("line", "step", "score").sort(pl.all())

    whole = earlier_scores()
    connection.execute("begin")
    for statement in _cutting(connection):
        connection.execute(statement, {"session": session, "line": line})
    cut = earlier_scores()
    connection.execute("rollback")
    if not whole.equals(cut):
        raise ReworkError(
            f"metrics/{metric.rule.name}.sql looks ahead: cutting session {session} after line "
            f"{line} changes its earlier scores; end every window at the current row, and give "
            "each score the last line that it uses."
        )


def _cutting(connection: DuckDBPyConnection) -> Iterator[str]:
    """Temporary tables that hide the real ones, without the session's later lines."""
    tables = {name for (name,) in connection.execute("show tables").fetchall()}
    for name in sorted(tables & RELATIONS.keys() - {"sessions"}):
        kept = "session_id <> $session or line <= $line"
        yield f"create temp table {name} as from metric.{name} where {kept}"
