"""How well the traces flag rework and rank its discovery point, on labelled logs.

    python benchmarks/traces.py CORPUS LABELS.csv [--set-aside OWNER,OWNER]

LABELS.csv has the columns label, discovery_line, rework_lines and file. Each file is a path under
CORPUS whose first folder is OWNER or OWNER__REPOSITORY; an owner is a contributor.
"""

import csv
import io
import re
import time
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
from scipy.stats import binomtest

from rework.files import read_text
from rework.logs.reader import read_log
from rework.phrases import Phrases
from rework.traces.candidates import POINTS, POINTS_PER_LOG_ODDS, SCALE, Scale
from rework.traces.exchanges import Exchange, find_exchanges

# Every third owner of the public corpus by number of labelled sessions, from the second on.
SET_ASIDE = "melagiri,FSM1,blittle,yutakobayashidev,teslamint"
MIN_REWORK_FLAGGED = 0.8
MAX_NORMAL_FLAGGED = 0.3
# The penalty pulls each weight toward half a unit of log odds, for or against, so that a rare
# sign keeps about that.
AGAINST = {"opens_session", "routine", "housekeeping", "queued"}
PRIOR = np.array([-0.5 if sign in AGAINST else 0.5 for sign in POINTS])
PENALTY = 3.0


@dataclass
class Case:
    contributor: str
    is_rework: bool
    discovery_line: int | None
    rework_lines: set[int]
    exchanges: list[Exchange]


def read_cases(corpus: Path, labels: Path) -> list[Case]:
    phrases = Phrases()
    cases, seconds = [], 0.0
    for row in csv.DictReader(io.StringIO(read_text(labels))):
        if row["label"] not in ("rework", "normal"):
            continue
        events = [one for one in read_log(corpus / row["file"]).events if one.agent_id is None]
        started = time.process_time()
        exchanges = find_exchanges(events, phrases)
        seconds += time.process_time() - started
        contributor = re.split("__|/", row["file"])[0]
        discovery_line = int(row["discovery_line"]) if row["discovery_line"] else None
        lines = set(map(int, re.findall(r"\d+", row["rework_lines"])))
        cases.append(Case(contributor, row["label"] == "rework", discovery_line, lines, exchanges))
    print(f"Traces of {len(cases)} sessions took {seconds:.1f} CPU seconds.\n")
    return cases


def fit(cases: list[Case]) -> Scale:
    """Ridge logistic regression of "this exchange raises rework" on its signs; then a threshold."""
    rows = [(one, case) for case in cases for one in case.exchanges]
    signs = np.array([[1, *(sign in one.signs for sign in POINTS)] for one, _ in rows], float)
    raises = np.array([one.line in case.rework_lines for one, case in rows], float)
    prior = np.array([0, *PRIOR])
    penalty = np.diag([0] + [PENALTY] * len(POINTS))
    weights = np.zeros_like(prior)
    for _ in range(20):
        chance = 1 / (1 + np.exp(-signs @ weights))
        gradient = signs.T @ (chance - raises) + penalty @ (weights - prior)
        weights -= np.linalg.solve(signs.T * (chance * (1 - chance)) @ signs + penalty, gradient)
    intercept, *points = (round(weight * POINTS_PER_LOG_ODDS) for weight in weights)
    scale = Scale(dict(zip(POINTS, points, strict=True)), -intercept, 0)
    scales = [replace(scale, threshold=threshold) for threshold in range(15, 60)]
    return max(scales, key=lambda scale: margin(scale, cases))


def margin(scale: Scale, cases: list[Case]) -> float:
    """The room to the nearer of the two targets for `flagged`."""
    rework = np.mean([scale.flags(case.exchanges) for case in cases if case.is_rework])
    normal = np.mean([scale.flags(case.exchanges) for case in cases if not case.is_rework])
    return float(min(rework - MIN_REWORK_FLAGGED, MAX_NORMAL_FLAGGED - normal))


def left_out(cases: list[Case]) -> list[tuple[Case, Scale]]:
    """Each case with the points and threshold fitted without its contributor."""
    scales = {
        contributor: fit([case for case in cases if case.contributor != contributor])
        for contributor in {case.contributor for case in cases}
    }
    return [(case, scales[case.contributor]) for case in cases]


def share(hits: list[bool]) -> str:
    if not hits:
        return "none"
    low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return f"{sum(hits)}/{len(hits)}, {np.mean(hits):.0%} ({low * 100:.0f}-{high * 100:.0f})"


def report(name: str, judged: list[tuple[Case, Scale]]) -> None:
    rework = [(case, scale) for case, scale in judged if case.is_rework]
    normal = [(case, scale) for case, scale in judged if not case.is_rework]
    cells = [
        share([scale.flags(case.exchanges) for case, scale in cohort])
        for cohort in (rework, normal)
    ]
    for top in (3, 1):
        best = [(case, scale.rank(case.exchanges)[:top]) for case, scale in rework]
        cells.append(
            share([case.discovery_line in [one.line for one in ones] for case, ones in best])
        )
    print(f"| {name} | {' | '.join(cells)} |")


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("labels", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--set-aside", default=SET_ASIDE, help="Contributors kept out of the fit.")
def main(corpus: Path, labels: Path, set_aside: str) -> None:
    cases = read_cases(corpus, labels)
    aside = [case for case in cases if case.contributor in set_aside.split(",")]
    read = [case for case in cases if case.contributor not in set_aside.split(",")]
    print("| sessions | rework flagged | normal flagged | in top three | first |")
    print("|---|---|---|---|---|")
    report("all, shipped points", [(case, SCALE) for case in cases])
    if len({case.contributor for case in read}) < 3:
        return
    if aside:
        fitted = fit(read)
        report("set aside, fitted on the others", [(case, fitted) for case in aside])
        report("the others, each contributor left out", left_out(read))
    report("all, each contributor left out", left_out(cases))
    print(f"\nFitted without those set aside: {fit(read)}\nShipped: {SCALE}")


if __name__ == "__main__":
    main()
