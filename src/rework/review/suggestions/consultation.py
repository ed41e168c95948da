"""One run for suggestions: the offer, the sending under its limits, and what came of it."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from rework.config import Config
from rework.errors import ReworkError
from rework.files import locked, make_private_folder
from rework.logs.clients import CLAUDE_CODE
from rework.model.claude import Claude
from rework.model.client import ClientFailed, Run, find_client, scratch
from rework.model.codex import Codex
from rework.review.review import Review
from rework.review.suggestions.outbox import Plan
from rework.review.suggestions.requests import AnswersRequest, Request
from rework.review.suggestions.stored import Suggestions, add_suggestions
from rework.store.forgotten import refuse_forgotten
from rework.text import plural

_MOST_FAILURES = 2  # In a row.


class SuggestSettings(NamedTuple):
    """The table [suggest]."""

    client: str = ""  # `claude` or `codex`, whichever is installed.
    model: str = ""
    max_dollars: float = 1.0
    max_seconds: float = 300  # For each request.
    max_characters: int = 250_000


class Consultation:
    def __init__(self, review: Review) -> None:
        self.review, config = review, Config()
        self.settings = settings = config.table("suggest", SuggestSettings)
        if not (settings.max_dollars and settings.max_seconds and settings.max_characters):
            raise ReworkError(
                f"{config.path}: each limit in [suggest] must be above 0; correct it."
            )
        self.program = find_client(settings.client or _installed(review), "suggest")
        self.client = Codex if _is_codex(self.program) else Claude
        self.plan = Plan(review, settings.max_characters)
        self._taken, self._discarded = Suggestions(), 0
        self._dollars, self._tokens = 0.0, 0
        self._last_price = 0.0
        self._failures: list[str] = []
        self._unsent = 0
        self._is_capped = False

    @property
    def cap(self) -> str:
        """Codex reports no cost, so only the size can be capped."""
        if self.client.reports_dollars:
            return f"${self.settings.max_dollars:g}"
        return f"{self.settings.max_characters:,} characters"

    @property
    def terms(self) -> str:
        """What a yes was given to. The settings can change while a page is open."""
        return hashlib.sha256(ascii((self.program, self.settings)).encode()).hexdigest()[:12]

    def offer(self) -> list[str]:
        """What the person should know before they agree, beside `plan.text`."""
        plan, stories = self.plan, self.plan.stories()
        deliveries = plural(len(plan.deliveries), "unanswered delivery", "unanswered deliveries")
        remarks = sum(len(request.prompts) for request in plan.groups)
        complaints = len(stories.prompts) if stories else 0
        whose = self.review.history.whose.possessive
        parts = [
            (plan.deliveries, f"{deliveries}, with {whose} prompts and the agent's last words."),
            (remarks, f"{plural(remarks, 'short prompt')}, to find repeats."),
            (complaints, f"{plural(complaints, 'possible complaint')}, to sort into stories."),
        ]
        lines = [
            f"This sends {len(plan.text):,} characters of {whose} logs through {self.program}:",
            *(f"- {words}" for count, words in parts if count),
            "Complaints that the model finds in this text are sent once more, to be sorted too.",
            "Secrets are masked; names, paths and pasted code are not. The model gets no tools.",
        ]
        if self.client.reports_dollars:
            lines.append(
                f"The cap is {self.cap}: a request that would pass it, at the price of the one "
                "before, is not sent."
            )
        else:
            lines.append(
                f"Codex reports no cost, so the cap is {self.cap} in all. As in every session, "
                "it adds your own AGENTS.md."
            )
        if left := len(plan.waiting) - len(plan.deliveries):
            lines.append(f"The oldest deliveries do not fit, and wait for another run: {left:,}.")
        return lines

    def hold(self, report: Callable[[int, int], object]) -> str:
        """Send the requests. What each yields is saved at once, since it has been paid for.

        `report` is told again and again how many are done of how many, and may raise to stop.
        """
        done, total, in_a_row = 0, len(self.plan.requests) + 1, 0
        lock = make_private_folder(self.review.study.derived) / "suggesting.lock"
        with locked(lock, seconds=0), scratch(lambda: report(done, total)) as place:
            client = self.client(place)
            for request in self._requests():
                if in_a_row == _MOST_FAILURES or not self._can_afford(request):
                    self._unsent += 1
                    continue
                report(done, total)
                try:
                    self._send(client, request)
                    in_a_row = 0
                except ClientFailed as failure:
                    self._dollars += failure.dollars
                    self._failures.append(str(failure))
                    in_a_row += 1
                done += 1
        return self._outcome()

    def _requests(self) -> Iterator[Request]:
        yield from self.plan.requests
        if stories := self.plan.stories(self._taken.answers):
            yield stories

    def _can_afford(self, request: Request) -> bool:
        """By the last request's price. Further answers leave enough for the stories' titles."""
        is_further = isinstance(request, AnswersRequest) and self._taken.answers
        foreseen = self._dollars + self._last_price * (2 if is_further else 1)
        self._is_capped |= foreseen >= self.settings.max_dollars
        return foreseen < self.settings.max_dollars

    def _send(self, client: Claude | Codex, request: Request) -> None:
        study, (_, model, max_dollars, max_seconds, _) = self.review.study, self.settings
        refuse_forgotten(study, self.review.history.sessions)  # Since the offer was made.
        run = Run("suggest", str(self.program), model, max_dollars - self._dollars, max_seconds)
        reply = client.ask(run, request.instructions, request.text)
        self._dollars += reply.dollars
        self._tokens += reply.tokens
        self._last_price = reply.dollars
        found, discarded = request.read(reply.text)
        add_suggestions(study, found)
        self._discarded += discarded
        self._taken.add(found)

    def _outcome(self) -> str:
        """Raises the failure if nothing came of it at all."""
        taken, failure = self._taken, self._failures[-1] if self._failures else ""
        spent = f"${self._dollars:.2f} spent, by the client's estimate"
        if not self.client.reports_dollars:
            spent = f"{plural(self._tokens, 'token')} used"
        if self._is_capped or (failure and self._dollars >= self.settings.max_dollars):
            failure = "The cap on spending was reached; see suggest.max_dollars."
        if failure and not (taken.answers or taken.groups or taken.stories):
            raise ReworkError(f"{failure} Nothing was suggested or changed ({spent}).")
        answers = [each.redone for each in taken.answers if each.redone is not None]
        lines = [
            f"The model suggests {plural(len(answers), 'answer')}, {sum(answers):,} of them "
            f"redone, {plural(len(taken.groups), 'repeat')} and "
            f"titles for {plural(len(taken.stories), 'story', 'stories')} ({spent}). "
            "None counts until you confirm it."
        ]
        if self._discarded:
            items = plural(self._discarded, "item")
            lines.append(f"Discarded, as misshapen or citing what is not there: {items}.")
        if missed := len(self._failures) + self._unsent:
            requests = plural(missed, "request")
            lines.append(f"{failure} Run it again for the {requests} that gave nothing.")
        return "\n".join(lines)


def _installed(review: Review) -> str:
    """With both, Claude Code's model gets the text only if it has had some of these sessions."""
    clients = {session.client for session in review.history.sessions.values()}
    for name in ("claude", "codex") if CLAUDE_CODE.key in clients else ("codex", "claude"):
        if shutil.which(name):
            return name
    raise ClientFailed(
        "Neither `claude` nor `codex` was found; install one, or set suggest.client."
    )


def _is_codex(program: Path) -> bool:
    return program.name.lower().startswith("codex")
