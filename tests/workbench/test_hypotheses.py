"""From a hypothesis on deliveries to a frozen plan, and the notebook that leads there."""

import json
from dataclasses import replace

import pytest

import rework as package
from rework import statistics
from rework.errors import ReworkError
from rework.notebook import Hypothesis
from rework.registration.ledger import read_ledger
from rework.registration.records import result_records
from rework.reporting.notebooks import PUBLISHED, public_notebooks
from rework.scoring.metrics.sandbox import reads_hour_of_date
from rework.store.labels.files import read_labels, save_labels
from rework.study import published_files
from tests.reporting.notebooks import execute_here

COMMANDS = "select count(*) from calls, delivery where calls.line > delivery.line and tool = $tool"
RAN = Hypothesis(COMMANDS.replace("(*)", "(*) > 0"), "less", parameters={"tool": "Bash"})


@pytest.mark.parametrize(
    "idea, message",
    [
        (replace(RAN, sql=COMMANDS), "true or false"),
        (replace(RAN, claim="fewer"), "claim"),
        (replace(RAN, adjusted_for={"../up": "select 1"}), "adjusted_for"),
        (replace(RAN, adjusted_for={"size": "select lnies from touches"}), "lnies"),
        (Hypothesis("select hour(started_on) >= 22 from sessions"), "no clock time"),
    ],
)
def test_a_faulty_hypothesis_is_neither_a_look_nor_a_draft(on_deliveries, idea, message):
    opened = package.open()
    with pytest.raises(ReworkError, match=message):
        opened.on_deliveries().values(idea)
    with pytest.raises(ReworkError, match=message):
        opened.draft("mine", idea)
    assert read_ledger(on_deliveries) == []
    assert not list(on_deliveries.registrations.glob("*mine"))


def test_a_query_that_gives_no_value_is_no_look(on_deliveries):
    advice = package.open().on_deliveries()
    advice.explore(), advice.explore(never="select true from compactions"), advice.lacks()
    with pytest.raises(ReworkError, match=r"columns\(\).*no clock time"):
        advice.explore(late="select hour(started_at) >= 22 from sessions")
    assert "started_on" in dict(advice.columns().rows())["sessions"]
    assert read_ledger(on_deliveries) == []


@pytest.mark.parametrize(
    "sql, is_refused",
    [
        ("HOUR( sessions.started_on )", True),
        ("hour(min(started_on))", True),
        ("extract(hour from started_on)", True),
        ("date_part('minutes', started_on)", True),
        ("strftime(started_on, '%H') >= '22'", True),
        ("started_on::timestamp::time > '22:00'", True),
        ("hour(day) from (select started_on as day from sessions) union select 1", True),
        ("(with s as (select started_on + 1 as d) select extract(hour from d) from s)", True),
        ("hour(started_on), started_at", True),
        ("hour(started_on::timestamp)", True),
        ("cast(cast(started_on as timestamp) as time)", True),
        ("hour(timestamp), started_on as time", False),
        ("minute(to_seconds(5)), started_on", False),
        ("isodow(started_on) > 5 -- not hour(started_on)", False),
        ("strftime(started_on, '%Y-%m')", False),
        ("hour(started_at), started_on", False),
        ("extract(month from started_on), hours_between", False),
    ],
)
def test_the_time_of_day_of_a_date_is_noticed(sql, is_refused):
    assert reads_hour_of_date(f"select {sql} from sessions") == is_refused


def test_a_handwritten_draft_that_asks_for_the_hour_is_not_frozen(on_deliveries, rework):
    path = on_deliveries.registrations / "03-advice" / "metrics" / "planned.sql"
    path.write_text("select hour(started_on) >= 22 from sessions", encoding="utf-8")
    assert "no clock time" in rework("freeze", "03", fails=True).stderr


def test_the_values_of_a_frozen_plan_are_a_look_and_no_record(on_deliveries, rework):
    rework("freeze", "03")
    assert len(package.open().on_deliveries().values())
    assert [entry.action for entry in read_ledger(on_deliveries)] == ["scored"]
    assert result_records(on_deliveries) == []


def test_a_draft_is_frozen_and_gives_the_ideas_estimate(on_deliveries, rework):
    opened = package.open()
    earlier = {"earlier": "select count(*) from deliveries"}
    idea = replace(RAN, claim="no more", smallest_effect=0.1, adjusted_for=earlier)
    assert opened.draft("ran", idea).name == "04-ran"
    assert "seems to describe other rules" not in rework("freeze", "04").stderr
    tried = opened.on_deliveries().values(idea)  # After the freeze, so it spoils nothing.
    difference = statistics.adjusted_difference(tried, "redone", "idea", adjusted_for="earlier")
    result = json.loads(rework("score", "--json", "--registration", "04").stdout)
    [tested] = result["hypotheses"]
    assert (tested["estimate"], tested["verdict"]) == (difference["estimate"].item(), "supported")
    assert result["status"] == "confirmatory"
    page = execute_here(on_deliveries.notebooks / "09-advice.ipynb", left_out=PUBLISHED)
    assert "the record 04-ran-1" in str(page)


def test_too_few_deliveries_are_called_that_and_never_confirmatory(on_deliveries, rework):
    labels = [one for one in read_labels(on_deliveries).values() if one.label == "rework"]
    (on_deliveries.data / "labels.csv").unlink()
    save_labels(on_deliveries, labels[:3])
    rework("freeze", "03")
    [advice] = (one for one in public_notebooks(on_deliveries, print) if "advice" in one.page)
    cells = {
        cell.id: str(cell) for cell in execute_here(advice.path, left_out=advice.left_out).cells
    }
    assert "Too few" in cells["answer"].partition("outputs")[2]
    assert "earned" not in cells["check"] and "needs 10 sessions" in cells["check"]
    assert "breaking" not in cells
    assert {entry.action for entry in read_ledger(on_deliveries)} == {"scored"}
    execute_here(advice.path, skips=False)  # In JupyterLab, the checks run on these too.
    save_labels(on_deliveries, labels)
    said = rework("score", "--registration", "03").stdout
    [earlier] = (line for line in said.splitlines() if "Record 1" in line)
    assert "too few" in earlier and "confirmatory" not in earlier


def test_the_published_study_opens_the_corpus_that_tested_the_plan():
    assert package.open(published_files()).on_deliveries().corpus == "03-advice"
    chosen = package.open(published_files() / "data" / "01-exploration")
    assert chosen.on_deliveries().corpus == "01-exploration"
