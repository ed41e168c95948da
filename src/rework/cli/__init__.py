"""The `rework` command. It loads only the module of the command that was asked for."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from glob import glob
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from rework import __version__
from rework.cli.output import one_line, warn
from rework.errors import ReworkError
from rework.study import current_study
from rework.upgrade import upgrade

# Each command's module, in which it is the function NAME_command, and its line in `rework --help`.
# That line stands here, since loading every command would take two seconds.
SECTIONS = {
    "Start here": {
        "review": ("review", "See where your time went, on a private page."),
        "lesson": ("lesson", "Turn a point that you keep making into a line of instructions."),
    },
    "The study, in the order of use": {
        "init": ("keeping", "Start a study, with its own git repository and draft registrations."),
        "ingest": ("ingest", "Take logs or bundles into the store."),
        "freeze": ("registration", "Seal a draft registration, and commit it."),
        "label": ("label", "Label sessions in the terminal, or import labels or answers."),
        "lab": ("notebooks", "Open the labeling notebook in JupyterLab."),
        "score": ("score", "Score the labelled sessions and give the verdict."),
        "run": ("run", "Execute the notebooks and write reports/, with index.html."),
        "export": ("keeping", "Write a text-free bundle of events and labels."),
    },
    "Looking at a study, and keeping it": {
        "status": ("registration", "Say where the study stands, and the next command."),
        "digest": ("looking", "List the sessions with their traces, or show one's digest."),
        "show": ("looking", "Show a labelled session's timeline and alerts."),
        "events": ("looking", "Print one log's normalized events as JSON Lines."),
        "sql": ("looking", "Query the store."),
        "verify": ("registration", "Check the seals, the order of commits and recorded results."),
        "amend": ("registration", "Record a change to a frozen registration, and commit it."),
        "forget": ("keeping", "Remove sessions or a project, archive included."),
        "notebooks": ("notebooks", "Take this release's notebooks, keeping your edits."),
    },
    "The loop, which needs no study": {
        "audit": ("audit", "Measure your Claude Code setup, and act on what is found."),
        "hooks": ("loop", "Install or remove the live hooks."),
        "claims": ("loop", "Check subagents' reports against what they did."),
        "feed": ("loop", "List recent prompts and commits of chosen projects."),
    },
}
_MODULES = {name: row[0] for section in SECTIONS.values() for name, row in section.items()}
_PATTERN_OPTIONS = ("--project", "--exclude")
_UPGRADE_NOTHING = ("init", "verify", "audit", "hooks", "claims", "feed")
_ON_OWN_LOGS = ("review", "lesson", "label", "digest", "forget")
_HARD_TO_UNDO = ("ingest", "freeze", "amend", "score", "run")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _MODULES:
            module = import_module(f"rework.cli.{_MODULES[cmd_name]}")
            command: click.Command = getattr(module, f"{cmd_name}_command")
            return command
        alike = [name for name in _MODULES if name[0] == cmd_name[:1]]
        if not ctx.resilient_parsing and (near := get_close_matches(cmd_name, alike, n=1)):
            ctx.fail(f"No such command {cmd_name!r}. Did you mean `rework {near[0]}`?")
        return None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        only_asks = ctx.resilient_parsing or {"--dry-run", "--help", "-h"}.intersection(args)
        if args[0] in _MODULES and args[0] not in _UPGRADE_NOTHING and not only_asks:
            _prepare_study(args[0])
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, line) for name, (_, line) in section.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _usage_in_one_line():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _usage_in_one_line():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of a pipe has gone.
        except Exception as error:
            if isinstance(error, ReworkError | OSError):
                raise click.ClickException(one_line(error)) from None
            # This is all that pathlib says of a path such as ~logs, wherever it was given.
            if isinstance(error, RuntimeError) and "home directory" in str(error):
                raise click.ClickException(
                    "A path begins with ~ and names no home folder; write ~/NAME or a full path."
                ) from None
            # DuckDB finds a damaged page only when a query reaches it, and that can be any query.
            if (duckdb := sys.modules.get("duckdb")) and isinstance(error, duckdb.Error):
                raise click.ClickException(
                    f"A query of the store failed ({one_line(error)}); if a table is damaged, run "
                    "`rework ingest --rebuild`, or restore it if it is under data/tables/."
                ) from None
            raise


@contextmanager
def _usage_in_one_line() -> Iterator[None]:
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "rework"
        # Without a context, click prints the message alone.
        brief = click.UsageError(f"{error.format_message()} See `{path} --help`.")
        raise click.UsageError(one_line(brief)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="rework")
def rework() -> None:
    """Could this rework have been seen coming? A pre-registered study of your own agent logs."""


def _prepare_study(command: str) -> None:
    try:
        study = current_study(own=command in _ON_OWN_LOGS)
    except ReworkError:
        return  # The command says so itself, if it needs a study.
    if command in _HARD_TO_UNDO and not Path.cwd().resolve().is_relative_to(study.root):
        warn(f"This folder is in no study, so this is the one kept for you: {study.root}")
    try:
        upgrade(study)
    except ReworkError as error:  # This command may be the very one that mends it.
        warn(f"The study could not be brought up to date: {error}")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    arguments = _expanded(sys.argv[1:]) if sys.platform == "win32" else None
    rework(arguments, prog_name="rework", windows_expand_args=False)


def _expanded(arguments: list[str]) -> list[str]:
    """Windows shells leave `~` and `*` to the program. click would expand them in patterns too."""
    words = []
    for before, word in pairwise(["", *arguments]):
        if before in _PATTERN_OPTIONS or word.startswith("-"):
            words.append(word)
        else:
            path = os.path.expanduser(word)
            words += sorted(glob(path, recursive=True)) or [path]
    return words
