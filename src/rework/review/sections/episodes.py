"""The costliest episodes, and the latest, each told as a short story."""

from typing import Any

from rework.review import wording
from rework.review.episodes import Episode
from rework.review.review import Review
from rework.text import shorten

_TOLD = 5
_TOLD_IF_RECENT = 3  # Besides those, so that each week's page has its own news.
_FOLDED = 20
_IN_TERMINAL = 3


def context(review: Review) -> dict[str, Any]:
    costliest, others = review.episodes[:_TOLD], review.episodes[_TOLD:]
    recent = [each for each in others if review.is_recent(each.repair[-1])][:_TOLD_IF_RECENT]
    rest = [each for each in others if each not in recent]
    return {
        "costliest": costliest,
        "recent": recent,
        "folded": rest[:_FOLDED],
        "untold": len(rest[_FOLDED:]),
    }


def lines(review: Review) -> list[str]:
    return [
        f"{wording.duration(episode.minutes):>9}  "
        f"{shorten(wording.name(episode.repair[0].session.project_name), 20)}, "
        f"{wording.day(episode.repair[0].started_at)}"
        f"{_doubt(episode)}: "
        f"“{wording.said(episode.plainest.prompt, 60)}”"
        for episode in review.episodes[:_IN_TERMINAL]
    ]


def _doubt(episode: Episode) -> str:
    if not episode.is_confirmed:
        return " (unconfirmed)"
    minutes = episode.unconfirmed_minutes
    return f" ({wording.duration(minutes)} unconfirmed)" if minutes >= 1 else ""
