"""The store's relations, as DuckDB views over its Parquet files.

The views come in layers, one schema each: `stored` (the segments' rows), `own` (the relations of
this study's logs, one file each in sql/), `pooled` (the bundles' rows), and `main`, their union.
Labels, answers and deliveries stand on `main`, and `parts` holds the steps on the way to them.
"""

import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import msgspec
from duckdb import DuckDBPyConnection

from rework.errors import ReworkError
from rework.files import sql_of
from rework.store.allowlist import ALLOWED, shareable_rows, tables_of, types_of
from rework.store.bundles.contents import read_contents, tables_digest
from rework.store.forgotten import forgotten_in
from rework.store.labels.answers import read_answers
from rework.store.labels.files import read_labels
from rework.store.labels.label import LABELS_FORMAT
from rework.store.manifest import Manifest, out_of_space, read_manifest
from rework.store.projects import projects_of
from rework.store.schema import (
    TABLES,
    failing_rows,
    literal,
    no_rows,
    require_readable,
    scan,
)
from rework.store.traces import add_traces
from rework.study import Study

RELATIONS = (
    "sessions", "events", "responses", "steps", "touches", "planned_paths", "lineage", "logs",
    "turns", "deliveries", "labels", "answers", "traces",
)  # fmt: skip
_OWN = (
    "logs", "teammates", "events", "responses", "touches", "planned_paths", "sessions",
    "shared_responses", "file_links", "session_links", "lineage",
)  # fmt: skip
# In sql/deliveries/, each built on those before it.
_PARTS = ("delegations", "work", "logged_turns", "replies", "judged_turns")
DELIVERY_SQL = [f"deliveries/{part}" for part in _PARTS]
_LABELS = {
    "session_id": "VARCHAR",
    "label": "VARCHAR",
    "kind": "VARCHAR",
    "size": "VARCHAR",
    "cause_line": "BIGINT",
    "cause_is_earlier": "BOOLEAN",
    "discovery_line": "BIGINT",
    "rework_lines": "BIGINT[]",
    "labelled_by": "VARCHAR",
    "lines_seen": "BIGINT",
}
_ANSWERS = {
    "session_id": "VARCHAR",
    "line": "BIGINT",
    "redone": "BOOLEAN",
    "answered_by": "VARCHAR",
    "round": "VARCHAR",
    "weight": "DOUBLE",
    "priority": "DOUBLE",
    "lines_seen": "BIGINT",
}


def connect(study: Study, *, shareable: bool = False, traces: bool = False) -> DuckDBPyConnection:
    """The store as it is now, which later ingests neither wait for nor change.

    The shareable form has exactly a bundle's columns: no text, real path, name or time of day.
    The relation `traces` has to be asked for, since those of new logs must first be found.
    """
    return connect_to(study, read_manifest(study), shareable=shareable, traces=traces)


def connect_to(
    study: Study, manifest: Manifest, *, shareable: bool, traces: bool = False
) -> DuckDBPyConnection:
    connection = empty_database(study)
    try:
        connection.execute("create schema stored; create schema own; create schema pooled")
        _add_own(connection, study, manifest)
        if traces:
            add_traces(connection, study, manifest)
        else:
            unasked = failing_rows(types_of("traces"), "connect with traces=True to read them")
            _add_view(connection, "own.traces", unasked)
        if shareable:
            connection.execute(f"create macro stored.salt() as {literal(manifest.salt)}")
            connection.execute(sql_of("store", "hashes"))
        if bundles := bundle_folders(study, manifest):
            _add_pooled(connection, manifest, bundles, shareable)
        _add_main(connection, bool(manifest.versions), bool(bundles), shareable)
        _add_labels(connection, study)
        _add_deliveries(connection)
    except (duckdb.IOException, duckdb.InvalidInputException) as error:
        raise ReworkError(
            f"A table of the store cannot be read ({first_line(error)}); run `rework ingest "
            "--rebuild`, or restore the file if it is under data/tables/."
        ) from None
    return connection


