"""Where a lesson's line stands today, so that the agent is told it."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from rework.loop.audit.instructions import loaded_instructions
from rework.loop.audit.setup import text_of
from rework.loop.config import Config
from rework.loop.hooks.feedback import feedback_file, told_entries
from rework.loop.hooks.settings import HookSettings
from rework.loop.state import State
from rework.review.history import Conversation, History
from rework.review.lessons.timeline import on_own_clock
from rework.store.lessons import Lesson

PROJECT_FILES = ("CLAUDE.md", "AGENTS.md")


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
        self._texts: dict[Path, str] = {}
        self._loaded: dict[str, list[Path]] = {}

    @property
    def paths(self) -> list[Path]:
        return list(self._texts)

    def written(self, lesson: Lesson) -> list[Standing]:
        """Where `rework lesson` put the line, if it is still in use there."""
        return [
            Standing(Path(each.file), on_own_clock(each.at), each.is_feedback)
            for each in lesson.placements
            if each.text in (self._feedback if each.is_feedback else self._text(Path(each.file)))
        ]

    def told(self, lesson: Lesson, session: Conversation) -> Standing | None:
        """The file that gave a session the line. One put there by hand counts from the lesson."""
        written = self.written(lesson)
        by_hand = (
            Standing(file, on_own_clock(lesson.added_at))
            for file in self._files_of(session)
            if lesson.text in self._text(file)
            if all(file.resolve() != each.file for each in written)
        )
        began = session.turns[0].started_at or datetime.min  # That is when instructions are read.
        reaching = [*(each for each in written if self._reaches(each, session)), *by_hand]
        return next((each for each in reaching if each.since <= began), None)

    def _reaches(self, standing: Standing, session: Conversation) -> bool:
        if session.client == "codex" and standing.file.name != "AGENTS.md":
            return False
        owners = {each for each in self._projects if standing.file.parent in (each, each / ".claude")}
        is_everywhere = standing.is_feedback or standing.file.parent == State().setup or not owners
        return is_everywhere or Path(session.project or "") in owners

    def _files_of(self, session: Conversation) -> list[Path]:
        if not session.project or not (folder := Path(session.project)).is_absolute():
            return []
        if session.client == "codex":
            return [folder / "AGENTS.md"]
        if session.project not in self._loaded:
            loaded = loaded_instructions(State().setup, folder if folder.is_dir() else None)
            self._loaded[session.project] = [folder / "CLAUDE.md", *loaded]
        return self._loaded[session.project]

    def _text(self, path: Path) -> str:
        if path not in self._texts:
            self._texts[path] = text_of(path)
        return " ".join(self._texts[path].split())

    @cached_property
    def _feedback(self) -> str:
        config = Config()
        settings = config.table("hooks", HookSettings).feedback
        path = feedback_file(config, settings)
        self._texts |= {config.path: "", path: text_of(path)}
        in_use = told_entries(self._texts[path], settings)
        return "\n".join(advice for _, advice in in_use) if settings.enabled else ""
