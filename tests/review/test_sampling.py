"""The draw and what is estimated from it, on invented deliveries."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from rework.review import draws, estimates
from rework.review.comparison import compare
from rework.review.likelihood import with_suggestion
from rework.store.labels.answers import Answer, read_answers, save_answers
from rework.study import Study


def invented(size, rate=0.25, *, seed=0, prefix="s", misled=False):
    """Sessions of four deliveries, one a day. `truth` is what the person would answer."""
    random = np.random.default_rng(seed)
    truth = random.random(size) < rate
    return pl.DataFrame(
        {
            "session_id": [f"{prefix}{i // 4}" for i in range(size)],
            "line": [1 + i % 4 for i in range(size)],
            "started_at": [datetime(2026, 1, 1) + timedelta(days=i // 4) for i in range(size)],
            "truth": truth,
            "likelihood": np.where(truth != misled, 0.3, 0.02) + 0.4 * random.random(size) ** 3,
            "minutes": random.lognormal(1.5, 1, size),
        }
    ).with_columns(redone=pl.lit(None, pl.Boolean))


def answered(drawn, asked):
    is_asked = pl.col("priority").is_in(asked["priority"].implode())
    return draws.with_chances(drawn.with_columns(redone=pl.when(is_asked).then("truth")))


def stopped_at(deliveries, answers, seed=0):
    drawn = draws.new_round(deliveries, "1-a", np.random.default_rng(seed))
    return answered(drawn, draws.queue(drawn).head(answers))


def all_answered(deliveries):
    return stopped_at(deliveries, len(deliveries))


@pytest.mark.parametrize("misled", [False, True])
def test_intervals_hold_the_truth_and_estimates_centre_on_it(misled):
    deliveries = invented(120, misled=misled)
    redone = deliveries.filter("truth")
    runs = [stopped_at(deliveries, 40, seed) for seed in range(100)]
    for estimate, truth in (
        (estimates.share, len(redone) / 120),
        (lambda run: estimates.total(run, "minutes"), redone["minutes"].sum()),
    ):
        found = [estimate(run) for run in runs]
        assert sum(one.low <= truth <= one.high for one in found) >= 93
        assert np.mean([one.value for one in found]) == pytest.approx(truth, rel=0.12)


def test_right_suggestions_narrow_the_interval_and_wrong_ones_do_not_break_it():
    deliveries, widths = invented(120), []
    truth = deliveries["truth"].mean()
    for suggested in (pl.col("truth"), pl.lit(None, pl.Boolean), ~pl.col("truth")):
        told = deliveries.with_columns(likelihood=with_suggestion(pl.col("likelihood"), suggested))
        found = [estimates.share(stopped_at(told, 40, seed)) for seed in range(60)]
        assert sum(one.low <= truth <= one.high for one in found) >= 56
        widths.append(np.mean([one.high - one.low for one in found]))
    assert widths[0] < 0.8 * widths[1]


@pytest.mark.parametrize(
    ("size", "answers", "has_rate"), [(50, 0, False), (50, 9, False), (50, 10, True), (3, 3, True)]
)
def test_a_rate_needs_ten_answers_or_all(size, answers, has_rate):
    assert (estimates.share(stopped_at(invented(size), answers)) is not None) == has_rate


def test_the_interval_closes_when_all_are_answered():
    deliveries = invented(30)
    share = estimates.share(all_answered(deliveries))
    assert share.low == share.value == share.high == deliveries["truth"].mean()


def test_confirming_picked_episodes_gives_no_rate():
    drawn = stopped_at(invented(120, misled=True), 0)
    assert estimates.share(answered(drawn, drawn.filter("truth"))) is None


def test_an_answer_out_of_turn_stands_only_for_itself():
    drawn = stopped_at(invented(120), 30)
    last = draws.queue(drawn).filter("truth").tail(1)
    more = answered(drawn, pl.concat([drawn.filter("is_sampled"), last]))
    assert more["redone"].count() == 31 and more["is_sampled"].sum() == 30


def test_skipped_questions_do_not_end_the_sample():
    drawn = stopped_at(invented(120), 0)
    asked = draws.queue(drawn).head(30).with_row_index().filter(pl.col("index") % 5 != 1)
    after = answered(drawn, asked)
    assert after["is_sampled"].sum() == 24 and after["chance"].max() <= 24 / 30


def test_a_person_who_skips_most_questions_still_gets_a_rate_that_holds():
    deliveries, held = invented(150), 0
    for seed in range(60):
        drawn = stopped_at(deliveries, 0, seed)
        remembered = draws.queue(drawn).filter(np.random.default_rng([seed, 1]).random(150) < 0.4)
        share = estimates.share(answered(drawn, remembered.head(20)))
        held += share.low <= deliveries["truth"].mean() <= share.high
    assert held >= 56


@pytest.mark.parametrize("known", [80, 40])
def test_labels_of_many_sessions_give_a_rate_that_allows_for_any_rest(known):
    deliveries = invented(100).with_columns(redone=pl.when(pl.int_range(100) < known).then("truth"))
    drawn = draws.with_chances(draws.new_round(deliveries, "1-a", np.random.default_rng(0)))
    share, found = estimates.share(drawn), deliveries["redone"].sum()
    expected = (found / 100, found / known, (found + 100 - known) / 100)
    assert (share.low, share.value, share.high) == pytest.approx(expected)


class Person:
    def __init__(self, root):
        self.study = Study.create(root)

    def review(self, deliveries, **options):
        given = read_answers(self.study)
        keys = deliveries.select("session_id", "line").rows()
        known = [given[key].redone if key in given else None for key in keys]
        frame = deliveries.with_columns(redone=pl.Series(known, dtype=pl.Boolean))
        return draws.draw(self.study, frame, **options)

    def answer(self, deliveries, count):
        rows = draws.queue(self.review(deliveries)).head(count)
        keys = rows.select("session_id", "line", "truth").rows()
        save_answers(self.study, [Answer(*row) for row in keys])


def test_the_order_is_kept_between_reviews(tmp_path):
    person, deliveries = Person(tmp_path), invented(60)
    first = draws.queue(person.review(deliveries))
    person.answer(deliveries, 5)
    assert draws.queue(person.review(deliveries)).equals(first[5:])


def test_next_week_asks_what_is_new_and_counts_it_once_it_is_answered(tmp_path):
    person, old = Person(tmp_path), invented(60)
    person.answer(old, 20)
    before = estimates.share(person.review(old))
    both = pl.concat([old, invented(24, prefix="new")])
    drawn = person.review(both)
    assert draws.queue(drawn)["session_id"].head(24).str.starts_with("new").all()
    assert estimates.share(drawn) == before
    person.answer(both, 10)
    assert estimates.share(person.review(both)).deliveries == 84


def test_a_round_with_too_few_answers_is_drawn_again_with_the_new(tmp_path):
    person, old = Person(tmp_path), invented(60)
    person.answer(old, 4)
    drawn = person.review(pl.concat([old, invented(8, prefix="new")]))
    assert drawn["round"].n_unique() == 1
    assert drawn.filter(priority=0)["redone"].count() == drawn["redone"].count() == 4


def test_a_delivery_whose_label_is_gone_is_drawn_anew(tmp_path):
    person, deliveries = Person(tmp_path), invented(60)
    draws.draw(person.study, deliveries.with_columns(redone="truth"))
    person.answer(deliveries, 10)
    assert estimates.share(person.review(deliveries)).deliveries == 60


def test_two_reviews_at_once_ask_in_one_order(tmp_path):
    person, deliveries = Person(tmp_path), invented(400)
    with ThreadPoolExecutor(2) as threads:
        one, other = threads.map(person.review, [deliveries] * 2)
    assert draws.queue(one).equals(draws.queue(other))


def test_new_likelihoods_order_the_questions_that_are_left(tmp_path):
    person, deliveries = Person(tmp_path), invented(200, 0.1, misled=True)
    person.answer(deliveries, 12)
    told = deliveries.with_columns(likelihood=pl.when("truth").then(0.9).otherwise(0.02))
    drawn = person.review(told, afresh=set(person.review(deliveries)["round"]))
    assert drawn["redone"].count() == 12
    assert drawn.filter("truth")["weight"].min() > drawn.filter(~pl.col("truth"))["weight"].max()


def test_no_deliveries_give_no_queue_and_no_rate(tmp_path):
    drawn = Person(tmp_path).review(invented(4).clear())
    assert draws.queue(drawn).is_empty() and estimates.share(drawn) is None


def test_a_comparison_finds_a_large_change():
    later = pl.col("started_at") + timedelta(days=40)
    spans = [invented(120, 0.5), invented(120, 0.1, prefix="t").with_columns(later)]
    comparison = compare(all_answered(pl.concat(spans)), date(2026, 2, 5))
    assert comparison.is_different and comparison.difference.high < 0
    assert (comparison.before.share.deliveries, comparison.after.sessions) == (120, 30)


def test_a_comparison_is_not_fooled_by_sessions_that_go_wrong_as_a_whole():
    claims = 0
    for seed in range(100):
        whole = pl.col("truth").first().over("session_id")
        deliveries = invented(80, seed=seed).with_columns(truth=whole)
        claims += compare(all_answered(deliveries), date(2026, 1, 11)).is_different
    assert claims <= 5


@pytest.mark.parametrize("day", [date(2025, 1, 1), date(2026, 1, 2), date(2027, 1, 1)])
def test_a_side_without_two_sessions_gives_no_difference(day):
    comparison = compare(all_answered(invented(40)), day)
    assert comparison.difference is None and comparison.detectable is None
