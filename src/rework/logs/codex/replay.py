"""Which entries of a rollout are history that it copied, and so belong to another log."""

import re

from rework.logs.codex.entries import Entry, Payload
from rework.logs.content import seconds_of

_TIMED_ID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-")  # A UUID of version 7.
_IMPORTED_TURN = "external-import-turn"
_CLOCK_SLACK_SECONDS = 60


class Replay:
    """A fork or a subagent can open with its parent's turns, and any thread with imported ones.

    The ids of threads and turns hold the time of their making, and a turn that is older than its
    thread is a copy. That test comes before the header's own mark, because `codex migrate-rollouts`
    sets the mark at the end of the file, behind the subagent's own work.
    """

    def __init__(self, header: Payload, started_at: str | None) -> None:
        self._first_own_ordinal = header.subagent_history_start_ordinal or 0
        self._is_copied_turn: bool | None = None  # Null if the turn's id does not tell.
        made_at, stated = _time_of(header.id), seconds_of(header.timestamp or started_at)
        is_credible = made_at and stated and abs(made_at - stated) < _CLOCK_SLACK_SECONDS
        self._made_at = made_at if is_credible else None
        is_copying_fork = header.forked_from_id and not header.history_base
        self.has_parent = bool(is_copying_fork or self._first_own_ordinal)

    def start_turn(self, turn_id: str) -> None:
        made_at = _time_of(turn_id)
        if turn_id.startswith(_IMPORTED_TURN):
            self._is_copied_turn = True
        elif made_at and self._made_at and self.has_parent:
            self._is_copied_turn = made_at < self._made_at
        else:
            self._is_copied_turn = None

    def end_turn(self) -> None:
        self._is_copied_turn = None

    def holds(self, entry: Entry) -> bool:
        if self._is_copied_turn is not None:
            return self._is_copied_turn
        return entry.ordinal is not None and entry.ordinal < self._first_own_ordinal

    def precedes(self, payload: Payload) -> bool:
        """Whether this is about a turn or a goal that is older than the thread."""
        made_at = _time_of(payload.turn_id)
        if payload.goal and payload.goal.created_at:
            made_at = payload.goal.created_at + 1  # It is in whole seconds.
        return bool(made_at and self._made_at and made_at < self._made_at)

    @property
    def may_hold_more(self) -> bool:
        """Whether this turn may be a copy all the same. The store then finds it by its id."""
        return self.has_parent and self._is_copied_turn is None and not self._first_own_ordinal


def _time_of(id: str | None) -> float | None:
    match = _TIMED_ID.match(id or "")
    return int(match[1] + match[2], 16) / 1000 if match else None
