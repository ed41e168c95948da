"""What a search for a better rule found, from its table of candidates."""

import polars as pl

from rework.reporting.wording import counted, interval, percent
from rework.text import plural

CANDIDATES = "candidates.csv"


def search_in_brief(
    candidates: pl.DataFrame, rework: int, normal: int, *, goal: float, limit: float
) -> list[str]:
    """`rework` and `normal` are the sizes of the cohorts that were searched."""
    from rework.statistics.estimates import share  # SciPy would slow every kernel.

    quiet = candidates.filter(pl.col("false_alerts") <= limit * normal)
    reaching = len(quiet.filter(pl.col("caught") > goal * rework))
    sentences = [
        f"A search tried {plural(len(candidates), 'candidate rule')} on {rework:,} rework and "
        f"{normal:,} normal sessions, judging each only on contributors that it was not tuned on.",
        f"{reaching or 'None'} of them caught over {percent(goal)} within {percent(limit)} false "
        "alerts.",
    ]
    if len(quiet):
        best = quiet.sort(-pl.col("caught"), "false_alerts", maintain_order=True).row(0, named=True)
        caught = share(best["caught"], rework)
        sentences.append(
            f"The best within that limit ({best['candidate'].replace('_', ' ')}, {best['timing']}) "
            f"caught {counted(caught)}, with a 95% interval of {interval(caught)}; a clock with no "
            f"more false alerts caught {best['clock_caught']}. Being the best of so many flatters "
            "that figure."
        )
    return sentences
