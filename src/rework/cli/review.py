"""`rework review`"""

import gc
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from pathlib import Path

import click

from rework.cli.ingest import reading, refuse_mixing, tell_unread
from rework.cli.output import has_terminal, say, say_json, warn
from rework.errors import ReworkError
from rework.files import make_private_folder, write_atomically
from rework.logs.clients import default_log_folders
from rework.review.focus import Focus
from rework.review.markdown import markdown
from rework.review.operations import Report
from rework.review.summary import summarize
from rework.store.archive.sources import clone_around
from rework.store.manifest import manifest_path, read_manifest
from rework.study import Study

_FIRST_BYTES = 6 << 20  # Of logs: enough for some questions, and read in a moment.


@click.command()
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
@click.option("--contributor", metavar="NAME", help="This other person's sessions.")
@click.option("--team", is_flag=True, help="Everybody's sessions, with those in this clone.")
@click.option("--serve", is_flag=True, help="Serve the page until Ctrl-C, and print its address.")
@click.option("--port", type=click.IntRange(0, 65535), help="Serve on this port of 127.0.0.1.")
@click.option("--ask", is_flag=True, help="Answer the questions in the terminal.")
@click.option(
    "--suggest",
    is_flag=True,
    help="Get suggestions from your own `claude` or `codex`. It asks first.",
)
@click.option("--yes", is_flag=True, help="With --suggest, send without asking.")
@click.option("--no-open", is_flag=True, help="Renew the static page; serve and open nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON; ask and open nothing.")
@click.option(
    "--markdown", "as_markdown", is_flag=True, help="Print a summary that quotes and names nobody."
)
@click.option(
    "--attach",
    metavar="COMPLAINT DELIVERY",
    nargs=2,
    help="Say that a prompt complains of an earlier delivery. Each is SESSION:LINE.",
)
@click.option("--detach", metavar="COMPLAINT", help="Take a prompt out of its story.")
def review_command(
    paths: tuple[Path, ...],
    since: datetime | None,
    compare: datetime | None,
    contributor: str | None,
    team: bool,
    serve: bool,
    port: int | None,
    ask: bool,
    suggest: bool,
    yes: bool,
    no_open: bool,
    as_json: bool,
    as_markdown: bool,
    attach: tuple[str, str] | None,
    detach: str | None,
) -> None:
    """See how much of your time went to redoing work, and on what. It needs no set-up.

    Finds your coding agents' logs, or takes those at each PATH. In a terminal it serves a private
    page on this machine and opens it, and ends with Ctrl-C or soon after the page is closed.
    Without a terminal it writes a static page.
    """
    from rework.registration.founding import own_study

    serve = serve or (port is not None and (no_open or not has_terminal()))
    is_printed = as_json or as_markdown
    if as_json and as_markdown:
        raise ReworkError("--json and --markdown both print the review; give only one.")
    if ask and (is_printed or not has_terminal()):
        raise ReworkError(
            "--ask needs a terminal, and no --json; answers can also come from `rework review "
            "--serve`, `rework lab` or `rework label --import CSV`."
        )
    if (serve or port is not None) and (is_printed or ask):
        raise ReworkError("--json, --markdown and --ask serve no page; drop --serve and --port.")
    if suggest and is_printed and not yes:
        raise ReworkError("Nothing can be asked, so --suggest needs --yes to send your text.")
    focus = Focus(
        since=since.date() if since else None,
        compare_at=compare.date() if compare else None,
        contributor=contributor,
        is_team=team,
    )
    study, is_attaching = own_study(), bool(attach) or detach is not None
    is_mistyped = not all(path.expanduser().exists() for path in paths)  # That needs no browser.
    is_plain = not (is_printed or ask or no_open or is_attaching or is_mistyped)
    is_served = serve or (has_terminal() and is_plain)
    is_first = not manifest_path(study).exists()
    paths = paths or _offer_clone(study, focus, may_ask=has_terminal() and not is_printed)
    gc.set_threshold(100_000)  # Nearly all that a review makes lives until it ends.
    if suggest or is_attaching or not is_served:
        with reading(meanwhile="rework.review.page") as progress:
            _take_in(study, paths, progress)
    if is_attaching:
        _attach(study, focus, attach, detach)
    if suggest:
        consult(study, focus, is_agreed=yes)
    if is_served:
        _serve(study, focus, paths, port or 0, is_opening=not serve)
    elif as_json:
        say_json(summarize(study, focus).as_json)
    elif as_markdown:
        say(markdown(summarize(study, focus).as_json))
    else:
        if ask:
            _ask(study, focus)
        _tell(study, focus, is_opening=not no_open)
    if is_first:
        warn(f"Your answers, and a private copy of your logs, are kept in {study.root}.")


