import json
from dataclasses import replace

import pytest

from rework.asking.digest import digest_of, folded
from rework.asking.excerpts import excerpt, opening_prompt, request_of, title_of
from rework.asking.sessions import Sessions
from rework.logs.invented import REJECTION, InventedLog
from rework.logs.reader import read_log
from rework.phrases import load_phrases
from tests.asking.studies import SECRET, study_of

CLEAR = "<command-name>/clear</command-name>"
PLAN = "Implement the following plan:\n\n"


def opening_of(tmp_path, prompts):
    log = InventedLog()
    for prompt in prompts:
        log.prompt(prompt).say("Done.")
    events = read_log(log.save(tmp_path)).events
    return opening_prompt([event for event in events if event.is_prompt], load_phrases())


@pytest.mark.parametrize(
    ("prompts", "title"),
    [
        (["Add a login page to the shop. Use the old theme."], "Add a login page to the shop"),
        ([CLEAR, "hi", "continue", "Rename the cart module"], "Rename the cart module"),
        (["```\nTypeError: x\n```\nWhy does the cart crash?"], "Why does the cart crash?"),
        (["[Image #1] The header overlaps the menu"], "The header overlaps the menu"),
        (["ログイン画面を追加して。色は青で。"], "ログイン画面を追加して"),
        ([PLAN + "# Plan: Split the cart\n\nText"], "Split the cart"),
        ([PLAN + "## Context\nThe cart has grown too large."], "The cart has grown too large"),
        ([PLAN + f"# Rotate {SECRET}\n\nText"], "Rotate [masked]"),
        pytest.param(
            [PLAN + "# Split the cart" + "\n" * 150_000 + "."], "Split the cart", id="gap"
        ),
        (["Add tax", "Use the price table"], "Add tax"),
        (["ok"], "ok"),
        ([CLEAR], "Untitled session"),
    ],
)
def test_a_title_is_derived(tmp_path, prompts, title):
    assert title_of(None, opening_of(tmp_path, prompts)) == title


def test_a_logs_own_title_comes_first():
    assert title_of("Its own\x1b[31m", None) == "Its own"


def test_a_plan_is_recalled_by_its_context(tmp_path):
    plan = PLAN + "# Split\n## Steps\nFirst this.\n## Context\nIt has grown.\n## Tests\nAll."
    assert request_of(opening_of(tmp_path, [plan])) == "It has grown."


def test_an_excerpt_moves_along_to_its_trace():
    line = excerpt("word " * 200 + "undo\nthat " + "more " * 50, ["undo that"], 60)
    assert line.startswith("…word")
    assert "undo that" in line
    assert len(line) <= 60


@pytest.fixture(scope="module")
def digests(read_once):
    sessions, cached_digest_of = read_once
    return lambda id: cached_digest_of(sessions, sessions.find(id))


def test_a_digest_places_the_session(digests):
    digest = digests("invented-03")
    assert digest.project == "bakery-shop"
    assert "Jan 2026" in digest.date
    assert digest.files[:2] == ("src/products/images.ts", "src/cache/redis.ts")
    assert len(digest.files) == 5
    assert [(each.side, each.title[:16], each.gap) for each in digest.neighbours] == [
        ("before", "Customers should", "44 hours earlier"),
        ("after", "Fix the double b", "23 hours later"),
    ]


def test_files_of_one_name_keep_their_folders(digests):
    digest = replace(digests("invented-03"), files=("a/index.ts", "a/cart.ts", "b/index.ts"))
    assert digest.file_names == ["a/index.ts", "cart.ts", "b/index.ts"]


def test_a_short_session_is_listed_with_the_reverts_that_ran(tmp_path):
    log = InventedLog().prompt("Add coupons").edit("cart.py").prompt("Use the price table")
    log.shell("git reset --hard", REJECTION, is_error=True)
    log.prompt("<bash-input>git restore cart.py</bash-input>").interrupt().prompt("Add gift cards")
    log.shell(f"echo {'x ' * 200}; git stash drop")
    sessions = Sessions(study_of(tmp_path, log))
    digest = digest_of(sessions, sessions.find("invented"))
    assert digest.flagged
    assert [(moment.line, moment.kind, moment.signs) for moment in digest.timeline] == [
        (1, "prompt", []), (4, "prompt", []), (7, "revert", ["revert"]),
        (9, "prompt", ["interruption", "revert"]), (10, "revert", ["revert"]),
    ]  # fmt: skip
    assert digest.timeline[-1].words.excerpt(90).endswith("git stash drop")


def test_neighbours_are_of_the_same_project(digests):
    assert [each.side for each in digests("invented-05").neighbours] == ["before"]
    assert [each.side for each in digests("invented-06").neighbours] == ["after"]


def test_the_timeline_has_traces_and_the_agents_words_and_folds_housekeeping(digests):
    digest = digests("invented-01")
    complaint = digest.suggested[0]
    assert "rework" in complaint.signs
    assert complaint.before.whole().startswith("I added tests")
    assert complaint.reply.whole().startswith("You're right")
    last = folded(digest.timeline, set())[-1]
    assert [moment.words.whole() for moment in last] == ["looks good", "commit and push"]


def test_json_lists_every_session_with_its_best_candidate_first(example, rework):
    listed = {each["session_id"]: each for each in json.loads(rework("digest", "--json").stdout)}
    assert len(listed) == 18
    assert listed["invented-03"]["flagged"] is True
    assert listed["invented-03"]["candidates"][0]["line"] == 98
    assert listed["invented-06"]["flagged"] is False


def test_a_digest_holds_no_number_but_lines(example, rework):
    def keys_of_numbers(value, key=None):
        if isinstance(value, dict):
            return {found for name in value for found in keys_of_numbers(value[name], name)}
        if isinstance(value, list):
            return {found for each in value for found in keys_of_numbers(each, key)}
        return {key} if type(value) in (int, float) else set()

    assert keys_of_numbers(json.loads(rework("digest", "invented-03", "--json").stdout)) == {"line"}


@pytest.mark.parametrize("arguments", [[], ["--json"], ["marked"], ["marked", "--json"]])
def test_output_has_no_secret_or_escape(marked_up, rework, monkeypatch, arguments):
    monkeypatch.chdir(marked_up.root)
    output = rework("digest", *arguments).stdout
    assert "<img src=x" in output
    assert not any(part in output for part in (SECRET[4:16], "\x1b", "\x07", "\u202e", "\\u001b"))


@pytest.mark.parametrize(("id", "cause"), [("invented-1", "9 sessions"), ("zz", "No session")])
def test_an_id_must_name_one_session(example, rework, id, cause):
    assert cause in rework("digest", id, fails=True).stderr
