"""Writes the pages that come from the code. A test fails while they are out of date.

Usage: python docs/generate.py
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

import click
import msgspec
from duckdb import DuckDBPyRelation

from rework.cli import rework
from rework.files import read_text, read_toml
from rework.registration.founding import found_study
from rework.registration.rules import RulesFile
from rework.scoring.metrics import sandbox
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


def command_sections(
    word: str, command: click.Command, parent: click.Context | None = None
) -> Iterator[str]:
    context = click.Context(command, parent, word, terminal_width=100, **command.context_settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```"
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            if (inner := command.get_command(context, name)) and not inner.hidden:
                yield from command_sections(name, inner, context)


def table(*rows: Sequence[str]) -> str:
    header, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


def relation_section(name: str, rows: DuckDBPyRelation, shared: list[str] | None = None) -> str:
    own = MEANINGS[name]
    meanings = MEANINGS["every"] | MEANINGS.get(own.get("_like"), {}) | own
    columns = {
        "column": [f"`{column}`" for column in rows.columns],
        "type": [str(kind).lower() for kind in rows.types],
        **(
            {"shared": [sharing(name, column, shared) for column in rows.columns]} if shared else {}
        ),
        "holds": [meanings[column] for column in rows.columns],
    }
    return (
        f"## {name}\n\n{own['_row']}\n\n{table([*columns], *zip(*columns.values(), strict=True))}"
    )


def sharing(relation: str, column: str, shared: list[str]) -> str:
    allowed = ALLOWED.get("responses" if relation == "steps" else relation, {})
    is_hashed = column in allowed and "hashed" in allowed[column].expression
    return "hashed" if is_hashed else "yes" if column in shared else "no"


def keys_of(shape: type[msgspec.Struct], prefix: str = "") -> Iterator[str]:
    for field in msgspec.structs.fields(shape):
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
            for name in RELATIONS:
                rows = f"from {name}"
                yield relation_section(name, private.sql(rows), shared.sql(rows).columns)
            for name, path in sandbox.RELATIONS.items():
                yield relation_section(f"metric.{name}", shared.sql(read_text(path)))
    keys = ((f"`{key}`", MEANINGS["rules.toml"][key]) for key in keys_of(RulesFile))
    yield f"## rules.toml\n\n{table(('key', 'means'), *keys)}"


def pages() -> dict[Path, str]:
    sections = {"commands": command_sections("rework", rework), "columns": column_sections()}
    return {
        DOCS / f"{name}.md": "\n\n".join([f"# {name.capitalize()}", NOTICE, *parts]) + "\n"
        for name, parts in sections.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
