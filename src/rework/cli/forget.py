"""`rework forget`"""

import click

from rework.cli.output import say, warn
from rework.study import current_study


@click.command("forget", short_help="Remove sessions or a project, archive included.")
@click.argument("names", metavar="[SESSION]...", nargs=-1)
@click.option(
    "--project",
    "projects",
    metavar="NAME",
    multiple=True,
    help="A project or folder, with all below it.",
)
@click.option("--dry-run", is_flag=True, help="List the sessions, and remove nothing.")
def command(names: tuple[str, ...], projects: tuple[str, ...], dry_run: bool) -> None:
    """Remove sessions from the store, the archive, data/tables/, the labels and records' copies.

    A SESSION is an id, or at least its first 8 characters. The source logs are left alone, and
    later ingests pass them over until `rework ingest --include-forgotten`. A project can be
    kept out before any of its sessions is in.
    """
    from rework.store.forget import forget

    if not names and not projects:
        raise click.UsageError("Name a session, or a project with --project.")
    ids = forget(current_study(own=True), names, projects, dry_run=dry_run, notify=warn)
    for id in ids:
        say(f"{'Would forget' if dry_run else 'Forgot'} {id}")
    if dry_run and not ids:
        say("No session would be forgotten.")
    if ids and not dry_run:
        warn(
            "Git history, bundles already shared, seals, the ledger and recorded results keep "
            "what they had, which is no text. Run `rework run` to renew the reports."
        )
