import pytest

from rework.asking.sessions import Sessions
from rework.store import traces
from rework.store.bundles.export import export
from rework.store.ingest import ingest
from rework.traces.candidates import suggest
from tests.store.studies import new_study, rows, session

POINTS = "select session_id, line, points from traces order by all"


def complaining(id="s1", words="That is wrong, revert it"):
    log = session(id).prompt(words).say("My mistake.").shell("git revert HEAD")
    for _ in range(5):
        log.say("Next.")
    return log.say("The problem is the cache.").prompt("Thanks")


@pytest.fixture
def searched(monkeypatch):
    """The sessions in which traces have been looked for."""
    ids, find = [], traces._find
    monkeypatch.setattr(traces, "_find", lambda *given: ids.extend(given[2]) or find(*given))
    return ids


def test_each_prompt_has_the_labelers_points_in_the_store_and_in_a_bundle(study, logs, tmp_path):
    ingest(study, [complaining().save(logs)])
    sessions = Sessions(study)
    [(_, events)] = sessions.conversations([sessions.find("s1")])
    scores = {one.line: one.score for one in suggest(events, sessions.phrases).candidates}
    expected = [("s1", line, scores[line]) for line in (1, 7, 17)]
    assert rows(study, POINTS, traces=True) == expected and scores[1] < 0 < scores[7]
    signs = "select undo, admission, revert, diagnosis from traces where line = 7"
    assert rows(study, signs, traces=True) == [(True, True, True, False)]
    export(study, tmp_path / "bundle.zip")
    ingest(other := new_study(tmp_path / "other"), [tmp_path / "bundle.zip"])
    assert rows(other, POINTS, traces=True) == expected


def test_traces_are_found_when_first_needed_and_only_in_what_is_new(rework, study, logs, searched):
    ingest(study, [complaining().save(logs), complaining("s2").save(logs)])
    rework("sql", "from deliveries")
    assert searched == []
    rework("sql", "from traces")
    ingest(study, [complaining("s2").say("More.").save(logs)])
    rework("sql", "from traces")
    rework("sql", "from traces")
    assert searched == ["s1", "s2", "s2"]


def test_a_new_phrase_or_a_damaged_cache_has_them_found_again(study, logs):
    ingest(study, [complaining(words="It is wonky").save(logs)])
    query = "select rework from traces where line = 7"
    assert rows(study, query, traces=True) == [(False,)]
    study.phrase_files[0].write_bytes(b'rework = ["wonky"]')
    assert rows(study, query, traces=True) == [(True,)]
    (study.derived / "traces.json").write_bytes(b'{"\xff')
    assert rows(study, query, traces=True) == [(True,)]
