"""`rework status`: where the study stands."""

import click

from rework.cli.freeze import draft_notice
from rework.cli.output import say, say_json


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the same as JSON.")
@click.option("--registration", metavar="DIR", help="The one to look at; the first by default.")
def command(as_json: bool, registration: str | None) -> None:
    """Say where the study stands, and the next command."""
    from rework.registration.rules import drafts, find_registration, registration_folders
    from rework.scoring.progress import progress_of
    from rework.study import Study

    study = Study.find()
    chosen = find_registration(study, registration)
    progress = progress_of(study, chosen)
    feasible, standing = progress.feasibility, progress.standing
    if as_json:
        say_json(
            {
                "registration": chosen.name,
                "frozen_at": standing.frozen_at,
                "status": standing.status,
                "reasons": standing.reasons,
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
    for reason in standing.reasons:
        say(f"  - {reason}")
    for folder in registration_folders(study):
        if folder != chosen.folder:
            is_draft = folder in drafts(study)
            say(draft_notice(folder.name) if is_draft else f"{folder.name} is frozen.")
    say()
    say(str(feasible))
    if feasible.eligible:
        say(str(progress.needed))
    say()
    say(f"Next: `{progress.next_command}`, {progress.next_reason}.")
