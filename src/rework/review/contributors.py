"""Whose review it is, in a study that may hold several people's sessions."""

from collections import Counter
from dataclasses import dataclass

from rework.asking.excerpts import safe
from rework.errors import ReworkError
from rework.store.archive.sources import own_names
from rework.text import listed, plural, shorten

_MOST_NAMED = 4


@dataclass(frozen=True)
class Whose:
    contributors: frozenset[str]  # Those whose sessions are reviewed.
    others: tuple[str, ...] = ()  # The rest of the study's, by their number of sessions.
    is_own: bool = True
    is_team: bool = False
    is_unplaced: bool = False  # It is the team's because none of them is the person who runs it.

    @property
    def name(self) -> str:
        """Fit to show, in the middle of a sentence."""
        if self.is_own:
            return "you"
        return "the team" if self.is_team else _shown(min(self.contributors))

    @property
    def possessive(self) -> str:
        return "your" if self.is_own else f"{self.name}'s"

    def speaker(self, contributor: str) -> str:
        """Who said a prompt, at the start of a line."""
        return "You" if self.is_own else _shown(contributor)

    @property
    def note(self) -> str:
        """One line on who else is there, if anybody is."""
        if self.is_team:
            note = f"These are the sessions of {_names(sorted(self.contributors))}."
            hint = " None is known to be you; `--contributor NAME` reviews one person's."
            return note + hint * self.is_unplaced
        if not self.others:
            return ""
        return (
            f"These are {self.possessive} sessions. Also in this study: {_names(self.others)}; "
            "`--contributor NAME` or `--team` reviews theirs."
        )


def whose_review(sessions: Counter[str], contributor: str | None, is_team: bool) -> Whose:
    """`sessions` counts each contributor's. A study with one contributor is theirs."""
    everybody = [name for name, _ in sorted(sessions.items(), key=lambda row: (-row[1], row[0]))]
    if contributor is not None and is_team:
        raise ReworkError("--contributor is one person, and --team is everybody; give only one.")
    named = None if contributor is None else _named(contributor, everybody)
    if len(everybody) <= 1:
        return Whose(frozenset(everybody))
    own = set() if is_team else own_names() & set(everybody)
    if not (chosen := {named} if named else own):
        return Whose(frozenset(everybody), is_own=False, is_team=True, is_unplaced=not is_team)
    others = tuple(name for name in everybody if name not in chosen)
    return Whose(frozenset(chosen), others, is_own=chosen <= own)


def _named(name: str, everybody: list[str]) -> str:
    alike = [each for each in everybody if each.casefold() == name.strip().casefold()]
    if name in everybody or len(alike) == 1:
        return name if name in everybody else alike[0]
    raise ReworkError(
        f"No session is by '{_shown(name)}'; this study has {_names(everybody, 20) or 'nobody'}."
    )


def _names(names: list[str] | tuple[str, ...], most: int = _MOST_NAMED) -> str:
    more = [plural(len(names) - most, "other")] if len(names) > most else []
    return listed([*map(_shown, names[:most]), *more])


def _shown(name: str) -> str:
    return shorten(safe(name), 40)
