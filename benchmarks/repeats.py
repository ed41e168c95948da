"""How many of each contributor's first three repeats are right, with that contributor left out.

    python benchmarks/repeats.py STUDY REPEATS.csv

REPEATS.csv has the columns repository, group and prompt, where a prompt is the first 8 characters
of a session's id, a colon and a line. A repeat is right if at least half of its prompts, from two
sessions or more, lie in one of those groups.
"""

import csv
import io
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from scipy.stats import binomtest

from rework.files import read_text
from rework.phrases import Phrases
from rework.review.history import History
from rework.review.lessons.sayings import Sayings
from rework.review.repeats import finding
from rework.review.repeats.finding import MIN_LIKELIHOOD, WEIGHTS, Repeat
from rework.review.repeats.points import follow_ups
from rework.study import Study

SHOWN = 3
PENALTY = 1.0

Judged = dict[str, list[tuple[Repeat, bool]]]  # Each contributor's candidates, and which are right.


def judged_candidates(study: Path, labels: Path) -> Judged:
    groups = defaultdict(list)
    for row in csv.DictReader(io.StringIO(read_text(labels))):
        groups[row["prompt"]].append((row["repository"], row["group"]))

    def is_right(repeat: Repeat) -> bool:
        sessions = defaultdict(list)
        for prompt in repeat.prompts:
            for group in groups[f"{prompt.session_id[:8]}:{prompt.line}"]:
                sessions[group].append(prompt.session_id)
        size = len(repeat.prompts)
        return any(len(set(ids)) > 1 and 2 * len(ids) >= size for ids in sessions.values())

    return {
        contributor: [(one, is_right(one)) for one in finding.candidates(list(own), Phrases())]
        for contributor, own in follow_ups(Sayings.of(History(Study.find(study)))).items()
    }


def fit(judged: Judged) -> dict[str, float]:
    """Ridge logistic regression. A contributor with many candidates counts for less in each."""
    rows = [(*pair, (300 / len(pairs)) ** 0.5) for pairs in judged.values() for pair in pairs]
    features = np.array([[one.features[name] for name in WEIGHTS] for one, _, _ in rows], float)
    right, counts = np.array([row[1:] for row in rows], float).T
    penalty = np.diag([0] + [PENALTY] * (len(WEIGHTS) - 1))
    weights = np.zeros(len(WEIGHTS))
    for _ in range(20):
        chance = 1 / (1 + np.exp(-features @ weights))
        gradient = features.T @ (counts * (chance - right)) + penalty @ weights
        curvature = features.T * (counts * chance * (1 - chance)) @ features + penalty
        weights -= np.linalg.solve(curvature, gradient)
    return dict(zip(WEIGHTS, weights.round(1).tolist(), strict=True))


def report(name: str, judged: Judged, weights: dict[str, dict[str, float]], least: float) -> None:
    shown = []
    for contributor, pairs in judged.items():
        first = finding.likeliest([one for one, _ in pairs], weights[contributor], least)[:SHOWN]
        shown.append([is_right for one, is_right in pairs if one in first])
    right, count = sum(map(sum, shown)), sum(map(len, shown))
    low, high = binomtest(right, count).proportion_ci(method="wilson") if count else (0, 1)
    served = f"{sum(map(any, shown))} of {len(judged)}"
    print(f"| {name} | {least} | {right} of {count} ({low:.0%} to {high:.0%}) | {served} |")


@click.command(help=__doc__)
@click.argument("study", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("labels", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(study: Path, labels: Path) -> None:
    judged = judged_candidates(study, labels)
    left_out = {name: fit({k: v for k, v in judged.items() if k != name}) for name in judged}
    print("| weights | least likelihood | right | contributors with a right one |")
    print("|---|---|---|---|")
    for least in (0.2, 0.3, MIN_LIKELIHOOD, 0.5):
        report("each contributor left out", judged, left_out, least)
    report("shipped", judged, dict.fromkeys(judged, WEIGHTS), MIN_LIKELIHOOD)
    print(f"\nFitted on all: {fit(judged)}")


if __name__ == "__main__":
    main()
