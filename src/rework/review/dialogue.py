"""The dialogue in which a person says whether deliveries had to be redone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rework.asking.dialogue import Act, Choice, Dialogue, Meter, Passage, PassageSheet, Screen
from rework.errors import ReworkError
from rework.review import corrections, quotes, wording
from rework.review.complaints import Complaint, Question
from rework.review.history import Prompt, Turn
from rework.review.review import Review
from rework.store.keyed import Position
from rework.store.labels.answers import read_answers
from rework.store.lessons import toggle_mark
from rework.text import plural

_ENOUGH = 40  # About five minutes' worth.
_HELP = "A new request or polish counts as fine."


@dataclass
class _Passed:
    question: Question
    undos: list[Callable[[], object]]  # None at all for a question that was skipped.


class DeliveryDialogue(Dialogue):
    """Each answer is saved at once."""

    saving_keys = frozenset("yn0123456789")

    def __init__(self, review: Review) -> None:
        super().__init__()
        self.review = review
        self.waiting = list(review.questions)
        self.earlier_work: list[Turn] | None = None  # While the person picks from it.
        self.long_redo: Complaint | None = None  # While they say how much of it was rework.
        self.is_unfolded = False
        self._passed: list[_Passed] = []
        self._overruling: Position | None = None  # They have been told of another answer to it.

    @property
    def question(self) -> Question | None:
        return self.waiting[0] if self.waiting else None

    @property
    def answered(self) -> int:
        return sum(bool(each.undos) for each in self._passed)

    def follow(self, review: Review) -> None:
        """Go on with a newer review. What is on screen stays, if it is still to be asked."""
        shown, seen = self._key, self.passages(0)
        if review.history is not self.review.history:  # Their lines may have moved.
            self._passed = [each for each in self._passed if not each.undos]
            self.earlier_work = self.long_redo = None
        skipped = {each.question.key for each in self._passed if not each.undos}
        waiting = (each for each in review.questions if each.key not in skipped)
        self.review = review
        self.waiting = sorted(waiting, key=lambda each: each.key != shown)
        if not self.long_redo and (self.passages(0) != seen or self._key != shown):
            self._turn_over()
            self.settle()

    @property
    def _key(self) -> Position | None:
        return self.question.key if self.question else None

    def screen(self) -> Screen:
        left = len(self.waiting)
        caption = f"{self.answered} answered now, {left:,} left"
        meter = Meter("all", caption, self.answered, min(_ENOUGH, self.answered + left))
        outlook = "That is plenty for today." if self.answered >= _ENOUGH else "Stop at any time."
        question, help = self._wording()
        sheet = PassageSheet(self.passages)
        return Screen([meter], outlook if left else "", question, self.choices(), sheet, help=help)

    def _wording(self) -> tuple[str, str]:
        if self.long_redo:
            took = wording.duration(self.long_redo.minutes)
            return f"That took {took}. How much of it was rework?", "The rest was new work."
        if not self.question:
            return "Nothing is left to ask.", ""
        if self.earlier_work is not None:
            return "Which work was this about?", "It counts as rework, whichever you pick."
        if not self.question.delivery:
            return "Did earlier work have to be redone?", _HELP
        if self.question.is_later:
            return "Did this have to be redone later on?", _HELP
        return "Did this have to be redone?", _HELP

    def choices(self) -> list[Choice]:
        undo = [Choice("u", "Undo", self._undo, "move")] if self._passed else []
        if self.long_redo:
            parts = enumerate(corrections.PARTS.items(), 1)
            say = partial(self._say_part, self.long_redo.prompt)
            return [*(Choice(str(n), name, partial(say, part)) for n, (name, part) in parts), *undo]
        if not (question := self.question):
            is_any_skipped = self.answered < len(self._passed)
            again = Choice("s", "Go to the skipped", self._return_to_skipped, "move")
            return [again, *undo] if is_any_skipped else undo
        if self.earlier_work is not None:
            none = Choice("0", "None of these", partial(self._attach, question, None))
            return [none, Choice("u", "Back", self._turn_over, "move")]
        return [
            Choice("y", "Redone", partial(self._answer, question, True)),
            Choice("n", "Fine", partial(self._answer, question, False)),
            Choice("s", "Skip", partial(self._pass, []), "move"),
            Choice("m", "Show more", self._unfold, "move", self.is_unfolded),
            Choice(
                "e", "It was about earlier work", partial(self._offer_earlier, question), "detail"
            ),
            Choice("k", "I keep saying this", partial(self._mark, question), "detail"),
            *undo,
        ]

    def keys(self) -> dict[str, Act]:
        keys = super().keys()
        if "m" in keys:
            keys["space"] = keys["m"]
        if question := self.question:
            for number, delivery in enumerate(self.earlier_work or (), 1):
                keys[str(number)] = partial(self._attach, question, delivery)
        return keys

    def _answer(self, question: Question, redone: bool) -> None:
        self._stop_at_other_answer(question, redone)
        self._pass([corrections.answer(self.review, question, redone)])
        self.message = f"Saved: {'redone' if redone else 'fine'}."
        self.long_redo = self.review.long_redo(question.complaint) if redone else None

    def _attach(self, question: Question, delivery: Turn | None) -> None:
        self._stop_at_other_answer(question, True)
        self._pass([corrections.attach(self.review, question.complaint, delivery)])
        self.message = "Saved: redone."
        self.long_redo = self.review.long_redo(question.complaint)

    def _stop_at_other_answer(self, question: Question, redone: bool) -> None:
        """Show an answer that has come from elsewhere, before it can be lost."""
        if question.is_later or not question.delivery or self._overruling == question.key:
            return
        other = read_answers(self.review.study).get(question.delivery.position)
        if other and other.redone is (not redone):
            self._overruling = question.key
            raise ReworkError(
                f"Meanwhile this was answered “{'fine' if redone else 'redone'}” elsewhere; "
                "answer again to replace that, or skip to keep it."
            )

    def _say_part(self, prompt: Prompt, part: float) -> None:
        self._passed[-1].undos.append(corrections.set_part(self.review, prompt, part))
        self._turn_over()
        self.message = "Saved."

    def _mark(self, question: Question) -> None:
        """It answers nothing: a reminder may follow work that was fine."""
        if toggle_mark(self.review.study, question.complaint.position):
            self.message = "Noted. Now: was it redone?"
        else:
            self.message = "No longer noted."

    def _pass(self, undos: list[Callable[[], object]]) -> None:
        self._passed.append(_Passed(self.waiting.pop(0), undos))
        self._turn_over()

    def _undo(self) -> None:
        last = self._passed[-1]
        for undo in reversed(last.undos):
            undo()
            self.message = "That answer is taken back."
        self._passed.pop()
        others = (each for each in self.waiting if each.key != last.question.key)
        self.waiting = [last.question, *others]
        self._turn_over()

    def _return_to_skipped(self) -> None:
        skipped = {each.question.key for each in self._passed if not each.undos}
        self._passed = [each for each in self._passed if each.undos]
        self.waiting = [each for each in self.review.questions if each.key in skipped]
        self._turn_over()

    def _turn_over(self) -> None:
        self.earlier_work, self.long_redo, self.is_unfolded = None, None, False
        self.turn += 1

    def _unfold(self) -> None:
        self.is_unfolded = not self.is_unfolded

    def _offer_earlier(self, question: Question) -> None:
        earlier = corrections.earlier_work(self.review, question.complaint)
        self._turn_over()
        self.earlier_work = [each for each in earlier if each is not question.delivery]

    def passages(self, room: int) -> list[Passage]:
        """The sheet, in about `room` characters."""
        room = max(room, 400)
        if self.long_redo:
            done = self.long_redo.repair[-1]
            return [
                self._said(self.long_redo.prompt, wording.said(self.long_redo.prompt, room // 2)),
                Passage(
                    "Agent",
                    wording.file_names(done.files),
                    wording.closing(done, room // 3),
                    "agent",
                ),
            ]
        if not (question := self.question):
            return []
        if self.earlier_work is None:
            return self._exchange(question, room)
        said = self._said(question.complaint, quotes.complaint(question.complaint, room // 6))
        return [
            said,
            *(
                Passage("", _facts(each), quotes.asked(each, room // 18), "pick", str(number))
                for number, each in enumerate(self.earlier_work, 1)
            ),
        ]

    def _said(self, prompt: Prompt, words: str, remark: str = "") -> Passage:
        speaker = self.review.history.whose.speaker(prompt.turn.session.contributor)
        return Passage(f"{speaker} said", remark, words, "reply")

    def _exchange(self, question: Question, room: int) -> list[Passage]:
        reply = question.reply if self.is_unfolded else _telling(question.reply)
        share = (room * 4 if self.is_unfolded else room) // (len(reply) * 2 + 4)
        passages = []
        if delivery := question.delivery:
            files = wording.file_names(delivery.files, 3)
            asker = self.review.history.whose.speaker(delivery.session.contributor)
            passages = [
                Passage(
                    f"{asker} asked", _when(delivery.prompts[0]), quotes.asked(delivery, share)
                ),
                Passage("Delivered", files, quotes.delivered(delivery, share * 3 // 2), "delivery"),
            ]
        elif before := question.complaint.turn.before:
            passages = [Passage("Before it", "", wording.closing(before, share), "agent")]
        for prompt in reply:
            remark = _when(prompt) if question.is_later else ""
            if delivery and delivery.session is not prompt.turn.session:
                remark += ", in another session"
            passages.append(self._said(prompt, wording.said(prompt, share * 2), remark))
            if prompt is question.complaint or self.is_unfolded:
                passages.append(Passage("Agent", "", wording.closing(prompt.turn, share), "agent"))
        if hidden := len(question.reply) - len(reply):
            passages.append(
                Passage("", "", f"“Show more” has {plural(hidden, 'other prompt')}.", "aside")
            )
        suggested = (
            delivery and not question.is_later and self.review.suggested.get(delivery.position)
        )
        if suggested and suggested.redone is not None:
            guess = f"had to be redone: “{suggested.quote}”" if suggested.redone else "was fine."
            passages.append(Passage("A model", f"guesses that it {guess}", "", "aside"))
        return passages


def _telling(reply: list[Prompt], most: int = 4) -> list[Prompt]:
    """The first prompt of a long reply, and those with the most trace weight."""
    chosen = {reply[0], *sorted(reply[1:], key=lambda prompt: -prompt.trace_weight)[: most - 1]}
    return [prompt for prompt in reply if prompt in chosen]


def _when(prompt: Prompt) -> str:
    return f"{wording.name(prompt.turn.session.project_name)} · {wording.moment(prompt.said_at)}"


def _facts(delivery: Turn) -> str:
    return f"{wording.moment(delivery.started_at)} · {wording.file_names(delivery.files, 1)}"
