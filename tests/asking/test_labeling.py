from dataclasses import replace

import pytest

from rework.asking.labeling import LabelingDialogue
from rework.asking.route import QueueProgress, seeded_order
from rework.errors import ReworkError
from rework.logs.invented import InventedLog
from rework.store.labels.files import read_labels, read_notes, save_labels
from rework.store.labels.label import Label, labels_path
from tests.asking.studies import study_of


def current(dialogue):
    return dialogue.digest.session.session_id


def press(dialogue, keys):
    for key in keys.split():
        dialogue.press(key)


@pytest.fixture
def dialogue(quick_example):
    return LabelingDialogue(quick_example)


@pytest.fixture
def on_redis(dialogue):
    """Prompts at lines 1, 47, 98 ("revert all…") and 143, and a revert command at 100."""
    dialogue.search("redis")
    return dialogue


@pytest.mark.parametrize(("key", "label"), [("n", "normal"), ("u", "unsure"), ("x", "exclude")])
def test_one_action_labels_a_session_and_brings_the_next(dialogue, key, label):
    first = current(dialogue)
    dialogue.press(key)
    assert read_labels(dialogue.study) == {first: Label(first, label, labelled_by="person")}
    assert current(dialogue) != first


@pytest.mark.parametrize(
    ("keys", "fields"),
    [
        ("1 enter", {"discovery_line": 98, "cause_line": 47}),
        ("r enter enter", {"discovery_line": 98, "cause_line": 47}),
        ("1 up enter", {"discovery_line": 98, "cause_line": 1}),
        ("1 e", {"discovery_line": 98, "cause_is_earlier": True}),
        ("1 c", {"discovery_line": 98}),
        ("r end enter c", {"discovery_line": 143}),
        ("1 f d m i i c", {"discovery_line": 98, "kind": "direction"}),
        ("1 escape down r enter c", {"discovery_line": 100}),
    ],
)
def test_rework_takes_a_discovery_point_and_a_cause(on_redis, keys, fields):
    press(on_redis, keys)
    expected = Label("invented-03", "rework", labelled_by="person", **fields)
    assert read_labels(on_redis.study) == {"invented-03": expected}


def test_nothing_is_labelled_without_an_answer(on_redis):
    press(on_redis, "enter space h down r enter f n escape 1 end enter escape escape s s b ?")
    assert not labels_path(on_redis.study).exists()


@pytest.mark.parametrize("line", [143, 100, 98, 2])
def test_a_cause_is_a_prompt_before_the_discovery(on_redis, line):
    on_redis.choose(100 if line == 100 else 98)
    with pytest.raises(ReworkError, match="The cause is a prompt"):
        on_redis.choose(line)


def test_rework_in_the_opening_prompt_has_no_cause_in_this_session(on_redis):
    press(on_redis, "home r enter enter")
    assert "earlier session" in on_redis.question
    assert not labels_path(on_redis.study).exists()


def test_back_shows_the_answer_and_lets_it_be_changed_or_removed(dialogue):
    first = current(dialogue)
    press(dialogue, "n b")
    assert "Labelled normal" in dialogue.remarks
    press(dialogue, "u")
    assert read_labels(dialogue.study)[first].label == "unsure"
    press(dialogue, "b z")
    assert read_labels(dialogue.study) == {}


def test_a_new_dialogue_resumes_and_can_go_back(dialogue):
    order = dialogue.route.queue.order
    press(dialogue, "n n s n")
    resumed = LabelingDialogue(dialogue.study)
    assert current(resumed) == order[2]
    resumed.press("b")
    assert current(resumed) == order[1]


def test_the_skipped_come_round_again(dialogue):
    order = dialogue.route.queue.order
    save_labels(dialogue.study, [Label(id, "normal") for id in order[2:]])
    press(dialogue, "s n")
    assert dialogue.digest is None
    assert "Still to label: 1." in dialogue.ending[-1]
    press(dialogue, "s n")
    assert "`rework run`" in dialogue.ending[-1]
    (draft := dialogue.study.registrations / "03-mine").mkdir(parents=True)
    (draft / "rules.toml").touch()
    assert "`rework freeze 03-mine` before you score" in dialogue.ending[-2]


def test_two_labelers_lose_nothing(quick_example):
    one, other = LabelingDialogue(quick_example), LabelingDialogue(quick_example)
    order = one.route.queue.order
    press(one, "n n")
    other.press("x")
    assert "labelled normal elsewhere" in other.message
    assert read_labels(quick_example)[order[0]].label == "normal"
    press(other, "x u")  # It insists, then goes on past what the first has labelled.
    labels = read_labels(quick_example)
    assert [labels[id].label for id in order[:3]] == ["exclude", "normal", "unsure"]


def test_an_answer_that_cannot_be_saved_says_so_and_stays(dialogue, monkeypatch):
    def refuse(path, content, **_):
        raise PermissionError(13, "Permission denied", str(path))

    first = current(dialogue)
    monkeypatch.setattr("rework.store.keyed.write_atomically", refuse)
    dialogue.press("n")
    assert dialogue.is_error
    assert "Permission denied" in dialogue.message
    assert current(dialogue) == first


def test_a_note_is_private_and_labels_nothing(dialogue):
    dialogue.set_note("=canary")
    assert read_notes(dialogue.study) == {current(dialogue): "=canary"}
    assert read_labels(dialogue.study) == {}
    press(dialogue, "n b")
    assert dialogue.note == "=canary"
    assert b"canary" not in labels_path(dialogue.study).read_bytes()


