"""A person's rework as their logs and answers show it: what the page and the terminal tell.

All minutes are booked on the turn that repairs. So the total is that of the confirmed episodes,
plus an estimate for the deliveries that have no answer.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from itertools import compress
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl

from rework.errors import ReworkError
from rework.review import draws
from rework.review.actions.advice import Advice
from rework.review.clues import LIKELY, Clues
from rework.review.complaints import Complaint, Complaints, Question
from rework.review.episodes import Episode, Joiner
from rework.review.focus import Focus
from rework.review.history import History, Prompt, Turn
from rework.review.lessons.sayings import Sayings
from rework.review.suggestions.stored import read_suggestions
from rework.review.turn_commits import Commits
from rework.statistics.comparisons import Comparison, compare
from rework.statistics.estimates import Floats
from rework.statistics.samples import MIN_ANSWERS, Estimated, Flags
from rework.store.labels.answers import read_answers
from rework.store.labels.attachments import read_attachments
from rework.study import Study

_DRAWN_PER_LATER = 4  # Questions about deliveries for each about a later complaint.
_UNITS = {
    "session_id": pl.String, "line": pl.Int64, "answer": pl.Boolean, "is_labelled": pl.Boolean,
    "stratum": pl.Int64, "by_traces": pl.Int64, "stake": pl.Float64,
    "day": pl.Int64, "project": pl.Int64, "contributor": pl.Int64,
}  # fmt: skip


@dataclass(frozen=True)
class Spending:
    """The minutes of some turns, such as a week's. Parts add up to the whole."""

    active: float
    confirmed: float
    estimated: float  # On top, for the deliveries that have no answer.
    is_waiting: bool  # Some of them are new, and nothing is estimated for those yet.

    @property
    def redoing(self) -> float:
        return self.confirmed + self.estimated


