"""What the dialogue makes of answers about deliveries, and of a session that goes on."""

import pytest

from rework.asking.labeling import LabelingDialogue
from rework.logs.invented import InventedLog
from rework.store.ingest import ingest
from rework.store.labels.answers import Answer, save_answers
from rework.store.labels.files import read_labels
from rework.store.labels.label import Label
from tests.asking.studies import study_of


def three_turns():
    """Prompts at lines 1, 31 and 61."""
    log = InventedLog("s")
    for _ in range(3):
        log.prompt("Go on")
        for _ in range(14):
            log.edit("a.py")
        log.say("Done.")
    return log


@pytest.mark.parametrize(
    ("answers", "label"),
    [
        ({1: False}, None),
        ({1: False, 31: False}, Label("s", "normal")),
        ({31: True}, Label("s", "rework", cause_line=31, discovery_line=61)),
    ],
)
def test_answers_prefill_a_label_that_one_key_accepts(tmp_path, answers, label):
    study = study_of(tmp_path, three_turns())
    save_answers(study, [Answer("s", line, redone) for line, redone in answers.items()])
    dialogue = LabelingDialogue(study)
    assert dialogue.prefilled == label and not read_labels(study)
    dialogue.press("enter")
    assert [saved.judgement for saved in read_labels(study).values()] == ([label] if label else [])


def test_a_session_that_goes_on_is_asked_again(tmp_path):
    study = study_of(tmp_path, log := three_turns())
    LabelingDialogue(study).press("n")
    ingest(study, [log.add("custom-title", customTitle="Only a title").save(tmp_path / "logs")])
    assert LabelingDialogue(study).digest is None
    ingest(study, [log.prompt("More").say("Done.").save(tmp_path / "logs")])
    dialogue = LabelingDialogue(study)
    assert "It has gone on since, after line 90" in dialogue.remarks
    dialogue.press("n")
    assert read_labels(study)["s"].lines_seen == 93 and dialogue.progress.labelled == 1
