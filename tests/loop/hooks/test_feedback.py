from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rework.logs.invented import InventedLog
from rework.loop.hooks.feedback import TEMPLATE, entries, within_budget
from rework.loop.state import FINDINGS, State
from tests.loop.hooks.driver import (
    configure,
    context,
    faults,
    prompt,
    send,
    summaries_once_there_are,
    write,
)

FIVE = "# Feedback\n" + "".join(f"## T{n}\nWhy: long.\nHow to apply: do {n}\n" for n in range(5))


@pytest.fixture
def feedback(home):
    return write(home / ".claude/feedback.md", FIVE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TEMPLATE, []),
        ("##\u00a0A\nHow\u00a0to apply: a", [("A", "a")]),
        (TEMPLATE + "## A\nHow to apply: a", [("A", "a")]),
        ("## A\n**How to apply:** a\n## B\n- **How to apply**: b", [("A", "a"), ("B", "b")]),
        ("## A\nno advice\n## B\nhow to apply：b", [("A", ""), ("B", "b")]),
        ("## May\n### A\nHow to apply: a\n### B\nHow to apply: b", [("A", "a"), ("B", "b")]),
        ("## A\n### Why\nw\n### How to apply\n\n- a", [("A", "a")]),
        ("## A\n**Why:**\nw\n**How to apply:**\na", [("A", "a")]),
        ("## A\n**Never do this**\nHow to apply: a", [("A", "a")]),
        ("## A\n### Details\nHow to apply: a\n## B\nHow to apply: b", [("A", "a"), ("B", "b")]),
        ("# Notes\n**[2026-05-18] A**\nHow to apply: a", [("[2026-05-18] A", "a")]),
        ("## A\n```sh\n## no title\n```\nHow to apply: a", [("A", "a")]),
        ("- A\n  How to apply: a\n- B\n- Why: w\n- How to apply: b", [("A", "a"), ("B", "b")]),
        ("A\n---\nHow to apply: a\n\nB\n---\nHow to apply: b", [("A", "a"), ("B", "b")]),
        ("# A\n\nWords.\nHow to apply: a", [("A", "a")]),
        ("Only words.", []),
        ("## How to apply patches\nHow to apply: a", [("How to apply patches", "a")]),
    ],
)
def test_entries(text, expected):
    assert entries(text) == expected


def test_the_last_three_entries_are_told_once(feedback):
    told = context(send("SessionStart", source="startup"))
    assert told.splitlines()[1:] == [
        line for n in (4, 3, 2) for line in (f"Feedback: T{n}", f"How to apply: do {n}")
    ]
    assert prompt() == context(send("SessionStart", source="resume")) == ""
    assert prompt(session_id="s2") == context(send("SessionStart", source="compact")) == told


def test_a_new_entry_is_told_alone_at_the_next_prompt_of_a_person(feedback):
    prompt()
    write(feedback, FIVE + "## New\nHow to apply: anew")
    assert prompt("<task-notification>done</task-notification>") == ""
    assert prompt('<teammate-message teammate_id="b">hello</teammate-message>') == ""
    assert prompt().splitlines()[1:] == ["Feedback: New", "How to apply: anew"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_like_a_clean_one(feedback, encoding):
    clean = prompt()
    write(feedback, FIVE.replace("\n", "\r\n").encode(encoding))
    assert prompt(session_id="s2") == clean


def test_pending_verifications_and_open_findings_are_told():
    State().write(FINDINGS, {"findings": [{"acknowledged": False}, {"acknowledged": True}]})
    write(State().folder / "pending-verifications.md", "# Pending\n- check the cron job\n")
    assert prompt().splitlines()[1:] == [
        "Open audit findings: 1 (`rework audit findings` lists them).",
        "Pending verification: check the cron job",
    ]


def test_many_pending_verifications_do_not_cut_the_feedback(feedback):
    advice = "How to apply: " + "a long rule " * 8 + "ends here"
    write(feedback, f"## A\n{advice}")
    write(State().folder / "pending-verifications.md", "".join(f"- {n:060}\n" for n in range(60)))
    told = prompt()
    assert advice in told and told.endswith("Pending verifications: 50 more.")


def test_damaged_findings_do_not_cost_the_feedback(feedback):
    write(State().folder / FINDINGS, "{")
    assert "do 4" in prompt()
    assert "damaged" in faults()[0]


def test_it_is_silent_with_nothing_to_say_or_when_switched_off(home):
    assert send("SessionStart") == send("UserPromptSubmit", prompt="Go.") == {}
    write(home / ".claude/memory/feedback.md", FIVE)
    assert "do 4" in prompt()
    configure("[hooks.feedback]\nenabled = false")
    assert prompt(session_id="s2") == ""
    assert faults() == []


def test_one_long_entry_does_not_crowd_out_the_others(feedback):
    write(feedback, FIVE + "## Long\nHow to apply: " + "가" * 5000)
    configure("[hooks.feedback]\nmax_bytes = 400")
    told = prompt()
    assert 390 < len(told.encode()) <= 400 and "가…" in told and told.endswith("do 3")


@given(st.lists(st.text("a가😀\x1b", max_size=300), max_size=20), st.integers(0, 1500))
def test_the_budget_holds(lines, budget):
    assert len(within_budget(lines, budget).encode()) <= budget


def test_the_end_of_a_session_saves_a_summary_and_resolves_a_finding(home):
    skill = home / ".claude/skills/ship/SKILL.md"
    log = InventedLog().prompt("Ship it with password=hunter2abc").edit("a.py").edit("a.py")
    transcript = str(log.shell("git commit -m x").say("Done.").save(Path.cwd()))

    write(skill, "---\nname: ship\ndescription: Ships.\n---\n")
    send("SessionEnd", transcript_path=transcript, session_id="a")
    summaries_once_there_are(1)
    assert "Open audit findings: 1" in prompt(session_id="b")

    write(skill, "---\nname: ship\ndescription: Ships. Do not use for drafts.\n---\n")
    send("SessionEnd", transcript_path=transcript, session_id="b")
    first, second = summaries_once_there_are(2)
    assert prompt(session_id="c") == ""
    assert first == second and "hunter2abc" not in first
    assert {"- Steps: 4", "- Commits: 1", "- Edits of a.py: 2"} < set(first.splitlines())
