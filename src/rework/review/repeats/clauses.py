"""Cuts a prompt into clauses of word stems, so that two wordings of one point look alike."""

import re
from functools import cache
from pathlib import Path
from typing import Literal

import snowballstemmer

from rework.files import read_toml
from rework.phrases import own_words

Role = Literal["empty", "routine", "action", "practice", "paper", "other"]
Clause = dict[str, str]  # Each stem with its word as written, in order.

_FOLDERS = re.compile(r"(?<!\S)\S*/(?=[\w-])")
_CLAUSE_END = re.compile(r"[.!?;]+(?:\s|$)|[\n。！？]")
_WORD = re.compile(r"(?:readme|changelog)(?=\.md)|(?<!\.)[a-z][a-z0-9_-]+(?:\.[a-z]+)?")
_STEMMER = snowballstemmer.stemmer("english")


def clauses_of(prompt: str) -> list[Clause]:
    """Of the person's own words. A path is known by its last part, and code in backticks stays."""
    words = own_words(re.sub(r"(?<!`)`(?!`)", " ", prompt)).lower()
    clauses = (
        {stem(word): word for word in _WORD.findall(part) if role(stem(word)) != "empty"}
        for part in _CLAUSE_END.split(_FOLDERS.sub("", words))
    )
    return [clause for clause in clauses if clause]


@cache
def stem(word: str) -> str:
    return word if "." in word else str(_STEMMER.stemWord(word))


@cache
def role(stem: str) -> Role:
    return _roles().get(stem) or ("paper" if stem.endswith(".md") else "other")


@cache
def _roles() -> dict[str, Role]:
    table = read_toml(Path(__file__).with_name("words.toml"))
    roles: tuple[Role, ...] = ("empty", "routine", "action", "practice", "paper")
    return {stem(word): role for role in roles for word in table[role].split()}
