"""Each case: the opening prompt, what happened, and the scores or the reason for none."""

import pytest

from tests.metrics.scripts import read, relations_of, table_of, write

OWN_PLAN = "/home/kim/.claude/plans/p.md"

# With a window of 2 contacts, of which it needs 1.
CONTACT_SCOPE = {
    "the named file": ("fix src/a.py", "read src/a.py; edit src/a.py", [0, 0]),
    "a file beside it": ("fix src/a.py", "read src/b.py", [0]),
    "a file below its folder": ("fix src/a.py", "read src/deep/b.py", [1]),
    "a bare name in any folder": ("fix a.py", "read x/y/a.py; read x/y/b.py", [0, 0.5]),
    "a bare name names no folder": ("fix a.py", "read b.py", [1]),
    "a partial path": ("fix auth/a.py", "read src/auth/a.py; read src/auth/b.py", [0, 0]),
    "whole parts only": ("fix auth/a.py", "read oauth/a.py; read lib/data.py", [1, 1]),
    "under a folder": ("see src/auth/", "read src/auth/x/y.py; read src/b.py", [0, 0.5]),
    "a folder by whole parts": ("see src/auth/", "read src/authors/y.py", [1]),
    "the window moves": ("fix a.py", "read b.py; 2 read a.py", [1, 0.5, 0]),
    "a plan counts from its approval": (
        "fix a.py", "read lib/b.py; plan Change lib/b.py; 2 read lib/b.py", [1, 0.5, 0],
    ),
    "nothing counts before any plan": ("help", "read x.py; plan Change b.py; read b.py", [0]),
    "a later prompt plans nothing": ("fix a.py", "prompt and b.py; read b.py", [1]),
    "declared scope replaces the plan": (
        "fix a.py\nScope: lib/**", "read lib/x/b.py; read a.py", [0, 0.5],
    ),
    "scope declared later": ("help", "read a.py; prompt Scope: lib/**; read a.py", [1]),
    "only contacts count": (
        "fix a.py",
        f"read /etc/hosts; edit {OWN_PLAN}; botch b.py; reject b.py; shell cat b.py; read a.py",
        [0],
    ),
    "a redacted path is dropped": ("fix a.py", "read REDACTED/b.py; read a.py", [0]),
    "no planned path": ("help", "12 read a.py", "no planned path"),
    "no contact": ("fix a.py", "say", "too few contacts"),
}  # fmt: skip

# With windows of 2 steps and a baseline of 3 windows. A step costs 100 tokens.
BASELINE = "edit a.py; say; " * 3
TOKENS_PER_PROGRESS = {
    "as before": ("go", BASELINE + "edit a.py; say", [1]),
    "more tokens": ("go", BASELINE + "edit a.py; say 700", [4]),
    "more progress": ("go", BASELINE + "2 edit a.py", [0.5]),
    "no progress counts as one": ("go", BASELINE + "2 say 300", [3]),
    "a failed or shell edit is none": ("go", BASELINE + "botch a.py; shell touch b > c", [1]),
    "any file is progress": ("go", BASELINE + f"edit {OWN_PLAN}; edit /tmp/x.py", [0.5]),
    "uncached input counts": ("go", BASELINE + "edit a.py; use input_tokens", [2.5]),
    "cache writes count": ("go", BASELINE + "edit a.py; use cache_creation_input_tokens", [2.5]),
    "cache reads do not": ("go", BASELINE + "edit a.py; use cache_read_input_tokens", [1]),
    "the baseline is a median": ("go", "edit a.py; say 9000; " + BASELINE, [1]),
    "it skips idle windows": ("go", "2 say 9000; " + BASELINE + "2 say", [1]),
    "it then stays": ("go", BASELINE + "edit a.py; say 700; " * 3, [4, 4, 4]),
    "an unfinished window": ("go", BASELINE + "say 9000", "no window after the baseline"),
    "too little progress": ("go", "2 edit a.py; 20 say", "too few windows with progress"),
    "no tokens logged": ("go", "6 free a.py; 2 say", "no tokens in the baseline"),
}

# With a window of 2 reads, of which it needs 2.
RELOAD_RATE = {
    "the same file": ("go", "3 read a.py", [0.5, 1]),
    "other files": ("go", "read a.py; read b.py", [0]),
    "another range": ("go", "read a.py; 2 peek a.py", [0, 0.5]),
    "long after": ("go", "read a.py; read b.py; read c.py; read a.py", [0, 0, 0.5]),
    "an edit between": ("go", "read a.py; edit a.py; read a.py", [0]),
    "an edit resets every range": ("go", "peek a.py; edit a.py; peek a.py", [0]),
    "an edit of another file": ("go", "read a.py; edit b.py; read a.py", [0.5]),
    "a failed edit": ("go", "read a.py; botch a.py; read a.py", [0.5]),
    "a shell edit is ignored": ("go", "read a.py; shell echo > a.py; read a.py", [0.5]),
    "a compaction between": ("go", "read a.py; compact; 2 read a.py", [0, 0.5]),
    "one known by its summary alone": ("go", "read a.py; summarize; read a.py", [0]),
    "outside the project": ("go", "2 read /etc/hosts", [0.5]),
    "failed and shell reads": ("go", "read a.py; misread a.py; shell cat a.py", "too few reads"),
}

