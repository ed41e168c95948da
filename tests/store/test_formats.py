"""formats/ holds invented sessions as each released format stored them. Never write one anew."""

import hashlib
import shutil
from pathlib import Path

import pytest

from rework.store.allowlist import ALLOWED
from rework.store.bundles.contents import BUNDLE_FORMAT
from rework.store.ingest import ingest
from rework.store.labels.files import Label, read_labels, read_notes
from rework.study import Study
from tests.store.studies import new_study, rows

FORMATS = Path(__file__).parent / "formats"
SESSIONS = "select session_id, lines, steps, prompts, edits from sessions order by all"
EXPECTED = [("s1", 6, 3, 1, 1), ("s2", 6, 3, 1, 1)]
LABELS = {"s1": Label("s1", "rework", "defect", "minor", 1, False, 6, "model-a")}


@pytest.mark.parametrize("name", ["study-1.zip"])
def test_a_study_of_an_earlier_release_opens_and_can_be_redone(name, tmp_path):
    shutil.unpack_archive(FORMATS / name, tmp_path)
    study = Study.find(tmp_path)
    assert rows(study, SESSIONS, shareable=True) == EXPECTED
    assert (read_labels(study), read_notes(study)) == (LABELS, {"s1": "An invented note"})
    assert ingest(study, rebuild=True).redone == 3


@pytest.mark.parametrize("name", ["bundle-1.zip"])
def test_a_bundle_of_an_earlier_release_is_pooled(name, tmp_path):
    ingest(study := new_study(tmp_path, is_example=True), [FORMATS / name])
    assert (rows(study, SESSIONS), read_labels(study)) == (EXPECTED, LABELS)


def test_a_new_column_or_word_is_a_new_bundle_format():
    """An earlier release would call such a bundle damaged, unless its format tells it better."""
    layout = [(t, name, c.type, c.shape) for t in ALLOWED for name, c in ALLOWED[t].items()]
    digest = hashlib.sha256(repr(layout).encode()).hexdigest()[:12]
    assert (BUNDLE_FORMAT, digest) == (1, "c099b85523c4")
