import json
import shutil

import pytest

from rework.errors import ReworkError
from rework.registration import freezing
from rework.registration.ledger import LEDGER, LabelChange, read_committable, read_ledger
from rework.registration.seal import digest, hash_files
from rework.study import Study
from tests.registration.acts import amend, change, commit, first, freeze, git, show, trail

SQL = "metrics/reload_rate.sql"


def test_frozen_unchanged_and_unseen_is_confirmatory_however_often_it_is_scored(new, rework):
    freeze(new)
    assert show(new, "a").status == "confirmatory"
    ledger = (new.root / LEDGER).read_bytes()
    commit(new)
    assert show(new, "a").status == "confirmatory"
    assert (new.root / LEDGER).read_bytes() == ledger
    output = rework("verify").stdout
    assert "no scoring was committed before the freeze" in output
    assert "tamper-evident" in output
    assert "proof" not in output


@pytest.mark.parametrize(
    ("act", "finding"),
    [
        (change, "plan.md was changed"),
        (lambda study: change(study, "rules.toml", "0.3", "0.2"), "rules.toml was changed"),
        (lambda study: change(study, "rules.toml", "=", "= ["), "rules.toml was changed"),
        (lambda study: change(study, SQL, "> 1", "> 2"), f"{SQL} was changed"),
        (lambda study: (first(study) / "seen.txt").unlink(), "seen.txt was removed"),
        (lambda study: (first(study) / "metrics/x.sql").touch(), "metrics/x.sql was added"),
        (lambda study: (first(study) / "seal.json").unlink(), "seal.json was removed"),
    ],
)
def test_any_change_is_seen_committed_or_not(new, rework, act, finding):
    freeze(new)
    act(new)
    assert trail(new).changes == (finding,)
    commit(new)
    assert finding in rework("verify", fails=True).stderr
    assert finding in " ".join(show(new, "a").reasons)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_line_ends_encodings_and_litter_are_no_change(new, encoding):
    freeze(new)
    for path in filter(lambda path: path.is_file(), first(new).rglob("*")):
        path.write_text(path.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    (first(new) / ".ipynb_checkpoints").mkdir()
    for name in (".DS_Store", "plan.md~", ".plan.md.swp", ".ipynb_checkpoints/plan.md"):
        (first(new) / name).touch()
    assert trail(new).changes == ()
    commit(new)
    assert trail(new).changes == ()


def test_an_undone_change_is_disclosed_and_a_committed_one_needs_an_amendment(new):
    freeze(new)
    change(new)
    assert show(new, "a").status == "exploratory"
    git(new, "checkout", "preregistration")
    standing = show(new, "a")
    assert (standing.status, standing.explored_sessions) == ("confirmatory", 1)

    change(new)
    git(new, "commit", "-m", "Try", "preregistration")
    git(new, "revert", "--no-edit", "HEAD")
    assert trail(new).changes == ("plan.md was changed in a commit",)
    assert amend(new).changes == ("plan.md was changed in a commit",)
    assert trail(new).changes == ()


def test_an_amendment_satisfies_verify_and_earlier_sessions_stay_exploratory(new, rework):
    freeze(new)
    show(new, "old")
    change(new)
    assert "--what and --why" in rework("amend", "--what", "x", fails=True).stderr
    rework("amend", "--what", "the plan", "--why", "a typo", "--no-results-seen")
    assert "after results were seen: the plan (why: a typo)" in rework("verify").stdout
    assert show(new, "new").status == "confirmatory"
    assert show(new, "old", "new").reasons == (
        "Metric values of 1 of 2 sessions were seen before the last amendment.",
    )
    assert "Nothing" in rework("amend", "--what", "x", "--why", "y", fails=True).stderr


def test_an_amendment_does_not_hide_that_sessions_were_seen_before_the_freeze(new):
    (new.registrations / "01-replication" / "seen.txt").write_text("old\n", encoding="utf-8")
    freeze(new)
    change(new)
    amend(new)
    assert show(new, "old").reasons[0].endswith("seen before the freeze.")


def test_an_amendment_before_any_scoring_costs_nothing(new):
    freeze(new)
    change(new)
    assert not amend(new).results_seen
    assert show(new, "a").status == "confirmatory"


def test_a_seal_that_was_made_again_is_seen(new):
    freeze(new)
    show(new, "a")
    change(new)
    (first(new) / "seal.json").unlink()
    assert freeze(new).seen == ("a",)
    assert trail(new).changes == ("seal.json was rewritten",)
    amend(new)
    assert trail(new).changes == ()


def test_a_seal_edited_to_fit_is_seen_even_without_history(new):
    freeze(new)
    show(new, "a")
    change(new)
    seal = json.loads((first(new) / "seal.json").read_bytes()) | {"files": hash_files(first(new))}
    (first(new) / "seal.json").write_bytes(json.dumps(seal).encode())
    assert trail(new).changes == ("seal.json was rewritten",)
    (new.root / ".git").rename(new.root.parent / "elsewhere")
    assert show(new, "a").status == "exploratory"


def test_amendments_cannot_be_rewritten_or_dropped_quietly(new):
    freeze(new)
    for _ in range(2):
        change(new)
        amend(new)
    change(new, "amendments/01.json", "a typo", "no reason")
    assert trail(new).changes == (
        "the seal or an amendment before amendments/02.json was rewritten",
    )
    git(new, "checkout", "preregistration")
    git(new, "revert", "--no-edit", "HEAD")
    assert "amendments/02.json was removed" in trail(new).changes
    assert amend(new).number == 3
    assert trail(new).changes == ()


def test_exploring_a_draft_is_remembered_even_if_the_ledger_is_deleted(new, rework):
    assert show(new, "a").status == "exploratory"
    commit(new)
    (new.root / LEDGER).unlink()
    shutil.rmtree(new.private)  # As in a clone, which has only the history.
    commit(new)
    assert "lost entries" in rework("verify", fails=True).stderr
    assert freeze(new).seen == ("a",)
    assert "1 sessions were scored in commits before the freeze" in rework("verify").stdout
    standing = show(new, "a")
    assert (standing.status, standing.explored_sessions) == ("exploratory", 1)


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_look_outlives_the_loss_of_an_uncommitted_ledger(new, is_frozen):
    if is_frozen:
        freeze(new)
    change(new)
    show(new, "a")
    git(new, "stash", "--include-untracked")
    assert not (new.root / LEDGER).exists()
    if not is_frozen:
        assert freeze(new).seen == ("a",)
    standing = show(new, "a")
    assert (standing.explored_sessions, standing.status == "confirmatory") == (1, is_frozen)
    assert read_committable(new) == read_ledger(new)


def test_what_one_registration_showed_is_seen_for_a_later_one_only(new):
    second = shutil.copytree(first(new), new.registrations / "07-mine")
    freeze(new)
    show(new, "a")
    show(new, "b", folder=second)
    assert freeze(new, second).seen == ("a", "b")
    assert show(new, "a", folder=second).status == "exploratory"
    assert show(new, "c", folder=second).status == "confirmatory"
    assert show(new, "a", "b", "c").status == "confirmatory"


def test_the_same_rules_sealed_by_another_study_stay_confirmatory(new):
    theirs = shutil.copytree(first(new), new.root.parent / first(new).name)
    freezing.freeze(new, trail(new, theirs), "Theirs.")
    freeze(new)
    assert show(new, "a").status == "confirmatory"
    assert show(new, "a", folder=theirs).status == "confirmatory"
    assert show(new, "a").status == "confirmatory"


def test_the_pilots_sessions_are_seen_in_every_study(new):
    freeze(new)
    pilot = (first(new) / "seen.txt").read_text(encoding="utf-8").split()[-1]
    assert show(new, pilot).status == "exploratory"


def test_an_amendment_names_the_new_normalizer_that_it_seals(new, monkeypatch):
    sealed = freeze(new).normalizer
    monkeypatch.setattr(freezing, "NORMALIZER_VERSION", 99)
    change(new)
    assert amend(new).changes[1] == f"the normalizer went from version {sealed} to 99"
    standing = show(new, "a")
    assert standing.status == "confirmatory"
    assert standing.normalizer_notes[0].endswith("sealed with version 99.")


def test_labels_changed_after_their_first_scoring_are_listed(new):
    freeze(new)
    show(new, "a", "b", labels={"a": "normal", "b": "normal", "c": "unsure"})
    standing = show(new, "a", "d", labels={"a": "rework", "c": "unsure", "d": "normal"})
    assert standing.label_changes == (
        LabelChange("a", "normal", "rework"),
        LabelChange("b", "normal", "no label"),
    )


@pytest.mark.parametrize(
    ("copy", "gap"),
    [("zip", "no git repository"), ("shallow", "shallow"), ("no git", "git is not installed")],
)
def test_without_history_verify_says_so_and_the_standing_is_the_same(
    new, rework, monkeypatch, copy, gap
):
    freeze(new)
    standing = show(new, "a")
    commit(new)
    root = new.root.parent / "copy"
    if copy == "shallow":
        git(new, "clone", "--depth=1", "-c", "core.autocrlf=true", new.root.as_uri(), root)
    else:
        shutil.copytree(new.root, root, ignore=shutil.ignore_patterns(".git"))
    if copy == "no git":
        monkeypatch.setenv("PATH", str(root))
    monkeypatch.chdir(root)
    assert any("could not" in one and gap in one for one in rework("verify").stdout.splitlines())
    assert show(Study.find(), "a") == standing
    change(Study.find())
    rework("verify", fails=True)


@pytest.mark.parametrize(
    ("name", "old", "new_text", "message"),
    [
        ("seal.json", '"format": 1', '"format": 9', "format version 9"),
        ("seal.json", "{", "<<<<<<<", "is damaged"),
        ("seal.json", '"frozen_at": "', '"frozen_at": "2026-13-01T00:00:00Z", "was": "', "month"),
        (f"../../{LEDGER}", '"format":1', '"format":9', "format version 9"),
        (f"../../{LEDGER}", "{", "<<<<<<<\n{", "line 1, is damaged"),
    ],
)
def test_a_damaged_or_newer_record_is_refused_by_name(new, name, old, new_text, message):
    freeze(new)
    show(new, "a")
    change(new, name, old, new_text)
    with pytest.raises(ReworkError, match=message):
        trail(new)


def test_the_ledger_names_the_rules_that_gave_the_values(new):
    show(new, "a")
    freeze(new)
    show(new, "a", "b")
    show(new, "a", "b", "c")
    entries = read_ledger(new)
    assert [(entry.action, entry.sessions) for entry in entries] == [
        ("explored", ("a",)), ("scored", ("a", "b")), ("scored", ("c",)),
    ]  # fmt: skip
    assert {entry.rules for entry in entries} == {digest(hash_files(first(new)))}
