"""`rework status`: where the study stands."""

from typing import TYPE_CHECKING

import click

from rework.cli.freeze import draft_notice
from rework.cli.output import say, say_json

if TYPE_CHECKING:
    from rework.registration.trail import Trail


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the same as JSON.")
@click.option("--registration", metavar="DIR", help="The one to look at; the first by default.")
def command(as_json: bool, registration: str | None) -> None:
    """Say where the study stands, and the next command."""
    from rework.cli.score_deliveries import say_status
    from rework.registration.deliveries import DeliveryRegistration, load_registration
    from rework.registration.rules import find_folder, registration_folders
    from rework.registration.trail import read_trail
    from rework.scoring.progress import progress_of
    from rework.study import current_study

    study = current_study()
    chosen = load_registration(find_folder(study, registration))
    if isinstance(chosen, DeliveryRegistration):
        say_status(study, chosen, as_json)
        return
    progress = progress_of(study, chosen)
    feasible, standing = progress.feasibility, progress.standing
    if as_json:
        say_json(
            {
                "registration": chosen.name,
                "frozen_at": standing.frozen_at,
                "status": standing.status,
                "reasons": standing.reasons,
                "normalizer_notes": standing.normalizer_notes,
                "sessions": feasible.sessions.height,
                "eligible": feasible.eligible,
                "left_out": dict(sorted(feasible.dropped.items())),
                "cohorts": {name: feasible.cohorts[name] for name in ("rework", "normal")},
                "computable": feasible.computable,
                "labels_needed": progress.needed.labels,
                "next": progress.next_command,
            }
        )
        return
    state = f"frozen on {standing.frozen_at[:10]}" if standing.frozen_at else "a draft"
    say(f"{chosen.name} is {state}. Its results would now be {standing.status}.")
    for reason in (*standing.reasons, *standing.normalizer_notes):
        say(f"  - {reason}")
    waiting = feasible.sessions.filter("is_eligible", drop_reason="unlabelled")["session_id"]
    if seen := len(read_trail(study, chosen.folder).seen.intersection(waiting)):
        say(f"  - Unlabelled sessions already seen, on which results are exploratory: {seen}.")
    for folder in registration_folders(study):
        if folder != chosen.folder:
            say(_state_of(read_trail(study, folder)))
    say()
    say("No session is ingested yet." if feasible.sessions.is_empty() else str(feasible))
    if feasible.eligible:
        say(str(progress.needed))
    say()
    say(f"Next: `{progress.next_command}`, {progress.next_reason}.")


def _state_of(trail: "Trail") -> str:
    name = trail.folder.name
    if trail.changes:
        return f"In {name}, {trail.changes[0]}; see `rework verify`."
    return f"{name} is frozen." if trail.records else draft_notice(name)
