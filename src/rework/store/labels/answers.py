"""Answers about deliveries: was it redone? They hold no text, so data/answers.csv is committed."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path

from rework.errors import require_format
from rework.files import write_atomically
from rework.store.forgotten import forgotten_among, refuse_forgotten
from rework.store.labels.files import locked
from rework.store.labels.label import UNKNOWN, without_name
from rework.store.labels.sheet import Row, quoted, read_sheet, refuse_rows, rows_of, to_csv
from rework.study import Study

ANSWERS_FORMAT = 1
ANSWERS_FILE = "answers.csv"
REQUIRED = ("session_id", "line", "redone")

Delivery = tuple[str, int]  # Its session, and the line of the prompt that began it.

_WORDS = dict.fromkeys(("yes", "y", "true", "1", "1.0"), True) | dict.fromkeys(
    ("no", "n", "false", "0", "0.0"), False
)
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

    @property
    def delivery(self) -> Delivery:
        return self.session_id, self.line

    @property
    def is_drawn(self) -> bool:
        return (self.round, self.weight, self.priority) != (None, None, None)

    def with_draw_of(self, other: "Answer") -> "Answer":
        return replace(self, round=other.round, weight=other.weight, priority=other.priority)


COLUMNS = (*(field.name for field in fields(Answer)), "format")


def answers_path(study: Study) -> Path:
    return study.data / ANSWERS_FILE


def read_answers(study: Study) -> dict[Delivery, Answer]:
    return _remembered(study, read_answer_file(answers_path(study)))


def _remembered(study: Study, answers: Mapping[Delivery, Answer]) -> dict[Delivery, Answer]:
    gone = forgotten_among(study, {id for id, _ in answers})  # Git can bring their rows back.
    return {delivery: one for delivery, one in answers.items() if one.session_id not in gone}


def read_answer_file(path: Path, name: str | None = None) -> dict[Delivery, Answer]:
    """Nothing, if there is no such file. Messages call it `name`."""
    text = read_sheet(path) if path.exists() else ""
    return parse_answers(text, name or str(path)) if text.strip() else {}


def save_answers(study: Study, answers: Iterable[Answer]) -> int:
    """Add or replace these answers; `redone=None` takes one back. A saved draw is kept.

    Gives the number of answers that were reversed.
    """
    reversals = 0
    with _editing(study) as saved:
        for answer in answers:
            old = saved.get(answer.delivery, answer)
            saved[answer.delivery] = answer.with_draw_of(old) if old.is_drawn else answer
            reversals += {old.redone, answer.redone} == {True, False}
    return reversals


def save_draws(study: Study, draws: Iterable[Answer]) -> None:
    """Add or replace the round, weight and priority of these deliveries. An answer is kept."""
    with _editing(study) as saved:
        for draw in draws:
            saved[draw.delivery] = saved.get(draw.delivery, draw).with_draw_of(draw)


def remove_answers(study: Study, session_ids: Iterable[str]) -> None:
    ids = set(session_ids)
    with _editing(study) as saved:
        for delivery in [delivery for delivery in saved if delivery[0] in ids]:
            del saved[delivery]


@contextmanager
def _editing(study: Study) -> Iterator[dict[Delivery, Answer]]:
    """The answers as they are on disk now, under a lock; written back if changed."""
    with locked(study):
        old = read_answer_file(answers_path(study))
        answers = _remembered(study, old)
        yield answers
        refuse_forgotten(study, {id for id, _ in answers})
        if answers != old:
            text = format_answers(answers.values())
            parse_answers(text, "The new answers")  # What could not be read again is not written.
            write_atomically(answers_path(study), text)


def format_answers(answers: Iterable[Answer]) -> str:
    """The answer file: sorted, and without the rows that hold neither an answer nor a draw."""
    kept = (answer for answer in answers if answer.redone is not None or answer.is_drawn)
    return to_csv(COLUMNS, map(_cells, sorted(kept, key=lambda answer: answer.delivery)))


def _cells(answer: Answer) -> tuple[object, ...]:
    id, line, redone, answered_by, *draw = vars(answer).values()
    given = ("", "") if redone is None else ("yes" if redone else "no", without_name(answered_by))
    return id, line, *given, *draw, ANSWERS_FORMAT


def parse_answers(
    text: str, source: str, known: Iterable[Delivery] | None = None
) -> dict[Delivery, Answer]:
    """Every row of a CSV, or an error that names the rows refused. With `known`, only those."""
    spellings = {(id.lower(), line): id for id, line in known or ()}
    answers: dict[Delivery, Answer] = {}
    refusals = []
    for row in rows_of(text, source, REQUIRED):
        try:
            if (answer := _answer(row, source)) is None:
                continue
            if known is not None:
                answer = _of_known_delivery(answer, spellings)
            if answers.setdefault(answer.delivery, answer).redone != answer.redone:
                raise ValueError("it contradicts an earlier row for the same delivery")
        except ValueError as error:
            refusals.append(f"row {row.number}: {error}")
    if refusals:
        mend = "correct that and try again"
        if any("no delivery" in refusal for refusal in refusals):
            mend = '`rework sql "from deliveries"` lists the deliveries'
        raise refuse_rows(source, refusals, f"No answer was taken; {mend}")
    return answers


def _of_known_delivery(answer: Answer, spellings: Mapping[Delivery, str]) -> Answer:
    if id := spellings.get((answer.session_id.lower(), answer.line)):
        return replace(answer, session_id=id)
    session = quoted(answer.session_id)
    raise ValueError(f"no delivery begins at line {answer.line} of session {session}")


def _answer(row: Row, source: str) -> Answer | None:
    row.require_whole()
    if (version := row.whole("format")) is not None:
        require_format(f"{source}, row {row.number},", version, ANSWERS_FORMAT)
    word, round = row.word("redone"), row.cells["round"] if row.word("round") else None
    if word and word not in _WORDS:
        raise ValueError(f"redone {quoted(word)} is neither yes nor no")
    if round and not _ROUND.fullmatch(round):
        raise ValueError(f"round {quoted(round)} is not one that a review writes")
    draw = round, _decimal(row, "weight"), _decimal(row, "priority")
    if not word and draw == (None, None, None):
        return None  # A sheet that is being filled in.
    id, line = row.cells.get("session_id"), row.whole("line")
    if not id or not line:
        raise ValueError("an answer needs a session_id and a line from 1")
    name = row.cells.get("answered_by") or row.cells.get("labelled_by", "")
    return Answer(id, line, _WORDS.get(word), without_name(name), *draw)


def _decimal(row: Row, column: str) -> float | None:
    if not (word := row.word(column)):
        return None
    try:
        if not math.isnan(value := float(word.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise ValueError(f"{column} {quoted(word)} is not a number")
