"""Loads the phrase lists and finds their phrases in text."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from rework.errors import ReworkError, require_format
from rework.files import read_toml

PHRASES_FORMAT = 1
MAX_FILE_BYTES = 200_000
LANGUAGES = ("en", "ja", "ko", "pt", "zh")

Category = Literal[
    "undo",  # The person wants work undone or done again.
    "rework",  # The person says that work is wrong.
    "symptom",  # The person describes a fault: "blank", "overlaps", "fails".
    "doubt",  # The person may be objecting: "why", "but", "should".
    "trial",  # The person has tried the work.
    "earlier",  # The person or a plan points at work that the agent did before.
    "plan",  # A plan's title announces a fix or a revert.
    "admission",  # The agent owns a mistake.
    "agreement",  # The agent concedes a point.
    "diagnosis",  # The agent looks for, or names, the cause of a fault.
    "routine",  # Review comments, lint and the like, which are not rework.
    "housekeeping",  # A prompt made of these alone asks for no work: "yes", "commit and push".
    "frustration",  # The person is annoyed with the agent. The audit counts these.
]
CATEGORIES: tuple[Category, ...] = get_args(Category)
_COMPLAINTS = ("undo", "rework", "symptom", "doubt", "frustration")

# A phrase that begins or ends with a Latin letter or a digit does so at the edge of a word.
_EDGE = r"(?!(?<=[a-z0-9_])[a-z0-9_])"
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_GAP = r"[^.!?。！？\n]{0,40}?"


class Found(NamedTuple):
    start: int
    end: int
    text: str


class _Folding(dict[int, int]):
    """Lower case, plain width and no Latin accents, character for character so that spans hold."""

    def __missing__(self, code: int) -> int:
        character = chr(code)
        plain = unicodedata.normalize("NFKD", character)[0]
        if character in "’‘´":
            plain = "'"
        elif not (plain.isascii() and character != "…"):
            plain = character
        self[code] = ord(plain.lower()[0])
        return self[code]


_FOLDING = _Folding()


def _fold(text: str) -> str:
    return _NOT_ASCII.sub(lambda run: run[0].translate(_FOLDING), text).lower()


class _Language:
    """One file's patterns, each category compiled when it is first needed."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        self.table = table
        self.script = re.compile(table.get("script", ""))  # Matched from the text's start.
        self.other_script = re.compile(table.get("other_script", "(?!)"))
        self.variants = {ord(pair[0]): pair[1] for pair in table.get("variants", "").split()}
        self.compiled: dict[str, re.Pattern[str]] = {}

    def pattern(self, category: str) -> re.Pattern[str]:
        if category not in self.compiled:
            phrases = "|".join(self.table.get(category, ())) or "(?!)"
            self.compiled[category] = re.compile(
                f"{_EDGE}(?!(?<=.) )(?:{phrases}){_EDGE}".replace("…", _GAP)
            )
        return self.compiled[category]

    def reading(self, folded: str) -> str | None:
        """The text as this language's phrases are spelled, unless it is in another language."""
        if not self.script.match(folded) or self.other_script.search(folded):
            return None
        return folded.translate(self.variants) if self.variants else folded

    def spans(self, category: Category, text: str) -> list[tuple[int, int]]:
        spans = [match.span() for match in self.pattern(category).finditer(text)]
        if spans and category in _COMPLAINTS:
            # "If it doesn't work" and "nothing is broken" report no fault.
            harmless = bytearray(len(text))
            for match in self.pattern("harmless").finditer(text):
                harmless[match.start() : match.end()] = b"\1" * len(match[0])
            spans = [(start, end) for start, end in spans if not harmless[end - 1]]
        return spans


@cache
def _built_in() -> tuple[_Language, ...]:
    folder = Path(__file__).parent
    return tuple(_Language(read_toml(folder / f"{language}.toml")) for language in LANGUAGES)


@lru_cache(maxsize=1)  # One text is searched for several categories in a row.
def _readings(languages: tuple[_Language, ...], text: str) -> list[tuple[_Language, str]]:
    folded = _fold(text)
    return [(language, reading) for language in languages if (reading := language.reading(folded))]


class Phrases:
    """The built-in lists, with a user's plain phrases by category."""

    def __init__(self, extra: Mapping[str, Sequence[str]] | None = None) -> None:
        patterns = {name: list(map(_literal, phrases)) for name, phrases in (extra or {}).items()}
        self._languages = (*_built_in(), _Language(patterns)) if patterns else _built_in()

    def find(self, category: Category, text: str) -> list[Found]:
        """The category's phrases in the text, in order and without overlap."""
        spans = [
            span
            for language, reading in _readings(self._languages, text)
            for span in language.spans(category, reading)
        ]
        found: list[Found] = []
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if not found or start >= found[-1].end:
                found.append(Found(start, end, text[start:end]))
        return found

    def is_housekeeping(self, text: str) -> bool:
        """Whether a prompt is housekeeping phrases, numbers and punctuation, and no more."""
        if len(text) > 120:
            return False
        letters = sum(map(str.isalpha, text))
        known = "".join(found.text for found in self.find("housekeeping", text))
        return any(map(str.isalnum, text)) and letters == sum(map(str.isalpha, known))


def _literal(phrase: str) -> str:
    words = _fold(unicodedata.normalize("NFC", phrase)).split()
    return r"\s+".join(map(re.escape, words)).replace("…", r"\u2026")


def load_phrases(*files: Path) -> Phrases:
    """The built-in lists, extended by each of these TOML files that exists."""
    extra: dict[str, list[str]] = {}
    for file in files:
        if file.exists():
            for category, phrases in _read_phrases(file).items():
                extra.setdefault(category, []).extend(phrases)
    return Phrases(extra)


def _read_phrases(file: Path) -> dict[str, list[str]]:
    if not file.is_file() or file.stat().st_size > MAX_FILE_BYTES:
        raise ReworkError(f"{file} is not a file of at most {MAX_FILE_BYTES:,} bytes; replace it.")
    table = read_toml(file)
    require_format(str(file), table.pop("format", PHRASES_FORMAT), PHRASES_FORMAT)
    for category, phrases in table.items():
        if category not in CATEGORIES:
            raise ReworkError(
                f"{file} has the unknown category {category!r}; use {', '.join(CATEGORIES)}."
            )
        if not isinstance(phrases, list) or not all(
            isinstance(phrase, str) and phrase.strip() for phrase in phrases
        ):
            raise ReworkError(
                f"{category} in {file} is not a list of phrases; "
                f'write it as {category} = ["one phrase", "another"].'
            )
    return table
