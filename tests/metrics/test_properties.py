import pytest
from hypothesis import given, settings

from rework.scoring.metrics.sandbox import comparator_metrics
from tests.metrics import twins
from tests.metrics.scripts import FIRST, metric, read, relations_of, scores_by_session, write
from tests.metrics.strategies import parameters, sessions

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
