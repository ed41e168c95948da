"""The queries in `sql/`, which are scoring's own: no metric can read them."""

from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from rework.files import read_text


def query(name: str) -> str:
    return read_text(Path(__file__).parent / "sql" / f"{name}.sql")


def frame(store: DuckDBPyConnection, name: str, **parameters: object) -> pl.DataFrame:
    return pl.DataFrame(store.sql(query(name), params=parameters))
