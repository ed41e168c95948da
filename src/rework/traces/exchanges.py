"""Cuts a session into exchanges, and says which signs of rework each shows.

A sign is there or not. Nothing here counts tokens, reads, edits or steps, so that no metric can
decide which sessions a person is led to call rework.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from rework.logs.events import Event, Revert
from rework.logs.shell import parse_command
from rework.phrases import Phrases, own_words
from rework.traces import Sign
from rework.traces.trace import (
    OPENING_CHARACTERS,
    PROMPT_CHARACTERS,
    Trace,
    TraceKind,
    opening_of,
    plan_traces,
    reply_traces,
    typed_traces,
)

_SIGNS: dict[TraceKind, set[Sign]] = {
    "undo": {"complaint", "rework", "undo", "follows_work"},
    "rework": {"complaint", "rework"},
    "symptom": {"complaint", "symptom"},
    "doubt": {"complaint"},
    "pasted_error": {"complaint", "evidence", "pasted_error"},
    "trial": {"complaint", "evidence"},
    "screenshot": {"complaint", "evidence"},
    "plan": {"complaint", "plan"},
    "earlier": {"earlier", "follows_work"},
    "admission": {"concession", "admission"},
    "agreement": {"concession"},
    "diagnosis": {"diagnosis"},
    "interruption": {"stopped"},
    "rejected_edit": {"stopped"},
    "rewind": {"stopped"},
    "revert": set(),  # `_is_tidying` decides.
}

REPLY_TEXTS = 4  # Later in its turn the agent speaks of its own slips, not of the prompt.
PASTE_CHARACTERS = 200

_AGENT_FILE = re.compile(r"\.claude[/\\](?:plans|projects)[/\\]")
_SYNCING = re.compile(r"\b(?:origin|upstream)/|\bgit (?:pull|fetch|merge|rebase)\b")
_GENERATED = re.compile(r"[.-]lock(?:b|\.\w+)?$|\.(?:sum|snap|log|map|tsbuildinfo|min\.\w+)$")
_REVERT_WORDS = re.compile(r"\bgit\b[^\n;&|]{0,200}? (?:revert|reset|checkout|restore|stash)\b")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w-][\w.-]{0,200}\.[A-Za-z]\w*")


@dataclass
class Exchange:
    """A prompt with the agent's turn after it, or a revert command alone."""

    line: int
    cause_line: int | None
    traces: list[Trace] = field(default_factory=list)
    signs: set[Sign] = field(default_factory=set)

    def add(self, found: Iterable[Trace]) -> None:
        for trace in found:
            self.traces.append(trace)
            self.signs |= _SIGNS[trace.kind]


def find_exchanges(events: Iterable[Event], phrases: Phrases) -> list[Exchange]:
    """One session's exchanges, from its main-thread events in order."""
    walk = _Walk(phrases)
    for event in events:
        walk.take(event)
    # An interruption that ends the session is shown, but no prompt gains by it.
    walk.prompt.traces += walk.stops
    return walk.exchanges


