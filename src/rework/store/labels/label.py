"""A label, and the CSV that holds labels in a study, in a bundle and for import."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from rework.errors import ReworkError, require_format
from rework.store.labels.sheet import Row, rows_of, to_csv, whole_number
from rework.text import printable, shorten

LABELS_FORMAT = 1
LABELS = ("rework", "normal", "unsure", "exclude")
KINDS = ("direction", "defect")
SIZES = ("major", "minor")
EARLIER = "earlier"
PERSON = "person"
UNKNOWN = "unknown"
# The version is a column, since a spreadsheet keeps cells and would sort or drop a comment.
COLUMNS = (
    "session_id", "label", "kind", "size", "cause_line", "discovery_line", "rework_lines",
    "labelled_by", "format",
)  # fmt: skip

_EMPTY = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null", "<na>", "\\n"}
_MODELS = "model|llm|opus|sonnet|haiku|(?:chat)?gpt|codex|gemini|llama|qwen|deepseek|mistral"
_MENTIONS_MODEL = re.compile(rf"(?<![a-z])(?:{_MODELS})(?![a-z])")
# Claude and Ai are people's names too, so they mean a model only in a model's id.
_MODEL_WORDS = f"{_MODELS}|claude|ai|bot|agent|assistant"
_MODEL_ID = re.compile(
    rf"(?:{_MODEL_WORDS})(?:-?(?:{_MODEL_WORDS}|code|mini|pro|flash|\d[\d.]*+[a-z]?+)|-[a-z]){{0,8}}"
)
_ANONYMOUS = re.compile(r"person(?:-\d{1,6})?|human|unknown")
_REFUSALS_SHOWN = 10


@dataclass(frozen=True)
class Label:
    """The answer for one session. Only `rework` has a kind, a size and lines."""

    session_id: str
    label: str
    kind: str | None = None
    size: str | None = None
    cause_line: int | None = None
    cause_is_earlier: bool = False
    discovery_line: int | None = None
    labelled_by: str = UNKNOWN  # Never a person's name once it has been read or saved.
    rework_lines: tuple[int, ...] = ()

    @property
    def made_by(self) -> Literal["person", "model", "unknown"]:
        if self.labelled_by == UNKNOWN:
            return "unknown"
        return "model" if _MODEL_ID.fullmatch(without_name(self.labelled_by)) else "person"

    @property
    def answer(self) -> "Label":
        """What was answered, whoever answered it."""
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
    if value in _EMPTY:
        return UNKNOWN
    if _ANONYMOUS.fullmatch(value) or _MODEL_ID.fullmatch(value):
        return value
    return "model" if _MENTIONS_MODEL.search(value) else PERSON


def format_labels(labels: Iterable[Label]) -> str:
    """The label file: one row a session, sorted, with no note, name or path."""
    ordered = sorted(labels, key=lambda label: label.session_id)
    return to_csv(COLUMNS, map(_cells, ordered))


def _cells(label: Label) -> tuple[object, ...]:
    return (
        label.session_id,
        label.label,
        label.kind,
        label.size,
        EARLIER if label.cause_is_earlier else label.cause_line,
        label.discovery_line,
        " ".join(map(str, label.rework_lines)),
        without_name(label.labelled_by),
        LABELS_FORMAT,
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
    entries: dict[str, NotedLabel] = {}
    first_rows: dict[str, int] = {}
    refusals = []
    spellings = {id.lower(): id for id in lines or ()} | {id: id for id in lines or ()}
    for row in rows_of(text, source, required=("session_id", "label")):
        try:
            entry = _entry(row, source, spellings)
            if entry is None:
                continue
            id = entry.label.session_id
            check(entry.label, lines)
            first, first_row = entries.setdefault(id, entry), first_rows.setdefault(id, row.number)
            if first is not entry and first.label.answer != entry.label.answer:
                raise ValueError(f"conflicting duplicate of row {first_row}, session {_quote(id)}")
        except ValueError as error:
            refusals.append(f"row {row.number}: {error}")
    if refusals:
        more = len(refusals) - _REFUSALS_SHOWN
        listed = "; ".join(refusals[:_REFUSALS_SHOWN]) + (f"; and {more} more" if more > 0 else "")
        mend = "ingest their logs first, or correct" if "unknown session" in listed else "correct"
        raise ReworkError(f"{source}, {listed}. No label was taken; {mend} that and try again.")
    return entries


def check(label: Label, lines: Mapping[str, int] | None = None) -> None:
    """Raises ValueError for a label that cannot be true."""
    if lines is not None and label.session_id not in lines:
        raise ValueError(f"unknown session {_quote(label.session_id)}")
    if label.label == "rework" and label.discovery_line is None:
        raise ValueError("rework needs a discovery_line")
    named = [("discovery_line", label.discovery_line), ("cause_line", label.cause_line)]
    last = None if lines is None else lines[label.session_id]
    for column, line in (*named, *(("rework_lines", line) for line in label.rework_lines)):
        if line is not None and (line < 1 or (last is not None and line > last)):
            raise ValueError(f"{column} {line} is outside the log (lines 1 to {last or 'its end'})")
    cause, discovery = label.cause_line, label.discovery_line
    if cause and discovery and cause > discovery:
        raise ValueError(f"the cause (line {cause}) is after the discovery (line {discovery})")


def _entry(row: Row, source: str, spellings: Mapping[str, str]) -> NotedLabel | None:
    if row.is_overlong:
        raise ValueError("it has more cells than the header (quote text that holds a separator)")
    if (version := _number(row, "format")) is not None:
        require_format(f"{source}, row {row.number},", version, LABELS_FORMAT)
    id = row.cells.get("session_id", "")
    if not any(_word(row, column) for column in ("label", "cause_line", "discovery_line")):
        return None  # A sheet that is being filled in: nobody has answered for this session yet.
    if not id:
        raise ValueError("session_id is empty")
    name = row.cells.get("labelled_by") or row.cells.get("labeled_by", "")
    label = Label(
        session_id=spellings.get(id) or spellings.get(id.lower(), id),
        label=_choice(row, "label", LABELS),
        labelled_by=without_name(name),
    )
    if label.label == "rework":
        is_earlier = _word(row, "cause_line") == EARLIER
        listed = re.split(r"[\s;|]+|,\s", _word(row, "rework_lines"))
        label = replace(
            label,
            kind=_choice(row, "kind", KINDS) if _word(row, "kind") else None,
            size=_choice(row, "size", SIZES) if _word(row, "size") else None,
            cause_line=None if is_earlier else _number(row, "cause_line"),
            cause_is_earlier=is_earlier,
            discovery_line=_number(row, "discovery_line"),
            rework_lines=tuple(_whole("rework_lines", word) for word in listed if word),
        )
    return NotedLabel(label, row.cells.get("note") or row.cells.get("notes", ""), name)


def _word(row: Row, column: str) -> str:
    word = unicodedata.normalize("NFKC", row.cells.get(column, "")).lower()
    return "" if word in _EMPTY else word


def _choice(row: Row, column: str, choices: Sequence[str]) -> str:
    if (word := _word(row, column)) not in choices:
        raise ValueError(f"{column} {_quote(word)} is none of {', '.join(choices)}")
    return word


def _number(row: Row, column: str) -> int | None:
    return _whole(column, word) if (word := _word(row, column)) else None


def _whole(column: str, word: str) -> int:
    try:
        return whole_number(word)
    except ValueError as error:
        raise ValueError(f"{column} {_quote(word)} {error}") from None


def _quote(cell: str) -> str:
    return f"'{shorten(printable(cell), 60)}'"
