"""Answers about deliveries: was it redone? They hold no text, so data/answers.csv is committed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from rework.store.keyed import KeyedTable, NotInStudy
from rework.store.labels.label import UNKNOWN, without_name
from rework.store.labels.sheet import Row, quoted
from rework.study import Study

ANSWERS_FORMAT = 1
ANSWERS_FILE = "answers.csv"

Delivery = tuple[str, int]  # Its session, and the line of the prompt that began it.

_ROUND = re.compile(r"[\w.:+-]{1,40}", re.ASCII)


@dataclass(frozen=True)
class Answer:
    session_id: str
    line: int
    redone: bool | None  # None while a delivery that was drawn waits for its answer.
    answered_by: str = UNKNOWN  # Never a person's name once it has been read or saved.
    # The review's random draw, which says how far this answer can stand for others.
    round: str | None = None
    weight: float | None = None
    priority: float | None = None
    # The last line that its giver saw. None: all that the store holds; see following.py.
    lines_seen: int | None = field(default=None, compare=False)

    @property
    def delivery(self) -> Delivery:
        return self.session_id, self.line

    @property
    def is_drawn(self) -> bool:
        return (self.round, self.weight, self.priority) != (None, None, None)

    def with_draw_of(self, other: "Answer") -> "Answer":
        return replace(self, round=other.round, weight=other.weight, priority=other.priority)


def answers_path(study: Study) -> Path:
    return study.data / ANSWERS_FILE


def read_answers(study: Study) -> dict[Delivery, Answer]:
    return ANSWERS.read(study)


def save_answers(study: Study, answers: Iterable[Answer]) -> int:
    """Add or replace these answers; `redone=None` takes one back. A saved draw is kept.

    Gives the number of answers that were reversed.
    """
    reversals = 0
    with ANSWERS.editing(study) as saved:
        for answer in answers:
            old = saved.get(answer.delivery, answer)
            saved[answer.delivery] = answer.with_draw_of(old) if old.is_drawn else answer
            reversals += {old.redone, answer.redone} == {True, False}
    return reversals


def save_draws(study: Study, draws: Iterable[Answer]) -> None:
    """Add or replace the round, weight and priority of these deliveries. An answer is kept."""
    with ANSWERS.editing(study) as saved:
        for draw in draws:
            saved[draw.delivery] = saved.get(draw.delivery, draw).with_draw_of(draw)


def take_draws(study: Study, answers: Iterable[Answer]) -> None:
    """Answers from another study come with the order in which they were asked there.

    It replaces this study's own order, except for a delivery that was answered here.
    """
    with ANSWERS.editing(study) as saved:
        for new in answers:
            old = saved.get(new.delivery, Answer(*new.delivery, None))
            if new.round and new.weight and new.priority is not None and old.redone is None:
                saved[new.delivery] = old.with_draw_of(new)


def format_answers(answers: Iterable[Answer]) -> str:
    """The answer file: sorted, and without the rows that hold neither an answer nor a draw."""
    kept = (answer for answer in answers if answer.redone is not None or answer.is_drawn)
    return ANSWERS.format({answer.delivery: answer for answer in kept})


def parse_answers(text: str, source: str, known: Iterable[Delivery]) -> dict[Delivery, Answer]:
    """Every row of a CSV about these deliveries, or an error that names the rows refused.

    A row that a review wrote may be about any other delivery, since that is no typing slip.
    """
    spellings = {(id.lower(), line): id for id, line in known}

    def admit(delivery: Delivery, answer: Answer) -> tuple[Delivery, Answer]:
        if id := spellings.get((answer.session_id.lower(), answer.line)):
            return (id, answer.line), replace(answer, session_id=id)
        if answer.is_drawn:
            return delivery, answer
        raise NotInStudy(
            f"no delivery begins at line {answer.line} of session {quoted(answer.session_id)}",
            '`rework sql "from deliveries"` lists the deliveries',
        )

    return ANSWERS.parse(text, source, admit)


def _cells(delivery: Delivery, answer: Answer) -> tuple[object, ...]:
    word = None if answer.redone is None else "yes" if answer.redone else "no"
    by = word and without_name(answer.answered_by)
    return (
        *delivery,
        word,
        by,
        answer.round,
        answer.weight,
        answer.priority,
        word and answer.lines_seen,
    )


def _answer(row: Row) -> tuple[Delivery, Answer] | None:
    redone, round = row.yes_or_no("redone"), row.cells["round"] if row.word("round") else None
    if round and not _ROUND.fullmatch(round):
        raise ValueError(f"round {quoted(round)} is not one that a review writes")
    draw = round, row.decimal("weight"), row.decimal("priority")
    if redone is None and draw == (None, None, None):
        return None  # A sheet that is being filled in.
    id, line = row.cells.get("session_id"), row.whole("line")
    if not id or not line:
        raise ValueError("an answer needs a session_id and a line from 1")
    name = row.cells.get("answered_by") or row.cells.get("labelled_by", "")
    lines_seen = row.whole("lines_seen") or None
    return (id, line), Answer(id, line, redone, without_name(name), *draw, lines_seen)


ANSWERS = KeyedTable[Delivery, Answer](
    "answer",
    answers_path,
    columns=("session_id", "line", "redone", "answered_by", "round", "weight", "priority"),
    required=("session_id", "line", "redone"),
    version=ANSWERS_FORMAT,
    from_row=_answer,
    to_cells=_cells,
    sessions=lambda delivery, _: delivery[:1],
    optional=("lines_seen",),
    agree=lambda one, other: one.redone == other.redone,
)
