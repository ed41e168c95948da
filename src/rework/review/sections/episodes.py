"""The episodes, each told as a short story, and the buttons that correct them."""

from typing import Any

from rework.errors import ReworkError
from rework.review import corrections, quotes, wording
from rework.review.episodes import Episode
from rework.review.operations import Done, Fields
from rework.review.review import Review
from rework.text import shorten

_TOLD = 5
_AT_ONCE = 20
_IN_TERMINAL = 3
_MOST_OFFERED = 8


def context(review: Review) -> dict[str, Any]:
    confirmed = _confirmed(review)
    return _TELLING | {
        "costliest": confirmed[:_TOLD],
        "others": confirmed[_TOLD:],
        "guesses": review.episodes[len(confirmed) :],
        "at_once": _AT_ONCE,
    }


def lines(review: Review) -> list[str]:
    def line(episode: Episode) -> str:
        first, whose = episode.plainest.prompt.turn, review.history.whose
        cost = wording.duration(episode.minutes) if episode.is_confirmed else "?"
        place = [shorten(wording.name(first.session.project_name), 20), wording.day(first.day)]
        author = [] if whose.is_own else [whose.speaker(first.session.contributor)]
        doubt = "" if episode.is_confirmed else " (unconfirmed)"
        return f"{cost:>9}  {', '.join(author + place)}{doubt}: {heading(episode)}"

    return list(map(line, review.episodes[:_IN_TERMINAL]))


def as_json(review: Review) -> list[dict[str, Any]]:
    return [
        episode.first_redone.as_json()
        | {
            "sessions": episode.session_ids,
            "minutes": round(episode.minutes, 2),
            "steps": episode.steps,
            "is_confirmed": episode.is_confirmed,
            "project": wording.name(episode.repair[0].session.project_name),
            "day": (day := episode.repair[0].day) and day.isoformat(),
            "commits": [
                {"id": commit.id, "url": commit.url} for commit in review.commits.of(episode.turns)
            ],
            "origin": episode.origin and episode.origin.as_json(),
            "complaints": [each.prompt.as_json() for each in episode.complaints],
        }
        for episode in review.episodes
    ]


def heading(episode: Episode) -> str:
    """Only the person's own words stand in quotation marks."""
    if episode.suggested_title:
        return episode.suggested_title
    if episode.title:
        return f"Plan: {episode.title}" if episode.plainest.prompt.is_plan else f"“{episode.title}”"
    files = episode.origin.files if episode.origin else episode.repair[-1].files
    return "Something pasted" + (
        f", after a change to {wording.file_names(files, 1)}" if files else ""
    )


def stories(review: Review, fields: Fields) -> dict[str, Any]:
    start, confirmed = fields.number("start"), _confirmed(review)
    end = start + _AT_ONCE
    return _TELLING | {"told": confirmed[start:end], "end": end, "left": len(confirmed[end:])}


def joinable(review: Review, fields: Fields) -> dict[str, Any]:
    """The project's episodes that are nearest in time."""
    episode, complaint = corrections.story_with(review, fields.prompt("complaint"))
    session, when = complaint.prompt.turn.session, complaint.prompt.order[0]

    def distance(other: Episode) -> tuple[object, ...]:
        prompts = [each.prompt for each in other.complaints]
        is_elsewhere = prompts[0].turn.session.project != session.project
        return is_elsewhere, min(abs(prompt.order[0] - when) for prompt in prompts)

    others = sorted((each for each in _confirmed(review) if each is not episode), key=distance)
    return _TELLING | {"complaint": complaint, "offered": others[:_MOST_OFFERED]}


def confirm(review: Review, fields: Fields) -> Done:
    episode, _ = corrections.story_with(review, fields.prompt("complaint"))
    return Done("Confirmed as rework.", corrections.confirm(review, episode.complaints))


def reject(review: Review, fields: Fields) -> Done:
    """The whole story, or with `only` one complaint of it."""
    episode, complaint = corrections.story_with(review, fields.prompt("complaint"))
    rejected = [complaint] if "only" in fields else episode.complaints
    return Done("That no longer counts as rework.", corrections.reject(review, rejected))


def split(review: Review, fields: Fields) -> Done:
    """The complaint begins a story, which takes those after it."""
    episode, complaint = corrections.story_with(review, fields.prompt("complaint"))
    if not (at := episode.complaints.index(complaint)):
        raise ReworkError("That complaint begins a story already, so nothing was changed.")
    undo = corrections.regroup(review, episode.complaints[:at], episode.complaints[at:])
    return Done("Split into two stories.", undo)


def join(review: Review, fields: Fields) -> Done:
    one, other = (corrections.story_with(review, fields.prompt(n))[0] for n in ("complaint", "to"))
    if one is other or not (one.is_confirmed and other.is_confirmed):
        raise ReworkError("Those are no longer two confirmed stories, so nothing was changed.")
    undo = corrections.regroup(review, one.complaints + other.complaints)
    return Done("Joined into one story.", undo)


def set_part(review: Review, fields: Fields) -> Done:
    _, complaint = corrections.story_with(review, fields.prompt("complaint"))
    if not (part := corrections.PARTS.get(fields.text("part"))):
        raise ReworkError("The page sent an unknown part; reload it and try again.")
    counted = wording.duration(complaint.whole_minutes * part)
    undo = corrections.set_part(review, complaint.prompt, part)
    return Done(f"Of that repair, {counted} now counts as rework.", undo)


def _confirmed(review: Review) -> list[Episode]:
    return [episode for episode in review.episodes if episode.is_confirmed]


_TELLING: dict[str, Any] = {"heading": heading, "quotes": quotes, "parts": corrections.PARTS}
OPERATIONS = {
    "confirm": confirm, "reject": reject, "split": split, "join": join, "set_part": set_part,
}  # fmt: skip
VIEWS = {"stories": stories, "joinable": joinable}
