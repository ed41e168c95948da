"""A result, once earned, is a record: nothing that comes later changes or demotes it."""

import json
import shutil
from dataclasses import replace

import polars as pl
import pytest

from rework.registration.ledger import LEDGER, enter_look, read_ledger
from rework.registration.records import RECORD, faults_of, result_records, why_not_computable
from rework.scoring.sessions import values
from rework.store.labels.files import read_labels, remove_labels, save_labels
from tests.registration.acts import git

FIRST = "01-replication"


@pytest.fixture
def study(released, monkeypatch):
    """As the first release scored it, with one registration, and no comparator to wait for."""
    monkeypatch.setattr(values, "comparator_metrics", lambda registration: [])
    shutil.rmtree(released.registrations / "02-new-rules")
    return released


@pytest.fixture
def score(rework):
    return lambda: json.loads(rework("score", "--json").stdout)


def relabel(study, **fields):
    label = next(one for one in read_labels(study).values() if one.label == "rework")
    save_labels(study, [replace(label, **fields)])


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_record_names_what_gave_it_and_is_made_once(study, score):
    result = score()
    kept = files_of(study.records)
    (record,) = result_records(study)
    assert (record.result["status"], record.result["metrics"]) == (
        "confirmatory",
        result["metrics"],
    )
    assert "metrics/reload_rate.sql" in record.rules.files and "steps" in record.relations
    assert "events.parquet" in record.rows.files and list(record.labels) == ["labels.csv"]
    assert record.normalizers == (2,) and "duckdb" in record.versions
    assert score() == result and result["recorded_results"] == []
    assert files_of(study.records) == kept


def test_a_dry_run_makes_no_record(study, rework):
    rework("forget", "--dry-run", "invented-00")
    assert not study.records.exists()


def test_a_lesson_reads_no_log_before_the_results_have_their_records(study, rework):
    rework("lesson", "list")
    assert [record.normalizers for record in result_records(study)] == [(2,)]


def test_a_look_at_a_records_rows_outlasts_a_checkout_of_the_ledger(study, score):
    score()
    enter_look(result_records(study)[0].opened(study), "idea", "select 1", ["invented-00"])
    git(study, "checkout", "--", LEDGER.as_posix())
    assert read_ledger(study)[-1].registration == "(idea)"


def test_new_labels_give_a_new_record_beside_the_first(study, score):
    first = score()
    remove_labels(study, ["invented-00"])
    second = score()
    assert sum(second["cohorts"].values()) == sum(first["cohorts"].values()) - 1
    (earlier,) = second["recorded_results"]
    assert (earlier["status"], earlier["metrics"]) == ("confirmatory", first["metrics"])
    assert [record.number for record in result_records(study)] == [1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("has_reports", [True, False], ids=["run", "score"])
def test_a_new_reader_goes_beside_what_the_first_release_earned(
    study, rework, score, next_normalizer, has_reports
):
    earned = json.loads((study.reports / "results.json").read_bytes())
    if not has_reports:
        shutil.rmtree(study.reports)
        shutil.rmtree(study.tables)
    rework("ingest", "--rebuild", "--workers", "1")
    result = score()
    assert (result["status"], result["cohorts"]) == ("confirmatory", earned["cohorts"])
    assert result["normalizer_notes"] == []
    assert result["later_reading"]["normalizers"] == [next_normalizer]
    assert [record.normalizers for record in result_records(study)] == [(2,)]
    assert "A later reading" in rework("score").stdout


def test_labels_changed_since_the_first_release_scored_come_back_from_the_ledger(study, score):
    then = {id: label.judgement for id, label in read_labels(study).items()}
    relabel(study, discovery_line=2, cause_line=1, rework_lines=())
    score()
    first = result_records(study)[0]
    assert why_not_computable(study, first) is None
    assert {id: label.judgement for id, label in read_labels(first.opened(study)).items()} == then


def test_a_result_whose_rows_are_gone_is_still_recorded(study, rework, score):
    shutil.rmtree(study.tables)
    score()
    assert result_records(study)[0].result["status"] == "confirmatory"
    assert "were not kept" in rework("verify").stdout


@pytest.mark.slow
def test_a_clone_computes_it_again_even_after_an_amendment_and_a_move(study, rework, score):
    earned = score()
    rules = study.registrations / FIRST / "rules.toml"
    rules.write_text(rules.read_text("utf-8").replace("threshold = ", "threshold = 99"), "utf-8")
    rework("amend", "--what", "Thresholds", "--why", "To see")
    git(study, "mv", rules.parent, study.registrations / "01-renamed")
    git(study, "commit", "--message", "Rename")
    amended = score()
    assert amended["status"] == "exploratory" and amended["metrics"] != earned["metrics"]
    assert amended["recorded_results"][0]["status"] == "confirmatory"
    shutil.rmtree(study.private)
    assert rework("verify", "--recompute").stdout.count("gives the same figures") == 2


def test_forgetting_empties_the_copies_and_leaves_the_record(study, rework, score):
    score()
    (record,) = result_records(study)
    rework("forget", "invented-00")
    assert result_records(study) == [record]
    for path, content in files_of(study.records).items():
        text = pl.read_parquet(path).write_ndjson() if path.suffix == ".parquet" else str(content)
        assert "invented-00" not in text
    assert "were forgotten since" in rework("verify", "--recompute").stdout
    assert score()["recorded_results"][0]["cohorts"] == record.result["cohorts"]


def test_a_stash_does_not_reopen_the_rows_of_a_session_that_had_no_label(study, rework, score):
    remove_labels(study, ["invented-00"])
    score()
    git(study, "add", "data")
    git(study, "commit", "--message", "Score")
    rework("forget", "invented-00")
    git(study, "stash", "--include-untracked")
    assert "forgotten" in why_not_computable(study, result_records(study)[-1])


def test_verify_finds_a_record_that_was_changed_or_removed(study, rework, score):
    score()
    git(study, "add", "data")
    git(study, "commit", "--message", "Score")
    (record,) = result_records(study)
    kept = record.opened(study)
    for path, old, new in [
        (kept.data / RECORD, b'"confirmatory"', b'"exploratory"'),
        (kept.data / "labels.csv", b"normal", b"unsure"),
        (kept.tables / "events.parquet", b"PAR1", b"PAR2"),
    ]:
        content = path.read_bytes()
        path.write_bytes(content.replace(old, new))
        assert "was changed" in rework("verify", fails=True).stderr
        path.write_bytes(content if path.suffix == ".parquet" else content.replace(b"\n", b"\r\n"))
        assert faults_of(study) == []
    git(study, "rm", "-rf", kept.data)
    git(study, "commit", "--message", "Hide it")
    assert "was removed" in rework("verify", fails=True).stderr
