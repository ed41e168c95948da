"""Who spoke in a Codex thread and when, which history is its own, and what it cost."""

import json

import pytest

from tests.logs.rollouts import (
    called,
    completed,
    header,
    item,
    message,
    record,
    say,
    shell,
    started,
    tokens,
    turn,
    typed,
)

ENDED = message("task_complete")
PLAN = "Change `lib/kiln.py`."


def spoken(log):
    return [(event.kind, event.text) for event in log.events if event.type == "user"]


def goal(objective, **fields):
    return message("thread_goal_updated", goal={"objective": objective} | fields)


def reply(*answers):
    tag = "send_user_message_question_reply"
    return f"<{tag}>{json.dumps([{'question': '?', 'answer': one} for one in answers])}</{tag}>"


@pytest.mark.parametrize(
    ("between", "kind"),
    [
        (shell("ls"), "queued"),
        ([], "queued"),
        ([record("turn_context", {"turn_id": "turn-1"}), record("compacted", {})], "queued"),
        ([say("Done"), ENDED, started("turn-2")], "typed"),
        ([*shell("ls"), started("turn-2")], "typed"),
        ([message("turn_aborted")], "typed"),
    ],
)
def test_a_message_within_a_turn_is_queued(read, between, kind):
    found = read([header(), started(), typed("Fire it"), *between, typed("Slowly")])
    assert [event.kind for event in found.events if event.is_prompt] == ["typed", kind]


@pytest.mark.parametrize(
    ("text", "origin", "kind", "kept"),
    [
        ("<heartbeat>Look</heartbeat>", "client", "scheduled", None),
        ("Automation: Kiln\nAutomation ID: kiln\nLook", "client", "scheduled", None),
        ("A previous agent produced the plan below to do it.", "plan", "handoff", None),
        ("PLEASE IMPLEMENT THIS PLAN:\nFire it", "plan", "handoff", None),
        ("Implement the plan.", "human", "typed", None),
        (
            "\n# Files pasted by the user:\n## a\n## My request:\nCracked",
            "human",
            "typed",
            "Cracked",
        ),
        ("# Context from my IDE\n## My request for Codex:\nCracked", "human", "typed", "Cracked"),
        ("Add this heading:\n## My request:\nto the form", "human", "typed", None),
        ("What is a <heartbeat>?", "human", "typed", None),
        (reply("Blue", "Matte"), "human", "answer", "Blue\nMatte"),
    ],
)
def test_who_wrote_a_user_message(read, text, origin, kind, kept):
    found = read([header(), started(), typed(text)])
    (event,) = found.events
    assert (event.origin, event.kind, event.text) == (origin, kind, kept or text)
    assert found.is_automated == (kind == "scheduled")


@pytest.mark.parametrize(
    "proposal",
    [
        say(f"<proposed_plan>{PLAN}</proposed_plan>"),
        item("function_call_output", name="proposed_plan", output=PLAN),
    ],
)
def test_the_button_that_approves_a_plan_hands_it_over(read, proposal):
    found = read([header(), proposal, started(), typed("Implement the plan.")])
    assert (found.events[-1].kind, found.planned_paths[0].path) == ("handoff", "lib/kiln.py")


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"q": {"answers": ["Blue", "user_note: Not navy"]}}, [("answer", "Blue\nNot navy")]),
        ({}, []),
    ],
)
def test_an_answer_in_a_calls_output(read, answers, expected):
    asked = called("request_user_input", json.dumps({"answers": answers}))
    assert spoken(read([header(), *asked])) == expected


def test_only_a_goal_that_the_person_sets_is_a_prompt(read):
    call, output = called("create_goal", "{}")
    updates = [goal("Fire"), goal("Fire", tokensUsed=9), goal("Glaze", tokensUsed=9)]
    found = read([header(), *updates, typed("/goal Glaze"), call, goal("Sweep"), output])
    assert [event.text for event in found.events if event.is_prompt] == [
        "/goal Fire",
        "/goal Glaze",
    ]


def test_a_prompt_with_an_image(read):
    paginated = completed("UserMessage", content=[{"type": "local_image"}])
    found = read([header(), paginated, message("user_message", message="So", images=["a"])])
    assert [(event.text, event.has_image) for event in found.events] == [
        ("[image]", True),
        ("So", True),
    ]


@pytest.mark.parametrize(("turns", "line"), [(1, 7), (2, 3), (9, 3)])
def test_a_rollback_names_the_first_prompt_that_it_undoes(read, turns, line):
    rollback = message("thread_rolled_back", num_turns=turns)
    found = read([header(), *turn("a", 1), *turn("b", 2), rollback])
    assert found.events[-1].undoes_from_line == line


