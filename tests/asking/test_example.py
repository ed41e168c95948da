from rework.asking.sessions import Sessions
from rework.store.database import connect

# Tokens per progress is the most demanding metric: five windows with an edit, then one more.
LONG_ENOUGH = """
select session_id from touches where action = 'edit'
group by session_id having count(distinct (step - 1) // 10) > 6
"""


def test_the_example_has_enough_long_sessions_for_a_verdict(example_template):
    sessions = Sessions(example_template)
    long = {id for (id,) in connect(example_template).sql(LONG_ENOUGH).fetchall()}
    assert len(long & sessions.eligible()) >= sum(sessions.cohort_minimums.values())
