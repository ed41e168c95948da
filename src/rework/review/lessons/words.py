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

    @property
    def is_english(self) -> bool:
        """Or too short to tell. Amid Chinese, Japanese or Korean, Latin letters are English."""
        return len(self.spaced) < 3 or bool(self.joined) or not _ENGLISH.isdisjoint(self.spaced)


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
