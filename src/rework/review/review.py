"""A person's rework as their logs and answers show it: what the page and the terminal tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import polars as pl

from rework.errors import ReworkError
from rework.review import draws, estimates
from rework.review.actions.advice import Advice
from rework.review.comparison import Comparison, compare
from rework.review.complaints import Complaint, Complaints
from rework.review.episodes import Episode, find_episodes
from rework.review.estimates import Estimated
from rework.review.focus import Focus
from rework.review.history import History, Prompt, Turn
from rework.review.lessons.sayings import Sayings
from rework.review.likelihood import likelihood, with_suggestion
from rework.review.questions import Question
from rework.review.suggestions.stored import read_suggestions
from rework.store.labels.answers import read_answers
from rework.store.labels.attachments import read_attachments
from rework.study import Study

_FRAME = {
    "session_id": pl.String, "line": pl.Int64, "started_at": pl.Datetime, "redone": pl.Boolean,
    "points": pl.Int64, "suggested": pl.Boolean, "minutes": pl.Float64, "tokens": pl.Float64,
}  # fmt: skip


@dataclass(frozen=True)
class Spending:
    """The time of some turns, such as a week's."""

    active_minutes: float
    redoing: Estimated | None  # Minutes; None before there are answers enough.
    episode_minutes: float  # Of the episodes found, confirmed or not.

    @property
    def shown(self) -> float:
        return self.redoing.value if self.redoing else self.episode_minutes

    @property
    def most(self) -> float:
        return self.redoing.high if self.redoing else self.episode_minutes


