"""Each lesson, with the times that its point came up and what else changed meanwhile."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rework.review.history import Prompt
from rework.review.lessons import telling
from rework.review.lessons.courses import Course
from rework.review.lessons.proposals import Proposal, related_to
from rework.review.lessons.timeline import Milestone, milestones_of
from rework.review.review import Review
from rework.text import shorten

_OPEN = 24  # Rows of a lesson's timeline; the earlier ones are folded.
_FOLDED = 200
_IN_TERMINAL = 3


@dataclass(frozen=True)
class Card:
    course: Course
    latest: list[Prompt | Milestone]
    earlier: list[Prompt | Milestone]
    untold: int
    related: list[Proposal]


def context(review: Review) -> dict[str, Any]:
    return {
        "cards": [_card(course, review) for course in _urgent_first(review)],
        "telling": telling,
    }


def lines(review: Review) -> list[str]:
    return [
        f"Lesson {course.lesson.number}, “{shorten(telling.line_of(course.lesson), 40)}”: "
        + (
            telling.alarm(course)
            if course.is_recurring
            else f"since, {telling.tally(course.since)}."
        )
        for course in _urgent_first(review)[:_IN_TERMINAL]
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
            "sessions_before": course.before.sessions,
            "sessions_since": course.since.sessions,
            "files": [str(standing.file) for standing in course.standings],
            "relapses": [prompt.as_json() for prompt in course.relapses],
            "is_recurring": course.is_recurring,
        }
        for course in review.lessons
    ]


def _urgent_first(review: Review) -> list[Course]:
    return sorted(review.lessons, key=lambda each: (not each.is_recurring, -each.lesson.number))


def _card(course: Course, review: Review) -> Card:
    prompts = course.prompts
    start = min([course.added_at, *(prompt.order[0] for prompt in prompts[:1])])
    projects = {None, *(prompt.turn.session.project for prompt in prompts)}
    around = [
        each
        for each in review.timeline
        if each.kind != "lesson" and each.at >= start and each.project in projects
    ]
    rows: list[Prompt | Milestone] = [*milestones_of(course.lesson), *around, *prompts]
    rows.sort(key=_moment)
    earlier = rows[:-_OPEN]
    related = related_to(course.lesson, review.sayings)
    return Card(course, rows[-_OPEN:], earlier[-_FOLDED:], len(earlier[:-_FOLDED]), related)


def _moment(row: Prompt | Milestone) -> datetime:
    return row.at if isinstance(row, Milestone) else row.order[0]
