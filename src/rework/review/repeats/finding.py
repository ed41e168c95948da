"""Finds repeats without a model: short follow-ups that share a word or two, and are worded alike.

Every word, and every pair of words that stand close together, makes a candidate of the prompts
that hold it. benchmarks/repeats.py fits the weights that score the candidates.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from rework.phrases import Phrases
from rework.review.repeats.clauses import Clause, clauses_of, role, stem

WEIGHTS = {
    "constant": -5.2,
    "sessions": 0.1,
    "is_pair": -0.4,
    "names_practice": 0.2,
    "names_paper": 1.6,
    "likeness": 3.4,
    "near_practice": 1.0,
    "near_action": 2.0,
    "bond": 1.1,
    "copies": 0.1,
}
MIN_LIKELIHOOD = 0.4  # Better to show few than wrong ones.

MIN_PROMPTS = 3
MIN_SESSIONS = 2
MAX_CHARACTERS = 600  # A longer prompt sets a task.
_NEAR = 3  # Words apart, for a pair.
_COMPARED = 20  # The latest clauses of a candidate, whose likeness is taken pair by pair.


@dataclass(frozen=True)
class FollowUp:
    """What a person typed in a session after its first prompt."""

    session_id: str
    line: int
    text: str


@dataclass(frozen=True)
class Repeat:
    words: tuple[str, ...]  # By which its point is known, as the person most often wrote them.
    prompts: tuple[FollowUp, ...]
    features: Mapping[str, float]

    def likelihood(self, weights: Mapping[str, float] = WEIGHTS) -> float:
        log_odds = sum(weights[name] * value for name, value in self.features.items())
        return 1 / (1 + math.exp(-log_odds))


def find_repeats(prompts: Sequence[FollowUp], phrases: Phrases) -> list[Repeat]:
    """One person's likely repeats, the likeliest first. Give their follow-ups in order of time."""
    return likeliest(candidates(prompts, phrases))


def likeliest(
    repeats: Iterable[Repeat], weights: Mapping[str, float] = WEIGHTS, least: float = MIN_LIKELIHOOD
) -> list[Repeat]:
    """Those that are likely enough, with each point once."""
    chosen: list[Repeat] = []
    for repeat in sorted(repeats, key=lambda one: (-one.likelihood(weights), one.words)):
        if repeat.likelihood(weights) < least:
            break
        if not any(_is_same_point(repeat, other) for other in chosen):
            chosen.append(repeat)
    return chosen


def candidates(prompts: Sequence[FollowUp], phrases: Phrases) -> Iterator[Repeat]:
    holders: dict[tuple[str, ...], dict[FollowUp, Clause]] = defaultdict(dict)
    uses: Counter[str] = Counter()
    for prompt in prompts:
        if len(prompt.text) > MAX_CHARACTERS or phrases.is_housekeeping(prompt.text):
            continue
        clauses = clauses_of(prompt.text)
        uses.update({one for clause in clauses for one in clause})
        for clause in clauses:
            for key in _keys(list(clause)):
                holders[key].setdefault(prompt, clause)
    for key, held in holders.items():
        if len(held) >= MIN_PROMPTS and len({one.session_id for one in held}) >= MIN_SESSIONS:
            yield Repeat(_as_written(key, held), tuple(held), _features(key, held, uses))


def _keys(stems: Sequence[str]) -> Iterator[tuple[str, ...]]:
    naming = {one for one in stems if role(one) not in ("routine", "action")}
    for at, first in enumerate(stems):
        if first in naming:
            yield (first,)
        for second in stems[at + 1 : at + 1 + _NEAR]:
            if first in naming or second in naming:
                yield min(first, second), max(first, second)


def _as_written(key: tuple[str, ...], held: Mapping[FollowUp, Clause]) -> tuple[str, ...]:
    written = (
        tuple(word for one, word in clause.items() if one in key) for clause in held.values()
    )
    return Counter(written).most_common(1)[0][0]


def _features(
    key: tuple[str, ...], held: Mapping[FollowUp, Clause], uses: Mapping[str, int]
) -> dict[str, float]:
    named = set(map(role, key))
    around = [set(map(role, clause)) for clause in held.values()]
    pairs = combinations([clause.keys() for clause in held.values()][-_COMPARED:], 2)
    is_pair = len(key) == 2
    return {
        "constant": 1,
        "sessions": math.log(len({prompt.session_id for prompt in held})),
        "is_pair": is_pair,
        "names_practice": bool(named & {"practice", "paper"}),
        "names_paper": "paper" in named,
        # Past a half the clauses are copies, which "copies" counts.
        "likeness": min(0.5, fmean(len(a & b) / len(a | b) for a, b in pairs)),
        "near_practice": fmean(bool(roles & {"practice", "paper"}) for roles in around),
        "near_action": fmean("action" in roles for roles in around),
        # How seldom the rarer word of a pair is used without the other.
        "bond": len(held) / min(uses[one] for one in key) if is_pair else 0,
        "copies": 1 - len({prompt.text.strip().lower() for prompt in held}) / len(held),
    }


def _is_same_point(one: Repeat, other: Repeat) -> bool:
    stems = set(map(stem, one.words)) & set(map(stem, other.words))
    shared = set(one.prompts) & set(other.prompts)
    fewest = min(len(one.prompts), len(other.prompts))
    return any(role(word) != "action" for word in stems) or 3 * len(shared) >= fewest
