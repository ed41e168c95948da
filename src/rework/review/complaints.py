"""The prompts that raise rework, or may, each with the turns that repaired it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from rework.review.history import History, Prompt, Turn
from rework.review.origins import Origin, Origins
from rework.store.labels.attachments import Attachments
from rework.traces.candidates import POINTS, THRESHOLD

# In points of traces; benchmarks/episodes.py measures both. A likely complaint makes an episode
# before any answer, and a plausible one can only belong to an episode that another has made.
LIKELY = 52
PLAUSIBLE = 30


@dataclass(eq=False)
class Complaint:
    prompt: Prompt
    repair: list[Turn]
    replies_to: Turn | None  # The delivery in whose reply it is.
    earlier: Turn | None  # Other work that it is about, by lineage or by the person's word.
    points: int
    is_confirmed: bool
    is_detached: bool

    @property
    def delivery(self) -> Turn | None:
        """The work that came back."""
        return self.earlier or self.replies_to

    @property
    def minutes(self) -> float:
        return sum(turn.minutes for turn in self.repair)

    @property
    def is_likely(self) -> bool:
        return self.points >= LIKELY


class Complaints:
    def __init__(self, history: History, attachments: Attachments) -> None:
        self._history, self._attachments = history, attachments
        self.origins = Origins(history)
        self._carried_out_by = dict(_carrying_out(history))

    def __iter__(self) -> Iterator[Complaint]:
        """In order of time, and at most one for a turn."""
        return iter(self._found)

    @cached_property
    def _found(self) -> list[Complaint]:
        deliveries = self._history.deliveries.values()
        replied_to = {prompt: delivery for delivery in deliveries for prompt in delivery.reply}
        raising = {p for delivery in deliveries for p in _raising(delivery)}
        complaints = []
        for turn in self._history.turns:
            found = (
                self._complaint(prompt, replied_to.get(prompt), prompt in raising)
                for prompt in turn.prompts
                if turn.steps or not turn.is_copy
            )
            if best := max(filter(None, found), key=_weight, default=None):
                complaints.append(best)
        return complaints

    def redo_of(self, delivery: Turn) -> list[Turn]:
        """The turns that redo a delivery, if it is redone."""
        turns = (turn for prompt in _raising(delivery) for turn in self.repair_of(prompt))
        return list(dict.fromkeys(turns))

    def repair_of(self, prompt: Prompt) -> list[Turn]:
        later = self._carried_out_by.get(prompt.turn)
        return [prompt.turn, later] if later else [prompt.turn]

    def _complaint(self, prompt: Prompt, replies_to: Turn | None, raises: bool) -> Complaint | None:
        said = self._attachments.get(prompt.position)
        attached = self._history.deliveries.get(said) if said else None
        is_detached = prompt.position in self._attachments and not said
        if replies_to:
            is_confirmed = raises and replies_to.redone is True
            is_open = raises and replies_to.redone is None
        else:
            is_confirmed = prompt.is_labelled_rework
            is_open = prompt.turn.raises_by_label is None and not is_detached
        is_confirmed = is_confirmed or attached is not None
        if not (is_confirmed or (is_open and "complaint" in prompt.signs)):
            return None
        repair = self.repair_of(prompt)
        origins = [each for each in self.origins.of(prompt, repair) if each.is_credible]
        points = prompt.trace_weight if replies_to else _points_as_reply(prompt, origins)
        if not is_confirmed and points < PLAUSIBLE:
            return None
        earlier = attached or (None if is_detached else _earlier(repair, replies_to, origins))
        return Complaint(prompt, repair, replies_to, earlier, points, is_confirmed, is_detached)


def _earlier(repair: list[Turn], replies_to: Turn | None, origins: list[Origin]) -> Turn | None:
    """A reply is about the delivery before it, unless its repair takes up other work only."""
    if replies_to:
        changed = {file for turn in repair for file in turn.files}
        for turn in reversed(replies_to.session.turns):
            if turn.line <= replies_to.line and turn.is_delivery and changed & set(turn.files):
                return None if turn is replies_to else turn
        origins = [origin for origin in origins if origin.lines_rewritten]
    return origins[0].delivery if origins else None


def _weight(complaint: Complaint) -> tuple[bool, int]:
    return complaint.is_confirmed, complaint.points


def _raising(delivery: Turn) -> list[Prompt]:
    """The prompts of a reply that raise rework, if any does. A label names them; a yes does not."""
    if labelled := [prompt for prompt in delivery.reply if prompt.is_labelled_rework]:
        return labelled
    best = max(delivery.reply, key=lambda prompt: prompt.trace_weight, default=None)
    return [
        prompt for prompt in delivery.reply if prompt is best or prompt.trace_weight >= THRESHOLD
    ]


def _points_as_reply(prompt: Prompt, origins: list[Origin]) -> int:
    """What a prompt that follows no delivery would score straight after the work it is about.

    Many sessions open with some fault, so only plain words put one down to recent work.
    """
    names_work = prompt.is_mid_turn and origins and origins[0].naming
    if not ("rework" in prompt.signs or names_work):
        return 0
    return (
        prompt.trace_weight
        + POINTS["follows_work"] * ("follows_work" not in prompt.signs)
        - POINTS["opens_session"] * ("opens_session" in prompt.signs)
        - POINTS["queued"] * ("queued" in prompt.signs)
    )


def _carrying_out(history: History) -> Iterator[tuple[Turn, Turn]]:
    """Each turn that only proposed, with the one that did it: after a go-ahead, or a hand-off."""
    for session in history.sessions.values():
        for turn, later in pairwise(session.turns):
            if later.is_delivery and not turn.files and later.prompts[0].is_housekeeping:
                yield turn, later
        for link in session.links:
            earlier = history.sessions.get(link.earlier_session_id)
            if link.link == "handoff" and earlier and earlier.turns:
                later_turn = session.turn_at(link.line)
                if later_turn and not earlier.turns[-1].files:
                    yield earlier.turns[-1], later_turn
