"""Deliveries, their replies and their answers, as the codebook defines them."""

import pytest

from rework.logs.invented import InventedLog
from rework.store.bundles.export import export
from rework.store.ingest import ingest
from rework.store.labels.answers import Answer, save_answers
from rework.store.labels.files import read_labels, save_labels
from rework.store.labels.label import Label, labels_path
from tests.store.studies import fork_of, new_study, rows

ACTS = {
    "prompt": lambda log: log.prompt("Do it"),
    "queued": lambda log: log.prompt("Also this", promptSource="queued"),
    "say": lambda log: log.say("Done."),
    "stop": lambda log: log.interrupt(),
    # These take two lines each.
    "read": lambda log: log.read("a.py"),
    "edit": lambda log: log.edit("a.py"),
    "sed": lambda log: log.shell("sed -i s/a/b/ a.py"),
    "outside": lambda log: log.edit("/etc/hosts"),
    "failed": lambda log: log.edit("a.py", is_error=True),
    "refused": lambda log: log.rejected_edit("a.py", "Not that"),
    "agent": lambda log: log.call("Agent", {"prompt": "Go"}, details={"agentId": "a"}),
    "nested": lambda log: log.call("Agent", {"prompt": "Go"}, details={"agentId": "b"}),
}


def played(script, id="s", **options):
    log = InventedLog(id, **options)
    for act in script.split():
        ACTS[act](log)
    return log


