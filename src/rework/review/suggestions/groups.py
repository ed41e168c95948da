"""Asks the model for the points that a person keeps making, and for a lesson on each."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from rework.asking.words import safe
from rework.loop.audit.client import ClientFailed
from rework.review.history import Prompt
from rework.review.lessons.keeping import MAX_LINE
from rework.review.lessons.sayings import Sayings
from rework.review.suggestions.request import Request, as_data, items_of, look_up, words_of
from rework.review.suggestions.stored import MOST_GROUPS, SuggestedGroup, Suggestions

MIN_SESSIONS = 2
_WORD = re.compile(r"\w[\w.-]{0,40}")  # The page puts watched words into a command.
_MOST_WORDS = 3
_IMPORT = re.compile(r"(?<!\w)@")  # In a CLAUDE.md, it would bring in the file that it names.


class _Citation(Struct):
    prompt: int
    quote: str


class _Group(Struct):
    prompts: list[_Citation]
    watch: str
    lesson: str = ""


class GroupsRequest(Request):
    instructions = Path(__file__).with_name("groups.md")

    def __init__(self, prompts: Sequence[Prompt]) -> None:
        """One person's follow-ups, in order of time."""
        self.prompts = dict(enumerate(prompts, 1))
        sessions = list(dict.fromkeys(prompt.turn.session for prompt in prompts))
        self.sessions = {session: number for number, session in enumerate(sessions, 1)}
        self.text = as_data(
            {"prompt": number, "session": self.sessions[each.turn.session], "said": words_of(each)}
            for number, each in self.prompts.items()
        )
        self.digest = hashlib.sha256(self.text.encode()).hexdigest()

    def read(self, reply: str) -> tuple[Suggestions, int]:
        groups, misshapen = items_of(reply, _Group)
        found = list(filter(None, map(self._looked_up, groups)))
        discarded = misshapen + len(groups) - len(found)
        if discarded and not found:
            raise ClientFailed("The model's reply holds no repeat that could be looked up.")
        return Suggestions(groups=found[:MOST_GROUPS], grouped=[self.digest]), discarded

    def _looked_up(self, group: _Group) -> SuggestedGroup | None:
        cited = ((self.prompts.get(each.prompt), each.quote) for each in group.prompts)
        sayings = Sayings({p: words_of(p) for p, quote in cited if p and look_up(quote, p)})
        words = " ".join(_WORD.findall(group.watch.lower())[:_MOST_WORDS])
        sessions = {prompt.turn.session for prompt in sayings.prompts}
        if len(sessions) < MIN_SESSIONS or not words or not sayings.holding([words]):
            return None
        draft = " ".join(safe(group.lesson).split())
        is_fit = len(draft) <= MAX_LINE and not _IMPORT.search(draft)
        positions = tuple(prompt.position for prompt in sayings.prompts)
        return SuggestedGroup(positions, words, draft if is_fit else "")
