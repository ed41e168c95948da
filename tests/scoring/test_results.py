"""From invented logs to the results, through the commands."""

import json
import shutil
from contextlib import chdir
from dataclasses import replace

import msgspec
import polars as pl
import pytest

from rework.errors import ReworkError
from rework.logs.invented import InventedLog
from rework.registration.ledger import LabelChange, read_ledger
from rework.registration.rules import find_registration
from rework.scoring.result_format import Results
from rework.scoring.scorers import SCORERS
from rework.scoring.sessions.cost import cost_of
from rework.scoring.sessions.cuts import cut_sessions
from rework.scoring.sessions.power import labels_needed
from rework.scoring.sessions.result import format_results, results_of
from rework.scoring.sessions.values import score_study
from rework.store.labels.files import save_labels
from rework.store.labels.label import Label
from rework.study import Study


def invent(folder, number, label, *, reloads=False, prompts=3, rejects=False, **answer):
    """A session whose first hand-over is step 22, at 100 tokens and about 10 seconds a step."""
    start = f"2026-0{1 + number % 2}-05T09:00:00Z"
    log = InventedLog(f"s{number:02}", cwd=f"/secret/app{number % 3}", start=start)
    log.prompt("Add a cart").edit("cart.py")
    for n in range(20):
        log.read("same.py" if reloads else f"file{n}.py")
    if rejects:
        log.rejected_edit("cart.py", "No, undo that")
    else:
        log.say("Done. " * (2000 if number == 0 else 1)).prompt("Look again")
    discovery_line = log.line
    for _ in range(20):
        log.call("mcp__secret__lookup", {})
    for _ in range(prompts - 2):
        log.prompt("Go on").say("Done.")
    log.save(folder / f"person{number % 2}")
    if label == "rework":
        episode = {"kind": "defect", "size": "minor", "cause_line": 1}
        answer = episode | {"discovery_line": discovery_line} | answer
    return Label(log.session_id, label, labelled_by="model-a", **answer)


@pytest.fixture(scope="module")
def study(tmp_path_factory, rework):
    """Reloads precede 5 of 7 rework sessions, one with an earlier cause, and 2 of 12 normal."""
    root = tmp_path_factory.mktemp("results")
    logs = root / "logs"
    labels = [
        *(invent(logs, n, "rework", reloads=True) for n in range(4)),
        invent(logs, 4, "rework", reloads=True, cause_line=None, cause_is_earlier=True),
        invent(logs, 5, "rework", kind="direction", size="major"),
        invent(logs, 6, "rework", rejects=True),
        *(invent(logs, n, "normal", reloads=n < 9) for n in range(7, 19)),
        invent(logs, 19, "normal", prompts=2),
        invent(logs, 20, "unsure"),
    ]
    invent(logs, 21, None)
    rework("init", root / "study")
    with chdir(root / "study"):
        rework("ingest", logs / "person0", logs / "person1")
        save_labels(Study.find(), labels)
        shutil.copytree(root / "study", root / "draft")
        rework("freeze")
        return Study.find()


@pytest.fixture(scope="module")
def scoring(study):
    return score_study(study, find_registration(study))


@pytest.fixture(scope="module")
def results(scoring):
    return results_of(scoring)


@pytest.fixture
def score(rework, monkeypatch):
    """What `rework score` prints of a scoring that is at hand."""

    def run(scoring, *options):
        monkeypatch.chdir(scoring.study.root)
        scorer = replace(SCORERS["session"], score=lambda *_: scoring)
        monkeypatch.setitem(SCORERS, "session", scorer)
        return rework("score", *options).stdout

    return run


def named(results, name):
    return next(metric for metric in results["metrics"] if metric["name"] == name)


def fraction(share):
    return share["count"], share["of"]


def test_the_results_have_their_declared_shape_and_nothing_private(results):
    text = format_results(results)
    assert msgspec.json.decode(text, type=Results) == results
    assert "secret" not in text
    assert "person0" not in text


