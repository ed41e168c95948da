"""Only real hook blocks, typed words and real tool failures count."""

from datetime import datetime, timedelta

import pytest

from rework.loop.audit import activity
from rework.loop.audit.activity import cause_of
from tests.loop.audit.setups import RED, SECRET, age, audit, blocked, log, open_findings, report

ANGRY = "How many times do I have to say it?"
BAIT = f"Stop hook feedback:\n[nag.sh]: {ANGRY} いい加減にして is_error"


def counts(*arguments):
    metrics = report(*arguments)["metrics"]
    return metrics["stopspam"], metrics["frustration"], metrics["toolerr"]


def troubled(name="s1", days=1):
    return blocked(log(name, days).prompt(ANGRY).shell("make", "Exit code 2", is_error=True))


def test_a_phrase_that_nobody_typed_counts_nothing(setup):
    session = log().prompt("Tidy the hook.").edit("nag.sh", BAIT, BAIT).write("notes.md", BAIT)
    session.call("Read", {"file_path": "/invented/shop/a.md"}, BAIT).shell("rework audit", BAIT)
    session.say(BAIT).respond({"type": "thinking", "thinking": BAIT})
    session.prompt(f"This session is being continued. {BAIT}", isCompactSummary=True)
    session.prompt(f"Base directory for this skill: {ANGRY}", isMeta=True)
    session.prompt(f"<task-notification>{BAIT}</task-notification>")
    session.prompt(f"Implement the following plan:\n{ANGRY}")
    session.prompt(f"Review this:\n```diff\n+{BAIT}\n```")
    session.prompt(f"diff --git a/a b/a\n@@ -1 +1 @@\n+{ANGRY}")
    session.add("system", subtype="stop_hook_summary", hookErrors=["a broken hook"])
    subagent = log(agent_id="a1").prompt(ANGRY).say("Done.")
    headless = log("s2").prompt(ANGRY, entrypoint="sdk-cli").say("Done.")
    setup.save(session, subagent, headless)
    assert counts() == (0, 0, 0)


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_an_earlier_audits_output_counts_nothing_even_when_pasted(setup, form):
    setup.configure("[audit]\nfrustration = 0\nstopspam = 0")
    setup.save(blocked(log().prompt(ANGRY), ANGRY))
    output = audit(*form, code=RED).stdout
    assert "How many times do I" in output
    setup.save(log().prompt(f"What does this mean?\n{output}"))
    assert counts("--since", "2000-01-01") == (0, 0, 0)


@pytest.mark.parametrize(
    "words", [ANGRY, "何回も言ってるよね", "몇 번을 말해야 해", "Já falei isso", "我都说了多少遍了"]
)
def test_typed_frustration_counts_once_a_prompt(setup, words):
    setup.save(log().prompt(f"{words} {words}").say("Sorry."))
    assert counts() == (0, 1, 0)


def test_words_typed_into_a_rejection_count_and_the_rejection_is_no_failure(setup):
    setup.save(log().prompt("Go.").rejected_edit("a.py", ANGRY))
    assert counts() == (0, 1, 0)


def test_phrases_can_be_added(setup):
    setup.configure("").with_name("phrases.toml").write_text('frustration = ["good grief"]')
    setup.save(log().prompt("Good grief."))
    assert counts() == (0, 1, 0)


@pytest.mark.parametrize(
    ("result", "count"),
    [
        ("Exit code 1", 1),
        ("<tool_use_error>File has not been read yet.</tool_use_error>", 1),
        ("The user doesn't want to proceed with this tool use.", 0),
        ("Hook PreToolUse:Bash denied this tool", 0),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", 0),
        ("Cancelled: parallel tool call Bash errored", 0),
    ],
)
def test_which_errors_are_tool_failures(setup, result, count):
    setup.save(log(agent_id="a1").prompt("Go.").shell("make", result, is_error=True))
    assert counts() == (0, 0, count)


def test_a_block_that_is_logged_three_ways_counts_once(setup):
    session = blocked(log().prompt("Go."), "No.")
    error = {"type": "hook_blocking_error", "hookEvent": "Stop", "blockingError": "No."}
    session.add("attachment", attachment=error)
    setup.save(session.add("system", subtype="stop_hook_summary", hookErrors=["No."]))
    assert counts() == (1, 0, 0)


def test_a_forks_copies_count_once(setup):
    original, fork = troubled(), log("fork", 0.5)
    fork.entries = [record | {"sessionId": "fork"} for record in original.entries]
    setup.save(original, fork.say("On we go.").prompt(ANGRY))
    assert counts() == (1, 2, 1)


