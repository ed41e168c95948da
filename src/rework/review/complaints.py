"""The prompts that raise rework, or may, each with the turns that repaired it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from rework.review.clues import LIKELY, PLAUSIBLE, Clues
from rework.review.history import Prompt, Turn
from rework.store.keyed import Position
from rework.store.labels.answers import Answer
from rework.store.labels.attachments import Attachment, Attachments
from rework.traces.words import words

LONG_MINUTES = 15  # A longer repair may well have gone on to new work.
_RESENT_WITHIN = timedelta(hours=1)
_SHARED_IF_RESENT = 0.8  # Of the words that were sent first.


@dataclass(frozen=True)
class Question:
    delivery: Turn | None
    reply: list[Prompt]
    complaint: Prompt  # The likeliest of them.
    is_later: bool = False  # What was said is not the delivery's reply, but came later.

    @property
    def key(self) -> Position:
        return self.complaint.position


@dataclass(eq=False)
class Complaint:
    prompt: Prompt
    repair: list[Turn]
    delivery: Turn | None  # The work that came back. The logs may not hold it.
    sureness: int
    is_confirmed: bool
    said: Attachment  # By the person.
    resent: list[Prompt] = field(default_factory=list)  # Its earlier sendings.

    @property
    def prompts(self) -> list[Prompt]:
        return [*self.resent, self.prompt]

    @property
    def part(self) -> float:
        """Of the repair, the share that was rework."""
        return self.said.part or 1

    @property
    def whole_minutes(self) -> float:
        return sum(turn.minutes for turn in self.repair)

    @property
    def minutes(self) -> float:
        return self.whole_minutes * self.part

    @property
    def is_long(self) -> bool:
        return self.whole_minutes >= LONG_MINUTES


class Complaints:
    """In order of time. No turn is in the repair of two confirmed ones."""

    def __init__(self, clues: Clues, answers: Mapping[Position, Answer], said: Attachments) -> None:
        self._clues, self._answers, self._said = clues, answers, said
        self.redone = {delivery: self._is_redone(delivery) for delivery in clues.asked_about}
        self._verdicts = dict(self._judge())
        taken: set[Turn] = set()
        self.confirmed = self._complaints(True, taken)
        # What the person rejected does not come back under another prompt.
        for prompt, verdict in self._verdicts.items():
            taken.update(clues.repair_of(prompt) if verdict is False else ())
        self.open = self._complaints(None, taken)
        self.sendings = {p: each.prompts for each in self if each.resent for p in each.prompts}

    def __iter__(self) -> Iterator[Complaint]:
        return iter(sorted([*self.confirmed, *self.open], key=lambda each: each.prompt.order))

    def of(self, prompt: Prompt, *, is_confirmed: bool = True) -> Complaint:
        said = self._said.get(prompt.position, Attachment())
        if said.delivery:
            is_none = said.delivery == prompt.position
            delivery = None if is_none else self._clues.history.deliveries.get(said.delivery)
        else:
            delivery = self._clues.work_meant(prompt)
        repair, sureness = self._clues.repair_of(prompt), self._clues.sureness(prompt)
        return Complaint(prompt, repair, delivery, sureness, is_confirmed, said)

    def raises(self, prompt: Prompt) -> bool:
        return bool(self._verdicts.get(prompt))

    def judged_later(self) -> Iterator[tuple[Prompt, bool]]:
        """The prompts that reply to no delivery and that the person has answered for."""
        for position in self._said:
            prompt = self._clues.history.prompts.get(position)
            if (
                prompt
                and not prompt.replies_to
                and (verdict := self.verdict_on(prompt)) is not None
            ):
                yield prompt, verdict

    def verdict_on(self, prompt: Prompt) -> bool | None:
        """What the person said of this very prompt. To detach a guess is to reject it."""
        said = self._said.get(prompt.position, Attachment())
        is_detached = said == Attachment(episode=prompt.position)
        if is_detached and not (prompt.replies_to or prompt.is_labelled_rework):
            return False
        return said.is_rework

    def is_answered(self, delivery: Turn) -> bool:
        """By the person, and not by a label. "Fine" says nothing of a reply that has gone on."""
        answer = self._answers.get(delivery.position)
        if not answer or answer.redone is None:
            return False
        last = delivery.reply[-1].turn.line
        return answer.redone or last <= (answer.lines_seen or last)

    def _is_redone(self, delivery: Turn) -> bool | None:
        if self.is_answered(delivery):
            return self._answers[delivery.position].redone
        return delivery.redone_by_label

    def _judge(self) -> Iterator[tuple[Prompt, bool | None]]:
        """Each prompt that may complain, and whether it does. A later word replaces an earlier."""
        clues = self._clues
        for prompt in clues.later:
            if prompt.turn.raises_by_label is None:
                yield prompt, None
        for prompt in clues.labelled:
            if not prompt.replies_to:
                yield prompt, True
        for delivery, redone in self.redone.items():
            answer = self._answers.get(delivery.position)
            raising = clues.raising(delivery, answer.lines_seen if answer and redone else None)
            # A yes that came from naming one prompt confirms no other.
            if self._said and redone and any(map(self.verdict_on, delivery.reply)):
                raising = [each for each in raising if clues.sureness(each) >= LIKELY]
            for prompt in raising:
                if redone or clues.sureness(prompt) >= PLAUSIBLE:
                    yield prompt, redone
        for position in self._said:
            if (named := clues.history.prompts.get(position)) and self._stands(named):
                yield named, self.verdict_on(named)

    def _stands(self, prompt: Prompt) -> bool:
        """An answer that contradicts what was said of a prompt in its reply came later."""
        verdict, delivery = self.verdict_on(prompt), prompt.replies_to
        if verdict is None or not delivery:
            return verdict is not None
        if verdict:
            is_of_other_work = self._said[prompt.position].delivery not in (None, delivery.position)
            return is_of_other_work or self.redone[delivery] is not False
        others = (each for each in delivery.reply if each is not prompt)
        raising = self._clues.raising(delivery)
        return not self.redone[delivery] or any(
            self.verdict_on(each) or (each in raising and self.verdict_on(each) is None)
            for each in others
        )

    def _complaints(self, verdict: bool | None, taken: set[Turn]) -> list[Complaint]:
        """At most one for a turn. Their repairs are added to `taken`."""
        prompts = (prompt for prompt, each in self._verdicts.items() if each is verdict)
        found = []
        for prompt in sorted(prompts, key=lambda p: (p.turn.order, -self._clues.sureness(p))):
            if prompt.turn not in taken and (prompt.turn.steps or not prompt.turn.is_copy):
                found.append(complaint := self.of(prompt, is_confirmed=bool(verdict)))
                complaint.repair = [turn for turn in complaint.repair if turn not in taken]
                taken.update(complaint.repair)
        return _without_resent(found)


def _without_resent(complaints: Iterable[Complaint]) -> list[Complaint]:
    """A prompt that was sent again is one complaint, with the turns of each sending."""
    kept: dict[Complaint, None] = {}
    latest: dict[str | None, Complaint] = {}
    for complaint in complaints:
        project = complaint.prompt.turn.session.project
        if (first := latest.get(project)) and _is_resent(first, complaint.prompt):
            del kept[first]
            complaint.resent, complaint.repair = first.prompts, first.repair + complaint.repair
            if not complaint.said.delivery:
                complaint.delivery = first.delivery
            complaint.sureness = max(first.sureness, complaint.sureness)
        latest[project], kept[complaint] = complaint, None
    return list(kept)


def _is_resent(first: Complaint, again: Prompt) -> bool:
    """The same words after a finished attempt are a second return."""
    turn = first.repair[-1]
    is_finished = turn.is_delivery and bool(turn.report) and "stopped" not in again.signs
    is_next = again.turn.before is turn or (
        not again.turn.before and again.order[0] - first.prompt.order[0] <= _RESENT_WITHIN
    )
    if is_finished or not is_next:
        return False
    before, after = set(words(first.prompt.text)), set(words(again.text))
    return bool(before) and len(before & after) >= _SHARED_IF_RESENT * len(before)
