"""The context notice speaks once each time that the context becomes large, and to the person."""

import json
from pathlib import Path

import pytest

from rework.associations import ASSOCIATIONS
from rework.logs.invented import InventedLog
from rework.logs.reader import read_log
from rework.loop.hooks.installation import has_notice, settings_file
from tests.logs.test_context import ADVICE, WORDS, request
from tests.loop.hooks.driver import configure, faults, send, write

LARGE, SMALL, COMPACTED = 150_000, 100_000, "compacted"


@pytest.fixture
def log():
    return InventedLog()


def respond(log, size, block=WORDS, **more):
    if size == COMPACTED:
        return log.add("system", subtype="compact_boundary")
    return log.respond(block, cache_read_input_tokens=size, **more)


def is_told(path, **fields):
    output = send("Stop", "context", transcript_path=str(path), **fields)
    assert (set(output) - {"systemMessage"}, faults()) == (set(), [])
    return bool(output)


@pytest.mark.parametrize(
    ("turns", "told"),
    [
        ([[SMALL], [SMALL + 1], [LARGE], [LARGE]], [False, True, False, False]),
        ([[LARGE], [SMALL], [LARGE]], [True, False, True]),
        ([[LARGE], [COMPACTED, SMALL, LARGE]], [True, True]),
        ([[LARGE], [COMPACTED], [LARGE]], [True, False, False]),
        ([[LARGE, COMPACTED], [SMALL]], [False, False]),
        ([[LARGE], [0], [LARGE]], [True, False, False]),
        ([[LARGE, 0]], [True]),
        ([[], [LARGE], []], [False, True, False]),
    ],
)
def test_it_is_quiet_until_the_context_has_been_small_again(log, tmp_path, turns, told):
    found = []
    for sizes in turns:
        log.prompt("Go on.")
        for size in sizes:
            respond(log, size)
        found.append(is_told(log.save(tmp_path)))
    assert found == told


def test_the_line_gives_the_size_and_the_finding(log, tmp_path):
    path = respond(log.prompt("Go."), 123_456).save(tmp_path)
    (line,) = send("Stop", "context", transcript_path=str(path))["systemMessage"].splitlines()
    assert all(fact in line for fact in ("123,456", "100,000", "associated", "9.2", "2.4", "15.9"))


def test_the_findings_are_those_of_the_record():
    (path,) = (Path(__file__).parents[3] / "data").glob("03-advice/records/03-*/record.json")
    recorded = {
        one["name"]: tuple(round(100 * one[key], 1) for key in ("estimate", "low", "high"))
        for one in json.loads(path.read_bytes())["result"]["hypotheses"]
    }
    assert ASSOCIATIONS.items() <= recorded.items()


@pytest.mark.parametrize(
    ("sizes", "told"), [((60_000, 61_000), False), ((99_000, 101_000), True), (None, False)]
)
def test_an_advisors_response_has_the_context_that_the_reader_gives(log, tmp_path, sizes, told):
    first, last = sizes or (90_000, 90_000)
    listed = [
        request("message", first),
        request("advisor_message", LARGE),
        request("message", last),
    ]
    log.prompt("Go.")
    for block in (ADVICE, WORDS):
        respond(log, first + last, block, id="m", iterations=sizes and listed)
    path = log.save(tmp_path)
    assert is_told(path) == (read_log(path).responses[-1].own.context > SMALL) == told


def test_a_subagents_context_is_not_the_sessions(tmp_path):
    assert not is_told(respond(InventedLog(agent_id="a1").prompt("Go."), LARGE).save(tmp_path))


def test_a_half_written_line_is_read_at_the_next_stop(log, tmp_path):
    path = respond(log.prompt("Go."), LARGE).save(tmp_path)
    whole = path.read_bytes()
    assert [is_told(write(path, whole[:-30])), is_told(write(path, whole))] == [False, True]


def test_a_fork_is_told_at_its_start_and_not_again(log, tmp_path):
    assert set(send("SessionStart", "context", context_tokens=LARGE)) == {"systemMessage"}
    assert not is_told(respond(log.prompt("Go."), LARGE).save(tmp_path))


def test_it_is_silent_without_a_log_when_switched_off_and_among_the_other_hooks(log, tmp_path):
    path = respond(log.prompt("Go."), LARGE).save(tmp_path)
    assert not is_told(tmp_path / "none.jsonl")
    assert send("Stop", transcript_path=str(path)) == {}
    configure("[hooks.context]\nenabled = false")
    assert not is_told(path)


def test_it_is_installed_and_removed_apart_from_the_other_hooks(rework):
    path = write(settings_file(None), '{ "autoCompactWindow": 400000 }')

    def after(*arguments):
        assert rework("hooks", *arguments).exit_code == 0
        return has_notice(path), len(json.loads(path.read_bytes()).get("hooks", {}))

    assert after("install", "--context-notice") == (True, 2)
    assert after("install") == (True, 6)
    assert after("uninstall", "--context-notice") == (False, 6)
    assert after("install", "--context-notice") == (True, 6)
    assert after("uninstall") == (False, 0)
    assert path.read_bytes() == b'{ "autoCompactWindow": 400000 }'
