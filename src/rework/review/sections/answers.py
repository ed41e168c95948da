"""Every answer that the person gave, each with the buttons that change it."""

from typing import Any

from rework.errors import ReworkError
from rework.review import corrections
from rework.review.operations import Done, Fields
from rework.review.review import Review

_AT_FIRST = 5
_AT_ONCE = 100
_ANSWERS = {"redone": True, "fine": False, "open": None}


def context(review: Review) -> dict[str, Any]:
    return _rows(review, 0, _AT_FIRST)


def lines(review: Review) -> list[str]:
    return []


def answer_rows(review: Review, fields: Fields) -> dict[str, Any]:
    return _rows(review, fields.number("start"), _AT_ONCE)


def _rows(review: Review, start: int, most: int) -> dict[str, Any]:
    """The latest work first."""
    given = sorted(
        review.answered_questions, key=lambda each: each[0].complaint.order, reverse=True
    )
    return {
        "rows": given[start : start + most],
        "end": start + most,
        "total": len(given),
        "redone": sum(redone for _, redone in given),
    }


def change_answer(review: Review, fields: Fields) -> Done:
    key, answer = fields.prompt("complaint").position, fields.text("answer")
    question = next((each for each, _ in review.answered_questions if each.key == key), None)
    if not question or answer not in _ANSWERS:
        raise ReworkError("That answer has been taken back meanwhile, so nothing was changed.")
    undo = corrections.answer(review, question, _ANSWERS[answer])
    return Done("It will be asked again." if answer == "open" else f"Changed to {answer}.", undo)


OPERATIONS = {"change_answer": change_answer}
VIEWS = {"answer_rows": answer_rows}
