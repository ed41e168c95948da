"""A scoring reads its inputs once, so its record holds whatever else is saved meanwhile."""

import json
import shutil
import subprocess
import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from rework.logs.invented import InventedLog
from rework.registration import ledger
from rework.registration.records import result_records
from rework.store.forget import forget
from rework.store.ingest import ingest
from rework.store.labels.answers import Answer, save_answers
from rework.store.labels.files import read_labels, remove_labels, save_labels
from tests.registration.acts import amend, change, commit


@pytest.mark.parametrize("name", ["01", "03"])
def test_one_scoring_reads_each_input_once(second_release, rework, monkeypatch, name):
    change(second_release)
    amend(second_release)
    rework("score", "--registration", name)
    commit(second_release)
    reads, programs = Counter(), []
    open_file, start = Path.open, subprocess.Popen

    def counted(path, *arguments, **options):
        reads[path] += 1
        return open_file(path, *arguments, **options)

    def started(words, **options):
        programs.append(words[0])
        return start(words, **options)

    monkeypatch.setattr(Path, "open", counted)
    monkeypatch.setattr(subprocess, "Popen", started)
    rework("score", "--registration", name)
    assert 0 < programs.count("git") <= 8
    inputs = [*second_release.records.glob("*/record.json"), second_release.data / "labels.csv"]
    assert {reads[path] for path in [*inputs, second_release.data / "answers.csv"]} == {1}


def relabel(study):
    label = read_labels(study)["invented-01"]
    save_labels(study, [replace(label, label="unsure")])


def answer(study):
    save_answers(study, [Answer("invented-01", 1, True)])


def ingest_a_longer_log(study):
    log = InventedLog("invented-01")
    for _ in range(40):
        log.prompt("Go on").edit("a.py").say("Done.")
    ingest(study, [log.save(study.root.parent / "later")], workers=1)


def forget_one(study):
    forget(study, ["invented-01"])


@pytest.mark.parametrize(
    ("name", "act"),
    [("01", relabel), ("03", answer), ("03", ingest_a_longer_log), ("01", forget_one)],
)
def test_a_record_outlasts_what_races_its_scoring(second_release, rework, monkeypatch, name, act):
    study = second_release
    shutil.rmtree(study.root / ".git")
    for record in result_records(study):
        shutil.rmtree(study.records / record.name)
    remove_labels(study, ["invented-02"])
    other, enter = threading.Thread(target=act, args=[study]), ledger.enter

    def meanwhile(*arguments):
        other.start()
        other.join(timeout=3)  # An ingest or a forget waits for the scoring to end.
        return enter(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(ledger, "enter", meanwhile)
        result = json.loads(rework("score", "--json", "--registration", name).stdout)
    other.join()
    (record,) = result_records(study)
    assert (record.result["status"], record.result["cohorts"]) == (
        "confirmatory",
        result["cohorts"],
    )
    expected = "were forgotten since" if act is forget_one else "gives the same figures"
    assert expected in rework("verify", "--recompute").stdout
