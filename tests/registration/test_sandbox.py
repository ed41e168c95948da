import re

import pytest

from rework.errors import ReworkError
from rework.registration.rules import Rule
from rework.scoring.metrics.sandbox import RELATIONS, Metric, sandbox
from rework.store.database import connect
from rework.study import published_files

RULE = Rule("mine", 0.5, parameters={"word": "'; drop table steps; --"})
ONE = "select session_id, step, line, 1 as score from"


def run(connection, sql):
    return Metric.parse(RULE, sql).run(connection)


@pytest.fixture(scope="module")
def connection(_labelled):
    names_all = Metric(RULE, " ".join(RELATIONS), {})
    with connect(_labelled, shareable=True) as store, sandbox(store, [names_all]) as connection:
        yield connection


def test_a_metric_sees_the_documented_columns_and_no_others(connection):
    manual = (published_files() / "docs" / "columns.md").read_text(encoding="utf-8")
    documented = {
        name: set(re.findall(r"^\| `(\w+)` \|", section, re.M))
        for name, section in re.findall(r"^## metric\.(\w+)$(.*?)(?=^## |\Z)", manual, re.M | re.S)
    }
    query = "select table_name, list(column_name) from information_schema.columns group by all"
    found = {name: set(columns) for name, columns in connection.execute(query).fetchall()}
    assert found == documented
    forbidden = {"text", "label", "revert", "is_rewind", "lines", "steps", "edits", "prompts"}
    assert not forbidden & set().union(*found.values())


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (f"{ONE} events", "events does not exist"),
        (f"{ONE} labels", "labels does not exist"),
        (f"{ONE} answers", "answers does not exist"),
        (f"{ONE} traces", "traces does not exist"),
        (f"{ONE} turns", "turns does not exist"),
        ("select session_id, 1 as step, line, redone as score from deliveries", "redone"),
        ("select session_id, 1 as step, line, is_redo as score from deliveries", "is_redo"),
        (f"{ONE} steps, read_csv('labels.csv')", "disabled"),
        (f"{ONE} steps, glob('*')", "disabled"),
        (f"{ONE} steps; {ONE} steps", "one SELECT"),
        ("copy steps to 'steps.csv'", "one SELECT"),
        ("set enable_external_access = true", "one SELECT"),
        ("", "one SELECT"),
        (f"{ONE} steps where", "failed"),
        (f"{ONE} steps where random() > 0.5", "uses random"),
        (f"{ONE} steps where CURRENT_DATE is null", "uses CURRENT_DATE"),
        (f"{ONE} steps using sample 3", "uses sample"),
        (f"{ONE} steps where step > $typo", r"uses \$typo"),
        ("select session_id, step, 1 as score from steps", "no column line"),
        ("select session_id, step, line, 1 / 0 as score from steps", "not finite"),
        ("select session_id, step, null as line, 1 as score from steps", "no step or line"),
        ("select session_id, step, line, 'high' as score from steps", "failed"),
    ],
)
def test_what_a_metric_may_not_do_is_refused_in_a_line(connection, tmp_path, sql, message):
    (tmp_path / "labels.csv").write_bytes(b"label\nrework\n")
    with pytest.raises(ReworkError, match=f"^metrics/mine.sql .*{message}.*$"):
        run(connection, sql)
    assert [path.name for path in tmp_path.iterdir()] == ["labels.csv"]


def test_parameters_are_bound_and_comments_and_a_semicolon_are_fine(connection):
    sql = (
        "select session_id, step, line, len($word) + $threshold as score from steps; -- é random()"
    )
    assert set(run(connection, sql)["score"]) == {23.5}


def test_an_endless_or_enormous_metric_is_stopped(connection, monkeypatch):
    monkeypatch.setattr("rework.scoring.metrics.sandbox.MAX_ROWS", 10)
    with pytest.raises(ReworkError, match="more than 10 rows"):
        run(connection, f"{ONE} steps, range(1000000000)")
    monkeypatch.setattr("rework.scoring.metrics.sandbox.MAX_SECONDS", 0.2)
    with pytest.raises(ReworkError, match="ran for more than"):
        run(
            connection,
            f"{ONE} steps where (select sum(hash(range)) from range(10000000000000)) > 0",
        )
