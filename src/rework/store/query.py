"""A user's own query, which can read the store and nothing else."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import duckdb

from rework.errors import ReworkError
from rework.store.bundles.contents import tables_folder
from rework.store.database import RELATIONS, connect
from rework.study import Study
from rework.text import shorten


@dataclass(frozen=True)
class Answer:
    columns: list[str]
    rows: list[list[object]]  # Of JSON values.


def run_query(study: Study, query: str, *, shareable: bool = False) -> Answer:
    folders = [study.private / "segments", study.private / "bundles", tables_folder(study)]
    with connect(study, shareable=shareable) as connection:
        connection.execute("set allowed_directories = ?", [[f.as_posix() for f in folders]])
        connection.execute("set enable_external_access = false; set lock_configuration = true")
        try:
            statements = connection.extract_statements(query.encode("utf-8", "replace").decode())
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise ReworkError("`rework sql` only reads; give it one SELECT statement.")
            relation = connection.sql(_without_ending(statements[0].query))
            # DuckDB knows how to write each of its types as JSON; Python does not.
            values = (f"to_json(#{n})::varchar" for n, _ in enumerate(relation.columns, 1))
            rows = relation.project(", ".join(values)).fetchall()
        except duckdb.Error as error:
            cause = shorten(str(error).partition("\n\nLINE")[0], 400).rstrip(".")
            raise ReworkError(f"{cause}. The relations are {', '.join(RELATIONS)}.") from None
        columns = list(_distinct(relation.columns))
    decode = json.JSONDecoder(parse_constant=lambda _: None).decode  # JSON has no NaN.
    return Answer(columns, [[cell and decode(cell) for cell in row] for row in rows])


def _without_ending(statement: str) -> str:
    """A statement that can stand inside another: no semicolon, and no comment left open."""
    data = statement.encode()
    ends = (start for start, _ in duckdb.tokenize(statement) if data[start : start + 1] == b";")
    return data[: next(ends, None)].decode() + "\n"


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