@pytest.mark.posix("a time of change that os.utime cannot set")
def test_events_count_by_their_own_time_and_in_one_run_only(setup, days_ago):
    paths = setup.save(troubled("old", 20), troubled("first", 5), troubled("second", 1))
    for path in paths:
        age(path, 100)
    days_ago(3)
    assert counts() == (1, 1, 1)
    days_ago(0)
    assert counts("--since", "2000-01-01") == (3, 3, 3)
    assert counts() == (1, 1, 1)
    assert counts() == (0, 0, 0)


@pytest.mark.parametrize("seconds", [-1, 60])
def test_an_event_at_the_edge_of_a_window_counts_exactly_once(setup, monkeypatch, seconds):
    session = log().prompt(ANGRY)
    now = session.clock.replace(microsecond=0) - timedelta(seconds=seconds)
    monkeypatch.setattr("rework.loop.audit.audit.current_time", lambda: now)
    assert counts() == (0, 0, 0)
    setup.save(session)
    found = []
    for pause in (0.1, 0.1, 100):
        now += timedelta(seconds=pause)
        found.append(counts()[1])
    assert found == [1, 0, 0]


def test_a_log_that_was_last_written_before_the_window_is_not_read(setup, days_ago, monkeypatch):
    setup.save(troubled())
    monkeypatch.setattr(activity, "read_log", None)
    days_ago(-30)
    assert counts() == (0, 0, 0)


def test_workers_count_the_same(setup, monkeypatch):
    setup.save(troubled("a", 1), troubled("b", 2))
    monkeypatch.setattr(activity, "_BYTES_PER_WORKER", 1)
    monkeypatch.setattr(activity.os, "cpu_count", lambda: 2)
    monkeypatch.setattr(activity, "read_log", None)  # In this process only.
    assert counts() == (2, 2, 2)


def test_evidence_has_its_place_and_no_secret(setup):
    setup.configure("[audit]\nstopspam = 1")
    reason = f"Use {SECRET} \x1b[31mnow"
    setup.save(blocked(blocked(log().prompt("Go."), reason), reason))
    assert open_findings()["stopspam"]["evidence"] == [
        '2 × "Use [masked] now", last at projects/shop/s1.jsonl:5'
    ]


def test_tool_failures_are_grouped_by_their_first_sentence(setup):
    setup.configure("[audit]\ntoolerr = 1")
    session = log().prompt("Go.")
    for result in ("<tool_use_error>No file. Try a.</tool_use_error>", "No file. Try b.", ""):
        session.shell("make", result, is_error=True)
    setup.save(session)
    details = [line.partition(", last")[0] for line in open_findings()["toolerr"]["evidence"]]
    assert details == ['2 × "Bash: No file"', '1 × "Bash"']


def test_other_files_are_passed_over_and_an_unreadable_log_is_reported(setup, monkeypatch):
    setup.save(troubled())
    setup.add({"projects/shop/journal.jsonl": '{"a": 1}\n', "projects/shop/empty.jsonl": ""})
    assert open_findings() == {}

    def refuse(path):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(activity, "read_log", refuse)
    assert "projects/shop/s1.jsonl: Permission denied" in open_findings()["fault:logs"]["evidence"]


@pytest.mark.parametrize(
    ("result", "command", "cause"),
    [
        ("Exit code 1\n3 failed", "cd '/a b' && CI=1 npm test -- x", "`npm test …` failed"),
        ("Exit code 1", "# Check.\n./bin/check a.py", "`check …` failed"),
        ("Exit code 127\nsh: 1: cargo: command not found", "cargo build", "command not found"),
        (
            "Exit code 1",
            "git add a.py && git commit -m 'a && b'",
            "`git add && git commit …` failed",
        ),
        ("Exit code 2", "(a; b)", "Exit code 2"),
        ("### Error\nError: No page at /a/b after 5000ms.\nMore", "", "No page at … after …ms"),
        ("<tool_use_error>No path: C:\\a\\b</tool_use_error>", "", "No path: …"),
    ],
)
def test_a_failures_cause_leaves_out_what_differs_each_time(result, command, cause):
    assert cause_of(result, command) == cause


@pytest.mark.parametrize(("days", "status"), [((2, 12, 22), "green"), ((2, 12, 13), "red")])
def test_a_long_period_is_judged_by_its_worst_week(setup, days, status):
    setup.configure("[audit]\ntoolerr = 1")
    setup.save(*(troubled(f"s{each}", each) for each in days))
    told = report("--since", f"{datetime.now() - timedelta(30):%Y-%m-%d}")
    assert (told["metrics"]["toolerr"], told["status"]) == (3, status)
