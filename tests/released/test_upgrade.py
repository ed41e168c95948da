"""What the first release stored opens, scores the same, and stays confirmatory."""

import json
import shutil
from pathlib import Path

import pytest

from rework.registration.ledger import LEDGER, read_ledger
from rework.registration.trail import read_trail
from rework.store.ingest import ingest
from rework.store.labels.files import read_labels, read_notes
from tests.registration.acts import git

BUNDLE = Path(__file__).with_name("bundle.zip")
RESULTS = {"01-replication": "results.json", "02-new-rules": "results-02-new-rules.json"}


def as_released(study, name):
    results = json.loads(git(study, "show", f"HEAD:reports/{RESULTS[name]}"))
    counts = {
        rule["name"]: (rule["caught"]["count"], rule["false_alerts"]["count"], rule["decision"])
        for rule in results["metrics"]
    }
    assert results["status"] == "confirmatory"
    return results["status"], results["cohorts"], counts


def as_scored(result):
    summary = json.loads(result.stdout)
    counts = {
        rule["name"]: (rule["caught"], rule["false_alerts"], rule["decision"])
        for rule in summary["metrics"]
    }
    return summary["status"], summary["cohorts"], counts


def test_the_study_opens_whole_and_its_seals_keep_their_fingerprints(released, rework):
    assert "could not check" not in rework("verify").stdout
    assert len(read_labels(released)) == 18
    assert read_notes(released) == {"invented-00": "An invented note"}
    assert {entry.registration: entry.seal for entry in read_ledger(released)} == {
        name: read_trail(released, released.registrations / name).fingerprint for name in RESULTS
    }


@pytest.mark.parametrize("name", RESULTS)
def test_it_scores_the_same(released, rework, name):
    scored = rework("score", "--json", "--registration", name)
    assert as_scored(scored) == as_released(released, name)


def test_a_new_normalizer_is_disclosed_and_demotes_nothing(released, rework, next_normalizer):
    assert ingest(released, rebuild=True, workers=1).redone == 18
    assert "sealed with normalizer 2" in rework("verify").stdout
    scored = rework("score", "--json")
    assert as_scored(scored) == as_released(released, "01-replication")
    assert json.loads(scored.stdout)["later_reading"]["normalizers"] == [next_normalizer]


def test_what_was_frozen_and_not_scored_is_confirmatory_later(released, rework, next_normalizer):
    expected = as_released(released, "02-new-rules")
    git(released, "reset", "--hard", "HEAD~")
    (released.private / LEDGER.name).unlink()
    assert read_ledger(released) == []
    ingest(released, rebuild=True, workers=1)
    scored = rework("score", "--json", "--registration", "02")
    assert as_scored(scored) == expected
    assert "sealed with version 2" in scored.output


def test_a_clone_scores_the_same_from_its_tables(released, rework):
    shutil.rmtree(released.private)
    assert as_scored(rework("score", "--json")) == as_released(released, "01-replication")


def test_the_bundle_scores_the_same_under_drafts_for_an_earlier_normalizer(
    released, rework, next_normalizer, tmp_path, monkeypatch
):
    rework("init", tmp_path / "pool")
    monkeypatch.chdir(tmp_path / "pool")
    assert "written for normalizer 2" in rework("freeze").stdout
    rework("ingest", BUNDLE)
    assert as_scored(rework("score", "--json")) == as_released(released, "01-replication")


@pytest.mark.slow
def test_its_notebooks_still_run(released, rework):
    assert "03-contact-scope.ipynb" in rework("run").stderr
    assert git(released, "status", "--porcelain", "preregistration") == ""
    for notebook in released.notebooks.glob("*.ipynb"):
        page = released.reports / f"{notebook.stem}.html"
        assert page.exists() == (notebook.stem not in ("02-labeling", "08-exploration", "any-rule"))
    assert "confirmatory" in (released.reports / "06-verdict.html").read_text("utf-8").lower()
    assert json.loads((released.reports / "results.json").read_bytes())["status"] == "confirmatory"
