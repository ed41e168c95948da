"""`rework verify`: the audit trail."""

from collections.abc import Iterator
from pathlib import Path

import click

from rework.cli.output import say
from rework.errors import ReworkError
from rework.logs.events import NORMALIZER_VERSION
from rework.registration.records import (
    faults_of,
    figures_of,
    result_records,
    why_not_computable,
)
from rework.registration.rules import command_for, find_folder, registration_folders
from rework.registration.seal import SEAL, digest, name_of
from rework.registration.trail import Trail, read_trail
from rework.scoring.recording import computed_again, known_folders
from rework.study import Study, current_study
from rework.text import shorten


@click.command()
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--registration", metavar="DIR", help="The same as DIR.")
@click.option("--recompute", is_flag=True, help="Also compute every recorded result again.")
def command(folder: str | None, registration: str | None, recompute: bool) -> None:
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
        place = (study.records / record.name).relative_to(study.root).as_posix()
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
