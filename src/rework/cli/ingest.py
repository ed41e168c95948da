"""`rework ingest`"""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rework.cli.output import one_line, say, warn
from rework.errors import ReworkError
from rework.study import Study, current_study
from rework.text import plural, shorten

if TYPE_CHECKING:
    from rework.logs.events import Log
    from rework.store.archive.update import IngestSummary
    from rework.store.manifest import Version

RETENTION = (
    "Claude Code deletes a log 30 days after its last use. This study keeps its own copy of each "
    "under data/private/, so ingest at least once a month, or raise `cleanupPeriodDays` in "
    "Claude Code's settings.json."
)
SUMMARY_SESSIONS = 200  # The summary scores the whole store, so a script is spared a larger one's.
SHOWN = 5  # Of any list of files or warnings.


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=Path)
@click.option("--contributor", metavar="NAME", help="Whose logs these all are.")
@click.option("--project", "projects", metavar="NAME", multiple=True, help="Only this project.")
@click.option("--exclude", metavar="NAME", multiple=True, help="Not this project, folder or file.")
@click.option(
    "--since",
    metavar="YYYY-MM-DD",
    type=click.DateTime(["%Y-%m-%d"]),
    help="Only sessions active on or after this day (UTC).",
)
@click.option("--all", "afresh", is_flag=True, help="Drop the selection that earlier runs made.")
@click.option(
    "--sources",
    metavar="CSV",
    type=Path,
    help="Only the logs that this corpus's sources.csv lists, from the clones given as PATHs.",
)
@click.option("--dry-run", is_flag=True, help="Say what would come in, and write nothing.")
@click.option("--include-forgotten", is_flag=True, help="Take back what `rework forget` removed.")
@click.option("--rebuild", is_flag=True, help="Normalize every archived log again.")
@click.option(
    "--summary/--no-summary",
    default=None,
    help="Say whether a study is feasible. By default a large study does so only in a terminal.",
)
@click.option("--workers", type=click.IntRange(1, 60), help="Processes; one per core by default.")
def ingest_command(
    paths: tuple[Path, ...],
    contributor: str | None,
    projects: tuple[str, ...],
    exclude: tuple[str, ...],
    since: datetime | None,
    afresh: bool,
    sources: Path | None,
    dry_run: bool,
    include_forgotten: bool,
    rebuild: bool,
    summary: bool | None,
    workers: int | None,
) -> None:
    """Take logs or bundles into the store, and keep a private copy of each log.

    Without a PATH, finds your own agents' logs. Each PATH is a log, a folder at any
    level above logs, or a bundle, and is one contributor unless --contributor names one. A git
    repository also gives the sessions that the Entire tool keeps in it, by their commits' authors.
    --project and --exclude take a name, a path or a glob, and can be repeated. The study keeps to
    them, and to --since, in every later ingest, review and weekly audit.
    """
    from rework.store.ingest import ingest
    from rework.store.manifest import Selection, read_manifest

    study = current_study()
    refuse_mixing(study, paths)
    is_wanted = not dry_run and (sys.stdout.isatty() if summary is None else summary)
    with reading(
        meanwhile="rework.scoring.sessions.feasibility" if is_wanted else None
    ) as progress:
        report = ingest(
            study,
            paths,
            contributor=contributor,
            selection=Selection(projects, exclude, since.date() if since else None),
            afresh=afresh,
            sources=sources,
            include_forgotten=include_forgotten,
            rebuild=rebuild,
            dry_run=dry_run,
            workers=workers,
            progress=progress,
            notify=warn,
        )
    if include_forgotten and not dry_run:
        from rework.loop.forgetting import keep_out

        keep_out(read_manifest(study).alone())
    if not paths and not report.has_changes:
        report.no_logs.clear()  # The client's folders hold other files too, and that was said.
    _tell_problems(report)
    _tell_result(report, dry_run)
    if dry_run or not (report.has_changes or summary):
        return
    has_claude = any(version.log.client == "claude-code" for version in report.added)
    if report.is_first and has_claude and not study.is_example:
        warn(RETENTION)
    if is_wanted or (summary is None and report.sessions <= SUMMARY_SESSIONS):
        _tell_feasibility(study)
    else:
        say("Next: `rework status`, which counts the eligible sessions and names the next command.")


def refuse_mixing(study: Study, paths: Sequence[Path]) -> None:
    from rework.store.manifest import read_manifest

    if study.is_example and read_manifest(study).versions:
        raise ReworkError(
            "This is the example study, whose invented sessions must not mix with real ones; "
            "run `rework init DIR` and ingest there."
        )
    if not study.is_example and (invented := next(filter(_is_in_example, paths), None)):
        raise ReworkError(
            f"{invented} is of the example study, whose invented sessions must not mix with real "
            "ones; give a folder of real logs."
        )


