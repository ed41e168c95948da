"""The conversation around some turns, for a person who wants to check a story or an answer."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from rework.asking.dialogue import Passage, PassageSheet
from rework.asking.excerpts import abridged, plan_of, safe
from rework.review import wording
from rework.review.history import Turn
from rework.review.operations import Fields
from rework.review.review import Review
from rework.text import plural

_BRIDGED = 3  # So many turns between two that are asked for show too.
_CLOSING = 700
_NEIGHBOUR = 300


def conversation(review: Review, fields: Fields) -> dict[str, Any]:
    turns = sorted(set(fields.turns("turns")), key=lambda turn: turn.order)
    by_session = [list(part) for _, part in groupby(turns, key=lambda turn: turn.session)]
    sheets = (PassageSheet(partial(_passages, review, part)) for part in by_session)
    return {"sessions": [(part[0], sheet) for part, sheet in zip(by_session, sheets, strict=True)]}


def _passages(review: Review, turns: Sequence[Turn], room: int) -> list[Passage]:
    """Of one session: these turns at length, and their neighbours in brief."""
    every = turns[0].session.turns
    speaker = review.history.whose.speaker(turns[0].session.contributor)
    shown = sorted({at + step for at in map(every.index, turns) for step in (-1, 0, 1)})
    passages, last = [], None
    for at in (at for at in shown if 0 <= at < len(every)):
        between: list[Turn] = [] if last is None else every[last + 1 : at]
        if len(between) > _BRIDGED:
            passages.append(Passage("", "", f"… {plural(len(between), 'other turn')} …", "aside"))
            between = []
        for turn in (*between, every[at]):
            passages += _exchange(turn, speaker, is_asked_for=turn in turns)
        last = at
    return passages


def _exchange(turn: Turn, speaker: str, *, is_asked_for: bool) -> Iterator[Passage]:
    for prompt in turn.prompts:
        when = wording.moment(prompt.said_at)
        if is_asked_for:
            text = safe(plan_of(prompt.whole_text) if prompt.is_plan else prompt.whole_text)
            yield Passage(speaker, when, abridged(text), "reply")
        else:
            yield Passage(speaker, when, wording.said(prompt, _NEIGHBOUR))
    facts = [wording.duration(turn.minutes), wording.file_names(turn.files, 3)]
    closing = wording.closing(turn, _CLOSING if is_asked_for else _NEIGHBOUR)
    if turn.steps:
        yield Passage("Agent", " · ".join(filter(None, facts)), closing, "agent")
