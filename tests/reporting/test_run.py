"""`rework run`, from invented logs to pages."""

import json
import re
import shutil
import subprocess
from base64 import b64decode
from contextlib import chdir
from functools import cache

import polars as pl
import pytest
from matplotlib.figure import Figure

from rework.cli import run
from rework.reporting.site import kernel_count
from rework.store.labels.files import read_labels, save_labels
from rework.study import Study
from tests.reporting.notebooks import write_notebook
from tests.reporting.studies import (
    CANARY,
    add_registration,
    broken_links,
    contents,
    make_study,
    pages_of,
    rows_of,
)

pytestmark = pytest.mark.usefixtures("one_comparator")

NOTEBOOK_PAGES = [
    "01-logs.html", "03-contact-scope.html", "04-tokens-per-progress.html", "05-reload-rate.html",
    "06-verdict.html", "07-cost.html",
]  # fmt: skip
STRAY = re.compile(r"\bnan\b|[^.] None\b|Block\(")
CREDITS = """# Credit
## Limits of the corpus
Kept <script>only</script> at a commit: see [the list](sources.csv). ![x](https://example.org/x.png)
"""


def has_stray_words(page):
    return STRAY.search("".join(one.text for one in page.select("main > :not(.source)")))


@pytest.fixture(scope="module")
def reported(frozen, copy_of, rework, run_here):
    """Frozen, with a second registration that has seen every session, and a third in draft."""
    study = copy_of(frozen)
    seen = [f"s{n:02}" for n in range(100)]
    add_registration(study, "02-second", seen=seen)
    add_registration(study, "03-third")
    (study.data / "CREDITS.md").write_text(CREDITS, encoding="utf-16")
    labeling = study.notebooks / "02-labeling.ipynb"
    shutil.copy(labeling, study.notebooks / "renamed.ipynb")
    write_notebook(study.notebooks / "marked.ipynb", "1 / 0", rework={"private": True})
    write_notebook(study.notebooks / "pasted.ipynb", "from rework.labeling import x")
    write_notebook(study.notebooks / "My Labelling copy.ipynb", "1 / 0")
    with chdir(study.root):
        rework("freeze", "02")
    (study.root.parent / "said.txt").write_text(run_here(study, draws=True).stdout, "utf-8")
    return study


@pytest.fixture(scope="module")
def pages(reported):
    return pages_of(reported)


def test_every_public_notebook_and_frozen_rule_has_a_page_and_nothing_else_does(pages):
    assert list(pages) == [
        *NOTEBOOK_PAGES, "index.html", "plan-01-replication.html", "plan-02-second.html",
        "rule-02-second-rereads.html",
    ]  # fmt: skip


def test_the_paper_opens_with_both_questions_and_links_each_figure_to_its_page(pages):
    opening = pages["index.html"].select_one(".opening")
    assert [one.text for one in opening.select(".answer strong")] == ["Possibly.", "Not asked."]
    assert "model-labelled" in opening.select_one(".lede").text and opening.select(".earned")
    links = {link.text: link["href"] for link in opening("a")}
    assert links["5 of 6 (83%)"] == links["1 of 12 (8%)"] == "05-reload-rate.html"
    assert "Reload rate: caught 5/6, false alerts 1/12" in pages["index.html"].img["alt"]


def test_the_results_file_is_what_the_score_command_gives(reported, rework):
    with chdir(reported.root):
        scored = rework("score", "--full").stdout
    assert (reported.reports / "results.json").read_text(encoding="utf-8") == scored
    assert "model-labelled" in (reported.reports / "answer.svg").read_text(encoding="utf-8")


