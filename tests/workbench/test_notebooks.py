"""The real notebooks, cell by cell, as a person runs them."""

import json
import re
import shutil

import nbformat
import pytest
from bs4 import BeautifulSoup
from matplotlib.figure import Figure

import rework as package
from rework.asking.lab import keep_private
from rework.errors import ReworkError
from rework.registration.ledger import read_ledger
from rework.reporting.kernel import read_notebook
from rework.reporting.notebooks import public_notebooks
from rework.store.labels.files import read_labels, save_labels
from rework.study import Study, published_files
from tests.reporting.notebooks import execute_here, write_notebook
from tests.reporting.studies import add_registration, invent, make_study

NOTEBOOKS = published_files() / "notebooks"
OF_RULES = ["03-contact-scope", "04-tokens-per-progress", "05-reload-rate"]


@pytest.fixture(autouse=True)
def _undrawn(monkeypatch):
    """Laying a figure out is slow, and the browser tests do it."""
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)


@pytest.fixture
def study(frozen, copy_of, monkeypatch):
    study = copy_of(frozen)
    monkeypatch.chdir(study.root)
    return study


def run(study, name, *change, skips=True):
    """What each cell shows, by its id. `change` is a text, and what to type in its place."""
    path = study.notebooks / f"{name}.ipynb"
    if change:
        text = path.read_text(encoding="utf-8")
        assert change[0] in text
        path.write_text(text.replace(*change), encoding="utf-8")
    cells = execute_here(path, skips=skips).cells
    return {
        cell.id: BeautifulSoup(
            "".join(one.get("data", {}).get("text/html", "") for one in cell.outputs), "html.parser"
        )
        for cell in cells
        if cell.cell_type == "code"
    }


def rows_of(shown):
    return [[cell.text for cell in row("td")] for row in shown.select("tbody tr")]


@pytest.mark.slow
@pytest.mark.parametrize("name", OF_RULES)
def test_a_rules_notebook_equals_the_record_and_its_idea_harms_no_seal(study, rework, name):
    shown = run(study, name, "# study.draft", "study.draft", skips=False)
    assert shown["check"].select_one(".earned").text.startswith("Confirmatory.")
    assert shown["answer"].select_one(".answer")
    assert shown["idea"].img["alt"].startswith("Exploratory")
    assert [entry.action for entry in read_ledger(study)] == ["scored", "explored"]
    assert (study.registrations / "02-my-idea" / "metrics" / "my_idea.sql").is_file()
    rework("verify")
    assert json.loads(rework("score", "--json").stdout)["status"] == "confirmatory"


def test_a_changed_step_cannot_pass_for_the_result(study):
    with pytest.raises(ReworkError, match="has caught = 0, but the result of reload_rate has 5"):
        run(
            study,
            "05-reload-rate",
            "first_alerts(scores, rule.threshold)",
            "first_alerts(scores, 1)",
        )


def test_a_drafts_notebook_shows_its_query_and_stops(draft, copy_of):
    study = copy_of(draft)
    shown = run(study, "05-reload-rate", skips=False)
    assert list(shown)[-3:] == ["query", "cohorts", "scores"]
    assert "01-replication is a draft" in shown["scores"].text
    assert read_ledger(study) == []


@pytest.mark.parametrize("name", ["05-reload-rate", "06-verdict"])
def test_with_one_cohort_no_score_is_shown_or_entered(study, name):
    labels = read_labels(study).values()
    (study.data / "labels.csv").unlink()
    save_labels(study, [one for one in labels if one.label == "normal"])
    assert list(run(study, name).values())[-1].select_one(".notice")
    assert read_ledger(study) == []


@pytest.mark.slow
def test_the_verdict_checks_every_frozen_rule_as_the_full_result_does(study, rework):
    add_registration(study, "02-second")
    rework("freeze", "02")
    package.open(study.root).scores("reload_rate", {"min_reads": 2})
    shown = run(study, "06-verdict")
    rules = [
        rule
        for number in ("01", "02")
        for rule in json.loads(rework("score", "--full", "--registration", number).stdout)[
            "metrics"
        ]
    ]
    assert [[*row[:3], *row[4:]] for row in rows_of(shown["decisions"])] == [
        [rule["title"], rule["decision"], rule["verdict"]]
        + [str(rule["fragility"][key] or "no number") for key in ("decision", "verdict")]
        for rule in rules
    ]
    assert [int(row[2]) for row in rows_of(shown["ceiling"])] == [
        rule["ceiling"]["count"] for rule in rules
    ]
    assert "5 of 6" in shown["answer"].text
    assert rows_of(shown["ledger"]) == [["explored", "(idea)", "18", "18"]]
    groups = {row[1] for row in rows_of(shown["grouped"])}
    assert "kind: defect" in groups and "however few the prompts" not in groups


