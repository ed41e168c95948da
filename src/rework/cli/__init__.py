"""The `rework` command. A command's module loads heavy libraries only inside its function."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from rework import __version__
from rework.errors import ReworkError

# Each command is the attribute `command` of the module of its name.
SECTIONS = {
    "The study, in the order of use": (
        "init", "ingest", "freeze", "label", "lab", "score", "run", "export",
    ),
    "Looking at a study, and keeping it": (
        "status", "digest", "show", "events", "sql", "verify", "amend", "forget",
    ),
    "The loop, which needs no study": ("audit", "hooks", "claims", "feed"),
}  # fmt: skip


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, _load(name).get_short_help_str(70)) for name in names])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of a pipe has gone.
        except Exception as error:
            from rework.cli.output import one_line

            if isinstance(error, ReworkError | OSError):
                raise click.ClickException(one_line(error)) from None
            # DuckDB finds a damaged page only when a query reaches it, and that can be any query.
            if (duckdb := sys.modules.get("duckdb")) and isinstance(error, duckdb.Error):
                raise click.ClickException(
                    f"A query of the store failed ({one_line(error)}); if a table is damaged, run "
                    "`rework ingest --rebuild`, or restore it if it is under data/tables/."
                ) from None
            raise


def _load(name: str) -> click.Command:
    command: click.Command = import_module(f"rework.cli.{name}").command
    return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="rework")
def rework() -> None:
    """Could this rework have been seen coming? A pre-registered study of your own agent logs."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    rework(prog_name="rework")
