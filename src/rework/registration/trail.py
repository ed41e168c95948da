"""A registration's audit trail: its seal, its amendments, and whatever differs from them."""

from dataclasses import dataclass
from pathlib import Path

from rework.files import read_text
from rework.registration.history import History, read_history
from rework.registration.ledger import LedgerEntry, read_committable, read_ledger, seen_sessions
from rework.registration.rules import SEEN
from rework.registration.seal import (
    Amendment,
    Hashes,
    Record,
    Seal,
    differences,
    digest,
    fingerprint,
    hash_files,
    name_of,
    read_records,
)
from rework.study import Study


@dataclass(frozen=True)
class Trail:
    folder: Path
    files: Hashes  # As they are now.
    records: list[Record]
    ledger: list[LedgerEntry]
    history: History

    @property
    def seal(self) -> Seal | None:
        return next((record for record in self.records if isinstance(record, Seal)), None)

    @property
    def amendments(self) -> tuple[Amendment, ...]:
        return tuple(record for record in self.records if isinstance(record, Amendment))

    @property
    def fingerprint(self) -> str | None:
        return fingerprint(self.records) if self.records else None

    @property
    def changes(self) -> tuple[str, ...]:
        """All that differs from the seal without an amendment."""
        if not self.records:
            return tuple(self.history.changes)
        last = self.records[-1]
        changes = differences(last.files, self.files)
        if isinstance(last, Amendment) and last.follows != fingerprint(self.records[:-1]):
            changes.append(f"the seal or an amendment before {name_of(last)} was rewritten")
        # A change that still stands is named once, committed or not.
        past = [
            one for one in self.history.changes if one.removesuffix(" in a commit") not in changes
        ]
        return (*changes, *past)

    @property
    def seen(self) -> set[str]:
        """The sessions whose metric values had been seen when the rules last changed."""
        entries = [*self.history.lost_entries, *self.ledger]
        if self.records:
            # The records list what was seen by then. The ledger adds what they could not know of
            # or were edited to hide: values under this name, but under another seal or none.
            in_force, rules = self.fingerprint, digest(self.records[-1].files)
            entries = [
                one
                for one in entries
                if one.registration == self.folder.name
                and one.seal != in_force
                and (one.action, one.rules) != ("scored", rules)  # Another study's seal of them.
            ]
        recorded = {session for record in self.records for session in record.seen}
        return listed_as_seen(self.folder) | recorded | seen_sessions(entries)

    @property
    def seen_at_freeze(self) -> set[str]:
        """Those of `seen` that the seal itself vouches for."""
        if not (seal := self.seal):
            return set()
        is_list_sealed = seal.files.get(SEEN) == self.files.get(SEEN)
        return {*seal.seen, *(listed_as_seen(self.folder) if is_list_sealed else ())}


def read_trail(study: Study, folder: Path) -> Trail:
    records = read_records(folder)
    history = read_history(study, folder, records, read_committable(study))
    return Trail(folder, hash_files(folder), records, read_ledger(study), history)


def listed_as_seen(folder: Path) -> set[str]:
    text = read_text(folder / SEEN) if (folder / SEEN).is_file() else ""
    return {line.partition("#")[0].strip() for line in text.split("\n")} - {""}
