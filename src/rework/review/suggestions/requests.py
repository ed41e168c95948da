"""What the model is asked: log text goes as data, a list comes back, and all of it is looked up."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import ClassVar, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from rework.asking.excerpts import safe
from rework.model.client import ClientFailed
from rework.review import wording
from rework.review.history import Prompt, Turn
from rework.review.lessons.keeping import MAX_LINE
from rework.review.lessons.sayings import Sayings
from rework.review.suggestions.stored import (
    MOST_GROUPS,
    SuggestedAnswer,
    SuggestedGroup,
    SuggestedStory,
    Suggestions,
)
from rework.text import shorten

MIN_SESSIONS = 2  # Of a repeat.
_PROMPT_CHARACTERS = 500
_CONTEXT_CHARACTERS = 250
_TITLE_CHARACTERS = 60
_MOST_PROMPTS = 8  # Of a reply.
_MIN_QUOTE = 3
_MIN_REQUEST = 60  # Bytes. A shorter prompt often only says yes to what came before.
_WORD = re.compile(r"\w[\w.-]{0,40}")  # A watched word may end up in a command.
_MOST_WORDS = 3
_RESTORED = str.maketrans("＠＄", "@$")  # What the clients would take for a file or a skill.

Item = TypeVar("Item")


class Request(ABC):
    instructions: ClassVar[Path]  # The system prompt, which holds no log text.
    text: str  # All that is sent of the logs.

    @abstractmethod
    def read(self, reply: str) -> tuple[Suggestions, int]:
        """What holds up of the model's reply, and the number of its items that do not."""


class _Verdict(Struct):
    delivery: int
    redone: bool
    line: int | None = None
    quote: str | None = None


class AnswersRequest(Request):
    """Which deliveries had to be redone. The model sees no trace, answer, id or project."""

    instructions = Path(__file__).with_name("answers.md")

    def __init__(self, deliveries: Sequence[Turn]) -> None:
        self.deliveries = dict(enumerate(deliveries, 1))
        self.text = _as_data(
            {
                "delivery": number,
                "asked": _asked(each),
                "delivered": wording.closing(each, _CONTEXT_CHARACTERS),
                "reply": [{"line": p.line} | _exchange(p) for p in each.reply[:_MOST_PROMPTS]],
            }
            for number, each in self.deliveries.items()
        )

    def read(self, reply: str) -> tuple[Suggestions, int]:
        verdicts, misshapen = _items_of(reply, _Verdict)
        found = {each.position: each for each in map(self._looked_up, verdicts) if each}
        if not found:
            raise ClientFailed("The model's reply holds no answer that could be looked up.")
        # One that it passed over is noted too, or it would be sent and paid for in every run.
        positions = (delivery.position for delivery in self.deliveries.values())
        answers = [found.get(at, SuggestedAnswer(*at)) for at in positions]
        return Suggestions(answers), misshapen + len(verdicts) - len(found)

    def _looked_up(self, verdict: _Verdict) -> SuggestedAnswer | None:
        if not (delivery := self.deliveries.get(verdict.delivery)):
            return None
        if not verdict.redone:
            return SuggestedAnswer(*delivery.position, False)
        for prompt in delivery.reply[:_MOST_PROMPTS]:
            if prompt.line == verdict.line and (quote := _look_up(verdict.quote or "", prompt)):
                return SuggestedAnswer(*delivery.position, True, prompt.line, shorten(quote, 120))
        return None


class _CitedPrompt(Struct):
    prompt: int
    quote: str


class _Group(Struct):
    prompts: list[_CitedPrompt]
    watch: str
    lesson: str = ""


class GroupsRequest(Request):
    """The points that a person keeps making, with a lesson on each."""

    instructions = Path(__file__).with_name("groups.md")

    def __init__(self, prompts: Sequence[Prompt], digest: str = "") -> None:
        """One person's remarks, in order of time. `digest` is noted once they were searched."""
        self.prompts, self.digest = dict(enumerate(prompts, 1)), digest
        self.sessions = _numbered(prompt.turn.session for prompt in prompts)
        self.text = _as_data(
            {"prompt": number, "session": self.sessions[each.turn.session], "said": _said(each)}
            for number, each in self.prompts.items()
        )

    def read(self, reply: str) -> tuple[Suggestions, int]:
        groups, misshapen = _items_of(reply, _Group)
        found = list(filter(None, map(self._looked_up, groups)))
        discarded = misshapen + len(groups) - len(found)
        if discarded and not found:
            raise ClientFailed("The model's reply holds no repeat that could be looked up.")
        return Suggestions(groups=found[:MOST_GROUPS], grouped=[self.digest]), discarded

    def _looked_up(self, group: _Group) -> SuggestedGroup | None:
        cited = ((self.prompts.get(each.prompt), each.quote) for each in group.prompts)
        sayings = Sayings({p: _said(p) for p, quote in cited if p and _look_up(quote, p)})
        words = " ".join(_WORD.findall(group.watch.lower())[:_MOST_WORDS])
        sessions = {prompt.turn.session for prompt in sayings.prompts}
        if len(sessions) < MIN_SESSIONS or not words or not sayings.holding([words]):
            return None
        draft = _models_own(group.lesson)
        positions = tuple(prompt.position for prompt in sayings.prompts)
        return SuggestedGroup(positions, words, draft if len(draft) <= MAX_LINE else "")


