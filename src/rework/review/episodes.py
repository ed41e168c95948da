"""Joins complaints into episodes: one piece of work that came back, with all its repairs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile

from rework.review.complaints import Complaint
from rework.review.history import History, Turn

_SAME_SITTING_HOURS = 2


@dataclass(eq=False)
class Episode:
    complaints: list[Complaint]  # In order of time.

    @cached_property
    def repair(self) -> list[Turn]:
        return list(dict.fromkeys(turn for each in self.complaints for turn in each.repair))

    @property
    def origin(self) -> Turn | None:
        """The delivery that it began with. The logs may not hold it."""
        deliveries = (each.delivery for each in self.complaints)
        earlier = (turn for turn in deliveries if turn and turn.order < self.repair[0].order)
        return min(earlier, key=lambda turn: turn.order, default=None)

    @property
    def first_redone(self) -> Turn:
        """The first delivery whose own reply raises rework; failing that, the first of all."""
        replied = (each.replies_to for each in self.complaints if self._stands_alone(each))
        return next(filter(None, replied), self.deliveries[0])

    @property
    def deliveries(self) -> list[Turn]:
        """The work that came back and the repairs that changed a file, in order of time."""
        turns = {turn for each in self.complaints for turn in (each.delivery, *each.repair) if turn}
        return sorted((turn for turn in turns if turn.is_delivery), key=lambda turn: turn.order)

    @property
    def plainest(self) -> Complaint:
        return max(self.complaints, key=lambda each: (each.points, each.minutes))

    @property
    def is_confirmed(self) -> bool:
        return any(each.is_confirmed for each in self.complaints)

    @property
    def session_ids(self) -> list[str]:
        turns = sorted([*self.deliveries, *self.repair], key=lambda turn: turn.order)
        return list(dict.fromkeys(turn.session.session_id for turn in turns))

    @property
    def minutes(self) -> float:
        return sum(turn.minutes for turn in self.repair)

    @property
    def unconfirmed_minutes(self) -> float:
        sure = {turn for each in self.complaints if each.is_confirmed for turn in each.repair}
        return sum(turn.minutes for turn in self.repair if turn not in sure)

    @property
    def steps(self) -> int:
        return sum(turn.steps for turn in self.repair)

    @property
    def tokens(self) -> int | None:
        """None where the log counts them too low."""
        if any(turn.is_undercounted for turn in self.repair):
            return None
        return sum(turn.tokens for turn in self.repair)

    def _stands_alone(self, complaint: Complaint) -> bool:
        return complaint.is_confirmed if self.is_confirmed else complaint.is_likely


def find_episodes(history: History, complaints: Iterable[Complaint]) -> list[Episode]:
    """The confirmed and the likely episodes, costliest first. No turn is in two of them."""
    found = (Episode(_kept(group)) for group in _groups(history, complaints))
    episodes = [episode for episode in found if episode.deliveries]
    return sorted(episodes, key=lambda episode: (-episode.minutes, episode.repair[0].order))


def _groups(history: History, complaints: Iterable[Complaint]) -> list[list[Complaint]]:
    """Complaints belong together if they are about the same work, or about each other's repairs."""
    joined_to: dict[Turn, Turn] = {}  # From any turn of a group, these lead to one and the same.
    repairs: set[Turn] = set()

    def head(turn: Turn) -> Turn:
        while joined_to.get(turn, turn) is not turn:
            turn = joined_to[turn]
        return turn

    in_order = list(complaints)
    for complaint in in_order:
        related = [*complaint.repair, None if complaint.is_detached else complaint.delivery]
        if not complaint.is_detached and (before := _turn_before(history, complaint)) in repairs:
            related.append(before)
        own = head(complaint.prompt.turn)
        joined_to |= {head(turn): own for turn in related if turn}
        repairs.update(complaint.repair)
    groups = defaultdict(list)
    for complaint in in_order:
        groups[head(complaint.prompt.turn)].append(complaint)
    return list(groups.values())


def _turn_before(history: History, complaint: Complaint) -> Turn | None:
    """What a complaint follows: for one that opens a session, the end of the session before."""
    turn = complaint.prompt.turn
    if complaint.replies_to:
        return complaint.replies_to
    if at := turn.session.turns.index(turn):
        return turn.session.turns[at - 1]
    for link in turn.session.links:
        earlier = history.sessions.get(link.earlier_session_id)
        if link.link == "project" and link.hours_between < _SAME_SITTING_HOURS and earlier:
            return next((last for last in reversed(earlier.turns) if last.order < turn.order), None)
    return None


def _kept(group: list[Complaint]) -> list[Complaint]:
    """Nothing, unless some complaint is confirmed or likely. Doubtful ones do not open a story."""
    if not any(each.is_confirmed or (each.is_likely and each.delivery) for each in group):
        return []
    return list(dropwhile(lambda c: not (c.is_confirmed or c.is_likely or c.earlier), group))
