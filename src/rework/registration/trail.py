"""A registration's audit trail: its seal, its amendments, and whatever differs from them."""

from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import UNSET

from rework.files import read_text
from rework.registration.commits import History, read_history
from rework.registration.ledger import LedgerEntry, read_committable, read_ledger, seen_sessions
from rework.registration.rules import SEEN
from rework.registration.seal import (
    Amendment,
    Hashes,
    Seal,
    Sealing,
    composed,
    differences,
    digest,
    fingerprint,
    hash_files,
    name_of,
    read_seals,
)
from rework.study import Study


@dataclass(frozen=True)
class Trail:
    folder: Path
    files: Hashes  # As they are now.
    seals: list[Sealing]
    ledger: list[LedgerEntry]
    history: History

    @property
    def seal(self) -> Seal | None:
        return next((one for one in self.seals if isinstance(one, Seal)), None)

    @property
    def amendments(self) -> tuple[Amendment, ...]:
        return tuple(one for one in self.seals if isinstance(one, Amendment))

    @property
    def fingerprint(self) -> str | None:
        return fingerprint(self.seals) if self.seals else None

    @property
    def rules_digest(self) -> str:
        """The hash of the files as they are now: the sealed one, unless they differ from it."""
        is_as_sealed = self.seals and not differences(self.seals[-1].files, self.files)
        return digest(self.seals[-1].files if is_as_sealed else self.files)

    @property
    def changes(self) -> tuple[str, ...]:
        """All that differs from the seal without an amendment."""
        if not self.seals:
            return tuple(self.history.changes)
        last = self.seals[-1]
        changes = differences(last.files, self.files)
        if isinstance(last, Amendment) and last.follows != fingerprint(self.seals[:-1]):
            changes.append(f"the seal or an amendment before {name_of(last)} was rewritten")
        # A change that still stands is named once, committed or not.
        past = [
            one for one in self.history.changes if one.removesuffix(" in a commit") not in changes
        ]
        return (*changes, *past)

    @property
    def seen(self) -> set[str]:
        """The sessions whose metric values had been seen when the rules last changed."""
        return listed_as_seen(self.folder) | self.seen_in_study

    @property
    def seen_in_study(self) -> set[str]:
        """Those of `seen` that a seal, an amendment or the ledger tells of."""
        entries = filter(self._came_first, [*self.history.lost_entries, *self.ledger])
        recorded = {session for one in self.seals for session in one.seen}
        return recorded | seen_sessions(entries)

    def _came_first(self, entry: LedgerEntry) -> bool:
        """Whether a look preceded the seal in force, which may not have known of it."""
        if not self.seals:
            return True
        rules = digest(self.seals[-1].files)
        if entry.seal == self.fingerprint or (entry.action, entry.rules) == ("scored", rules):
            return False  # These very rules, under this seal or another study's.
        if self.is_named(entry):
            return True
        if not self.history.is_sealed_here:
            return False  # Its author never had this study's ledger.
        if entry.frozen is UNSET or self._is_from_another_study(entry):
            return entry in self.history.earlier_entries
        return self.fingerprint not in entry.frozen

    def _is_from_another_study(self, entry: LedgerEntry) -> bool:
        """Whether it is under a seal of this study, which the study that wrote it did not hold.

        A corpus that was scored apart brings such entries. What they list as frozen is not ours.
        """
        holders = [one for one in self.ledger if one.frozen and entry.seal in one.frozen]
        return bool(holders) and entry not in holders

    def is_named(self, entry: LedgerEntry) -> bool:
        """Whether an entry is of this registration, by any name that its folder has had."""
        names = (self.folder.name, *self.history.former_names)
        return composed(entry.registration) in map(composed, names)

    @property
    def seen_at_freeze(self) -> set[str]:
        """Those of `seen` that the seal itself vouches for."""
        if not (seal := self.seal):
            return set()
        is_list_sealed = seal.files.get(SEEN) == self.files.get(SEEN)
        return {*seal.seen, *(listed_as_seen(self.folder) if is_list_sealed else ())}


def read_trail(study: Study, folder: Path) -> Trail:
    def read() -> Trail:
        seals = read_seals(folder)
        history = read_history(study, folder, seals, read_committable(study))
        return Trail(folder, hash_files(folder), seals, [], history)

    # The ledger grows with each look, so even a loaded study reads it anew.
    return replace(study.once(folder, read), ledger=read_ledger(study))


def listed_as_seen(folder: Path) -> set[str]:
    text = read_text(folder / SEEN) if (folder / SEEN).is_file() else ""
    return {line.partition("#")[0].strip() for line in text.split("\n")} - {""}
