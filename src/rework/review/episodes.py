"""Joins complaints into episodes: one piece of work that came back, with all its repairs.

Two complaints belong together if what was said in them, by the person and by the agent in
answering, shares enough rare words. Less is enough where no other work came between them, and
next to nothing where the second also says that the fault is still there.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, cached_property
from itertools import takewhile

from rework.phrases import own_words
from rework.review import quotes
from rework.review.clues import LIKELY, Clues
from rework.review.complaints import Complaint
from rework.review.history import Prompt, Turn
from rework.review.suggestions.stored import SuggestedStory
from rework.store.keyed import Position

# The likeness that joins two complaints, from 0 to 1. benchmarks/episodes.py measures these.
IF_PERSISTING = 0.02
IF_NEXT = 0.13
IF_APART = 0.4
FOR_SAME_FILE, FOR_OTHER_FILES = -0.05, 0.12  # Added, where both repairs changed files.
MOST_GUESSES = 3
LIKELY_IF_LATER = 64  # Many sessions open with some old fault.

_NEAR = 2  # Turns. After a longer talk the subject may have changed, with no work between.
_LOOK_BACK = 12  # Complaints of the project.
_WITHIN = timedelta(hours=48)  # For those of another session.
_READ = 1000  # Characters.
_SAMPLED = 200  # Turns, to learn which words are rare.
_BARE_BYTES = 60
_HABIT = 3  # A prompt that is typed so often may be about anything.
_PERSISTS = re.compile(
    r"(?i)\b(?:still|stil|sitll|again|persists?|no (?:luck|change|difference)"
    r"|same (?:error|issue|problem|bug|reason|result|thing)|did(?: ?n.?t| not) (?:work|help|fix)"
    r"|ainda|continua|novamente|mesmo erro|todav[ií]a|sigue|toujours|encore|immer noch|weiterhin"
    r"|ancora|вс[её] ещ[её]|опять|снова|по-прежнему)\b"
    r"|[還还]是|依然|仍然|[還还][沒没不]|まだ|直って[いな]|変わら|여전히|아직|그대로"
)

Words = frozenset[str]


@dataclass(eq=False)
class Episode:
    """Its complaints are in order of time, and are all confirmed or all guessed."""

    complaints: list[Complaint]
    clues: Clues
    covers: Callable[[Turn], bool]  # Whether a turn is of the days and the project in view.
    suggested_title: str = ""

    @cached_property
    def repair(self) -> list[Turn]:
        return [turn for each in self.complaints for turn in each.repair]

    @cached_property
    def rework(self) -> dict[Turn, float]:
        """The share of each turn that counts. A guess counts for nothing."""
        confirmed = (each for each in self.complaints if each.is_confirmed)
        return {turn: each.part for each in confirmed for turn in each.repair if self.covers(turn)}

    @cached_property
    def origin(self) -> Turn | None:
        """The delivery that it began with. The logs may not hold it."""
        first = self.complaints[0]
        if first.said.delivery or not first.delivery:
            return first.delivery
        return quotes.work_named(
            first.prompt, first.delivery, self.clues.work_touched(first.prompt)
        )

    @property
    def first_redone(self) -> Turn:
        """The first delivery whose own reply raises rework; failing that, the first turn of all."""
        replied = (prompt.replies_to for each in self.complaints for prompt in each.prompts)
        return next(filter(None, replied), self.origin or self.repair[0])

    @cached_property
    def plainest(self) -> Complaint:
        """The first that says in the person's own words what is wrong."""
        worded = [each for each in self.complaints[:6] if quotes.complaining(each.prompt)]
        naming = (
            each
            for each in worded
            if len(quotes.subject(quotes.complaining(each.prompt))) > 1
            and not _is_bare(each.prompt)
        )
        return next(naming, (worded or self.complaints)[0])

    @property
    def title(self) -> str:
        """Empty if the person only pasted."""
        return quotes.title(self.plainest.prompt)

    @property
    def is_confirmed(self) -> bool:
        return self.complaints[0].is_confirmed

    @property
    def sureness(self) -> int:
        return max(each.sureness for each in self.complaints)

    @property
    def turns(self) -> list[Turn]:
        return list(dict.fromkeys(filter(None, [self.origin, *self.repair])))

    @property
    def session_ids(self) -> list[str]:
        return list(dict.fromkeys(turn.session.session_id for turn in self.turns))

    @cached_property
    def minutes(self) -> float:
        return sum(turn.minutes * part for turn, part in self.rework.items())

    @property
    def steps(self) -> int:
        return round(sum(turn.steps * part for turn, part in self.rework.items()))

    @property
    def tokens(self) -> float:
        return sum(turn.tokens * part for turn, part in self.rework.items())


