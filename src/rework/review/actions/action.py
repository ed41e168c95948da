"""A thing to do: its evidence, and the drafted changes that would do it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from rework import changes
from rework.changes import Change, Draft
from rework.loop.state import State
from rework.review.history import Prompt
from rework.review.lessons import keeping
from rework.review.lessons.courses import times
from rework.review.operations import Undo
from rework.store.keyed import Position
from rework.store.lessons import Decision, Lesson, editing_lessons
from rework.study import Study
from rework.text import plural

Kind = Literal["retyped", "repeat", "context", "second_attempt"]


@dataclass(frozen=True)
class Remedy:
    caption: str  # Of the button that applies it.
    effect: str  # What is true once it is applied.
    drafts: Sequence[Draft]
    apply: Callable[[], Undo]
    notes: Sequence[str] = ()
    lesson: Lesson | None = None  # Which the person may word differently.
    to_copy: str = ""

    @property
    def digest(self) -> str:
        """Only a change that was shown is applied."""
        return keeping.digest(self.drafts)


@dataclass(frozen=True)
class Action:
    kind: Kind
    title: str
    prompts: list[Prompt]  # In order of time.
    minutes: float  # What those turns took. It is no saving.
    weight: float  # The minutes by which it ranks.
    evidence: str
    basis: str  # What the advice rests on.
    remedies: Sequence[Callable[[], Remedy]]  # The best first. Each may refuse.
    dismiss: Callable[[], Undo]
    quoted: Sequence[Prompt] = ()
    watch: Sequence[str] = ()  # The words to mark in those.

    @property
    def key(self) -> str:
        """By which the page names it."""
        return ":".join([self.kind, *(f"{id}:{n}" for id, n in positions_of(self.prompts[:1]))])


def positions_of(prompts: Sequence[Prompt]) -> list[Position]:
    return [prompt.position for prompt in prompts]


def minutes_of(prompts: Sequence[Prompt]) -> float:
    """Of the turns that they began. A turn that one only broke into was other work."""
    return sum(prompt.turn.minutes for prompt in prompts if not prompt.is_mid_turn)


def sessions_of(prompts: Sequence[Prompt]) -> int:
    return len({prompt.turn.session for prompt in prompts})


def how_often(prompts: Sequence[Prompt]) -> str:
    return f"{times(len(prompts))}, in {plural(sessions_of(prompts), 'session')}"


def decide(
    study: Study,
    kind: Literal["retyped", "context", "second_attempt"],
    prompts: Sequence[Prompt] = (),
    change: Callable[[], Change | None] | None = None,
    files: Sequence[str] = (),
) -> Undo:
    """Make an action's change, and keep that it was taken. Without one, it is dismissed."""
    with editing_lessons(study) as book:
        made = change() if change else None
        decision = Decision(kind, positions_of(prompts), keeping.now(), bool(change), list(files))
        decision.change = made.id if made else None
        book.decisions.append(decision)
    return lambda: take_back(study, decision)


def take_back(study: Study, decision: Decision) -> None:
    with editing_lessons(study) as book:
        if decision.change and decision.change not in changes.undone_changes(State()):
            changes.undo(State(), decision.change)
        book.decisions = [each for each in book.decisions if each != decision]
