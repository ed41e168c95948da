import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.inter_rater import cohens_kappa

from rework.errors import ReworkError
from rework.store.labels import sheet as labels_sheet
from rework.store.labels.files import (
    agreement,
    import_labels,
    read_labels,
    read_notes,
    remove_labels,
    save_labels,
)
from rework.store.labels.label import Label, labels_path
from rework.study import Study

LINES = {"aa": 2000, "bb": 90, "cc": 90}
HEADER = "session_id,label,kind,size,cause_line,discovery_line,labelled_by"
CLEAN = f"""{HEADER}
aa,rework,defect,minor,120,1320,model-a
bb,normal,,,,,model-a
cc,rework,,,earlier,1,model-a
"""
EXPECTED = {
    "aa": Label("aa", "rework", "defect", "minor", 120, False, 1320, "model-a"),
    "bb": Label("bb", "normal", labelled_by="model-a"),
    "cc": Label("cc", "rework", None, None, None, True, 1, "model-a"),
}


@pytest.fixture
def study(tmp_path):
    return Study.create(tmp_path / "study")


def take(study, content):
    path = study.root.parent / "sheet.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return import_labels(study, path, LINES)


def each_line(change):
    return "\n".join(map(change, CLEAN.splitlines()))


SAVED_FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.encode("utf-16"),
    "code page": ("Révision\n" + CLEAN).encode("cp1252"),
    "capitals": CLEAN.upper(),
    "titled header": CLEAN.replace(HEADER, HEADER.replace("_", " ").title()),
    "decimals": CLEAN.replace("120", "120.0"),
    "decimal commas": CLEAN.replace(",", ";").replace("120", "120,00"),
    "exponents": CLEAN.replace("120", "1.2000E+02"),
    "thousands": CLEAN.replace("1320", '"1,320"'),
    "title and blank rows": "My labels, March\n\n,,,\n" + CLEAN.replace("\nbb", "\n,,,,,,\n\nbb"),
    "reordered": each_line(lambda line: ",".join(reversed(line.split(",")))),
    "extra columns": each_line(lambda line: f"file,{line},,"),
    "numbered rows": "no," + CLEAN.rstrip().replace("\n", "\n#1,"),
    "comments": f"# Mine, all mine\n{CLEAN}# The end, at last\n#dd,normal\n",
    "quoted and padded": each_line(lambda line: '" ' + line.replace(",", ' ", "') + '"'),
    "missing values spelt out": CLEAN.replace("normal,,,,,", "normal,NA,N/A,-,NaN,"),
    "two files joined": CLEAN + CLEAN,
    "a row not yet answered": CLEAN + "dd,,,,,,\n",
    "lines left on a normal row": CLEAN.replace("normal,,,,,", "normal,defect,,3,7,"),
}


@pytest.mark.parametrize("content", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_a_file_as_people_save_it_gives_the_same_labels(study, content):
    take(study, content)
    assert read_labels(study) == EXPECTED


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("zz,normal", "unknown session 'zz'"),
        ("bb,unsure", "conflicting duplicate of row 2"),
        ("cc,rework,,,1,91", "discovery_line 91 is outside the log"),
        ("cc,rework,,,0,9", "cause_line 0 is outside the log"),
        ("cc,rework,,,10,9", "after the discovery"),
        ("cc,rework,,,1,", "needs a discovery_line"),
        ("cc,,,,1,5", "label '' is none of"),
        ("cc,maybe", "label 'maybe' is none of"),
        ("cc,rework,typo,,1,9", "kind 'typo' is none of"),
        ("cc,rework,,,1,9.5", "not a whole number"),
        ("cc,rework,,,1,-9", "not a whole number"),
        ("aa,rework,,,1,1.000", "two ways"),
        ("aa,rework,,,1,1.32E+03", "may have been rounded"),
        (",normal", "session_id is empty"),
        ("cc,normal,,,,,me,shifted", "more cells than the header"),
        ('cc,normal,,,,,"me\naa,normal', "never closed"),
    ],
)
def test_a_bad_row_is_refused_by_number_and_nothing_is_imported(study, row, cause):
    save_labels(study, [Label("aa", "unsure")])
    before = labels_path(study).read_bytes()
    with pytest.raises(ReworkError, match=f"row 3: .*{cause}"):
        take(study, f"{HEADER}\nbb,normal\n{row}\n")
    assert labels_path(study).read_bytes() == before


def test_every_refused_row_is_counted_on_one_line(study):
    with pytest.raises(ReworkError, match=r"row 2: .*row 11: .*and 2 more") as refusal:
        take(study, HEADER + "".join(f"\n\x1b[31mlost{n},normal" for n in range(12)))
    assert str(refusal.value).isprintable()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header row"),
        ("id,answer\naa,normal", "no header row"),
        (HEADER, "no labelled row"),
        (b"PK\x03\x04", "save the sheet as CSV"),
        ("session_id,label,format\naa,normal,2", "format version 2, newer"),
        ("session_id,label,label\naa,normal,unsure", "two label columns"),
        pytest.param(b"x" * (labels_sheet.MAX_BYTES + 1), "limit of 20 MB", id="huge"),
    ],
)
def test_a_file_that_holds_no_labels_is_refused(study, content, cause):
    with pytest.raises(ReworkError, match=cause):
        take(study, content)