def test_run_and_score_say_the_same_of_sessions_that_were_all_seen(reported, pages, rework):
    rule = pages["rule-02-second-rereads.html"]
    assert rule.h1.text == "Rereads <b>"
    assert "5 of 6 rework sessions" in rule.main.text
    assert "still untested" in rule.select_one(".status").text and not rule.select(".earned")
    with chdir(reported.root):
        scored = rework("score", "--registration", "02").stdout
    ran = (reported.root.parent / "said.txt").read_text(encoding="utf-8")
    for words in ("02-second: accepted; inconclusive by the intervals.", "still untested"):
        assert words in scored and words in ran
    assert "03-third" in pages["index.html"].select_one(".drafts").text
    second = json.loads((reported.reports / "results-02-second.json").read_bytes())
    assert second["status"] == "exploratory"


def test_the_green_mark_follows_a_registered_result_and_tops_no_page(pages):
    marked = {name for name, page in pages.items() if page.select(".earned")}
    assert {"index.html", "05-reload-rate.html"} <= marked
    statuses = pages["06-verdict.html"].select_one(".answer + p").text
    assert "01-replication is confirmatory" in statuses and "02-second is exploratory" in statuses
    assert marked.isdisjoint({"01-logs.html", "07-cost.html", "plan-01-replication.html"})
    for name in marked:
        assert all(mark.find_previous(class_="answer") for mark in pages[name].select(".earned"))


def test_the_menu_has_each_registrations_plan_and_rules(pages):
    _, first, second = (row.get_text("|", strip=True) for row in pages["07-cost.html"].nav("div"))
    assert first.startswith("01-replication|Plan|") and first.endswith("|Reload rate")
    assert second == "02-second|Plan|Rereads <b>"


def test_a_copied_plan_says_whose_story_it_tells(pages):
    assert pages["plan-01-replication.html"].select(".borrowed")
    assert not pages["plan-02-second.html"].select(".borrowed")


def test_credit_and_limits_come_from_the_studys_own_file(pages):
    limits = pages["index.html"].find("h3", string="Limits of the corpus").find_next("p")
    assert limits.text == "Kept <script>only</script> at a commit: see the list. x"
    assert not limits.find_all()


def test_pages_are_self_contained_and_say_how_far_to_trust_them(reported, pages):
    for name, page in pages.items():
        assert name.startswith("plan-") or "model-labelled" in page.select_one(".status").text
        assert not page.select("script, iframe, link[rel=stylesheet]")
        assert all(image["src"].startswith("data:") and image["alt"] for image in page("img"))
        assert broken_links(reported.reports, name, pages) == []
        assert not has_stray_words(page)


def readable(path):
    """A file's text, with its tables and embedded figures unpacked."""
    if path.suffix == ".parquet":
        return pl.read_parquet(path).write_ndjson()
    text = path.read_bytes().decode("latin-1").replace("\0", "")
    figures = re.findall(r"base64,([\w+/=]+)", text)
    return text + "".join(b64decode(figure).decode("latin-1") for figure in figures)


def test_no_canary_is_in_anything_that_git_would_commit(reported):
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listing = subprocess.run(command, cwd=reported.root, capture_output=True, check=True)
    names = [
        name for name in listing.stdout.decode().split("\0") if (reported.root / name).is_file()
    ]
    assert {"data/tables/events.parquet", "reports/index.html", "data/labels.csv"} <= set(names)
    assert [name for name in names if CANARY in name + readable(reported.root / name)] == []
    assert any(CANARY in readable(path) for path in reported.private.rglob("*.parquet"))


@pytest.fixture
def unfinished(request, frozen, copy_of, rework, tmp_path):
    if request.param == "empty example":
        study = make_study(rework, tmp_path, frozen=False)
        (study.data / "study.toml").write_text("format = 1\nexample = true\n", encoding="utf-8")
        return Study.find(study.root)
    if request.param == "one session":
        return make_study(rework, tmp_path, normal_sessions=1)
    study = copy_of(frozen)
    labels = read_labels(study)
    (study.data / "labels.csv").unlink()
    if request.param == "five labels":
        save_labels(study, [labels[name] for name in ("s00", "s01", "s50", "s51", "s52")])
    return study


