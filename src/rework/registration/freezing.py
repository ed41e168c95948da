"""Freezing a draft, and amending a frozen registration. Each is a commit of its own."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from rework import git
from rework.errors import ReworkError
from rework.files import locked, make_private_folder, read_text, write_atomically
from rework.logs.events import NORMALIZER_VERSION
from rework.registration.commits import next_number, witness
from rework.registration.ledger import restore, seen_sessions
from rework.registration.rules import PLAN, RULES, Registration
from rework.registration.seal import (
    AMENDMENTS,
    SEAL_FORMAT,
    Amendment,
    Seal,
    Sealing,
    fingerprint,
    name_of,
    write_seal,
)
from rework.registration.trail import Trail, read_trail
from rework.study import Study

# Under data/private/. It tells an interrupted freeze from a frozen folder that was copied in.
_LAST_SEALED = "last-sealed"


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
    with _sealing(study, trail) as trail:
        seal = Seal(
            format=SEAL_FORMAT,
            frozen_at=_now(),
            normalizer=NORMALIZER_VERSION,
            files=trail.files,
            prior_knowledge=_storable(prior_knowledge),
            seen=_seen_so_far(trail, seen),
        )
        _seal(study, trail, seal)
    return seal


def check_amendable(trail: Trail) -> None:
    if not trail.seals:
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
    changes, sealed = trail.changes, trail.seals[-1].normalizer
    if sealed != NORMALIZER_VERSION:  # It needs no amendment, but this one seals it.
        changes += (f"the normalizer went from version {sealed} to {NORMALIZER_VERSION}",)
    with _sealing(study, trail) as trail:
        amendment = Amendment(
            format=SEAL_FORMAT,
            number=next_number(trail.history, trail.seals),
            amended_at=_now(),
            what=_storable(what),
            why=_storable(why),
            results_seen=results_seen or bool(trail.ledger or trail.history.lost_entries),
            changes=changes,
            follows=fingerprint(trail.seals),
            normalizer=NORMALIZER_VERSION,
            files=trail.files,
            seen=_seen_so_far(trail, seen),
        )
        _seal(study, trail, amendment)
    return amendment


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _storable(text: str) -> str:
    return text.strip().encode("utf-8", "replace").decode()


def _seen_so_far(trail: Trail, declared: Iterable[str]) -> tuple[str, ...]:
    """What was seen under any registration may have shaped this one."""
    seen = seen_sessions([*trail.ledger, *trail.history.lost_entries]) | set(declared)
    return tuple(sorted(seen))


@contextmanager
def _sealing(study: Study, checked: Trail) -> Iterator[Trail]:
    """The trail as it is now, for the one process that may seal. Others wait their turn."""
    with locked(make_private_folder(study.private) / "seal.lock"):
        trail = read_trail(study, checked.folder)
        if (trail.seals, trail.files) != (checked.seals, checked.files):
            raise ReworkError(
                f"{trail.folder.name} was sealed or edited while this command ran, so it sealed "
                "nothing; run it again."
            )
        yield trail


def _seal(study: Study, trail: Trail, sealing: Sealing) -> None:
    """Write a seal and commit its folder. If git refuses, nothing is left behind."""
    folder, seals = trail.folder, [*trail.seals, sealing]
    for file in sealing.files:
        if (folder / file).resolve() != folder.resolve() / file:
            raise ReworkError(f"{folder / file} is a link, which git cannot seal; copy it instead.")
    write_atomically(study.private / _LAST_SEALED, fingerprint(seals), private=True)
    write_seal(folder, sealing)
    if not git.why_no_repository(folder):
        try:
            _commit(study, trail, seals)
        except git.GitError as error:
            (folder / name_of(sealing)).unlink()
            raise _refusal("Nothing was sealed", error) from None
    restore(study, trail.history.lost_entries)


def finish_sealing(study: Study, trail: Trail) -> bool:
    """Commit a seal that an interrupted command left uncommitted. True if there was one."""
    if not trail.history.is_uncommitted or trail.changes:
        return False
    with _sealing(study, trail) as now:
        if not now.history.is_uncommitted:  # That command was still at work.
            return False
        try:
            _commit(study, now, now.seals)
        except git.GitError as error:
            raise _refusal(f"{name_of(now.seals[-1])} is not yet committed", error) from None
    return True


def _refusal(outcome: str, error: git.GitError) -> ReworkError:
    is_locked = ".lock'" in str(error)  # As a git that was killed leaves it.
    mend = "delete that file if no git command is running," if is_locked else "correct that"
    return ReworkError(f"{outcome}, since {error}; {mend} and run the command again.")


def _commit(study: Study, trail: Trail, seals: list[Sealing]) -> None:
    name, last, mark = trail.folder.name, seals[-1], study.private / _LAST_SEALED
    message = f"Add {name}, which was sealed elsewhere"
    if mark.exists() and read_text(mark) == fingerprint(seals):
        message = f"{'Freeze' if isinstance(last, Seal) else 'Amend'} {name}\n\n{witness(last)}"
    git.commit(trail.folder, [*trail.files, *map(name_of, seals)], message)
