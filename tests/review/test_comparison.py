"""`rework review --compare`. test_sampling.py has the statistics."""

import json

import pytest

from tests.review.stories import steady_work
from tests.review.test_command import answer, words_of


@pytest.fixture
def compared(rework, home):
    for day in (*range(3, 9), *range(12, 18)):
        steady_work(f"day{day}", 8, at=f"{day:02}T12:00").save(home / ".claude/projects/shop")
    return lambda day: json.loads(rework("review", "--json", "--compare", day).stdout)


def test_a_change_is_claimed_only_with_answers_that_show_it(rework, compared):
    found = compared("2026-01-10")
    assert [found["comparison"][key] for key in ("before", "after", "difference")] == [None] * 3
    assert "too few answers to tell" in words_of(found)

    early = {f"day{day}" for day in range(3, 9)}
    answer(rework, [(row, "yes" if row["session_id"] in early else "no") for row in found["queue"]])
    found = compared("2026-01-10")
    before, after, difference = map(found["comparison"].get, ("before", "after", "difference"))
    assert (before["share"], after["share"], difference["share"]) == (1, 0, -1)
    assert before["minutes"]["value"] > 0 == after["minutes"]["value"]
    assert found["comparison"]["is_different"] and "100 points lower" in words_of(found)


def test_no_difference_comes_with_what_could_have_been_detected(rework, compared):
    queue = compared("2026-01-10")["queue"]
    answer(rework, [(row, "yes" if row["line"] == 1 else "no") for row in queue])
    found = compared("2026-01-10")
    assert found["comparison"]["difference"]["share"] == 0
    points = round(100 * found["comparison"]["detectable"])
    assert not found["comparison"]["can_tell"] and f"about {points} points" in words_of(found)
    assert "comparison" not in json.loads(rework("review", "--json").stdout)