# A main thread with its subagents: (line, reply_line, reply_end_line) of each delivery.
SPANS = {
    "no reply": (["prompt edit say"], [(1, None, None)]),
    "a reply": (["prompt edit say prompt say"], [(1, 5, 6)]),
    "no change": (["prompt read outside failed say prompt"], []),
    "by the shell": (["prompt sed say prompt"], [(1, 5, 5)]),
    "a reply runs to the next change": (
        ["prompt edit say prompt say prompt read edit say"],
        [(1, 5, 10), (7, None, None)],
    ),
    "typed mid-turn": (["prompt edit queued edit say prompt"], [(1, 8, 8)]),
    "typed mid-turn, and delivered after it": (["prompt edit say queued say"], [(1, None, None)]),
    "feedback on a call": (["prompt edit refused say"], [(1, None, None)]),
    "after an interruption": (["prompt edit stop prompt"], [(1, 5, 5)]),
    "by a subagent": (["prompt say prompt agent say prompt", "prompt edit say"], [(3, 7, 7)]),
    "by its subagent": (["prompt agent say", "prompt nested", "prompt edit"], [(1, None, None)]),
    "by a resumed subagent": (
        ["prompt agent say prompt agent say", "prompt read say prompt edit say"],
        [(5, None, None)],
    ),
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """The cases as a study of logs, and as one of their bundle."""
    root = tmp_path_factory.mktemp("cases")
    for number, ([main, *subagents], _) in enumerate(SPANS.values()):
        played(main, f"s{number}").save(root / "logs")
        for agent_id, script in zip("ab", subagents, strict=False):
            log = played(script, f"s{number}", agent_id=agent_id)
            for record in log.entries:
                if "id" in record["message"]:
                    record["message"]["id"] += f"-{number}"
            log.save(root / "logs")
    ingest(own := new_study(root / "own"), [root / "logs"])
    export(own, root / "bundle.zip")
    ingest(pooled := new_study(root / "pooled"), [root / "bundle.zip"])
    return [rows(study, "from deliveries order by all") for study in (own, pooled)]


@pytest.mark.parametrize(("number", "case"), list(enumerate(SPANS)))
def test_a_delivery_and_its_reply(cases, number, case):
    spans = [(row[1], *row[3:5]) for row in cases[0] if row[0] == f"s{number}"]
    assert spans == SPANS[case][1]


def test_a_bundle_has_the_deliveries_of_its_logs(cases):
    assert cases[0] == cases[1]


def test_a_delivery_costs_its_subagents_work_too_and_its_answer_every_turn_of_it(study, logs):
    played("prompt agent say prompt say prompt edit say").save(logs)
    played("prompt edit say", agent_id="a").save(logs)
    ingest(study, [logs])
    costs = "select last_line, steps, tokens, active_seconds, answer_steps, answer_tokens"
    assert rows(study, f"{costs} from deliveries where line = 1") == [(4, 4, 400, 10, 3, 300)]


def test_a_forks_copy_counts_only_with_a_reply_of_its_own(study, logs):
    original = played("prompt edit say prompt edit say", "original")
    original.save(logs)
    fork_of(original, "replies").prompt("Wrong").say("Sorry.").save(logs)
    fork_of(original, "silent").say("More.").save(logs)
    ingest(study, [logs])
    query = (
        "select session_id, line, reply_line, steps from deliveries where session_id <> 'silent'"
    )
    assert sorted(rows(study, query)) == [
        ("original", 1, 5, 2),
        ("original", 5, None, 2),
        ("replies", 5, 9, 0),
    ]


# Deliveries at 1, 5, 11 and 15. The reply to the second is two prompts, at 9 and 11.
FOUR = "prompt edit say prompt edit say prompt say prompt edit say prompt edit say"


def rework(discovery, *lines, **fields):
    return Label("s", "rework", discovery_line=discovery, rework_lines=lines, **fields)


# A label and answers by line: `redone` of each delivery, and the lines of the redos.
JUDGED = [
    (Label("s", "unsure"), {}, "????", []),
    (Label("s", "normal"), {}, "nnn?", []),
    (Label("s", "normal", lines_seen=10), {}, "n???", []),
    (rework(5, 5, 11), {}, "yyn?", [5, 11]),
    (rework(9, 9), {}, "nyn?", []),
    (rework(9), {}, "ny??", []),
    (rework(1, 1), {}, "nnn?", [1]),
    (rework(5, 5, lines_seen=14), {}, "yn??", [5]),
    (Label("s", "unsure"), {5: True, 11: False, 15: True}, "?yn?", [11]),
    (Label("s", "normal"), {1: True}, "ynn?", [5]),
    (rework(5, 5), {1: False}, "nnn?", []),
]


def test_labels_and_answers_say_what_was_redone(study, logs):
    for number, (label, answers, *_) in enumerate(JUDGED):
        played(FOUR, id := f"s{number:02}").save(logs)
        save_labels(study, [Label(**vars(label) | {"session_id": id})])
        save_answers(study, [Answer(id, line, redone) for line, redone in answers.items()])
    ingest(study, [logs])
    found = rows(
        study,
        """select
            string_agg(if(redone is null, '?', if(redone, 'y', 'n')), '' order by line),
            coalesce(list(line order by line) filter (is_redo), [])
        from deliveries group by session_id order by session_id""",
    )
    assert found == [case[2:] for case in JUDGED]


def test_a_label_keeps_to_the_lines_that_the_store_held(rework, study, logs, tmp_path):
    (sheet := tmp_path / "labels.csv").write_bytes(b"session_id,label\ns,normal\n")
    ingest(study, [played("prompt edit say prompt edit say").save(logs)])
    rework("label", "--import", sheet)
    before = labels_path(study).read_bytes()
    ingest(study, [played("prompt", "other").save(logs)])
    assert labels_path(study).read_bytes() == before
    ingest(study, [played(FOUR).save(logs)])
    rework("label", "--import", sheet)
    assert read_labels(study)["s"].lines_seen == 8
    redone = rows(study, "select redone from deliveries order by line")
    assert redone == [(False,), (None,), (None,), (None,)]


def test_a_mistake_in_the_label_file_fails_only_the_queries_that_need_it(rework, study, logs):
    labels_path(study).write_bytes(b"session_id,label\ns,nromal\n")
    ingest(study, [played(FOUR).save(logs)])
    rework("sql", "from sessions")
    for query in ("from labels", "select count(redone) from deliveries"):
        assert "'nromal' is none of" in rework("sql", query, fails=True).stderr
