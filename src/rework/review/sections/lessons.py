"""Did it change? Each lesson and each other change, with what it aimed at, before and since."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from rework.errors import ReworkError
from rework.review.actions.action import take_back
from rework.review.actions.advice import Followed
from rework.review.history import Prompt
from rework.review.lessons import courses, keeping
from rework.review.lessons.courses import Course
from rework.review.lessons.milestones import Milestone, milestones_of
from rework.review.operations import Done, Fields
from rework.review.review import Review
from rework.text import shorten

_OPEN = 3  # Cards; the others are folded.
_ROWS = 60  # The latest of a lesson's timeline.


@dataclass(frozen=True)
class Card:
    course: Course
    rows: list[Prompt | Milestone]
    untold: int
    related: dict[Prompt, str]
    unworded: int  # Earlier prompts that count although they lack the words.


def context(review: Review) -> dict[str, Any]:
    cards = [_card(each, review) if isinstance(each, Course) else each for each in _ordered(review)]
    return {"cards": cards[:_OPEN], "folded": cards[_OPEN:], "courses": courses}


def lines(review: Review) -> list[str]:
    return [
        f"Lesson {each.lesson.number}, “{shorten(each.line, 40)}”: {each.verdict}"
        if isinstance(each, Course)
        else f"{each.aim}: since, {each.since.tally}; before, {each.before.tally}."
        for each in _ordered(review)[:_OPEN]
    ]


def as_json(review: Review) -> list[dict[str, Any]]:
    return [
        {
            "number": course.lesson.number,
            "text": course.lesson.text,
            "watch": course.lesson.watch,
            "added_at": course.lesson.added_at.isoformat(),
            "before": [prompt.as_json() for prompt in course.before.prompts],
            "since": [prompt.as_json() for prompt in course.since.prompts],
            "sessions_before": len(course.before.sessions),
            "sessions_since": len(course.since.sessions),
            "files": [str(carrier.file) for carrier in course.carriers],
            "relapses": [prompt.as_json() for prompt in course.relapses],
            "is_recurring": course.is_recurring,
        }
        for course in review.advice.lessons
    ]


def judge(review: Review, fields: Fields) -> Done:
    """Say whether one prompt makes a lesson's point."""
    lesson = review.advice.book.lesson(fields.number("lesson"))
    position, counts = fields.prompt("prompt").position, bool(fields.number("counts"))
    before = position in lesson.included or (False if position in lesson.excluded else None)
    revise = partial(keeping.revise, review.study, lesson.number)
    revise(verdicts={position: counts})
    message = "It counts now." if counts else "It no longer counts."
    return Done(message, partial(revise, verdicts={position: before}))


def watch(review: Review, fields: Fields) -> Done:
    lesson = review.advice.book.lesson(fields.number("lesson"))
    revise = partial(keeping.revise, review.study, lesson.number)
    revise(watch=fields.text("words").split("|"))
    return Done("Counted anew.", partial(revise, watch=lesson.watch))


def placing(review: Review, fields: Fields) -> dict[str, Any]:
    course = _course(review, fields)
    placed = review.advice.courses.placer(course.prompts).place(course.lesson.text)
    return {"lesson": course.lesson, "placing": placed, "shown": keeping.digest(placed.drafts)}


def write(review: Review, fields: Fields) -> Done:
    view = placing(review, fields)
    if view["shown"] != fields.text("shown"):
        raise ReworkError("That file has changed meanwhile, so nothing was written; look again.")
    change = keeping.write(review.study, view["lesson"].number, view["placing"])
    return Done(f"{view['placing'].clients} will be sent the line.", partial(keeping.undo, change))


def retire(review: Review, fields: Fields) -> Done:
    lesson = _course(review, fields).lesson
    drafts = keeping.replacements(review.advice.book, lesson.number, None)
    change = keeping.retire(review.study, lesson.number, drafts)
    message = "Retired, and its line taken out." if change else "Retired. No file was changed."
    return Done(message, partial(keeping.take_up, review.study, lesson.number, change))


def revert(review: Review, fields: Fields) -> Done:
    for decision in (each.decision for each in review.advice.followed):
        if decision and decision.key == fields.text("decision"):
            take_back(review.study, decision)
            return Done("Undone.")
    raise ReworkError("That has been undone already.")


OPERATIONS = {"judge": judge, "watch": watch, "write": write, "retire": retire, "revert": revert}
VIEWS = {"placing": placing}


def _course(review: Review, fields: Fields) -> Course:
    advice = review.advice
    return advice.courses.of(keeping.followed(advice.book, fields.number("lesson")))


def _ordered(review: Review) -> list[Course | Followed]:
    """Relapses first, and then the latest change."""
    found: list[Course | Followed] = [*review.advice.lessons, *review.advice.followed]
    return sorted(
        found,
        key=lambda e: (e.is_recurring, e.added_at) if isinstance(e, Course) else (False, e.at),
        reverse=True,
    )


def _card(course: Course, review: Review) -> Card:
    prompts = course.prompts
    start = min([course.added_at, *(prompt.order[0] for prompt in prompts[:1])])
    projects = {None, *(prompt.turn.session.project for prompt in prompts)}
    around = [
        each
        for each in review.advice.timeline
        if each.kind != "lesson" and each.at >= start and each.project in projects
    ]
    rows: list[Prompt | Milestone] = [*milestones_of(course.lesson), *around, *prompts]
    rows.sort(key=_moment)
    related = review.advice.courses.related_to(course.lesson)
    unworded = set(course.before.prompts) - set(review.sayings.holding(course.lesson.watch))
    return Card(course, rows[-_ROWS:], len(rows[:-_ROWS]), related, len(unworded))


def _moment(row: Prompt | Milestone) -> datetime:
    return row.at if isinstance(row, Milestone) else row.order[0]
