import json
import shutil

from rework.asking.lab import keep_private, lab_command
from rework.labeling import label_sessions
from rework.store.bundles.tables import refresh_tables
from rework.store.labels.files import read_labels
from rework.store.labels.label import labels_path
from rework.study import Study

SHEET = "session_id,label,cause_line,discovery_line\ninvented-03,Rework,1,98\ninvented-02,normal\n"


def write_sheet(tmp_path, text=SHEET):
    (tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
    return tmp_path / "sheet.csv"


def test_import_says_what_it_took_and_the_second_pass_gives_kappa(example, rework, tmp_path):
    result = rework("label", "--import", write_sheet(tmp_path))
    assert result.stdout == "Imported 2 labels into data/labels.csv: 1 rework, 1 normal.\n"
    assert "no labelled_by" in result.stderr
    assert "kappa 1.00" in rework("label", "--second-pass", "--import", "../sheet.csv").stdout
    changed = write_sheet(tmp_path, SHEET.replace("normal", "unsure"))
    assert "1 of them replaced" in rework("label", "--import", changed).stderr


def test_import_checks_lines_against_the_log(example, rework, tmp_path):
    sheet = write_sheet(tmp_path, SHEET + "invented-01,rework,1,5000\n")
    error = rework("label", "--import", sheet, fails=True).stderr
    assert "row 4: discovery_line 5000 is outside the log" in error
    assert error.count("\n") == 1
    assert not labels_path(example).exists()


def test_a_clone_has_no_text_to_label_but_takes_an_import(example, rework, tmp_path, capsys):
    refresh_tables(example)
    shutil.rmtree(example.private)
    assert "no text here" in rework("label", fails=True).stderr
    assert json.loads(rework("digest", "--json").stdout) == []
    assert label_sessions() is None
    assert "no text here" in capsys.readouterr().out
    rework("label", "--import", write_sheet(tmp_path))
    assert len(read_labels(example)) == 2


def test_an_empty_study_points_to_ingest(rework, tmp_path):
    Study.create(tmp_path)
    assert "`rework ingest`" in rework("label", fails=True).stderr


def test_labeling_needs_a_terminal_and_a_second_pass_needs_a_first(example, rework):
    assert "needs a terminal" in rework("label", input="n\n", fails=True).stderr
    assert "label to repeat" in rework("label", "--second-pass", fails=True).stderr
    assert not labels_path(example).exists()


def test_lab_stays_on_loopback_and_passes_arguments_on(example):
    words = lab_command(example, ["--no-browser"])
    assert "--ServerApp.ip=127.0.0.1" in words
    assert words[-1] == "--no-browser"
    assert "--ServerApp.ip=127.0.0.1" not in lab_command(example, ["--ip", "::1"])


def test_a_private_notebook_is_saved_without_outputs_or_widget_state():
    def saved(**metadata):
        cell = {"cell_type": "code", "source": "1", "outputs": ["output"], "execution_count": 1}
        notebook = {"cells": [cell], "metadata": {"widgets": "state", **metadata}}
        keep_private({"type": "notebook", "content": notebook}, path="any.ipynb")
        return cell["outputs"], "widgets" in notebook["metadata"]

    assert saved(rework={"private": True}) == ([], False)
    assert saved() == (["output"], False)
