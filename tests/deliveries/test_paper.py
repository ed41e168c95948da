"""A registration on deliveries in the paper, and a corpus that is added with no code."""

import json
import shutil

import pytest

from rework.reporting import site
from rework.study import SETTINGS
from tests.reporting.studies import pages_of

pytestmark = pytest.mark.slow


@pytest.fixture
def paper(study, rework, monkeypatch):
    """Runs the study without its notebooks."""
    shutil.rmtree(study.notebooks)
    monkeypatch.setattr(site, "_rule_notebooks", lambda *_: [])
    rework("freeze", "03")

    def run():
        assert "03-advice has its own section" in rework("run").stdout
        return pages_of(study)["index.html"]

    return run


def test_a_frozen_one_has_its_result_its_plan_and_its_json(study, paper, rework):
    assert "leave the option out" in rework("run", "--registration", "03", fails=True).stderr
    page = paper()
    assert "Claims supported: " in page.text
    assert "registered test of 03-advice" in page.select_one(".earned").text
    assert page.nav.find("a", href="plan-03-advice.html") and "plan-03-advice.html" in pages_of(
        study
    )
    scored = json.loads(rework("score", "--json", "--registration", "03").stdout)
    reported = json.loads((study.reports / "results-03-advice.json").read_bytes())
    assert reported["hypotheses"] == scored["hypotheses"]


def test_a_corpus_is_reported_once_its_folder_holds_a_record(study, paper, rework):
    rework("score", "--registration", "03")
    for corpus in ("01-old", "02-new"):
        shutil.copytree(study.tables, study.data / corpus / "tables")
        shutil.copy(study.data / "labels.csv", study.data / corpus)
    (study.root / SETTINGS).write_text('format = 1\ncorpus = "01-old"\n', encoding="utf-8")
    assert "Registered and untested." in paper().text

    study.records.rename(study.data / "02-new" / "records")

    assert "The corpus is 02-new. In 30 sessions" in paper().text
    (listed,) = json.loads((study.reports / "readings.json").read_bytes())
    assert (listed["results"], listed["corpus"]) == ("results-02-new-03-advice.json", "02-new")
    assert "gives the same figures" in rework("verify", "--recompute").stdout
