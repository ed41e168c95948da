"""Ranks a session's candidate discovery points, and says whether the session is flagged."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rework.logs.events import Event
from rework.phrases import Phrases
from rework.traces import Sign
from rework.traces.exchanges import Exchange, find_exchanges
from rework.traces.trace import Trace

# An exchange's score is the sum over its signs. benchmarks/traces.py fits the points, the even odds
# and the threshold. A registered query may read them, so a change needs a new normalizer version.
POINTS: dict[Sign, int] = {
    "follows_work": 16,  # Files were changed or committed before it, or it points at earlier work.
    "opens_session": -12,  # And points at no earlier work.
    "complaint": 14,  # Any sign of the person's own that something is wrong, or a `doubt` phrase.
    "rework": 16,  # A `rework` or `undo` phrase.
    "undo": 10,
    "revert": 5,  # A command that undoes work, or the prompt that led to it.
    "pasted_error": 6,
    "evidence": 7,  # A `trial` phrase, a screenshot, an error or a long paste.
    "earlier": 7,
    "plan": 7,  # A handed-over plan's title announces a fix.
    "stopped": 2,  # An interruption, a rejected edit or a rewind came just before.
    "concession": 8,  # An `agreement` or `admission` phrase of the agent's.
    "admission": 2,
    "diagnosis": 8,  # The agent looks for or names a fault's cause.
    "prompt_diagnosis": 5,  # It does so in its first message.
    "routine": -10,  # Review, lint, CI or conflicts.
    "housekeeping": -9,  # Nothing but "yes", "commit and push" and the like.
    "symptom": 8,
    "queued": -12,  # Typed while the agent worked.
}
EVEN_ODDS = 48  # The points at which an exchange raises rework as often as not.
THRESHOLD = 39

POINTS_PER_LOG_ODDS = 10
# These flag a session whatever its points: they are too rare to fit, and too plain to pass over.
DECISIVE: frozenset[Sign] = frozenset({"undo", "revert"})


@dataclass(frozen=True)
class Candidate:
    """A prompt or a revert command, with the traces in it and around it."""

    line: int
    score: int
    traces: tuple[Trace, ...]
    cause_line: int | None  # The prompt before it that last led to edits, if any did.


@dataclass(frozen=True)
class Suggestion:
    flagged: bool
    candidates: tuple[Candidate, ...]  # Best first.
    traces: tuple[Trace, ...]  # In the log's order.


@dataclass(frozen=True)
class Scale:
    """Turns signs into points, and points into a flag and an order."""

    points: dict[Sign, int]
    even_odds: int
    threshold: int

    def score(self, exchange: Exchange) -> int:
        return sum(self.points[sign] for sign in exchange.signs)

    def flags(self, exchanges: Iterable[Exchange]) -> bool:
        return any(one.signs & DECISIVE or self.score(one) >= self.threshold for one in exchanges)

    def rank(self, exchanges: Sequence[Exchange]) -> list[Exchange]:
        """By the chance of being the first to raise rework, which is what a discovery point is."""
        log_chances = {}
        none_before = 0.0
        for exchange in exchanges:
            log_odds = (self.score(exchange) - self.even_odds) / POINTS_PER_LOG_ODDS
            none_before -= math.log1p(math.exp(log_odds))
            log_chances[exchange.line] = none_before + log_odds
        return sorted(exchanges, key=lambda exchange: -log_chances[exchange.line])


SCALE = Scale(POINTS, EVEN_ODDS, THRESHOLD)


def suggest(events: Sequence[Event], phrases: Phrases) -> Suggestion:
    """What the traces say of one session, from its main-thread events in order."""
    exchanges = find_exchanges(events, phrases)
    candidates = (
        Candidate(one.line, SCALE.score(one), tuple(one.traces), one.cause_line)
        for one in SCALE.rank(exchanges)
    )
    traces = dict.fromkeys(trace for exchange in exchanges for trace in exchange.traces)
    in_order = sorted(traces, key=lambda trace: (trace.line, trace.block))
    return Suggestion(SCALE.flags(exchanges), tuple(candidates), tuple(in_order))
