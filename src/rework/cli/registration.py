"""`rework freeze`, `amend`, `status` and `verify`: sealing a registration, and how it stands."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from rework import git
from rework.cli.output import say, say_json, warn
from rework.errors import ReworkError
from rework.logs.events import NORMALIZER_VERSION
from rework.registration.freezing import amend, check_amendable, check_draft, finish_sealing, freeze
from rework.registration.plan import mismatches
from rework.registration.records import (
    corpus_that_tested,
    faults_of,
    figures_of,
    result_records,
    why_not_computable,
)
from rework.registration.rules import (
    Registration,
    command_for,
    drafts,
    find_folder,
    registration_folders,
)
from rework.registration.seal import SEAL, digest, name_of
from rework.registration.trail import Trail, read_trail
from rework.scoring.progress import progress_of
from rework.scoring.recording import computed_again, known_folders
from rework.scoring.scorers import check_registration
from rework.store.database import connect
from rework.store.labels.label import labels_path
from rework.study import Study, current_study
from rework.text import shorten


@click.command()
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--seen", metavar="TEXT", help="What you already know of the data. It is committed.")
@click.option(
    "--values-seen/--no-values-seen",
    default=None,
    help="Whether you saw metric values of the ingested sessions outside this study.",
)
def freeze_command(folder: str | None, seen: str | None, values_seen: bool | None) -> None:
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


@click.command()
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--what", metavar="TEXT", help="What you changed.")
@click.option("--why", metavar="TEXT", help="Why you changed it.")
@click.option(
    "--results-seen/--no-results-seen",
    default=None,
    help="Whether you had seen results. Any that this study has shown count as seen.",
)
def amend_command(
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


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the same as JSON.")
@click.option("--registration", metavar="DIR", help="The one to look at; the first by default.")
def status_command(as_json: bool, registration: str | None) -> None:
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


@click.command()
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--registration", metavar="DIR", help="The same as DIR.")
@click.option("--recompute", is_flag=True, help="Also compute every recorded result again.")
def verify_command(folder: str | None, registration: str | None, recompute: bool) -> None:
    """Check the audit trail: hashes, amendments, the order of commits, and recorded results.

    Checks every registration, or the one in DIR. Fails if anything differs from its seal without
    an amendment, or if a record of a result was changed.
    """
    study, choice = current_study().loaded(), folder or registration
    folders = ([] if choice else registration_folders(study)) or [find_folder(study, choice)]
    trails = [read_trail(study, folder) for folder in folders]
    for trail in trails:
        say("\n  ".join([trail.folder.name, *_findings(trail)]))
    faults = [
        fault
        for corpus in study.corpora or [study]
        for fault in _check_records(corpus, folders, recompute=recompute)
    ]
    say("The trail is tamper-evident: it shows content and order, not dates or that nobody looked.")
    if changed := next((trail for trail in trails if trail.changes), None):
        name, amend = changed.folder.name, command_for("amend", study, changed.folder)
        remedy = f"record it with `{amend}`" if changed.seal else "restore it from git"
        raise ReworkError(f"In {name}, {changed.changes[0]}, so results are exploratory; {remedy}.")
    if faults:
        raise ReworkError(f"{faults[0]}; restore it from git.")


def _findings(trail: Trail) -> Iterator[str]:
    history = trail.history

    def commit(name: str) -> str:
        return f" in commit {history.commits[name][:10]}" if name in history.commits else ""

    if seal := trail.seal:
        yield f"frozen at {seal.frozen_at}{commit(SEAL)}, with normalizer {seal.normalizer}"
        yield f"sealed: {len(seal.files)} files, which hash to {digest(seal.files)}"
        yield f"listed as seen beforehand, in this study or another: {len(trail.seen)} sessions"
    else:
        yield "a draft: `rework freeze` seals it"
    for one in trail.amendments:
        seen = "after" if one.results_seen else "before"
        yield (
            f"amendment {one.number} at {one.amended_at}{commit(name_of(one))}, {seen} results "
            f"were seen: {shorten(one.what, 200)} (why: {shorten(one.why, 200)})"
        )
    yield from (f"DIFFERS: {change}" for change in trail.changes)
    if not seal:
        return
    if not trail.changes:
        yield f"ok: every file matches {name_of(trail.seals[-1])}"
    if (sealed := trail.seals[-1].normalizer) != NORMALIZER_VERSION:
        yield (
            f"note: sealed with normalizer {sealed}, and this release reads logs with "
            f"{NORMALIZER_VERSION}; results disclose that, and keep their status"
        )
    if history.scored_before:
        yield f"note: {history.scored_before} sessions were scored in commits before the freeze"
    elif history.scored_before == 0:
        yield "ok: no scoring was committed before the freeze"
    yield from (f"could not check {gap}" for gap in history.unchecked)


def _check_records(study: Study, folders: list[Path], *, recompute: bool) -> list[str]:
    """Say how each record stands, and give the faults. `folders` may hold their rules."""
    faults = faults_of(study)
    for record in result_records(study):
        place = study.name_of(study.records / record.name)
        cohorts = " and ".join(f"{n} {name}" for name, n in record.result["cohorts"].items())
        say(f"{place}\n  a result of {record.registration}: {record.result['status']}, {cohorts}")
        if reason := why_not_computable(study, record):
            say(f"  note: it stands, and cannot be computed again here: {reason}")
            continue
        say("  ok: its rows and labels are as recorded")
        if recompute:
            result = computed_again(study, record, [*folders, *known_folders(study)])
            if figures_of(result) == figures_of(record.result):
                say("  ok: computed again, it gives the same figures")
            else:
                faults.append(f"{place} gives other figures when it is computed again")
    for fault in faults:
        say(f"DIFFERS: {fault}")
    return faults
