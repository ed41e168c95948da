from concurrent.futures import ThreadPoolExecutor

import pytest

from rework.errors import ReworkError
from rework.loop.state import State
from tests.loop.audit.setups import write


def test_each_setup_has_a_folder_of_its_own_outside_it(monkeypatch, tmp_path):
    first = State()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / ".claude"))
    assert State().folder != first.folder
    assert not first.folder.is_relative_to(first.setup)
    assert first.open_findings() == 0
    assert not first.folder.exists()


def test_a_torn_line_costs_only_itself():
    state = State()
    write(state.folder / "a.jsonl", '{"format": 1, "n": 1}\n{"format": 1, "n"')
    state.append("a.jsonl", {"n": 3})
    assert state.rows("a.jsonl") == [{"n": 1}, {"n": 3}]


def test_writers_at_the_same_time_lose_nothing():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: State().record_fault("hook", str(n)), range(200)))
    assert sorted(int(fault["message"]) for fault in State().faults()) == list(range(200))


def test_the_fault_log_is_bounded_and_keeps_the_latest():
    state = State()
    for number in range(1_500):
        state.record_fault("hook", f"{number:0400}")
    assert len(state.faults()) < 1_000
    assert int(state.faults()[-1]["message"]) == 1_499


def test_a_fault_that_cannot_be_recorded_raises_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("REWORK_STATE_DIR", str(write(tmp_path / "a-file", "")))
    State().record_fault("hook", ValueError("no"))
    assert State().faults() == []


@pytest.mark.parametrize(
    ("content", "message"), [("{", "damaged"), ("[]", "damaged"), ('{"format": 9}', "version 9")]
)
def test_a_document_that_cannot_be_read_is_named(content, message):
    write(State().folder / "a.json", content)
    with pytest.raises(ReworkError, match=message):
        State().read("a.json")
