"""Runs a metric's SQL where it can reach nothing but the allow-listed, text-free relations."""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import polars as pl
from duckdb import DuckDBPyConnection

from rework.errors import ReworkError
from rework.files import read_text
from rework.registration.rules import Rule
from rework.scoring import queries
from rework.text import shorten

# Sealed SQL rests on these, so a change to their rows needs a new NORMALIZER_VERSION.
RELATIONS = {path.stem: path for path in sorted(Path(__file__).parent.glob("relations/*.sql"))}
MAX_SECONDS = 120
MAX_ROWS = 20_000_000

_REQUIRED = ("session_id", "step", "line", "score")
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


@dataclass(frozen=True)
class Metric:
    """A rule with its SQL, which is one repeatable query."""

    rule: Rule
    query: str
    parameters: dict[str, int | float | bool | str]

    @classmethod
    def parse(cls, rule: Rule, sql: str) -> "Metric":
        with _parser().cursor() as parser, _explained(rule):
            statements = parser.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise _refusal(rule, "must be one SELECT and nothing else")
            [(tree,)] = parser.execute("select json_serialize_sql(?)", [sql]).fetchall()
        if found := _UNREPEATABLE.search(tree):
            raise _refusal(rule, f"uses {found[1] or found[2]}, so its scores would not repeat")
        known = {"threshold": rule.threshold} | rule.parameters
        names = statements[0].named_parameters
        if unknown := sorted(names - known.keys()):
            raise _refusal(rule, f"uses ${unknown[0]}, which is not among the rule's parameters")
        return cls(rule, _without_semicolons(sql), {name: known[name] for name in names})

    def run(
        self, connection: DuckDBPyConnection, query: str = "scores", **own: str
    ) -> pl.DataFrame:
        """One of `sql/`, with its `own` parameters, over this metric's rows."""
        wrapper = queries.query(query)
        timer = threading.Timer(MAX_SECONDS, connection.interrupt)
        timer.start()
        try:
            with _explained(self.rule):
                sql = f"with metric as ({self._rows(connection)})\n{wrapper}\nlimit {MAX_ROWS + 1}"
                rows = pl.DataFrame(connection.sql(sql, params=self.parameters | own))
        finally:
            timer.cancel()
        if rows.height > MAX_ROWS:
            raise _refusal(self.rule, f"gives more than {MAX_ROWS:,} rows")
        if rows.filter(pl.col("score").is_not_null() & ~pl.col("is_sound")).height:
            raise _refusal(self.rule, "gives a score that is not finite, or has no step or line")
        return rows.drop("is_sound")

    def _rows(self, connection: DuckDBPyConnection) -> str:
        """The query, with the columns that a metric may leave out."""
        described = connection.execute(f"describe (\n{self.query}\n)", self.parameters).fetchall()
        columns = {row[0].lower() for row in described}
        if missing := [name for name in _REQUIRED if name not in columns]:
            raise _refusal(self.rule, f"returns no column {missing[0]}")
        absent = "".join(f", null as {name}" for name in ("reason", "files") if name not in columns)
        return f"select *{absent} from (\n{self.query}\n)"


@cache
def _parser() -> DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1, "enable_external_access": False})


def _without_semicolons(sql: str) -> str:
    data = bytearray(sql.encode())
    for start, _ in duckdb.tokenize(sql):
        if data[start : start + 1] == b";":
            data[start] = ord(" ")
    return data.decode()


def _refusal(rule: Rule, fault: str) -> ReworkError:
    return ReworkError(f"metrics/{rule.name}.sql {fault}; correct it (see docs/own-metric.md).")


@contextmanager
def _explained(rule: Rule) -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException:
        raise _refusal(rule, f"ran for more than {MAX_SECONDS} seconds") from None
    except duckdb.Error as error:
        cause = shorten(str(error).split("\n")[0], 200).rstrip("!.")
        raise _refusal(rule, f"failed ({cause})") from None


@contextmanager
def sandbox(
    store: DuckDBPyConnection, metrics: Iterable[Metric], only: list[str] | None = None
) -> Iterator[DuckDBPyConnection]:
    """A read-only database of its own, with a copy of each relation that the metrics name.

    `only` limits it to some sessions.
    """
    words = {word for metric in metrics for word in re.findall(r"\w+", metric.query.lower())}
    with TemporaryDirectory(prefix="rework-") as folder:
        path = str(Path(folder, "metric.duckdb"))
        quoted = path.replace("'", "''")
        store.execute(f"attach '{quoted}' as sandbox")
        try:
            for name in sorted(words & RELATIONS.keys()):
                copy = f"create table sandbox.{name} as from (\n{read_text(RELATIONS[name])}\n)"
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
        connection.execute(f"create temp view {name} as from metric.{name} where {kept}")
    yield
    connection.execute("rollback")
