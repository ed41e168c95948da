"""The label file and the answer file as the relations `labels` and `answers`."""

from collections.abc import Callable, Mapping

import msgspec
from duckdb import DuckDBPyConnection

from rework.errors import ReworkError
from rework.store.labels.answers import read_answers
from rework.store.labels.files import read_labels
from rework.store.labels.label import LABELS_FORMAT
from rework.store.schema import failing_rows, literal
from rework.study import Study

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


def add_labels(connection: DuckDBPyConnection, study: Study) -> None:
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