def test_a_rules_figures(results):
    rule = named(results, "reload_rate")
    assert (rule["decision"], rule["verdict"]) == ("accepted", "inconclusive")
    assert rule["fragility"]["decision"] == 1
    assert (fraction(rule["caught"]), fraction(rule["false_alerts"])) == ((4, 7), (2, 12))
    assert fraction(rule["caught_before_cause"]) == (0, 7)
    assert fraction(rule["precision"]) == (4, 6)
    assert rule["outcomes"]["rework"] == {"early": 5, "late": 0, "silent": 2, "not_computable": 0}
    assert rule["lead"]["median"] == 11  # From the tenth read, at step 11, to step 22.
    assert rule["controls"]["same_step"]["cases"] == 6
    assert rule["controls"]["p_holm"] == pytest.approx(3 * rule["controls"]["same_step"]["p"])
    assert [row["name"] for row in rule["by_contributor"]] == ["contributor 1", "contributor 2"]


@pytest.mark.parametrize(
    "subgroup, caught, false_alerts",
    [
        ("defect", (4, 6), (2, 12)),
        ("major", (0, 1), (2, 12)),
        ("without_earlier_cause", (4, 6), (2, 12)),
        ("earlier_cause", (1, 1), (2, 12)),
        ("sensitivity", (4, 7), (2, 13)),
        ("unseen", (4, 7), (2, 12)),
        ("declared_scope", (0, 0), (0, 0)),
    ],
)
def test_subgroups(results, subgroup, caught, false_alerts):
    found = named(results, "reload_rate")["subgroups"][subgroup]
    assert (fraction(found["caught"]), fraction(found["false_alerts"])) == (caught, false_alerts)


def test_a_rule_that_never_had_a_score(results):
    rule = named(results, "tokens_per_progress")
    assert (rule["decision"], fraction(rule["ceiling"])) == ("not accepted", (0, 7))
    assert sum(rule["not_computable_reasons"].values()) == 19
    assert rule["precision"]["share"] is rule["lead"]["median"] is None
    assert rule["controls"]["same_step"]["p"] == 1


def test_the_funnel_adds_up(results):
    funnel = results["funnel"]
    assert [funnel[stage] for stage in ("found", "eligible", "labelled", "scored")] == [
        22,
        21,
        20,
        19,
    ]
    assert (funnel["ineligible"]["too few prompts"], funnel["unsure"], funnel["unlabelled"]) == (
        1,
        1,
        1,
    )


def test_a_step_that_the_discovery_interrupts_is_cut_off(scoring):
    sample = cut_sessions(scoring)
    cuts = dict(sample.sessions.select("session_id", "cut_step").iter_rows())
    assert (cuts["s05"], cuts["s06"], cuts["s07"]) == (22, 21, None)
    assert sample.hand_overs.filter(session_id="s05")["step"].to_list() == [22]


