"""The few things to do, each with its evidence and a drafted change."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from rework.asking.dialogue import explained
from rework.errors import ReworkError
from rework.review import wording
from rework.review.actions.action import Action, Remedy
from rework.review.actions.repeats import lesson_remedy
from rework.review.lessons.courses import quotation
from rework.review.operations import Done, Fields
from rework.review.review import Review
from rework.store.lessons import toggle_mark

_MOST_FOLDED = 12
_CHANGED = "That change is no longer as it was shown, so nothing was written; look again."


@dataclass(frozen=True)
class Card:
    action: Action
    remedies: dict[int, Remedy]  # By their place in the action.
    refusal: str  # Why there is none.


def context(review: Review) -> dict[str, Any]:
    advice = review.advice
    return _cards(review, advice.actions) | {"more": len(advice.offered) - len(advice.actions)}


def more_actions(review: Review, fields: Fields) -> dict[str, Any]:
    shown = {each.key for each in review.advice.actions}
    rest = [each for each in review.advice.offered if each.key not in shown]
    return _cards(review, rest[:_MOST_FOLDED])


def lines(review: Review) -> list[str]:
    return [f"To do: {action.title}" for action in review.advice.actions]


def as_json(review: Review) -> dict[str, Any]:
    advice = review.advice
    return {
        "actions": [
            {
                "kind": action.kind,
                "title": action.title,
                "minutes": round(action.minutes, 2),
                "weight": round(action.weight, 2),
                "prompts": [prompt.as_json() for prompt in action.prompts],
                "evidence": action.evidence,
                "basis": action.basis,
            }
            for action in advice.actions
        ],
        "context": {"deliveries": advice.contexts.deliveries, "large": advice.contexts.large},
        "changes": advice.counts(),
        "repeats": [
            {
                "words": repeat.words,
                "is_marked": repeat.marked is not None,
                "draft": repeat.draft,
                "prompts": [prompt.as_json() for prompt in repeat.prompts],
            }
            for repeat in advice.repeats
        ],
    }


def take(review: Review, fields: Fields) -> Done:
    action, number = _action(review, fields), fields.number("remedy")
    if not 0 <= number < len(action.remedies):
        raise ReworkError(_CHANGED)
    remedy = action.remedies[number]()
    if remedy.digest != fields.text("shown"):
        raise ReworkError(_CHANGED)
    if "line" in fields.values and (drafted := remedy.lesson):
        shown, prompts = remedy, review.advice.courses.sayings.at(drafted.included)
        line, words = fields.text("line"), fields.text("words")
        remedy = lesson_remedy(review.study, review.advice.courses, line, words, prompts, None)
        if not {each.path for each in remedy.drafts} <= {each.path for each in shown.drafts}:
            raise ReworkError("That line would have to go into another file; make it shorter.")
        if lesson := remedy.lesson:  # What the person left as it was drafted is still a quotation.
            lesson.text_from = drafted.text_from if lesson.text == drafted.text else None
            lesson.words_from = drafted.words_from if lesson.watch == drafted.watch else None
    undo = remedy.apply()
    files = wording.file_names([draft.path.as_posix() for draft in remedy.drafts])
    return Done(f"{f'Written to {files}. ' if files else ''}{remedy.effect}", undo)


def dismiss(review: Review, fields: Fields) -> Done:
    return Done("That will not be shown again.", _action(review, fields).dismiss())


def mark(review: Review, fields: Fields) -> Done:
    toggle = partial(toggle_mark, review.study, fields.prompt("prompt").position)
    if toggle():
        return Done("Noted. A lesson for it is drafted at the top of the page.", toggle)
    return Done("It is no longer noted as something that you keep saying.", toggle)


OPERATIONS = {"take": take, "dismiss": dismiss, "mark": mark}
VIEWS = {"more_actions": more_actions}


def _action(review: Review, fields: Fields) -> Action:
    for action in review.advice.offered:
        if action.key == fields.text("action"):
            return action
    raise ReworkError("That has been done or dismissed meanwhile, so nothing was changed.")


def _cards(review: Review, actions: list[Action]) -> dict[str, Any]:
    return {"cards": list(_drafted(review, actions)), "quotation": quotation}


def _drafted(review: Review, actions: list[Action]) -> Iterator[Card]:
    for action in actions:
        remedies, refusal = {}, ""
        for number, draft in enumerate(action.remedies):
            try:
                remedies[number] = draft()
            except (ReworkError, OSError) as error:
                refusal = explained(error)
        for remedy in remedies.values():
            for each in remedy.drafts:
                review.advice.courses.reach.disk.read(each.path)  # A kept page then notes a change.
        yield Card(action, remedies, "" if remedies else refusal)
