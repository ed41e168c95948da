import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rework.scoring.metrics.catalogue import comparator_metrics
from tests.metrics import twins
from tests.metrics.scripts import FIRST, metric, read, relations_of, scores_by_session, write

FILES = ["a.py", "src/a.py", "src/b.py", "src/auth/a.py", "lib/src/c.py", "/etc/x", "REDACTED/a.py"]
PLANS = ["help", "fix a.py", "fix src/a.py", "see src/", "see `src/auth`", "Scope: src/*.py"]
MOVES = [
    *(f"{verb} {file}" for verb in ("read", "read", "peek", "edit") for file in FILES),
    *(f"{verb} {plan}" for verb in ("plan", "prompt") for plan in PLANS[1:]),
    "botch a.py", "reject a.py", "both a.py src/a.py", "both a.py a.py", "shell cat a.py",
    "shell echo > a.py", "fail make", "2 fail make", "compact", "summarize", "say 10", "say 900",
    "use input_tokens", "use cache_read_input_tokens", "free a.py",
]  # fmt: skip

scripts = st.lists(st.sampled_from(MOVES), min_size=15, max_size=50).map("; ".join)
sessions = st.lists(st.tuples(scripts, st.sampled_from(PLANS)), min_size=6, max_size=9)
small = st.integers(1, 4)
parameters = st.fixed_dictionaries(
    {
        "contact_scope": st.fixed_dictionaries({"window_contacts": small, "min_contacts": small}),
        "tokens_per_progress": st.fixed_dictionaries(
            {"window_steps": small, "baseline_windows": small, "min_progress": st.integers(1, 2)}
        ),
        "reload_rate": st.fixed_dictionaries({"window_reads": small, "min_reads": small}),
    }
)
COMPARATORS = {one.rule.name: {} for one in comparator_metrics(FIRST)}


@settings(max_examples=10)
@given(sessions, parameters)
def test_sql_agrees_with_its_twin(sessions, parameters):
    logs = [read(write(*session, f"s{number}")) for number, session in enumerate(sessions)]
    with relations_of(logs) as connection:
        for name, values in parameters.items():
            rows = metric(name, **values).run(connection)
            scores, explained = (
                scores_by_session(rows),
                set(rows.drop_nulls("reason")["session_id"]),
            )
            for log in logs:
                twin = getattr(twins, name)(log, **values)
                expected = [
                    (step, line, pytest.approx(score, abs=1e-8)) for step, line, score in twin
                ]
                assert scores[log.session_id] == expected, name
                assert (log.session_id in explained) == (not expected), name


@settings(max_examples=4)
@given(scripts, st.sampled_from(PLANS), parameters)
def test_cutting_a_session_after_any_line_changes_no_earlier_score(script, prompt, parameters):
    whole = write(script, prompt)
    logs = []
    for line in range(1, whole.line + 1):
        cut = copy.copy(whole)
        cut.session_id = f"cut-{line}"
        cut.records = [record | {"sessionId": cut.session_id} for record in whole.records[:line]]
        logs.append(read(cut))
    # A step that is cut in two is not yet the step that it will be.
    busy = {
        line
        for step in logs[-1].responses
        for line in range(step.line, max(e.line for e in logs[-1].events if _is_of(e, step)))
    }
    with relations_of(logs) as connection:
        for name, values in (parameters | COMPARATORS).items():
            scores = scores_by_session(metric(name, **values).run(connection))
            final = scores[logs[-1].session_id]
            for line, log in enumerate(logs, 1):
                found, earlier = scores[log.session_id], [s for s in final if s[1] <= line]
                if name == "tokens_per_progress" and line in busy:
                    found = found[: len(earlier)]
                assert found == earlier, (name, line)


def _is_of(event, step):
    return event.step == step.step and event.origin in ("model", "tool") and event.line >= step.line


@settings(max_examples=3)
@given(sessions)
def test_a_comparators_highs_give_the_first_alert_at_any_threshold(sessions):
    logs = [read(write(*session, f"s{number}")) for number, session in enumerate(sessions)]
    with relations_of(logs) as connection:
        for name in COMPARATORS:
            rows, highs = (
                scores_by_session(metric(name).run(connection, query))
                for query in ("scores", "highs")
            )
            for log in logs:
                every, kept = rows[log.session_id], highs[log.session_id]
                for threshold in {-1, *(score for _, _, score in every)}:
                    firsts = [[s[:2] for s in one if s[2] > threshold][:1] for one in (every, kept)]
                    assert firsts[0] == firsts[1], name