def empty_database(study: Study) -> DuckDBPyConnection:
    """A database that fetches nothing, and spills private rows only where they may lie."""
    folder = study.private if study.private.is_dir() else Path(tempfile.gettempdir())
    require_readable(folder)
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(folder / f"rework-spill-{os.urandom(6).hex()}"),
        }
    )
    connection.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
    # Where it expects few rows, DuckDB would run an as-of join in quadratic time.
    connection.execute("set asof_loop_join_threshold = 0")
    return connection


@contextmanager
def writing_tables(study: Study) -> Iterator[None]:
    """Turns DuckDB's report of a full or failing disk into a line for the user."""
    try:
        yield
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise out_of_space(study, first_line(error)) from None


def bundle_folders(study: Study, manifest: Manifest) -> list[Path]:
    """The unpacked bundles that the study pools. A clone has only data/tables/."""
    folders = [study.private / "bundles" / digest for digest in sorted(manifest.bundles)]
    if tables_digest(study) not in (None, manifest.tables):
        folders.append(study.tables)
    return folders


def session_lines(study: Study, manifest: Manifest) -> dict[str, int]:
    with connect_to(study, manifest, shareable=False) as connection:
        return dict(connection.execute("select session_id, lines from sessions").fetchall())


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _add_deliveries(connection: DuckDBPyConnection) -> None:
    connection.execute("create schema parts")
    for part in _PARTS:
        _add_view(connection, f"parts.{part}", sql_of("store", f"deliveries/{part}"))
    for relation in ("turns", "deliveries"):
        _add_view(connection, relation, sql_of("store", f"deliveries/{relation}"))


def _add_own(connection: DuckDBPyConnection, study: Study, manifest: Manifest) -> None:
    served = manifest.served()
    versions = msgspec.json.encode(served).decode()
    connection.execute(f"create table stored.logs as {sql_of('store', 'stored_logs')}", [versions])
    projects = msgspec.json.encode(projects_of(served, as_read=True)).decode()
    connection.execute(
        f"create table stored.projects as {sql_of('store', 'stored_projects')}", [projects]
    )
    segments = sorted({version.segment for version in served})
    for table, columns in TABLES.items():
        rows = no_rows(columns)
        if segments:
            files = scan(
                study.private / "segments" / name / f"{table}.parquet" for name in segments
            )
            # By name: rows from an older normalizer lack its successors' columns until redone.
            rows += (
                f" union all by name from {files} where log_id in (select log_id from stored.logs)"
            )
        connection.execute(f"create view stored.{table} as {rows}")
    for relation in _OWN:
        _add_view(connection, f"own.{relation}", sql_of("store", relation))


def _add_view(connection: DuckDBPyConnection, name: str, query: str) -> None:
    """A view over views. It is bound when it is used, and most commands use few."""
    connection.execute(f"create view {name} with (defer_binding) as {query}")


def _add_pooled(
    connection: DuckDBPyConnection, manifest: Manifest, bundles: Sequence[Path], shareable: bool
) -> None:
    """A bundle's sessions keep their contributors, unless the user named one for it."""
    contributors = [manifest.bundles.get(bundle.name) for bundle in bundles]
    listed = ", ".join(literal(name) if name else "null::varchar" for name in contributors)
    named = f"[{listed}][b.bundle + 1]"
    contributor = f"coalesce({f'hashed({named})' if shareable else named}, b.contributor)"
    formats = {bundle: read_contents(bundle).format for bundle in bundles}
    for table in ALLOWED:
        connection.execute(f"create view stored.bundled_{table} as {_bundled(table, formats)}")
    connection.execute(f"create table stored.shadowed as {sql_of('store', 'shadowed')}")
    is_shadowing = connection.execute("from stored.shadowed limit 1").fetchall()
    is_forgetting = _list_forgotten(connection, manifest)
    for table in ALLOWED:
        columns = ", ".join(
            f"{contributor} as contributor" if name == "contributor" else f"b.{name}"
            for name in ALLOWED[table]
        )
        rows = f"select {columns} from stored.bundled_{table} b"
        if is_shadowing:
            rows += " anti join stored.shadowed s on s.bundle = b.bundle and id = b.session_id"
        if is_forgetting:
            rows = without_gone(table, f"({rows})")
        connection.execute(f"create view pooled.{table} as {rows}")