class Raised(NamedTuple):
    """A prompt that may raise rework, and the work that it follows."""

    prompt: Prompt
    delivery: Turn | None


class _CitedComplaint(Struct):
    complaint: int
    quote: str


class _Story(Struct):
    complaints: list[_CitedComplaint]
    title: str = ""


class StoriesRequest(Request):
    """Which complaints are about one piece of work, with a title for each such story."""

    instructions = Path(__file__).with_name("stories.md")

    def __init__(self, complaints: Sequence[Raised]) -> None:
        """In order of time. A row holds no words beyond those of its delivery's row."""
        self.prompts = {number: each.prompt for number, each in enumerate(complaints, 1)}
        projects = _numbered(map(_project_of, self.prompts.values()))
        sessions = _numbered(prompt.turn.session for prompt in self.prompts.values())
        self.text = _as_data(
            {
                "complaint": number,
                "project": projects[_project_of(prompt)],
                "session": sessions[prompt.turn.session],
                "asked": _asked(delivery) if delivery else "",
            }
            | _exchange(prompt)
            for number, (prompt, delivery) in enumerate(complaints, 1)
        )

    def read(self, reply: str) -> tuple[Suggestions, int]:
        stories, misshapen = _items_of(reply, _Story)
        free = dict(self.prompts)
        found = list(filter(None, (self._looked_up(story, free) for story in stories)))
        discarded = misshapen + len(stories) - len(found)
        if discarded and not found:
            raise ClientFailed("The model's reply holds no story that could be looked up.")
        sent = [prompt.position for prompt in self.prompts.values()]
        return Suggestions(stories=found, complaints=sent), discarded

    @staticmethod
    def _looked_up(story: _Story, free: dict[int, Prompt]) -> SuggestedStory | None:
        """It takes its complaints out of `free`, since each belongs to one story."""
        cited = {
            each.complaint: free[each.complaint]
            for each in story.complaints
            if each.complaint in free and _look_up(each.quote, free[each.complaint])
        }
        if len(set(map(_project_of, cited.values()))) != 1:
            return None
        positions = tuple(free.pop(number).position for number in sorted(cited))
        title = _models_own(story.title).rstrip(".")
        return SuggestedStory(positions, title if len(title) <= _TITLE_CHARACTERS else "")


def _as_data(rows: Iterable[object]) -> str:
    """One JSON object to a line, so that no log text can pose as another row.

    Even without tools, Claude Code attaches any file that a prompt names after an @.
    """
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).replace("@", "＠")


def _said(prompt: Prompt) -> str:
    return wording.said(prompt, _PROMPT_CHARACTERS)


def _asked(delivery: Turn) -> str:
    """The delivery's prompt, or the one that it agrees to.

    The page chooses otherwise, but the suggestions' accuracy was measured with this choice.
    """
    before = [turn for turn in delivery.session.turns if turn.line < delivery.line]
    leading = [delivery, *takewhile(lambda turn: not turn.files, reversed(before))]
    prompts = (turn.prompts[0] for turn in leading[:3])
    found = next((p for p in prompts if len(p.text.encode()) >= _MIN_REQUEST), delivery.prompts[0])
    return wording.said(found, _CONTEXT_CHARACTERS)


def _exchange(prompt: Prompt) -> dict[str, object]:
    return {"said": _said(prompt), "agent": wording.closing(prompt.turn, _CONTEXT_CHARACTERS)}


def _project_of(prompt: Prompt) -> tuple[str, str | None]:
    return prompt.turn.session.contributor, prompt.turn.session.project


def _numbered(things: Iterable[Hashable]) -> dict[Hashable, int]:
    return {thing: number for number, thing in enumerate(dict.fromkeys(things), 1)}


def _look_up(quote: str, prompt: Prompt) -> str | None:
    """The quoted words as the person wrote them, if they did. Case and spacing may differ."""
    words = _said(prompt)
    wanted = " ".join(quote.translate(_RESTORED).split())
    found = re.search(re.escape(wanted), words.translate(_RESTORED), re.IGNORECASE)
    is_long_enough = len(wanted) >= min(_MIN_QUOTE, len(words))
    return words[found.start() : found.end()] if found and is_long_enough else None


def _models_own(text: str) -> str:
    """A title or a lesson, which cannot be looked up: masked, and on one line."""
    return " ".join(safe(text.translate(_RESTORED)).split())


def _items_of(reply: str, shape: type[Item]) -> tuple[list[Item], int]:
    """The items of the reply's JSON list that have this shape, and the number that do not."""
    try:
        # A model often puts a sentence or a code fence around it.
        listed = json.loads(reply[reply.index("[") : reply.rindex("]") + 1])
    except (ValueError, RecursionError):
        raise ClientFailed("The model's reply is not the list that was asked for.") from None
    items = []
    for item in listed:
        with suppress(msgspec.ValidationError):
            items.append(msgspec.convert(item, shape))
    return items, len(listed) - len(items)
