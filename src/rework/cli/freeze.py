"""`rework freeze`: seal a draft."""

import sys

import click

from rework import git
from rework.cli.output import say, warn
from rework.errors import ReworkError
from rework.registration.freezing import check_draft, finish_sealing, freeze
from rework.registration.plan import mismatches
from rework.registration.rules import Registration, command_for, drafts, find_folder
from rework.registration.seal import digest
from rework.registration.trail import read_trail
from rework.scoring.scorers import check_registration
from rework.store.database import connect
from rework.store.labels.label import labels_path
from rework.study import Study, current_study


@click.command()
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--seen", metavar="TEXT", help="What you already know of the data. It is committed.")
@click.option(
    "--values-seen/--no-values-seen",
    default=None,
    help="Whether you saw metric values of the ingested sessions outside this study.",
)
def command(folder: str | None, seen: str | None, values_seen: bool | None) -> None:
    """Seal a draft registration, and commit it.

    DIR is the registration's folder, name or number; the first one by default.
    """
    study = current_study()
    trail = read_trail(study, find_folder(study, folder))
    name = trail.folder.name
    if trail.seal and trail.changes:
        amend = command_for("amend", study, trail.folder)
        raise ReworkError(
            f"{name} is already frozen, and {trail.changes[0]}; undo that, or run `{amend}`."
        )
    if trail.seal:
        if finish_sealing(study, trail):
            say(f"{name} is frozen. Its seal had not been committed, and now is.")
        else:
            say(f"{name} was already frozen on {trail.seal.frozen_at[:10]}, and is unchanged.")
        return
    registration = Registration.load(trail.folder)
    check_draft(registration, trail)
    check_registration(study, registration)
    stored = stored_sessions(study)
    if values_seen and not stored:
        raise ReworkError("--values-seen marks the ingested sessions; run `rework ingest` first.")
    may_ask = is_terminal() and seen is None and values_seen is None
    if faults := mismatches(study, registration):
        warn(f"The plan of {name} seems to describe other rules: {'; '.join(faults)}.")
        if may_ask:
            click.confirm("Seal this plan all the same?", abort=True, err=True)
        else:
            amend = command_for("amend", study, trail.folder)
            warn(f"To mend that, edit plan.md and run `{amend}`. Before scoring, it costs nothing.")
    if may_ask:
        question = f"Have you seen values of these metrics for the {len(stored)} ingested sessions?"
        values_seen = bool(stored) and click.confirm(question, err=True)
        question = "What else have you already seen of the data? (This is committed)"
        seen = click.prompt(question, default="", show_default=False, err=True)
    seal = freeze(study, trail, seen or "", stored if values_seen else ())

    say(f"Froze {name}: {len(seal.files)} files, which hash to {digest(seal.files)}.")
    if registration.normalizer != seal.normalizer:
        say(
            f"Its rules were written for normalizer {registration.normalizer}. This release reads "
            f"logs with {seal.normalizer}, and the seal records that."
        )
    if seal.seen:
        say(f"Results on the {len(seal.seen)} sessions already seen stay exploratory.")
    warn_of_gaps(study, registration)
    for draft in drafts(study):
        say(draft_notice(draft.name))
    following = "ingest" if not stored else "status" if labels_path(study).exists() else "label"
    say(f"Next: `rework {following}`.")


def draft_notice(name: str) -> str:
    return (
        f"{name} is still a draft. To test it too, run `rework freeze {name}` before you score: "
        "it is exploratory on any session scored earlier."
    )


def is_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def stored_sessions(study: Study) -> list[str]:
    with connect(study) as store:
        return [id for (id,) in store.execute("select session_id from sessions").fetchall()]


def warn_of_gaps(study: Study, registration: Registration) -> None:
    if reason := git.why_no_repository(registration.folder):
        warn(f"Nothing was committed, since {reason}; commit the folder before you score.")
    for change in read_trail(study, registration.folder).changes:
        amend = command_for("amend", study, registration.folder)
        warn(f"History shows that {change}; record why with `{amend}`.")