class Review:
    def __init__(
        self, study: Study, focus: Focus | None = None, history: History | None = None
    ) -> None:
        self.study, self.focus = study, focus or Focus()
        self.since, self.compare_at = self.focus.since, self.focus.compare_at
        self.history = history or History(study)
        self.turns = list(filter(self.covers, self.history.turns))
        self.deliveries = [turn for turn in self.turns if turn.is_delivery]
        if not self.deliveries:
            raise ReworkError(self._why_empty())
        self.attachments = read_attachments(study)
        self.complaints = Complaints(self.history, self.attachments)
        self.suggestions = read_suggestions(study)
        self.suggested = {answer.position: answer for answer in self.suggestions.answers}
        self.drawn = draws.draw(study, self.frame())
        if len(self.turns) < len(self.history.turns):  # Part of a draw is a draw too.
            is_covered = list(map(self.covers, self._deliveries_of(self.drawn)))
            self.drawn = draws.with_chances(self.drawn.filter(pl.Series(is_covered)))

    def renewed(self, focus: Focus | None = None) -> "Review":
        """Of the same logs, with the answers as they are now."""
        for position, answer in read_answers(self.study).items():
            delivery = self.history.deliveries.get(position)
            if delivery and (answer.redone is not None or answer.priority):
                delivery.redone = answer.redone
        return Review(self.study, focus or self.focus, self.history)

    def covers(self, turn: Turn) -> bool:
        since, until, day = self.since, self.focus.until, turn.started_at and turn.started_at.date()
        is_in_period = bool(day and (since or day) <= day <= (until or day)) or not (since or until)
        return is_in_period and self.focus.project in (None, turn.session.project_name)

    @cached_property
    def projects(self) -> list[str]:
        return sorted({turn.session.project_name for turn in self.history.deliveries.values()})

    @cached_property
    def questions(self) -> list[Question]:
        drawn = [Question(delivery, delivery.reply) for delivery in self.queue]
        later = [Question(work, [each.prompt], True) for each, work in self.open_complaints]
        return [*drawn[: draws.MIN_ANSWERS], *later, *drawn[draws.MIN_ANSWERS :]]

    @cached_property
    def answered_questions(self) -> list[tuple[Question, bool]]:
        replied = (each for each in self.deliveries if each.reply)
        return [(Question(t, t.reply), t.redone) for t in replied if t.redone is not None]

    @property
    def answers_to_go(self) -> int:
        return max(min(draws.MIN_ANSWERS, len(self.drawn)) - self.answered, 0)

    def long_redo(self, prompt: Prompt) -> Complaint | None:
        return None

    @cached_property
    def episodes(self) -> list[Episode]:
        found = find_episodes(self.history, self.complaints)
        return [episode for episode in found if any(map(self.covers, episode.repair))]

    @property
    def sayings(self) -> Sayings:
        return Sayings.of(self.history)

    @cached_property
    def advice(self) -> Advice:
        return Advice(self)

    @property
    def answered(self) -> int:
        return self.drawn["redone"].count()

    @cached_property
    def share(self) -> Estimated | None:
        return estimates.share(self.drawn)

    @cached_property
    def comparison(self) -> Comparison | None:
        return compare(self.drawn, self.compare_at) if self.compare_at else None

    @cached_property
    def queue(self) -> list[Turn]:
        """The unanswered deliveries, in the order of asking."""
        return self._deliveries_of(draws.queue(self.drawn))

    @property
    def new_queue(self) -> list[Turn]:
        """Those of them that were drawn last. The earlier rounds have had their turn."""
        return self._deliveries_of(draws.queue(draws.latest_round(self.drawn)))

    @property
    def open_complaints(self) -> list[tuple[Complaint, Turn]]:
        """Unconfirmed complaints that no question in the queue covers, each with the work meant."""
        return [
            (complaint, delivery)
            for episode in self.episodes
            for complaint in episode.complaints
            if not complaint.is_confirmed and not complaint.replies_to
            if (delivery := complaint.earlier or episode.origin)
        ]

    @cached_property
    def days(self) -> list[date]:
        return sorted({turn.started_at.date() for turn in self.turns if turn.started_at})

    def is_recent(self, turn: Turn) -> bool:
        """Whether it is of the logs' last seven days."""
        return bool(turn.started_at and self.days[-1] - turn.started_at.date() < timedelta(days=7))

    @cached_property
    def repairs(self) -> set[Turn]:
        """Of all the episodes, confirmed or not."""
        return {turn for episode in self.episodes for turn in episode.repair}

    def spending(self, turns: Sequence[Turn]) -> Spending:
        return Spending(
            sum(turn.minutes for turn in turns),
            self.total("minutes", turns),
            sum(turn.minutes for turn in turns if turn in self.repairs),
        )

    def total(self, cost: str, turns: Sequence[Turn]) -> Estimated | None:
        """The minutes or tokens of redoing work: the sample's estimate, and the later repairs."""
        if not self.share:
            return None
        part = self.drawn[[self._rows[turn] for turn in turns if turn in self._rows]]
        total = Estimated(0, 0, 0, 0) if part.is_empty() else estimates.total(part, cost)
        if total is None:
            return None
        later = sum(getattr(turn, cost) for turn in turns if turn in self.later_repairs)
        return Estimated(
            total.value + later, total.low + later, total.high + later, total.deliveries
        )

    @cached_property
    def later_repairs(self) -> set[Turn]:
        """Confirmed repairs that answer no delivery's reply, such as those that open a session."""
        sampled = {
            turn
            for delivery in self.history.deliveries.values()
            if delivery.redone is not False
            for turn in self.complaints.redo_of(delivery)
        }
        confirmed = (each for each in self.complaints if each.is_confirmed)
        return {turn for each in confirmed for turn in each.repair if self.covers(turn)} - sampled

    def frame(self) -> pl.DataFrame:
        """What `draws` needs to know of every delivery with a reply."""
        rows = [self._row(turn) for turn in self.history.deliveries.values() if turn.reply]
        frame = pl.DataFrame(rows, _FRAME, orient="row")
        by_traces = likelihood(pl.col("points"))
        return frame.with_columns(likelihood=with_suggestion(by_traces, pl.col("suggested")))

    def _row(self, delivery: Turn) -> tuple[Any, ...]:
        redo, suggested = self.complaints.redo_of(delivery), self.suggested.get(delivery.position)
        return (
            *delivery.position,
            delivery.started_at,
            delivery.redone,
            max(prompt.trace_weight for prompt in delivery.reply),
            suggested and suggested.redone,
            sum(turn.minutes for turn in redo),
            sum(turn.tokens for turn in redo),
        )

    @cached_property
    def _rows(self) -> dict[Turn, int]:
        """Where each delivery is in `drawn`."""
        return {turn: row for row, turn in enumerate(self._deliveries_of(self.drawn))}

    def _deliveries_of(self, frame: pl.DataFrame) -> list[Turn]:
        positions: Sequence[Any] = frame.select("session_id", "line").rows()
        return [self.history.deliveries[position] for position in positions]

    def _why_empty(self) -> str:
        if self.since and self.history.deliveries:
            return f"No delivery is from {self.since} or later; give an earlier day."
        if self.history.deliveries:
            return "No delivery is of that project and those days; choose others."
        if self.history.sessions:
            return (
                "There is nothing to review yet: no session that you steered has a delivery, "
                "a turn in which the agent changed a file of the project."
            )
        return (
            "There is nothing to review: this study has no logs of a session that a person "
            "steered, and bundles hold no text; give a folder of logs, as in `rework review PATH`."
        )
