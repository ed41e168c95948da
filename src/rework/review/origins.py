"""Finds the work of an earlier session that a complaint may be about, through `lineage`."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from rework.logs.paths import file_class
from rework.review.history import History, Prompt, Turn

_RECENT_HOURS = 48  # A fault in older work is taken for an old bug, unless the person says so.
_WORD = re.compile(r"[A-Z]?[a-z][a-z0-9]{2,}")
_READ = 400  # Characters of a complaint; further in come pasted logs, which name every file.


@dataclass
class Origin:
    """An earlier delivery, and what ties a repair to it."""

    delivery: Turn
    hours_between: int
    files: set[str] = field(default_factory=set)  # Those that both changed.
    lines_rewritten: int = 0
    naming: float = 0  # How plainly the complaint's words name its files; a rare word counts more.

    @property
    def is_credible(self) -> bool:
        """Whether to assume it unasked. All kinds of work change changelogs and settings."""
        has_code = any(file_class(file) in ("source", "ui", "test") for file in self.files)
        is_tied = bool(has_code or self.lines_rewritten or self.naming)
        return is_tied and self.hours_between < _RECENT_HOURS

    @property
    def strength(self) -> float:
        return self.naming + math.log1p(self.lines_rewritten) + math.log1p(len(self.files))


class Origins:
    def __init__(self, history: History) -> None:
        self._history = history
        self._words_of = cache(lambda delivery: _words(delivery.files))
        self._deliveries_with = Counter(
            word for delivery in history.deliveries.values() for word in self._words_of(delivery)
        )

    def of(self, complaint: Prompt, repair: Sequence[Turn]) -> list[Origin]:
        """The deliveries of earlier sessions whose files the repair changed, likeliest first."""
        found: dict[Turn, Origin] = {}
        for turn in repair:
            start = complaint.line if turn is complaint.turn else turn.line
            for link in turn.session.links:
                if (
                    not link.file
                    or link.line < start
                    or turn.session.turn_at(link.line) is not turn
                ):
                    continue
                if delivery := self._last_to_change(link.earlier_session_id, link.file, complaint):
                    origin = found.setdefault(delivery, Origin(delivery, link.hours_between))
                    origin.files.add(link.file)
                    origin.lines_rewritten += link.lines_rewritten
        said = _words([complaint.text[:_READ]])
        for delivery, origin in found.items():
            origin.naming = sum(map(self._rarity, sorted(said & self._words_of(delivery))))
        return sorted(found.values(), key=lambda o: (o.strength, o.delivery.order), reverse=True)

    def _last_to_change(self, session_id: str, file: str, complaint: Prompt) -> Turn | None:
        session = self._history.sessions.get(session_id)
        if session is None or session is complaint.turn.session:
            return None
        earlier = (turn for turn in reversed(session.turns) if turn.order < complaint.turn.order)
        return next((turn for turn in earlier if turn.is_delivery and file in turn.files), None)

    def _rarity(self, word: str) -> float:
        return math.log((len(self._history.deliveries) + 1) / self._deliveries_with[word])


def _words(texts: Iterable[str]) -> set[str]:
    return {word.lower().removesuffix("s") for text in texts for word in _WORD.findall(text)}
