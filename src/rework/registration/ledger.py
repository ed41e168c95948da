"""The study's append-only list of which sessions were scored, under which rules and labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType, field

from rework.files import decode_versioned, locked, make_private_folder, read_text, write_atomically
from rework.registration.rules import registration_folders
from rework.registration.seal import fingerprint, hash_content, read_seals
from rework.store.labels.label import Label
from rework.study import Study

LEDGER_FORMAT = 1
LEDGER = Path("data", "ledger.jsonl")
NO_LABEL = "no label"

# `scored`: under sealed rules. `explored`: under a draft, or under no registration. `changed`:
# under rules that differ from their seal.
Action = Literal["scored", "explored", "changed"]


class LedgerEntry(Struct, frozen=True):
    """One line of the ledger. It has no clock, so scoring the same again adds nothing."""

    format: int
    action: Action
    registration: str
    rules: str  # The digest of its files.
    seal: str | None  # The fingerprint of the seal and its amendments at the time.
    sessions: tuple[str, ...]  # Those that no earlier entry of the same five fields lists.
    labels: dict[str, str] = field(default_factory=dict)  # Those that no earlier entry lists.
    # The fingerprints of all that was frozen in this copy of the study at the time. They keep the
    # order of freezing and looking through any merge or rebase. The first release wrote none.
    frozen: tuple[str, ...] | UnsetType = UNSET


@dataclass(frozen=True)
class LabelChange:
    session_id: str
    before: str  # In words, such as "rework, defect, minor, cause 3, discovery 88".
    after: str


def parse_entries(text: str, source: str) -> list[LedgerEntry]:
    entries = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        mend = "restore it from git (after a merge, keep the lines of both sides)"
        place = f"{source}, line {number},"
        entries.append(decode_versioned(line, LedgerEntry, LEDGER_FORMAT, place, mend))
    return entries


def read_committable(study: Study) -> list[LedgerEntry]:
    """The entries of the file that git tracks."""
    return _read(study.root / LEDGER)


def read_ledger(study: Study) -> list[LedgerEntry]:
    """Every entry, also one that `git checkout` or `git clean` took before it was committed."""
    return _merged(read_committable(study), _read(_private(study) / LEDGER.name))


def _private(study: Study) -> Path:
    """One ledger has one copy and one lock, whichever corpus or record is open."""
    return Study(study.root).private


def _read(path: Path) -> list[LedgerEntry]:
    return parse_entries(read_text(path), str(path)) if path.exists() else []


def _merged(earlier: Sequence[LedgerEntry], later: Sequence[LedgerEntry]) -> list[LedgerEntry]:
    return [*earlier, *(entry for entry in later if entry not in earlier)]


def seen_sessions(entries: Iterable[LedgerEntry]) -> set[str]:
    return {session for entry in entries for session in entry.sessions}


def labels_in_words(labels: Mapping[str, Label]) -> dict[str, str]:
    """Each label as the ledger keeps it, such as "rework, defect, cause 3, discovery 88"."""

    def words(label: Label) -> str:
        cause = "earlier" if label.cause_is_earlier else label.cause_line
        parts = (
            label.label,
            label.kind,
            label.size,
            cause and f"cause {cause}",
            label.discovery_line and f"discovery {label.discovery_line}",
        )
        return ", ".join(str(part) for part in parts if part)

    return {id: words(label) for id, label in labels.items()}


def first_labels(entries: list[LedgerEntry]) -> dict[str, str]:
    return {session: label for entry in entries[::-1] for session, label in entry.labels.items()}


def label_changes(entries: list[LedgerEntry], labels: Mapping[str, str]) -> tuple[LabelChange, ...]:
    return tuple(
        LabelChange(session, before, labels.get(session, NO_LABEL))
        for session, before in sorted(first_labels(entries).items())
        if labels.get(session, NO_LABEL) != before
    )


def enter_look(study: Study, what: str, code: str, sessions: Iterable[str]) -> None:
    """Enter a look under no registration, before its values are shown.

    `what` is a word such as "query". Only the hash of `code`, the SQL that gave the values, is
    kept. Rules that are frozen afterwards cannot be confirmed on these sessions.
    """
    rules = hash_content(code.encode("utf-8", "replace"))
    enter(study, LedgerEntry(LEDGER_FORMAT, "explored", f"({what})", rules, None, tuple(sessions)))


def enter(study: Study, entry: LedgerEntry) -> list[LedgerEntry]:
    """Append whatever is new in an entry, and return the whole ledger."""
    entries = read_ledger(study)
    if _news(entries, entry) is None and len(entries) == len(read_committable(study)):
        return entries  # Without a lock, so that a read-only copy can be scored again.
    with _appending(study) as entries:
        if news := _news(entries, entry):
            entries.append(msgspec.structs.replace(news, frozen=_fingerprints(study)))
    return entries


def _fingerprints(study: Study) -> tuple[str, ...]:
    sealed = filter(None, map(read_seals, registration_folders(study)))
    return tuple(sorted(set(map(fingerprint, sealed))))


def restore(study: Study, lost: Sequence[LedgerEntry]) -> None:
    """Put back entries that were committed once, and have gone since."""
    if lost:
        with _appending(study) as entries:
            entries[:] = _merged(lost, entries)


@contextmanager
def _appending(study: Study) -> Iterator[list[LedgerEntry]]:
    with locked(make_private_folder(_private(study)) / "ledger.lock"):
        entries = read_ledger(study)
        yield entries
        lines = msgspec.json.Encoder().encode_lines(entries)
        write_atomically(_private(study) / LEDGER.name, lines, private=True)
        write_atomically(study.root / LEDGER, lines)


def _news(entries: list[LedgerEntry], entry: LedgerEntry) -> LedgerEntry | None:
    def key(one: LedgerEntry) -> tuple[str | None, ...]:
        return one.action, one.registration, one.rules, one.seal

    listed = seen_sessions(old for old in entries if key(old) == key(entry))
    sessions = tuple(sorted(set(entry.sessions) - listed))
    unlisted = sorted(entry.labels.keys() - first_labels(entries).keys())
    labels = {session: entry.labels[session] for session in unlisted}
    if not sessions and not labels:
        return None
    return msgspec.structs.replace(entry, sessions=sessions, labels=labels)
