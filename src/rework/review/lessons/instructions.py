"""Where a lesson's line stands today, so that the agent is told it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from rework.config import Config, config_file
from rework.errors import ReworkError
from rework.logs.claude.instructions import loaded_instructions
from rework.logs.clients import CLAUDE_CODE, CLIENTS
from rework.logs.setup import text_of
from rework.loop.hooks.feedback import feedback_file, told_entries
from rework.loop.hooks.settings import HookSettings
from rework.loop.state import State
from rework.review.history import Conversation, History
from rework.review.lessons.timeline import on_own_clock
from rework.store.lessons import Lesson


@dataclass(frozen=True)
class Standing:
    """A file that holds a lesson's line."""

    file: Path
    since: datetime
    is_feedback: bool = False


class Instructions:
    """Reads each file once, and notes its path: the page is stale once one of them changes."""

    def __init__(self, history: History) -> None:
        self._projects = {Path(s.project) for s in history.sessions.values() if s.project}
        self._setup = State().setup
        self._texts: dict[Path, str] = {}
        self._loaded: dict[str, list[Path]] = {}

    @property
    def paths(self) -> list[Path]:
        return list(self._texts)

    def standings(self, lesson: Lesson, sessions: Iterable[Conversation]) -> list[Standing]:
        """Where the line was written, or stands in these sessions' instructions, one per file."""
        by_hand = (each for session in sessions for each in self._by_hand(lesson, session))
        return list({each.file: each for each in (*self._written(lesson), *by_hand)}.values())

    def told(self, lesson: Lesson, session: Conversation) -> Standing | None:
        """The file that gave a session the line. Instructions are read when a session begins."""
        written = (each for each in self._written(lesson) if self._reaches(each, session))
        began = session.turns[0].started_at or datetime.min
        reaching = (*written, *self._by_hand(lesson, session))
        return next((each for each in reaching if each.since <= began), None)

    def _written(self, lesson: Lesson) -> list[Standing]:
        """Where `rework lesson` put the line, if it is still in use there."""
        return [
            Standing(Path(each.file), on_own_clock(each.at), each.is_feedback)
            for each in lesson.placements
            if each.text in (self._feedback[1] if each.is_feedback else self._text(Path(each.file)))
        ]

    def _by_hand(self, lesson: Lesson, session: Conversation) -> list[Standing]:
        """Nothing says when such a line was put there, so it counts from the lesson's own date."""
        ours, since = {each.file for each in lesson.placements}, on_own_clock(lesson.added_at)
        files = (file for file in self._files_of(session) if lesson.text in self._text(file))
        found = [Standing(file, since) for file in files]
        feedback, advice = self._feedback
        if lesson.text in advice and CLIENTS[session.client].runs_our_hooks:
            found.append(Standing(feedback, since, is_feedback=True))
        return [each for each in found if os.path.realpath(each.file) not in ours]

    def _reaches(self, standing: Standing, session: Conversation) -> bool:
        client = CLIENTS[session.client]
        if client is not CLAUDE_CODE and not _is_named(standing.file, client.instruction_file):
            return False
        owners = {
            each for each in self._projects if standing.file.parent in (each, each / ".claude")
        }
        is_everywhere = standing.is_feedback or standing.file.parent == self._setup or not owners
        return is_everywhere or Path(session.project or "") in owners

    def _files_of(self, session: Conversation) -> list[Path]:
        if not session.project or not (folder := Path(session.project)).is_absolute():
            return []
        if (client := CLIENTS[session.client]) is not CLAUDE_CODE:
            return [folder / client.instruction_file]
        if session.project not in self._loaded:
            loaded = loaded_instructions(self._setup, folder if folder.is_dir() else None)
            self._loaded[session.project] = [folder / "CLAUDE.md", *loaded]
        return self._loaded[session.project]

    def _text(self, path: Path) -> str:
        if path not in self._texts:
            self._texts[path] = " ".join(text_of(path).split())
        return self._texts[path]

    @cached_property
    def _feedback(self) -> tuple[Path, str]:
        """Its file, and the advice in it that the hooks give."""
        self._texts[config_file()] = ""
        try:
            config = Config()
            settings = config.table("hooks", HookSettings).feedback
        except ReworkError:
            return config_file(), ""  # The hooks say nothing either, and the audit says why.
        path = feedback_file(config, settings)
        self._texts[path] = ""
        told = told_entries(text_of(path), settings) if settings.enabled else []
        return path, "\n".join(advice for _, advice in told)


def _is_named(file: Path, name: str) -> bool:
    return os.path.realpath(file.with_name(name)) == str(file)
