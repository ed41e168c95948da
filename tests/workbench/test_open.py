"""`rework.open`: queries, scores and drafts."""

import json
import re
import shutil
import subprocess
import sys

import polars as pl
import pytest

import rework as package
from rework.errors import ReworkError
from rework.notebook import Idea
from rework.registration.ledger import read_ledger
from rework.scoring.metrics.sandbox import RELATIONS
from rework.store import database
from rework.study import EXPORTING, published_files
from tests.reporting.studies import CANARY

READS = """select session_id, step, line, count(*) over so_far * $weight as score from touches
window so_far as (partition by session_id order by line)"""


@pytest.fixture
def study(frozen, copy_of):
    return copy_of(frozen)


@pytest.fixture(scope="module")
def opened(frozen):
    """For tests that write nothing."""
    return package.open(frozen.notebooks)


def test_a_script_opens_a_study_from_anywhere_and_importing_loads_nothing(frozen):
    script = (
        "import sys, rework; assert 'polars' not in sys.modules; "
        "print(rework.open(sys.argv[1]).sql('select count(*) from sessions').item())"
    )
    assert subprocess.check_output([sys.executable, "-c", script, frozen.root]).strip() == b"18"


@pytest.mark.parametrize("path", ["missing", "."])
def test_what_is_no_study_is_refused(path):
    with pytest.raises(ReworkError, match=r"does not exist|not in a study"):
        package.open(path)


def test_no_relation_holds_text_unless_it_is_asked_for(opened, monkeypatch):
    names = [*database.RELATIONS, *(f"metric.{name}" for name in RELATIONS)]
    everything = " union all ".join(f"select to_json(one) from {name} as one" for name in names)
    assert CANARY not in opened.sql(everything).write_csv()
    assert CANARY in opened.sql(everything, text=True).write_csv()
    for hidden in ("own.events", "stored.events"):
        with pytest.raises(ReworkError, match="does not exist"):
            opened.sql(f"from {hidden}")
    monkeypatch.setenv(EXPORTING, "1")
    with pytest.raises(ReworkError, match="A page cannot show text"):
        opened.sql("from events", text=True)


def test_a_frame_has_plain_types_and_distinct_names(opened):
    query = "select sum(steps) as a, $word as a, interval 1 minute as span from sessions;"
    rows = opened.sql(query, {"word": "it's"})
    assert rows.schema == {"a": pl.Int64, "a_1": pl.String, "span": pl.Float64}
    assert rows.row(0)[1:] == ("it's", 60)
    assert {"events", "calls"} <= set(opened.sql("show tables")["name"])
    assert "SCAN" in opened.sql("explain from steps")["explain_value"][0].upper()


def test_a_metrics_query_is_told_apart_from_a_persons(study, rework, monkeypatch):
    opened = package.open(study.root)
    with pytest.warns(UserWarning, match="not a metric's scores.*metric.touches"):
        opened.sql(READS, {"weight": 1})
    same = opened.sql(READS.replace("touches", "metric.touches"), {"weight": 1})
    assert sorted(same.rows()) == sorted(opened.scores(READS, {"weight": 1}).drop("reason").rows())
    monkeypatch.chdir(study.root)
    assert "not a metric's scores" in rework("sql", READS.replace("$weight", "1")).stderr
    assert not rework("sql", "select cue from metric.steps, calls limit 1").stderr


def test_a_pasted_registered_query_is_told_where_it_runs(study, rework, monkeypatch):
    for name in ("02-new-rules", "03-advice"):
        published = published_files() / "preregistration" / name
        shutil.copytree(published, study.registrations / name, dirs_exist_ok=True)
    monkeypatch.chdir(study.root)
    calls = {
        "contact_scope": '.scores("contact_scope")',
        "risk_at_hand_over": '.scores("risk_at_hand_over")',
        "earlier_deliveries": '.on_deliveries("03-advice").values()',
        "tested": '.on_deliveries("03-advice").values()',
    }
    for name, fails in zip(calls, (False, True, False, True), strict=True):
        [path] = study.registrations.glob(f"*/metrics/{name}.sql")
        pasted = re.sub(r"\$\w+", "10", path.read_text(encoding="utf-8"))
        [line] = rework("sql", pasted, fails=fails).stderr.splitlines()
        assert calls[name] in line
    opened = package.open(study.root)
    with pytest.raises(ReworkError, match=r'parameters.*scores\("reload_rate"\)'):
        opened.sql(opened.rule("reload_rate").sql)
    with pytest.raises(ReworkError, match=r"write metric\.steps"):
        opened.sql("select session_id, step, line, cue = 'try_it' as score from steps")
    with pytest.raises(ReworkError, match="text=True"):
        opened.sql("select text from events")
    with pytest.raises(ReworkError, match=r'on_deliveries\("03-advice"\)'):
        opened.scores("recent_complaints")
    assert read_ledger(study) == []


