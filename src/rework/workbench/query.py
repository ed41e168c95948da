"""A person's own query, which can read the store and nothing else.

It sees the store's relations, and those that a metric reads in the schema `metric`. The two differ
under the same names: a metric's `touches`, for one, holds no subagent's.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import duckdb
import polars as pl
from duckdb import DuckDBPyConnection, StatementType

from rework.errors import ReworkError
from rework.files import read_text
from rework.registration.rules import is_on_deliveries, registration_folders
from rework.scoring.metrics import sandbox
from rework.store.database import RELATIONS, connect
from rework.store.schema import as_glob
from rework.study import Study

_METRICS_ONLY = [name for name in sandbox.RELATIONS if name not in RELATIONS]
_IN_BOTH = "|".join(name for name in sandbox.RELATIONS if name in RELATIONS)


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    rows: list[list[object]]  # Of JSON values.
    warning: str = ""
    is_plan: bool = False


def run_query(study: Study, query: str, *, shareable: bool = False) -> QueryResult:
    with _in_store(study, query, shareable) as connection, _explained(study, query):
        statement, is_plan = _statement(connection, query)
        if is_plan:
            plans = connection.execute(statement).fetchall()
            return QueryResult(["explain_key", "explain_value"], [*map(list, plans)], is_plan=True)
        relation = connection.sql(statement)
        # DuckDB knows how to write each of its types as JSON; Python does not.
        values = (f"to_json(#{n})::varchar" for n, _ in enumerate(relation.columns, 1))
        cells = relation.project(", ".join(values)).fetchall()
        columns = list(_distinct(relation.columns))
    decode = json.JSONDecoder(parse_constant=lambda _: None).decode  # JSON has no NaN.
    rows = [[cell and decode(cell) for cell in row] for row in cells]
    return QueryResult(columns, rows, warning_for(study, query, columns))


def query_frame(
    study: Study, query: str, parameters: Mapping[str, object], *, text: bool
) -> pl.DataFrame:
    database = _in_store(study, query, shareable=False) if text else _without_text(study, query)
    with database as connection, _explained(study, query, lacks_text=not text):
        statement, is_plan = _statement(connection, query)
        relation = connection.sql(statement, params=dict(parameters))
        if not is_plan:
            columns = zip(_distinct(relation.columns), map(str, relation.types), strict=True)
            relation = relation.project(
                ", ".join(
                    f"{_for_polars(kind).format(f'#{n}')} as {sandbox.quoted(name)}"
                    for n, (name, kind) in enumerate(columns, 1)
                )
            )
        return pl.DataFrame(relation)


def _for_polars(kind: str) -> str:
    """A sum of counts would arrive as a decimal, and polars has no type for an interval."""
    return {"HUGEINT": "{}::bigint", "INTERVAL": "epoch({})"}.get(kind, "{}")


@contextmanager
def _in_store(study: Study, query: str, shareable: bool) -> Iterator[DuckDBPyConnection]:
    folders = [study.private / "segments", study.private / "bundles", study.tables]
    traces = "traces" in sandbox.words_of(query)
    with connect(study, shareable=shareable, traces=traces) as connection:
        connection.execute("create schema metric")
        for name, rows in _metric_relations().items():
            connection.execute(f"create view {name} with (defer_binding) as {rows}")
        # DuckDB checks a file's name both before and after it has expanded it as a glob.
        allowed = [name for folder in folders for name in (as_glob(folder), folder.as_posix())]
        connection.execute("set allowed_directories = ?", [allowed])
        connection.execute("set enable_external_access = false; set lock_configuration = true")
        yield connection


@contextmanager
def _without_text(study: Study, query: str) -> Iterator[DuckDBPyConnection]:
    """A database that holds no text at all, so that no query can show any."""
    words = sandbox.words_of(query)
    every = {name: f"from {name}" for name in RELATIONS} | _metric_relations()
    named = {name: rows for name, rows in every.items() if set(name.split(".")) <= words}
    # A query that names none asks what there is, as `show tables` does.
    copies = named or {name: f"from ({rows}) limit 0" for name, rows in every.items()}
    with (
        connect(study, shareable=True, traces="traces" in words) as store,
        sandbox.isolated(store, copies) as connection,
    ):
        yield connection


def _metric_relations() -> dict[str, str]:
    # Without these, a view in the schema `metric` would take a name for one of its neighbours.
    sources = ", ".join(f"{name} as (from main.{name})" for name in RELATIONS)
    queries = {
        name: f"with {sources} from (\n{sandbox.as_labelled(name)}\n)" for name in sandbox.RELATIONS
    }
    qualified = {f"metric.{name}": query for name, query in queries.items()}
    return qualified | {name: queries[name] for name in _METRICS_ONLY}


@contextmanager
def _explained(study: Study, query: str, *, lacks_text: bool = False) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        hint = _next_step(study, query, lacks_text=lacks_text)
        raise ReworkError(f"{sandbox.cause_of(error, 400)}. {hint}") from None


def _statement(connection: DuckDBPyConnection, query: str) -> tuple[str, bool]:
    """The query's one statement, and whether it asks for a plan."""
    statements = connection.extract_statements(query.encode("utf-8", "replace").decode())
    kinds = [statement.type for statement in statements]
    if is_plan := kinds == [StatementType.EXPLAIN]:
        kinds = _kinds_explained(connection, statements[0].query)
    if kinds != [StatementType.SELECT]:
        raise ReworkError("A query only reads; give one SELECT statement, or EXPLAIN one.")
    # It may have to stand inside another, so it leaves no comment open.
    return sandbox.without_semicolons(statements[0].query) + "\n", is_plan


