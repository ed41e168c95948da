"""Makes, changes and retires lessons, and refuses what would not make one."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from rework.errors import ReworkError
from rework.store.lessons import Lesson, Placement, Position, editing_lessons
from rework.study import Study
from rework.text import printable

MAX_LINE = 500  # Characters. Every session pays for each of them.
MAX_WORDS = 200


def now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)


def as_line(text: str) -> str:
    line = " ".join(printable(text).split())
    if not 0 < len(line) <= MAX_LINE:
        raise ReworkError(
            f"A lesson is one line of 1 to {MAX_LINE} characters; this has {len(line):,}."
        )
    return line


def as_watch(wordings: Sequence[str]) -> list[str]:
    watch = [" ".join(printable(words).replace(",", " ").split()) for words in wordings]
    if not all(0 < len(words) <= MAX_WORDS for words in watch):
        raise ReworkError(f"--watch needs a word or a few, of {MAX_WORDS} characters at most.")
    return list(dict.fromkeys(watch))


def as_moment(day: datetime) -> datetime:
    if not 2000 <= day.year <= 2100:
        raise ReworkError(f"--date is in the year {day.year}; give the day the lesson began.")
    return day.astimezone()


def new_lesson(text: str | None, watch: Sequence[str], day: datetime | None) -> Lesson:
    """It has no number until it is kept."""
    line = "" if text is None else as_line(text)
    return Lesson(0, line, as_watch(watch), as_moment(day) if day else now())


def keep(study: Study, lesson: Lesson) -> None:
    with editing_lessons(study) as book:
        for other in book.active:
            if (other.text, other.watch) == (lesson.text, lesson.watch):
                raise ReworkError(
                    f"That is lesson {other.number} already; `rework lesson edit` changes it."
                )
        lesson.number = max((each.number for each in book.lessons), default=0) + 1
        book.lessons.append(lesson)


def revise(
    study: Study,
    number: int,
    text: str | None,
    watch: Sequence[str],
    day: datetime | None,
    verdicts: Mapping[Position, bool],
) -> Lesson:
    with editing_lessons(study) as book:
        lesson = book.lesson(number)
        if text is not None:
            lesson.text = as_line(text)
        if watch:
            lesson.watch, lesson.words_from = as_watch(watch), None
        if day:
            lesson.added_at = as_moment(day)
        correct(lesson, verdicts)
    return lesson


def correct(lesson: Lesson, verdicts: Mapping[Position, bool]) -> None:
    """Take the person's word on whether single prompts make the point."""
    known = dict.fromkeys(lesson.included, True) | dict.fromkeys(lesson.excluded, False)
    known.update(verdicts)
    lesson.included = sorted(each for each in known if known[each])
    lesson.excluded = sorted(each for each in known if not known[each])


def retire(study: Study, number: int, *, undo: bool = False) -> Lesson:
    with editing_lessons(study) as book:
        lesson = book.lesson(number)
        lesson.retired_at = None if undo else lesson.retired_at or now()
    return lesson


def note_placement(study: Study, number: int, placement: Placement) -> None:
    with editing_lessons(study) as book:
        book.lesson(number).placements.append(placement)
