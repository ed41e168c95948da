"""The subcommands of `rework audit` that alter a setup or its weekly job, and the way back."""

import os
import time
from pathlib import Path

import click
import msgspec

from rework import changes
from rework.cli.output import say, say_json, warn
from rework.config import Config
from rework.errors import ReworkError
from rework.files import write_atomically
from rework.logs.setup import name_in
from rework.loop.audit.faults import unfinished_findings
from rework.loop.audit.findings import update_findings
from rework.loop.audit.leftovers import disk_findings, in_units, leftovers, size_of
from rework.loop.audit.snapshot import edits_to_restore, read_snapshot, take_snapshot
from rework.loop.state import State
from rework.model.claude import SETTINGS
from rework.model.client import find_client
from rework.study import Study, personal_folder

apply_option = click.option("--apply", is_flag=True, help="Do it. Otherwise this is a preview.")
FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@apply_option
@click.argument("only", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
def clean(apply: bool, only: tuple[Path, ...]) -> None:
    """Move orphaned plugin folders and backups away.

    With paths from the preview, it moves only those.
    """
    state = State()
    names = [name_in(state.setup, path) for path in leftovers(state.setup, time.time())]
    chosen = {name_in(state.setup, path) for path in only}
    if unknown := chosen - set(names):
        raise ReworkError(f"{min(unknown)} is no leftover; see `rework audit clean`.")
    names = [name for name in names if name in chosen or not chosen]
    for name in names:
        say(f"{in_units(size_of(state.setup / name)):>9}  {name}")
    if not names:
        say("Nothing is known to be left over.")
    elif not apply:
        say("Nothing was moved; add --apply.")
    else:
        change = changes.apply(state, dict.fromkeys(names), "Clean-up of leftovers.")
        update_findings(state, disk_findings(state.setup, time.time()), ("disk",))
        kept = changes.folder_of(state, change.id)
        say(f"Moved to {kept}. `{change.revert}` brings them back; deleting it frees the space.")


@click.command()
@click.argument("file", type=FILE)
def snapshot(file: Path) -> None:
    """Write the setup to a zip file, without credentials or logs."""
    setup = State().setup
    if not setup.is_dir():
        raise ReworkError(f"{setup} does not exist; set CLAUDE_CONFIG_DIR to your setup.")
    if file.exists():
        raise ReworkError(f"{file} exists; name another file.")
    taken = take_snapshot(setup)
    write_atomically(file, taken.to_zip(), private=True)
    for name, reason in taken.left_out.items():
        warn(f"Left out {name}: {reason}.")
    say(f"Wrote {file}; files in it: {len(taken.files)}.")


@click.command()
@click.argument("file", type=FILE)
@apply_option
def restore(file: Path, apply: bool) -> None:
    """Put a snapshot's files into the setup. It deletes nothing."""
    state, taken = State(), read_snapshot(file)
    edits = edits_to_restore(state.setup, taken)
    for name in edits:
        remark = " (hooks and permissions included)" if name == SETTINGS else ""
        say(f"{'overwrite' if (state.setup / name).exists() else 'add':9}  {name}{remark}")
    if not edits:
        say("The setup already matches the snapshot.")
    elif not apply:
        say("Nothing was written; add --apply.")
    else:
        change = changes.apply(state, edits, f"Restore of {file}.", executable=taken.executable)
        say(f"Restored. `{change.revert}` reverts it.")


@click.command("changes")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_changes(as_json: bool) -> None:
    """List what repairs, clean-ups, restores, installs and the review have changed."""
    state = State()
    logged = changes.read_changes(state)
    if as_json:
        say_json(msgspec.to_builtins(logged))
        return
    undone = changes.undone_changes(state)
    for change in logged:
        way_back = "Undone." if change.id in undone else f"To revert: `{change.revert}`."
        say(f"{change.id}  {change.date}  {change.reason}  {way_back}")
        for target in change.targets:
            verb = "changed" if target.before else "added"
            say(f"  {verb if target.after else 'removed':7}  {target.path}")
    if not logged:
        say("Nothing has been changed.")


@click.command()
@click.argument("change", type=int, required=False)
@click.option("--force", is_flag=True, help="Even if its files have changed again since.")
def undo(change: int | None, force: bool) -> None:
    """Revert a change to your files: the latest by default."""
    state = State()
    undone = changes.undo(state, change, force=force)
    update_findings(state, unfinished_findings(state), ("change",))
    say(f"Undid change {undone.id} of {undone.date}: {undone.reason}")


@click.command()
@click.option(
    "--scheduler",
    "name",
    type=click.Choice(["launchd", "systemd", "cron"]),
    help="By default, this system's own.",
)
@click.option(
    "--study",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Ingest your logs into this study each week, so that they outlive their 30 days.",
)
@click.option("--repair", is_flag=True, help="Let the job repair on red.")
@click.option("--install", is_flag=True, help="Take a baseline and install the job.")
@click.option("--remove", is_flag=True, help="Remove the job.")
def schedule(
    name: str | None, study: Path | None, repair: bool, install: bool, remove: bool
) -> None:
    """Print, install or remove a weekly audit on Sunday at 08:30."""
    from rework.loop.audit.audit import collect
    from rework.loop.audit.repair import RepairSettings
    from rework.loop.audit.schedule import scheduler, weekly_job

    if install and remove:
        raise click.UsageError("Give only one of --install and --remove.")
    state = State()
    if remove:
        job = weekly_job(state)
        was_installed = scheduler(name, job).remove(job)
        say("Removed the weekly job." if was_installed else "This scheduler has no job to remove.")
        return
    config, found = Config(), Study.find(study) if study else None
    if found and (found.is_published or found.is_example):
        raise ReworkError(f"{found.root} takes no logs of yours; run `rework init DIR` first.")
    client = (
        find_client(config.table("repair", RepairSettings).client, "repair") if repair else None
    )
    job = weekly_job(state, found.root if found else None, client)
    chosen = scheduler(name, job)
    warn(chosen.caveat)
    if not study and not personal_folder().is_dir():
        warn("The client deletes logs after 30 days; add --study DIR to keep them.")
    if any(name.startswith("REWORK_NOTIFY_") for name in os.environ):
        warn(f"The job gets no webhook from a variable; put it under [notify] in {config.path}.")
    if not install:
        say(chosen.text(job).rstrip())
        return
    say(f"Baseline. {collect(config, state).headline()}")
    chosen.install(job)
    say(f"Installed {job.name}, for Sundays at 08:30. Its output goes to {job.log}.")


COMMANDS = (clean, snapshot, restore, list_changes, undo, schedule)
