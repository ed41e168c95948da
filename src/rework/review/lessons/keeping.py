"""Makes, changes and retires lessons. A lesson and its files change together, or not at all."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from rework import changes
from rework.changes import Change, Draft
from rework.errors import ReworkError
from rework.logs.setup import real
from rework.loop.state import State
from rework.review.lessons.placing import Placing
from rework.review.lessons.reach import Audience, Reach, says
from rework.review.lessons.writing import Markdown, as_written
from rework.store.keyed import Position
from rework.store.lessons import Lesson, LessonBook, Placement, editing_lessons
from rework.study import Study
from rework.text import listed, printable

MAX_LINE = 500  # Characters. Every session pays for each of them.
MAX_WORDS = 200
_REASON = "Lesson "  # How the log of changes names ours.


def now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)


def as_line(text: str) -> str:
    line = " ".join(printable(text).split())
    if not 0 < len(line) <= MAX_LINE:
        raise ReworkError(
            f"A lesson is one line of 1 to {MAX_LINE} characters; this has {len(line):,}."
        )
    if not says(f"- {as_written(line)}", line):
        raise ReworkError("That line would be read as code or as a comment; begin it with a word.")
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


def new_lesson(text: str, watch: Sequence[str], day: datetime | None = None) -> Lesson:
    """It has no number until it is kept."""
    added_at, kept_at = as_moment(day) if day else now(), datetime.now().astimezone()
    return Lesson(0, as_line(text), as_watch(watch), added_at, kept_at=kept_at)


def refuse_twin(book: LessonBook, lesson: Lesson) -> None:
    for other in book.active:
        if (other.text, other.watch) == (lesson.text, lesson.watch):
            raise ReworkError(
                f"That is lesson {other.number} already; `rework lesson edit` changes it."
            )


def note_sources(lesson: Lesson, audiences: Sequence[Audience]) -> None:
    """The files that hold the line before we write any. Later edits then erase no relapse."""
    reach = Reach()
    sources = (path for audience in audiences for path in reach.sources(audience, lesson.text))
    lesson.found_in = sorted({str(real(path)) for path in sources})


def keep(study: Study, lesson: Lesson, placing: Placing | None = None) -> Change | None:
    with editing_lessons(study) as book:
        refuse_twin(book, lesson)
        lesson.number = max((each.number for each in book.lessons), default=0) + 1
        book.lessons.append(lesson)
        return _write(lesson, placing) if placing else None


def write(study: Study, number: int, placing: Placing) -> Change | None:
    with editing_lessons(study) as book:
        return _write(followed(book, number), placing)


def followed(book: LessonBook, number: int) -> Lesson:
    if (lesson := book.lesson(number)).retired_at:
        raise ReworkError(
            f"Lesson {number} is retired; `rework lesson retire {number} --undo` takes it up again."
        )
    return lesson


def revise(
    study: Study,
    number: int,
    *,
    text: str | None = None,
    watch: Sequence[str] = (),
    day: datetime | None = None,
    verdicts: Mapping[Position, bool | None] | None = None,
    drafts: Sequence[Draft] = (),
) -> Lesson:
    """A verdict says whether a prompt makes the point; None leaves that to its words again."""
    with editing_lessons(study) as book:
        lesson = book.lesson(number)
        if text is not None and (line := as_line(text)) != lesson.text:
            lesson.former_texts, lesson.text = [*lesson.former_texts, lesson.text], line
        if watch:
            lesson.watch, lesson.words_from = as_watch(watch), None
        if day:
            lesson.added_at = as_moment(day)
        known = {**dict.fromkeys(lesson.included, True), **dict.fromkeys(lesson.excluded, False)}
        judged = {**known, **(verdicts or {})}
        lesson.included = sorted(each for each in judged if judged[each] is True)
        lesson.excluded = sorted(each for each in judged if judged[each] is False)
        if drafts:
            _apply(lesson, drafts, "reworded in")
            feedback = {each.file for each in lesson.placements if each.is_feedback}
            files = (str(draft.path) for draft in drafts)
            lesson.placements += [Placement(f, lesson.text, now(), f in feedback) for f in files]
    return lesson


def replacements(book: LessonBook, number: int, text: str | None) -> list[Draft]:
    """For each file that the line was written to. Without a text, the line is taken out."""
    lesson = book.lesson(number)
    if not text and any(each.text == lesson.text and each is not lesson for each in book.active):
        return []  # Another lesson stands on the same line.
    made = {each.file for other in book.lessons for each in other.placements if each.made_file}
    drafts = []
    for name in dict.fromkeys(each.file for each in lesson.placements):
        placements = [each for each in lesson.placements if each.file == name]
        file = Markdown.of(Path(name))
        changed = (file.replaced(each.text, text) for each in reversed(placements))
        if new := next((each for each in changed if each != file), None):
            is_spent = not new.text.strip() and name in made
            drafts.append(replace(new.draft(), after=None) if is_spent else new.draft())
    return drafts


def retire(study: Study, number: int, drafts: Sequence[Draft] = ()) -> Change | None:
    with editing_lessons(study) as book:
        lesson = book.lesson(number)
        lesson.retired_at = lesson.retired_at or now()
        return _apply(lesson, drafts, "taken out of")


def take_out(lines: Iterable[tuple[str, str]]) -> Iterator[Path]:
    """Remove forgotten lessons' lines from their files. Gives each file that had one."""
    for file, text in sorted(lines):
        with suppress(ReworkError):  # It is then named as one that still has the line.
            draft = Markdown.of(Path(file)).replaced(text, None).draft()
            if draft.before and draft.after != draft.before:
                changes.apply_drafts(State(), [draft], "A forgotten lesson was taken out.")
                yield draft.path


def take_up(study: Study, number: int, change: Change | None = None) -> None:
    """`change` took its line out."""
    with editing_lessons(study) as book:
        book.lesson(number).retired_at = None
        undo(change)


def discard(study: Study, number: int, change: Change | None) -> None:
    """As if it had never been kept. `change` wrote its line."""
    with editing_lessons(study) as book:
        book.lessons.remove(book.lesson(number))
        undo(change)


def undo(change: Change | None) -> None:
    if change:
        changes.undo(State(), change.id)


def digest(drafts: Sequence[Draft]) -> str:
    shown = [(each.path, each.before, each.after) for each in drafts]
    return hashlib.sha256(ascii(shown).encode()).hexdigest()


def undo_latest(*, force: bool) -> Change:
    state = State()
    undone = changes.undone_changes(state)
    for change in reversed(changes.read_changes(state)):
        if change.reason.startswith(_REASON) and change.id not in undone:
            return changes.undo(state, change.id, force=force)
    raise ReworkError("No lesson has changed a file, so there is nothing to undo.")


def _write(lesson: Lesson, placing: Placing) -> Change | None:
    change = _apply(lesson, placing.drafts, "written to")
    for draft in placing.drafts:
        is_feedback, is_new = draft.path == placing.feedback, draft.before is None
        placement = Placement(str(draft.path), lesson.text, now(), is_feedback, True, is_new)
        lesson.placements.append(placement)
    return change


def _apply(lesson: Lesson, drafts: Sequence[Draft], deed: str) -> Change | None:
    if not drafts:
        return None
    names = listed(draft.path.name for draft in drafts)
    return changes.apply_drafts(State(), drafts, f"{_REASON}{lesson.number} was {deed} {names}.")