class Joiner:
    """It keeps the words of each prompt, which do not change while a person answers."""

    def __init__(self, clues: Clues) -> None:
        self._clues = clues
        self._words, self._margin = cache(self._words_of), cache(self._margin_of)

    def episodes(
        self,
        complaints: Iterable[Complaint],
        covers: Callable[[Turn], bool],
        suggested: Mapping[Position, SuggestedStory],
    ) -> list[Episode]:
        """The confirmed ones, costliest first, and then the surest guesses."""
        complaints = list(complaints)
        confirmed, guesses = (
            [
                Episode(group, self._clues, covers, _title(group, suggested))
                for group in self._groups(filter(is_taken, complaints), suggested)
                if any(covers(turn) for each in group for turn in each.repair)
            ]
            for is_taken in (lambda each: each.is_confirmed, is_likely)
        )
        for guess in guesses:
            guess.complaints = _surest(guess.complaints)
        confirmed.sort(key=lambda episode: -episode.minutes)
        guesses.sort(key=lambda episode: -episode.sureness)
        return confirmed + guesses[:MOST_GUESSES]

    def _groups(
        self, complaints: Iterable[Complaint], suggested: Mapping[Position, SuggestedStory]
    ) -> list[list[Complaint]]:
        """The person's word comes first, then a model's, and then the likeness."""
        groups: dict[Position, list[Complaint]] = defaultdict(list)
        name_of: dict[Complaint, Position] = {}
        by_project: dict[str | None, list[Complaint]] = defaultdict(list)
        by_work: dict[Turn | None, Complaint] = {}
        by_story: dict[SuggestedStory | None, Complaint] = {}
        for complaint in complaints:
            earlier = by_project[complaint.prompt.turn.session.project]
            story = suggested.get(complaint.prompt.position)
            same_work = by_work.get(complaint.delivery) if complaint.delivery else None
            if same_work and (complaint.said.delivery or same_work.said.delivery):
                partner: Complaint | None = same_work
            elif complaint.said.delivery:
                partner = None
            elif story and story in by_story:
                partner = by_story[story]
            else:
                recent = earlier[-_LOOK_BACK:]
                free = [c for c in recent if not (story and c.prompt.position in suggested)]
                partner = self._likest(complaint.prompt, free)
            own = name_of[partner] if partner else complaint.prompt.position
            name_of[complaint] = complaint.said.episode or own
            groups[name_of[complaint]].append(complaint)
            earlier.append(complaint)
            by_story[story] = complaint
            by_work |= dict.fromkeys([complaint.delivery, *complaint.repair], complaint)
        return list(groups.values())

    def _likest(self, prompt: Prompt, earlier: list[Complaint]) -> Complaint | None:
        margins = {each: self._margin(each.prompt, prompt, each is earlier[-1]) for each in earlier}
        best = max(reversed(margins), key=margins.__getitem__, default=None)
        return best if best and margins[best] >= 0 else None

    def _margin_of(self, first: Prompt, second: Prompt, is_last: bool) -> float:
        """By how much their likeness is more than enough."""
        is_same_session = first.turn.session is second.turn.session
        if not is_same_session and second.order[0] - first.order[0] > _WITHIN:
            return -1
        before = second.replies_to or next(iter(self._clues.deliveries_before(second)), None)
        is_next = is_last and (
            before in self._clues.repair_of(first)
            or (is_same_session and (not before or before.order < first.turn.order))
        )
        one, other = self._words(first), self._words(second)
        if is_next and _is_bare(second):
            return self._likeness(one, other)
        if is_next and _persists(second):
            return self._likeness(one, other) - IF_PERSISTING
        if one.isdisjoint(quotes.subject(second.text[:_READ])):
            return -1  # The agent's words alone may be alike out of habit.
        turns = first.turn.session.turns
        if is_same_session and turns.index(second.turn) - turns.index(first.turn) > _NEAR:
            is_next = False
        bar = IF_NEXT if (is_next and is_same_session) or _persists(second) else IF_APART
        files = [self._clues.files_of(prompt) for prompt in (first, second)]
        is_elsewhere = all(files) and files[0].isdisjoint(files[1])
        if not is_next and (is_elsewhere or self._times_typed[second.text] >= _HABIT):
            return -1
        if all(files):
            bar += FOR_OTHER_FILES if is_elsewhere else FOR_SAME_FILE
        return self._likeness(one, other) - bar

    def _likeness(self, one: Words, other: Words) -> float:
        """The cosine, with rare words counting most."""
        shared, first, second = (
            math.fsum(map(self._rarity, each)) for each in (one & other, one, other)
        )
        return shared / math.sqrt(first * second) if shared else 0

    def _words_of(self, prompt: Prompt) -> Words:
        turn = prompt.turn
        return quotes.subject(f"{prompt.text[:_READ]}\n{turn.opening}\n{turn.closing[:_READ]}")

    @cached_property
    def _turns_with(self) -> Counter[str]:
        """Under "", the number of turns."""
        turns = self._clues.history.turns
        sampled = turns[:: len(turns) // _SAMPLED + 1]
        return Counter(word for turn in sampled for word in ("", *self._words(turn.prompts[0])))

    @cached_property
    def _times_typed(self) -> Counter[str]:
        return Counter(prompt.text for prompt in self._clues.history.prompts.values())

    def _rarity(self, word: str) -> float:
        return math.log((self._turns_with[""] + 2) / (self._turns_with[word] + 1)) ** 2


def is_likely(complaint: Complaint) -> bool:
    """Whether to show it before it is confirmed."""
    bar = LIKELY if complaint.prompt.replies_to else LIKELY_IF_LATER
    return not complaint.is_confirmed and bool(complaint.delivery) and complaint.sureness >= bar


def _persists(prompt: Prompt) -> bool:
    return bool(_PERSISTS.search(own_words(prompt.text[:_READ]).strip()[:300]))


def _is_bare(prompt: Prompt) -> bool:
    """One that names no subject, such as "still broken", can only mean the last."""
    text = prompt.text[:_READ]
    is_short = not text.isascii() and len(text.encode()) <= _BARE_BYTES
    return not quotes.subject(text) or (is_short and _persists(prompt))


def _surest(group: list[Complaint]) -> list[Complaint]:
    """Each further guess is a chance to be wrong, so only "it still fails" is told with it."""
    at = max(range(len(group)), key=lambda number: group[number].sureness)
    start = at - 1 if at and _persists(group[at].prompt) else at
    later = takewhile(lambda each: _persists(each.prompt), group[at + 1 : at + 2])
    return [*group[start : at + 1], *later]


def _title(group: list[Complaint], suggested: Mapping[Position, SuggestedStory]) -> str:
    """A model's, unless the person has made another story of it."""
    stories = {suggested.get(each.prompt.position) for each in group} - {None}
    story = stories.pop() if len(stories) == 1 else None
    return story.title if story and not any(each.said.episode for each in group) else ""
