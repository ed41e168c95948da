"""What a person says of their work. Each function saves it, and gives what takes it back."""

from collections.abc import Callable
from functools import partial

from rework.review.history import Prompt, Turn
from rework.review.questions import Question
from rework.review.review import Review
from rework.store.labels.answers import Answer, read_answers, save_answers
from rework.store.labels.attachments import read_attachments, save_attachment, take_back_attachment
from rework.store.labels.label import PERSON

Undo = Callable[[], object]

_MOST_EARLIER = 6


def answer(review: Review, question: Question, redone: bool | None) -> Undo:
    if question.is_later or not question.delivery:
        undo = _attach(review, question.complaint, question.delivery if redone else None)
        if redone is None:
            take_back_attachment(review.study, question.key)
        return undo
    position = question.delivery.position
    old = read_answers(review.study).get(position, Answer(*position, None))
    seen = question.delivery.reply_end_line  # An ingest may have added to it since.
    save_answers(review.study, [Answer(*position, redone, PERSON, lines_seen=seen)])
    return partial(save_answers, review.study, [old])


def attach(review: Review, prompt: Prompt, delivery: Turn | None) -> Undo:
    """The prompt raises rework, of this delivery or of none that the logs hold."""
    undos = [_attach(review, prompt, delivery)]
    for each in prompt.turn.session.turns:
        if each.is_delivery and prompt in each.reply:
            undos.append(answer(review, Question(each, each.reply), True))
    return lambda: [undo() for undo in undos]


def _attach(review: Review, prompt: Prompt, delivery: Turn | None) -> Undo:
    study, old = review.study, read_attachments(review.study)
    save_attachment(study, prompt.position, delivery.position if delivery else None)
    if prompt.position in old:
        return partial(save_attachment, study, prompt.position, old[prompt.position])
    return partial(take_back_attachment, study, prompt.position)


def earlier_work(review: Review, prompt: Prompt) -> list[Turn]:
    """Work whose files the repair changed comes first, and then the project's latest."""
    complaints, turn = review.complaints, prompt.turn
    origins = complaints.origins.of(prompt, complaints.repair_of(prompt))
    before = [
        delivery
        for delivery in reversed(review.history.deliveries.values())
        if delivery.order < turn.order and delivery.session.project == turn.session.project
    ]
    sharing = [each for each in before if set(each.files) & set(turn.files)]
    ranked = dict.fromkeys([*(each.delivery for each in origins[:2]), *sharing[:2], *before])
    return list(ranked)[:_MOST_EARLIER]


PARTS = {"All of it": 1.0, "About half": 0.5, "A little": 0.1}


def set_part(review: Review, prompt: Prompt, part: float) -> Undo:
    raise NotImplementedError
