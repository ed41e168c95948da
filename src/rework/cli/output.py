"""What commands print: results on stdout, all else on stderr, and never a terminal escape."""

import json
import sys
from collections.abc import Iterable, Sequence

import click

from rework.text import printable

corpus_option = click.option(
    "--corpus", metavar="NAME", help="In the published study, the folder of data/ to read."
)


def has_terminal() -> bool:
    """Whether a person can be shown something, and asked about it."""
    return sys.stdin.isatty() and sys.stdout.isatty()


def say(text: str = "") -> None:
    click.echo(printable(text))


def warn(text: str) -> None:
    click.echo(printable(text), err=True)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that are never cut, so that a pipe gets all that a terminal does."""
    from rich.cells import cell_len, set_cell_size

    table = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for row in table:
        click.echo("  ".join(map(set_cell_size, row, widths)).rstrip())


def _cell(value: object) -> str:
    return "" if value is None else " ".join(printable(str(value)).split())


def one_line(error: Exception) -> str:
    """An expected failure as the user reads it."""
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return _cell(f"{place}{error.strerror}; correct that and run the command again.")
    return _cell(error)
