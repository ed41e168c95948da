"""Work in a large context, as a total only. It is never set beside a question or an answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from rework.associations import ASSOCIATIONS, LARGE_CONTEXT
from rework.changes import Draft, content_of
from rework.errors import ReworkError
from rework.logs.clients import CLIENTS
from rework.loop.hooks import installation
from rework.loop.state import State
from rework.review.actions.action import Action, Remedy, decide
from rework.review.history import Turn
from rework.review.wording import duration
from rework.study import Study
from rework.text import plural

_FINDING = ASSOCIATIONS["large_context"]
_MIN_LARGE = 3
_MIN_SHARE = 0.1


@dataclass(frozen=True)
class Contexts:
    """Of the deliveries whose context is known."""

    deliveries: int
    large: int
    minutes: float  # Of the large ones.

    @classmethod
    def of(cls, deliveries: Iterable[Turn]) -> "Contexts":
        known = [turn for turn in deliveries if turn.context]
        large = [turn for turn in known if (turn.context or 0) > LARGE_CONTEXT]
        return cls(len(known), len(large), sum(turn.minutes for turn in large))

    @property
    def share(self) -> float:
        return self.large / max(self.deliveries, 1)

    @property
    def tally(self) -> str:
        deliveries = plural(self.deliveries, "delivery", "deliveries")
        return f"{self.large:,} of {deliveries}" if self.deliveries else "no deliveries"


def notice_file() -> Path:
    return installation.settings_file(None)


def has_notice() -> bool:
    try:
        return installation.has_notice(notice_file())
    except (ReworkError, OSError):
        return False  # The remedy says what is wrong with the file.


def action_for(deliveries: list[Turn], study: Study) -> Action | None:
    """None unless there is such work with a client that can give the notice."""
    total = Contexts.of(deliveries)
    hooked = Contexts.of(t for t in deliveries if CLIENTS[t.session.client].runs_our_hooks)
    if hooked.large < _MIN_LARGE or hooked.share < _MIN_SHARE or has_notice():
        return None
    return Action(
        "context",
        f"Be told when a session passes {LARGE_CONTEXT:,} tokens",
        [],
        total.minutes,
        total.minutes * _FINDING.points / 100,  # Most of that work was fine.
        f"{total.tally} ({total.share:.0%}) ran in a context over {LARGE_CONTEXT:,} tokens. "
        f"They took {duration(total.minutes)}.",
        "That count from the logs, and a published association: other people's deliveries in "
        f"such a context were redone more often, by {_FINDING.points} points (95% interval "
        f"{_FINDING.low} to {_FINDING.high}). Whether compacting or starting afresh helps is "
        "unknown.",
        [partial(_remedy, study)],
        partial(decide, study, "context"),
    )


def _remedy(study: Study) -> Remedy:
    draft = _draft(notice_file(), content_of(notice_file()))
    if installation.is_switched_off(draft):
        raise ReworkError(f"{draft.path} sets disableAllHooks, so no notice would be given.")
    return Remedy(
        "Turn on the notice",
        "Claude Code tells you, and never the model, once when a session's context becomes large.",
        [draft],
        partial(decide, study, "context", (), partial(installation.apply, draft, State())),
    )


@lru_cache(maxsize=1)
def _draft(path: Path, content: bytes | None) -> Draft:
    """Drafting starts a process, and the page is made anew after every answer."""
    return installation.plan_install(path, notice=True)