def numbered(records, start=0):
    return [one | {"ordinal": ordinal} for ordinal, one in enumerate(records, start)]


@pytest.mark.parametrize(("kept", "undone"), [(9, []), (5, [7]), (1, [3])])
def test_a_thread_in_two_files_keeps_the_turns_that_a_revert_drops(read, kept, undone):
    first = numbered([header(), *turn("a", 1), *turn("b", 2)])
    base = {"end_ordinal_exclusive": kept}
    second = numbered([header(history_base=base), tokens(1), *turn("c", 3)], kept)
    found = read(first + second)
    assert [response.output_tokens for response in found.responses] == [10, 10, 10]
    assert [e.undoes_from_line for e in found.events if e.kind == "rollback"] == undone


def timed_id(seconds):
    """An id that was made so long after the invented rollouts begin."""
    digits = f"{(1_767_603_600 + seconds) * 1000:012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-000000000000"


CHILD = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}}}


@pytest.mark.parametrize(
    ("fields", "copied", "own"),
    [
        ({"subagent_history_start_ordinal": 5} | CHILD, "a", "b"),
        ({"forked_from_id": "parent"}, timed_id(-9), timed_id(1)),
        (CHILD, timed_id(-9), timed_id(1)),
        ({"subagent_history_start_ordinal": 99} | CHILD, timed_id(-9), timed_id(1)),  # Migrated.
        ({}, "external-import-turn-1", "b"),
    ],
)
def test_a_copied_history_is_left_to_its_own_log(read, fields, copied, own):
    found = read(numbered([header(timed_id(0), **fields), *turn(copied, 1), *turn(own, 2)]))
    assert [event.line for event in found.events] == [7, 8]
    assert ([r.output_tokens for r in found.responses], found.tally.repeated) == ([10], 4)


@pytest.mark.parametrize(("seconds", "kinds"), [(-9, []), (1, ["builtin", "interruption"])])
def test_a_fork_takes_no_goal_and_no_interruption_from_its_original(read, seconds, kinds):
    goal = {"objective": "Sell more", "createdAt": 1_767_603_600 + seconds}
    found = read(
        [
            header(timed_id(0), forked_from_id="parent", history_base={}),
            message("thread_goal_updated", goal=goal),
            message("turn_aborted", turn_id=timed_id(seconds)),
        ]
    )
    assert [event.kind for event in found.events] == kinds


def usage(id, input, output):
    counts = {"input_tokens": input, "output_tokens": output}
    return record("token_usage_record", {"response_id": id, "usage": counts})


COMPACTION = [usage("r2", 7000, 300), record("compacted", {}), tokens(1, input=0, output=0)]
SECOND = [say("b"), usage("r3", 100, 10), tokens(2)]


@pytest.mark.parametrize(
    ("later", "side"),
    [
        ([*COMPACTION, *SECOND], [(0, 0), (7000, 300)]),
        ([*COMPACTION, say("b"), tokens(2)], [(0, 0), (7000, 300)]),
        (COMPACTION, [(7000, 300)]),
        ([usage("r1", 100, 10), *SECOND], [(0, 0), (0, 0)]),
    ],
)
def test_each_requests_usage_counts_once(read, later, side):
    found = read([header(), say("a"), usage("r1", 100, 10), tokens(1), *later])
    assert [(r.own[:2], r.side[:2]) for r in found.responses] == [((100, 10), s) for s in side]


def test_cache_writes_are_part_of_the_input(read):
    count = tokens(1, input=90, cached=20)
    count["payload"]["info"]["last_token_usage"]["cache_write_input_tokens"] = 30
    (found,) = read([header(), say("a"), count]).responses
    assert (found.input_tokens, found.cache_creation_tokens, found.cache_read_tokens) == (
        40,
        30,
        20,
    )


def test_what_may_be_a_prompt_or_an_edit_is_counted_as_unread(read):
    found = read(
        [
            header(),
            completed("VoiceNote", text="Fire it"),
            message("files_synced", changes={"a.py": {}}),
            message("weather", degrees=3),
            *called("write_file", "ok", path="a.py", content="x"),
            typed("<kiln-watcher>Hot</kiln-watcher>"),
        ]
    )
    assert list(found.tally.unknown) == ["VoiceNote", "files_synced", "weather"]
    assert list(found.tally.unread) == ["VoiceNote", "files_synced", "write_file", "kiln-watcher"]
