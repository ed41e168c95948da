"""The figures by project, client and model. There are none by person: people are never ranked."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rework.logs.clients import CLIENTS
from rework.review import wording
from rework.review.history import Turn
from rework.review.review import Review, Spending
from rework.statistics.samples import Estimated

_KEYS: dict[str, Callable[[Turn], str]] = {
    "project": lambda turn: turn.session.project_name,
    "client": lambda turn: CLIENTS[turn.session.client].name,
    "model": lambda turn: turn.model or "unknown",
}


@dataclass(frozen=True)
class Part:
    name: str
    deliveries: int
    share: Estimated | None  # None where the answers do not allow one.
    spending: Spending


def context(review: Review) -> dict[str, Any]:
    splits = {by: parts for by, parts in _splits(review).items() if parts[1:]}
    highest = (part.share.high for parts in splits.values() for part in parts if part.share)
    return {"splits": splits, "scale": max(0.1, min(1, max(highest, default=1) * 1.1))}


def lines(review: Review) -> list[str]:
    return []


def as_json(review: Review) -> dict[str, list[dict[str, Any]]]:
    def row(part: Part) -> dict[str, Any]:
        share = part.share
        return {
            "name": part.name,
            "deliveries": part.deliveries,
            "active_minutes": round(part.spending.active, 2),
            "redone": share and share.as_share(),
            "minutes": share and round(part.spending.redoing, 2),
        }

    return {by: list(map(row, parts)) for by, parts in _splits(review).items()}


def _splits(review: Review) -> dict[str, list[Part]]:
    return {by: _parts(review, key) for by, key in _KEYS.items()}


def _parts(review: Review, key: Callable[[Turn], str]) -> list[Part]:
    """The largest first, so that their order says nothing of rework."""
    groups: dict[str, list[Turn]] = defaultdict(list)
    for turn in review.turns:
        groups[key(turn)].append(turn)
    parts = [
        Part(wording.name(name), count, review.share_of(turns), review.spending(turns))
        for name, turns in groups.items()
        if (count := sum(turn.is_delivery for turn in turns))
    ]
    return sorted(parts, key=lambda part: (-part.deliveries, part.name))
