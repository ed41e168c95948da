"""Who spoke in a Claude Code log, and when."""

import pytest

from rework.logs.invented import REJECTION

TICK = "Check the kiln"


def text(words):
    return {"type": "text", "text": words}


def spoken(log):
    return [(event.kind, event.text) for event in log.events if event.type == "user"]


@pytest.mark.parametrize(
    ("beside", "expected"),
    [
        (["Tool loaded."], []),
        (["Slowly"], [("queued", "Slowly")]),
        (["Tool loaded.", "Slowly"], [("queued", "Slowly")]),
    ],
)
def test_text_beside_a_result(log, read, beside, expected):
    log.call("ToolSearch", {}).entries[-1]["message"]["content"] += map(text, beside)
    assert spoken(read(log)) == expected


def test_a_routine_is_automated_until_a_person_joins_it(log, read):
    found = read(log.prompt(f'<scheduled-task name="a">{TICK}</scheduled-task>').say("Hot"))
    assert (found.is_automated, found.events[0].is_prompt) == (True, False)
    assert not read(log.prompt("Cool it")).is_automated


@pytest.mark.parametrize("sign", ["CronCreate", "ScheduleWakeup", "scheduled_task_fire"])
@pytest.mark.parametrize("is_delivered", [False, True])
def test_a_scheduled_text_in_the_queue_is_no_prompt(log, read, sign, is_delivered):
    if sign == "scheduled_task_fire":
        log.add("system", subtype=sign)
    else:
        log.call(sign, {"prompt": TICK})
    for content in (TICK, TICK, "Slowly"):
        log.add("queue-operation", operation="enqueue", content=content)
    found = read(log.prompt(TICK) if is_delivered else log)
    assert spoken(found) == [("queued", "Slowly")] + [("scheduled", TICK)] * is_delivered


def test_a_record_that_says_that_it_was_scheduled(log, read):
    log.prompt(TICK, isMeta=True, promptSource="system", turnOrigin="scheduled")
    assert spoken(read(log)) == [("scheduled", TICK)]


@pytest.mark.parametrize(
    ("fields", "undone"),
    [
        ({"parentUuid": None}, 1),
        ({"parentUuid": "uuid-invented-1-2"}, 3),
        ({"parentUuid": None, "version": "2.1.101"}, None),
        ({"parentUuid": None, "sessionId": "another"}, None),
        ({}, None),
    ],
)
def test_a_rewind_names_the_prompt_that_it_undoes(log, read, fields, undone):
    log.prompt("Fire it").say("Done").prompt("Glaze it").say("Done").prompt("Again", **fields)
    last = read(log).events[-1]
    assert (last.is_rewind, last.undoes_from_line) == (bool(undone), undone)


def test_a_log_without_chains_has_no_rewind(log, read):
    log.prompt("Fire it").say("Done").prompt("Glaze it")
    found = read([record | {"parentUuid": None} for record in log.entries])
    assert not any(event.is_rewind for event in found.events)


@pytest.mark.parametrize(
    ("result", "fields", "outcome"),
    [
        (REJECTION, {"toolDenialKind": "cancelled"}, "cancelled"),
        (REJECTION, {"toolDenialKind": "interrupted"}, "cancelled"),
        (REJECTION, {"toolDenialKind": "user-rejected"}, "rejected"),
        ("Exit code 137", {"interruptedBySendNow": True}, "cancelled"),
        ("[Tool call did not complete: …]", {}, "cancelled"),
        ("[Tool call skipped: …]", {}, "cancelled"),
    ],
)
def test_a_call_that_nobody_refused(log, read, result, fields, outcome):
    log.shell("make", result, is_error=True).entries[-1].update(fields)
    assert read(log).events[0].outcome == outcome


def test_a_message_sent_at_once_was_typed_mid_turn(log, read):
    log.say("Hm").prompt("[Request interrupted by user]", interruptedBySendNow=True)
    found = read(log.prompt("Slowly").say("Done").prompt("Thanks"))
    assert [event.kind for event in found.events if event.is_prompt] == ["queued", "typed"]


@pytest.mark.parametrize(
    ("choice", "annotation", "expected"),
    [
        ("Blue", {"notes": "Not navy"}, "Blue\nNot navy"),
        ("(notes only)", {"notes": "Not navy"}, "Not navy"),
        ("Teal ", {"notes": "Teal"}, "Teal "),
        (["Blue", "Red"], {"preview": "…"}, "Blue\nRed"),
    ],
)
def test_an_answer_keeps_its_note(log, read, choice, annotation, expected):
    details = {"answers": {"?": choice}, "annotations": {"?": annotation}}
    assert spoken(read(log.call("AskUserQuestion", {}, details=details))) == [("answer", expected)]


@pytest.mark.parametrize("route", ["attachment", "queue-operation"])
def test_a_queued_image(log, read, route):
    content = [text("This crack"), {"type": "image"}]
    attachment = {"type": "queued_command", "prompt": content}
    log.add(route, attachment=attachment, operation="enqueue", content=content)
    assert [(event.kind, event.has_image) for event in read(log).events] == [("queued", True)]


def test_what_may_be_a_prompt_or_an_edit_is_counted_as_unread(log, read):
    log.add("dictation", text="Fire it").add("weather", degrees=3)
    log.add("attachment", attachment={"type": "steering", "prompt": "Slowly"})
    log.call("Splice", {"file_path": "a.py", "new_string": "x"}).call("Peek", {"path": "a.py"})
    log.prompt("Hot", origin={"kind": "sensor"})
    assert list(read(log).tally.unread) == ["dictation", "steering", "Splice", "sensor"]
