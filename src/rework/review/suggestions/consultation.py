"""One `rework review --suggest`: the offer, the sending under its limits, and the outcome."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rework.errors import ReworkError
from rework.files import make_private_folder, write_atomically
from rework.logs.locations import config_folder
from rework.loop.audit.client import ClientFailed, Run, find_client, run_client
from rework.loop.config import Config
from rework.review.draws import MIN_ANSWERS, draw
from rework.review.review import Review
from rework.review.suggestions.plan import Plan
from rework.review.suggestions.request import Request
from rework.review.suggestions.stored import Suggestions, add_suggestions
from rework.signals import unwinding_on_signals
from rework.store.labels.answers import read_answers
from rework.text import plural

_MOST_FAILURES = 2  # In a row.
_ONE_REPLY = ("--tools", "", "--max-turns", "1")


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
        self.plan = Plan(review, settings.max_characters)
        self.requests = self.plan.requests
        self.dollars = 0.0
        self.taken = Suggestions()
        self.discarded = 0  # Items of the model's replies.
        self.failures: list[str] = []
        self.unsent = len(self.requests)

    def offer(self) -> list[str]:
        """What the person should know before they agree. The text is laid out for them to read."""
        text = "".join(request.text for request in self.requests)
        copy = make_private_folder(self.study.derived) / "suggestions-text.txt"
        write_atomically(copy, text, private=True)
        deliveries = len(self.plan.deliveries)
        lines = [
            f"This sends {len(text):,} characters of your logs to a model, through {self.client}:",
            f"  {plural(deliveries, 'unanswered delivery', 'unanswered deliveries')}, "
            "with your prompts and the agent's last words, for suggested answers;",
            f"  {plural(self.plan.prompts, 'short prompt')} of yours, "
            "for repeats and drafts of lessons.",
            f"Secrets are masked; names, paths and pasted code are not. Read it first in {copy}",
            f"The model gets no tools. Sending stops at ${self.settings.max_dollars:g}, which the "
            f"last of {plural(len(self.requests), 'request')} can overrun.",
        ]
        if left := self.plan.left_out:
            lines.append(f"The oldest deliveries do not fit, and wait for another run: {left:,}.")
        rounds = self._rounds_of({delivery.position for delivery in self.plan.deliveries})
        if given := sum(
            answer.round in rounds and answer.redone is not None and bool(answer.priority)
            for answer in read_answers(self.study).values()
        ):
            lines.append(
                f"The open questions get a new order. The {plural(given, 'answer')} that "
                "you gave among them will be kept, but will no longer stand for the others. "
                f"Until you give {MIN_ANSWERS} more, the rate is missing or far less sure."
            )
        return lines

    @unwinding_on_signals()
    def hold(self, notify: Callable[[str], None]) -> None:
        """Send the requests. What each yields is saved at once, since it has been paid for."""
        in_a_row = 0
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
        if failure and not (self.taken.answers or self.taken.groups):
            raise ReworkError(f"{failure} Nothing was suggested or changed ({spent}).")
        answers = [each.redone for each in self.taken.answers if each.redone is not None]
        lines = [
            f"The model suggests {plural(len(answers), 'answer')}, {sum(answers):,} of "
            f"them redone, and {plural(len(self.taken.groups), 'repeat')} ({spent}). "
            "None counts until you confirm it."
        ]
        if self.discarded:
            items = plural(self.discarded, "item")
            lines.append(f"Discarded, as misshapen or citing what is not there: {items}.")
        if missed := len(self.failures) + self.unsent:
            requests = plural(missed, "request")
            lines.append(f"{failure} Run it again for the {requests} that gave nothing.")
        return lines

    def _send(self, request: Request) -> None:
        client, model, max_dollars, max_seconds, _ = self.settings
        flags = (*_ONE_REPLY, "--system-prompt-file", str(request.instructions))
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
