"""`rework status`: where the study stands."""

import click

from rework.cli.freeze import draft_notice
from rework.cli.output import say, say_json
from rework.registration.records import corpus_that_tested
from rework.registration.rules import Registration, find_folder, registration_folders
from rework.registration.trail import Trail, read_trail
from rework.scoring.progress import progress_of
from rework.study import current_study


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the same as JSON.")
@click.option("--registration", metavar="DIR", help="The one to look at; the first by default.")
def command(as_json: bool, registration: str | None) -> None:
    """Say where the study stands, and the next command."""
    study = current_study()
    chosen = Registration.load(find_folder(study, registration))
    progress = progress_of(corpus_that_tested(study, chosen.folder), chosen)
    standing, (following, reason) = progress.standing, progress.step
    if as_json:
        say_json(
            {
                "registration": chosen.name,
                "frozen_at": standing.frozen_at,
                "status": standing.status,
                "reasons": standing.reasons,
                "normalizer_notes": standing.normalizer_notes,
                **progress.counts,
                "next": following,
            }
        )
        return
    state = f"frozen on {standing.frozen_at[:10]}" if standing.frozen_at else "a draft"
    say(f"{chosen.name} is {state}. Its results would now be {standing.status}.")
    for note in (*standing.reasons, *standing.normalizer_notes):
        say(f"  - {note}")
    for folder in registration_folders(study):
        if folder != chosen.folder:
            say(_state_of(read_trail(study, folder)))
    say("\n".join(["", *progress.lines, ""]))
    say(f"Next: `{following}`, {reason}.")


def _state_of(trail: Trail) -> str:
    name = trail.folder.name
    if trail.changes:
        return f"In {name}, {trail.changes[0]}; see `rework verify`."
    return f"{name} is frozen." if trail.seals else draft_notice(name)
