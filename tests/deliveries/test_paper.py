"""A registration on deliveries in the paper, and a corpus that is added with no code."""

import json
import shutil

import pytest

from rework.reporting import site
from rework.store.labels.files import read_labels, save_labels
from rework.study import SETTINGS
from tests.reporting.studies import pages_of, rows_of

pytestmark = pytest.mark.slow


@pytest.fixture
def paper(study, rework, monkeypatch):
    """Runs the study without its notebooks."""
    shutil.rmtree(study.notebooks)
    monkeypatch.setattr(site, "_rule_notebooks", lambda *_: [])
    rework("freeze", "03")

    def run():
        rework("run")
        return pages_of(study)["index.html"]

    return run


def test_a_frozen_one_has_its_result_its_plan_and_its_json(study, paper, rework):
    assert "leave the option out" in rework("run", "--registration", "03", fails=True).stderr
    page = paper()
    assert "03-advice" in page.select_one(".earned").text and page.select("#trail-03-advice")
    assert page.nav.find("a", href="plan-03-advice.html") and "plan-03-advice.html" in pages_of(
        study
    )
    scored = json.loads(rework("score", "--json", "--registration", "03").stdout)
    reported = json.loads((study.reports / "results-03-advice.json").read_bytes())
    assert reported["hypotheses"] == scored["hypotheses"]
    expected = rows_of(page.select_one("#hypotheses ~ figure table")).values()
    assert sorted(row["Verdict"] for row in expected) == sorted(
        one["verdict"] for one in scored["hypotheses"]
    )


def test_an_amendment_that_lowers_its_criterion_is_in_the_trail(study, paper, rework):
    paper()
    rules = study.registrations / "03-advice" / "rules.toml"
    lowered = rules.read_text(encoding="utf-8").replace("above = 0.5", "above = 0.1")
    rules.write_text(lowered, encoding="utf-8")
    rework("amend", "03", "--what", "A lower bar", "--why", "To pass", "--results-seen")

    page = paper()

    assert "A lower bar" in page.select_one("#trail-03-advice .amendment").text
    assert not page.select(".earned") and page.select(".opening a[href$='#trail-03-advice']")


def test_with_too_few_it_says_what_is_missing_and_confirms_nothing(study, paper, rework):
    labels = list(read_labels(study).values())
    (study.data / "labels.csv").unlink()
    save_labels(study, labels[:2])

    opening = paper().select_one(".opening")

    assert opening.select(".answer strong")[-1].text.startswith("Too few")
    assert opening.select("#circumstances ~ .missing li") and not opening.select(".earned")
    assert "result is confirmatory" not in rework("score", "--registration", "03").stdout


def test_a_corpus_is_reported_once_its_folder_holds_a_record(study, paper, rework):
    rework("score", "--registration", "03")
    for corpus in ("01-old", "02-new"):
        shutil.copytree(study.tables, study.data / corpus / "tables")
        shutil.copy(study.data / "labels.csv", study.data / corpus)
    (study.root / SETTINGS).write_text('format = 1\ncorpus = "01-old"\n', encoding="utf-8")
    assert "Registered and untested." in paper().text

    study.records.rename(study.data / "02-new" / "records")

    assert "02-new" in paper().select_one("#hypotheses + h3").text
    (listed,) = json.loads((study.reports / "readings.json").read_bytes())
    assert (listed["results"], listed["corpus"]) == ("results-02-new-03-advice.json", "02-new")
    assert "gives the same figures" in rework("verify", "--recompute").stdout
