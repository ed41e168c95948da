"""The draw and what is estimated from it, on invented deliveries."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from rework.review import draws
from rework.statistics.comparisons import compare
from rework.store.labels.answers import Answer, read_answers, save_answers, save_draws, take_draws
from rework.study import Study

UNDRAWN = {
    "round": pl.lit(None, pl.String),
    "weight": pl.lit(None, pl.Float64),
    "priority": pl.lit(None, pl.Float64),
}


def invented(size, rate=0.25, *, seed=0, prefix="s", misled=False):
    """Sessions of four deliveries, one a day. `truth` is what the person would answer."""
    random = np.random.default_rng(seed)
    truth = random.random(size) < rate
    stratum = random.binomial(2, np.where(truth != misled, 0.65, 0.15))
    return pl.DataFrame(
        {
            "session_id": [f"{prefix}{i // 4}" for i in range(size)],
            "line": 1 + np.arange(size) % 4,
            "day": np.arange(size) // 4,
            "truth": truth,
            "stratum": stratum,
            "by_traces": stratum,
            "minutes": random.lognormal(1.5, 1, size),
        }
    ).with_columns(
        answer=pl.lit(None, pl.Boolean),
        is_labelled=False,
        stake=pl.col("minutes") * (pl.col("stratum") == 2),
        project=0,
        contributor=0,
    )


def in_order(deliveries, seed=0):
    drawn = draws.dealt(deliveries.with_columns(**UNDRAWN), np.random.default_rng(seed))
    return drawn.sort("priority").with_row_index("place")


def answered(drawn, where):
    return draws.sample_of(drawn.with_columns(answer=pl.when(where).then("truth")))


def stopped_at(deliveries, answers, seed=0):
    return answered(in_order(deliveries, seed), pl.col("place") < answers)


def minutes_of(sample):
    costs = sample.units["minutes"].to_numpy()
    return sample.rest(costs, costs * sample.is_yes).plus(costs @ sample.is_yes)


PLACE = pl.col("place")


@pytest.mark.parametrize(
    ("misled", "where"),
    [
        pytest.param(False, PLACE < 40, id="in order"),
        pytest.param(True, PLACE < 40, id="misleading traces"),
        pytest.param(False, (PLACE < 80) & (PLACE % 2 == 0), id="half skipped"),
        pytest.param(False, (PLACE < 30) | (pl.col("truth") & (PLACE % 3 == 0)), id="some picked"),
    ],
)
def test_intervals_hold_the_truth_and_estimates_centre_on_it(misled, where):
    deliveries = invented(120, misled=misled)
    redone = deliveries.filter("truth")
    runs = [answered(in_order(deliveries, seed), where) for seed in range(50)]
    for found, truth in (
        ([run.share() for run in runs], len(redone) / 120),
        (list(map(minutes_of, runs)), redone["minutes"].sum()),
    ):
        assert sum(one.low <= truth <= one.high for one in found) >= 45
        assert np.mean([one.value for one in found]) == pytest.approx(truth, rel=0.15)


@pytest.mark.parametrize(
    ("size", "answers", "to_go"), [(50, 0, 10), (50, 9, 1), (50, 10, 0), (3, 1, 2), (3, 3, 0)]
)
def test_a_rate_needs_ten_answers_or_all(size, answers, to_go):
    sample = stopped_at(invented(size), answers)
    assert sample.is_needed.sum() == to_go and (sample.share() is None) == bool(to_go)


@pytest.mark.parametrize("step", [2, 3, 4])
def test_ten_answers_between_skips_give_a_rate(step):
    where = (PLACE % step == step - 1) & (10 * step > PLACE)
    assert all(answered(in_order(invented(120), seed), where).share() for seed in range(20))


def test_the_interval_closes_when_all_are_answered():
    deliveries = invented(30)
    share = stopped_at(deliveries, 30).share()
    assert share.low == share.value == share.high == deliveries["truth"].mean()


def test_confirming_picked_episodes_gives_no_rate():
    sample = answered(in_order(invented(120)), pl.col("truth") & (PLACE > 10))
    assert sample.share() is None and sample.is_needed.any()


def test_the_parts_of_an_estimate_add_up():
    sample = stopped_at(invented(120), 20)
    costs = sample.units["minutes"].to_numpy()
    parts = sample.expected(costs, costs * sample.is_yes)
    assert parts.sum() + costs @ sample.is_yes == pytest.approx(minutes_of(sample).value)


@pytest.mark.parametrize("known", [80, 40])
def test_labels_of_many_sessions_give_a_rate_that_allows_for_any_rest(known):
    deliveries = invented(100).with_columns(answer=pl.when(pl.int_range(100) < known).then("truth"))
    share, found = draws.sample_of(in_order(deliveries)).share(), deliveries["answer"].sum()
    expected = (found / 100, found / known, (found + 100 - known) / 100)
    assert (share.low, share.value, share.high) == pytest.approx(expected)


class Person:
    def __init__(self, root):
        self.study = Study.create(root)

    def review(self, deliveries):
        given = read_answers(self.study)
        keys = deliveries.select("session_id", "line").rows()
        known = [given[key].redone if key in given else None for key in keys]
        frame = deliveries.with_columns(answer=pl.Series(known, dtype=pl.Boolean))
        return draws.sample_of(draws.draw(self.study, frame))

    def queue(self, deliveries):
        sample = self.review(deliveries)
        return sample.units[sample.order].select("session_id", "line", "truth").rows()

    def answer(self, deliveries, count):
        save_answers(self.study, [Answer(*row) for row in self.queue(deliveries)[:count]])


@pytest.fixture
def person(tmp_path):
    return Person(tmp_path)


def test_the_order_is_kept_between_reviews(person):
    first = person.queue(deliveries := invented(60))
    person.answer(deliveries, 5)
    assert person.queue(deliveries) == first[5:]


def test_next_week_asks_what_is_new_and_counts_it_once_it_is_answered(person):
    person.answer(old := invented(60), 20)
    before, both = person.review(old).share(), pl.concat([old, invented(24, prefix="new")])
    assert all(id.startswith("new") for id, *_ in person.queue(both)[:24])
    assert person.review(both).share() == before
    person.answer(both, 4)
    assert person.review(both).is_needed.sum() == 6
    person.answer(both, 6)
    assert person.review(both).share().deliveries == 84


def test_new_deliveries_join_a_round_that_has_too_few_answers(person):
    person.answer(old := invented(12), 3)
    person.answer(both := pl.concat([old, invented(100, prefix="new")]), 7)
    assert person.review(both).share().deliveries == 112


def test_a_sheet_that_was_filled_in_before_new_logs_came_still_counts(person):
    sheet = person.queue(old := invented(100))[:30]
    person.review(both := pl.concat([old, invented(12, prefix="new")]))
    save_answers(person.study, [Answer(*row) for row in sheet])
    assert person.review(both).is_sampled.sum() >= 25


def test_answers_keep_the_order_of_the_study_that_they_come_from(person, tmp_path):
    person.answer(deliveries := invented(100), 20)
    lead, theirs = Person(tmp_path / "lead"), list(read_answers(person.study).values())
    lead.review(deliveries)
    take_draws(lead.study, theirs)
    save_answers(lead.study, theirs)
    assert lead.review(deliveries).share() == person.review(deliveries).share()


def test_answers_from_the_draw_of_an_earlier_release_keep_counting(person):
    deliveries, random = invented(120), np.random.default_rng(0)
    weights = 0.1 + deliveries["stratum"].to_numpy() ** 2 * random.random(120)
    rows = zip(deliveries["session_id"], deliveries["line"], weights.tolist(), strict=True)
    old = [
        Answer(id, n, None, round="1-a", weight=w, priority=random.random() / w)
        for id, n, w in rows
    ]
    save_draws(person.study, old)
    first = sorted(old, key=lambda each: each.priority)[:30]
    save_answers(person.study, [Answer(*each.delivery, each.weight > 1) for each in first])
    sample = person.review(deliveries)
    assert sample.is_sampled.sum() == 30 and sample.share().deliveries == 120


def test_a_delivery_whose_label_is_gone_is_drawn_anew(person):
    deliveries = invented(60)
    draws.draw(person.study, deliveries.with_columns(answer="truth", is_labelled=True))
    person.answer(deliveries, 10)
    assert person.review(deliveries).share().deliveries == 60


def test_two_reviews_at_once_ask_in_one_order(person):
    with ThreadPoolExecutor(2) as threads:
        one, other = threads.map(person.queue, [invented(400)] * 2)
    assert one == other


@pytest.mark.parametrize("answers", [0, 12])
def test_suggestions_order_the_questions_only_until_one_is_answered(person, answers):
    person.answer(deliveries := invented(200, misled=True), answers)
    before, told = person.review(deliveries), deliveries.with_columns(stratum=2 * pl.col("truth"))
    after = person.review(told)
    assert after.share() == before.share()
    assert after.units["priority"].equals(before.units["priority"]) == bool(answers)


def test_no_deliveries_give_no_queue_and_no_rate(person):
    sample = person.review(invented(4).clear())
    assert not sample.order.size and sample.share() is None


def compared(deliveries, day):
    sample = stopped_at(deliveries, len(deliveries))
    is_after = sample.units["day"].to_numpy() >= day
    return compare(sample, ~is_after, is_after)


def test_a_comparison_finds_a_large_change():
    later = invented(120, 0.1, prefix="t").with_columns(pl.col("day") + 40)
    comparison = compared(pl.concat([invented(120, 0.5), later]), 35)
    assert comparison.is_different and comparison.difference.high < 0
    assert (comparison.before.share.deliveries, comparison.after.sessions) == (120, 30)


def test_a_comparison_is_not_fooled_by_sessions_that_go_wrong_as_a_whole():
    whole = pl.col("truth").first().over("session_id")
    found = [compared(invented(80, seed=seed).with_columns(truth=whole), 10) for seed in range(60)]
    assert sum(each.is_different for each in found) <= 3


@pytest.mark.parametrize("day", [0, 1, 99])
def test_a_side_without_two_sessions_can_tell_nothing(day):
    comparison = compared(invented(40), day)
    assert comparison.difference is None and not comparison.can_tell
