"""Work that came back twice or more, and a brief of it for a fresh session."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rework.associations import ASSOCIATIONS
from rework.changes import Draft, content_of
from rework.files import make_private_folder, write_atomically
from rework.review import quotes, wording
from rework.review.actions.action import Action, Remedy, decide
from rework.review.episodes import Episode
from rework.review.history import Prompt, Turn
from rework.review.lessons.courses import times
from rework.review.operations import Undo
from rework.store.forgotten import refuse_forgotten
from rework.store.keyed import Position
from rework.study import Study
from rework.text import plural, shorten

if TYPE_CHECKING:
    from rework.review.review import Review

_FINDING = ASSOCIATIONS["last_was_redone"]
_MOST_ROUNDS = 5


def returns_of(episode: Episode) -> list[Prompt]:
    """Only what the person has confirmed: many guesses are wrong."""
    return [each.prompt for each in episode.complaints if each.is_confirmed]


def action_for(review: "Review", briefed: Collection[Position]) -> Action | None:
    """Of the costliest in the logs' last week, unless its last repair was answered as fine."""
    episodes = [each for each in review.episodes if len(returns_of(each)) > 1]
    unsettled = (e for e in episodes if review.complaints.redone.get(e.repair[-1]) is not False)
    lasts = ((each, returns_of(each)[-1]) for each in unsettled)
    recent = [
        e for e, last in lasts if review.is_recent(last.turn) and last.position not in briefed
    ]
    if not recent:
        return None
    episode = max(recent, key=lambda each: each.minutes)
    returns, study, title = returns_of(episode), review.study, episode.title
    evidence = (
        f"It came back {times(len(returns))}, and the repairs took "
        f"{wording.duration(episode.minutes)}."
    )
    if others := len(episodes) - 1:
        pieces = plural(others, "other piece of work", "other pieces of work")
        evidence += f" {pieces} also came back twice or more."
    return Action(
        "second_attempt",
        "Start afresh, with a brief" + (f": “{shorten(title, 80)}”" if title else ""),
        returns,
        episode.minutes,
        episode.minutes,
        evidence,
        "Your own answers, and a published association: after a redone delivery, the next one "
        f"was redone more often, by {_FINDING.points} points (95% interval {_FINDING.low} to "
        f"{_FINDING.high}). Whether a fresh session does better is untested.",
        [partial(_remedy, episode, [p for each in recent for p in returns_of(each)], study)],
        partial(decide, study, "second_attempt"),
        returns,
    )


def brief_of(episode: Episode) -> str:
    returns, origin = returns_of(episode), episode.origin
    lines = ["Earlier attempts at this failed. Find out why before you change anything."]
    if origin:
        lines += ["", "## What was asked", quotes.asked(origin, 600)]
    lines += ["", "## What was tried"]
    rounds = [(origin, returns[0])] if origin else []
    rounds += [
        (each.repair[-1], reply)
        for each, reply in zip(episode.complaints, returns[1:], strict=False)
    ]
    for turn, reply in rounds[-_MOST_ROUNDS:]:
        lines += [f"- The agent: {_deed(turn)}", f"  I replied: {quotes.complaint(reply, 300)}"]
    lines += [f"- The agent, last: {_deed(episode.repair[-1])}", "", "## What still fails"]
    lines += ["First check whether it still does. Before that last attempt, I had reported:"]
    reported = dict.fromkeys([episode.plainest.prompt, returns[-1]])
    lines += [f"- {quotes.complaint(prompt, 500)}" for prompt in reported]
    return "\n".join(lines) + "\n"


def _deed(turn: Turn) -> str:
    if not turn.files:
        return wording.closing(turn, 300) or "(It said nothing.)"
    return f"{quotes.delivered(turn, 300)} (It changed {wording.file_names(turn.files)}.)"


def brief_path(study: Study) -> Path:
    """It lies in `Study.derived`, so `rework forget` ends it."""
    return study.derived / "brief.md"


def _remedy(episode: Episode, prompts: Sequence[Prompt], study: Study) -> Remedy:
    brief, path = brief_of(episode), brief_path(study)
    draft = Draft(path, content_of(path), brief.encode())

    def save() -> None:
        refuse_forgotten(study, set(episode.session_ids))
        make_private_folder(study.derived)
        write_atomically(path, brief.encode(), private=True)

    def apply() -> Undo:
        take_back = decide(study, "second_attempt", prompts, save, [str(path)])

        def undo() -> None:
            take_back()
            path.unlink(missing_ok=True)
            if draft.before:
                write_atomically(path, draft.before, private=True)

        return undo

    effect = "Paste the brief into a fresh session, or have that session read the saved file."
    return Remedy("Save the brief", effect, [draft], apply, to_copy=brief)
