"""Which complaints make an episode, and which turns are its repair."""

import pytest

from rework.logs.invented import InventedLog
from rework.review.review import Review
from rework.review.sections import returns
from rework.store.labels.answers import Answer, save_answers
from rework.store.labels.attachments import save_attachment
from rework.store.labels.files import save_labels
from rework.store.labels.label import Label
from tests.asking.studies import study_of
from tests.review.stories import BROKEN, across_sessions, session

ASK, FIX, NEXT = ("Add a cart", "src/cart.py"), (BROKEN, "src/cart.py"), ("Add a logo", "logo.py")


def repairs(study):
    """Each episode's repair, as the numbers of its turns within their sessions."""
    return sorted(
        [(turn.session.session_id, turn.session.turns.index(turn)) for turn in episode.repair]
        for episode in Review(study).episodes
    )


@pytest.mark.parametrize(
    ("turns", "answers", "expected"),
    [
        pytest.param([ASK, NEXT], {}, [], id="a new request"),
        pytest.param([ASK, FIX, NEXT], {}, [[1]], id="a likely complaint"),
        pytest.param([ASK, FIX, NEXT], {0: False}, [], id="answered fine"),
        pytest.param([ASK, NEXT], {0: True}, [[1]], id="quiet, but answered redone"),
        pytest.param([ASK, FIX, FIX, NEXT], {}, [[1, 2]], id="a repair that comes back"),
        pytest.param([ASK, FIX, NEXT, (BROKEN, "logo.py")], {}, [[1], [3]], id="two pieces"),
        pytest.param([ASK, FIX, NEXT, FIX], {}, [[1, 3]], id="one piece, other work between"),
        pytest.param([ASK, ("Why a list?",), FIX], {0: True}, [[2]], id="a question first"),
        pytest.param([ASK, (BROKEN,), ("go ahead", "src/cart.py")], {}, [[1, 2]], id="a go-ahead"),
        pytest.param([FIX, NEXT], {}, [], id="an old bug"),
    ],
)
def test_within_a_session(tmp_path, turns, answers, expected):
    log = session("s", *turns)
    study = study_of(tmp_path, log)
    save_answers(study, [Answer("s", log.lines[n], redone) for n, redone in answers.items()])
    assert repairs(study) == [[("s", n) for n in numbers] for numbers in expected]


def test_an_episode_is_joined_across_sessions_and_its_repair_counted(tmp_path):
    review = Review(study_of(tmp_path, *across_sessions()))
    [episode] = review.episodes
    assert episode.session_ids == ["first", "second", "third"] and not episode.is_confirmed
    assert episode.origin.position == ("first", 1)
    assert episode.first_redone.position == ("second", 1)
    assert episode.steps == 6  # An edit and a closing in each of three turns.
    assert [work.position for _, work in review.open_complaints] == [("first", 1), ("second", 5)]


def test_a_fault_in_work_that_is_days_old_is_not_assumed_to_be_rework(tmp_path):
    assert not repairs(study_of(tmp_path, session("a", ASK), session("b", FIX, at="09T09:00")))


def test_a_plan_that_is_handed_off_is_part_of_the_repair(tmp_path):
    planning = session("a", ASK, (BROKEN,)).approved_plan("# Rebuild the cart")
    handoff = (
        "Implement the following plan:\n\n# Rebuild the cart\n\nIf you need specific details from "
        "before exiting plan mode, read the full transcript at: /invented/projects/a.jsonl"
    )
    doing = InventedLog("b", start="2026-01-05T09:10:00Z").prompt(handoff).edit("src/new.py")
    assert repairs(study_of(tmp_path, planning, doing.say("Done."))) == [[("a", 1), ("b", 0)]]


def test_a_complaint_can_be_attached_and_detached(tmp_path):
    study = study_of(tmp_path, *across_sessions())
    save_attachment(study, ("third", 1), None)
    assert repairs(study) == [[("second", 0), ("second", 1)]]
    save_attachment(study, ("second", 1), ("other", 1))
    [episode] = Review(study).episodes
    assert episode.session_ids == ["other", "second"] and episode.is_confirmed
    save_attachment(study, ("second", 5), None)
    assert repairs(study) == [[("second", 0)], [("second", 1)]]


def test_each_repair_is_in_the_total_once(tmp_path):
    study = study_of(tmp_path, *across_sessions())
    asked = Review(study).queue
    save_answers(study, [Answer(*each.position, each.position == ("second", 1)) for each in asked])
    review = Review(study)
    repair = review.episodes[0].repair
    assert review.total("minutes", review.turns).value == pytest.approx(repair[1].minutes)
    assert review.episodes[0].unconfirmed_minutes == repair[0].minutes + repair[2].minutes
    for complaint in (("second", 1), ("second", 5), ("third", 1)):
        save_attachment(study, complaint, ("first", 1))
    review = Review(study)
    total = review.total("minutes", review.turns)
    assert total.low == total.high == pytest.approx(sum(turn.minutes for turn in repair))


def test_a_label_says_which_prompts_raise_rework_and_which_sessions_to_leave_out(tmp_path):
    log = session("s", ASK, ("Make it a table",), FIX)
    study = study_of(tmp_path, log, session("test", ASK, FIX))
    line = log.lines[1]
    label = Label("s", "rework", discovery_line=line, rework_lines=(line,))
    save_labels(study, [label, Label("test", "exclude")])
    assert repairs(study) == [[("s", 1)]]


def test_files_kinds_and_review_bots_are_counted_apart(tmp_path):
    bots = ("Go through the CodeRabbit comments", "README.md")
    found = returns.context(Review(study_of(tmp_path, session("s", ASK, FIX, FIX, bots))))
    assert [(f.name, f.repairs, f.episodes) for f in found["files"]] == [("src/cart.py", 2, 1)]
    assert [(kind.name, kind.episodes) for kind in found["kinds"]] == [("Source code", 1)]
    assert [turn.files for turn in found["bot_rounds"]] == [["README.md"]]
