"""What counts as a word, and as the same word."""

import pytest

from rework.traces.words import content_stems, stem, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't touch it!", ["dont", "touch", "it"]),
        ("src/cart_total.py: addItem", ["src", "cart", "total", "py", "add", "item"]),
        ("Migração ＡＰＩ", ["migracao", "api"]),
        ("运行测试", ["运行", "行测", "测试"]),
        ("README를 고쳐", ["readme", "를", "고쳐"]),
        ("परीक्षण चलाओ", ["परीक्षण", "चलाओ"]),
        ("", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [("migrations", "Migrating", True), ("ветка", "ветку", True), ("content", "context", False)],
)
def test_forms_of_a_word_share_a_stem(one, other, is_same):
    assert ([*map(stem, words(one))] == [*map(stem, words(other))]) == is_same


@pytest.mark.parametrize(
    ("text", "expected"),
    [("It's still not in the 2 invoices", ["invoic"]), ("画面を直してください", ["画面"])],
)
def test_fillers_say_nothing_of_the_subject(text, expected):
    assert content_stems(text) == expected
