"""What a person says of their work. Each function saves it, and gives what takes it back."""

from collections.abc import Collection, Iterable
from functools import partial

from rework.errors import ReworkError
from rework.review.complaints import Complaint, Question
from rework.review.episodes import Episode
from rework.review.history import Prompt, Turn
from rework.review.operations import Undo
from rework.review.review import Review
from rework.store.keyed import Position, locked
from rework.store.labels.answers import Answer, read_answers, save_answers
from rework.store.labels.attachments import change_attachments, read_attachments
from rework.store.labels.label import PERSON
from rework.store.labels.sheet import quoted
from rework.text import session_id_from

PARTS = {"All of it": 1.0, "About half": 0.5, "A little": 0.1}
_MOST_EARLIER = 6
_UNSAID = {"is_rework": None, "delivery": None, "episode": None, "part": None}


def answer(review: Review, question: Question, redone: bool | None) -> Undo:
    """None takes an answer back. It replaces what was said of the reply's single prompts."""
    with locked(review.study):
        if question.is_later or not question.delivery:
            prompts = _sendings(review, question.complaint)
            return _say(review, prompts, **_UNSAID | {"is_rework": redone})
        said = read_attachments(review.study)
        stale = [each for each in question.reply if each.position in said]
        return _all(_say(review, stale, **_UNSAID), _answer(review, question.delivery, redone))


def attach(review: Review, prompt: Prompt, delivery: Turn | None) -> Undo:
    """The prompt raises rework, of this delivery or of none that the logs hold."""
    about = (delivery or prompt).position
    with locked(review.study):
        said = _say(review, [prompt], is_rework=True, delivery=about, episode=None)
        replied = prompt.replies_to
        return _all(said, _answer(review, replied, True)) if replied else said


def confirm(review: Review, complaints: Iterable[Complaint]) -> Undo:
    prompts = [prompt for each in complaints for prompt in each.prompts]
    with locked(review.study):
        later = _say(review, [each for each in prompts if not each.replies_to], is_rework=True)
        return _all(later, *(_answer(review, each, True) for each in _replied(prompts)))


def reject(review: Review, complaints: Collection[Complaint]) -> Undo:
    """They are no rework. A delivery whose reply is then left with no complaint is fine."""
    prompts = [prompt for each in complaints for prompt in each.prompts]
    rejected = {turn for each in complaints for turn in each.repair}
    prompts += [p for turn in rejected for p in turn.prompts if review.complaints.raises(p)]
    left = {
        prompt.replies_to
        for each in review.complaints.confirmed
        for prompt in each.prompts
        if prompt not in prompts
    }
    with locked(review.study):
        said = _say(review, prompts, **_UNSAID | {"is_rework": False})
        fine = (each for each in _replied(prompts) if each not in left)
        return _all(said, *(_answer(review, each, False) for each in fine))


def regroup(review: Review, *groups: list[Complaint]) -> Undo:
    """Each group is an episode from now on, whatever its words are like."""
    changes: dict[Position, dict[str, object]] = {
        each.prompt.position: {"episode": min(group, key=lambda c: c.prompt.order).prompt.position}
        | ({} if each.prompt.replies_to else {"is_rework": True})
        for group in groups
        for each in group
    }
    return change_attachments(review.study, changes)


def set_part(review: Review, prompt: Prompt, part: float) -> Undo:
    """Of the prompt's repair, this share was rework."""
    return _say(review, _sendings(review, prompt), part=part)


def earlier_work(review: Review, prompt: Prompt) -> list[Turn]:
    """Work whose files the repair changed comes first, and then the project's latest."""
    origins, before = review.clues.origins(prompt), review.clues.deliveries_before(prompt)
    sharing = [each for each in before if set(each.files) & set(prompt.turn.files)]
    ranked = dict.fromkeys([*(each.delivery for each in origins[:2]), *sharing[:2], *before])
    return list(ranked)[:_MOST_EARLIER]


def story_with(review: Review, prompt: Prompt) -> tuple[Episode, Complaint]:
    for episode in review.episodes:
        for complaint in episode.complaints:
            if prompt in complaint.prompts:
                return episode, complaint
    raise ReworkError("That prompt is in no story, so nothing was changed.")


def attach_named(review: Review, complaint: str, delivery: str) -> str:
    """For `--attach`. Each is given as SESSION:LINE. Says what was done."""
    history = review.history
    prompt = history.prompts[find_position(complaint, history.prompts, "prompt")]
    earlier = history.deliveries[find_position(delivery, history.deliveries, "delivery")]
    if earlier.order >= prompt.turn.order:
        raise ReworkError(
            f"The delivery {quoted(delivery)} did not come before that complaint; give the "
            "complaint first, and then an earlier delivery."
        )
    _say(review, [prompt], is_rework=True, delivery=earlier.position, episode=None)
    return "Attached: that complaint is confirmed, as about that delivery."


def detach_named(review: Review, reference: str) -> str:
    """For `--detach`. Says what was done."""
    prompt = review.history.prompts[find_position(reference, review.history.prompts, "prompt")]
    complaint = next((each for each in review.complaints if prompt in each.prompts), None)
    if not complaint:
        return "That prompt is in no story, so there was nothing to detach."
    if not complaint.is_confirmed:
        _say(review, complaint.prompts, is_rework=False)
        return "Detached: that guess is in no story any more."
    if others := [c for c in story_with(review, prompt)[0].complaints if c is not complaint]:
        regroup(review, [complaint], others)
        return "Detached: that complaint is a story of its own now."
    _say(review, [complaint.prompt], is_rework=True, delivery=complaint.prompt.position)
    return (
        "Detached from the work before it. It was its story's only complaint, so it still "
        "counts; if it was no rework, say so on the page."
    )


def find_position(reference: str, known: Collection[Position], noun: str) -> Position:
    """Reads SESSION:LINE, where the first characters of the session's id are enough."""
    prefix, _, line = reference.rpartition(":")
    if not prefix or not line.isdecimal() or len(line) > 12:
        raise ReworkError(f"{quoted(reference)} names no {noun}; write it as SESSION:LINE.")
    found = session_id_from(prefix, (id for id, at in known if at == int(line)))
    if not found:
        raise ReworkError(
            f"No {noun} is at {quoted(reference)}, so nothing was saved; `rework review --json` "
            "names those of each story."
        )
    return found, int(line)


def _answer(review: Review, delivery: Turn, redone: bool | None) -> Undo:
    position = delivery.position
    old = read_answers(review.study).get(position, Answer(*position, None))
    seen = delivery.reply_end_line  # An ingest may have added to it since.
    save_answers(review.study, [Answer(*position, redone, PERSON, lines_seen=seen)])
    return partial(save_answers, review.study, [old])


def _say(review: Review, prompts: Iterable[Prompt], **fields: object) -> Undo:
    return change_attachments(review.study, {prompt.position: fields for prompt in prompts})


def _sendings(review: Review, prompt: Prompt) -> list[Prompt]:
    return review.complaints.sendings.get(prompt, [prompt])


def _replied(prompts: Iterable[Prompt]) -> list[Turn]:
    return list(dict.fromkeys(each.replies_to for each in prompts if each.replies_to))


def _all(*undos: Undo) -> Undo:
    return lambda: [undo() for undo in reversed(undos)]
