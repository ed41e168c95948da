"""A study's labels. The files under data/ are committed; notes and names stay private."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from rework import files
from rework.errors import ReworkError, require_format
from rework.files import make_private_folder, write_atomically
from rework.store.forgotten import forgotten_among, refuse_forgotten
from rework.store.labels.label import (
    LABELS_FORMAT,
    PERSON,
    Label,
    NotedLabel,
    format_labels,
    parse_entries,
    parse_labels,
    without_name,
)
from rework.store.labels.sheet import read_sheet, rows_of, to_csv
from rework.study import Study

__all__ = [
    "Agreement",
    "Label",
    "agreement",
    "format_labels",
    "import_labels",
    "labels_path",
    "parse_labels",
    "read_labels",
    "read_notes",
    "remove_labels",
    "save_answer",
    "save_labels",
    "withdraw_answer",
]

_LOCK_SECONDS = 30


def labels_path(study: Study, second_pass: bool = False) -> Path:
    return study.data / ("labels-second-pass.csv" if second_pass else "labels.csv")


def _notes_path(study: Study, second_pass: bool) -> Path:
    return study.private / ("notes-second-pass.csv" if second_pass else "notes.csv")


def read_labels(
    study: Study, second_pass: bool = False, *, lines: Mapping[str, int] | None = None
) -> dict[str, Label]:
    """The labels by session. With each session's `lines`, they are checked against the logs."""
    entries = _entries(study, second_pass, lines)
    gone = forgotten_among(study, entries)  # Git can bring their rows back.
    return {id: entry.label for id, entry in entries.items() if id not in gone}


def read_notes(study: Study, second_pass: bool = False) -> dict[str, str]:
    return _read_pairs(_notes_path(study, second_pass), "session_id", "note")


def save_labels(
    study: Study,
    labels: Iterable[Label],
    second_pass: bool = False,
    notes: Mapping[str, str] | None = None,
) -> None:
    """Add or replace these labels and notes, and keep all others, whoever is writing too."""
    with editing(study, second_pass) as (saved, saved_notes):
        saved |= {label.session_id: label for label in labels}
        saved_notes |= notes or {}


def save_answer(
    study: Study, label: Label, shown: Label | None, second_pass: bool = False
) -> Label | None:
    """Save a label in place of the one `shown`. If another has come since, keep and give that."""
    with editing(study, second_pass) as (labels, _):
        other = labels.get(label.session_id)
        if other and other != shown and other.answer != label.answer:
            return other
        labels[label.session_id] = label
    return None


def withdraw_answer(study: Study, shown: Label, second_pass: bool = False) -> Label | None:
    """Remove the label `shown`. If another has come since, keep and give that."""
    with editing(study, second_pass) as (labels, _):
        if labels.get(shown.session_id, shown) != shown:
            return labels[shown.session_id]
        labels.pop(shown.session_id, None)
    return None


def remove_labels(study: Study, session_ids: Iterable[str]) -> None:
    """Drop these sessions' labels and notes from both passes."""
    ids = set(session_ids)
    for second_pass in (False, True):
        with editing(study, second_pass) as (labels, notes):
            for id in ids:
                labels.pop(id, None)
                notes.pop(id, None)


def import_labels(
    study: Study,
    path: Path,
    lines: Mapping[str, int],
    second_pass: bool = False,
    text: str | None = None,
) -> tuple[list[Label], int]:
    """Take all of a file's labels or none. Gives them, and how many answers they changed.

    `text` is the file's, if it has been read: a pipe can be read only once.
    """
    entries = parse_entries(read_sheet(path) if text is None else text, str(path), lines)
    if not entries:
        raise ReworkError(f"{path} has no labelled row; fill in its label column.")
    with editing(study, second_pass) as (labels, notes):
        taken = _with_pseudonyms(study, list(entries.values()), labels.values())
        changed = sum(labels.get(new.session_id, new).answer != new.answer for new in taken)
        for new in taken:
            # The same sheet imported again says nothing of the lines that have come since.
            if (old := labels.get(new.session_id)) == new and old and not new.lines_seen:
                continue
            labels[new.session_id] = new
        notes |= {id: entry.note for id, entry in entries.items() if entry.note}
    return taken, changed