def _kinds_explained(connection: DuckDBPyConnection, statement: str) -> list[StatementType]:
    """EXPLAIN ANALYZE runs what follows its options, which is the longest tail that parses."""
    data = statement.encode()
    for start, _ in duckdb.tokenize(statement)[1:]:
        with suppress(duckdb.ParserException):
            return [one.type for one in connection.extract_statements(data[start:].decode())]
    return []


def _distinct(names: list[str]) -> Iterator[str]:
    """Names that can be keys of one object: a second `a` becomes `a_1`."""
    seen: set[str] = set()
    for name in names:
        key, number = name, 0
        while key in seen or (number and key in names):
            number += 1
            key = f"{name}_{number}"
        seen.add(key)
        yield key


def warning_for(study: Study, query: str, columns: Collection[str]) -> str:
    """For a query that ran. It is empty unless its rows could be taken for others."""
    if sandbox.reads_hour_of_date(query):
        return f"This query {sandbox.NO_CLOCK}."
    hint = _if_registered(study, query) or _if_like_a_metric(query, columns)
    return f"These are not a metric's scores. {hint}" if hint else ""


def _next_step(study: Study, query: str, *, lacks_text: bool) -> str:
    """For a query that failed."""
    if hint := _if_registered(study, query) or _if_like_a_metric(query, sandbox.words_of(query)):
        return hint
    relations = (
        f"The relations are {', '.join([*RELATIONS, *_METRICS_ONLY])}; a metric's own are "
        "metric.steps, metric.touches and so on."
    )
    return f"{relations} Columns of text need text=True." if lacks_text else relations


def _if_registered(study: Study, query: str) -> str:
    pasted = _wording(query)
    for folder in registration_folders(study):
        for path in sorted(folder.glob("metrics/*.sql")):
            with suppress(OSError):
                if pasted and pasted == _wording(read_text(path, "replace")):
                    return _where_to_run(path.stem, folder.name, is_on_deliveries(folder))
    return ""


def _wording(sql: str) -> list[str]:
    """What stays of a query when its comments go, and numbers take its parameters' places."""
    return re.findall(r"[a-z]+", re.sub(r"--.*|\$\w+", "", sql.lower()))


def _where_to_run(name: str, registration: str, is_per_delivery: bool) -> str:
    if is_per_delivery:
        reads, call = "one delivery's past", f'.on_deliveries("{registration}").values()'
    else:
        reads, call = "a metric's narrower relations", f'.scores("{name}")'
    return (
        f"This is the query {name} of {registration}, which is written for {reads}; "
        f"rework.open(…){call} gives its registered rows."
    )


def _if_like_a_metric(query: str, columns: Collection[str]) -> str:
    names = sorted(set(re.findall(rf"(?:from|join)\s+({_IN_BOTH})\b", query.lower())))
    if not names or not set(sandbox.COLUMNS) <= {column.lower() for column in columns}:
        return ""
    return (
        f"A metric reads other rows and columns under the names {', '.join(names)}; write "
        f"metric.{names[0]} and so on, or use rework.open(…).scores(…)."
    )
