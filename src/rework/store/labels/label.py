"""A label, and the CSV that holds labels in a study, in a bundle and for import."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

from rework.store.keyed import KeyedTable, NotInStudy
from rework.store.labels.sheet import EMPTY, Row, quoted, whole_in
from rework.study import Study

LABELS_FORMAT = 1
LABEL_FILES = {False: "labels.csv", True: "labels-second-pass.csv"}  # By `second_pass`.
LABELS = ("rework", "normal", "unsure", "exclude")
KINDS = ("direction", "defect")
SIZES = ("major", "minor")
EARLIER = "earlier"
PERSON = "person"
UNKNOWN = "unknown"

_MODELS = "model|llm|opus|sonnet|haiku|(?:chat)?gpt|codex|gemini|llama|qwen|deepseek|mistral"
_MENTIONS_MODEL = re.compile(rf"(?<![a-z])(?:{_MODELS})(?![a-z])")
# Claude and Ai are people's names too, so they mean a model only in a model's id.
_MODEL_WORDS = f"{_MODELS}|claude|ai|bot|agent|assistant"
_MODEL_ID = re.compile(
    rf"(?:{_MODEL_WORDS})(?:-?(?:{_MODEL_WORDS}|code|mini|pro|flash|\d[\d.]*+[a-z]?+)|-[a-z]){{0,8}}"
)
_ANONYMOUS = re.compile(r"person(?:-\d{1,6})?|human|unknown")


@dataclass(frozen=True)
class Label:
    """What was said of one session. Only `rework` has a kind, a size and lines."""

    session_id: str
    label: str
    kind: str | None = None
    size: str | None = None
    cause_line: int | None = None
    cause_is_earlier: bool = False
    discovery_line: int | None = None
    labelled_by: str = UNKNOWN  # Never a person's name once it has been read or saved.
    rework_lines: tuple[int, ...] = ()
    # The length of the log when it was labelled. None: all that the store holds; see following.py.
    lines_seen: int | None = field(default=None, compare=False)

    @property
    def last_point(self) -> int:
        return max((self.discovery_line or 0, *self.rework_lines))

    @property
    def made_by(self) -> Literal["person", "model", "unknown"]:
        if self.labelled_by == UNKNOWN:
            return "unknown"
        return "model" if _MODEL_ID.fullmatch(without_name(self.labelled_by)) else "person"

    @property
    def judgement(self) -> "Label":
        """What it says, whoever said it."""
        return replace(self, labelled_by=UNKNOWN, rework_lines=())


@dataclass(frozen=True)
class NotedLabel:
    """A label with what must stay private: its note, and the name that its row gave."""

    label: Label
    note: str = ""
    name: str = ""


@lru_cache
def without_name(labelled_by: str) -> str:
    """`labelled_by` in a form that may be committed: it tells a model from a person, no more."""
    value = re.sub(r"[\s_:/]+", "-", labelled_by.strip().lower())
    if value in EMPTY:
        return UNKNOWN
    if _ANONYMOUS.fullmatch(value) or _MODEL_ID.fullmatch(value):
        return value
    return "model" if _MENTIONS_MODEL.search(value) else PERSON


def format_labels(labels: Iterable[Label]) -> str:
    """The label file: one row a session, sorted, with no note, name or path."""
    return LABEL_TABLES[False].format({label.session_id: NotedLabel(label) for label in labels})


def labels_path(study: Study, second_pass: bool = False) -> Path:
    return study.data / LABEL_FILES[second_pass]


def _cells(_: str, entry: NotedLabel) -> tuple[object, ...]:
    label = entry.label
    return (
        label.session_id,
        label.label,
        label.kind,
        label.size,
        EARLIER if label.cause_is_earlier else label.cause_line,
        label.discovery_line,
        " ".join(map(str, label.rework_lines)),
        without_name(label.labelled_by),
        label.lines_seen or None,
    )


def parse_labels(
    text: str, source: str, lines: Mapping[str, int] | None = None
) -> dict[str, Label]:
    """The labels of a CSV by session. With each session's `lines`, they are checked against it."""
    return {id: entry.label for id, entry in parse_entries(text, source, lines).items()}


