"""Proposes the words by which a point could be known. The person chooses among them."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from rework.asking.words import safe
from rework.phrases import own_words
from rework.review.history import Prompt
from rework.review.lessons.courses import making_point
from rework.review.lessons.sayings import Sayings
from rework.review.lessons.words import SPACED_WORD
from rework.review.repeats.clauses import role, stem
from rework.review.repeats.finding import MAX_CHARACTERS
from rework.store.lessons import Lesson

_BREAK = re.compile(r"[.,:;!?()\[\]\n。、，！？]")
# Where no spaces part the words, a run of Han, katakana or Hangul holds the nouns.
_NOUNS = re.compile("[\u3400-\u9fff]{2,}|[\u30a1-\u30fc]{2,}|[\uac00-\ud7af]{2,}")
_LONGEST_NOUN = 8
_RELATED_FROM = 20  # The latest prompts of a point.
_RARE = 3  # Further prompts. Words that bring in more are about something else.


@dataclass(frozen=True)
class Proposal:
    words: str
    prompts: list[Prompt]


def proposals_for(prompt: Prompt, sayings: Sayings, most: int = 5) -> list[Proposal]:
    """Best first: words that the prompt stresses, that are rare, and that other sessions share."""
    uses = Counter(_terms(prompt))
    stressed = Counter(map(stem, uses.elements()))

    def worth(proposal: Proposal) -> tuple[float, int]:
        others = [each for each in proposal.prompts if _is_remark(each) and each is not prompt]
        sessions = {each.turn.session for each in others} - {prompt.turn.session}
        rarity = math.log((len(sayings.prompts) + 1) / len(proposal.prompts))
        kind = 1 + (" " in proposal.words) + (role(stem(proposal.words)) in ("practice", "paper"))
        shared = 0.3 + math.log1p(len(sessions))
        return stressed[stem(proposal.words)] * rarity * kind * shared, len(proposal.words)

    found = (Proposal(words, sayings.holding([words])) for words in uses)
    ranked = sorted((each for each in found if each.prompts), key=worth, reverse=True)
    return _distinct(ranked)[:most]


def related_to(lesson: Lesson, sayings: Sayings, most: int = 3) -> list[Proposal]:
    """Prompts that may make the same point in other words: they share a rare pair of words."""
    prompts = making_point(lesson, sayings)
    known = {*(prompt.position for prompt in prompts), *lesson.excluded}
    remarks = list(filter(_is_remark, prompts))[-_RELATED_FROM:]
    found = []
    for pair in dict.fromkeys(term for each in remarks for term in _terms(each) if " " in term):
        further = [each for each in sayings.holding([pair]) if each.position not in known]
        if 0 < len(further) <= _RARE and all(_is_remark(p) and pair in _terms(p) for p in further):
            found.append(Proposal(pair, further))
    found.sort(key=lambda proposal: -max(each.trace_weight for each in proposal.prompts))
    return _distinct(found)[:most]


def _is_remark(prompt: Prompt) -> bool:
    return len(prompt.text) <= MAX_CHARACTERS and not prompt.is_housekeeping


def _terms(prompt: Prompt) -> Iterator[str]:
    """Its telling words, and those that stand side by side. None is a secret, or was pasted."""
    text = own_words(safe(prompt.text).replace("`", " ")).lower().strip()[:MAX_CHARACTERS]
    for clause in _BREAK.split(text):
        words = [word if _is_telling(word) else "" for word in SPACED_WORD.findall(clause)]
        yield from (
            word for word in words if word and role(stem(word)) not in ("routine", "action")
        )
        yield from (f"{one} {other}" for one, other in pairwise(words) if one and other)
        for run in _NOUNS.findall(clause):
            for size in range(2, min(len(run), _LONGEST_NOUN) + 1):
                yield from (run[at : at + size] for at in range(len(run) - size + 1))


def _is_telling(word: str) -> bool:
    return len(word) > 2 and not word[0].isdigit() and role(stem(word)) != "empty"


def _distinct(ranked: list[Proposal]) -> list[Proposal]:
    """Of those that find the same prompts, the first."""
    first: dict[tuple[Prompt, ...], Proposal] = {}
    for proposal in ranked:
        first.setdefault(tuple(proposal.prompts), proposal)
    return list(first.values())
