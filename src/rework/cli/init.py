"""`rework init`: a new study."""

from pathlib import Path

import click

from rework.asking.example import add_example
from rework.cli.output import say, warn
from rework.registration.founding import enclosing_repository, found_study, start_history
from rework.registration.rules import registration_folders


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--example", is_flag=True, help="Fill it with invented sessions, to try things on.")
def command(folder: Path, example: bool) -> None:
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