def test_search_finds_sessions_and_returns_to_the_queue(dialogue):
    first = current(dialogue)
    major = Label("invented-03", "rework", size="major", discovery_line=98)
    labels = [major, Label("invented-12", "unsure"), Label("invented-06", "unsure")]
    save_labels(
        dialogue.study, labels, notes={"invented-03": "Ask Canary", "invented-04": "canary"}
    )
    for query, numbers in {
        "REDIS photos": [3],
        "trail-log": [6, 7, 8, 9],
        "Allergens.tsx": [5],
        "カテゴリ": [10],
        "2026-01-05": [1, 2],
        "label:unsure": [6, 12],
        "trail-log Label: unsure": [6],
        "canary": [3, 4],
        "canary redis": [3],
        "label:major canary": [3],
    }.items():
        dialogue.search(query)
        assert sorted(dialogue.route.queue.order) == [f"invented-{n:02}" for n in numbers]
    with pytest.raises(ReworkError, match="No session matches"):
        dialogue.search("%' or 1=1 --")
    dialogue.press("escape")
    assert current(dialogue) == first


def test_the_second_pass_is_blind_and_ends_with_kappa(quick_example):
    first = [Label("invented-01", "unsure"), Label("invented-02", "normal")]
    save_labels(quick_example, first, notes={"invented-01": "hint", "invented-02": "hint"})
    dialogue = LabelingDialogue(quick_example, second_pass=True)
    with pytest.raises(ReworkError):
        dialogue.search("hint")
    for _ in first:
        assert (dialogue.saved, dialogue.note, dialogue.progress.cohorts) == (None, "", {})
        assert not any("kappa" in line for line in dialogue.ending)
        with pytest.raises(ReworkError):
            dialogue.search(
                "label:unsure" if current(dialogue) == "invented-01" else "label:normal"
            )
        dialogue.press("u" if current(dialogue) == "invented-01" else "n")
    assert "The two passes agree on 2 of 2 sessions; kappa 1.00." in dialogue.ending
    assert list(read_labels(quick_example).values()) == first


def test_the_queue_holds_every_eligible_session_with_a_trace_or_without(dialogue):
    flags = []
    while dialogue.digest:
        flags.append(dialogue.digest.flagged)
        dialogue.press("s")
    assert len(flags) == 18
    assert set(flags) == {True, False}


def test_an_ineligible_session_is_not_queued_but_can_be_found(tmp_path):
    dialogue = LabelingDialogue(
        study_of(tmp_path, InventedLog().prompt("A short question").say("Yes"))
    )
    assert dialogue.question == "No session is eligible."
    dialogue.search("short")
    assert dialogue.remarks[-1].startswith("Not eligible")


def test_the_order_depends_on_the_seed_alone_and_outlasts_an_ingest():
    ids = [f"session-{n}" for n in range(40)]
    order = seeded_order(ids, seed=1)
    assert order == seeded_order(reversed(ids), seed=1)
    assert order == [id for id in seeded_order([*ids, "new"], seed=1) if id != "new"]
    assert order not in (ids, sorted(ids), seeded_order(ids, 2), seeded_order(ids, 1, True))


@pytest.mark.parametrize(
    ("rework", "normal", "left", "outlook"),
    [
        (0, 0, 15, "needs 5 more rework and 10 more normal."),
        (9, 8, 1, "needs 2 more normal: too few are left"),
        (20, 10, 0, "±20 points"),
    ],
)
def test_progress_says_what_is_missing(rework, normal, left, outlook):
    answers = ["rework"] * rework + ["normal"] * normal + ["unsure"]
    labels = {str(n): Label(str(n), answer) for n, answer in enumerate(answers)}
    queued = [*labels, *(f"left-{n}" for n in range(left))]
    labels["ineligible"] = Label("ineligible", "normal")
    assert outlook in QueueProgress.of(queued, labels, {"rework": 5, "normal": 10}).outlook


@pytest.mark.parametrize(
    "cause", [{"cause_line": 1}, {"cause_line": 2}, {"cause_is_earlier": True}, {}]
)
def test_changing_a_detail_keeps_the_rest_of_a_label(dialogue, cause):
    saved = Label(
        "invented-03",
        "rework",
        "defect",
        "minor",
        discovery_line=98,
        labelled_by="person",
        rework_lines=(98, 143),
        **cause,
    )
    save_labels(dialogue.study, [saved])
    dialogue.search("redis")
    press(dialogue, "r enter m enter")
    assert read_labels(dialogue.study) == {"invented-03": replace(saved, size="major")}


def test_a_saved_cause_can_still_be_moved(on_redis):
    press(on_redis, "1 c b r enter up enter")
    assert read_labels(on_redis.study)["invented-03"].cause_line == 47


def test_back_retraces_the_way_into_and_out_of_a_search(dialogue):
    first = current(dialogue)
    dialogue.search("redis")
    press(dialogue, "n b")
    assert (current(dialogue), dialogue.query) == ("invented-03", "redis")
    press(dialogue, "b")
    assert (current(dialogue), dialogue.query) == (first, "")


def test_next_steps_through_labelled_sessions(dialogue):
    order = dialogue.route.queue.order
    press(dialogue, "n n n b b b s")
    assert current(dialogue) == order[1]
    press(dialogue, "u")
    assert current(dialogue) == order[3]


def test_unlabel_asks_before_it_removes_a_newer_label(dialogue):
    newer = Label(current(dialogue), "unsure")
    press(dialogue, "n b")
    save_labels(dialogue.study, [newer])
    press(dialogue, "z")
    assert "labelled unsure elsewhere" in dialogue.message
    assert list(read_labels(dialogue.study).values()) == [newer]
    press(dialogue, "z")
    assert read_labels(dialogue.study) == {}