def _list_forgotten(connection: DuckDBPyConnection, manifest: Manifest) -> bool:
    """Git can bring back tables from before a `forget`. True if these hold forgotten sessions."""
    if not manifest.forgotten:
        return False
    held = connection.execute("select distinct session_id from stored.bundled_logs").fetchall()
    gone = forgotten_in(manifest, (id for (id,) in held))
    list_gone(connection, gone)
    return bool(gone)


def list_gone(connection: DuckDBPyConnection, session_ids: Collection[str]) -> None:
    connection.execute("create schema if not exists stored")
    ids = msgspec.json.encode(list(session_ids)).decode()
    listing = """select unnest(from_json(?, '["varchar"]'))"""
    connection.execute(f"create table stored.gone as {listing}", [ids])


def without_gone(table: str, source: str) -> str:
    """A bundle's table, less the sessions of `list_gone` and every mention of them."""
    rows = f"from {source} where session_id not in (from stored.gone)"
    if table == "lineage":
        return f"{rows} and earlier_session_id not in (from stored.gone)"
    if table == "sessions":
        handoff = "if(handoff_from in (from stored.gone), 'forgotten', handoff_from)"
        return f"select * replace ({handoff} as handoff_from) {rows}"
    return rows


def _bundled(table: str, formats: dict[Path, int]) -> str:
    """A table's rows with the number of their bundle. What an older format lacks is null."""
    files = {
        number: bundle / f"{table}.parquet"
        for number, (bundle, bundle_format) in enumerate(formats.items())
        if table in tables_of(bundle_format)
    }
    rows = no_rows({"bundle": "INTEGER"} | types_of(table))
    if files:
        number = f"{list(files)}[file_index::integer + 1]"
        rows += f" union all by name select {number} as bundle, * from {scan(files.values())}"
    return rows


def _add_main(
    connection: DuckDBPyConnection, has_own: bool, has_pool: bool, shareable: bool
) -> None:
    for table in ALLOWED:
        parts = []
        if not shareable:
            parts.append(f"from own.{table}")
        elif has_own or not has_pool:
            parts.append(shareable_rows(table))
        if has_pool:
            has_text = ", false as has_text" if table == "sessions" and not shareable else ""
            parts.append(f"select *{has_text} from pooled.{table}")
        name = "stored.all_responses" if table == "responses" else table
        _add_view(connection, name, " union all by name ".join(parts))
    _add_view(connection, "responses", sql_of("store", "counted_responses"))
    _add_view(connection, "steps", "from stored.all_responses where agent_id is null")


def _add_labels(connection: DuckDBPyConnection, study: Study) -> None:
    _add_file(connection, "stored.labels", _LABELS, lambda: list(read_labels(study).values()))
    connection.execute(
        f"create view labels as select *, {LABELS_FORMAT} as format from stored.labels"
    )
    _add_file(connection, "answers", _ANSWERS, lambda: list(read_answers(study).values()))


def _add_file(
    connection: DuckDBPyConnection,
    name: str,
    columns: Mapping[str, str],
    read: Callable[[], object],
) -> None:
    """A mistake in the file fails the queries that need the file, and no others."""
    try:
        rows = msgspec.json.encode(read()).decode()
    except (ReworkError, OSError) as error:
        connection.execute(f"create view {name} as {failing_rows(columns, str(error))}")
        return
    shape = literal(msgspec.json.encode([columns]).decode())
    connection.execute(
        f"create table {name} as select unnest(from_json(?, {shape}), max_depth := 2)",
        [rows],
    )