def _entries(
    study: Study, second_pass: bool, lines: Mapping[str, int] | None = None
) -> dict[str, NotedLabel]:
    path = labels_path(study, second_pass)
    text = read_sheet(path) if path.exists() else ""
    return parse_entries(text, str(path), lines) if text.strip() else {}


def locked(study: Study) -> AbstractContextManager[None]:
    """For the one process that may change the study's labels or answers. It may be nested."""
    return files.locked(make_private_folder(study.private) / "labels.lock", _LOCK_SECONDS)


@contextmanager
def editing(study: Study, second_pass: bool) -> Iterator[tuple[dict[str, Label], dict[str, str]]]:
    """The labels and notes as they are on disk now, under a lock; written back if changed."""
    with locked(study):
        entries, old_notes = _entries(study, second_pass), read_notes(study, second_pass)
        old_labels = {id: entry.label for id, entry in entries.items()}
        # A note that was typed into the committed file moves to where notes belong.
        notes = old_notes | {id: entry.note for id, entry in entries.items() if entry.note}
        gone = forgotten_among(study, {*old_labels, *notes})
        labels = {id: label for id, label in old_labels.items() if id not in gone}
        notes = {id: note for id, note in notes.items() if id not in gone}
        yield labels, notes
        refuse_forgotten(study, {*labels, *notes})
        if notes != old_notes:
            _write_pairs(_notes_path(study, second_pass), "session_id", "note", notes)
        if labels or old_labels:
            path, content = labels_path(study, second_pass), format_labels(labels.values()).encode()
            if not path.exists() or path.read_bytes() != content:
                write_atomically(path, content)


def _with_pseudonyms(
    study: Study, entries: list[NotedLabel], saved: Iterable[Label]
) -> list[Label]:
    """People become person-1, person-2…: numbers, since the hash of a name can be guessed."""
    people = {entry.name for entry in entries if without_name(entry.name) == PERSON}
    path = study.private / "labellers.csv"
    pseudonyms = _read_pairs(path, "name", "labelled_by")
    if names := sorted(name for name in people - set(pseudonyms) if name.lower() != PERSON):
        labels = (*saved, *(entry.label for entry in entries))
        used = {label.labelled_by for label in labels} | set(pseudonyms.values())
        free = (f"{PERSON}-{n}" for n in count(1) if f"{PERSON}-{n}" not in used)
        pseudonyms |= dict(zip(names, free, strict=False))
        _write_pairs(path, "name", "labelled_by", pseudonyms)
    return [
        replace(entry.label, labelled_by=pseudonyms.get(entry.name, entry.label.labelled_by))
        for entry in entries
    ]


def _read_pairs(path: Path, key: str, value: str) -> dict[str, str]:
    if not path.exists():
        return {}
    rows = [row.cells for row in rows_of(read_sheet(path), str(path), (key, value))]
    for version in {row.get("format", "") for row in rows}:
        require_format(str(path), int(version) if version.isdecimal() else 1, LABELS_FORMAT)
    return {row.get(key, ""): row.get(value, "") for row in rows}


def _write_pairs(path: Path, key: str, value: str, pairs: Mapping[str, str]) -> None:
    rows = [(*pair, LABELS_FORMAT) for pair in sorted(pairs.items()) if pair[1]]
    # The mark makes Excel read the file as UTF-8.
    write_atomically(path, "\ufeff" + to_csv((key, value, "format"), rows), private=True)


@dataclass(frozen=True)
class Agreement:
    """How the two passes agree on the label, over the sessions that both answered."""

    sessions: int
    agreed: int
    kappa: float | None  # Cohen's. Undefined when both passes gave one and the same label only.

    def __str__(self) -> str:
        kappa = "undefined" if self.kappa is None else f"{self.kappa:.2f}"
        return f"The two passes agree on {self.agreed} of {self.sessions} sessions; kappa {kappa}."


def agreement(study: Study) -> Agreement | None:
    """None until some session has been labelled in both passes."""
    second = read_labels(study, second_pass=True)
    first = read_labels(study) if second else {}
    pairs = [(first[id].label, second[id].label) for id in first if id in second]
    if not (total := len(pairs)):
        return None
    agreed = sum(one == other for one, other in pairs)
    ones, others = (Counter(side) for side in zip(*pairs, strict=True))
    by_chance = sum(ones[label] * others[label] for label in ones)
    room = total * total - by_chance
    return Agreement(total, agreed, (agreed * total - by_chance) / room if room else None)
