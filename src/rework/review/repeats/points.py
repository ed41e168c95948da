"""The points that a person keeps making: marked by them, suggested by a model, or found."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rework.asking.words import safe
from rework.phrases import Phrases
from rework.review.history import Prompt
from rework.review.lessons.courses import making_point
from rework.review.lessons.proposals import proposals_for
from rework.review.lessons.sayings import Sayings
from rework.review.repeats.finding import FollowUp, Repeat, find_repeats
from rework.review.suggestions.stored import read_suggestions
from rework.store.lessons import LessonBook
from rework.study import Study
from rework.traces.trace import study_phrases


@dataclass(frozen=True)
class Point:
    words: str  # By which it is known; empty if a marked prompt has none to go by.
    prompts: list[Prompt]  # In order of time.
    marked: Prompt | None = None  # Of which the person said "I keep saying this".
    draft: str | None = None  # A model's line for a lesson. None unless a model made the group.

    @property
    def is_marked(self) -> bool:
        return self.marked is not None


def all_points(study: Study, sayings: Sayings, book: LessonBook) -> list[Point]:
    """Likeliest first, and each once."""
    points: list[Point] = []
    found = _found(sayings, study_phrases(study))
    for point in (*_marked(sayings, book), *suggested_points(study, sayings), *found):
        if not any(_is_within(point, other.prompts) for other in points):
            points.append(point)
    return points


def is_settled(point: Point, book: LessonBook, sayings: Sayings) -> bool:
    """Whether the person has dismissed it, or made a lesson of it."""
    if point.draft is not None and any(point.words in lesson.watch for lesson in book.active):
        return True  # Its words need not match most of a model's group.
    taught = (making_point(lesson, sayings) for lesson in book.active)
    return bool(dismissals_of(point, book)) or any(_is_within(point, each) for each in taught)


def dismissals_of(point: Point, book: LessonBook) -> list[list[tuple[str, int]]]:
    """A dismissal holds while the point grows, and whichever of its words come to name it."""
    own = {prompt.position for prompt in point.prompts}
    same = [each for each in book.dismissed if 2 * len(own.intersection(each)) > len(each)]
    return [] if point.marked else same  # Dismissing a marked one takes the mark away.


def _is_within(point: Point, prompts: Sequence[Prompt]) -> bool:
    if point.marked:
        return point.marked in prompts
    return 2 * len(set(point.prompts).intersection(prompts)) > len(point.prompts)


def _marked(sayings: Sayings, book: LessonBook) -> Iterator[Point]:
    for prompt in reversed(sayings.at(book.marked)):
        if best := proposals_for(prompt, sayings, most=1):
            yield Point(best[0].words, best[0].prompts, prompt)
        else:
            yield Point("", [prompt], prompt)


def suggested_points(study: Study, sayings: Sayings) -> Iterator[Point]:
    """Their lines are looked up again, since a session may have been excluded meanwhile."""
    for group in read_suggestions(study).groups:
        prompts = sayings.at(group.prompts)
        if len(prompts) == len(group.prompts):
            yield Point(group.words, prompts, draft=group.draft)


def _found(sayings: Sayings, phrases: Phrases) -> Iterator[Point]:
    found = [
        (repeat, own)
        for own in follow_ups(sayings).values()
        for repeat in find_repeats(list(own), phrases)
    ]
    for repeat, own in sorted(found, key=lambda pair: -pair[0].likelihood()):
        if not _is_secret(repeat):
            yield Point(" ".join(repeat.words), [own[each] for each in repeat.prompts])


def _is_secret(repeat: Repeat) -> bool:
    """A secret that was given in several sessions is known as one only in its sentence."""
    masked = (safe(prompt.text).lower() for prompt in repeat.prompts)
    return not any(all(word in text for word in repeat.words) for text in masked)


def follow_ups(sayings: Sayings) -> dict[str, dict[FollowUp, Prompt]]:
    """What each contributor typed after a session's first prompt, which sets its task."""
    found: dict[str, dict[FollowUp, Prompt]] = defaultdict(dict)
    for prompt in sayings.prompts:
        session = prompt.turn.session
        if not prompt.is_command and prompt is not session.turns[0].prompts[0]:
            found[session.contributor][FollowUp(*prompt.position, prompt.text)] = prompt
    return found
