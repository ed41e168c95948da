import io

import pytest

from rework.logs.invented import InventedLog
from rework.logs.reader import normalize
from rework.phrases import Phrases
from rework.study import Study
from rework.traces.candidates import suggest
from rework.traces.trace import study_phrases

HANDOFF = "Implement the following plan:\n\n"


def delivered():
    return InventedLog().prompt("Add coupons to the cart").edit("cart.py").say("Coupons are in.")


def events_of(log):
    return normalize(io.BytesIO(log.to_bytes()), "invented-1.jsonl").events


def suggestion_of(log, phrases=None):
    return suggest(events_of(log), phrases or Phrases())


def kinds_of(log):
    return {trace.kind for trace in suggestion_of(log).traces}


@pytest.mark.parametrize(
    "complaint",
    [
        "coupons dont work",
        "That's not what I asked for",
        "Revert that and use the price table",
        "TypeError: total is undefined\n    at pay (cart.js:3:9)",
        "It says: thread 'main' panicked at src/cart.rs:4",
        "クーポンが反映されません",
        "쿠폰 적용이 안 돼요",
        "优惠券还是不行",
        "優惠券沒有顯示",
        "o cupom nao funcionou",
    ],
)
def test_a_complaint_after_delivered_work_is_flagged_and_ranked_first(complaint):
    log = delivered()
    for request in ("Add gift cards", "Add a receipt", "commit and push"):
        log.prompt(request).say("Done.")
    line = log.prompt(complaint).line
    found = suggestion_of(log.say("Looking.").prompt("Write the docs").say("Done."))
    assert found.flagged
    assert (found.candidates[0].line, found.candidates[0].cause_line) == (line, 1)


@pytest.mark.parametrize(
    "prompt",
    [
        "Now add gift cards",
        "Add retries, and if it doesn't work, log that",
        "Fix the lint errors from the review",
        'Change the banner to "This is wrong, revert it"',
        "Translate this:\n```\nrevert it, it is still broken\n```",
        "Apply this:\n@@ -1 +1 @@\n-undo that\n+it doesn't work",
    ],
)
def test_a_next_step_is_not_flagged_but_is_still_a_candidate(prompt):
    found = suggestion_of(delivered().prompt(prompt).say("Done."))
    assert not found.flagged
    assert {candidate.line for candidate in found.candidates} == {1, 5}


def test_tool_output_and_summaries_hold_no_traces():
    words = "Revert it. It is still broken. My mistake."
    log = delivered().shell("cat notes", words).shell("echo 'git reset --hard'")
    log.prompt(f"This session is being continued. {words}", isCompactSummary=True)
    log.prompt(f"<task-notification>{words}</task-notification>")
    assert kinds_of(log) == set()


@pytest.mark.parametrize(
    ("opening", "flagged"),
    [
        ("The login page doesn't work", False),
        ("The login page you built in the last session doesn't work", True),
        (HANDOFF + "# Fix the login page\nIt rejects long names.", False),
        (HANDOFF + "# Fix the login page\nThe previous session left it rejecting names.", True),
        (HANDOFF + "# Revert the login page", True),
        (HANDOFF + "# Add a login page\nRevert it if it is slow.", False),
    ],
)
def test_an_opening_counts_only_where_it_points_at_earlier_work(opening, flagged):
    found = suggestion_of(InventedLog().prompt(opening).say("Looking."))
    assert found.flagged is flagged
    assert found.candidates[0].cause_line is None


@pytest.mark.parametrize(
    ("command", "is_trace", "flagged"),
    [
        ("git revert HEAD", True, True),
        ("git reset --hard HEAD~1", True, True),
        ("git checkout -- cart.py", True, True),
        ("git restore .", True, True),
        ("git stash drop", True, True),
        ("git checkout -- edited_by_a_script.py", True, True),
        ("git reset --hard HEAD~1 && git push --force", True, True),
        ("git restore go.sum Cargo.lock", True, False),
        ("git commit -m 'git revert HEAD'", False, False),
        ("cat > notes.md <<'EOF'\ngit reset --hard\nEOF", False, False),
        ("git checkout -- package-lock.json", True, False),
        ("git fetch && git reset --hard origin/main", True, False),
        ("git restore --staged cart.py", False, False),
    ],
)
def test_a_revert_command_flags_unless_it_is_housekeeping(command, is_trace, flagged):
    found = suggestion_of(delivered().prompt("Use the price table").shell(command))
    assert found.flagged is flagged
    assert [(t.line, t.kind) for t in found.traces] == [(6, "revert")] * is_trace
    assert (6 in [candidate.line for candidate in found.candidates]) is is_trace


