"""Runs a metric's SQL where it can reach nothing but the allow-listed, text-free relations."""

import json
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import msgspec
import polars as pl
from duckdb import DuckDBPyConnection

from rework.errors import ReworkError
from rework.files import read_text, read_toml, sql_of
from rework.registration.rules import RULES, Registration, Rule, read_metrics
from rework.store.schema import literal
from rework.text import shorten

# Sealed SQL rests on these, so a change to their rows needs a new NORMALIZER_VERSION.
RELATIONS = {path.stem: path for path in sorted(Path(__file__).parent.glob("relations/*.sql"))}
COMPARATORS = Path(__file__).parent / "comparators"
MAX_SECONDS = 120
MAX_ROWS = 20_000_000

COLUMNS = ("session_id", "step", "line", "score")
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "preserve_insertion_order": False,
    "memory_limit": "1500MB",
    "max_temp_directory_size": "10GB",
}
# As they appear in the parsed query, where a comment or a string cannot imitate them.
_UNREPEATABLE = re.compile(
    r'"(?:function_name":|column_names":\[)"(random|setseed'
    r"|now|today|(?:get_)?current_(?:date|(?:local)?time(?:stamp)?)|localtime(?:stamp)?"
    r'|transaction_timestamp|uuid|uuidv\d|gen_random_uuid)"|"(sample)":\{',
    re.IGNORECASE,
)
# DuckDB takes a date for its midnight, so none of these fails on one.
_TIME_OF_DAY = r"h|hrs?|hours?|mins?|minutes?|s|secs?|seconds?"
_OF_NO_CLOCK = r"(?![^)]*\b(started_at|ended_at|(?<!::)(?<!as )timestamp|to_seconds)\b)"
_READS_CLOCK = re.compile(
    rf"\b(hour|minute|second)\s*\({_OF_NO_CLOCK}"
    rf"|\b(extract|date_?part)\s*\(\s*'?({_TIME_OF_DAY})\b{_OF_NO_CLOCK}"
    rf"|\bstrftime\s*\({_OF_NO_CLOCK}[^']*'[^']*%-?(?-i:[HIMSpTX])"
    r"|(::|\bas)\s*timestamp\W+(as\s+)?time\b",
    re.IGNORECASE,
)
WHY_NO_CLOCK = (
    "Shared tables have no clock time, since it would tell when a person works and sleeps, and "
    "match a session to public commits"
)
NO_CLOCK = f"asks for the time of day of started_on, which is a date. {WHY_NO_CLOCK}"


@dataclass(frozen=True)
class Metric:
    """A rule with its SQL, which is one repeatable query."""

    rule: Rule
    query: str
    parameters: dict[str, int | float | bool | str]
    source: str = "The query"  # What a message calls it.

    @classmethod
    def parse(cls, rule: Rule, sql: str, source: str = "") -> "Metric":
        source = source or f"metrics/{rule.name}.sql"
        with _parser().cursor() as parser, _explained(source):
            statements = parser.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise refusal(source, "must be one SELECT and nothing else")
        if found := _UNREPEATABLE.search(_tree(sql)):
            raise refusal(source, f"uses {found[1] or found[2]}, so its scores would not repeat")
        known = {"threshold": rule.threshold} | rule.parameters
        names = statements[0].named_parameters
        if unknown := sorted(names - known.keys()):
            raise refusal(source, f"uses ${unknown[0]}, which is not among the rule's parameters")
        return cls(rule, without_semicolons(sql), {name: known[name] for name in names}, source)

    def run(
        self, connection: DuckDBPyConnection, query: str = "scores", **own: str
    ) -> pl.DataFrame:
        """One of `sql/`, with its `own` parameters, over this metric's rows."""
        with _explained(self.source):
            sql = f"with metric as ({self._rows(connection)})\n{sql_of('scoring', query)}"
        rows = replace(self, query=sql, parameters=self.parameters | own).fetch(connection)
        if rows.filter(pl.col("score").is_not_null() & ~pl.col("is_sound")).height:
            raise refusal(self.source, "gives a score that is not finite, or has no step or line")
        return rows.drop("is_sound")

    def fetch(self, connection: DuckDBPyConnection) -> pl.DataFrame:
        """The query's rows as they are, within the limits of time and size."""
        timer = threading.Timer(MAX_SECONDS, connection.interrupt)
        timer.start()
        try:
            with _explained(self.source):
                relation = connection.sql(self.query, params=self.parameters)
                rows = pl.DataFrame(relation.limit(MAX_ROWS + 1))
        finally:
            timer.cancel()
        if rows.height > MAX_ROWS:
            raise refusal(self.source, f"gives more than {MAX_ROWS:,} rows")
        return rows

    def part(self, name: str) -> "Metric":
        """The query that gives the rows of one of this query's `with` clauses."""
        whole, part = json.loads(_tree(self.query)), json.loads(_tree(f"from {quoted(name)}"))
        clauses = whole["statements"][0]["node"]["cte_map"]
        if name not in (names := [clause["key"] for clause in clauses["map"]]):
            raise ReworkError(
                f"{self.source} has no part {name}; it has {', '.join(names) or 'none'}."
            )
        part["statements"][0]["node"]["cte_map"] = clauses
        with _parser().cursor() as parser:
            [(sql,)] = parser.execute(
                "select json_deserialize_sql(?)", [json.dumps(part)]
            ).fetchall()
        return Metric.parse(self.rule, sql, self.source)

    def _rows(self, connection: DuckDBPyConnection) -> str:
        """The query, with the columns that a metric may leave out."""
        described = connection.execute(f"describe (\n{self.query}\n)", self.parameters).fetchall()
        columns = {row[0].lower() for row in described}
        if missing := [name for name in COLUMNS if name not in columns]:
            raise refusal(self.source, f"returns no column {missing[0]}")
        absent = "".join(f", null as {name}" for name in ("reason", "files") if name not in columns)
        return f"select *{absent} from (\n{self.query}\n)"


