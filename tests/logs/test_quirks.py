"""Ways in which transcript readers are known to go wrong, each on the smallest invented log.

The quirks that span files (forks, replays, journals in a folder) are in tests/store as well.
"""

import json

import pytest

from rework.logs import lines
from rework.logs.invented import InventedLog
from rework.logs.lines import NotALog
from tests.logs import rollouts


def text(words):
    return {"type": "text", "text": words}


def prompts(log):
    return [event.text for event in log.events if event.is_prompt]


def queued(log, prompt, mode="prompt"):
    attachment = {"type": "queued_command", "prompt": prompt, "commandMode": mode}
    return log.add("attachment", attachment=attachment)


@pytest.mark.parametrize("outputs", [(9, 159), (159, 9), (9, 159, 159)])
def test_split_response(log, read, outputs):
    for output in outputs:
        log.respond(text("part"), id="m", tokens=output, cache_read_input_tokens=output)
    found = read(log)
    assert [(r.output_tokens, r.cache_read_tokens) for r in found.responses] == [(159, 159)]
    assert [event.step for event in found.events] == [1] * len(outputs)


@pytest.mark.parametrize("request_ids", [(None, None), ("r1", "r2")])
def test_response_without_a_steady_request_id(log, read, request_ids):
    for request_id in request_ids:
        log.respond(text("part"), id="m").entries[-1]["requestId"] = request_id
    assert len(read(log).responses) == 1


def test_fork_that_opens_with_its_originals_records(log, read):
    fork = InventedLog("fork")
    fork.entries = log.prompt("Add a cart").say("Done").entries
    found = read(fork.prompt("Try another way").say("Done again"), "full.jsonl")
    assert found.session_id == "fork"
    assert [response.is_inherited for response in found.responses] == [True, False]


def test_side_file_that_replays_its_parent(read):
    found = read(InventedLog(agent_id="aside").prompt("By the way").respond(text("Hi"), id="m"))
    assert (found.session_id, found.agent_id, prompts(found)) == ("invented-1", "aside", [])
    assert found.responses[0].message_id == "m"


@pytest.mark.parametrize(("tokens", "expected"), [(1, True), (600, False)])
def test_final_usage_never_written(log, read, tokens, expected):
    log.write("a.py", "x" * 2000, tokens=tokens)
    assert read(log).responses[0].is_undercounted is expected


def test_compaction_that_appends_old_records_again(log, read):
    log.prompt("Add a cart").compact().entries.append(log.entries[0] | {"slug": "changed"})
    found = read(log)
    assert (prompts(found), found.tally.repeated) == (["Add a cart"], 1)


def test_queued_prompt_in_an_attachment(log, read):
    assert prompts(read(queued(log, "Use the blue one"))) == ["Use the blue one"]


@pytest.mark.parametrize("mode", ["prompt", "task-notification"])
def test_queued_notification(log, read, mode):
    (event,) = read(queued(log, "<task-notification><task-id>a1</task-id>", mode)).events
    assert (event.origin, event.is_prompt, event.child_id) == ("client", False, "a1")


def test_editor_context_beside_typed_text(log, read):
    log.prompt("<ide_opened_file>x</ide_opened_file> fix it")
    log.prompt("<ide_opened_file>x</ide_opened_file>")
    assert prompts(read(log)) == ["fix it"]


def test_prompt_as_a_list(log, read):
    assert prompts(read(log.prompt([text("hi")]).prompt(["bare"]))) == ["hi", "bare"]


@pytest.mark.parametrize("half", ["\udcb2", "\ud83d"])
def test_lone_surrogate(log, read, half):
    log.prompt(f"a{half} \\ud83d 😀")
    assert prompts(read(log.entries)) == ["a\ufffd \\ud83d 😀"]


def test_locale_that_is_not_utf8(log, tmp_path, rework_process):
    path = log.prompt("장바구니 😀").save(tmp_path / "작업 폴더")
    run = rework_process("events", path, LC_ALL="C", PYTHONIOENCODING="cp1252", TZ="Asia/Seoul")
    assert json.loads(run.stdout)["text"] == "장바구니 😀"
    assert run.stdout == rework_process("events", path, PYTHONHASHSEED="7").stdout


def test_raw_line_separator(log, read):
    found = read(log.prompt("a\u2028b\x85c").prompt("next"))
    assert (prompts(found), found.lines) == (["a\u2028b\x85c", "next"], 2)


@pytest.mark.parametrize("padding", [b"\0" * 64, b"\0" * 64 + b"\n"])
def test_run_of_nuls(log, read, padding):
    found = read(padding + log.prompt("kept").to_bytes())
    assert (prompts(found), found.tally.damaged) == (["kept"], 1)


