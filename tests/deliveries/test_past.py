"""A query about a delivery reads its past, and nothing else."""

from math import log1p

import polars as pl
import pytest

from rework.errors import ReworkError
from rework.logs.invented import InventedLog
from rework.registration.rules import Registration, Rule
from rework.scoring import frame
from rework.scoring.deliveries.past import RELATIONS, Query, queries_of, values_of
from rework.scoring.metrics.sandbox import Metric
from rework.store.database import connect
from rework.store.ingest import ingest
from rework.store.labels.files import save_labels
from rework.store.labels.label import Label
from rework.study import published_files
from tests.store.studies import new_study

THIRD = Registration.load(published_files() / "preregistration" / "03-advice")


def story(id, deliveries=4):
    """Each delivery differs from the one before in what the third registration asks."""
    log = InventedLog(id).prompt("Implement the following plan:\nAdd src/cart.py")
    turns = [
        lambda: log.edit("src/cart.py").shell("pytest").say("Done."),
        lambda: log.prompt("That is wrong").shell("pytest").edit("README.md").say("Mended."),
        lambda: log.compact().prompt("Go on").approved_plan("Do it").edit("ui/Cart.tsx").respond(
            {"type": "text", "text": "Done."}, cache_read_input_tokens=100_001
        ),
        lambda: log.prompt("Ship it").edit("package.json").shell("git commit -m x").say("Done."),
    ]  # fmt: skip
    for turn in turns[:deliveries]:
        turn()
    return log


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """One story whole, and cut off at each hand-over. Its first delivery was redone."""
    root = tmp_path_factory.mktemp("past")
    study = new_study(root / "study")
    for id, count in {"whole": 4, "cut-1": 1, "cut-2": 2, "cut-3": 3}.items():
        log = story(id, count)
        (log.prompt("Revert it, it is broken") if id == "whole" else log).save(root / "logs")
        if count > 1:
            save_labels(study, [Label(id, "rework", discovery_line=7, rework_lines=(7,))])
    ingest(study, [root / "logs"], workers=1)
    with connect(study, shareable=True, traces=True) as connection:
        yield connection, frame(connection, "deliveries").select("session_id", "line")


def values(store, queries):
    return values_of(store[0], queries, store[1])


def query(sql, name="value", reads_labels=True):
    return Query(Metric.parse(Rule(name, 0), sql), reads_labels)


def test_the_third_registration_says_what_its_plan_says(store):
    whole = values(store, queries_of(THIRD)).filter(session_id="whole")
    names = ["tested", "planned", "large_context", "last_was_redone", "changed_code"]
    assert whole.select(names).rows() == [
        (True, True, False, None, True),
        (False, False, False, True, False),
        (False, True, True, False, True),
        (False, False, False, False, False),
    ]
    complaints = whole["recent_complaints"]
    assert complaints.arg_max() == 1 and complaints[3] < complaints[2]
    # The second delivery follows one that is not committed, edits the README, and was asked for
    # in 13 characters.
    expected = 1.05 * complaints[1] + 0.279 * log1p(1) + 0.0873 * log1p(13) - 0.466
    assert whole["complaints_and_work"][1] == pytest.approx(expected)


def test_no_relation_holds_more_than_a_log_that_ends_at_the_hand_over(store):
    def everything(name):
        rows = f"(select * exclude (session_id) from {name}) as row"
        return query(
            f"select string_agg(row::varchar, ';' order by row) from {rows}", f"all_{name}"
        )

    # Links are to other sessions, which differ between these.
    found = values(
        store, [everything(name) for name in (*RELATIONS, "delivery") if name != "lineage"]
    )
    whole = found.filter(session_id="whole").drop("session_id")
    for count in (1, 2, 3):
        cut = found.filter(session_id=f"cut-{count}").drop("session_id")
        assert cut.equals(whole.head(count))
    assert whole.tail(1).select(pl.all().is_not_null()).row(0) == (True,) * whole.width


def test_what_ends_after_the_hand_over_has_no_end_yet(tmp_path):
    """A slow command's result, and more of a response, can be logged after the reply."""
    slow = {"type": "tool_use", "id": "slow", "name": "Bash", "input": {"command": "pytest"}}
    done = {"type": "text", "text": "Done."}
    log = InventedLog("late").prompt("Add a cart").edit("src/cart.py").respond(slow)
    log.respond(done, id="msg_01" + "a" * 22).prompt("That is wrong")
    log.prompt([{"type": "tool_result", "tool_use_id": "slow", "content": "1 failed"}])
    log.respond(done, id="msg_01" + "a" * 22).edit("src/cart.py")
    study = new_study(tmp_path / "study")
    ingest(study, [log.save(tmp_path / "logs")], workers=1)
    peeks = [
        query("select count(outcome) + count(result_line) from calls where tool = 'Bash'", "ends"),
        query("select max(last_line) from steps where line <= 5", "last"),
    ]
    with connect(study, shareable=True) as connection:
        found = values_of(connection, peeks, frame(connection, "deliveries"))
    assert found.select("ends", "last").rows() == [(0, 5), (2, 8)]


def test_a_query_sees_one_session_and_not_its_own_outcome(store):
    peeks = [
        query("select count(distinct session_id) from steps", "sessions_seen"),
        query("select redone from deliveries join delivery using (line)", "own"),
    ]
    found = values(store, peeks)
    assert set(found["sessions_seen"]) == {1} and set(found["own"]) == {None}


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("select count(*) from labels", "labels does not exist"),
        ("select count(*) from answers", "answers does not exist"),
        ("select count(*) from main.traces", "traces does not exist"),
        ("select count(*) from query_table('copies.main.' || 'deliveries')", "does not exist"),
        ("select reply_line from delivery", "reply_line"),
        ("select redone from delivery", "redone"),
        ("select bool_or(redone) from deliveries", "redone"),
        ("select step from steps", "More than one row"),
        ("select 1, 2", "2 columns"),
        ("select [1]", "neither a number"),
        ("select 1 / 0", "not finite"),
    ],
)
def test_what_a_rule_may_not_do_is_refused_in_a_line(store, sql, message):
    with pytest.raises(ReworkError, match=f"^metrics/value.sql .*{message}.*$"):
        values(store, [query(sql, reads_labels=False)])


def test_only_a_rule_is_kept_from_earlier_outcomes():
    reads_labels = {one.name: one.reads_labels for one in queries_of(THIRD)}
    assert [name for name in reads_labels if not reads_labels[name]] == [
        r.name for r in THIRD.rules
    ]
