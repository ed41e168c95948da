"""What a person judged stays with what they saw."""

import copy
import shutil

import pytest

from rework.logs.invented import InventedLog
from rework.store import manifest as manifests
from rework.store.archive import update, workers
from rework.store.ingest import ingest
from rework.store.labels import following
from rework.store.labels.answers import Answer, answers_path, read_answers, save_answers, save_draws
from rework.store.labels.attachments import change_attachments, read_attachments
from rework.store.lessons import read_lessons, toggle_mark
from tests.store.studies import fork_of, rows

FRONT = {"type": "custom-title", "customTitle": "A title"}
AS_ANSWERED = {"Add a cart": True, "The total is wrong": False, "Add a footer": False}


def work(log, prompt):
    return log.prompt(prompt).edit("a.py", prompt, "new").say("Done.")


@pytest.fixture
def log(study, logs):
    """Three answered deliveries at lines 1, 5 and 9. The last one's reply ends the log."""
    log = InventedLog("s1")
    for prompt in AS_ANSWERED:
        work(log, prompt)
    log.prompt("Thanks").say("Welcome.").save(logs)
    ingest(study, [logs])
    save_draws(study, [Answer("s1", 5, None, round="1", weight=1.0, priority=0.5)])
    save_answers(study, [Answer("s1", 1, True), Answer("s1", 5, False), Answer("s1", 9, False)])
    change_attachments(study, {("s1", 9): {"delivery": ("s1", 5), "episode": ("s1", 9)}})
    toggle_mark(study, ("s1", 5))
    return log


def said(study):
    return {
        (id, n): text for id, n, text in rows(study, "select session_id, line, text from events")
    }


def answered(study):
    query = "select session_id, line, redone from deliveries where redone is not null"
    return {said(study)[id, line]: redone for id, line, redone in rows(study, query)}


def assert_cited_as_before(study):
    [(complaint, row)], [marked] = read_attachments(study).items(), read_lessons(study).marked
    texts, delivery = said(study), row.delivery
    assert row.episode == complaint
    assert (texts[complaint], texts[delivery]) == ("Add a footer", "The total is wrong")
    assert marked == delivery and read_answers(study)[delivery].priority == 0.5


def test_fine_is_asked_again_once_its_reply_goes_on(study, logs, log):
    work(log, "The footer is broken").save(logs)
    ingest(study, [logs])
    assert answered(study) == {"Add a cart": True, "The total is wrong": False}
    save_answers(study, [Answer("s1", 9, False)])
    assert answered(study) == AS_ANSWERED


def test_an_answer_given_on_a_page_that_was_open_covers_what_it_showed(study, logs, log):
    work(log, "The footer is broken").save(logs)
    ingest(study, [logs])
    save_answers(study, [Answer("s1", 9, False, lines_seen=14)])
    assert "Add a footer" not in answered(study)


def test_redone_stays_and_marks_only_the_prompts_that_were_seen(study, logs, log):
    save_answers(study, [Answer("s1", 9, True)])
    work(log, "Now a header").save(logs)
    ingest(study, [logs])
    assert answered(study)["Add a footer"] is True
    query = "select raises_rework from turns where line > 9 order by line"
    assert rows(study, query) == [(True,), (None,)]


def test_growth_without_a_prompt_changes_no_answer(study, logs, log):
    log.say("One more thing.").save(logs)
    ingest(study, [logs])
    assert answered(study) == AS_ANSWERED


REWRITES = {
    "a line in front": lambda records: [FRONT, *records],
    "a line between": lambda records: [*records[:6], FRONT, *records[6:]],
    "the first turn cut": lambda records: records[4:],
    "the end cut": lambda records: records[:8],
}


@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_rewritten_log_with_nothing_new_stays_as_it_was_answered(study, logs, log, rewrite):
    log.entries = REWRITES[rewrite](log.entries)
    log.save(logs)
    ingest(study, [logs])
    assert answered(study) == AS_ANSWERED
    assert_cited_as_before(study)


@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize(
    ("rewrite", "gone"),
    [("a line in front", []), ("a line between", []), ("the first turn cut", ["Add a cart"])],
)
def test_a_rewritten_log_that_goes_on_takes_its_answers_along(
    study, logs, log, rewrite, gone, at_once
):
    whole = copy.deepcopy(log)
    if not at_once:
        log.entries = REWRITES[rewrite](log.entries)
        ingest(study, [log.save(logs).parent])
    work(whole, "The footer is broken").prompt("Good").say("Welcome.")
    whole.entries = REWRITES[rewrite](whole.entries)
    warnings = ingest(study, [whole.save(logs).parent]).warnings
    assert "The footer is broken" in said(study).values()
    kept = AS_ANSWERED.keys() - {*gone, "Add a footer"}
    assert answered(study) == {prompt: AS_ANSWERED[prompt] for prompt in kept}
    assert any("1 answer" in warning for warning in warnings) == bool(gone)
    assert_cited_as_before(study)


def test_no_answer_passes_to_the_neighbours_of_a_turn_that_was_cut(study, logs, log):
    del log.say("Later.").entries[4:8]
    ingest(study, [log.save(logs).parent])
    assert answered(study) == {"Add a footer": False}
    assert not read_attachments(study) and not read_lessons(study).marked


def test_answers_outlast_a_fork_becoming_the_original(study, logs, log):
    fork_of(log, "s2").say("In the fork.").save(logs)
    ingest(study, [logs])
    assert answered(study) == AS_ANSWERED
    log.say("Later.").say("And later.").save(logs)
    ingest(study, [logs])
    assert rows(study, "select distinct session_id from deliveries") == [("s2",)]
    assert answered(study) == AS_ANSWERED
    assert_cited_as_before(study)


def test_a_moved_log_keeps_its_answers(study, logs, log, tmp_path):
    shutil.rmtree(logs)
    ingest(study, [log.say("Later.").save(tmp_path / "elsewhere")])
    assert answered(study) == AS_ANSWERED


def test_a_newer_reader_reopens_only_a_reply_that_it_reads_otherwise(study, logs, monkeypatch):
    from rework.logs import reader

    log = work(work(InventedLog("s1"), "Add a cart"), "Add a footer").prompt("Thanks").say("Yes.")
    log.prompt("It is broken").say("Oh.").save(logs)
    normalize = reader.normalize

    def missing_a_prompt(*arguments):
        log = normalize(*arguments)
        log.events = [event for event in log.events if event.line != 11]
        for event in log.events:
            event.text = event.text and event.text.upper()
        return log

    with monkeypatch.context() as older:
        older.setattr(reader, "normalize", missing_a_prompt)
        for module in (update, workers):
            older.setattr(module, "NORMALIZER_VERSION", 1)
        ingest(study, [logs])
        save_answers(study, [Answer("s1", 1, False), Answer("s1", 5, False)])
    assert ingest(study, [logs]).redone == 1
    assert answered(study) == {"Add a cart": False}


def test_a_rebuild_leaves_the_files_alone(study, logs, log):
    before = answers_path(study).read_bytes()
    ingest(study, rebuild=True)
    assert answers_path(study).read_bytes() == before


def test_the_next_ingest_ends_what_a_killed_one_left(study, logs, log, monkeypatch):
    log.entries.insert(0, FRONT)
    log.say("Later.").save(logs)
    with monkeypatch.context() as killed, pytest.raises(KeyboardInterrupt):
        killed.setattr(following, "_follow", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        ingest(study, [logs])
    assert manifests.read_manifest(study).sessions()["s1"].log.lines == log.line
    ingest(study, [logs])
    assert answered(study) == AS_ANSWERED
