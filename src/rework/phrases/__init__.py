"""Phrase lists in five languages, and the person's own words to look for them in.

Internal, and light enough for hooks. The lists are the TOML files beside this one.
"""

from rework.phrases.lists import CATEGORIES, Category, Found, Phrases, load_phrases
from rework.phrases.speech import own_words

__all__ = ["CATEGORIES", "Category", "Found", "Phrases", "load_phrases", "own_words"]
