"""All that a person has said to their agent, to be searched by its words in any of their forms."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import pairwise

from rework.asking.excerpts import safe
from rework.phrases import own_words
from rework.review.history import History, Prompt
from rework.store.keyed import Position
from rework.traces.words import folded, is_filler, stem, words

MAX_REMARK = 600  # Characters. A longer prompt sets a task.

# Scripts that leave no spaces, or join particles to a word: Hebrew and Arabic, Thai to Khmer, kana,
# Han and Hangul. A word in one of them is looked for inside the text.
_JOINED = "\u0590-\u06ff\u0e00-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_JOINED_RUN = re.compile(f"[{_JOINED}]+")
_AS_WRITTEN = re.compile(rf"(?:[^\W_{_JOINED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff'’])+")
# Where no spaces part the words, a run of Han, katakana or Hangul holds the nouns.
_NOUNS = re.compile("[\u3400-\u9fff]{2,}|[\u30a1-\u30fc]{2,}|[\uac00-\ud7af]{2,}")
_LONGEST_NOUN = 8
_CLAUSE_END = re.compile(r"[.,:;!?()\[\]\n。、，！？]")
_ACCENTED = re.compile("[\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u1e00-\u1eff]")
_ENGLISH = frozenset(
    words(
        "the you your and this that it its is are please with should of for why what not dont we "
        "be to again never always too"
    )
)
# Of other languages in Latin letters, for a text that was typed without accents.
_FOREIGN = frozenset(
    words(
        "de que la el las los nao uma una com para por le les des pas une il che der die das und "
        "nicht keine bitte het een niet nie sie och inte ikke bir ve yang dan"
    )
)
# Everybody says these all day, so none of them names a point by itself.
_EVERYDAY = frozenset(
    map(
        stem,
        words(
            """add address agent ask change check claude code comment commit continue create delete
            edit error file find fix follow forgot give image implement important issue left merge
            new note old pasted pr problem proceed pull push read remember remove request run start
            step stop task tell text time told update user work write wrong"""
        ),
    )
)
_MIN_ROOT = 4
_MAX_ENDING = 3


class Searchable:
    """A text, ready to be searched for words."""

    def __init__(self, text: str) -> None:
        self.text = folded(text)
        self.joined = _JOINED_RUN.findall(self.text)
        self.spaced = set(words(_JOINED_RUN.sub(" ", self.text)))
        has_accents = not text.isascii() and bool(_ACCENTED.search(text))
        seems_foreign = has_accents or not _FOREIGN.isdisjoint(self.spaced)
        self._is_foreign = seems_foreign and _ENGLISH.isdisjoint(self.spaced)

    def takes_for(self, wanted: str, word: str) -> bool:
        """Whether a word of this text is a form of the one wanted.

        Outside English any ending will do: migração and migrações, ветка and ветку. In English
        that would take "content" for "context".
        """
        if wanted[:2] != word[:2] or stem(wanted) == stem(word):
            return wanted[:2] == word[:2]
        needed = max(_MIN_ROOT, len(wanted) - _MAX_ENDING, min(len(wanted), len(word)) - 2)
        is_english = word.isascii() and not self._is_foreign
        return not is_english and len(word) >= needed and word[:needed] == wanted[:needed]


class Sayings:
    def __init__(self, texts: Mapping[Prompt, str]) -> None:
        self.prompts = sorted(texts, key=lambda prompt: prompt.order)
        self._texts = texts
        self._holders: dict[str, set[Prompt]] = {}

    @staticmethod
    @lru_cache(maxsize=1)
    def of(history: History) -> "Sayings":
        """A plan that was handed on is the agent's writing, and a fork's copy was said once."""
        prompts = history.prompts.values()
        return Sayings({p: p.whole_text for p in prompts if not p.is_plan and not p.turn.is_copy})

    def at(self, positions: Iterable[Position]) -> list[Prompt]:
        """The prompts at these places, in order of time. The logs may no longer hold some."""
        found = {self._by_position[each] for each in positions if each in self._by_position}
        return sorted(found, key=lambda prompt: prompt.order)

    def holding(self, watch: Iterable[str]) -> list[Prompt]:
        """The prompts that hold all the words of any one of these, in order of time."""
        found = {prompt for each in watch for prompt in self._holding_all(Searchable(each))}
        return sorted(found, key=lambda prompt: prompt.order)

    def words_for(self, prompt: Prompt) -> str:
        """By which its point is best known: rare words that remarks in other sessions share."""
        uses = Counter(terms_of(prompt))

        def worth(term: str) -> tuple[float, int]:
            holders = self.holding([term])
            sessions = {each.turn.session for each in holders if is_remark(each)}
            shared = 0.2 + math.log1p(len(sessions - {prompt.turn.session}))
            rarity = math.log((len(self.prompts) + 1) / max(len(holders), 1))
            return uses[term] * rarity * shared * (1 + (" " in term)) * bool(holders), len(term)

        return max(uses, key=worth, default="")

    def _holding_all(self, wanted: Searchable) -> set[Prompt]:
        holders = [*map(self._with_form, wanted.spaced), *map(self._with_part, wanted.joined)]
        return set.intersection(*holders) if holders else self._with_part(wanted.text.strip())

    def _with_part(self, part: str) -> set[Prompt]:
        return {prompt for prompt, each in self._searchable.items() if part in each.text}

    def _with_form(self, wanted: str) -> set[Prompt]:
        if wanted not in self._holders:
            self._holders[wanted] = {
                prompt
                for word, prompts in self._vocabulary.get(wanted[:2], {}).items()
                if word[:_MIN_ROOT] == wanted[:_MIN_ROOT] or stem(word) == stem(wanted)
                for prompt in prompts
                if self._searchable[prompt].takes_for(wanted, word)
            }
        return self._holders[wanted]

    @cached_property
    def _by_position(self) -> dict[Position, Prompt]:
        return {prompt.position: prompt for prompt in self.prompts}

    @cached_property
    def _searchable(self) -> dict[Prompt, Searchable]:
        return {prompt: Searchable(text) for prompt, text in self._texts.items()}

    @cached_property
    def _vocabulary(self) -> dict[str, dict[str, list[Prompt]]]:
        """Each word's prompts, under its first two letters, which all its forms share."""
        vocabulary: dict[str, dict[str, list[Prompt]]] = defaultdict(lambda: defaultdict(list))
        for prompt, searchable in self._searchable.items():
            for word in searchable.spaced:
                vocabulary[word[:2]][word].append(prompt)
        return vocabulary


