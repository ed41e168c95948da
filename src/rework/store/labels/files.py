"""A study's labels. The files under data/ are committed; notes and names stay private."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from rework.errors import ReworkError
from rework.store.forgotten import forgotten_among
from rework.store.keyed import KeyedTable
from rework.store.labels.label import (
    LABEL_TABLES,
    LABELS_FORMAT,
    PERSON,
    Label,
    NotedLabel,
    labels_path,
    parse_entries,
    without_name,
)
from rework.store.labels.sheet import read_sheet
from rework.study import Study


def _private_pairs(name: str, key: str, value: str) -> KeyedTable[str, str]:
    return KeyedTable(
        value,
        lambda study: study.private / name,
        columns=(key, value),
        required=(key, value),
        version=LABELS_FORMAT,
        from_row=lambda row: (
            (row.cells.get(key, ""), row.cells[value]) if row.cells.get(value) else None
        ),
        to_cells=lambda *pair: pair,
        sessions=lambda id, _: [id] if key == "session_id" else [],
        is_private=True,
    )


_NOTES = {
    False: _private_pairs("notes.csv", "session_id", "note"),
    True: _private_pairs("notes-second-pass.csv", "session_id", "note"),
}
_PSEUDONYMS = _private_pairs("labellers.csv", "name", "labelled_by")


def read_labels(
    study: Study, second_pass: bool = False, *, lines: Mapping[str, int] | None = None
) -> dict[str, Label]:
    """The labels by session. With each session's `lines`, they are checked against the logs."""
    entries = LABEL_TABLES[second_pass].read(study)
    if entries and lines is not None:
        path = labels_path(study, second_pass)
        entries = parse_entries(read_sheet(path), str(path), lines)
    gone = forgotten_among(study, entries) if lines is not None else ()
    return {id: entry.label for id, entry in entries.items() if id not in gone}


def read_notes(study: Study, second_pass: bool = False) -> dict[str, str]:
    return _NOTES[second_pass].read(study)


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


def replace_label(
    study: Study, label: Label, shown: Label | None, second_pass: bool = False
) -> Label | None:
    """Save a label in place of the one `shown`. If another has come since, keep and give that."""
    with editing(study, second_pass) as (labels, _):
        other = labels.get(label.session_id)
        if other and other != shown and other.judgement != label.judgement:
            return other
        labels[label.session_id] = label
    return None


def withdraw_label(study: Study, shown: Label, second_pass: bool = False) -> Label | None:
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
    """Take all of a file's labels or none. Gives them, and how many labels they changed.

    `text` is the file's, if it has been read: a pipe can be read only once.
    """
    entries = parse_entries(read_sheet(path) if text is None else text, str(path), lines)
    if not entries:
        raise ReworkError(f"{path} has no labelled row; fill in its label column.")
    with editing(study, second_pass) as (labels, notes):
        taken = _with_pseudonyms(study, list(entries.values()), labels.values())
        changed = sum(labels.get(new.session_id, new).judgement != new.judgement for new in taken)
        for new in taken:
            # The same sheet imported again says nothing of the lines that have come since.
            if (old := labels.get(new.session_id)) == new and old and not new.lines_seen:
                continue
            labels[new.session_id] = new
        notes |= {id: entry.note for id, entry in entries.items() if entry.note}
    return taken, changed


@contextmanager
def editing(study: Study, second_pass: bool) -> Iterator[tuple[dict[str, Label], dict[str, str]]]:
    """The labels and notes as they are on disk now, under a lock; written back if changed."""
    with (
        LABEL_TABLES[second_pass].editing(study) as entries,
        _NOTES[second_pass].editing(study) as notes,
    ):
        for id, entry in entries.items():
            # A note or a name that was typed into the committed file leaves it.
            if entry.note or entry.name not in ("", entry.label.labelled_by):
                notes |= {id: entry.note} if entry.note else {}
                entries[id] = NotedLabel(entry.label)
        labels = {id: entry.label for id, entry in entries.items()}
        yield labels, notes
        for id in entries.keys() - labels.keys():
            del entries[id]
        for id, label in labels.items():
            if id not in entries or entries[id].label is not label:
                entries[id] = NotedLabel(label)


def _with_pseudonyms(
    study: Study, entries: list[NotedLabel], saved: Iterable[Label]
) -> list[Label]:
    """People become person-1, person-2…: numbers, since the hash of a name can be guessed."""
    people = {entry.name for entry in entries if without_name(entry.name) == PERSON}
    with _PSEUDONYMS.editing(study) as pseudonyms:
        names = sorted(name for name in people - set(pseudonyms) if name.lower() != PERSON)
        labels = (*saved, *(entry.label for entry in entries))
        used = {label.labelled_by for label in labels} | set(pseudonyms.values())
        free = (f"{PERSON}-{n}" for n in count(1) if f"{PERSON}-{n}" not in used)
        pseudonyms |= dict(zip(names, free, strict=False))
    return [
        replace(entry.label, labelled_by=pseudonyms.get(entry.name, entry.label.labelled_by))
        for entry in entries
    ]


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
