"""Whom a lesson's line reaches: which sessions are sent it, from which file, and since when."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path

from rework import changes
from rework.config import Config, config_file
from rework.errors import ReworkError
from rework.files import encoding_of
from rework.logs.clients import CLIENTS, Client
from rework.logs.disk import Disk, is_same_file
from rework.logs.setup import real
from rework.loop.hooks import feedback, installation
from rework.loop.hooks.markdown import prose_lines
from rework.loop.hooks.occasion import FeedbackSettings, HookSettings
from rework.loop.state import State
from rework.review.history import Conversation
from rework.store.lessons import Lesson

_LIST_MARK = re.compile(r"^\s*(?:(?:[-*+>#]+|\d+[.)])\s+)*")
_HOOKS = re.compile("(The h|H)ooks were ")
_EMPHASIS = re.compile(r"[`*]")


@dataclass(frozen=True)
class Audience:
    """The sessions that a client begins in a folder."""

    client: Client
    folder: Path
    version: str | None = None  # Of the client; None for today's.

    @classmethod
    def of(cls, session: Conversation) -> "Audience":
        """A log from another system may name no folder of this one, and gets the root."""
        folder = Path(session.folder or session.project or "")
        here = real(folder) if folder.is_absolute() else Path(os.path.abspath(os.sep))
        return cls(CLIENTS[session.client], here, session.client_version)

    def of_today(self, live: Mapping[str, str | None]) -> "Audience":
        return replace(self, version=live.get(self.client.key))


def live_versions(sessions: Iterable[Conversation]) -> dict[str, str | None]:
    """Of each client whose users may stay on an older version, the one that was run last."""
    own = (s for s in sessions if s.turns and CLIENTS[s.client].has_live_versions)
    return {s.client: s.client_version for s in sorted(own, key=lambda s: s.turns[-1].order)}


@dataclass(frozen=True)
class Carrier:
    """A file from which a lesson's line is sent."""

    file: Path
    since: datetime  # On the person's own clock.
    is_feedback: bool = False


class Reach:
    """What clients are sent from the files of one disk."""

    def __init__(self, disk: Disk | None = None) -> None:
        self.disk = disk or Disk()
        self._sent: dict[Audience, dict[Path, str]] = {}

    def sent(self, audience: Audience) -> dict[Path, str]:
        if audience not in self._sent:
            texts = audience.client.sent(audience.folder, self.disk, audience.version)
            # Clients take every file for UTF-8, and send any other as noise.
            self._sent[audience] = {
                path: text for path, text in texts.items() if is_utf8(self.disk.read(path))
            }
        return self._sent[audience]

    def feedback_for(self, audience: Audience) -> dict[Path, str]:
        """What the hooks tell it at its start."""
        if not audience.client.runs_our_hooks or not self._feedback:
            return {}
        return self._feedback if installation.runs_in(audience.folder, self.disk) else {}

    def sources(self, audience: Audience, *lines: str) -> list[Path]:
        """The files from which it is sent any of these lines."""
        texts = (*self.sent(audience).items(), *self.feedback_for(audience).items())
        return [path for path, text in texts if any(says(text, line) for line in lines)]

    def carriers(self, lesson: Lesson, audiences: Iterable[Audience]) -> list[Carrier]:
        found = (each for audience in audiences for each in self._carriers(lesson, audience))
        return list({each.file: each for each in found}.values())

    def told(self, lesson: Lesson, session: Conversation) -> Carrier | None:
        """The file that gave a session the line. Instructions are read when a session begins."""
        began = session.turns[0].started_at or datetime.min
        carriers = self._carriers(lesson, Audience.of(session))
        return next((each for each in carriers if each.since <= began), None)

    def _carriers(self, lesson: Lesson, audience: Audience) -> Iterator[Carrier]:
        lines = {lesson.text, *lesson.former_texts, *(each.text for each in lesson.placements)}
        for path in self.sources(audience, *lines):
            since, is_feedback = _since(lesson, path), path not in self.sent(audience)
            if is_feedback:
                since = max(since, self._hooks_installed_at)
            yield Carrier(real(path), since, is_feedback)

    @cached_property
    def _feedback(self) -> dict[Path, str]:
        self.disk.read(config_file())
        try:
            path, settings = feedback_settings()
        except ReworkError:
            return {}  # The hooks say nothing either, and the audit says why.
        told = feedback.told_entries(self.disk.text(path), settings) if settings.enabled else []
        notes = [f"Feedback: {title}\nHow to apply: {advice}" for title, advice in told]
        return {path: feedback.within_budget("\n".join(notes).splitlines(), settings.max_bytes)}

    @cached_property
    def _hooks_installed_at(self) -> datetime:
        """The start of the latest time with them, as far as the log of changes knows it."""
        logged = [each for each in changes.read_changes(State()) if _HOOKS.match(each.reason)]
        since = datetime.min
        for at, change in enumerate(logged):
            if "installed" in change.reason and (not at or "removed" in logged[at - 1].reason):
                since = on_own_clock(datetime.fromisoformat(change.date))
        return since


def feedback_settings() -> tuple[Path, FeedbackSettings]:
    config = Config()
    settings = config.table("hooks", HookSettings).feedback
    return feedback.feedback_file(config, settings), settings


def is_utf8(content: bytes | None) -> bool:
    return encoding_of(content or b"").startswith("utf-8")


def on_own_clock(moment: datetime) -> datetime:
    return moment.astimezone().replace(tzinfo=None)


def says(text: str, line: str) -> bool:
    """Whether the line stands in a text as whole sentences, outside its code and comments."""
    wanted = _prose(line).split()
    end = "" if line.endswith(tuple(".!?。！？")) else r"(?=$|[.!?。！？])"
    pattern = r"(?:^|(?<=[.!?:]\s)|(?<=[。！？：]))" + r"\s+".join(map(re.escape, wanted)) + end
    return bool(wanted) and bool(re.search(pattern, _prose(text), re.MULTILINE))


@lru_cache(maxsize=64)
def _prose(text: str) -> str:
    lines = (_EMPHASIS.sub("", _LIST_MARK.sub("", line)) for line in prose_lines(text))
    return "\n".join(" ".join(line.split()) for line in lines)


def _since(lesson: Lesson, path: Path) -> datetime:
    """From when the file is known to have held the line, in this wording or an earlier one."""
    if placements := [each for each in lesson.placements if is_same_file(Path(each.file), path)]:
        first = placements.pop()
        while placements and not first.is_anew and placements[-1].text != first.text:
            first = placements.pop()
        return on_own_clock(first.at)
    changed_at = datetime.fromtimestamp(os.stat(path).st_mtime)
    was_there = not lesson.kept_at or changed_at <= on_own_clock(lesson.kept_at)
    if was_there or str(real(path)) in lesson.found_in:
        return on_own_clock(lesson.added_at)
    return changed_at