def test_cost_needs_no_freeze(study, results):
    draft = Study.find(study.root.parent / "draft")
    cost = cost_of(score_study(draft, find_registration(draft)))
    assert cost == results["cost"]
    overall = cost["overall"]
    assert (fraction(overall["rework"]), cost["without_span"]) == ((7, 19), 1)
    assert (overall["steps"]["total"], overall["tokens"]["median"]) == (6 * 22, 2200)
    assert overall["active_minutes"]["median"] == pytest.approx(3.5, abs=0.1)
    assert (overall["unreliable_tokens"], cost["reliable_tokens"]["sessions"]) == (1, 5)
    assert "1 of 6" in cost["token_warning"]
    assert [group["name"] for group in cost["by_month"]] == ["2026-01", "2026-02"]
    assert sum(group["steps"]["total"] for group in cost["by_project"]) == 6 * 22
    assert {"tool": "custom", "calls": 440, "failed": 0, "sessions": 22} in cost["tools"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_source_can_say_that_a_log_may_end_early(scoring, tmp_path, encoding):
    copy = Study(shutil.copytree(scoring.study.root, tmp_path / "copy"))
    # The log of s19 shows by itself that it ends in the middle of a turn.
    sheet = "session_id,source,may_end_early\r\ns00,a,TRUE\r\ns01,a,false\r\ngone,a,yes\r\n"
    (copy.data / "sources.csv").write_bytes(sheet.encode(encoding))
    sessions = cut_sessions(replace(scoring, study=copy)).sessions
    assert sessions.filter("may_end_early")["session_id"].to_list() == ["s00", "s19"]
    (copy.data / "sources.csv").write_bytes(sheet.replace("yes", "perhaps").encode(encoding))
    with pytest.raises(ReworkError, match="row 4: set may_end_early"):
        cut_sessions(replace(scoring, study=copy))


@pytest.mark.parametrize("kept", [["s07"], ["s00", "s01"], ["s00", "s02", "s08", "s10", "s12"]])
def test_tiny_cohorts_are_too_few_and_never_nan(scoring, kept):
    is_kept = pl.col("session_id").is_in(pl.Series(kept, dtype=pl.String).implode())
    frames = {
        name: getattr(scoring, name).filter(is_kept) for name in ("sessions", "scores", "outcomes")
    }
    results = json.loads(format_results(results_of(replace(scoring, comparators=(), **frames))))
    assert (results["decision"], results["verdict"]) == ("too few", "inconclusive")
    assert sum(results["cohorts"].values()) == len(kept)


def test_score_gives_the_contract_and_the_figures_of_the_results(scoring, results, score):
    summary = json.loads(score(scoring, "--json"))
    assert (summary["status"], summary["cohorts"]) == ("confirmatory", {"rework": 7, "normal": 12})
    assert summary["labels"]["description"] == "model-labelled"
    fields = ("name", "caught", "false_alerts", "computable", "accepted")
    assert [tuple(metric[field] for field in fields) for metric in summary["metrics"]] == [
        ("contact_scope", 0, 0, 0, False),
        ("tokens_per_progress", 0, 0, 0, False),
        ("reload_rate", 4, 2, 19, True),
    ]
    assert not any("accepted" in comparator for comparator in summary["comparators"])
    for family in ("metrics", "comparators"):
        assert [(one["p_holm"], one["clock_caught"]) for one in summary[family]] == [
            (one["controls"]["p_holm"], one["against_clock"]["clock"]["caught"]["count"])
            for one in results[family]
        ]


def test_the_table_discloses_what_leaves_a_result_confirmatory(scoring, score):
    changes = (LabelChange("s00", "normal", "rework"),)
    standing = replace(scoring.standing, explored_sessions=3, label_changes=changes)
    table = score(replace(scoring, standing=standing, comparators=()))
    assert "confirmatory.\n  - Sessions shown under rules that no seal covers: 3." in table
    assert "Labels changed after their first scoring: 1." in table


def test_status_projects_the_shares_once_they_were_shown(scoring, rework):
    ledger = read_ledger(scoring.study)
    with chdir(scoring.study.root):
        status = rework("status").stdout
    assert str(labels_needed(scoring.registration, scoring.sessions, scoring.outcomes)) in status
    assert "so far" in status
    assert read_ledger(scoring.study) == ledger


def test_a_draft_is_scored_only_when_asked_and_says_so(study, rework, tmp_path):
    with chdir(shutil.copytree(study.root.parent / "draft", tmp_path / "draft")):
        refusal = rework("score", fails=True)
        assert (refusal.stdout, refusal.stderr.count("\n")) == ("", 1)
        assert "rework freeze" in refusal.stderr
        table = rework("score", "--exploratory").stdout
    assert "This result is exploratory." in table
    assert "4/7 [18-90%]" in table


def test_an_empty_study_says_what_is_missing(rework):
    rework("init", "empty")
    with chdir("empty"):
        assert "needs 5 rework and 10 normal" in rework("score", "--exploratory").stdout


@pytest.mark.slow
def test_a_bundle_on_one_thread_gives_the_same_bytes(
    study, results, rework, rework_process, tmp_path
):
    with chdir(study.root):
        rework("export", tmp_path / "bundle.zip")
    rework("init", "pool")
    with chdir("pool"):
        rework("ingest", tmp_path / "bundle.zip")
        options = ("--full", "--registration", study.registrations / "01-replication")
        pooled = rework_process("score", *options, POLARS_MAX_THREADS="1", PYTHONHASHSEED="7")
    assert pooled.stdout.decode() == format_results(results)
