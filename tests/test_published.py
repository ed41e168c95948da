"""The repository as a published study: its README, its docs and its data."""

import csv
import json
from pathlib import Path

import pytest

from rework.registration.records import faults_of, result_records
from rework.study import Study
from tests.reporting.studies import broken_links, pages_of, rows_of

ROOT = Path(__file__).parent.parent
CORPORA = Study.find(ROOT).corpora


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def size_of(results):
    return sum(results["cohorts"].values())


def bounds_of(difference):
    return f"{100 * difference['low']:.1f} to {100 * difference['high']:.1f}"


def results_in(*names):
    return [json.loads(read(f"reports/{name}.json")) for name in names]


def best_of(rules):
    return max(rules, key=lambda rule: rule["caught"]["count"])


def test_the_readme_gives_the_published_results():
    first, second, third, again, advice = results_in(
        "results", "results-02-new-rules", "results-03-advice-01-replication",
        "results-03-advice-02-new-rules", "results-03-advice-03-advice",
    )  # fmt: skip
    tested = {one["name"]: one for one in advice["hypotheses"]}
    context, after = tested["large_context"], tested["last_was_redone"]
    by_contributor = context["checks"]["clustered_by_contributor"]
    figures = [
        f"{size_of(first) + size_of(third)} sessions",
        f"{size_of(advice):,} deliveries",
        *("{count} of {of}".format(**best_of(one["metrics"])["caught"]) for one in (second, again)),
        *(f"{100 * one['estimate']:.1f} points" for one in (context, after)),
        *(bounds_of(one) for one in (context, after, by_contributor)),
        advice["labels"]["description"],
    ]
    readme = " ".join(read("README.md").split()).replace("−", "-").replace("+", "")
    assert [figure for figure in figures if figure not in readme] == []
    for results in (first, second, third, again, advice):
        assert (results["status"], results["decision"]) == ("confirmatory", "not accepted")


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


@pytest.fixture(scope="module")
def pages():
    return pages_of(Study.find(ROOT))


def test_the_first_screen_gives_both_answers_and_each_figure_is_on_the_page_it_links(pages):
    opening = pages["index.html"].select_one(".opening")
    assert len(opening.select(".answer")) == len(opening.select(".earned")) == 2
    assert "611" in opening.text and "model-labelled" in opening.text
    links = {link.text.partition(" (")[0]: link["href"] for link in opening("a")}
    for figure in ("34 of 90", "40 of 130", "+9.2 points", "+14.5 points"):
        assert figure.strip("+").removesuffix(" points") in pages[links[figure]].main.text


def test_the_paper_sets_each_plan_beside_what_happened(pages):
    paper = pages["index.html"]
    context = rows_of(paper.select_one("#hypotheses ~ figure table"))["A context over 100k"]
    assert "+3" in context["The plan expected"] and context["What happened"].startswith("+9.2")
    expected = paper.select_one("#rules").find_next("th", string="Expected to catch")
    risk = rows_of(expected.find_parent("table"))["Risk while working"]
    assert (risk["Expected to catch"][:3], risk["Caught"][:3]) == ("31%", "38%")
    assert len(paper.select("[id^=trail-]")) == len(paper.select(".later")) == 3


def test_no_link_of_the_reports_is_broken(pages):
    assert [link for name in pages for link in broken_links(ROOT / "reports", name, pages)] == []


@pytest.mark.parametrize("corpus", CORPORA, ids=lambda study: study.corpus)
def test_the_tables_are_small_and_every_source_has_its_credit(corpus):
    assert sum(file.stat().st_size for file in corpus.tables.iterdir()) <= 10_000_000
    sources = list(csv.DictReader(read(corpus.data / "sources.csv").splitlines()))
    labels = list(csv.DictReader(read(corpus.data / "labels.csv").splitlines()))
    assert {label["session_id"] for label in labels} <= {row["session_id"] for row in sources}
    assert all(row["repository"] in read(corpus.data / "CREDITS.md") for row in sources)