def is_remark(prompt: Prompt) -> bool:
    """A short prompt of the person's own, which may be a correction or a reminder."""
    return len(prompt.text) <= MAX_REMARK and not (prompt.is_housekeeping or prompt.is_command)


def own_lines(text: str) -> str:
    """With spaces in place of the lines that were pasted."""
    lines = zip(text.split("\n"), own_words(text).split("\n"), strict=True)
    return "\n".join(line if words.strip() else words for line, words in lines)


def is_everyday(word: str) -> bool:
    return is_filler(word) or stem(word) in _EVERYDAY


def terms_of(prompt: Prompt) -> Iterator[str]:
    """Its telling words, and those that stand side by side. None is a secret, or was pasted."""
    text = own_words(safe(prompt.text).replace("`", " ")).lower().strip()[:MAX_REMARK]
    for clause in _CLAUSE_END.split(text):
        written = [(each, "".join(words(each))) for each in _AS_WRITTEN.findall(clause)]
        yield from (each for each, word in written if len(word) > 2 and not is_everyday(word))
        for (one, first), (other, second) in pairwise(written):
            is_telling = not (is_everyday(first) and is_everyday(second))
            if is_telling and not is_filler(first) and not is_filler(second):
                yield f"{one} {other}"
        for run in _NOUNS.findall(clause):
            for size in range(2, min(len(run), _LONGEST_NOUN) + 1):
                parts = (run[at : at + size] for at in range(len(run) - size + 1))
                yield from (part for part in parts if not is_filler(part))


def matches_in(text: str, watch: Iterable[str]) -> list[list[tuple[int, int]]]:
    """Where each word of the first wording that the text holds stands in it, every time."""
    searchable = Searchable(text)
    written = [(match.span(), words(folded(match[0]))) for match in _AS_WRITTEN.finditer(text)]
    for wanted in map(Searchable, watch):
        places = [
            [span for span, parts in written if any(searchable.takes_for(word, p) for p in parts)]
            for word in sorted(wanted.spaced)
        ]
        for part in wanted.joined or ([] if wanted.spaced else [wanted.text.strip()]):
            exact = [match.span() for match in re.finditer(re.escape(part), text)]
            runs = (match for match in re.finditer(r"\S+", text) if part in folded(match[0]))
            places.append(exact or [match.span() for match in runs])
        if all(places):
            return places
    return []
