"""Writes the pages that come from the code. A test fails while they are out of date.

Usage: python docs/generate.py
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import click
import msgspec
from duckdb import DuckDBPyConnection

from rework.cli import rework
from rework.files import read_toml
from rework.registration.founding import found_study
from rework.registration.rules import RulesFile
from rework.scoring.metrics import add_relations
from rework.store.allowlist import ALLOWED
from rework.store.database import RELATIONS, connect

DOCS = Path(__file__).parent
MEANINGS = read_toml(DOCS / "columns.toml")
NOTICE = "This page is generated from the code by `python docs/generate.py`. Do not edit it."
COLUMNS = """\
A **relation** is a table that `rework sql` and a notebook can query. Rows have no order unless the
query gives one. "Shared" says what a [bundle](data.md) holds of a column: the value, its hash, or
nothing. Common names of models and tools are not hashed.

A registered query reads the relations of the schema `metric`, without that prefix. They leave out
subagents, and their paths and names are hashed. The last table has the keys of a registration's
`rules.toml`."""


def command_sections(command: click.Command, parent: click.Context | None = None) -> Iterator[str]:
    context = click.Context(command, parent, command.name, terminal_width=100, max_content_width=100)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```"
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            if (inner := command.get_command(context, name)) and not inner.hidden:
                inner.name = name
                yield from command_sections(inner, context)


def relation_section(relation: str, private: DuckDBPyConnection, shared: DuckDBPyConnection) -> str:
    own = MEANINGS[relation]
    meanings = MEANINGS["every"] | MEANINGS.get(own.get("_like"), {}) | own
    connection = shared if relation.startswith("metric.") else private
    shareable = shared.sql(f"from {relation}").columns
    allowed = ALLOWED.get("responses" if relation == "steps" else relation, {})
    rows = ["| column | type | shared | holds |", "|---|---|---|---|"]
    for name, kind, *_ in connection.sql(f"describe {relation}").fetchall():
        is_hashed = name in allowed and "hashed" in allowed[name].expression
        sharing = "hashed" if is_hashed else "yes" if name in shareable else "no"
        rows.append(f"| `{name}` | {kind.lower()} | {sharing} | {meanings[name]} |")
    if connection is shared:
        rows = ["|".join(row.split("|")[:3] + row.split("|")[4:]) for row in rows]
    return f"## {relation}\n\n{own['_row']}\n\n" + "\n".join(rows)


def keys_of(table: type[msgspec.Struct], prefix: str = "") -> Iterator[str]:
    for field in msgspec.structs.fields(table):
        inner = next(iter(get_args(field.type)), field.type)
        if isinstance(inner, type) and issubclass(inner, msgspec.Struct):
            yield from keys_of(inner, f"{field.name}.")
        else:
            yield prefix + field.name


def column_sections() -> Iterator[str]:
    yield COLUMNS
    with tempfile.TemporaryDirectory() as folder:
        study = found_study(Path(folder))
        with (
            connect(study, traces=True) as private,
            connect(study, shareable=True, traces=True) as shared,
        ):
            add_relations(shared)
            listed = "select 'metric.' || view_name from duckdb_views() where schema_name = 'metric'"
            metrics = sorted(name for (name,) in shared.sql(listed).fetchall())
            for relation in (*RELATIONS, *metrics):
                yield relation_section(relation, private, shared)
    rows = (f"| `{key}` | {MEANINGS['rules.toml'][key]} |" for key in keys_of(RulesFile))
    yield "## rules.toml\n\n| key | means |\n|---|---|\n" + "\n".join(rows)


def pages() -> dict[Path, str]:
    sections = {"commands": command_sections(rework), "columns": column_sections()}
    return {
        DOCS / f"{name}.md": "\n\n".join([f"# {name.capitalize()}", NOTICE, *parts]) + "\n"
        for name, parts in sections.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
