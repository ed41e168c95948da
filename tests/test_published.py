"""The repository as a published study: its README, its docs and its data."""

import csv
import json
import re
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from rework.registration.records import faults_of, result_records
from rework.reporting.wording import percent
from rework.study import Study

ROOT = Path(__file__).parent.parent
CORPORA = Study.find(ROOT).corpora
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def told(share, noun):
    return f"{share['count']} of {share['of']} {noun} ({percent(share['share'])})"


def results_in(*names):
    return [json.loads(read(f"reports/{name}.json")) for name in names]


def best_of(rules):
    return max(rules, key=lambda rule: rule["caught"]["count"])


def test_the_readme_gives_the_published_results():
    first, second, before = results_in(
        "results", "results-02-new-rules", "results-01-exploration-01-replication"
    )
    rules, comparators, cost = (
        first["metrics"] + second["metrics"],
        first["comparators"],
        first["cost"],
    )
    candidates = read("preregistration/02-new-rules/candidates.csv").splitlines()[1:]
    phrases = [
        f"On {sum(first['cohorts'].values())} public sessions",
        f"of {first['contributors']} contributors, none of {len(rules)} rules met",
        told(best_of(rules)["caught"], "rework sessions"),
        f"over {percent(first['criterion']['caught_above'])} was needed",
        told(best_of(rules)["false_alerts"], "normal ones"),
        *(f"The result is {results['status']}" for results in (first, second)),
        f"the sessions are {first['labels']['description']}",
        told(cost["overall"]["rework"], "sessions"),
        f"a median of {cost['overall']['steps']['median']:g} steps",
        f"None of {len(comparators)} rules that other tools publish",
        f"used {sum(before['cohorts'].values())} sessions",
        told(best_of(before["metrics"])["caught"], "rework sessions"),
        f"A search of {len(candidates)} candidates",
    ]
    readme = " ".join(read("README.md").split())
    assert [phrase for phrase in phrases if phrase not in readme] == []
    assert {rule["decision"] for rule in rules + comparators} == {"not accepted"}
    for controls in (rule["controls"] for rule in second["metrics"]):
        assert controls["passed"] and controls["same_hand_over"]["p"] > second["alpha"]


@pytest.mark.parametrize("corpus", CORPORA, ids=lambda study: study.corpus)
def test_the_reports_give_each_recorded_result(corpus):
    reported = {}
    for one in json.loads(read("reports/readings.json")):
        reported[one["record"]] = json.loads(read(f"reports/{one['results']}"))
        reported |= {earlier["record"]: earlier for earlier in one["recorded_results"]}
    records = result_records(corpus)
    assert records and faults_of(corpus) == []
    for record in records:
        results = reported[record.name]
        assert results["status"] == record.result["status"]
        assert results["cohorts"] == record.result["cohorts"]


def test_the_paper_sets_the_second_plan_beside_what_happened():
    paper = " ".join(BeautifulSoup(read("reports/index.html"), "html.parser").text.split())
    for words in (
        "to catch 31% with 17% false alerts; here it caught 38% with 29%",
        "none of them does so against controls at the same hand-over",
        "The exploration that came before",
        "is 53 of 99 (54%), but the reachable part is 47 of 99 (47%)",
    ):
        assert words in paper


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", read(page)):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", read(linked).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


@pytest.mark.parametrize("corpus", CORPORA, ids=lambda study: study.corpus)
def test_the_tables_are_small_and_every_source_has_its_credit(corpus):
    assert sum(file.stat().st_size for file in corpus.tables.iterdir()) <= 10_000_000
    sources = list(csv.DictReader(read(corpus.data / "sources.csv").splitlines()))
    labels = list(csv.DictReader(read(corpus.data / "labels.csv").splitlines()))
    assert {label["session_id"] for label in labels} <= {row["session_id"] for row in sources}
    assert all(row["repository"] in read(corpus.data / "CREDITS.md") for row in sources)
