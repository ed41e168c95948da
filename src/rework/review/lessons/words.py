"""What counts as the same word, in any language and in any of its forms."""

import re
import unicodedata
from itertools import takewhile

from rework.review.repeats.clauses import stem

# Scripts that leave no spaces, or join particles to a word: Hebrew and Arabic, Thai to Khmer, kana,
# Han and Hangul. A word in one of them is looked for inside the text.
_JOINED = "\u0590-\u06ff\u0e00-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_JOINED_RUN = re.compile(f"[{_JOINED}]+")
SPACED_WORD = re.compile(
    rf"(?:[^\W_{_JOINED}]|[\u0900-\u0963\u0966-\u0dff])+"
)  # With Indic vowels.
_ACCENT = re.compile("[\u0300-\u036f]")
_ENGLISH = frozenset(
    "the you your and this that it its is are please with should of for why what not dont we be "  # noqa: SIM905
    "to again never always too".split()
)
# Of other languages in Latin letters, for a text that was typed without accents.
_FOREIGN = frozenset(
    "de que la el las los nao uma una com para por le les des pas une il che "  # noqa: SIM905
    "der die das und nicht keine bitte het een niet nie sie och inte ikke bir ve yang dan".split()
)
_ACCENTED = re.compile("[\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u1e00-\u1eff]")
_MIN_ROOT = 4
_MAX_ENDING = 3


def folded(text: str) -> str:
    """Without case, accents or the wide forms of letters."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare)


class Wording:
    """A text, ready to be searched for words."""

    def __init__(self, text: str) -> None:
        self.text = folded(text)
        self.spaced = set(SPACED_WORD.findall(self.text))
        self.joined = _JOINED_RUN.findall(self.text)
        self._has_accents = not text.isascii() and bool(_ACCENTED.search(text))

    def is_english(self, word: str) -> bool:
        """A word in Latin letters is taken for English, unless the text shows another language."""
        seems_foreign = self._has_accents or not _FOREIGN.isdisjoint(self.spaced)
        return word.isascii() and not (seems_foreign and _ENGLISH.isdisjoint(self.spaced))


def is_english_form(word: str, other: str) -> bool:
    return word == other or (word[:2] == other[:2] and stem(word) == stem(other))


def shares_root(word: str, other: str) -> bool:
    """Whether `other` is `word` with another ending: migração and migrações, ветка and ветку.

    It is too loose for English, where it would take "content" for "context".
    """
    root = sum(
        1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(word, other, strict=False))
    )
    return root >= max(_MIN_ROOT, len(word) - _MAX_ENDING, min(len(word), len(other)) - 2)