class _Walk:
    def __init__(self, phrases: Phrases) -> None:
        self.phrases = phrases
        self.exchanges: list[Exchange] = []
        self.prompt = Exchange(0, None)  # Takes what comes before the first prompt.
        self.stops: list[Trace] = []  # These belong to the prompt that follows them.
        self.replies = 0
        self.has_answered = False
        self.cause_line: int | None = None

    def take(self, event: Event) -> None:
        if event.is_prompt:
            self._take_prompt(event)
        elif event.kind == "interruption":
            self.stops.append(Trace(event.line, event.block, "interruption"))
        elif event.kind == "rollback":
            self.stops.append(Trace(event.line, event.block, "rewind"))
        elif event.kind == "text":
            self._take_reply(event)
        elif event.kind == "shell":  # The person ran it, after a "!".
            if revert := parse_command(event.text or "").revert:
                self._take_revert(event, revert)
        elif event.type == "tool_use":
            self._take_call(event)

    def _take_prompt(self, event: Event) -> None:
        if event.line != self.prompt.line:  # One line can hold several prompts.
            self.prompt = Exchange(event.line, self.cause_line)
            self.exchanges.append(self.prompt)
        prompt = self.prompt
        prompt.add(self.stops)
        self.stops, self.replies = [], 0
        if event.is_rewind:
            prompt.add([Trace(event.line, event.block, "rewind")])
        if event.origin == "plan":
            prompt.add(plan_traces(event, self.phrases))
        else:
            self._take_typed(event)
        if self.cause_line is not None:
            prompt.signs.add("follows_work")
        elif not self.has_answered and "follows_work" not in prompt.signs:
            prompt.signs.add("opens_session")

    def _take_typed(self, event: Event) -> None:
        text = (event.text or "")[:PROMPT_CHARACTERS]
        words = own_words(text)
        opening = opening_of(words)
        self.prompt.add(typed_traces(event, opening, self.phrases))
        signs = self.prompt.signs
        if words.count(" ") - text.count(" ") > PASTE_CHARACTERS or "[pasted text" in text.lower():
            signs |= {"complaint", "evidence"}
        if self.phrases.find("routine", opening):
            signs.add("routine")
        if self.phrases.is_housekeeping(text) or (event.kind == "command" and " " not in text):
            signs.add("housekeeping")
        if event.kind == "queued":
            signs.add("queued")

    def _take_reply(self, event: Event) -> None:
        self.has_answered = True
        self.replies += 1
        if self.replies <= REPLY_TEXTS:
            self.prompt.add(reply_traces(event, self.phrases))
        if self.replies == 1:
            if "diagnosis" in self.prompt.signs:
                self.prompt.signs.add("prompt_diagnosis")
            if self.phrases.find("routine", (event.text or "")[:OPENING_CHARACTERS]):
                self.prompt.signs.add("routine")

    def _take_call(self, event: Event) -> None:
        is_edit = event.action == "edit" and not _AGENT_FILE.search(event.path or "")
        if event.revert:
            if event.outcome not in ("rejected", "denied", "cancelled"):
                self._take_revert(event, event.revert)
        elif is_edit and event.outcome == "rejected":
            self.stops.append(Trace(event.line, event.block, "rejected_edit"))
        elif is_edit and event.outcome == "ok":
            self.cause_line = self.prompt.line or None
        elif "commit" in (event.command_classes or ()) and self.cause_line is None:
            self.cause_line = self.prompt.line or None  # A subagent or a script made the edits.

    def _take_revert(self, event: Event, revert: Revert) -> None:
        words = _REVERT_WORDS.search(event.text or "")
        trace = Trace(event.line, event.block, "revert", words[0] if words else "")
        if not self.exchanges or self.exchanges[-1].line != event.line:
            cause_line = self.cause_line if event.kind == "shell" else self.prompt.cause_line
            self.exchanges.append(Exchange(event.line, cause_line))
        command = self.exchanges[-1]
        command.add([trace])
        if revert != "revert" and _is_tidying(event.text or ""):
            return
        has_just_edited = event.kind != "shell" and self.cause_line == self.prompt.line
        if has_just_edited and revert not in ("revert", "reset"):
            return  # Within its own turn the agent may try things and drop them.
        command.signs |= {"revert", "follows_work", "complaint"}
        if event.kind != "shell":  # The agent ran it, so the prompt may have asked for it.
            self.prompt.add([trace])
            self.prompt.signs |= {"revert", "follows_work"}
            self.prompt.signs.discard("opens_session")


def _is_tidying(command: str) -> bool:
    """Whether a revert command only syncs a branch or restores generated files."""
    names = _FILE_NAME.findall(command)
    return bool(_SYNCING.search(command) or (names and all(map(_GENERATED.search, names))))
