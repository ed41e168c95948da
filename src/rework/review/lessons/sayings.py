"""All that a person has said to their agent, to be searched by its words."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from rework.review.history import History, Position, Prompt
from rework.review.lessons.words import Wording, is_english_form, shares_root


class Sayings:
    def __init__(self, texts: Mapping[Prompt, str]) -> None:
        self.prompts = sorted(texts, key=lambda prompt: prompt.order)
        self._texts = texts
        self._holders: dict[str, set[Prompt]] = {}

    @classmethod
    def of(cls, history: History) -> "Sayings":
        """A plan that was handed on is the agent's writing, and a fork's copy was said once."""
        prompts = history.prompts.values()
        return cls({p: p.whole_text for p in prompts if not p.is_plan and not p.turn.is_copy})

    def at(self, positions: Iterable[Position]) -> list[Prompt]:
        """The prompts at these places, in order of time. The logs may no longer hold some."""
        found = {self._by_position[each] for each in positions if each in self._by_position}
        return sorted(found, key=lambda prompt: prompt.order)

    def holding(self, watch: Iterable[str]) -> list[Prompt]:
        """The prompts that hold all the words of any one of these, in order of time."""
        found = {prompt for words in watch for prompt in self._holding_all(Wording(words))}
        return sorted(found, key=lambda prompt: prompt.order)

    def _holding_all(self, words: Wording) -> set[Prompt]:
        holders = [*map(self._with_form, words.spaced), *map(self._with_part, words.joined)]
        return set.intersection(*holders) if holders else self._with_part(words.text.strip())

    def _with_part(self, part: str) -> set[Prompt]:
        return {prompt for prompt, wording in self._wordings.items() if part in wording.text}

    def _with_form(self, word: str) -> set[Prompt]:
        if word not in self._holders:
            found = self._holders[word] = set()
            for other, prompts in self._vocabulary.get(word[:2], {}).items():
                if is_english_form(word, other):
                    found.update(prompts)
                elif shares_root(word, other):
                    found.update(p for p in prompts if not self._wordings[p].is_english(other))
        return self._holders[word]

    @cached_property
    def _by_position(self) -> dict[Position, Prompt]:
        return {prompt.position: prompt for prompt in self.prompts}

    @cached_property
    def _wordings(self) -> dict[Prompt, Wording]:
        return {prompt: Wording(text) for prompt, text in self._texts.items()}

    @cached_property
    def _vocabulary(self) -> dict[str, dict[str, list[Prompt]]]:
        """Each word's prompts, under its first two letters, which all its forms share."""
        vocabulary: dict[str, dict[str, list[Prompt]]] = defaultdict(lambda: defaultdict(list))
        for prompt, wording in self._wordings.items():
            for word in wording.spaced:
                vocabulary[word[:2]][word].append(prompt)
        return vocabulary