def test_an_experiment_that_the_agent_drops_within_its_turn_is_not_flagged():
    found = suggestion_of(delivered().prompt("Add tax").edit("tax.py").shell("git restore tax.py"))
    assert (found.flagged, [trace.kind for trace in found.traces]) == (False, ["revert"])


def test_a_persons_own_revert_is_the_first_candidate():
    found = suggestion_of(delivered().prompt("<bash-input>git restore cart.py</bash-input>"))
    assert found.flagged
    assert (found.candidates[0].line, found.candidates[0].cause_line) == (5, 1)


def test_the_agents_words_count_for_the_prompt_that_they_answer():
    log = delivered().prompt("Add a receipt").say("Done.").prompt("tax comes before the coupon")
    log.say("You're right, my mistake. The problem is the order of the two.")
    found = suggestion_of(log)
    assert found.flagged
    assert found.candidates[0].line == 7
    assert {(trace.line, trace.kind) for trace in found.candidates[0].traces} == {
        (8, "agreement"), (8, "admission"), (8, "diagnosis"),
    }  # fmt: skip


def test_interruptions_rejections_and_rewinds_belong_to_the_prompt_after_them():
    log = (
        delivered()
        .rejected_edit("tax.py")
        .say("Then cart.py.")
        .interrupt()
        .prompt("Use the price table")
    )
    assert {trace.kind for trace in suggestion_of(log).candidates[0].traces} == {
        "rejected_edit", "interruption",
    }  # fmt: skip
    log = delivered()
    parent = log.entries[-1]["uuid"]
    log.prompt("Add gift cards").edit("gift.py").prompt("Add vouchers", parentUuid=parent)
    assert kinds_of(log) == {"rewind"}


def test_an_image_is_a_trace():
    image = {"type": "image", "source": {"type": "base64", "data": ""}}
    assert kinds_of(delivered().prompt([{"type": "text", "text": "look"}, image])) == {"screenshot"}


def test_the_first_of_two_like_complaints_is_the_better_candidate():
    log = delivered().prompt("it doesn't work").edit("cart.py").prompt("it doesn't work")
    assert [candidate.line for candidate in suggestion_of(log).candidates] == [5, 8, 1]


def test_a_trace_gives_its_words_as_they_were_typed():
    text = "```\nbroken\n```\nİt is Broken"
    (trace,) = suggestion_of(delivered().prompt(text)).traces
    assert (trace.line, trace.text) == (5, "Broken")


def test_tokens_reads_and_repeated_edits_change_nothing():
    def scores(rounds):
        log = delivered().prompt("why is the total blank?")
        for _ in range(rounds):
            log.read("cart.py").edit("cart.py", tokens=rounds * 1000)
            log.shell("pytest", "Exit code 1", is_error=True)
        found = suggestion_of(log.prompt("Add a receipt"))
        return found.flagged, [candidate.score for candidate in found.candidates]

    assert scores(0) == scores(1) == scores(30)


def test_a_study_adds_its_own_phrases(tmp_path):
    study = Study.create(tmp_path)
    log = delivered().prompt("Gutscheine gehen nicht")
    assert not suggestion_of(log, study_phrases(study)).flagged
    (study.data / "phrases.toml").write_text('rework = ["gehen nicht"]', encoding="utf-8")
    assert suggestion_of(log, study_phrases(study)).flagged


def test_a_session_without_prompts_has_no_candidates():
    found = suggestion_of(InventedLog().say("My mistake.").interrupt())
    assert (found.flagged, found.candidates) == (False, ())