def test_a_share_is_never_rounded_onto_its_limit(draft, copy_of):
    study = copy_of(draft)
    rules = next(study.registrations.glob("*/rules.toml"))
    limit = re.sub(r"at_most = [\d.]+", "at_most = 0.08", rules.read_text(encoding="utf-8"))
    rules.write_text(limit, encoding="utf-8")
    shown = run(study, "05-reload-rate", "exploratory=False", "exploratory=True")
    assert "(8.3%), where 8%" in shown["answer"].text


@pytest.mark.slow
def test_sessions_without_token_counts_stop_no_notebook(rework, tmp_path, monkeypatch):
    study, logs = make_study(rework, tmp_path), tmp_path / "logs"
    labels = [invent(logs, n, "rework" if n < 2 else "normal") for n in range(4)]
    for path in logs.rglob("*.jsonl"):
        path.write_bytes(path.read_bytes().replace(b'"usage"', b'"unknown"'))
    monkeypatch.chdir(study.root)
    rework("ingest", logs)
    save_labels(study, labels)
    assert not package.open().sql("from steps")["input_tokens"].count()
    last_cells = {"01-logs": "feasible", "04-tokens-per-progress": "draft", "06-verdict": "ledger"}
    for name, last in last_cells.items():
        assert last in run(study, name, skips=False)
    assert "In 2 of the 2 spans" in run(study, "07-cost")["of-all"].text


def test_the_logs_and_the_cost_use_up_no_session(study):
    assert rows_of(run(study, "01-logs")["labels"]) == [
        ["model-a", "normal", "12"],
        ["model-a", "rework", "6"],
    ]
    assert rows_of(run(study, "07-cost")["medians"])[0][:3] == ["steps", "6", "22"]
    assert read_ledger(study) == []


@pytest.mark.slow
@pytest.mark.parametrize("corpus", [".", "../data/01-exploration"])
def test_one_line_picks_the_published_corpus_and_every_step_agrees(tmp_path, corpus):
    for folder in ("data", "notebooks", "preregistration"):
        private = shutil.ignore_patterns("private")
        shutil.copytree(published_files() / folder, tmp_path / folder, ignore=private)
    study = Study.find(tmp_path)
    shown = run(study, "03-contact-scope", 'open(\\".\\"', f'open(\\"{corpus}\\"')
    counts = dict(rows_of(shown["check"]))
    assert (counts["rework"], counts["normal"]) == (
        ("90", "178") if corpus == "." else ("99", "205")
    )
    assert "equal the record" in shown["check"].text
    assert bool(shown["check"].select(".earned")) == (corpus == ".")


@pytest.mark.parametrize("name", OF_RULES)
def test_the_rules_notebooks_share_their_steps(name):
    own = ("title", "intro", "rule", "idea", "any-rule", "when-words", "examples", "when")
    cells = {cell.id: cell.source for cell in read_notebook(NOTEBOOKS / f"{name}.ipynb").cells}
    for cell in read_notebook(NOTEBOOKS / "any-rule.ipynb").cells:
        assert cell.id in own or cells[cell.id] == cell.source, cell.id


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_committed_without_outputs(path):
    assert not any(cell.get("outputs") for cell in read_notebook(path).cells)


def test_a_notebook_that_asks_for_text_is_neither_exported_nor_saved_with_it(study):
    path = write_notebook(study.notebooks / "mine.ipynb", 's.sql("from events",\n  text=True)')
    told = []
    assert path not in [notebook.path for notebook in public_notebooks(study, told.append)]
    assert re.match("mine.ipynb is private", told[-1])
    content = nbformat.read(path, as_version=4)
    content.cells[0].outputs = [nbformat.v4.new_output("stream", text="a prompt")]
    keep_private({"type": "notebook", "content": content})
    assert content.cells[0].outputs == []