@pytest.mark.parametrize(
    ("given_as", "kept_as", "made_by"),
    [
        ("model-a", "model-a", "model"),
        ("GPT-4o", "gpt-4o", "model"),
        ("claude-opus-4-5", "claude-opus-4-5", "model"),
        ("a model run by Invented Name", "model", "model"),
        ("model-invented", "model", "model"),
        ("human", "human", "person"),
        ("person", "person", "person"),
        ("Invented Name", "person-1", "person"),
        ("invented@example.com", "person-1", "person"),
        ("invented@example.ai", "person-1", "person"),
        ("Claude Invented", "person-1", "person"),
        ("", "unknown", "unknown"),
    ],
)
def test_who_labelled_is_kept_without_a_name(study, given_as, kept_as, made_by):
    take(study, f"session_id,label,labelled_by\naa,normal,{given_as}")
    label = read_labels(study)["aa"]
    assert (label.labelled_by, label.made_by) == (kept_as, made_by)
    assert b"invented" not in labels_path(study).read_bytes().lower()


def test_people_stay_apart_across_imports(study):
    take(study, "session_id,label,labelled_by\naa,normal,Zed")
    take(study, "session_id,label,labelled_by\nbb,normal,Amy\ncc,normal,Zed")
    people = [label.labelled_by for label in read_labels(study).values()]
    assert people == ["person-1", "person-2", "person-1"]


def test_notes_and_extra_columns_stay_out_of_the_committed_file(study):
    take(study, "session_id,label,note,file\naa,normal,canary note,/canary/log.jsonl")
    assert b"canary" not in labels_path(study).read_bytes()
    assert read_notes(study) == {"aa": "canary note"}


def test_the_label_file_survives_a_spreadsheet_and_is_cleaned_at_the_next_save(study):
    edited = "\ufeffsession_id;label;labelled_by;format;note\r\naa;Unsure;Canary;1.0;canary too\r\n"
    labels_path(study).write_bytes(edited.encode())
    assert read_labels(study) == {"aa": Label("aa", "unsure", labelled_by="person")}
    save_labels(study, [Label("bb", "normal")])
    assert b"canary" not in labels_path(study).read_bytes().lower()
    assert list(read_labels(study)) == ["aa", "bb"]
    assert read_notes(study) == {"aa": "canary too"}


@given(st.text("=+-@';,\"\t\n a1", min_size=1).map(str.strip))
def test_no_cell_is_a_formula_and_each_reads_back(note):
    text = "".join(f"{labels_sheet.csv_line(row)}\n" for row in (("id", "note"), ("a", note)))
    for delimiter in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    (row,) = labels_sheet.rows_of(text, "notes", ("id", "note"))
    assert row.cells["note"] == note


def test_a_note_that_begins_like_a_formula_is_saved_as_text(study):
    save_labels(study, [], notes={"aa": "=1+1"})
    assert b"aa,'=1+1," in (study.private / "notes.csv").read_bytes()
    assert read_notes(study) == {"aa": "=1+1"}


def test_an_id_that_begins_like_a_comment_keeps_its_label(study):
    save_labels(study, [Label("#1", "normal")])
    assert list(read_labels(study)) == ["#1"]


def test_a_very_long_note_reads_back(study):
    save_labels(study, [], notes={"aa": "x" * 200_000})
    assert read_notes(study) == {"aa": "x" * 200_000}


def test_excels_plain_csv_is_read_in_the_systems_code_page(study, monkeypatch):
    monkeypatch.setattr("locale.getencoding", lambda: "cp932")
    take(study, "session_id,label,note\naa,normal,確認".encode("cp932"))
    assert read_notes(study) == {"aa": "確認"}


def test_writers_at_the_same_time_lose_nothing(study):
    ids = [f"s{n:02}" for n in range(24)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda id: save_labels(study, [Label(id, "normal")], notes={id: id}), ids))
    assert list(read_labels(study)) == list(read_notes(study)) == ids


def test_a_damaged_label_file_is_never_overwritten(study):
    labels_path(study).write_bytes(damaged := f"{CLEAN}<<<<<<< HEAD\nbb,maybe\n".encode())
    with pytest.raises(ReworkError, match="row 6"):
        save_labels(study, [Label("aa", "normal")])
    assert labels_path(study).read_bytes() == damaged


def test_removing_a_session_clears_both_passes_and_their_notes(study):
    for second_pass in (False, True):
        save_labels(study, EXPECTED.values(), second_pass, {"aa": "gone", "bb": "kept"})
    remove_labels(study, ["aa"])
    for second_pass in (False, True):
        assert list(read_labels(study, second_pass)) == ["bb", "cc"]
        assert read_notes(study, second_pass) == {"bb": "kept"}


def test_kappa_matches_statsmodels(study):
    table = [[9, 2, 1], [3, 20, 0], [1, 0, 2]]
    names = ("unsure", "normal", "exclude")
    pairs = [(i, j) for i in range(3) for j in range(3) for _ in range(table[i][j])]
    for side in (0, 1):
        labels = [Label(f"s{n}", names[pair[side]]) for n, pair in enumerate(pairs)]
        save_labels(study, [*labels, Label(f"only-in-{side}", "normal")], second_pass=bool(side))
    found = agreement(study)
    assert (found.sessions, found.agreed) == (38, 31)
    assert found.kappa == pytest.approx(cohens_kappa(table).kappa)


def test_kappa_needs_a_second_pass_and_some_variety(study):
    save_labels(study, [Label("aa", "normal")])
    assert agreement(study) is None
    save_labels(study, [Label("aa", "normal")], second_pass=True)
    assert "kappa undefined" in str(agreement(study))
