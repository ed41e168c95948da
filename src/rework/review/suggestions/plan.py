"""What there is to send to a model: the newest text that it has not seen, as far as it fits."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from rework.errors import ReworkError
from rework.review.lessons.sayings import is_remark
from rework.review.review import Review
from rework.review.suggestions.answers import AnswersRequest
from rework.review.suggestions.groups import MIN_SESSIONS, GroupsRequest
from rework.review.suggestions.request import Request

# The client counts its spending only after a reply, so the cap is as exact as a request is small.
_DELIVERIES_PER_REQUEST = 30
_FOR_GROUPS = 0.3  # Of the characters, at most.
_NUMBERS = 8  # Characters that a row's numbers may grow by.

Row = TypeVar("Row")


class Plan:
    def __init__(self, review: Review, max_characters: int) -> None:
        groups = list(_groups_requests(review, int(max_characters * _FOR_GROUPS)))
        room = max_characters - sum(len(request.text) for request in groups)
        waiting = [each for each in review.queue if each.position not in review.suggested]
        waiting.sort(key=lambda delivery: delivery.order, reverse=True)
        self.deliveries = list(_fitting(waiting, AnswersRequest, room))
        if waiting and not self.deliveries:
            raise ReworkError("No delivery fits within suggest.max_characters; raise it.")
        self.left_out = len(waiting) - len(self.deliveries)
        self.prompts = sum(len(request.prompts) for request in groups)
        answers = (
            AnswersRequest(self.deliveries[start : start + _DELIVERIES_PER_REQUEST])
            for start in range(0, len(self.deliveries), _DELIVERIES_PER_REQUEST)
        )
        self.requests: list[Request] = [*groups, *answers]


def _groups_requests(review: Review, room: int) -> Iterator[GroupsRequest]:
    """One for each contributor, since a repeat is one person's."""
    remarks = (
        prompt
        for prompt in reversed(review.sayings.prompts)
        if prompt is not prompt.turn.session.turns[0].prompts[0]
        if is_remark(prompt) and review.covers(prompt.turn)
    )
    chosen = list(_fitting(remarks, GroupsRequest, room))[::-1]
    for name in sorted(review.history.whose.contributors):
        request = GroupsRequest([p for p in chosen if p.turn.session.contributor == name])
        is_new = request.digest not in review.suggestions.grouped
        if is_new and len(request.sessions) >= MIN_SESSIONS:
            yield request


def _fitting(
    rows: Iterable[Row], request: Callable[[list[Row]], Request], room: int
) -> Iterator[Row]:
    for row in rows:
        room -= len(request([row]).text) + _NUMBERS
        if room < 0:
            return
        yield row