def test_explain_shows_a_plan_and_runs_nothing_that_writes(frozen, rework, monkeypatch):
    monkeypatch.chdir(frozen.root)
    assert rework("sql", "explain analyze select 42;").stdout.count("\n") > 3
    assert json.loads(rework("sql", "explain (format json) from steps", "--json").stdout)
    target = frozen.private / "segments" / "out.csv"
    for query in (f"copy (select 1) to '{target}'", "create table t as select 1"):
        assert "only reads" in rework("sql", f"explain analyze {query}", fails=True).stderr
    assert not target.exists()


def test_a_rule_is_scored_under_its_seal_and_anything_else_is_explored(study, rework, monkeypatch):
    opened = package.open(study.root)
    opened.sessions(), opened.hand_overs(), opened.sql("from metric.touches")
    assert read_ledger(study) == []
    scores = opened.scores("reload_rate")
    assert scores.filter(pl.col("score") > 0.3)["session_id"].n_unique() == 6
    assert opened.scores("reload_rate", part="reads")["is_reload"].sum() == 6 * 19
    assert opened.scores("reload_rate", opened.rule("reload_rate").parameters).equals(scores)
    with pytest.raises(ReworkError, match="no parameter reads; it has window_reads, min_reads"):
        opened.scores("reload_rate", {"reads": 2})
    opened.scores("reload_rate", {"min_reads": 2})
    opened.scores(Idea(READS, 3, {"weight": 1}))
    entries = [(entry.action, len(entry.sessions)) for entry in read_ledger(study)]
    assert entries == [("scored", 18), ("explored", 18), ("explored", 18)]
    monkeypatch.chdir(study.root)
    rework("verify")
    assert json.loads(rework("score", "--json").stdout)["status"] == "confirmatory"


def test_a_drafts_values_are_shown_only_on_request_and_never_without_a_label(draft, copy_of):
    study = copy_of(draft)
    with pytest.raises(ReworkError, match="is a draft"):
        package.open(study.root).scores("reload_rate")
    (study.data / "labels.csv").unlink()
    with pytest.warns(UserWarning, match="no eligible session is labelled"):
        assert package.open(study.root, exploratory=True).scores("reload_rate").is_empty()
    assert read_ledger(study) == []


@pytest.mark.parametrize(
    "idea, message",
    [
        (Idea("selec 1"), "The query failed .*syntax error"),
        (Idea("select session_id, step, line, lnie as score from steps"), "lnie.*Candidate.*line"),
        (Idea(READS), r"uses \$weight"),
        (Idea(READS, "high", {"weight": 1}), "threshold"),
    ],
)
def test_a_typo_is_one_line_and_no_look(opened, frozen, idea, message):
    with pytest.raises(ReworkError, match=f"^.*{message}.*$") as raised:
        opened.scores(idea)
    assert raised.value._render_traceback_() == [str(raised.value)]
    assert read_ledger(frozen) == []


def test_an_idea_that_looks_ahead_says_so(study):
    query = (
        "select session_id, step, line, count(*) over (partition by session_id) score from steps"
    )
    with pytest.warns(UserWarning, match="looks ahead"):
        package.open(study.root).scores(query)


@pytest.mark.parametrize(
    "idea, message",
    [
        (Idea("select count(*) > 0 from calls, delivery"), "notebook.Hypothesis"),
        (Idea("select 1 as score"), "no column session_id"),
        (
            Idea(READS.replace("order by line", "").replace("touches", "steps"), 1, {"weight": 1}),
            "looks ahead",
        ),
        ("select 1", "notebook.Idea"),
    ],
)
def test_what_could_not_be_frozen_makes_no_draft(opened, frozen, idea, message):
    with pytest.raises(ReworkError, match=message):
        opened.draft("mine", idea)
    assert len(list(frozen.registrations.iterdir())) == 1


def test_an_idea_without_a_score_is_no_look(opened, frozen):
    assert opened.scores(READS.replace("touches", "touches where false"), {"weight": 1}).is_empty()
    assert read_ledger(frozen) == []


def test_the_hour_of_a_date_is_not_silently_zero(opened):
    with pytest.warns(UserWarning, match="no clock time"):
        opened.sql("select hour(started_on) from sessions")


def test_one_step_makes_a_draft_that_can_be_frozen(study, rework, monkeypatch):
    opened, idea = package.open(study.root), Idea(READS, 20.5, {"weight": 1, "word": 'é "x"'})
    tried = opened.scores(idea)
    assert opened.draft("many_touches", idea).name == "02-many-touches"
    for name, message in (("many_touches", "exists already"), ("../up", "lower-case")):
        with pytest.raises(ReworkError, match=message):
            opened.draft(name, idea)
    monkeypatch.chdir(study.root)
    rework("freeze", "02")
    rule = opened.rule("many_touches")
    assert (rule.threshold, rule.parameters) == (idea.threshold, idea.parameters)
    assert opened.scores(rule).equals(tried)
    scored = json.loads(rework("score", "--json", "--registration", "02").stdout)
    assert "18 of 18 sessions were seen" in scored["reasons"][0]
