import json

import polars as pl
import pytest

from rework.logs.invented import InventedLog
from rework.store.database import RELATIONS
from rework.store.eligibility import Thresholds, drop_out_reason
from rework.store.ingest import ingest
from tests.store.studies import everything, fork_of, rows, session

LINE = "total = sum(item.price for item in cart)"


@pytest.mark.parametrize("shareable", [False, True])
def test_an_empty_study_has_every_relation(study, shareable):
    assert everything(study, shareable=shareable) == {name: [] for name in RELATIONS}


def test_a_forks_copies_count_once_for_the_original_and_stay_among_its_steps(study, logs):
    original = session("z-original")
    original.save(logs)
    fork_of(original, "a-fork").prompt("Again").say("New.", tokens=7).save(logs)
    ingest(study, [logs])
    tokens = "select session_id, sum(output_tokens) from {} group by all order by all"
    for shareable in (False, True):
        counted = rows(study, tokens.format("responses"), shareable=shareable)
        assert counted == [("a-fork", 7), ("z-original", 300)]
    assert rows(study, tokens.format("steps")) == [("a-fork", 307), ("z-original", 300)]


def test_a_side_file_that_replays_its_parent_adds_no_response(study, logs):
    session().save(logs)
    aside = InventedLog("s1", agent_id="aside").prompt("By the way")
    aside.respond({"type": "text", "text": "Done."}, id="msg-s1-6").say("Own.").save(logs)
    ingest(study, [logs])
    query = "select agent_id, count(*) from responses group by all order by all"
    assert rows(study, query) == [("aside", 1), (None, 3)]


def test_a_subagent_without_its_session_is_counted_apart(study, logs):
    (logs / "agent-a1.jsonl").write_bytes(session("gone", agent_id="a1").to_bytes())
    assert ingest(study, [logs]).orphans == 1
    assert rows(study, "from sessions") == []
    assert rows(study, "select agent_id, has_session from logs") == [("a1", False)]
    assert rows(study, "select count(*) from responses") == [(3,)]


def test_lineage_links_an_edit_to_what_was_written_before_it(study, logs, tmp_path):
    def editing(id, start, old="", new="", **options):
        return InventedLog(id, start=start, **options).prompt("Go").edit("cart.py", old, new)

    first = editing("first", "2026-01-05T09:00:00Z", new=LINE)
    first.clock = first.clock.replace(day=9)  # It resumes after the second session's edit.
    first.edit("cart.py", new="a line that is written only much later")
    for log in (
        first,
        editing(
            "second", "2026-01-05T12:30:00Z", f"{LINE}\na line that is written only much later"
        ),
        editing("other-project", "2026-01-05T13:00:00Z", LINE, cwd="/invented/blog"),
        editing("too-late", "2026-02-05T09:00:00Z", LINE),
    ):
        log.save(logs)
    editing("other-person", "2026-01-05T13:00:00Z", LINE).save(tmp_path / "bo")
    ingest(study, [logs, tmp_path / "bo"])
    assert rows(study, "from lineage order by line") == [
        ("second", 1, 0, "first", "project", None, None, 3),
        ("second", 3, 1, "first", "file", "cart.py", 1, 3),
    ]


def test_lineage_links_a_handoff_and_not_a_fork(study, logs):
    earlier = "11111111-2222-4333-8444-555555555555"
    original = session(earlier)
    original.save(logs)
    fork = fork_of(original, "fork").prompt("More").edit("src/cart.py")
    for record in fork.entries:  # As Codex does, this fork stamps its copies anew.
        record["timestamp"] = record["timestamp"].replace("T09", "T10")
    fork.save(logs)
    plan = f"Implement the following plan:\nDo it.\nread the full transcript at: /p/{earlier}.jsonl"
    InventedLog("heir", start="2026-01-05T09:10:00Z").prompt(plan).say("Yes.").save(logs)
    ingest(study, [logs])
    query = f"select session_id, link from lineage where earlier_session_id = '{earlier}'"
    assert sorted(rows(study, query)) == [("heir", "handoff"), ("heir", "project")]


@pytest.mark.parametrize(
    ("change", "thresholds", "reason"),
    [
        ({}, Thresholds(), None),
        ({"lines": 79, "edits": 0}, Thresholds(), "too few lines"),
        ({"is_automated": True}, Thresholds(), "not steered by a person"),
        ({"human_prompts": 0}, Thresholds(), "not steered by a person"),
        ({"is_automated": True}, Thresholds(needs_person=False), None),
        ({"prompts": 2}, Thresholds(), "too few prompts"),
        ({"prompts": 2}, Thresholds(min_prompts=0), None),
        ({"edits": 0}, Thresholds(), "no edit"),
    ],
)
def test_eligibility(change, thresholds, reason):
    least = {"lines": 80, "prompts": 3, "human_prompts": 1, "edits": 1, "is_automated": False}
    assert pl.DataFrame([least | change]).select(drop_out_reason(thresholds)).item() == reason


def test_sql_gives_every_type_as_json(rework, study):
    query = """select 1::hugeint << 70 as big, 1.5::decimal(4, 2) as money, 'nan'::double as nan,
        date '2026-01-05' as day, timestamptz '2026-01-05 09:00:00+09' as moment, 'é' as a, 0 as a,
        interval 2 days as span, [1, null] as list, map {'k': {'x': true}} as map, 'ab'::blob as b,
        '' as empty, null as nothing; -- The end."""
    assert json.loads(rework("sql", query, "--json").stdout) == [
        {
            "big": 2**70, "money": 1.5, "nan": None, "day": "2026-01-05",
            "moment": "2026-01-05 00:00:00+00", "a": "é", "a_1": 0, "span": "2 days",
            "list": [1, None], "map": {"k": {"x": True}}, "b": "ab", "empty": "", "nothing": None,
        }
    ]  # fmt: skip


def test_sql_reads_the_store_and_nothing_else(rework, study, logs):
    path = InventedLog().prompt("Hello \x1b[31mthere").save(logs)
    ingest(study, [logs])
    assert rework("sql", "select text from events").stdout == "text\nHello there\n"
    assert "session_id" in rework("sql", "describe events").stdout
    for query in (
        "copy events to 'out.csv'",
        "select 1; drop view events",
        f"from read_text('{path}')",
        "select nothing from nowhere",
        "selec",
    ):
        assert rework("sql", query, fails=True).stderr.count("\n") == 1
    assert not (study.root / "out.csv").exists()
