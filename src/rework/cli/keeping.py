"""`rework init`, `export` and `forget`: starting a study, sharing it, and removing from it."""

from pathlib import Path

import click

from rework.asking.example import add_example
from rework.cli.output import say, say_table, warn
from rework.registration.founding import enclosing_repository, found_study, own_study, start_history
from rework.registration.rules import registration_folders
from rework.store.allowlist import ALLOWED
from rework.store.forgotten import Gone
from rework.store.labels import answers, label
from rework.study import SETTINGS, Study, current_study, personal_folder
from rework.text import shorten

DISCLOSURE = """\
It holds no prompt, reply, command, code, title, note or time of day. Paths, projects,
contributors and custom tool names are hashed with a salt that stays in data/private/.
What could still be inferred from it:
  - the days on which you worked, for how long, with which models, and the tokens spent;
  - the shape of each project, and by frequency which hash is a common name such as src;
  - the lengths of prompts and replies, and the sizes of edits;
  - which prompts read as complaints, and which sessions and deliveries had rework;
  - who you are, by anyone who knows one of your session ids, which are not hashed;
  - the names behind some hashes, by anyone who also has one of the logs.
To see every value before you share it: rework sql --shareable "from events\""""


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--example", is_flag=True, help="Fill it with invented sessions, to try things on.")
def init_command(folder: Path, example: bool) -> None:
    """Start a study, with its own git repository and draft registrations."""
    study = found_study(folder.expanduser(), is_example=example)
    if outer := enclosing_repository(study):
        warn(
            f"The study has a git repository of its own, inside that of {outer}. Add its folder to "
            "that repository's .gitignore, or move it elsewhere."
        )
    if reason := start_history(study):
        warn(f"The study has no history, since {reason}; `rework verify` can check hashes only.")
    if example:
        add_example(study)
    drafts = ", ".join(draft.name for draft in registration_folders(study))
    say(f"Made a study in {folder}, with drafts of: {drafts}.")
    if example:
        say("Its sessions are invented, and are no evidence.")
    say(f"Next: go to that folder, and run `rework {'freeze' if example else 'ingest'}`.")


@click.command()
@click.argument("file", type=Path)
def export_command(file: Path) -> None:
    """Write the study's events and labels to FILE, a zip without text that others can pool."""
    from rework.store.bundles.export import export

    study = current_study()
    written = export(study, file)
    say(
        f"Wrote {file} ({written.size / 1e6:.1f} MB). "
        f"Sessions: {written.rows['sessions.parquet']:,}{', invented' * study.is_example}. "
        f"Contributors: {written.contributors:,}.\n"
    )
    columns = {f"{table}.parquet": tuple(names) for table, names in ALLOWED.items()}
    columns[answers.ANSWERS_FILE] = (*answers.ANSWERS.columns, "format", "lines_seen")
    label_columns = (*label.LABEL_TABLES[False].columns, "format", "lines_seen")
    say_table(
        ("file", "rows", "columns"),
        (
            (name, f"{rows:,}", ", ".join(columns.get(name, label_columns)))
            for name, rows in written.rows.items()
        ),
    )
    say(f"\n{DISCLOSURE}")
    if written.named_ids and not study.is_example:
        warn(
            "Read these session ids before you share them, since an earlier release named these "
            f"logs after their files: {shorten(', '.join(written.named_ids), 300)}"
        )


@click.command()
@click.argument("names", metavar="[SESSION]...", nargs=-1)
@click.option(
    "--project",
    "projects",
    metavar="NAME",
    multiple=True,
    help="A project or folder, with all below it.",
)
@click.option("--dry-run", is_flag=True, help="List the sessions, and remove nothing.")
def forget_command(names: tuple[str, ...], projects: tuple[str, ...], dry_run: bool) -> None:
    """Remove sessions from this study, the review's, and what the hooks and the audit keep.

    A SESSION is an id, or at least its first 8 characters. The source logs are left alone, and
    nothing reads them again until `rework ingest --include-forgotten`. A project can be kept out
    before any of its sessions is in.
    """
    from rework.loop.feed import renew as renew_feed
    from rework.loop.forgetting import forget_in_loop, has_summary, keep_out
    from rework.review.lessons.keeping import take_out
    from rework.store.forget import forget

    if not names and not projects:
        raise click.UsageError("Name a session, or a project with --project.")
    summarized = {name for name in names if has_summary(name)}  # Be it in no study.
    names = tuple(name for name in names if name not in summarized)
    study = current_study(own=True) if names or dry_run else own_study()
    has_personal = (personal_folder() / SETTINGS).exists() and not study.is_personal
    others = [Study.find(personal_folder())] if has_personal and not study.is_example else []
    quoting: set[Path] = set()
    ids: set[str] = set()

    def outside(gone: Gone) -> None:
        keep_out(gone.marks)
        for path in take_out(gone.lines):
            warn(f"A lesson that quoted it was taken out of {path}.")
        renew_feed()
        quoting.update(forget_in_loop(gone))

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
        if path.exists():
            warn(f"Your own file {path} still quotes it, and was left as it is.")
        else:
            warn(f"{path} was made from it, and is deleted.")
    if ids and not dry_run and not study.is_personal:
        warn(
            "Git history, bundles already shared, seals, the ledger and recorded results keep "
            "what they had, which is no text. Run `rework run` to renew the reports."
        )
