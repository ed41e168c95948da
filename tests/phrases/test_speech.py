import pytest
from hypothesis import given
from hypothesis import strategies as st

from rework.phrases import own_words


@pytest.mark.parametrize(
    "pasted",
    [
        "```\nstill broken\n```",
        "~~~text\nstill broken\n~~~",
        "`still broken`",
        '"still broken"',
        "'still broken'",
        "「まだ直ってない」",
        "> still broken",
        "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n- still broken\n wtf\n+ fine",
        "+still broken",
        "+ still broken",
        "-    still broken",
        "  12→still broken",
        "2026-01-05 09:00:00 still broken",
        "[server] still broken",
        "ERROR still broken",
        "TypeError: still broken\n    at pay (cart.js:1:2)",
        'Traceback (most recent call last):\n  File "a.py", line 1\n    broken()\nOSError: wtf',
        "src/cart.py:12: still broken",
        '{"note": "still broken"}',
        "// still broken",
        "⏺ It is still broken\n  and wrapped",
        '<pasted_content id="1">\nstill broken\n</pasted_content>',
        "https://example.com/still-broken",
    ],
)
def test_what_was_pasted_goes_and_the_words_around_it_stay(pasted):
    assert own_words(f"look:\n{pasted}\nthoughts?").split() == ["look:", "thoughts?"]


@pytest.mark.parametrize(
    "typed",
    [
        "it doesn't work and I can't pay",
        "- the total is wrong\n- so is the tax",
        "1. still broken\n2) wtf",
        "[Image #1] still broken",
        "[pasted text] still broken",
        "Error handling is still broken",
        "cart.py is still broken",
        "-1 is the wrong default",
    ],
)
def test_typed_words_stay(typed):
    assert own_words(typed) == typed


def test_a_fence_that_is_never_closed_runs_to_the_end():
    assert own_words("look\n```\nstill broken").split() == ["look"]


@given(st.text(alphabet="`'\"<>+-@ \n\rab:[]「」"))
def test_every_character_keeps_its_place_or_becomes_a_space(text):
    assert all(new in (old, " ") for old, new in zip(text, own_words(text), strict=True))
