"""Freezing a draft, and amending a frozen registration. Each is a commit of its own."""

from collections.abc import Iterable
from datetime import UTC, datetime

from rework.errors import ReworkError
from rework.logs.events import NORMALIZER_VERSION
from rework.registration import git
from rework.registration.history import next_number
from rework.registration.ledger import restore, seen_sessions
from rework.registration.rules import PLAN, RULES, Registration
from rework.registration.seal import (
    AMENDMENTS,
    SEAL_FORMAT,
    Amendment,
    Record,
    Seal,
    digest,
    fingerprint,
    name_of,
    write_record,
)
from rework.registration.trail import Trail
from rework.study import Study


def check_draft(registration: Registration, trail: Trail) -> None:
    """Refuse what could not be sealed, before the person is asked anything."""
    if registration.normalizer > NORMALIZER_VERSION:
        raise ReworkError(
            f"{registration.folder / RULES} names normalizer {registration.normalizer}, and this "
            f"release has {NORMALIZER_VERSION}; upgrade rework, or set that number."
        )
    if PLAN not in trail.files:
        raise ReworkError(f"{registration.folder} has no {PLAN}; write the plan first.")
    if any(registration.folder.glob(f"{AMENDMENTS}/*.json")):
        raise ReworkError(
            f"{registration.folder} has amendments and no seal; restore the seal from git, or, "
            f"if this is a new draft, remove its {AMENDMENTS} folder."
        )


def freeze(study: Study, trail: Trail, prior_knowledge: str, seen: Iterable[str] = ()) -> Seal:
    """Seal a draft. `seen` names sessions whose values were seen outside the ledger."""
    seal = Seal(
        format=SEAL_FORMAT,
        frozen_at=_now(),
        normalizer=NORMALIZER_VERSION,
        files=trail.files,
        prior_knowledge=_storable(prior_knowledge),
        seen=_seen_so_far(trail, seen),
    )
    _commit(study, trail, seal, f"Freeze {trail.folder.name}")
    return seal


def check_amendable(trail: Trail) -> None:
    if not trail.records:
        raise ReworkError(
            f"{trail.folder.name} has no seal, so it needs no amendment; run `rework freeze`."
        )
    if not trail.changes:
        raise ReworkError(
            f"Nothing in {trail.folder.name} differs from its seal; make the change, then amend."
        )


def amend(
    study: Study, trail: Trail, what: str, why: str, results_seen: bool, seen: Iterable[str] = ()
) -> Amendment:
    """Record the changes. Whatever the person says, results in the ledger count as seen."""
    check_amendable(trail)
    if not what.strip() or not why.strip():
        raise ReworkError("An amendment says what changed and why; give both --what and --why.")
    changes, sealed = trail.changes, trail.records[-1].normalizer
    if sealed != NORMALIZER_VERSION:  # It needs no amendment, but this one seals it.
        changes += (f"the normalizer went from version {sealed} to {NORMALIZER_VERSION}",)
    amendment = Amendment(
        format=SEAL_FORMAT,
        number=next_number(trail.history, trail.records),
        amended_at=_now(),
        what=_storable(what),
        why=_storable(why),
        results_seen=results_seen or bool(trail.ledger or trail.history.lost_entries),
        changes=changes,
        follows=fingerprint(trail.records),
        normalizer=NORMALIZER_VERSION,
        files=trail.files,
        seen=_seen_so_far(trail, seen),
    )
    _commit(study, trail, amendment, f"Amend {trail.folder.name}")
    return amendment


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _storable(text: str) -> str:
    return text.strip().encode("utf-8", "replace").decode()


def _seen_so_far(trail: Trail, declared: Iterable[str]) -> tuple[str, ...]:
    """What was seen under any registration may have shaped this one."""
    seen = seen_sessions([*trail.ledger, *trail.history.lost_entries]) | set(declared)
    return tuple(sorted(seen))


def _commit(study: Study, trail: Trail, record: Record, subject: str) -> None:
    """Write a record and commit its folder. If git refuses, nothing is left behind."""
    folder, name = trail.folder, name_of(record)
    for file in record.files:
        if (folder / file).resolve() != folder.resolve() / file:
            raise ReworkError(f"{folder / file} is a link, which git cannot seal; copy it instead.")
    write_record(folder, record)
    if not git.why_no_repository(folder):
        files = [*record.files, *map(name_of, trail.records), name]
        try:
            git.commit(folder, files, f"{subject}\n\nIts files hash to {digest(record.files)}.")
        except git.GitError as error:
            (folder / name).unlink()
            raise ReworkError(
                f"Nothing was sealed, since {error}; correct that and run the command again."
            ) from None
    restore(study, trail.history.lost_entries)