CHURN = {
    "one file": ("go", "3 edit a.py", [1, 2, 3]),
    "others between": ("go", "edit a.py; edit b.py; edit a.py", [1, 1, 2]),
    "ten steps": ("go", "edit a.py; 8 say; edit a.py", [1, 2]),
    "eleven steps": ("go", "edit a.py; 9 say; edit a.py", [1, 1]),
    "within one step": ("go", "both a.py a.py; botch a.py", [1, 2]),
}
RETRY = {
    "identical": ("go", "3 shell ls", [1, 2, 3]),
    "broken by another": ("go", "2 shell ls; shell pwd; shell ls", [1, 2, 1, 1]),
}
STREAK = {
    "any failures": ("go", "fail make; botch a.py; fail ls; shell ls; fail ls", [1, 2, 3, 0, 1]),
    "a rejection is none": ("go", "fail make; reject a.py; fail make", [1, 2]),
}
THRASHING = {"however far apart": ("go", "edit a.py; 30 say; edit b.py; edit a.py", [1, 1, 2])}
EXPLORATION = {"from the first edit": ("go", "11 read a.py; 2 edit a.py; read a.py", [11, 5.5, 6])}
CODEBURN = {
    "edit, run, edit": ("go", "edit a.py; fail make; 2 edit a.py", [0, 1, 1]),
    "another file": ("go", "edit a.py; shell make; edit b.py", [0, 0]),
    "a new prompt": ("go", "edit a.py; shell make; prompt more; edit a.py", [0, 0]),
}
STUCK = {
    "same call and result": ("go", "4 shell ls", [0.25, 0.5, 0.75, 1]),
    "changing results": ("go", "4 poll ls", [0.25] * 4),
    "same failing call": ("go", "3 fail make", [0.33, 0.67, 1]),
    "alternation": ("go", "shell ls; shell pwd; " * 3, [0.25, 0.33, 0.5, 0.67, 0.83, 1]),
    "a prompt resets": ("go", "2 shell ls; prompt again; shell ls", [0.25, 0.5, 0.25]),
}

# With the registered numbers.
AS_REGISTERED = {
    "contact_scope": {
        "nine": ("fix a.py", "9 read b.py", "too few contacts"),
        "ten": ("fix a.py", "5 read a.py; 6 read b.py", [0.5, 0.55]),
        "twenty": (
            "fix a.py", "read b.py; 20 read a.py", [round(1 / n, 2) for n in range(10, 21)] + [0],
        ),
    },
    "tokens_per_progress": {
        "59 steps": ("go", "59 edit a.py", "no window after the baseline"),
        "60 steps": ("go", "edit a.py; 9 say; " * 5 + "10 say 300", [3]),
    },
    "reload_rate": {
        "nine": ("go", "9 read a.py", "too few reads"),
        "twenty": ("go", "21 read a.py", [round(1 - 1 / n, 2) for n in range(10, 21)] + [1]),
    },
}  # fmt: skip


@pytest.mark.parametrize(
    ("name", "cases", "parameters"),
    [
        ("contact_scope", CONTACT_SCOPE, {"window_contacts": 2, "min_contacts": 1}),
        ("tokens_per_progress", TOKENS_PER_PROGRESS, {"window_steps": 2, "baseline_windows": 3}),
        ("reload_rate", RELOAD_RATE, {"window_reads": 2, "min_reads": 2}),
        *((name, cases, {}) for name, cases in AS_REGISTERED.items()),
        ("agentsview_churn", CHURN, {}),
        ("agentsview_retry", RETRY, {}),
        ("agentsview_streak", STREAK, {}),
        ("claude_doctor_thrashing", THRASHING, {}),
        ("claude_doctor_exploration", EXPLORATION, {}),
        ("codeburn_retry", CODEBURN, {}),
        ("openhands_stuck", STUCK, {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_scores(name, cases, parameters):
    expected = {case: scores for case, (_, _, scores) in cases.items()}
    assert table_of(name, cases, **parameters) == expected


def test_the_persons_no_is_hidden_from_metrics():
    log = read(write("reject a.py; prompt try again"))
    with relations_of([log]) as connection:
        assert connection.sql("select outcome, result_key from calls").fetchall() == [
            ("not_run", None)
        ]
        assert connection.sql("select kind from prompts").fetchall() == [("typed",), ("typed",)]


def test_cues_reach_metrics_without_their_text():
    log = write("").shell("pytest | tail", "2 failed, 5 passed").shell("pytest", "7 passed")
    log.say("Done. Shall I commit it?").prompt("yes").say("Committed.")
    with relations_of([read(log)]) as connection:
        calls = connection.sql("select shows_failure from calls order by line").fetchall()
        cues = connection.sql("select cue from steps order by line").fetchall()
    assert calls == [(True,), (False,)]
    assert cues == [(None,), (None,), ("question",), (None,)]
