"""Work that came back twice or more, and a brief of it for a fresh session."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rework.changes import Draft, content_of
from rework.files import make_private_folder, write_atomically
from rework.published import ASSOCIATIONS
from rework.review import quotes, wording
from rework.review.actions.action import Action, Remedy, Undo, decide
from rework.review.episodes import Episode
from rework.review.history import Prompt
from rework.store.forgotten import refuse_forgotten
from rework.study import Study
from rework.text import plural

_FINDING = ASSOCIATIONS["last_was_redone"]
_MOST_ROUNDS = 5


def returns_of(episode: Episode) -> list[Prompt]:
    """Only what the person has confirmed: about half of the guesses are wrong."""
    return [each.prompt for each in episode.complaints if each.is_confirmed]


def action_for(episodes: Sequence[Episode], study: Study) -> Action:
    """The brief is of the latest, which is the likeliest to be open still."""
    latest = max(episodes, key=lambda episode: returns_of(episode)[-1].order)
    prompts = sorted((p for each in episodes for p in returns_of(each)), key=lambda p: p.order)
    minutes = sum(episode.minutes for episode in episodes)
    pieces = plural(len(episodes), "piece of work", "pieces of work")
    return Action(
        "second_attempt",
        "When work comes back twice, start afresh with a brief",
        prompts,
        minutes,
        minutes / len(episodes),  # A brief is of one of them.
        f"{pieces} came back twice or more, and the repairs took {wording.duration(minutes)}."
        + " This is the latest." * (len(episodes) > 1),
        "Your own answers, and a published association: after a redone delivery, the next one "
        f"was redone more often, by {_FINDING.points} points (95% interval {_FINDING.low} to "
        f"{_FINDING.high}). Whether a fresh session does better is untested.",
        [partial(_remedy, latest, prompts, study)],
        partial(decide, study, "second_attempt"),
        returns_of(latest),
    )


def brief_of(episode: Episode) -> str:
    returns, origin = returns_of(episode), episode.origin
    lines = ["Earlier attempts at this failed. Find out why before you change anything."]
    if origin:
        lines += ["", "## What was asked", quotes.asked(origin, 600)]
    lines += ["", "## What was tried"]
    attempts = [origin, *(prompt.turn for prompt in returns)]
    for turn, reply in list(zip(attempts, [*returns, None], strict=True))[-_MOST_ROUNDS:]:
        if turn and (turn.closing or turn.files):
            files = f" (changed {wording.file_names(turn.files)})" if turn.files else ""
            lines.append(f"- The agent: {wording.closing(turn, 300) or 'no report'}{files}")
        if reply and reply is not returns[-1]:
            lines.append(f"  I replied: {wording.said(reply, 300)}")
    last = "As I last reported it, before the last attempt. First check whether it still does."
    lines += ["", "## What still fails", last, wording.said(returns[-1], 600)]
    return "\n".join(lines) + "\n"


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
