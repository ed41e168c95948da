"""The active minutes that went to redoing work: in all, by week and by project."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any, TypeVar

from rework.review import draws, wording
from rework.review.estimates import Estimated
from rework.review.history import Turn
from rework.review.review import Review, Spending
from rework.text import plural

_COLUMNS = 12  # Weeks in the chart. A list has them all.
_MOST_UNDERCOUNTED = 0.1  # Of all steps, in turns whose tokens the log gives too low.

Key = TypeVar("Key")


def context(review: Review) -> dict[str, Any]:
    weeks = _by(review, _monday)
    projects = _by(review, lambda turn: turn.session.project_name)
    undated = [("undated", weeks[None])] if None in weeks else []
    mondays = sorted(filter(None, weeks), reverse=True)
    by_cost = sorted(projects.items(), key=lambda row: (-row[1].shown, -row[1].active_minutes))
    unconfirmed = {turn for complaint, _ in review.open_complaints for turn in complaint.repair}
    whole, uncounted = review.spending(review.turns), review.drawn["chance"].null_count()
    return {
        "whole": whole,
        "weeks": [(_week_name(review, monday), weeks[monday]) for monday in mondays] + undated,
        "columns": [(monday, weeks[monday]) for monday in reversed(mondays[:_COLUMNS])],
        "recent": review.spending(list(filter(review.is_recent, review.turns))),
        "projects": [(wording.name(name), spending) for name, spending in by_cost],
        "counted_minutes": None if uncounted else whole.active_minutes,
        "redo_tokens": _tokens(review),
        "later_minutes": sum(turn.minutes for turn in review.later_repairs),
        "open_minutes": sum(turn.minutes for turn in unconfirmed),
        "uncounted": uncounted,
        "min_answers": min(draws.MIN_ANSWERS, len(review.drawn)),
    }


def lines(review: Review) -> list[str]:
    whole = review.spending(review.turns)
    active = wording.duration(whole.active_minutes)
    if not (redoing := whole.redoing):
        found = plural(len(review.episodes), "likely episode")
        took = f"{found} of rework, which took {wording.duration(whole.episode_minutes)}"
        shown = took if review.episodes else "no plain sign of rework"
        return [f"In {active} of active time, the logs show {shown}. No rate yet."]
    within = wording.span(redoing.low, redoing.high)
    interval = f" (95% interval {within})" if " to " in within else ""
    said = [f"Redoing work took {wording.duration(redoing.value)}{interval} of {active} active."]
    if uncounted := review.drawn["chance"].null_count():
        new = plural(uncounted, "new delivery is", "new deliveries are")
        said.append(f"{new} not in that yet.")
    return said


def _by(review: Review, key: Callable[[Turn], Key]) -> dict[Key, Spending]:
    groups: dict[Key, list[Turn]] = defaultdict(list)
    for turn in review.turns:
        groups[key(turn)].append(turn)
    return {
        name: review.spending(turns)
        for name, turns in groups.items()
        if any(turn.is_delivery or turn in review.later_repairs for turn in turns)
    }


def _monday(turn: Turn) -> date | None:
    when = turn.started_at
    return when.date() - timedelta(days=when.weekday()) if when else None


def _week_name(review: Review, monday: date) -> str:
    year = "" if monday.year == review.days[-1].year else f" {monday.year}"
    return wording.day(monday) + year


def _tokens(review: Review) -> Estimated | None:
    steps = sum(turn.steps for turn in review.turns)
    undercounted = sum(turn.steps for turn in review.turns if turn.is_undercounted)
    is_reliable = undercounted <= _MOST_UNDERCOUNTED * steps
    return review.total("tokens", review.turns) if is_reliable else None
