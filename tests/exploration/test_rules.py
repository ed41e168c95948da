"""The second registration's SQL: by table, against the search's features, and under every cut."""

import copy
import math

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from trial_rules import FEATURES

from rework.logs.invented import InventedLog
from rework.registration.rules import Registration
from rework.scoring.metrics.sandbox import registered_metrics
from tests.metrics.scripts import FIRST, read, relations_of, scores_of

METRICS = {
    metric.rule.name: metric
    for metric in registered_metrics(Registration.load(FIRST.folder.with_name("02-new-rules")))
}
MOVES = {
    "edit": lambda log: log.edit("src/a.py"),
    "stray": lambda log: log.edit("b.py"),
    "style": lambda log: log.edit("src/a.css"),
    "rewrite": lambda log: log.edit("src/old.py"),
    "append": lambda log: log.shell("echo x >> src/a.py"),
    "look": lambda log: log.call("mcp__browser__screenshot", {}),
    "fail": lambda log: log.shell("pytest | tail", "1 failed"),
    "commit": lambda log: log.shell("git commit -m x"),
    "done": lambda log: log.say("Done."),
    "hedge": lambda log: log.say("It should now work."),
    "prompt": lambda log: log.prompt("Go on"),
}
scripts = st.lists(st.sampled_from(sorted(MOVES)), min_size=10, max_size=25).map(" ".join)
ONE = math.log(2)  # The term of a count of one.


def write(script, session_id):
    log = InventedLog(session_id).prompt("Work in src/")
    for move in script.split():
        MOVES[move](log)
    return log


def relations(logs):
    return relations_of([read(log) for log in logs])


@pytest.mark.parametrize(
    ("name", "script", "expected"),
    [
        ("risk_while_working", "done", []),
        ("risk_while_working", "edit fail done", [-1.6 * ONE, (1.4 - 1.6) * ONE]),
        ("risk_while_working", "style look", [(1.7 - 1.6) * ONE, -1.6 * ONE]),
        ("risk_while_working", "hedge stray", [(-0.84 - 1.6) * ONE]),
        ("risk_at_hand_over", "edit hedge", [(6.6 - 1.6) * ONE + 0.44 * math.log(3)]),
        ("risk_at_hand_over", "append commit done", [(-2 - 1.4 - 1.6) * ONE]),
        ("earlier_work_rewritten", "done rewrite rewrite done rewrite done", [4]),
        ("earlier_work_rewritten", "rewrite", []),
    ],
)
def test_scores(name, script, expected):
    with relations([write(script, "s")]) as connection:
        rows = METRICS[name].run(connection)
    assert [score for _, _, score in scores_of(rows, "s")] == pytest.approx(expected)
    assert rows["reason"].count() == (not expected)


@settings(max_examples=5)
@given(scripts)
def test_rules_are_the_searched_features_and_no_cut_changes_an_earlier_one(script):
    whole, logs = write(f"edit {script} done", "whole"), []
    for line in range(1, whole.line + 1):
        logs.append(copy.copy(whole))
        logs[-1].session_id = f"cut-{line}"
        logs[-1].entries = [one | {"sessionId": f"cut-{line}"} for one in whole.entries[:line]]
    with relations([whole, *logs]) as connection:
        features = pl.DataFrame(connection.sql(FEATURES)).sort("step")
        scores = {name: metric.run(connection) for name, metric in METRICS.items()}
    final = features.filter(session_id="whole").drop("session_id")

    for name, is_hand_over in (("risk_while_working", False), ("risk_at_hand_over", True)):
        weights = METRICS[name].rule.parameters
        expected = [
            (row["step"], row["line"], pytest.approx(_sum(weights, row), abs=1e-8))
            for row in final.filter(is_hand_over=is_hand_over).to_dicts()
        ]
        assert scores_of(scores[name], "whole") == expected

    # A call whose result is cut off is not yet the step that it will be.
    for line in final["line"]:
        cut = features.filter(session_id=f"cut-{line}").drop("session_id")
        assert cut.equals(final.filter(pl.col("line") <= line))


def _sum(weights, row):
    return sum(weight * math.log1p(row[name]) for name, weight in weights.items())