def _offer_clone(study: Study, focus: Focus, *, may_ask: bool) -> tuple[Path, ...]:
    """The clone around this folder, if it keeps sessions and the person wants them read."""
    if study.is_example or not (clone := clone_around(Path.cwd())):
        return ()
    manifest = read_manifest(study)
    if str(clone) in manifest.places:
        return ()
    if focus.is_team or focus.contributor:
        return (clone,)
    found = "This repository keeps its team's agent sessions, as checkpoints of the Entire tool."
    offer = f"{found} To take them in, run `rework review --team`."
    if manifest.versions or any(path.exists() for path in default_log_folders()):
        warn(offer)
        return ()
    if not may_ask:
        raise ReworkError(offer)
    click.confirm(f"{found} Review them?", default=True, abort=True, err=True)
    return (clone,)


def _serve(
    study: Study, focus: Focus, paths: tuple[Path, ...], port: int, *, is_opening: bool
) -> None:
    import webbrowser

    from rework.review.serving.server import serve
    from rework.review.serving.sitting import Sitting

    def browse(address: str) -> None:
        if not webbrowser.open(address):
            warn("No browser was found. Over SSH, forward that port, or answer here with --ask.")

    def announce(address: str) -> None:
        say(address)
        if is_opening:
            warn("Your review is at that address. Close the page, or press Ctrl-C, to end it.")
            # With some browsers, this returns only when they end.
            threading.Thread(target=browse, args=[address], daemon=True).start()

    sitting = Sitting(study, focus, partial(_take_in, study, paths))
    serve(sitting, port, announce, ends_with_page=is_opening)
    if is_opening and sitting.review:
        from rework.review.page import lines

        say("\n".join(["", *lines(sitting.review.renewed())]))


def _take_in(
    study: Study, paths: tuple[Path, ...], progress: Report, show: Callable[[], None] | None = None
) -> None:
    """With `show`, the newest logs are read first, and are shown before the others are read."""
    from rework.store.ingest import catch_up, ingest

    if paths:
        refuse_mixing(study, paths)
    read = partial(ingest, paths=paths) if paths else partial(catch_up)
    newest = None
    if show:
        with suppress(ReworkError):  # Those files may be no logs. Any other fault comes again.
            newest = read(study, newest=_FIRST_BYTES, progress=progress, notify=warn)
            if newest.postponed:
                show()
    if newest and not newest.postponed:
        report = newest
    else:
        report = read(study, progress=progress, notify=warn)
        report.warnings = list(dict.fromkeys((newest.warnings if newest else []) + report.warnings))
    if report.is_first and not (report.has_changes or report.unreadable or _has_bundles(study)):
        places = ", ".join(map(str, default_log_folders()))
        raise ReworkError(
            f"There is no log to review under {places}; give their folder: `rework review PATH`."
        )
    tell_unread(report)


def _has_bundles(study: Study) -> bool:
    return bool(read_manifest(study).bundles) or study.tables.exists()


def _attach(study: Study, focus: Focus, attach: tuple[str, str] | None, detach: str | None) -> None:
    from rework.review import corrections
    from rework.review.review import Review

    review = Review(study, Focus(contributor=focus.contributor, is_team=focus.is_team))
    if attach:
        warn(corrections.attach_named(review, *attach))
    if detach is not None:
        warn(corrections.detach_named(review.renewed(), detach))


def _ask(study: Study, focus: Focus) -> None:
    from rework.asking.terminal import Terminal
    from rework.review.dialogue import DeliveryDialogue
    from rework.review.review import Review

    dialogue = DeliveryDialogue(Review(study, focus))
    if dialogue.question:
        Terminal(dialogue).run()
    else:
        say(dialogue.screen().question)


def _tell(study: Study, focus: Focus, *, is_opening: bool) -> None:
    summary = summarize(study, focus)
    page = Path(summary.as_json["page"])
    say("\n".join([*summary.lines, f"The page: {page}"]))
    if summary.new_questions:
        say("To answer its questions, run `rework review` in a terminal, or add --serve.")
    if is_opening:
        import webbrowser

        webbrowser.open(page.as_uri())


def consult(study: Study, focus: Focus, *, is_agreed: bool) -> None:
    """All of it goes to stderr, so that `--json` stays whole."""
    from rework.review.review import Review
    from rework.review.suggestions.consultation import Consultation

    consultation = Consultation(Review(study, focus))
    if not (consultation.plan.has_news and consultation.plan.text):
        warn("There is nothing new to ask a model about, so nothing was sent.")
        return
    copy = make_private_folder(study.derived) / "suggestions-text.txt"
    write_atomically(copy, consultation.plan.text, private=True)
    warn("\n".join([*consultation.offer(), f"Read it first in {copy}"]))
    if not (is_agreed or click.confirm("Send it?", err=True)):
        warn("Nothing was sent.")
        return
    tell_once = cache(lambda done, total: warn(f"Request {done + 1} of at most {total}…"))
    warn(consultation.hold(tell_once))