class Review:
    def __init__(
        self, study: Study, focus: Focus | None = None, earlier: "Review | None" = None
    ) -> None:
        """With `earlier`, the logs are not read again."""
        self.study, self.focus = study, focus or Focus()
        self.history: History = (
            earlier.history
            if earlier
            else History(study, self.focus.contributor, self.focus.is_team)
        )
        self.clues: Clues = earlier.clues if earlier else Clues(self.history)
        self._joiner: Joiner = earlier._joiner if earlier else Joiner(self.clues)
        self.commits: Commits = earlier.commits if earlier else Commits(study)
        self.turns = list(filter(self.covers, self.history.turns))
        self.deliveries = [turn for turn in self.turns if turn.is_delivery]
        if not self.deliveries:
            raise ReworkError(self._why_empty())
        self.complaints = Complaints(self.clues, read_answers(study), read_attachments(study))
        self.suggestions = read_suggestions(study)
        self.suggested = {answer.position: answer for answer in self.suggestions.answers}
        # A delivery from just before the first day is asked about too, if its repair came after.
        is_in = [
            any(map(self.covers, (each, *self._repair(each)))) for each in self.clues.asked_about
        ]
        self._asked = list(compress(self.clues.asked_about, is_in))
        drawn = draws.draw(study, self.units())
        self.sample = draws.sample_of(drawn.filter(pl.Series(is_in, dtype=pl.Boolean)))

    def renewed(self, focus: Focus | None = None) -> "Review":
        """Of the same logs, with the answers as they are now."""
        focus = focus or self.focus
        is_same = (focus.contributor, focus.is_team) == (self.focus.contributor, self.focus.is_team)
        return Review(self.study, focus, self if is_same else None)

    def covers(self, turn: Turn) -> bool:
        since, until, day = self.focus.since, self.focus.until, turn.day
        is_in_period = bool(day and (since or day) <= day <= (until or day)) or not (since or until)
        return is_in_period and self.focus.project in (None, turn.session.project_name)

    @cached_property
    def projects(self) -> list[str]:
        return sorted({turn.session.project_name for turn in self.history.deliveries.values()})

    @cached_property
    def days(self) -> list[date]:
        return sorted({turn.day for turn in self.turns if turn.day})

    def is_recent(self, turn: Turn) -> bool:
        """Whether it is of the logs' last seven days."""
        return bool(turn.day and self.days and self.days[-1] - turn.day < timedelta(days=7))

    @cached_property
    def episodes(self) -> list[Episode]:
        """Those that the page shows, in its order."""
        return self._joiner.episodes(self.complaints, self.covers, self.suggestions.story_of)

    @property
    def sayings(self) -> Sayings:
        return Sayings.of(self.history)

    @cached_property
    def advice(self) -> Advice:
        return Advice(self)

    # The questions

    @cached_property
    def queue(self) -> list[Turn]:
        """The unanswered deliveries, in the order of asking."""
        return [self._asked[row] for row in self.sample.order]

    @cached_property
    def open_later(self) -> list[Complaint]:
        """The unconfirmed complaints that reply to no delivery, the surest first."""
        later = (each for each in self.complaints.open if not each.prompt.replies_to)
        covered = (each for each in later if any(map(self.covers, each.repair)))
        return sorted(covered, key=lambda each: -each.sureness)

    @cached_property
    def questions(self) -> list[Question]:
        """Those for a first rate come first. From there on, every fifth is of a later complaint."""
        questions = list(map(self.question_about, self.queue))
        due = MIN_ANSWERS + _DRAWN_PER_LATER * len(self.answered_later) - self.answered
        for number, each in enumerate(self.open_later):
            at = max(self.answers_to_go, due + _DRAWN_PER_LATER * number) + number
            questions.insert(at, Question(each.delivery, [each.prompt], each.prompt, True))
        return questions

    @cached_property
    def answered_questions(self) -> list[tuple[Question, bool]]:
        known = ((each, self.complaints.redone[each]) for each in self._asked)
        drawn = [
            (self.question_about(each), redone) for each, redone in known if redone is not None
        ]
        return drawn + self.answered_later

    @cached_property
    def answered_later(self) -> list[tuple[Question, bool]]:
        return [
            (Question(self.complaints.of(prompt).delivery, [prompt], prompt, True), verdict)
            for prompt, verdict in self.complaints.judged_later()
            if self.covers(prompt.turn)
        ]

    def question_about(self, delivery: Turn) -> Question:
        complaint = self.clues.likeliest(self.clues.raising(delivery))
        return Question(delivery, delivery.reply, complaint)

    def long_redo(self, prompt: Prompt) -> Complaint | None:
        """The complaint, if its repair was long enough to ask how much of it was rework."""
        complaint = self.complaints.of(prompt)
        return (
            replace(complaint, said=complaint.said._replace(part=None))
            if complaint.is_long
            else None
        )

    # The figures

    @property
    def with_reply(self) -> int:
        return int(self._is_covered.sum())

    @property
    def answered(self) -> int:
        return int((self.sample.is_known & self._is_covered).sum())

    @property
    def answers_counted(self) -> int:
        """Those that the rate rests on."""
        return int((self.sample.is_known & self.sample.is_counted & self._is_covered).sum())

    @property
    def uncounted(self) -> int:
        """The deliveries that the rate does not speak for yet."""
        return int((~self.sample.is_counted & self._is_covered).sum())

    @property
    def answers_to_go(self) -> int:
        """Until it speaks for all."""
        return int(self.sample.is_needed.sum())

    @cached_property
    def has_figures(self) -> bool:
        """Not where a period is nearly all new work: its few older deliveries say nothing of it."""
        is_narrowed = len(self._asked) < len(self.clues.asked_about)
        least = min(MIN_ANSWERS, self.uncounted) if is_narrowed else 0
        return bool(self.sample.is_counted.any()) and self.with_reply - self.uncounted >= least

    @cached_property
    def share(self) -> Estimated | None:
        return self.sample.share(self._is_covered) if self.has_figures else None

    def share_of(self, turns: Collection[Turn]) -> Estimated | None:
        """The share redone among some turns, if it rests on answers enough of their own."""
        is_in = self._flags(set(turns).__contains__)
        answers = (self.sample.is_known & self.sample.is_counted & is_in).sum()
        is_enough = self.has_figures and answers >= min(MIN_ANSWERS, is_in.sum())
        return self.sample.share(is_in) if is_enough else None

    @cached_property
    def comparison(self) -> Comparison | None:
        if not (day := self.focus.compare_at):
            return None
        before = self._flags(lambda turn: self.covers(turn) and (turn.day or day) < day)
        since = self._flags(lambda turn: self.covers(turn) and (turn.day or date.min) >= day)
        return compare(self.sample, before, since)

    @cached_property
    def rework(self) -> dict[Turn, float]:
        """The share of each turn that is confirmed rework."""
        confirmed = self.complaints.confirmed
        return {turn: each.part for each in confirmed for turn in each.repair if self.covers(turn)}

    def total(self, cost: str, turns: Collection[Turn] | None = None) -> Estimated | None:
        """The minutes or tokens of redoing work. None before there are answers enough."""
        if not self.has_figures:
            return None
        part = set(self.turns if turns is None else turns)
        known = sum(getattr(t, cost) * share for t, share in self.rework.items() if t in part)
        total = self.sample.rest(*self._costs(cost, part)).plus(known)
        counted = self.sample.is_counted & self._flags(part.__contains__)
        return replace(total, deliveries=int(counted.sum()))

    def spending(self, turns: Collection[Turn]) -> Spending:
        return Spending(
            sum(turn.minutes for turn in turns),
            sum(turn.minutes * self.rework.get(turn, 0) for turn in turns),
            sum(self._estimated.get(turn, 0) for turn in turns),
            not self._waiting.isdisjoint(turns),
        )

    @cached_property
    def counted_turns(self) -> list[Turn]:
        """The turns that the total speaks for: not the new work that waits for its answers."""
        if not (waiting := self._waiting):
            return self.turns
        first = min(each.order for each in waiting)
        is_out: dict[Turn | None, bool] = {}
        for turn in self.turns:
            before = is_out.get(turn.before, turn.order >= first)
            is_out[turn] = turn in waiting if turn.is_delivery and turn.reply else before
        return [turn for turn in self.turns if not is_out[turn] or turn in self.rework]

    @cached_property
    def has_tokens(self) -> bool:
        """Old clients log too few. Where they did a tenth of the work, no tokens are given."""
        undercounted = sum(turn.steps for turn in self.turns if turn.is_undercounted)
        return undercounted <= 0.1 * sum(turn.steps for turn in self.turns)

    def units(self) -> pl.DataFrame:
        """What `draws` needs to know of every delivery with a reply."""
        numbers: dict[str, int] = defaultdict(lambda: len(numbers))
        rows = [self._unit(each, numbers) for each in self.clues.asked_about]
        return pl.DataFrame(rows, _UNITS, orient="row")

    def _unit(self, delivery: Turn, numbers: dict[str, int]) -> tuple[Any, ...]:
        sureness = max(map(self.clues.sureness, delivery.reply))
        suggested, redone = self.suggested.get(delivery.position), self.complaints.redone[delivery]
        return (
            *delivery.position,
            redone,
            redone is not None and not self.complaints.is_answered(delivery),
            draws.stratum_of(sureness, suggested.redone if suggested else None),
            draws.stratum_of(sureness),
            sum(turn.minutes for turn in self._repair(delivery)) if sureness >= LIKELY else 0,
            (delivery.day or date.min).toordinal(),
            numbers[delivery.session.project_name],
            numbers[delivery.session.contributor],
        )

    def _repair(self, delivery: Turn) -> list[Turn]:
        return self.clues.repair_if_redone(delivery)

    def _costs(self, cost: str, turns: set[Turn]) -> tuple[Floats, Floats]:
        """For each delivery, what it adds to these turns' rework if it is redone, and has added."""
        amount = attrgetter(cost)
        costs, found = np.zeros((2, len(self._asked)))
        for row, delivery in enumerate(self._asked):
            redone = self.complaints.redone[delivery]
            for turn in self._repair(delivery):
                if turn in turns and (redone or turn not in self.rework):
                    costs[row] += amount(turn)
                    found[row] += amount(turn) * self.rework.get(turn, 0)
        return costs, found

    @cached_property
    def _estimated(self) -> dict[Turn, float]:
        """The estimate's minutes, on the turns that may be repairs."""
        turns = set(self.turns)
        costs, found = self._costs("minutes", turns)
        chances = self.sample.expected(costs, found) / np.maximum(costs, 1e-9)
        minutes: dict[Turn, float] = defaultdict(float)
        for row in np.flatnonzero(chances):
            for turn in self._repair(self._asked[row]):
                minutes[turn] += turn.minutes * float(chances[row]) * (turn not in self.rework)
        return minutes

    @cached_property
    def _waiting(self) -> set[Turn]:
        return set(compress(self._asked, ~self.sample.is_counted))

    @cached_property
    def _is_covered(self) -> Flags:
        return self._flags(self.covers)

    def _flags(self, test: Callable[[Turn], bool]) -> Flags:
        return np.fromiter(map(test, self._asked), bool, len(self._asked))

    def _why_empty(self) -> str:
        if self.history.deliveries and (self.focus.project or self.focus.until):
            return "No delivery is of that project and those days; choose others."
        if self.history.deliveries:
            return f"No delivery is from {self.focus.since} or later; give an earlier day."
        if self.history.sessions:
            return (
                f"There is nothing to review yet: no session that {self.history.whose.name} "
                "steered has a delivery, a turn in which the agent changed a file of the project. "
                f"{self.history.whose.note}"
            ).strip()
        return (
            "There is nothing to review: this study has no logs of a session that a person "
            "steered, and bundles hold no text; give a folder of logs, as in `rework review PATH`."
        )
