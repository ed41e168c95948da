"""From metric SQL to a result: a scorer for sessions, one for deliveries, and what they share."""

import polars as pl
from duckdb import DuckDBPyConnection

from rework.files import sql_of


def frame(store: DuckDBPyConnection, name: str, **parameters: object) -> pl.DataFrame:
    """The rows of a query in `sql/`. Those are scoring's own: no metric can read them."""
    return pl.DataFrame(store.sql(sql_of("scoring", name), params=parameters))
