"""What 8145a7f stored opens whole, scores the same, and stays confirmatory."""

import json
from pathlib import Path

import pytest

from rework.store.labels.attachments import Attachment, read_attachments
from rework.store.labels.files import read_labels, read_notes
from tests.registration.acts import git

BUNDLE = Path(__file__).with_name("second-bundle.zip")
REGISTRATIONS = ["01-replication", "02-new-rules", "03-advice"]


def as_recorded(study, name):
    (path,) = study.records.glob(f"{name}-1-*/record.json")
    return json.loads(path.read_bytes())["result"]


def scored(rework, name):
    return json.loads(rework("score", "--json", "--registration", name).stdout)


def test_what_the_person_said_is_all_there(second_release, rework):
    review = json.loads(rework("review", "--json").stdout)
    assert (review["deliveries"], review["answered"], len(review["queue"])) == (144, 106, 37)
    assert review["redone"]["share"] == pytest.approx(0.154, abs=0.02)
    assert len(review["suggestions"]) == 37
    (lesson,) = review["lessons"]
    assert (lesson["text"], lesson["watch"]) == (
        "Use pnpm, never npm.",
        ["pnpm", "package manager"],
    )
    assert "Keep the logo small." in rework("lesson", "list").stdout
    assert read_attachments(second_release) == {
        ("second", 1): Attachment(("first", 1), is_rework=True),
        ("third", 1): Attachment(episode=("third", 1)),
    }
    assert len(read_labels(second_release)) == 18
    assert set(read_notes(second_release).values()) == {"An invented note"}


@pytest.mark.parametrize("name", REGISTRATIONS)
def test_it_scores_the_same_and_makes_no_second_record(second_release, rework, name):
    recorded, result = as_recorded(second_release, name), scored(rework, name)
    assert recorded["status"] == "confirmatory"
    assert {key: result[key] for key in recorded} == recorded
    assert git(second_release, "status", "--porcelain", "data/records", "preregistration") == ""


def test_its_records_are_computed_again(second_release, rework):
    assert rework("verify", "--recompute").stdout.count("gives the same figures") == 3


@pytest.mark.parametrize("name", ["01-replication", "03-advice"])
def test_a_later_reading_stands_beside_the_record(second_release, rework, next_normalizer, name):
    rework("ingest", "--rebuild", "--workers", "1")
    recorded, result = as_recorded(second_release, name), scored(rework, name)
    assert {key: result[key] for key in recorded} == recorded
    assert result["later_reading"]["normalizers"] == [next_normalizer]
    assert result["later_reading"]["cohorts"] == recorded["cohorts"]
    assert git(second_release, "status", "--porcelain", "data/records") == ""


def test_its_bundle_scores_the_same(second_release, rework, tmp_path, monkeypatch):
    rework("init", tmp_path / "pool")
    monkeypatch.chdir(tmp_path / "pool")
    rework("freeze", "03")
    rework("ingest", BUNDLE)
    recorded, result = as_recorded(second_release, "03-advice"), scored(rework, "03")
    for key in ("status", "cohorts", "hypotheses", "left_out"):
        assert result[key] == recorded[key]