@cache
def _parser() -> DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1, "enable_external_access": False})


def _tree(sql: str) -> str:
    """The parsed query, as JSON."""
    with _parser().cursor() as parser:
        [(tree,)] = parser.execute("select json_serialize_sql(?)", [sql]).fetchall()
    return str(tree)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def without_semicolons(sql: str) -> str:
    data = bytearray(sql.encode())
    for start, _ in duckdb.tokenize(sql):
        if data[start : start + 1] == b";":
            data[start] = ord(" ")
    return data.decode()


def reads_hour_of_date(sql: str) -> bool:
    """The date may come under an alias, so any time of day counts that names no other source."""
    sql = re.sub(r"--.*", "", sql)
    return "started_on" in words_of(sql) and bool(_READS_CLOCK.search(sql))


def refuse_clock(sql: str, source: str) -> None:
    """Only for SQL that is not sealed yet: what is sealed must go on giving its result."""
    if reads_hour_of_date(sql):
        raise ReworkError(f"{source} {NO_CLOCK}; ask about the day instead.")


def refusal(source: str, fault: str) -> ReworkError:
    return ReworkError(f"{source} {fault}; correct it (see docs/ideas.md).")


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException:
        raise refusal(source, f"ran for more than {MAX_SECONDS} seconds") from None
    except duckdb.Error as error:
        raise refusal(source, f"failed ({cause_of(error, 300)})") from None


def cause_of(error: duckdb.Error, limit: int) -> str:
    """DuckDB's message in one line, without its quotation of the query."""
    return shorten(str(error).partition("\n\nLINE")[0], limit).rstrip("!.")


@contextmanager
def sandbox(
    store: DuckDBPyConnection, metrics: Iterable[Metric], only: list[str] | None = None
) -> Iterator[DuckDBPyConnection]:
    """A read-only database of its own, with a copy of each relation that the metrics name.

    A labelled session ends where its label does. `only` limits it to some sessions.
    """
    words = {word for metric in metrics for word in words_of(metric.query)}
    copies = {name: as_labelled(name) for name in sorted(words & RELATIONS.keys())}
    with isolated(store, copies, only) as connection:
        yield connection


def as_labelled(name: str) -> str:
    """The query that gives one of a metric's relations."""
    rows = read_text(RELATIONS[name])
    if name == "sessions":
        return rows
    is_unseen = "rows.session_id = labels.session_id and rows.line > labels.lines_seen"
    return f"from (\n{rows}\n) as rows anti join labels on {is_unseen}"


def words_of(sql: str) -> set[str]:
    return set(re.findall(r"\w+", sql.lower()))


@contextmanager
def isolated(
    store: DuckDBPyConnection, copies: Mapping[str, str], only: list[str] | None = None
) -> Iterator[DuckDBPyConnection]:
    """A database that holds the rows of these queries, by name, and can reach nothing else."""
    with TemporaryDirectory(prefix="rework-") as folder:
        path = str(Path(folder, "copies.duckdb"))
        store.execute(f"attach {literal(path)} as sandbox; create schema sandbox.metric")
        try:
            for name, query in copies.items():
                copy = f"create table sandbox.{name} as from (\n{query}\n)"
                if only is None:
                    store.execute(copy)
                else:
                    store.execute(f"{copy} where list_contains(?::varchar[], session_id)", [only])
        finally:
            store.execute("detach sandbox")
        with duckdb.connect(path, read_only=True, config=_SETTINGS) as connection:
            connection.execute("set enable_progress_bar = false")
            connection.execute("set enable_external_access = false; set lock_configuration = true")
            yield connection


@contextmanager
def narrowed(connection: DuckDBPyConnection, kept: str, names: Iterable[str]) -> Iterator[None]:
    """Meanwhile, these relations of a sandbox hold only the rows that meet the condition `kept`."""
    copied = {name for (name,) in connection.execute("show tables").fetchall()}
    connection.execute("begin")
    for name in copied.intersection(names):
        connection.execute(f"create temp view {name} as from copies.{name} where {kept}")
    yield
    connection.execute("rollback")


def registered_metrics(registration: Registration) -> list[Metric]:
    return [Metric.parse(rule, registration.sql[rule.name]) for rule in registration.rules]


def comparator_metrics(registration: Registration) -> list[Metric]:
    """Every comparator whose name the registration has not taken for a rule of its own."""
    rules = msgspec.convert(read_toml(COMPARATORS / RULES)["rules"], tuple[Rule, ...])
    sql = read_metrics(rules, COMPARATORS, COMPARATORS / RULES)
    return [Metric.parse(one, sql[one.name]) for one in rules if one.name not in registration.sql]
