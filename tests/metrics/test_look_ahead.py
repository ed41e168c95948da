"""No published query reads anything after the line of its score.

`rework score` spares published SQL its own spot check on the strength of this property.
"""

import copy

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from rework.registration.rules import Registration, Rule
from rework.scoring.metrics.sandbox import Metric, comparator_metrics, registered_metrics
from tests.metrics import strategies
from tests.metrics.scripts import FIRST, read, relations_of, scores_by_session, write

SECOND = Registration.load(FIRST.folder.with_name("02-new-rules"))
PUBLISHED = registered_metrics(FIRST) + registered_metrics(SECOND) + comparator_metrics(FIRST)
# These score a whole step. One that is cut in two is not yet the step that it will be.
OF_WHOLE_STEPS = {"tokens_per_progress", "risk_while_working"}

cuts = st.lists(st.integers(10, 99), min_size=3, max_size=3, unique=True)  # In percent of a log.
studies = st.lists(st.tuples(strategies.scripts, strategies.plans, cuts), min_size=4, max_size=4)


def check(metrics, study, parameters):
    """Cutting a session after a line leaves it exactly the scores that it had up to that line."""
    pairs = []
    for number, (script, plan, percents) in enumerate(study):
        log = write(script, plan, f"s{number}")
        whole, lines = read(log), {max(1, log.line * part // 100) for part in percents}
        pairs += [(whole, line, read(_cut(log, line))) for line in lines]
    logs = {log.session_id: log for whole, _, cut in pairs for log in (whole, cut)}
    with relations_of(logs.values()) as connection:
        for metric in metrics:
            name = metric.rule.name
            varied = Metric(metric.rule, metric.query, metric.parameters | parameters.get(name, {}))
            scores = scores_by_session(varied.run(connection))
            for whole, line, cut in pairs:
                earlier = [score for score in scores[whole.session_id] if score[1] <= line]
                found = scores[cut.session_id]
                if name in OF_WHOLE_STEPS and _is_mid_step(whole, line):
                    found = found[: len(earlier)]
                assert found == earlier, (name, line)


def _cut(log, line):
    cut = copy.copy(log)
    cut.session_id = f"{log.session_id}-cut-{line}"
    cut.entries = [record | {"sessionId": cut.session_id} for record in log.entries[:line]]
    return cut


def _is_mid_step(log, line):
    events = [event for event in log.events if event.origin in ("model", "tool")]
    begun = {event.step for event in events if event.line <= line}
    return any(event.step in begun for event in events if event.line > line)


@settings(max_examples=30)
@given(studies, strategies.parameters)
def test_cutting_a_session_changes_no_earlier_score(study, parameters):
    check(PUBLISHED, study, parameters)


@pytest.mark.parametrize(
    "name, honest, peeking",
    [
        ("reload_rate", "and current row", "and 1 following"),
        (
            "reload_rate",
            "qualify count(*) over recent",
            "qualify count(*) over (partition by session_id)",
        ),
        ("contact_scope", "covered.line <= contacts.line", "covered.line > 0"),
        ("tokens_per_progress", "max(last_line) as line", "min(line) as line"),
        ("earlier_work_rewritten", "lineage.step <= hand_overs.step", "true"),
    ],
)
def test_the_property_finds_a_planted_look_ahead(name, honest, peeking):
    sql = (FIRST.sql | SECOND.sql)[name]
    assert honest in sql
    planted = Metric(Rule(name, 0), sql.replace(honest, peeking), {})
    if name == "earlier_work_rewritten":  # Its line would otherwise own up to what it read.
        hidden = planted.query.replace("max(lineage.line)", "0")
        planted = Metric(planted.rule, hidden, {})

    @settings(max_examples=30, phases=[Phase.generate])
    @given(studies, strategies.parameters)
    def search(study, parameters):
        check([planted], study, parameters)

    with pytest.raises(AssertionError, match=name):
        search()