def parse_entries(
    text: str, source: str, lines: Mapping[str, int] | None = None
) -> dict[str, NotedLabel]:
    """Every row of a CSV, or an error that names the rows refused."""
    spellings = {id.lower(): id for id in lines or ()} | {id: id for id in lines or ()}

    def admit(id: str, entry: NotedLabel) -> tuple[str, NotedLabel]:
        id = spellings.get(id) or spellings.get(id.lower(), id)
        label = replace(entry.label, session_id=id)
        check(label, lines)
        return id, replace(entry, label=label)

    return LABEL_TABLES[False].parse(text, source, admit)


def check(label: Label, lines: Mapping[str, int] | None = None) -> None:
    """Raises ValueError for a label that cannot be true."""
    if lines is not None and label.session_id not in lines:
        raise NotInStudy(
            f"unknown session {quoted(label.session_id)}",
            "ingest their logs first, or correct that and try again",
        )
    if label.label == "rework" and label.discovery_line is None:
        raise ValueError("rework needs a discovery_line")
    named = [("discovery_line", label.discovery_line), ("cause_line", label.cause_line)]
    last = None if lines is None else lines[label.session_id]
    for column, line in (*named, *(("rework_lines", line) for line in label.rework_lines)):
        if line is not None and (line < 1 or (last is not None and line > last)):
            raise ValueError(f"{column} {line} is outside the log (lines 1 to {last or 'its end'})")
    if label.lines_seen and label.last_point > label.lines_seen:
        raise ValueError(f"line {label.last_point} is past lines_seen ({label.lines_seen})")
    cause, discovery = label.cause_line, label.discovery_line
    if cause and discovery and cause > discovery:
        raise ValueError(f"the cause (line {cause}) is after the discovery (line {discovery})")


def _entry(row: Row) -> tuple[str, NotedLabel] | None:
    id = row.cells.get("session_id", "")
    if not any(row.word(column) for column in ("label", "cause_line", "discovery_line")):
        return None  # A sheet that is being filled in: nobody has answered for this session yet.
    if not id:
        raise ValueError("session_id is empty")
    name = row.cells.get("labelled_by") or row.cells.get("labeled_by", "")
    label = Label(
        session_id=id,
        label=_choice(row, "label", LABELS),
        labelled_by=without_name(name),
        lines_seen=row.whole("lines_seen") or None,
    )
    if label.label == "rework":
        is_earlier = row.word("cause_line") == EARLIER
        listed = re.split(r"[\s;|]+|,\s", row.word("rework_lines"))
        label = replace(
            label,
            kind=_choice(row, "kind", KINDS) if row.word("kind") else None,
            size=_choice(row, "size", SIZES) if row.word("size") else None,
            cause_line=None if is_earlier else row.whole("cause_line"),
            cause_is_earlier=is_earlier,
            discovery_line=row.whole("discovery_line"),
            rework_lines=tuple(whole_in("rework_lines", word) for word in listed if word),
        )
    check(label)
    return id, NotedLabel(label, row.cells.get("note") or row.cells.get("notes", ""), name)


def _choice(row: Row, column: str, choices: Sequence[str]) -> str:
    if (word := row.word(column)) not in choices:
        raise ValueError(f"{column} {quoted(word)} is none of {', '.join(choices)}")
    return word


# By `second_pass`.
LABEL_TABLES = {
    second_pass: KeyedTable[str, NotedLabel](
        "label",
        partial(labels_path, second_pass=second_pass),
        columns=(
            "session_id", "label", "kind", "size", "cause_line", "discovery_line", "rework_lines",
            "labelled_by",
        ),
        required=("session_id", "label"),
        version=LABELS_FORMAT,
        from_row=_entry,
        to_cells=_cells,
        sessions=lambda id, _: [id],
        optional=("lines_seen",),
        agree=lambda one, other: one.label.judgement == other.label.judgement,
    )
    for second_pass in (False, True)
}  # fmt: skip
