"""Corrections that a person keeps making: by their own word, or by their model's guess."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from rework.asking.excerpts import safe
from rework.errors import ReworkError
from rework.review.actions.action import (
    Action,
    Remedy,
    how_often,
    minutes_of,
    positions_of,
    sessions_of,
)
from rework.review.history import Prompt
from rework.review.lessons import keeping
from rework.review.lessons.courses import Courses
from rework.review.lessons.sayings import Sayings, is_remark, own_lines
from rework.review.operations import Undo
from rework.review.suggestions.stored import SuggestedGroup
from rework.review.wording import duration
from rework.store.keyed import Position
from rework.store.lessons import LessonBook, editing_lessons
from rework.study import Study
from rework.text import shorten


@dataclass(frozen=True)
class Repeat:
    words: str  # By which its point is known; empty if a marked prompt has none to go by.
    prompts: list[Prompt]  # In order of time.
    marked: Prompt | None = None  # Of which the person said "I keep saying this".
    draft: str | None = None  # A model's line for a lesson. None unless a model made the group.

    def is_within(self, prompts: Sequence[Prompt]) -> bool:
        if self.marked:
            return self.marked in prompts
        return 2 * len(set(self.prompts).intersection(prompts)) > len(self.prompts)

    def dismissals(self, book: LessonBook) -> list[list[Position]]:
        """A dismissal holds while the repeat grows, and whichever words come to name it."""
        own = set(positions_of(self.prompts))
        same = [each for each in book.dismissed if 2 * len(own.intersection(each)) > len(each)]
        return [] if self.marked else same  # Dismissing a marked one takes the mark away.

    def is_settled(self, book: LessonBook, courses: Courses) -> bool:
        """Whether the person has dismissed it, or made a lesson of it."""
        return bool(self.dismissals(book)) or any(
            self.words in lesson.watch or self.is_within(courses.making_point(lesson))
            for lesson in (book.active if self.marked else book.lessons)
        )


def all_repeats(
    sayings: Sayings, book: LessonBook, groups: Sequence[SuggestedGroup]
) -> list[Repeat]:
    """Surest first, and each once."""
    suggested = [
        Repeat(group.words, prompts, draft=group.draft)
        for group in groups
        # A session may have been excluded since the model saw it.
        if sessions_of(prompts := sayings.at(group.prompts)) > 1
    ]
    repeats: list[Repeat] = []
    for repeat in (*_marked(sayings, book, suggested), *suggested):
        if not any(repeat.is_within(other.prompts) for other in repeats):
            repeats.append(repeat)
    return repeats


def _marked(sayings: Sayings, book: LessonBook, suggested: list[Repeat]) -> Iterator[Repeat]:
    for prompt in reversed(sayings.at(book.marked)):
        if group := next((each for each in suggested if prompt in each.prompts), None):
            yield Repeat(group.words, group.prompts, prompt, group.draft)
        else:
            words = sayings.words_for(prompt)
            holders = filter(is_remark, sayings.holding([words]) if words else [])
            yield Repeat(words, sayings.at(positions_of([prompt, *holders])), prompt)


def dismiss(study: Study, repeat: Repeat, *, undo: bool = False) -> Undo:
    with editing_lessons(study) as book:
        earlier = repeat.dismissals(book)
        book.dismissed = [each for each in book.dismissed if each not in earlier]
        marks = [each for each in book.marked if repeat.marked and each == repeat.marked.position]
        if not undo:
            book.dismissed.append(positions_of(repeat.prompts))
            book.marked = [each for each in book.marked if each not in marks]

    def show_again() -> None:
        with editing_lessons(study) as book:
            own = positions_of(repeat.prompts)
            book.dismissed = [each for each in book.dismissed if each != own]
            book.marked = sorted({*book.marked, *marks})

    return show_again


def action_for(repeat: Repeat, study: Study, courses: Courses) -> Action:
    source, prompts = repeat.marked or repeat.prompts[-1], repeat.prompts
    said = shorten(safe(own_lines(source.text)).strip() or safe(source.text), 300)
    line = repeat.draft or f"Do not make me say this again: “{said}”"
    if repeat.marked and repeat.draft is None:
        others = f" The others only share “{safe(repeat.words)}” with it." * (len(prompts) > 1)
        basis = f"Your own “I keep saying this”, of the first prompt here.{others}"
    else:
        basis = "Your model's guess that these make one point. Each was looked up in the logs."
    minutes = minutes_of(prompts)
    speaker = courses.history.whose.speaker(source.turn.session.contributor)
    return Action(
        "repeat",
        f"Make it a lesson: {shorten(repeat.draft or f'“{said}”', 110)}",
        prompts,
        minutes,
        minutes,
        f"{speaker} said this {how_often(prompts)}. "
        f"The turns that followed took {duration(minutes)}.",
        basis,
        [partial(lesson_remedy, study, courses, line, repeat.words, prompts, source)],
        partial(dismiss, study, repeat),
        [source, *(each for each in reversed(prompts) if each is not source)],
        [repeat.words] if repeat.words else [],
    )


def lesson_remedy(
    study: Study,
    courses: Courses,
    line: str,
    words: str,
    prompts: Sequence[Prompt],
    source: Prompt | None,
) -> Remedy:
    """The line and its words are drawn from `source`, unless the person typed them."""
    lesson = keeping.new_lesson(line, words.split("|") if words else [])
    # A prompt in other words counts too, since it is what the person saw and agreed to.
    lesson.included = positions_of(prompts)
    lesson.words_from = lesson.text_from = source.position if source else None
    placing = courses.placer(prompts).place(lesson.text)

    def apply() -> Undo:
        if not lesson.watch:
            raise ReworkError("Give a word or two by which you will know the point again.")
        keeping.note_sources(lesson, placing.audiences)
        change = keeping.keep(study, lesson, placing)
        return partial(keeping.discard, study, lesson.number, change)

    return Remedy(
        "Add this line" if placing.drafts else "Follow it",
        f"The line goes to {placing.clients} in each new session. Reviews show if the point recurs."
        if placing.drafts
        else f"The line goes to {placing.clients} already. Reviews show if the point recurs.",
        placing.drafts,
        apply,
        placing.notes,
        lesson,
    )
