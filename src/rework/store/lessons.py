"""A person's lessons, and what they said of their repeats. The file is private: it holds text."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from rework.errors import ReworkError, require_format
from rework.files import read_text, write_atomically
from rework.store.forgotten import forgotten_among, refuse_forgotten
from rework.store.keyed import locked
from rework.study import Study

LESSONS_FORMAT = 1

Position = tuple[str, int]  # A session, and the line of a prompt.


class Placement(Struct, forbid_unknown_fields=True):
    """A lesson's line as it was written to a file. Whether it is still there, the file says."""

    file: str
    text: str
    at: datetime
    is_feedback: bool


class Lesson(Struct, forbid_unknown_fields=True):
    number: int
    text: str
    watch: list[str]  # A prompt makes the point if it holds all the words of any one of these.
    added_at: datetime
    retired_at: datetime | None = None
    placements: list[Placement] = []
    included: list[Position] = []  # The person's word on single prompts, whatever they hold.
    excluded: list[Position] = []
    words_from: Position | None = None  # The prompt that `watch` was copied from, if any.

    def __post_init__(self) -> None:
        for moment in (self.added_at, self.retired_at, *(each.at for each in self.placements)):
            if moment and not 1970 < moment.year < 3000:  # Not every system can give its zone.
                raise ValueError(f"Lesson {self.number} has a date in the year {moment.year}")


class LessonBook(Struct, forbid_unknown_fields=True):
    format: int = LESSONS_FORMAT
    lessons: list[Lesson] = []
    marked: list[Position] = []  # "I keep saying this."
    dismissed: list[list[Position]] = []  # A repeat is kept as its prompts, and so without text.

    @property
    def active(self) -> list[Lesson]:
        return [lesson for lesson in self.lessons if not lesson.retired_at]

    def lesson(self, number: int) -> Lesson:
        for lesson in self.lessons:
            if lesson.number == number:
                return lesson
        raise ReworkError(f"There is no lesson {number}; see `rework lesson list`.")

    def session_ids(self) -> set[str]:
        lists = [self.marked, *self.dismissed]
        for lesson in self.lessons:
            lists += [lesson.included, lesson.excluded, list(filter(None, [lesson.words_from]))]
        return {id for positions in lists for id, _ in positions}

    def drop(self, session_ids: set[str]) -> None:
        for lesson in self.lessons:
            if lesson.words_from and lesson.words_from[0] in session_ids:
                lesson.watch, lesson.words_from = [], None
        self.move(lambda position: None if position[0] in session_ids else position)

    def move(self, moved: Callable[[Position], Position | None]) -> None:
        """Follow a changed log. None is for a prompt that is gone."""

        def now(positions: list[Position]) -> list[Position]:
            return list(filter(None, map(moved, positions)))

        self.marked = now(self.marked)
        self.dismissed = list(filter(None, map(now, self.dismissed)))
        for lesson in self.lessons:
            lesson.included, lesson.excluded = now(lesson.included), now(lesson.excluded)
            if source := lesson.words_from:  # Its words must still go if its session is forgotten.
                lesson.words_from = moved(source) or (source[0], 0)


class _Header(Struct):
    format: object = None


def lessons_path(study: Study) -> Path:
    return study.private / "lessons.json"


def read_lessons(study: Study) -> LessonBook:
    path = lessons_path(study)
    if not path.exists():
        return LessonBook()
    text = read_text(path)
    try:
        require_format(str(path), msgspec.json.decode(text, type=_Header).format, LESSONS_FORMAT)
        return msgspec.json.decode(text, type=LessonBook)
    except msgspec.DecodeError as error:
        raise ReworkError(f"{path} is damaged ({error}); correct it.") from None


@contextmanager
def editing_lessons(study: Study) -> Iterator[LessonBook]:
    """The lessons as they are on disk now, under a lock; written back if changed."""
    with locked(study):
        book = read_lessons(study)
        before = msgspec.json.encode(book)
        book.drop(forgotten_among(study, book.session_ids()))
        yield book
        refuse_forgotten(study, book.session_ids())
        if (after := msgspec.json.encode(book)) != before:
            write_atomically(lessons_path(study), msgspec.json.format(after) + b"\n", private=True)


def toggle_mark(study: Study, prompt: Position) -> bool:
    """Say "I keep saying this" of a prompt, or take that back. Gives whether it is marked now."""
    with editing_lessons(study) as book:
        was_marked = prompt in book.marked
        book.marked = sorted(set(book.marked) ^ {prompt})
    return not was_marked


def forget_in_lessons(study: Study, session_ids: Iterable[str]) -> None:
    with editing_lessons(study) as book:
        book.drop(set(session_ids))
