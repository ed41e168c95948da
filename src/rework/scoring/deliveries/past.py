"""Runs a query once for each delivery, over relations that hold nothing but that delivery's past.

The past is the delivery's own session up to its hand-over. Its reply is not there to be read, so
no query can look ahead, however it is written.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl
from duckdb import DuckDBPyConnection

from rework.errors import ReworkError
from rework.files import read_text
from rework.registration.rules import Registration, Rule
from rework.scoring.metrics import sandbox
from rework.scoring.metrics.sandbox import Metric

KEY = ("session_id", "line")
RELATIONS = {name: read_text(path) for name, path in sandbox.RELATIONS.items()} | {
    "traces": "from traces",
    "deliveries": "select session_id, line, last_line, reply_line, reply_end_line, redone "
    "from deliveries",
}
# What one delivery's query sees of its session's `rows`. A row that began by the hand-over can end
# after it, and its end is not known yet.
_SO_FAR = "{rows} and line <= {last_line}"
_PASTS = {
    "sessions": "{rows}",
    "deliveries": "{rows} and line < {line}",  # Their replies are over by this one's end.
    "steps": "select * replace (least(last_line, {last_line}) as last_line) " + _SO_FAR,
    "calls": """
        select * replace (
            if(result_line > {last_line}, null, result_line) as result_line,
            if(result_line > {last_line}, null, outcome) as outcome,
            if(result_line > {last_line}, null, result_key) as result_key,
            if(result_line > {last_line}, false, shows_failure) as shows_failure
        ) """
    + _SO_FAR,
}


@dataclass(frozen=True)
class Query:
    """One value for each delivery. A rule's query is an alert, so it can count on no label."""

    metric: Metric
    reads_labels: bool

    @property
    def name(self) -> str:
        return self.metric.rule.name

    @property
    def relations(self) -> set[str]:
        return sandbox.words_of(self.metric.query) & RELATIONS.keys()


def queries_of(registration: Registration) -> list[Query]:
    """Exposures, adjustments and rules, each name once."""
    exposures = [Rule(one.name, 0, parameters=one.parameters) for one in registration.hypotheses]
    rules = {name: Rule(name, 0) for name in registration.adjustments}
    rules |= {rule.name: rule for rule in (*exposures, *registration.rules)}
    return [
        Query(Metric.parse(rule, registration.sql[name]), rule not in registration.rules)
        for name, rule in rules.items()
    ]


def needs_traces(queries: Sequence[Query]) -> bool:
    return any("traces" in query.relations for query in queries)


def values_of(
    store: DuckDBPyConnection, queries: Sequence[Query], deliveries: pl.DataFrame
) -> pl.DataFrame:
    """These deliveries, with a column for each query. It is null where a query gives no row."""
    # The whole relations get names that no query can know, and so cannot name.
    mark = f"_{secrets.token_hex(8)}"
    names = {"deliveries"}.union(*(query.relations for query in queries))
    copies = {name + mark: RELATIONS[name] for name in sorted(names)}
    sessions = deliveries["session_id"].unique().to_list()
    with sandbox.isolated(store, copies, sessions) as connection:
        for query in queries:
            if query.name in deliveries.columns:
                raise ReworkError(f"A delivery has a column {query.name}; choose another name.")
            try:
                rows = replace(query.metric, query=_for_each(query, mark)).fetch(connection)
            except ReworkError as error:
                raise ReworkError(str(error).replace(mark, "")) from None
            deliveries = deliveries.join(_checked(query, rows), KEY, "left", maintain_order="left")
    return deliveries


def _for_each(query: Query, mark: str) -> str:
    key = session, line, last_line = tuple(name + mark for name in (*KEY, "last_line"))
    pasts = {
        "delivery": f"select {session} as session_id, {line} as line, {last_line} as last_line"
    }
    for name in sorted(query.relations):
        past = _PASTS.get(name, _SO_FAR).format(
            rows=f"from {name}{mark} where session_id = {session}", line=line, last_line=last_line
        )
        is_hidden = name == "deliveries" and not query.reads_labels
        pasts[name] = f"select * exclude (redone) from ({past})" if is_hidden else past
    clauses = ", ".join(f"{name} as ({rows})" for name, rows in pasts.items())
    return f"""
        select {session} as session_id, {line} as line, (
            with {clauses} from (\n{query.metric.query}\n)
        ) as value
        from (select session_id, line, last_line from deliveries{mark})
            as delivery{mark} ({", ".join(key)})"""


def _checked(query: Query, rows: pl.DataFrame) -> pl.DataFrame:
    value = rows["value"]
    if value.dtype.is_numeric() or value.dtype == pl.Null:
        value = value.cast(pl.Float64).round(9)  # A float's last bit must decide nothing.
        if not value.is_finite().all():
            raise sandbox.refusal(query.metric.source, "gives a value that is not finite")
    elif value.dtype not in (pl.Boolean, pl.String):
        raise sandbox.refusal(
            query.metric.source, "gives neither a number, a word nor true or false"
        )
    return rows.select(*KEY, value.alias(query.name))
