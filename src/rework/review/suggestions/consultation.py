"""One `rework review --suggest`: what would be sent, and then the sending, under its limits."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rework.errors import ReworkError
from rework.files import make_private_folder, write_atomically
from rework.logs.locations import config_folder
from rework.loop.audit.client import ClientFailed, Run, find_client, run_client
from rework.loop.config import Config
from rework.loop.signals import unwinding_on_signals
from rework.review import wording
from rework.review.draws import MIN_ANSWERS, draw
from rework.review.history import Turn
from rework.review.review import Review
from rework.review.suggestions.answers import AnswersRequest
from rework.review.suggestions.request import Request
from rework.review.suggestions.stored import Suggestions, add_suggestions
from rework.store.labels.answers import read_answers

# The client counts its spending only after a reply, so the cap is as exact as a request is small.
_DELIVERIES_PER_REQUEST = 30
_MOST_FAILURES = 2  # In a row.


class SuggestSettings(NamedTuple):
    """The table [suggest]."""

    client: str = "claude"
    model: str = ""
    max_dollars: float = 1.0
    max_seconds: float = 300  # For each request.
    max_characters: int = 200_000


class Consultation:
    def __init__(self, review: Review, config: Config) -> None:
        self.review, self.study = review, review.study
        self.settings = settings = config.table("suggest", SuggestSettings)
        if not (settings.max_dollars and settings.max_seconds and settings.max_characters):
            raise ReworkError(
                f"{config.path}: each limit in [suggest] must be above 0; correct it."
            )
        self.client = find_client(settings.client, "suggest")
        unasked = (each for each in review.queue if each.position not in review.suggested)
        self.waiting = sorted(unasked, key=lambda delivery: delivery.order, reverse=True)
        self.deliveries = list(_fitting(self.waiting, settings.max_characters))
        if self.waiting and not self.deliveries:
            raise ReworkError("No delivery fits within suggest.max_characters; raise it.")
        self.requests: list[Request] = [
            AnswersRequest(self.deliveries[start : start + _DELIVERIES_PER_REQUEST])
            for start in range(0, len(self.deliveries), _DELIVERIES_PER_REQUEST)
        ]
        self.dollars = 0.0
        self.taken = Suggestions()
        self.discarded = 0  # Items of the model's replies.
        self.failures: list[str] = []
        self.unsent = 0  # Requests.

    def offer(self) -> list[str]:
        """What the person should know before they agree. The text is laid out for them to read."""
        text = "".join(request.text for request in self.requests)
        copy = make_private_folder(self.study.derived) / "suggestions-text.txt"
        write_atomically(copy, text, private=True)
        deliveries = wording.count(
            len(self.deliveries), "unanswered delivery", "unanswered deliveries"
        )
        lines = [
            f"This sends {len(text):,} characters of your logs to a model, through {self.client}: "
            f"the prompts and the agent's last words around {deliveries}.",
            f"Secrets are masked; names, paths and pasted code are not. Read it first in {copy}",
            f"The model gets no tools. Sending stops at ${self.settings.max_dollars:g}, which the "
            f"last of {wording.count(len(self.requests), 'request')} can overrun.",
        ]
        if left := len(self.waiting) - len(self.deliveries):
            lines.append(f"The {left:,} oldest deliveries do not fit, and wait for another run.")
        rounds = self._rounds_of({delivery.position for delivery in self.deliveries})
        if given := sum(
            answer.round in rounds and answer.redone is not None and bool(answer.priority)
            for answer in read_answers(self.study).values()
        ):
            lines.append(
                f"The open questions get a new order. The {wording.count(given, 'answer')} that "
                "you gave among them will be kept, but will no longer stand for the unanswered "
                f"deliveries: the rate needs {MIN_ANSWERS} new answers, and starts out less sure."
            )
        return lines

    @unwinding_on_signals()
    def hold(self, notify: Callable[[str], None]) -> None:
        """Send the requests. What each yields is saved at once, since it has been paid for."""
        in_a_row = 0
        self.unsent = len(self.requests)
        try:
            for number, request in enumerate(self.requests, 1):
                if self.dollars >= self.settings.max_dollars or in_a_row == _MOST_FAILURES:
                    break
                notify(f"Request {number} of {len(self.requests)}…")
                self.unsent -= 1
                try:
                    self._send(request)
                    in_a_row = 0
                except ClientFailed as failure:
                    self.dollars += failure.dollars
                    self.failures.append(str(failure))
                    in_a_row += 1
        finally:
            told = {each.position for each in self.taken.answers if each.redone is not None}
            if rounds := self._rounds_of(told):
                draw(self.study, Review(self.study).frame(), afresh=rounds)

    def outcome(self) -> list[str]:
        """Raises the failure if nothing came of it at all."""
        spent = f"${self.dollars:.2f} spent, by the client's estimate"
        failure = self.failures[-1] if self.failures else ""
        if self.dollars >= self.settings.max_dollars and (self.failures or self.unsent):
            failure = "The cap on spending was reached; see suggest.max_dollars."
        if self.taken == Suggestions():
            raise ReworkError(f"{failure} Nothing was suggested or changed ({spent}).")
        answers = [each.redone for each in self.taken.answers if each.redone is not None]
        lines = [
            f"The model suggests {wording.count(len(answers), 'answer')}, {sum(answers):,} of "
            f"them redone ({spent}). None counts until you give it yourself."
        ]
        if self.discarded:
            items = wording.count(self.discarded, "item")
            lines.append(f"Discarded: {items} that were misshapen or cited what is not there.")
        if missed := len(self.failures) + self.unsent:
            requests = wording.count(missed, "request")
            lines.append(f"{failure} Run it again for the {requests} that gave nothing.")
        return lines

    def _send(self, request: Request) -> None:
        client, model, max_dollars, max_seconds, _ = self.settings
        flags = ("--tools", "", "--max-turns", "1")
        flags += ("--system-prompt-file", str(request.instructions))
        run = Run("suggest", client, model, max_dollars - self.dollars, max_seconds, flags)
        with TemporaryDirectory(prefix="rework-suggest-", ignore_cleanup_errors=True) as scratch:
            folder = make_private_folder(Path(scratch, "empty"))
            reply = run_client(run, config_folder(), folder, request.text)
        self.dollars += reply.dollars
        found, discarded = request.read(reply.text)
        add_suggestions(self.study, found)
        self.discarded += discarded
        self.taken.add(found)

    def _rounds_of(self, positions: set[tuple[str, int]]) -> set[str]:
        rows = self.review.drawn.select("session_id", "line", "round").rows()
        return {round for session_id, line, round in rows if (session_id, line) in positions}


def _fitting(deliveries: list[Turn], room: int) -> Iterator[Turn]:
    for delivery in deliveries:
        room -= len(AnswersRequest([delivery]).text) + 1  # Its number may have two digits.
        if room < 0:
            return
        yield delivery
