"""`rework audit`: measure the setup, and act on what is found."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rework.cli import audit_changes
from rework.cli.output import say, say_json, warn
from rework.config import Config
from rework.errors import ReworkError
from rework.files import write_atomically
from rework.loop.audit.faults import run_chore
from rework.loop.audit.findings import MAX_EVIDENCE, acknowledge, read_findings
from rework.loop.state import State, pending_file
from rework.study import Study, personal_folder

if TYPE_CHECKING:
    from rework.loop.audit.audit import Audit

RED, FAILED = 3, 1
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _moment(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    """A local time. A bare date stands for the start of its day, or for its end in --until."""
    if text is None:
        return None
    moment: datetime = click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M"]).convert(text, option, context)
    if option.name == "until" and ":" not in text:
        moment = datetime.combine(moment, time.max)
    return min(max(moment, datetime(1971, 1, 1)), datetime(2999, 1, 1)).astimezone()


@click.group(invoke_without_command=True)
@json_option
@click.option("--collect-only", is_flag=True, help="Record the five numbers and do no more.")
@click.option("--repair", is_flag=True, help="On red, let `claude -p` repair a staged copy.")
@click.option(
    "--since",
    callback=_moment,
    metavar="DATE",
    help="Count events from this local date (2026-01-31), and record nothing.",
)
@click.option(
    "--until",
    callback=_moment,
    metavar="DATE",
    help="Count events up to and including this date; alone, those of the week before it.",
)
@click.pass_context
def audit_command(
    context: click.Context,
    as_json: bool,
    collect_only: bool,
    repair: bool,
    since: datetime | None,
    until: datetime | None,
) -> None:
    """Measure your Claude Code setup, this project's instructions and your recent logs.

    Exits with 0 on green, 3 on red and 1 on failure.
    """
    if context.invoked_subcommand:
        if as_json or collect_only or repair or since or until:
            raise click.UsageError("Put options after the subcommand that they belong to.")
        return
    if collect_only + repair + bool(since or until) > 1:
        raise click.UsageError("Give only one of --collect-only, --repair and --since or --until.")
    if since and until and until <= since:
        raise click.UsageError("--until must come after --since.")
    from rework.loop.audit import audit

    config, state = Config(), State()
    _warn_of_places(state)
    if collect_only:
        _finish(audit.collect(config, state), as_json)
    elif since or until:
        _finish(audit.look_back(config, state, since, until), as_json)
    else:
        _check_lessons(state, Path.cwd())
        _act(config, state, audit.run_audit, as_json=as_json, repair=repair)


def _warn_of_places(state: State) -> None:
    if state.setup.is_file():
        raise ReworkError(f"{state.setup} is no folder; correct CLAUDE_CONFIG_DIR.")
    if not state.setup.exists():
        warn(f"{state.setup} does not exist; set CLAUDE_CONFIG_DIR if your setup is elsewhere.")
    elif state.folder.resolve().is_relative_to(state.setup):
        warn(f"The state folder {state.folder} is inside the setup; set REWORK_STATE_DIR.")


def _check_lessons(state: State, folder: Path | None) -> None:
    """Those of the personal study, and of the one around a folder. A failure stops no audit."""
    from rework.review.lessons.courses import renew_findings

    studies = set()
    for start in filter(None, (personal_folder(), folder)):
        with suppress(ReworkError):  # It is in no study.
            studies.add(Study.find(start))
    for study in studies:
        try:
            renew_findings(study, state)
        except (ReworkError, OSError) as error:
            state.record_fault("lessons", error)


def _counts_of(folder: Path) -> list[str]:
    """Whether the changes made from a review changed anything. They hold no text."""
    from rework.review.summary import summarize

    try:
        return list(summarize(Study.find(folder)).as_json["changes"])
    except (ReworkError, OSError):
        return []  # The review failed in the same way, and that is reported.


def _act(
    config: Config,
    state: State,
    obtain: Callable[[Config, State], "Audit"],
    *,
    as_json: bool,
    repair: bool,
    counts: Sequence[str] = (),
) -> None:
    """Obtain an audit, repair if asked to, and tell the webhooks and the terminal."""
    from rework.loop.audit.audit import announce, repair_breaches
    from rework.loop.audit.repair import RepairSettings
    from rework.loop.audit.webhooks import NotifySettings

    # A slip in these must show before the audit uses up its window.
    webhooks = config.table("notify", NotifySettings)
    config.table("repair", RepairSettings)
    audit = obtain(config, state)
    if repair:
        repair_breaches(config, state, audit)
    audit.notes += [*counts, "A drop does not show that a change caused it."] if counts else []
    announce(state, webhooks, audit)
    _finish(audit, as_json)


def _finish(audit: "Audit", as_json: bool) -> None:
    if as_json:
        say_json(audit.as_json())
    else:
        say("\n".join(audit.lines()))
    if audit.repair and audit.repair.failure:
        raise SystemExit(FAILED)
    if audit.is_red:
        raise SystemExit(RED)


@audit_command.command("repair")
@json_option
def repair_latest(as_json: bool) -> None:
    """Repair the breaches that the last audit found."""
    from rework.loop.audit.audit import latest_audit

    _act(Config(), State(), latest_audit, as_json=as_json, repair=True)


@audit_command.command()
@click.option("--study", type=click.Path(path_type=Path), help="Bring this study up to date too.")
@click.option("--repair", is_flag=True, help="Repair on red.")
def weekly(study: Path | None, repair: bool) -> None:
    """Run the weekly job: ingest, review, feed, audit, report."""
    from rework.loop.audit.audit import run_audit

    state = State()
    say(f"{datetime.now():%Y-%m-%d %H:%M}")
    counts = []
    for folder in {study, personal_folder()}:
        if folder and (folder == study or folder.is_dir()):  # A review takes in what is new.
            run_chore(state, "review", "--no-open", folder=folder)
            counts += _counts_of(folder)
    _check_lessons(state, study)
    run_chore(state, "feed", "--refresh")
    try:
        _act(Config(), state, run_audit, as_json=False, repair=repair, counts=counts)
    finally:
        run_chore(state, "audit", "report")


@audit_command.command()
@json_option
def findings(as_json: bool) -> None:
    """List the findings with their evidence, acknowledged ones too."""
    from rework.loop.audit import audit

    known = read_findings(State())
    if as_json:
        say_json([audit.as_json(finding) for finding in known])
    else:
        lines = [line for finding in known for line in audit.describe(finding, MAX_EVIDENCE)]
        say("\n".join(lines) or "No findings.")


@audit_command.command()
@click.argument("ids", nargs=-1, required=True, metavar="FINDING...")
@click.option("--undo", is_flag=True, help="Open them again.")
def acknowledge_command(ids: tuple[str, ...], undo: bool) -> None:
    """Silence findings until they change.

    FINDING is an id from `rework audit findings`, or a kind such as `skill`.
    """
    from rework.loop.audit.markers import sync_pending

    config, state = Config(), State()
    sync_pending(config, state, acknowledge(state, ids, undo=undo))
    say(f"{'Opened' if undo else 'Acknowledged'} {', '.join(ids)}.")


@audit_command.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
def report(file: Path | None) -> None:
    """Write the health report. A FILE ending in .ipynb gets its notebook."""
    from rework.loop.audit.health import NOTEBOOK, write_report

    if file and file.suffix == ".ipynb":
        if file.exists():
            raise ReworkError(f"{file} exists; name another file.")
        write_atomically(file, NOTEBOOK.read_bytes())
    else:
        file = write_report(State(), file)
    say(str(file))


@audit_command.command()
def where() -> None:
    """Show where the setup, the settings and the state are."""

    config, state = Config(), State()
    say(f"setup     {state.setup}\nsettings  {config.path}\nstate     {state.folder}")
    say(f"pending   {pending_file(config, state)}")


for subcommand in audit_changes.COMMANDS:
    audit_command.add_command(subcommand)
