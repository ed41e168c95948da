"""Lets a person say that a repeat is none."""

from rework.errors import ReworkError
from rework.review.attaching import find_position
from rework.review.lessons.sayings import Sayings
from rework.review.repeats.points import Point, all_points, dismissals_of
from rework.store.labels.sheet import quoted
from rework.store.lessons import editing_lessons
from rework.study import Study


def dismiss(study: Study, sayings: Sayings, name: str, *, undo: bool = False) -> None:
    """A repeat is named by its words, or by one of its prompts as SESSION:LINE."""
    with editing_lessons(study) as book:
        point = _named(name, all_points(study, sayings, book))
        earlier = dismissals_of(point, book)
        book.dismissed = [each for each in book.dismissed if each not in earlier]
        if not undo:
            book.dismissed.append([prompt.position for prompt in point.prompts])
            if point.marked:
                book.marked.remove(point.marked.position)


def _named(name: str, points: list[Point]) -> Point:
    for point in points:
        if point.words and sorted(point.words.split()) == sorted(name.lower().split()):
            return point
    if ":" not in name:
        raise ReworkError(f"No repeat is named {quoted(name)}; copy the command from the page.")
    holders = {prompt.position: point for point in reversed(points) for prompt in point.prompts}
    holders |= {point.marked.position: point for point in points if point.marked}
    return holders[find_position(name, holders, "prompt of a repeat")]
