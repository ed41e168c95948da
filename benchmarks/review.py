"""Simulates each contributor answering the review's questions, with the labels as the answers.

    python benchmarks/review.py [--runs N] [--answers N]

It runs on a copy of the published tables, for each contributor with over 60 labelled deliveries.
The second corpus's tables hold no traces, so there the draw knows only which files were changed.
"""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import polars as pl
import scipy

from rework.review import draws
from rework.review.clues import LIKELY, Clues
from rework.review.history import History
from rework.statistics.samples import TAIL
from rework.study import Study, published_files

MIN_DELIVERIES = 61
ROUNDING = 1e-9
# Invented models: how often each suggests "redone" for a redone delivery, and for a fine one.
SUGGESTIONS = {"good suggestions": (0.75, 0.03), "wrong suggestions": (0, 1)}
CASES = ("plain", "a third skipped", "guesses confirmed", "random traces", "reversed traces")


def people_of(study: Study) -> list[pl.DataFrame]:
    clues, rows = Clues(History(study, is_team=True, needs_text=False)), defaultdict(list)
    for each in clues.asked_about:
        if each.redone_by_label is not None:
            rows[each.session.contributor].append(
                {
                    "truth": each.redone_by_label,
                    "sureness": max(map(clues.sureness, each.reply)),
                    "minutes": float(sum(turn.minutes for turn in clues.repair_if_redone(each))),
                }
            )
    return [pl.DataFrame(own) for own in rows.values() if len(own) >= MIN_DELIVERIES]


def units_of(own: pl.DataFrame, case: str, random: np.random.Generator) -> pl.DataFrame:
    truth, sureness = own["truth"].to_numpy(), own["sureness"].to_numpy()
    if case == "random traces":
        sureness = random.permutation(sureness)
    elif case == "reversed traces":  # The redone deliveries get the faintest.
        sureness = np.sort(sureness)[np.argsort(np.argsort(~truth + random.random(len(own))))]
    suggested = [None] * len(own)
    if case in SUGGESTIONS:
        suggested = (random.random(len(own)) < np.where(truth, *SUGGESTIONS[case])).tolist()
    return own.with_columns(
        answer=pl.lit(None, pl.Boolean),
        is_labelled=False,
        stratum=pl.Series(map(draws.stratum_of, sureness.tolist(), suggested)),
        by_traces=pl.Series(map(draws.stratum_of, sureness.tolist())),
        stake=own["minutes"] * (sureness >= LIKELY),
        day=0,
        project=0,
        contributor=0,
        round=pl.lit(None, pl.String),
        weight=pl.lit(None, pl.Float64),
        priority=pl.lit(None, pl.Float64),
    )


def answering(own: pl.DataFrame, case: str, answers: int, runs: int) -> Iterator[dict[str, float]]:
    random = np.random.default_rng([len(own), answers])
    truth, minutes = own["truth"].to_numpy(), own["minutes"].to_numpy()
    even = even_width(len(own), int(truth.sum()), answers)
    for _ in range(runs):
        drawn = draws.dealt(units_of(own, case, random), random)
        order = np.argsort(drawn["priority"].to_numpy())
        if case == "a third skipped":
            order = order[random.random(len(own)) > 1 / 3]
        elif case == "guesses confirmed":  # The person first picks five redone ones off the page.
            picked = np.argsort(-own["sureness"].to_numpy() * truth)[: min(5, truth.sum())]
            order = np.concatenate([picked, order[~np.isin(order, picked)]])
        is_asked = np.isin(np.arange(len(own)), order[:answers])
        sample = draws.sample_of(drawn.with_columns(answer=pl.when(pl.lit(is_asked)).then("truth")))
        found = minutes * sample.is_yes
        share, total = sample.share(), sample.rest(minutes, found).plus(found.sum())
        yield {
            "no rate": not share,
            "share held": bool(
                share and share.low - ROUNDING <= truth.mean() <= share.high + ROUNDING
            ),
            "minutes held": bool(total.low - ROUNDING <= minutes @ truth <= total.high + ROUNDING),
            "width": share.high - share.low if share else 1.0,
            "even width": even,
            "error": share.value - truth.mean() if share else 0.0,
            "found": float(sample.is_yes.sum()),
            "by chance": is_asked.sum() * truth.mean(),
        }


def even_width(size: int, redone: int, answers: int) -> float:
    """The mean width of the exact interval, after that many answers drawn evenly."""
    found, totals = np.arange(answers + 1)[:, None], np.arange(size + 1)
    law = scipy.stats.hypergeom(size, totals, answers)
    chances = law.pmf(found)
    under, over = chances.cumsum(axis=0), chances[::-1].cumsum(axis=0)[::-1]
    widths = (((under > TAIL) & (over > TAIL)).sum(axis=1) - 1) / size
    return float(chances[:, redone] @ widths)


@click.command(help=__doc__)
@click.option("--runs", default=200, help="For each contributor and case.")
@click.option("--answers", default=40)
def main(runs: int, answers: int) -> None:
    pl.Config(tbl_cols=-1, tbl_width_chars=170, float_precision=3, tbl_hide_column_data_types=True)
    with TemporaryDirectory() as scratch:
        shutil.copytree(published_files() / "data", Path(scratch, "data"))
        corpora = {each.data.name: people_of(each) for each in Study.find(Path(scratch)).corpora}
    for name, people in corpora.items():
        rows = [
            {"case": case, "person": number} | row
            for case in (*CASES, *SUGGESTIONS)
            for number, own in enumerate(people)
            for row in answering(own, case, answers, runs)
        ]
        each = pl.DataFrame(rows).group_by("case", "person", maintain_order=True).mean()
        table = each.group_by("case", maintain_order=True).agg(
            pl.exclude("person", "found", "by chance").mean(),
            worst=pl.min_horizontal("share held", "minutes held").min(),
            found=pl.col("found").sum() / pl.col("by chance").sum(),
        )
        print(f"\n{name}: {len(people)} contributors\n{table}")


if __name__ == "__main__":
    main()
