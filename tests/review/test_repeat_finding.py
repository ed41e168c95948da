import pytest

from rework.phrases import Phrases
from rework.review.repeats.clauses import clauses_of
from rework.review.repeats.finding import FollowUp, find_repeats

CHANGELOG = ("Update the changelog too", "also update CHANGELOG.md", "You forgot: update changelog")


def found(texts, sessions="abc"):
    prompts = [FollowUp(id, 9, text) for id, text in zip(sessions, texts, strict=True)]
    return [(repeat.words, len(repeat.prompts)) for repeat in find_repeats(prompts, Phrases())]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (CHANGELOG, [(("update", "changelog"), 3)]),
        (("add a test for it", "Add tests", "please add a test"), [(("add", "test"), 3)]),
        (("commit and push",) * 3, []),
        (("the cart is blank", "move the cart to the left", "why is a cart slow?"), []),
        ([f"```\n{text}\n```" for text in CHANGELOG], []),
        ([text + " and so on" * 80 for text in CHANGELOG], []),
    ],
    ids=["a paper", "a practice", "housekeeping", "one feature", "pasted", "long tasks"],
)
def test_what_is_a_repeat(texts, expected):
    assert found(texts) == expected


def test_a_point_made_in_one_session_is_no_repeat():
    assert found(CHANGELOG, sessions="aaa") == []


def test_clauses_keep_a_file_by_its_name_and_a_word_as_written():
    assert clauses_of("Please read @docs/Rules.md; run `lint` on the tests") == [
        {"read": "read", "rules.md": "rules.md"},
        {"run": "run", "lint": "lint", "test": "tests"},
    ]
