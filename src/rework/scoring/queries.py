"""The queries in `sql/`, which are scoring's own: no metric can read them."""

import polars as pl
from duckdb import DuckDBPyConnection

from rework.files import sql_of


def query(name: str) -> str:
    return sql_of("scoring", name)


def frame(store: DuckDBPyConnection, name: str, **parameters: object) -> pl.DataFrame:
    return pl.DataFrame(store.sql(query(name), params=parameters))
