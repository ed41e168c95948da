"""The columns of the private tables, which are the fields of the readers' structs."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct, inspect

from rework.errors import ReworkError
from rework.logs.events import Event, PlannedPath, Response, Touch

_NARROW = {"line", "last_line", "result_line", "block", "position", "step", "repeat_key"}


def _sql_type(name: str, kind: inspect.Type) -> str:
    match kind:
        case inspect.UnionType():
            return _sql_type(name, kind.types[0])
        case inspect.VarTupleType():
            return f"{_sql_type(name, kind.item_type)}[]"
        case inspect.BoolType():
            return "BOOLEAN"
        case inspect.IntType():
            return "INTEGER" if name in _NARROW else "BIGINT"
        case _:
            return "TIMESTAMP" if name == "timestamp" else "VARCHAR"


def _columns(row: type[Struct]) -> dict[str, str]:
    struct = inspect.type_info(row)
    assert isinstance(struct, inspect.StructType)
    types = {field.name: _sql_type(field.name, field.type) for field in struct.fields}
    return {"log_id": "INTEGER"} | types


# Each table is named like the list of a `Log` that it holds.
TABLES = {
    "events": _columns(Event),
    "responses": _columns(Response),
    "touches": _columns(Touch),
    "planned_paths": _columns(PlannedPath),
}


def literal(text: object) -> str:
    """A SQL string, for the places that take no parameter: views, macros and `copy`."""
    return "'" + str(text).replace("'", "''") + "'"


def file_list(files: Iterable[Path]) -> str:
    """A SQL list of exactly these files."""
    return "[" + ", ".join(literal(as_glob(file)) for file in files) + "]"


def as_glob(path: Path) -> str:
    """The glob that matches this path alone. DuckDB takes every name that it reads for one."""
    return path.as_posix().translate({ord(character): f"[{character}]" for character in "[*?"})


def require_readable(folder: Path) -> None:
    """Refuse the two kinds of path that a system may allow, and that DuckDB cannot open."""
    name = folder.resolve().as_posix()
    if name != name.encode("utf-8", "replace").decode():
        raise ReworkError(f"The path {name} is not UTF-8 text; give the folder another name.")
    if "\\" in name and name != as_glob(folder.resolve()):
        raise ReworkError(f"The path {name} has a backslash beside [, * or ?; rename the folder.")


def scan(files: Iterable[Path]) -> str:
    return f"read_parquet({file_list(files)}, hive_partitioning = false, union_by_name = true)"


def no_rows(columns: Mapping[str, str]) -> str:
    nulls = ", ".join(f'null::{kind} as "{name}"' for name, kind in columns.items())
    return f"select {nulls} where false"


def failing_rows(columns: Mapping[str, str], message: str) -> str:
    """A query with these columns, which fails with this message when anything is read from it."""
    failure = f"error({literal(message)})"
    values = ", ".join(f'{failure}::{kind} as "{name}"' for name, kind in columns.items())
    return f"select {values} where {failure}"
