"""`rework review`"""

import gc
import sys
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rework.cli.ingest import reading, refuse_mixing, tell_unread
from rework.cli.output import say, say_json, warn
from rework.cli.review_suggest import consult
from rework.errors import ReworkError
from rework.study import Study

if TYPE_CHECKING:
    from rework.review.summary import Summary


@click.command("review", short_help="See where your time went, on a private page.")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=Path)
@click.option(
    "--since",
    metavar="YYYY-MM-DD",
    type=click.DateTime(["%Y-%m-%d"]),
    help="Only this day and later.",
)
@click.option(
    "--compare",
    metavar="YYYY-MM-DD",
    type=click.DateTime(["%Y-%m-%d"]),
    help="Set the time before this day beside the time since, to see whether a change helped.",
)
@click.option("--ask", is_flag=True, help="Go straight to the questions, the older ones too.")
@click.option(
    "--suggest",
    is_flag=True,
    help="Get suggestions from your own `claude`. It asks first.",
)
@click.option("--yes", is_flag=True, help="With --suggest, send without asking.")
@click.option("--no-open", is_flag=True, help="Renew the page without opening it.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON; ask and open nothing.")
@click.option(
    "--attach",
    metavar="COMPLAINT DELIVERY",
    nargs=2,
    help="Say that a prompt complains of an earlier delivery. Each is SESSION:LINE.",
)
@click.option("--detach", metavar="COMPLAINT", help="Take a prompt out of its episode.")
def command(
    paths: tuple[Path, ...],
    since: datetime | None,
    compare: datetime | None,
    ask: bool,
    suggest: bool,
    yes: bool,
    no_open: bool,
    as_json: bool,
    attach: tuple[str, str] | None,
    detach: str | None,
) -> None:
    """See how much of your time went to redoing work, and on what. It needs no set-up.

    Finds your Claude Code and Codex logs, or takes those at each PATH, and opens a private page.
    Then it offers some questions, one key each, which turn its guesses into a rate.
    """
    from rework.registration.founding import own_study
    from rework.review.summary import summarize

    has_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if ask and (as_json or not has_terminal):
        raise ReworkError(
            "--ask needs a terminal, and no --json; answers can also come from `rework lab` or "
            "`rework label --import CSV`."
        )
    if suggest and as_json and not yes:
        raise ReworkError("--json asks nothing, so --suggest needs --yes to send your logs' text.")
    study, day = own_study(), since.date() if since else None
    compare_at = compare.date() if compare else None
    gc.set_threshold(100_000)  # Nearly all that a review makes lives until it ends.
    is_first = _take_in(study, paths)
    _attach(study, attach, detach)
    if suggest:
        consult(study, day, is_agreed=yes)
    if ask:
        _ask(study, day, only_new=False)
    summary = summarize(study, day, compare_at)
    if is_first:
        warn(f"Your answers, and a private copy of your logs, are kept in {study.root}.")
    if as_json:
        say_json(summary.as_json)
        return
    _tell(summary, is_opening=not no_open)
    if ask or not summary.new_questions:
        return
    if not has_terminal:
        say("To answer for deliveries, one key each, run `rework review --ask` in a terminal.")
    elif click.confirm("\nAnswer for some deliveries now, one key each?", default=True):
        _ask(study, day, only_new=True)
        say()
        _tell(summarize(study, day, compare_at), is_opening=False)
        say("Reload the page to see your answers in it.")


def _take_in(study: Study, paths: tuple[Path, ...]) -> bool:
    """Ingest what is new. True if the study had no logs before."""
    from rework.logs.clients import default_log_folders
    from rework.store.ingest import catch_up, ingest

    with reading(meanwhile="rework.review.page") as progress:
        if paths:
            refuse_mixing(study, paths)
            report = ingest(study, paths, progress=progress, notify=warn)
        else:
            report = catch_up(study, progress=progress, notify=warn)
            # Wherever else its logs came from, the personal study is of the person's own too.
            is_elsewhere = not Path.cwd().resolve().is_relative_to(study.root)
            has_own = any(folder.is_dir() for folder in default_log_folders())
            if is_elsewhere and has_own and _lacks_own_logs(study):
                report = ingest(study, progress=progress, notify=warn)
    if report.is_first and not (report.has_changes or report.unreadable or _has_bundles(study)):
        places = ", ".join(map(str, default_log_folders()))
        raise ReworkError(
            f"There is no log to review under {places}; give their folder: `rework review PATH`."
        )
    tell_unread(report)
    return report.is_first


def _has_bundles(study: Study) -> bool:
    from rework.store.manifest import read_manifest

    return bool(read_manifest(study).bundles) or study.tables.exists()


def _lacks_own_logs(study: Study) -> bool:
    from rework.store.archive.places import OWN_FOLDERS
    from rework.store.manifest import read_manifest

    places = read_manifest(study).places
    return bool(places) and OWN_FOLDERS not in places


def _attach(study: Study, attach: tuple[str, str] | None, detach: str | None) -> None:
    if attach or detach is not None:
        from rework.review import attaching

        if attach:
            attaching.attach(study, *attach)
        if detach is not None:
            attaching.attach(study, detach, None)


def _ask(study: Study, since: date | None, *, only_new: bool) -> None:
    from rework.asking.terminal import Terminal
    from rework.review.dialogue import DeliveryDialogue
    from rework.review.review import Review

    dialogue = DeliveryDialogue(Review(study, since), only_new=only_new)
    if dialogue.question:
        Terminal(dialogue).run()
    else:
        say(dialogue.asking)


def _tell(summary: "Summary", *, is_opening: bool) -> None:
    page = Path(summary.as_json["page"])
    say("\n".join([*summary.lines, f"The page: {page}"]))
    if is_opening:
        import webbrowser

        webbrowser.open(page.as_uri())
