"""What there is to send to a model: the newest text that it has not seen, as far as it fits."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from rework.errors import ReworkError
from rework.review.history import Prompt, Turn
from rework.review.lessons.sayings import is_remark
from rework.review.review import Review
from rework.review.suggestions.requests import (
    MIN_SESSIONS,
    AnswersRequest,
    GroupsRequest,
    Raised,
    Request,
    StoriesRequest,
)
from rework.review.suggestions.stored import SuggestedAnswer
from rework.store.keyed import Position

# The client counts its spending only after a reply, so the cap is as exact as a request is small.
_DELIVERIES_PER_REQUEST = 30
_FOR_GROUPS, _FOR_STORIES = 0.24, 0.2  # Of the characters, at most.
_NUMBERS = 8  # Characters that a row's numbers may grow by.

Row = TypeVar("Row")


class Plan:
    """Masking is slow and the page asks after every answer, so the text is made only on demand."""

    def __init__(self, review: Review, max_characters: int) -> None:
        self._review, self._max_characters = review, max_characters
        waiting = (each for each in review.queue if each.position not in review.suggested)
        self.waiting = sorted(waiting, key=lambda delivery: delivery.order, reverse=True)
        self._remarks = _unsearched_remarks(review)
        complaints = [each for each in review.complaints if review.covers(each.prompt.turn)]
        self._raised = [Raised(each.prompt, each.delivery) for each in complaints]
        self._confirmed = {each.prompt.position for each in complaints if each.is_confirmed}
        self._sorted = set(review.suggestions.complaints)

    @property
    def has_news(self) -> bool:
        """Whether there is anything to send. A doubtful complaint alone is not worth a run."""
        if self.waiting or self._remarks:
            return True
        likely = self._likely(self._review.suggested.values())
        is_sorted = [p.position in self._sorted for p, _ in self._raised if p.position in likely]
        # Those before the oldest that was sorted did not fit, and would not now.
        since = is_sorted.index(True) if any(is_sorted) else 0
        return not all(is_sorted[since:]) and self.stories() is not None

    @cached_property
    def groups(self) -> list[GroupsRequest]:
        """One for each contributor, since a repeat is one person's."""
        everyones = (prompt for own in self._remarks.values() for prompt in own)
        newest = sorted(everyones, key=lambda prompt: prompt.order, reverse=True)
        chosen = set(_fitting(newest, GroupsRequest, self._room(_FOR_GROUPS)))
        requests = (
            GroupsRequest([prompt for prompt in own if prompt in chosen], digest)
            for digest, own in self._remarks.items()
        )
        return [request for request in requests if len(request.sessions) >= MIN_SESSIONS]

    @cached_property
    def deliveries(self) -> list[Turn]:
        room = self._room(1 - _FOR_STORIES) - sum(len(request.text) for request in self.groups)
        deliveries = list(_fitting(self.waiting, AnswersRequest, room))
        if self.waiting and not deliveries:
            raise ReworkError("No delivery fits within suggest.max_characters; raise it.")
        return deliveries

    @cached_property
    def requests(self) -> list[Request]:
        """Those that come before `stories`."""
        answers = (
            AnswersRequest(self.deliveries[start : start + _DELIVERIES_PER_REQUEST])
            for start in range(0, len(self.deliveries), _DELIVERIES_PER_REQUEST)
        )
        return [*self.groups, *answers]

    @cached_property
    def text(self) -> str:
        """All the words that can be sent, for the person to read first."""
        stories = self.stories()
        return "".join(each.text for each in (*self.requests, *([stories] if stories else ())))

    def stories(self, told: Sequence[SuggestedAnswer] = ()) -> StoriesRequest | None:
        """Of the complaints on offer and those that the model has just found, if any is new.

        Those that it has sorted before go along, since a new one may belong to their story.
        """
        history, raised = self._review.history, {each.prompt: each for each in self._offered}
        for answer in told:
            if answer.cited_line:
                prompt = history.prompts[answer.session_id, answer.cited_line]
                raised.setdefault(prompt, Raised(prompt, history.deliveries[answer.position]))
        chosen = self._that_fit(raised.values(), told)
        is_new = any(each.prompt.position not in self._sorted for each in chosen)
        return StoriesRequest(chosen) if is_new else None

    @cached_property
    def _offered(self) -> list[Raised]:
        return self._that_fit(self._raised)

    def _that_fit(
        self, raised: Iterable[Raised], told: Sequence[SuggestedAnswer] = ()
    ) -> list[Raised]:
        """The likely ones first, then the newest. None from a reply that the model calls fine."""
        answers = [*self._review.suggested.values(), *told]
        likely = self._likely(answers)
        judged = (
            self._review.history.deliveries.get(a.position) for a in answers if a.redone is False
        )
        fine = {prompt.position for each in judged if each for prompt in each.reply} - likely
        ranked = sorted(
            (each for each in raised if each.prompt.position not in fine),
            key=lambda each: (each.prompt.position in likely, each.prompt.order),
            reverse=True,
        )
        chosen = _fitting(ranked, StoriesRequest, self._room(_FOR_STORIES))
        return sorted(chosen, key=lambda each: each.prompt.order)

    def _likely(self, answers: Iterable[SuggestedAnswer]) -> set[Position]:
        """The complaints that the person has confirmed, or the model has cited."""
        return self._confirmed | {(a.session_id, a.cited_line) for a in answers if a.cited_line}

    def _room(self, share: float) -> int:
        return int(self._max_characters * share)


def _unsearched_remarks(review: Review) -> dict[str, list[Prompt]]:
    """The short prompts that each person typed after a session's first, under their digest."""
    by_person = defaultdict(list)
    for prompt in review.sayings.prompts:
        session = prompt.turn.session
        if (
            is_remark(prompt)
            and prompt is not session.turns[0].prompts[0]
            and review.covers(prompt.turn)
        ):
            by_person[session.contributor].append(prompt)
    return {
        digest: own
        for own in by_person.values()
        if len({prompt.turn.session for prompt in own}) >= MIN_SESSIONS
        if (digest := _digest(own)) not in review.suggestions.grouped
    }


def _digest(prompts: Sequence[Prompt]) -> str:
    return hashlib.sha256(ascii([prompt.position for prompt in prompts]).encode()).hexdigest()


def _fitting(
    rows: Iterable[Row], request: Callable[[list[Row]], Request], room: int
) -> Iterator[Row]:
    for row in rows:
        room -= len(request([row]).text) + _NUMBERS
        if room < 0:
            return
        yield row
