"""A step's input is that of its own request, and every request counts once in the totals."""

import pytest

from rework.logs.invented import InventedLog
from rework.store.ingest import ingest
from tests.logs.rollouts import (
    completed,
    header,
    item,
    message,
    record,
    save,
    say,
    started,
    tokens,
    typed,
)
from tests.store.studies import new_study, rows

SIZE = "input_tokens + cache_creation_tokens + cache_read_tokens"
WORDS = {"type": "text", "text": "Done."}
ADVICE = {"type": "server_tool_use", "id": "s", "name": "advisor", "input": {}}
ENDED = message("task_complete")


def request(type, size):
    return {"type": type, "input_tokens": 20, "cache_read_input_tokens": size - 20}


def recorded(size):
    usage = {"input_tokens": size, "output_tokens": 10}
    return record("token_usage_record", {"response_id": f"r{size}", "usage": usage})


@pytest.fixture
def measured(tmp_path):
    """The context of each step of the logs in `tmp_path / "logs"`, and all input in total."""

    def measure():
        study = new_study(tmp_path / "study")
        ingest(study, [tmp_path / "logs"])
        contexts = [size for (size,) in rows(study, f"select {SIZE} from steps order by step")]
        return contexts, rows(study, f"select sum({SIZE}) from responses")[0][0]

    return measure


ADVISED = [request("message", 300), request("advisor_message", 900), request("message", 400)]
COMPACTED = [request("compaction", 900), request("message", 100)]


@pytest.mark.parametrize(
    ("block", "size", "iterations", "context", "total"),
    [
        (WORDS, 700, None, 700, 700),
        (WORDS, 700, [], 700, 700),
        (WORDS, 700, [request("message", 700)], 700, 700),
        (ADVICE, 700, ADVISED, 400, 1600),
        (ADVICE, 700, None, None, 700),
        (WORDS, 100, COMPACTED, 100, 1000),
        (WORDS, 0, None, None, None),
    ],
)
def test_claude_code(tmp_path, measured, block, size, iterations, context, total):
    usage = {"input_tokens": min(size, 20), "cache_read_input_tokens": max(size - 20, 0)}
    log = InventedLog().prompt("Go").respond(block, iterations=iterations, **usage)
    log.save(tmp_path / "logs")
    assert measured() == ([context], total)


def test_a_later_line_without_input_keeps_the_earlier_count(log, read):
    log.prompt("Go").respond(WORDS, id="m", tokens=1, cache_read_input_tokens=500)
    log.respond(WORDS, id="m", tokens=9, cache_read_input_tokens=0)
    assert [(one.own.context, one.output_tokens) for one in read(log).responses] == [(500, 9)]


def test_a_delivery_with_no_input_count_keeps_its_output(tmp_path):
    log = InventedLog().prompt("Go").write("a.py", tokens=70)
    log.entries[1]["message"]["usage"]["cache_read_input_tokens"] = 0
    study = new_study(tmp_path / "study")
    ingest(study, [log.save(tmp_path / "logs")])
    assert rows(study, "select tokens, is_undercounted from deliveries") == [(70, True)]


COMPACTION = record("compacted", {"message": "So far: a summary"})
NO_REQUEST = tokens(2, input=0, output=0)
SEARCH = item("tool_search_call")


@pytest.mark.parametrize(
    ("between", "side"),
    [
        ([recorded(900), COMPACTION, NO_REQUEST], 900),
        ([tokens(3, input=900), COMPACTION], 900),
        ([item("reasoning"), say("a summary"), recorded(900), tokens(3, 900), COMPACTION], 900),
        ([SEARCH, recorded(900), tokens(3, input=900)], 900),
        ([SEARCH, tokens(3, input=900)], 900),
        ([NO_REQUEST], 0),
    ],
)
@pytest.mark.parametrize("turns", [[], [ENDED, started("turn-2"), typed("More")]])
def test_codex(tmp_path, measured, turns, between, side):
    first = [header(), started(), typed("Go"), say("One"), tokens(1, input=500)]
    save(tmp_path / "logs", [*first, *turns, *between, say("Two"), tokens(9, input=60), ENDED])
    assert measured() == ([500, 60], 560 + side)


def test_a_compaction_at_the_end_makes_no_step(tmp_path, measured):
    first = [header(), started(), typed("Go"), say("One"), tokens(1, input=500), ENDED]
    save(tmp_path / "logs", [*first, started("turn-2"), recorded(900), COMPACTION, ENDED])
    assert measured() == ([500], 1400)


def test_a_gateway_that_counts_nothing_gives_steps_of_unknown_size(tmp_path, measured):
    nothing = tokens(0, input=0, output=0)
    first = [header(), started(), typed("Go"), say("One"), nothing, ENDED]
    save(tmp_path / "logs", [*first, started("turn-2"), typed("More"), say("Two"), nothing])
    assert measured() == ([None, None], None)


@pytest.mark.parametrize(
    ("target", "prompts"),
    [({"type": "uncommittedChanges"}, []), ({"instructions": "Be hard"}, ["/review Be hard"])],
)
def test_a_review_is_the_reviewers_work_and_no_reply(read, target, prompts):
    review = [
        completed("EnteredReviewMode", target=target),
        started("reviewing"),
        typed("The client's own request"),
        completed("ExitedReviewMode"),
        say("Nothing found."),
        ENDED,
    ]
    log = read([header(), *review, started(), typed("Go"), say("Done"), tokens(1)])
    assert [event.text for event in log.events if event.is_prompt] == [*prompts, "Go"]
    assert len(log.responses) == 1
