"""`rework amend`: record a change to a frozen registration."""

import click

from rework.cli.freeze import is_terminal, stored_sessions, warn_of_gaps
from rework.cli.output import say, warn
from rework.registration.freezing import amend, check_amendable, finish_sealing
from rework.registration.rules import Registration, find_folder
from rework.registration.trail import read_trail
from rework.scoring.scorers import check_registration
from rework.study import current_study


@click.command()
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--what", metavar="TEXT", help="What you changed.")
@click.option("--why", metavar="TEXT", help="Why you changed it.")
@click.option(
    "--results-seen/--no-results-seen",
    default=None,
    help="Whether you had seen results. Any that this study has shown count as seen.",
)
def command(
    folder: str | None, what: str | None, why: str | None, results_seen: bool | None
) -> None:
    """Record a change to a frozen registration, and commit it.

    DIR is the registration's folder, name or number; the first one by default. Sessions that were
    scored before the amendment stay exploratory.
    """
    study = current_study()
    trail = read_trail(study, find_folder(study, folder))
    if trail.amendments and finish_sealing(study, trail):
        say(f"Amendment {trail.amendments[-1].number} had not been committed, and now is.")
        return
    check_amendable(trail)
    registration = Registration.load(trail.folder)
    check_registration(study, registration)
    if is_terminal():
        warn(f"In {registration.name}, {'; '.join(trail.changes)}.")
        what = what or click.prompt("What did you change?", err=True)
        why = why or click.prompt("Why?", err=True)
        if results_seen is None and not trail.ledger:
            results_seen = click.confirm("Had you seen any result?", err=True)
    # Results that the ledger does not know of could be those of any session.
    seen = stored_sessions(study) if results_seen and not trail.ledger else []
    amendment = amend(study, trail, what or "", why or "", bool(results_seen), seen)

    say(f"Recorded amendment {amendment.number} of {registration.name}.")
    if amendment.seen:
        say(f"Results on the {len(amendment.seen)} sessions already seen stay exploratory.")
    warn_of_gaps(study, registration)
