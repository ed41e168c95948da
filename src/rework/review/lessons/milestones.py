"""What changed around a person's work: their lessons, instruction and memory files, and models."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Literal

from rework.asking.excerpts import safe
from rework.review import wording
from rework.review.history import Conversation, History, local_time
from rework.review.lessons.reach import on_own_clock
from rework.store.keyed import Position
from rework.store.lessons import Lesson, LessonBook


@dataclass(frozen=True)
class Milestone:
    at: datetime  # On the person's own clock.
    kind: Literal["lesson", "instructions", "memory", "model"]
    title: str  # Fit to show.
    session: Conversation | None = None  # Of a change to a file, with its line of the main thread.
    line: int | None = None
    lines: Sequence[str] = ()  # Those that the change removed and added, each after its sign.

    @property
    def project(self) -> str | None:
        return self.session.project if self.session else None

    @property
    def position(self) -> Position | None:
        return (self.session.session_id, self.line) if self.session and self.line else None


def timeline_of(history: History, book: LessonBook) -> list[Milestone]:
    lessons = (milestone for lesson in book.lessons for milestone in milestones_of(lesson))
    found = [*lessons, *_file_changes(history), *_model_changes(history)]
    return sorted(found, key=lambda milestone: milestone.at)


def milestones_of(lesson: Lesson) -> Iterator[Milestone]:
    name = f"Lesson {lesson.number}"
    yield Milestone(on_own_clock(lesson.added_at), "lesson", f"{name} was added")
    for each in lesson.placements:
        file = wording.name(Path(each.file).name)
        yield Milestone(on_own_clock(each.at), "lesson", f"{name} was written to {file}")
    if lesson.retired_at:
        yield Milestone(on_own_clock(lesson.retired_at), "lesson", f"{name} was retired")


def _file_changes(history: History) -> Iterator[Milestone]:
    for id, session in history.sessions.items():
        for line, seconds, file, is_memory, difference in history.instruction_changes[id]:
            if not (at := local_time(seconds)):
                continue
            lines = [each for each in safe(difference).split("\n") if each[1:].strip()]
            if file is None:
                yield Milestone(at, "instructions", "You opened /memory", session, line)
            elif is_memory:
                title = f"The agent wrote to its memory file {wording.file_names([file])}"
                yield Milestone(at, "memory", title, session, line, lines)
            else:
                title = f"The agent changed {wording.name(file)}"
                yield Milestone(at, "instructions", title, session, line, lines)


def _model_changes(history: History) -> Iterator[Milestone]:
    """Many people switch to and fro, so only a model's first use counts, and a day's main model."""
    responses: dict[tuple[str, date], Counter[str]] = defaultdict(Counter)
    first_uses: dict[tuple[str, date, str], datetime] = {}
    uses = (
        (at, session.client, model, count)
        for id, session in history.sessions.items()
        for model, seconds, count in history.model_uses[id]
        if (at := local_time(seconds))
    )
    for at, client, model, count in sorted(uses):
        responses[client, at.date()][model] += count
        first_uses.setdefault((client, at.date(), model), at)
    seen: set[str] = set()
    main_before: dict[str, str] = {}
    for (client, day), counts in responses.items():
        main = counts.most_common(1)[0][0]
        earlier = main_before.get(client, next(iter(counts)))
        for model in counts:
            at, name = first_uses[client, day, model], wording.name(model)
            if model == main != earlier:
                yield Milestone(at, "model", f"Model: {name}, after {wording.name(earlier)}")
            elif seen and model not in seen:
                yield Milestone(at, "model", f"First use of the model {name}")
            seen.add(model)
        main_before[client] = main
