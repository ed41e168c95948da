"""formats/ holds invented sessions as each released format stored them. Never write one anew."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from rework.store.allowlist import columns_of, tables_of
from rework.store.bundles.contents import CONTENTS
from rework.store.bundles.export import export
from rework.store.forget import forget
from rework.store.ingest import ingest
from rework.store.labels.files import read_labels, read_notes
from rework.store.labels.label import Label
from rework.study import Study
from tests.store.studies import everything, new_study, rows, session, session_ids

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


@pytest.mark.parametrize(("name", "bundle_format"), [("bundle.zip", 1), ("second-bundle.zip", 2)])
def test_a_bundle_of_each_format_opens_and_is_passed_on_in_the_newest(
    name, bundle_format, tmp_path
):
    earlier, newest = FORMATS.parents[1] / "released" / name, tmp_path / "newest.zip"
    ingest(study := new_study(tmp_path / "study"), [earlier])
    export(study, newest)
    ingest(other := new_study(tmp_path / "other"), [newest])
    lists = (zipfile.Path(bundle, CONTENTS).read_bytes() for bundle in (earlier, newest))
    assert [json.loads(listed)["format"] for listed in lists] == [bundle_format, 3]
    assert session_ids(other)
    assert everything(other, shareable=True) == everything(study, shareable=True)


def test_an_earlier_bundle_can_be_pooled_with_a_new_one_and_lose_a_session(tmp_path):
    ingest(other := new_study(tmp_path / "other", is_example=True), [session("s3").save(tmp_path)])
    export(other, tmp_path / "new.zip")
    study = new_study(tmp_path / "study", is_example=True)
    ingest(study, [FORMATS / "bundle-1.zip", tmp_path / "new.zip"])
    forget(study, ["s2"])
    export(study, tmp_path / "both.zip")
    ingest(third := new_study(tmp_path / "third", is_example=True), [tmp_path / "both.zip"])
    assert session_ids(third) == ["s1", "s3"]
    assert everything(third, shareable=True) == everything(study, shareable=True)


@pytest.mark.parametrize("bundle_format", [1])
def test_a_released_format_keeps_its_columns_and_words(bundle_format):
    """The file gives each column's type, then its words. A new column needs `since`."""
    released = json.loads((FORMATS / f"allowlist-{bundle_format}.json").read_bytes())
    assert tables_of(bundle_format) == list(released)
    for table, described in released.items():
        columns = columns_of(table, bundle_format)
        assert columns.keys() == described.keys()
        for name, column in columns.items():
            kind, *words = described[name].split()
            assert column.type == kind
            assert all(re.fullmatch(column.shape, word) for word in words), name
