"""`rework audit schedule`: print, install or remove the weekly job."""

import os
from pathlib import Path

import click

from rework.cli.output import say, warn
from rework.config import Config
from rework.errors import ReworkError
from rework.loop.state import State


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
    from rework.model.client import find_client
    from rework.study import Study, personal_folder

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
