"""The files and kinds of work that came back most, and the rounds with review bots."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rework.logs.paths import file_class
from rework.review import wording
from rework.review.clues import is_work
from rework.review.episodes import Episode
from rework.review.history import Turn
from rework.review.review import Review

_FILES_SHOWN = 6
_KINDS = {
    "source": "Source code", "ui": "User interface", "test": "Tests", "config": "Configuration",
    "doc": "Documents", "other": "Other files",
}  # fmt: skip
_BOT = re.compile(
    r"code ?rabbit|\bthe rabbit\b|bug ?bot|greptile|sourcery|\bqodo\b|gemini.code.assist|\[bot\]"
    r"|\b(?:copilot|codex|gemini|cursor|claude|bot)(?:'s)? (?:pr )?(?:review|comment|feedback)"
    r"|\b(?:comments?|feedback|reviews?) (?:from|by) (?:copilot|codex|gemini|cursor|the bot)"
    r"|\breview bots?\b",
    re.IGNORECASE,
)
_READ = 500  # Characters of a prompt.


@dataclass
class Returned:
    """A file or a kind of work, with the episodes and the repairs that it was in."""

    name: str
    episodes: int = 0
    repairs: int = 0
    minutes: float = 0


def context(review: Review) -> dict[str, Any]:
    confirmed = [episode for episode in review.episodes if episode.is_confirmed]
    projects = {turn.session.project_name for turn in review.deliveries}
    files = _files(confirmed, with_project=len(projects) > 1)
    return {
        "files": files[:_FILES_SHOWN],
        "kinds": _kinds(confirmed),
        "bot_rounds": _bot_rounds(review),
    }


def lines(review: Review) -> list[str]:
    files = [file for file in _files(review.episodes, with_project=False) if file.repairs > 1]
    named = ", ".join(f"{f.name.rpartition('/')[2]} ({f.repairs} repairs)" for f in files[:2])
    return [f"Came back most: {named}."] if named else []


def _files(episodes: Iterable[Episode], *, with_project: bool) -> list[Returned]:
    found: dict[tuple[str, str], Returned] = {}
    for episode in episodes:
        repairs = Counter(
            (turn.session.project_name, file)
            for turn in episode.rework
            for file in filter(is_work, turn.files)
        )
        for (project, file), number in repairs.items():
            name = f"{project}/{file}" if with_project else file
            returned = found.setdefault((project, file), Returned(name))
            returned.episodes += 1
            returned.repairs += number
    most = sorted(found.values(), key=lambda file: (-file.repairs, -file.episodes, file.name))
    return [Returned(wording.name(f.name), f.episodes, f.repairs) for f in most[:_FILES_SHOWN]]


def _kinds(episodes: Iterable[Episode]) -> list[Returned]:
    """An episode is of the kind that most files of the work were."""
    found: dict[str, Returned] = {}
    for episode in episodes:
        turns = [episode.origin] if episode.origin else episode.repair
        classes = Counter(
            file_class(file) for turn in turns for file in filter(is_work, turn.files)
        )
        kind = _KINDS[max(classes, key=classes.__getitem__, default="other")]
        returned = found.setdefault(kind, Returned(kind))
        returned.episodes += 1
        returned.minutes += episode.minutes
    return sorted(found.values(), key=lambda kind: -kind.minutes)


def _bot_rounds(review: Review) -> list[Turn]:
    """Turns that take up a review bot's comments, and that repair nothing."""
    prompts = (turn.prompts[0] for turn in review.turns if not turn.is_copy)
    asking = (p for p in prompts if not p.is_plan and _BOT.search(p.text[:_READ]))
    return [p.turn for p in asking if p.turn not in review.rework]
