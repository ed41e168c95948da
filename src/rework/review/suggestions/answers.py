"""Asks the model which deliveries had to be redone, and looks up the lines that it cites."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from rework.loop.audit.client import ClientFailed
from rework.review import wording
from rework.review.history import Turn
from rework.review.suggestions.request import Request, as_data, items_of, look_up, words_of
from rework.review.suggestions.stored import SuggestedAnswer, Suggestions
from rework.text import shorten

_MOST_PROMPTS = 8  # Of a reply.
_CONTEXT_CHARACTERS = 250


class _Verdict(Struct):
    delivery: int
    redone: bool
    line: int | None = None
    quote: str | None = None


class AnswersRequest(Request):
    instructions = Path(__file__).with_name("answers.md")

    def __init__(self, deliveries: Sequence[Turn]) -> None:
        self.deliveries = dict(enumerate(deliveries, 1))
        self.text = as_data(_row(each, number) for number, each in self.deliveries.items())

    def read(self, reply: str) -> tuple[Suggestions, int]:
        verdicts, misshapen = items_of(reply, _Verdict)
        found = {each.position: each for each in map(self._looked_up, verdicts) if each}
        if not found:
            raise ClientFailed("The model's reply holds no answer that could be looked up.")
        # One that it passed over is noted too, or it would be sent and paid for in every run.
        positions = (delivery.position for delivery in self.deliveries.values())
        answers = [found.get(at, SuggestedAnswer(*at)) for at in positions]
        return Suggestions(answers), misshapen + len(verdicts) - len(found)

    def _looked_up(self, verdict: _Verdict) -> SuggestedAnswer | None:
        if not (delivery := self.deliveries.get(verdict.delivery)):
            return None
        if not verdict.redone:
            return SuggestedAnswer(*delivery.position, False)
        for prompt in delivery.reply:
            if prompt.line == verdict.line and (quote := look_up(verdict.quote or "", prompt)):
                return SuggestedAnswer(*delivery.position, True, prompt.line, shorten(quote, 120))
        return None


def _row(delivery: Turn, number: int) -> dict[str, object]:
    """The model sees neither traces nor answers, nor the session's id or project."""
    return {
        "delivery": number,
        "asked": wording.said(wording.request(delivery), _CONTEXT_CHARACTERS),
        "delivered": wording.closing(delivery, _CONTEXT_CHARACTERS),
        "reply": [
            {
                "line": prompt.line,
                "said": words_of(prompt),
                "agent": wording.closing(prompt.turn, _CONTEXT_CHARACTERS),
            }
            for prompt in delivery.reply[:_MOST_PROMPTS]
        ],
    }
