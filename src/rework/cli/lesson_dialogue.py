"""What `rework lesson` shows of past prompts, and how it settles a lesson's words."""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

import click
from msgspec.structs import replace

from rework.cli.ingest import reading, tell_unread
from rework.cli.output import say, warn
from rework.errors import ReworkError
from rework.review import wording
from rework.review.attaching import find_position
from rework.review.history import History, Prompt
from rework.review.lessons import keeping, telling
from rework.review.lessons.courses import Courses, making_point
from rework.review.lessons.proposals import proposals_for, related_to
from rework.review.repeats.points import Point, suggested_points
from rework.store.ingest import catch_up
from rework.store.lessons import Lesson, read_lessons
from rework.study import Study
from rework.text import plural

Answer = TypeVar("Answer")

_SHOWN = 12  # The latest prompts, while words are being chosen.
_WIDTH = 90


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


class Dialogue:
    """Without a terminal it asks nothing, and takes silence for a no."""

    def __init__(self, study: Study, *, has_yes: bool) -> None:
        self.study, self.has_yes = study, has_yes
        self.can_ask = has_terminal()

    @cached_property
    def history(self) -> History:
        with reading(meanwhile="duckdb") as progress:
            tell_unread(catch_up(self.study, progress=progress, notify=warn))
        return History(self.study)

    @cached_property
    def courses(self) -> Courses:
        return Courses(self.history)

    def lesson(self, number: int) -> Lesson:
        return read_lessons(self.study).lesson(number)

    def prompt_at(self, reference: str) -> Prompt:
        prompts = self.history.prompts
        return prompts[find_position(reference, prompts, "prompt")]

    def ask(
        self, question: str, read: Callable[[str], Answer], default: str | None = None
    ) -> Answer:
        """Until `read` takes the answer."""
        while True:
            try:
                return read(click.prompt(question, default, show_default=bool(default)))
            except ReworkError as error:
                warn(str(error))

    def ask_line(self, lesson: Lesson) -> str:
        point = self._suggested(lesson)
        if draft := point.draft if point else None:
            say("A model drafted the line in brackets. Enter takes it; or type your own.")
        return self.ask("The lesson, as one line for the agent", keeping.as_line, draft or None)

    def _suggested(self, lesson: Lesson) -> Point | None:
        """The group of prompts that a model knows by the lesson's words."""
        points = suggested_points(self.study, self.courses.sayings)
        return next((point for point in points if point.words in lesson.watch), None)

    def agrees(self, question: str) -> bool:
        return self.has_yes or (self.can_ask and click.confirm(question))

    def settle_words(self, lesson: Lesson, source: Prompt | None) -> None:
        """Show the prompts that the words match, until the person is content with them."""
        is_given = bool(lesson.text and lesson.watch)
        if source:
            say(f"On {wording.day(source.said_at)} you said: {wording.said(source, 400)}\n")
            lesson.included = [source.position]
        if source and not lesson.watch:
            self._choose_words(lesson, source)
        elif not lesson.watch:
            lesson.watch = self.ask("The words by which you know its point", _as_watch)
        if is_given or not self.can_ask:
            self._show_matches(lesson)
            return
        question = "Enter if that is right; numbers to tick or untick; or other words"
        while True:
            listed = self._show_matches(lesson)
            if not (answer := self.ask(question, _as_watch, "")):
                return
            if chosen := _picked(answer[0], listed):
                making = making_point(lesson, self.courses.sayings)
                keeping.correct(lesson, {each.position: each not in making for each in chosen})
            else:
                lesson.watch, lesson.words_from = answer, None

    def _choose_words(self, lesson: Lesson, source: Prompt) -> None:
        proposals = proposals_for(source, self.courses.sayings)
        if not proposals and not self.can_ask:
            raise ReworkError("That prompt has no telling word; name the point with --watch WORDS.")
        answer = ["1"]
        if self.can_ask:
            for number, each in enumerate(proposals, 1):
                say(f"  {number}  {each.words}  ({plural(len(each.prompts), 'prompt')})")
            question = "Watch for which? Give numbers, or words of your own"
            answer = self.ask(question, _as_watch, "1" if proposals else None)
        if chosen := _picked(answer[0], proposals):
            lesson.watch, lesson.words_from = [each.words for each in chosen], source.position
        else:
            lesson.watch = answer

    def _show_matches(self, lesson: Lesson) -> list[Prompt]:
        """Gives the prompts as they are numbered. One that is unticked keeps its number."""
        sayings = self.courses.sayings
        making = making_point(lesson, sayings)
        by_words = replace(lesson, included=[], excluded=[])
        matches = making_point(by_words, sayings)[-_SHOWN:]
        listed: dict[Prompt, Sequence[str]] = dict.fromkeys(matches, lesson.watch)
        for proposal in related_to(by_words, sayings):
            listed |= dict.fromkeys(proposal.prompts, (proposal.words,))
        if point := self._suggested(lesson):
            listed |= dict.fromkeys(point.prompts, lesson.watch)
        count = plural(len(making), "past prompt")
        latest = f"; these are the latest {_SHOWN}" if len(making) > _SHOWN else ""
        say(f"\nThe lesson {telling.watched(lesson)}. It counts {count}{latest}.")
        for number, (prompt, watch) in enumerate(listed.items(), 1):
            if number == len(matches) + 1:
                say("Perhaps the same point in other words:")
            say(f"{number:>3} [{'x' if prompt in making else ' '}]{_row(prompt, watch)}")
        return list(listed)

    def show_course(self, lesson: Lesson) -> None:
        course = self.courses.of(lesson)
        say(f"Lesson {lesson.number}: {telling.line_of(lesson)}\nIt {telling.watched(lesson)}.")
        for standing in course.standings:
            say(f"It is in {standing.file}.")
        say(f"Before {course.added_at:%Y-%m-%d}: {telling.tally(course.before)}.")
        _list(course.before.prompts, lesson.watch)
        say(f"Since: {telling.tally(course.since)}.")
        _list(course.since.prompts, lesson.watch)
        if course.is_recurring:
            say(f"{telling.alarm(course)} {telling.next_step(course)}")
        if related := related_to(lesson, self.courses.sayings):
            say("Not counted, but perhaps the same point (`rework lesson edit --include`):")
            for proposal in related:
                _list(proposal.prompts, [proposal.words])


def _as_watch(answer: str) -> list[str]:
    """A bar parts two wordings."""
    return keeping.as_watch(answer.split("|")) if answer else []


def _picked(answer: str, choices: Sequence[Answer]) -> list[Answer]:
    """Nothing, unless the answer is all numbers from the list."""
    offered = {str(number): each for number, each in enumerate(choices, 1)}
    numbers = dict.fromkeys(answer.split())
    return [offered[number] for number in numbers] if numbers.keys() <= offered.keys() else []


def _list(prompts: Sequence[Prompt], watch: Sequence[str]) -> None:
    for prompt in prompts:
        say(_row(prompt, watch))


def _row(prompt: Prompt, watch: Sequence[str]) -> str:
    day, reference = wording.day(prompt.said_at), wording.reference(prompt)
    return f"  {day:>6}  {reference:<13} {telling.excerpt(prompt, watch, _WIDTH)}"