@pytest.mark.parametrize(
    ("unfinished", "answer", "lacks"),
    [
        ("empty example", "No answer yet.", ["no logs", "not frozen", "no labels"]),
        ("no labels", "No answer yet.", ["no labels"]),
        ("one session", "Too few sessions to say.", ["has 0 and 1", "rework ingest"]),
        ("five labels", "Too few", ["has 2 and 3", "rework label"]),
    ],
    indirect=["unfinished"],
)
@pytest.mark.slow
def test_an_unfinished_study_says_what_is_missing_and_whether_it_is_invented(
    run_here, unfinished, answer, lacks
):
    study = unfinished
    said = run_here(study).stdout
    pages = pages_of(study)
    assert set(NOTEBOOK_PAGES) < set(pages)
    for words in (answer, *lacks):
        assert words in pages["index.html"].text
        assert words in said
    assert not any(has_stray_words(page) for page in pages.values())
    assert not any(page.select(".earned") for page in pages.values())
    assert all(page.select(".status, .notice") for page in pages.values())
    assert {"Invented data." in page.text for page in pages.values()} == {study.is_example}


@pytest.mark.slow
def test_a_draft_shows_no_value_and_takes_down_those_of_an_exploratory_run(study, run_here):
    for notebook in study.notebooks.glob("0[147]*"):
        notebook.unlink()
    write_notebook(
        study.notebooks / "index.ipynb", "from rework.reporting import Report\nReport().scores"
    )
    run_here(study, "--exploratory")
    pages = pages_of(study)
    assert all("Exploratory." in page.text for name, page in pages.items() if "plan" not in name)
    assert "5 of 6" in pages["05-reload-rate.html"].text
    assert "no rule contact_scope" in pages["03-contact-scope.html"].text
    (study.notebooks / "05-reload-rate.ipynb").unlink()
    (study.reports / "mine.html").write_text("<p>Mine", encoding="utf-8")

    run_here(study)

    pages = pages_of(study)
    assert pages.pop("mine.html").text == "Mine"
    assert "05-reload-rate.html" not in pages
    assert all(
        "Draft." in page.text and not re.search("5 of 6|5/6", str(page)) for page in pages.values()
    )
    assert "shape: (0, 5)" in pages["notebook-index.html"].text
    assert {path.suffix for path in study.reports.iterdir()} == {".html"}
    looks = rows_of(pages["index.html"].select_one("#looks table"))
    assert looks["01-replication"]["Sessions shown"] == "18"


@pytest.mark.slow
def test_a_users_notebook_runs_in_a_kernel_and_its_failure_changes_nothing(
    study, rework, monkeypatch
):
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)
    monkeypatch.setattr(run, "gather", cache(run.gather))  # Two runs, one scoring.
    shutil.rmtree(study.notebooks)
    mine = study.notebooks / "my idea.ipynb"
    write_notebook(mine, "from rework.reporting import Report\nlen(Report().sessions)")
    rework("run")
    assert pages_of(study)["my idea.html"].select_one(".output").text == "18"
    before = contents(study.reports)
    (study.data / "CREDITS.md").write_text("This would change the paper.", encoding="utf-8")
    write_notebook(mine, "1", "raise ValueError('one\\ntwo')")

    said = rework("run", fails=True).stderr

    assert re.fullmatch(
        r"Error: my idea.ipynb failed in code cell 2 \(ValueError: one two\).*\n", said
    )
    assert contents(study.reports) == before


@pytest.mark.parametrize(
    ("cores", "sessions", "kernels"),
    [(2, 0, 2), (16, 700, 4), (16, 2000, 2), (16, 3000, 1), (16, 100_000, 1), (None, 10, 1)],
)
def test_a_large_study_runs_fewer_notebooks_at_once(monkeypatch, cores, sessions, kernels):
    monkeypatch.setattr("os.cpu_count", lambda: cores)
    assert kernel_count(sessions) == kernels
