"""The repository as a published study: its README, its docs and its data."""

import csv
import json
import re
from pathlib import Path

import pytest

from rework.reporting.wording import percent
from rework.study import Study

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def told(share, noun):
    return f"{share['count']} of {share['of']} {noun} ({percent(share['share'])})"


def test_the_readme_gives_the_published_results():
    results = json.loads(read("reports/results.json"))
    rules, comparators, cost = results["metrics"], results["comparators"], results["cost"]
    best = max(rules, key=lambda rule: rule["caught"]["count"])
    candidates = read("preregistration/02-new-rules/candidates.csv").splitlines()[1:]
    phrases = [
        f"On {sum(results['cohorts'].values())} public sessions",
        f"of {results['contributors']} contributors, none of {len(rules)} rules met",
        told(best["caught"], "rework sessions"),
        f"over {percent(results['criterion']['caught_above'])} was needed",
        told(best["false_alerts"], "normal ones"),
        f"The result is {results['status']}",
        f"they are {results['labels']['description']}",
        told(cost["overall"]["rework"], "sessions"),
        f"a median of {cost['overall']['steps']['median']:g} steps",
        f"None of {len(comparators)} rules that other tools publish",
        f"A search of {len(candidates)} candidates",
    ]
    readme = " ".join(read("README.md").split())
    assert [phrase for phrase in phrases if phrase not in readme] == []
    assert {rule["decision"] for rule in rules + comparators} == {"not accepted"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", read(page)):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", read(linked).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


@pytest.mark.parametrize("corpus", Study.find(ROOT).corpora, ids=lambda study: study.corpus)
def test_the_tables_are_small_and_every_source_has_its_credit(corpus):
    assert sum(file.stat().st_size for file in corpus.tables.iterdir()) <= 10_000_000
    sources = list(csv.DictReader(read(corpus.data / "sources.csv").splitlines()))
    labels = list(csv.DictReader(read(corpus.data / "labels.csv").splitlines()))
    assert {label["session_id"] for label in labels} <= {row["session_id"] for row in sources}
    assert all(row["repository"] in read(corpus.data / "CREDITS.md") for row in sources)
