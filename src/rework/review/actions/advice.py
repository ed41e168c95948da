"""The few things that a review advises, and what became of the changes that were made."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rework import changes
from rework.errors import ReworkError
from rework.loop.state import State
from rework.review.actions import attempts, context, repeats, retyped
from rework.review.actions.action import Action, positions_of, sessions_of
from rework.review.actions.context import Contexts
from rework.review.actions.repeats import Repeat
from rework.review.history import Prompt
from rework.review.lessons.courses import Course, Courses, Span
from rework.review.lessons.milestones import Milestone, timeline_of
from rework.review.lessons.reach import on_own_clock
from rework.store.lessons import Decision, read_lessons

if TYPE_CHECKING:
    from rework.review.review import Review

MOST_ACTIONS = 3


@dataclass(frozen=True)
class Followed:
    """A change other than a lesson, and how much there was of what it aimed at."""

    title: str
    aim: str  # What is counted. It holds none of the person's words.
    at: datetime
    before: Span | Contexts
    since: Span | Contexts
    decision: Decision | None  # None if the change was not made from the page.
    remark: str = ""


class Advice:
    def __init__(self, review: "Review") -> None:
        self._review, self._study = review, review.study
        self.book = read_lessons(review.study)
        self.courses = Courses(review.history, review.covers)

    @property
    def paths(self) -> list[Path]:
        """The person's files that it rests on. Once one changes, it is out of date."""
        made = (Path(file) for each in self.book.decisions for file in each.files)
        return [*self.courses.reach.disk.paths, context.notice_file(), *made]

    @cached_property
    def actions(self) -> list[Action]:
        """The weightiest first. The person's own habits keep a place before general findings."""
        firsts = [
            next((a for a in self.offered if a.kind == k), None) for k in ("repeat", "retyped")
        ]
        by_weight = sorted(self.offered, key=lambda action: -action.weight)
        keys = list(dict.fromkeys(each.key for each in (*filter(None, firsts), *by_weight)))
        return [action for action in by_weight if action.key in keys[:MOST_ACTIONS]]

    @cached_property
    def offered(self) -> list[Action]:
        """Each kind's surest first."""
        found = [repeats.action_for(each, self._study, self.courses) for each in self.repeats]
        found += sorted(self._retyped(), key=lambda action: -action.weight)
        if not self._is_dismissed("context"):
            found += filter(None, [context.action_for(self._review.deliveries, self._study)])
        if not self._is_dismissed("second_attempt"):
            briefed = {at for each in self._decisions("second_attempt") for at in each.prompts}
            found += filter(None, [attempts.action_for(self._review, briefed)])
        return found

    @cached_property
    def repeats(self) -> list[Repeat]:
        """Less those that the person has dismissed, or made a lesson of."""
        groups = self._review.suggestions.groups
        return [
            repeat
            for repeat in repeats.all_repeats(self.courses.sayings, self.book, groups)
            if any(self._review.covers(prompt.turn) for prompt in repeat.prompts)
            and not repeat.is_settled(self.book, self.courses)
        ]

    @cached_property
    def contexts(self) -> Contexts:
        return Contexts.of(self._review.deliveries)

    @cached_property
    def lessons(self) -> list[Course]:
        return list(map(self.courses.of, self.book.active))

    @cached_property
    def followed(self) -> list[Followed]:
        found = [*self._skills(), *self._notice(), *self._briefs()]
        return sorted(found, key=lambda each: each.at, reverse=True)

    @cached_property
    def timeline(self) -> list[Milestone]:
        focus = self._review.focus
        return [
            each
            for each in timeline_of(self._review.history, self.book)
            if (focus.since or each.at.date()) <= each.at.date() <= (focus.until or each.at.date())
            if not each.session or focus.project in (None, each.session.project_name)
        ]

    def counts(self) -> list[str]:
        """For the weekly notice, which may leave this machine, and so with no text."""
        rows: list[tuple[str, Span | Contexts, Span | Contexts]] = [
            (f"The point of lesson {each.lesson.number}", each.before, each.since)
            for each in self.lessons
        ]
        rows += [(each.aim, each.before, each.since) for each in self.followed]
        return [f"{aim}. Since: {new.tally}. Before: {old.tally}." for aim, old, new in rows]

    def _retyped(self) -> Iterator[Action]:
        settled = [
            *(each.prompts for each in self.repeats if each.draft),
            *map(self.courses.making_point, self.book.active),
        ]
        decided = [
            each for each in self._decisions("retyped") if not each.is_taken or _stands(each)
        ]
        for request in retyped.retyped_requests(self.courses.sayings):
            prompts = [each for each in request.prompts if self._review.covers(each.turn)]
            is_settled = any(_is_about(each, request.prompts) for each in decided) or any(
                2 * len(set(request.prompts).intersection(each)) > len(request.prompts)
                for each in settled
            )
            if sessions_of(prompts) >= retyped.MIN_SESSIONS and not is_settled:
                yield retyped.action_for(request, prompts, self._study, self.courses)

    def _skills(self) -> Iterator[Followed]:
        sayings = self.courses.sayings
        for decision in filter(_stands, self._decisions("retyped")):
            requests = retyped.retyped_requests(sayings)
            alike = (r.prompts for r in requests if _is_about(decision, r.prompts))
            typed = set(sayings.at(decision.prompts)).union(*alike)
            name, at = Path(decision.files[0]).parent.name, on_own_clock(decision.at)
            calls = {p for p in self.courses.said if retyped.is_call(name, p.text)}
            uses = Span.around(at, self.courses.said, calls)[1]
            yield Followed(
                f"The skill {name}",
                "A request that became a skill, typed out",
                at,
                *Span.around(at, self.courses.said, typed - calls),
                decision,
                f"Since then you called the skill {uses.tally}." if uses.sessions else "",
            )

    def _notice(self) -> Iterator[Followed]:
        decision = next((each for each in self._decisions("context")[::-1] if each.is_taken), None)
        if context.has_notice() and (moment := decision.at if decision else _notice_turned_on()):
            at, deliveries = on_own_clock(moment), self._review.deliveries
            before = Contexts.of(turn for turn in deliveries if turn.order[0] < at)
            since = Contexts.of(turn for turn in deliveries if turn.order[0] >= at)
            yield Followed(
                "The context notice", "Work in a large context", at, before, since, decision
            )

    def _briefs(self) -> Iterator[Followed]:
        for decision in [each for each in self._decisions("second_attempt") if each.is_taken][-1:]:
            again = {p for each in self._review.episodes for p in attempts.returns_of(each)[1:]}
            at = on_own_clock(decision.at)
            yield Followed(
                "A brief for a fresh session",
                "Work that came back yet again",
                at,
                *Span.around(at, self.courses.said, again),
                decision,
                "This counts only the complaints that you have confirmed.",
            )

    def _decisions(self, kind: str) -> list[Decision]:
        return [each for each in self.book.decisions if each.kind == kind]

    def _is_dismissed(self, kind: str) -> bool:
        return any(not each.is_taken for each in self._decisions(kind))


def _is_about(decision: Decision, prompts: Sequence[Prompt]) -> bool:
    """It holds while the request grows, and whichever wording comes to be typical."""
    shared = Counter(decision.prompts) & Counter(positions_of(prompts))
    return 2 * len(shared) >= min(len(decision.prompts), len(prompts))


def _stands(decision: Decision) -> bool:
    return decision.is_taken and any(Path(file).exists() for file in decision.files)


def _notice_turned_on() -> datetime | None:
    """By `rework hooks install`, as far as the log of changes knows it."""
    with suppress(ReworkError):
        for change in reversed(changes.read_changes(State())):
            if change.reason.startswith("The context notice was installed"):
                return datetime.fromisoformat(change.date)
    return None
