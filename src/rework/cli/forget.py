"""`rework forget`"""

from pathlib import Path

import click

from rework.cli.output import say, warn
from rework.study import SETTINGS, Study, current_study, personal_folder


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
    """Remove sessions from this study, the review's, and what the hooks and the audit keep.

    A SESSION is an id, or at least its first 8 characters. The source logs are left alone, and
    nothing reads them again until `rework ingest --include-forgotten`. A project can be kept out
    before any of its sessions is in.
    """
    from rework.loop.feed import renew as renew_feed
    from rework.loop.forgetting import forget_in_loop, has_summary
    from rework.registration.founding import own_study
    from rework.store.forget import forget
    from rework.store.forgotten import Gone

    if not names and not projects:
        raise click.UsageError("Name a session, or a project with --project.")
    summarized = {name for name in names if has_summary(name)}  # Be it in no study.
    names = tuple(name for name in names if name not in summarized)
    study = current_study(own=True) if names or dry_run else own_study()
    is_personal = study.root == personal_folder().resolve()
    has_personal = (personal_folder() / SETTINGS).exists() and not is_personal
    others = [Study.find(personal_folder())] if has_personal and not study.is_example else []
    quoting: set[Path] = set()
    ids: set[str] = set()

    def outside(gone: Gone) -> None:
        quoting.update(forget_in_loop(gone))
        renew_feed()

    def elsewhere(gone: Gone) -> None:
        for other in others:
            ids.update(
                forget(other, (), sorted(gone.folders), also=gone.sessions, elsewhere=outside)
            )
        if not study.is_example:
            outside(gone)

    ids.update(
        forget(
            study,
            names,
            projects,
            also=summarized,
            elsewhere=elsewhere,
            dry_run=dry_run,
            notify=warn,
        )
    )
    for other in others if dry_run else ():
        ids.update(forget(other, (), projects, also=ids, dry_run=True))
    for id in sorted(ids):
        say(f"{'Would forget' if dry_run else 'Forgot'} {id}")
    if dry_run and not ids:
        say("No session would be forgotten.")
    for path in sorted(quoting):
        warn(f"Your own file {path} still quotes it, and was left as it is.")
    if ids and not dry_run and not is_personal:
        warn(
            "Git history, bundles already shared, seals, the ledger and recorded results keep "
            "what they had, which is no text. Run `rework run` to renew the reports."
        )
