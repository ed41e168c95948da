"""The dialogue in which a person says whether deliveries had to be redone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rework.asking.dialogue import Act, Choice, Dialogue, Meter, Screen
from rework.asking.sheets import Passage, PassageSheet
from rework.review import wording
from rework.review.draws import MIN_ANSWERS
from rework.review.history import Prompt, Turn
from rework.review.review import Review
from rework.store.labels.answers import Answer, save_answers
from rework.store.labels.attachments import save_attachment, take_back_attachment
from rework.store.labels.label import PERSON
from rework.store.lessons import toggle_mark
from rework.text import plural

_ENOUGH = 40  # About five minutes' worth.
_MOST_CANDIDATES = 6


@dataclass(frozen=True)
class Question:
    delivery: Turn
    reply: list[Prompt]
    is_later: bool = False  # The reply came in another session, and lineage ties the two.

    @property
    def complaint(self) -> Prompt:
        return max(self.reply, key=lambda prompt: prompt.trace_weight)


class DeliveryDialogue(Dialogue):
    """Each answer is saved at once. No rate shows meanwhile, lest it decide when a person stops."""

    saving_keys = frozenset("yn0123456789")

    def __init__(self, review: Review, *, only_new: bool = False) -> None:
        super().__init__()
        self.review, self.study = review, review.study
        queue = review.new_queue if only_new else review.queue
        drawn = [Question(delivery, delivery.reply) for delivery in queue]
        later = [Question(work, [each.prompt], True) for each, work in review.open_complaints]
        self.questions = [*drawn[:MIN_ANSWERS], *later, *drawn[MIN_ANSWERS:]]
        self.candidates: list[Turn] = []  # On show while the person picks earlier work.
        self.is_unfolded = False
        self._taking_back: list[Callable[[], object] | None] = []  # None for a question skipped.

    @property
    def question(self) -> Question | None:
        at = len(self._taking_back)
        return self.questions[at] if at < len(self.questions) else None

    @property
    def answered(self) -> int:
        return sum(map(bool, self._taking_back))

    def screen(self) -> Screen:
        left = len(self.questions) - len(self._taking_back)
        outlook = "stop whenever you like"
        if 0 < MIN_ANSWERS - self.answered <= left and self.review.drawn["chance"].has_nulls():
            outlook = f"{MIN_ANSWERS - self.answered} more for a rate"
        elif self.answered >= _ENOUGH:
            outlook = "that is plenty; more only narrow the interval"
        caption = f"{self.answered} answered, {left} left"
        meter = Meter("all", caption, self.answered, min(_ENOUGH, self.answered + left))
        sheet = PassageSheet(self.passages)
        return Screen([meter], outlook if left else "", self.asking, self.choices(), sheet)

    @property
    def asking(self) -> str:
        if not self.question:
            return "Nothing is left to ask."
        if self.candidates:
            return "Which work was this about?"
        if self.question.is_later:
            return "Did this work have to be redone, in that later session?"
        return "Did this have to be redone? (A new request or polish counts as fine.)"

    def choices(self) -> list[Choice]:
        undo = [Choice("u", "undo", self._undo, "move")] if self._taking_back else []
        if not (question := self.question):
            return undo
        if self.candidates:
            return [Choice("u", "back", self._turn_over, "move")]
        return [
            Choice("y", "redone", partial(self._answer, question, True)),
            Choice("n", "fine", partial(self._answer, question, False)),
            Choice("e", "earlier work", partial(self._offer_earlier, question), "detail"),
            Choice("k", "I keep saying this", partial(self._mark, question), "detail"),
            Choice("s", "skip", partial(self._advance, None), "move"),
            *undo,
            Choice("space", "less" if self.is_unfolded else "more", self._unfold, "move"),
        ]

    def keys(self) -> dict[str, Act]:
        keys = super().keys()
        if question := self.question:
            for number, delivery in enumerate(self.candidates, 1):
                keys[str(number)] = partial(self._answer, question, True, delivery)
        return keys

    def _answer(self, question: Question, redone: bool, earlier: Turn | None = None) -> None:
        complaint, delivery = question.complaint.position, question.delivery.position
        is_attaching = question.is_later or earlier is not None

        def take_back() -> None:
            if not question.is_later:
                save_answers(self.study, [Answer(*delivery, None)])
            if is_attaching and complaint in self.review.attachments:
                save_attachment(self.study, complaint, self.review.attachments[complaint])
            elif is_attaching:
                take_back_attachment(self.study, complaint)

        if not question.is_later:
            seen = question.delivery.reply_end_line  # An ingest may have added to it since.
            save_answers(self.study, [Answer(*delivery, redone, PERSON, lines_seen=seen)])
        if is_attaching:
            about = earlier.position if earlier else delivery
            save_attachment(self.study, complaint, about if redone else None)
        self._advance(take_back)
        self.message = f"Saved: {'had to be redone' if redone else 'fine'}."

    def _mark(self, question: Question) -> None:
        """It answers nothing: a reminder may follow work that was fine."""
        if toggle_mark(self.study, question.complaint.position):
            self.message = "Noted for the page's repeats; k takes that back. Now: was it redone?"
        else:
            self.message = "It is no longer noted as a repeat."

    def _advance(self, take_back: Callable[[], object] | None) -> None:
        self._taking_back.append(take_back)
        self._turn_over()

    def _undo(self) -> None:
        if take_back := self._taking_back[-1]:
            take_back()
            self.message = "That answer is taken back."
        self._taking_back.pop()
        self._turn_over()

    def _turn_over(self) -> None:
        self.candidates, self.is_unfolded = [], False
        self.turn += 1

    def _unfold(self) -> None:
        self.is_unfolded = not self.is_unfolded

    def _offer_earlier(self, question: Question) -> None:
        """Work whose files the repair changed comes first, and then the project's latest."""
        complaints, turn = self.review.complaints, question.complaint.turn
        origins = complaints.origins.of(
            question.complaint, complaints.repair_of(question.complaint)
        )
        before = [
            delivery
            for delivery in reversed(self.review.history.deliveries.values())
            if delivery.order < turn.order and delivery.session.project == turn.session.project
        ]
        sharing = [each for each in before if set(each.files) & set(turn.files)]
        ranked = dict.fromkeys([*(each.delivery for each in origins[:2]), *sharing[:2], *before])
        self.candidates = [each for each in ranked if each is not question.delivery]
        del self.candidates[_MOST_CANDIDATES:]
        if not self.candidates:
            self.message = "The logs hold no earlier delivery in this project."

    def passages(self, room: int) -> list[Passage]:
        """The sheet, in about `room` characters."""
        if not (question := self.question):
            return []
        if self.candidates:
            picks = [
                Passage("", _facts(each), _request(each, room // 18), "pick", str(number))
                for number, each in enumerate(self.candidates, 1)
            ]
            return [
                Passage("You said", "", wording.said(question.complaint, room // 6), "reply"),
                *picks,
            ]
        delivery = question.delivery
        reply = question.reply if self.is_unfolded else _telling(question.reply)
        share = (room * 4 if self.is_unfolded else room) // (len(reply) * 2 + 4)
        files = wording.file_names(delivery.files)
        passages = [
            Passage("You asked", _when(delivery.prompts[0]), _request(delivery, share)),
            Passage("Delivered", files, wording.closing(delivery, share * 2), "delivery"),
        ]
        for prompt in reply:
            remark = f"{_when(prompt)}, in another session" if question.is_later else ""
            passages.append(Passage("You said", remark, wording.said(prompt, share * 2), "reply"))
            if prompt is question.complaint or self.is_unfolded:
                passages.append(Passage("Agent", "", wording.closing(prompt.turn, share), "agent"))
        if hidden := len(question.reply) - len(reply):
            passages.append(
                Passage("", "", f"Space shows {plural(hidden, 'more prompt')}.", "aside")
            )
        suggested = None if question.is_later else self.review.suggested.get(delivery.position)
        if suggested and suggested.redone is not None:
            guess = f"had to be redone: “{suggested.quote}”" if suggested.redone else "was fine."
            passages.append(Passage("A model", f"guesses that it {guess}", "", "aside"))
        return passages


def _request(delivery: Turn, limit: int) -> str:
    return wording.said(wording.request(delivery), limit)


def _telling(reply: list[Prompt], most: int = 4) -> list[Prompt]:
    """The first prompt of a long reply, and those with the most points."""
    chosen = {reply[0], *sorted(reply[1:], key=lambda prompt: -prompt.trace_weight)[: most - 1]}
    return [prompt for prompt in reply if prompt in chosen]


def _when(prompt: Prompt) -> str:
    return f"{wording.name(prompt.turn.session.project_name)} · {wording.moment(prompt.said_at)}"


def _facts(delivery: Turn) -> str:
    return f"{wording.moment(delivery.started_at)} · {wording.file_names(delivery.files, 1)}"