def test_two_records_on_one_line(log, read):
    found = read(log.prompt("one").prompt("two").to_bytes().replace(b"\n", b"", 1))
    assert [(e.line, e.block, e.text) for e in found.events] == [(1, 0, "one"), (1, 1, "two")]


def test_half_a_record_then_a_whole_one(log, read):
    first, second = log.prompt([text("lost")]).prompt("kept").to_bytes().splitlines()
    for cut in range(1, len(first)):
        found = read(first[:cut] + second)
        assert (prompts(found), found.tally.damaged) == (["kept"], 1), first[:cut]


@pytest.mark.parametrize("unit", ["x", "é", '"', "\\", "a\n\x01😀"])
@pytest.mark.parametrize("ending", ["", "x"])
def test_an_oversized_line_is_cut_and_keeps_its_prompt(log, read, monkeypatch, unit, ending):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 63)
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 2000)
    found = read(log.prompt("before").prompt(f"No! {unit * 9000}{ending}").prompt("after"))
    assert [(event.line, event.text[:3]) for event in found.events] == [
        (1, "bef"), (2, "No!"), (3, "aft")
    ]  # fmt: skip
    assert found.tally.oversized == 1


def test_an_oversized_line_without_a_long_string_is_lost(log, read, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 64)
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 1000)
    found = read(log.prompt("before").prompt("x", numbers=[0] * 1000).prompt("after"))
    assert [(event.line, event.text) for event in found.events] == [(1, "before"), (3, "after")]
    assert (found.tally.oversized, found.tally.damaged) == (1, 0)


def test_branch_whose_first_child_is_a_dead_end(log, read):
    root = log.prompt("start").say("Hi").entries[-1]["uuid"]
    log.prompt("dead end").prompt("real", parentUuid=root).say("Done")
    found = read(log)
    assert [(e.text, e.is_rewind) for e in found.events if e.is_prompt] == [
        ("start", False),
        ("dead end", False),
        ("real", True),
    ]


@pytest.mark.parametrize(("call_time", "is_paired"), [("09:00:05", True), ("09:30:00", False)])
def test_result_written_before_its_call(log, read, call_time, is_paired):
    call, result = log.edit("a.py").entries
    found = read([result, call | {"timestamp": f"2026-01-05T{call_time}.000Z"}])
    assert [(t.file, t.step, t.lines_added) for t in found.touches] == [("a.py", 1, 1)] * is_paired
    assert found.events[1].outcome == ("ok" if is_paired else None)


def test_workflow_journal(read):
    with pytest.raises(NotALog, match=r"journal\.jsonl is no session log"):
        read([{"type": "started"}], "journal.jsonl")


def test_reply_not_yet_written_or_not_last(log, read):
    assert read(log.prompt("Go").edit("a.py")).ends_mid_turn
    found = read(log.say("Done").add("system", subtype="turn_duration"))
    assert (found.ends_mid_turn, found.events[-1].text) == (False, "Done")


def test_codex_input_that_includes_cached_tokens(read):
    counts = rollouts.tokens(110, input=100, cached=90)
    (response,) = read([rollouts.header(), rollouts.say("Hi"), counts, counts]).responses
    assert (response.input_tokens, response.cache_read_tokens) == (10, 90)


def test_codex_fork_with_its_parents_header_and_turns(read):
    parent = [rollouts.header("parent"), *rollouts.turn("t1", 110)]
    fork = read([rollouts.header("fork"), *parent, *rollouts.turn("t2", 220)])
    (original,) = read(parent).responses
    assert fork.session_id == "fork"
    assert [r.message_id == original.message_id for r in fork.responses] == [True, False]
    assert fork.responses[0].is_inherited and not original.is_inherited


@pytest.mark.parametrize("twin", [[], [rollouts.message("user_message", message="hi")]])
def test_codex_paginated_prompts(read, twin):
    item = {"type": "UserMessage", "content": [text("hi")]}
    found = read([rollouts.header(), rollouts.message("item_completed", item=item), *twin])
    assert prompts(found) == ["hi"]


@pytest.mark.parametrize(
    "type",
    [
        "api-request", "api-request-blob", "api-request-route", "api-request-shape",
        "call-started", "tools-used", "cost-state",
    ],
)  # fmt: skip
def test_request_trace_that_repeats_a_prompt(log, read, type):
    found = read(log.prompt("Go").add(type, message={"role": "user", "content": "Go"}))
    assert (len(found.events), found.tally.metadata, found.tally.unknown) == (1, 1, {})