@contextmanager
def reading(meanwhile: str | None) -> Iterator[Callable[[int, int], None]]:
    """Shows an ingest's progress, and loads the module needed next while the workers read."""
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(_progress_bar()))  # From the first log read.

        def progress(done: int, total: int) -> None:
            if sys.stderr.isatty():
                bar()(done, total)
            if meanwhile:
                import_module(meanwhile)

        yield progress


def _is_in_example(path: Path) -> bool:
    """Whether this is an example study, or part of its data."""
    try:
        real = Path(os.path.realpath(os.path.expanduser(path), strict=True))
        other = Study.find(real)
    except (ReworkError, OSError):
        return False
    return other.is_example and (real == other.root or real.is_relative_to(other.data))


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading logs")
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _tell_result(report: "IngestSummary", dry_run: bool) -> None:
    sessions = [version for version in report.added if version.log.agent_id is None]
    counts = {
        "new session": len(sessions),
        "new subagent log": len(report.added) - len(sessions),
        "updated log": len(report.updated),
        "redone log": report.redone,
        "unchanged log": report.unchanged,
        "duplicate": report.duplicates,
        "left-out log": report.left_out,
    }
    parts = [plural(number, noun) for noun, number in counts.items() if number]
    opening = "Dry run, nothing written" if dry_run else "Ingested"
    if parts or not report.pooled:
        say(f"{opening}: {', '.join(parts) or 'nothing new'}.")
    for selection in report.standing_selections:
        say(f"The selection is {shorten(selection.as_options(), 200)}; --all drops it.")
    for bundle, number in report.pooled.items():
        say(f"{opening}: {plural(number, 'new session')} from the bundle {bundle}.")
    if dry_run:
        for project, number in Counter(v.log.project for v in sessions).most_common():
            say(f"{number:6}  {shorten(project or 'no project', 200)}")


def tell_unread(report: "IngestSummary") -> None:
    """All that a run could not take in, whichever command it was for."""
    _warn_of([f"{path} was not read: {cause}" for path, cause in sorted(report.unreadable.items())])
    _warn_of(report.warnings)
    logs = [version.log for version in report.added + report.updated]
    _warn_of([line for log in logs for line in _losses(log)])
    if unread := sum((Counter(log.tally.unread) for log in logs), Counter[str]()):
        warn(
            f"Unknown to this version of rework, and perhaps a prompt or an edit: "
            f"{_commonest(unread)}. Counts may be off; look for a newer version."
        )
    if others := report.other_agents:
        agents = _commonest(others)
        warn(f"Skipped: {plural(others.total(), 'session')} of other agents ({agents}).")


def _losses(log: "Log") -> Iterator[str]:
    tally, session = log.tally, f"Session {shorten(log.session_id, 80)}"
    if tally.oversized:
        lines = plural(tally.oversized, "oversized line")
        yield f"{session} has {lines}, past the size limit: cut short, or else left out."
    if tally.damaged > tally.salvaged:
        yield f"{session} has {plural(tally.damaged, 'damaged line')}, so a prompt may be missing."


def _tell_problems(report: "IngestSummary") -> None:
    _warn_of([f"{path} is not a session log; skipped." for path in report.no_logs])
    tell_unread(report)
    if versions := report.added + report.updated:
        warn(_tally(versions))
    if report.orphans:
        warn(f"Counted apart: {plural(report.orphans, 'subagent log')} without a session.")


def _commonest(counts: Counter[str]) -> str:
    return ", ".join(f"{shorten(name, 40)} {n:,}" for name, n in counts.most_common(SHOWN))


def _tally(versions: Sequence["Version"]) -> str:
    tallies = [version.log.tally for version in versions]
    unknown = sum((Counter(tally.unknown) for tally in tallies), Counter[str]())
    types = _commonest(unknown)
    return (
        f"Of {plural(sum(version.log.lines for version in versions), 'line')} read: "
        f"{sum(t.damaged for t in tallies):,} damaged "
        f"({plural(sum(t.salvaged for t in tallies), 'entry', 'entries')} salvaged), "
        f"{sum(t.oversized for t in tallies):,} oversized, "
        f"{sum(t.repeated for t in tallies):,} repeated, "
        f"{sum(t.metadata for t in tallies):,} metadata, "
        f"{unknown.total():,} of unknown type{f' ({types})' if types else ''}."
    )


def _tell_feasibility(study: Study) -> None:
    import duckdb

    from rework.registration.rules import find_registration
    from rework.scoring.sessions.feasibility import feasibility

    try:
        summary = feasibility(study, find_registration(study))
    except (ReworkError, OSError, duckdb.Error) as error:  # The logs are in, whatever is wrong.
        warn(f"Whether a study is feasible cannot be said yet: {one_line(error)}")
        return
    say(f"\n{summary}")
    if outlook := summary.outlook:
        say(outlook)
    say("\nNext: `rework status`, which always names the next command.")


def _warn_of(lines: Sequence[str]) -> None:
    for line in lines[:SHOWN]:
        warn(line)
    if len(lines) > SHOWN:
        warn(f"… and {len(lines) - SHOWN:,} more like these.")
