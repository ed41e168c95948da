"""How often a contributor's first three unconfirmed episodes are real.

    python benchmarks/episodes.py STUDY

STUDY holds labelled logs with their text, of several contributors. The episodes are found with
the labels hidden. One is real if the labels say that its first redone delivery was redone.
For the row "left out", the points of the traces and the review's two thresholds are fitted
without the contributor who is judged.
"""

import argparse
from collections import defaultdict
from itertools import product
from pathlib import Path
from unittest.mock import patch

from traces import Case, fit, share

from rework.review import complaints
from rework.review.episodes import find_episodes
from rework.review.history import History, Turn
from rework.store.database import connect
from rework.store.labels.files import read_labels
from rework.study import Study
from rework.traces.candidates import EVEN_ODDS, POINTS, SCALE, Scale
from rework.traces.exchanges import Exchange

FIRST = 3
THRESHOLDS = list(product((44, 48, 52, 56, 60), (30, 36, 44)))  # Likely, and plausible.

Verdicts = dict[str, list[bool | None]]  # By contributor; None where no label tells.


class Trial:
    def __init__(self, study: Study) -> None:
        self.history = History(study)
        self.truth: dict[Turn, bool | None] = {turn: turn.redone for turn in self.history.turns}
        with connect(study, traces=True) as connection:
            signs = ", ".join(f'"{sign}"' for sign in POINTS)
            rows = connection.execute(f"select session_id, line, {signs} from traces").fetchall()
        self.exchanges = {
            (id, line): Exchange(
                line, None, [], {s for s, on in zip(POINTS, flags, strict=True) if on}
            )
            for id, line, *flags in rows
        }
        self.cases = []
        for id, label in read_labels(study).items():
            if label.label in ("rework", "normal") and (session := self.history.sessions.get(id)):
                prompts = (prompt for turn in session.turns for prompt in turn.prompts)
                exchanges = [self.exchanges[prompt.position] for prompt in prompts]
                lines, is_rework = set(label.rework_lines), label.label == "rework"
                self.cases.append(Case(session.contributor, is_rework, None, lines, exchanges))
        self.labelled_minutes = self.redo_minutes()
        for prompt in self.history.prompts.values():
            prompt.is_labelled_rework = False
            prompt.turn.redone = prompt.turn.raises_by_label = None

    def redo_minutes(self) -> float:
        """Once the labels are hidden, this is what plain answers of yes would give."""
        redo_of = complaints.Complaints(self.history, {}).redo_of
        redone = (delivery for delivery, is_redone in self.truth.items() if is_redone)
        return sum(turn.minutes for delivery in redone for turn in redo_of(delivery))

    def verdicts(self, scale: Scale, likely: int, plausible: int) -> Verdicts:
        for position, prompt in self.history.prompts.items():
            prompt.trace_weight = scale.score(self.exchanges[position])
            prompt.trace_weight += EVEN_ODDS - scale.even_odds
        found: Verdicts = defaultdict(list)
        with patch.multiple(complaints, LIKELY=likely, PLAUSIBLE=plausible, POINTS=scale.points):
            for episode in find_episodes(self.history, complaints.Complaints(self.history, {})):
                first = episode.first_redone
                found[first.session.contributor].append(self.truth[first])
        return found

    def left_out(self, contributor: str) -> list[bool | None]:
        scale = fit([case for case in self.cases if case.contributor != contributor])

        def gain(found: Verdicts) -> int:
            """A wrong episode costs as much as two real ones gain, as the target has it."""
            others = [
                v for name, each in found.items() if name != contributor for v in each[:FIRST]
            ]
            return others.count(True) - 2 * others.count(False)

        return max((self.verdicts(scale, *pair) for pair in THRESHOLDS), key=gain)[contributor]


def report(name: str, found: Verdicts, first: int | None = FIRST) -> None:
    shown = [verdict for each in found.values() for verdict in each[:first]]
    judged = [verdict for verdict in shown if verdict is not None]
    print(f"| {name} | {share(judged)} | {shown.count(None)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    trial = Trial(Study.find(parser.parse_args().study))
    print(f"Minutes: {trial.redo_minutes():.0f} by answers, {trial.labelled_minutes:.0f} by labels")
    print("| episodes | real | without a label |\n|---|---|---|")
    contributors = sorted({session.contributor for session in trial.history.sessions.values()})
    report("first three, left out", {name: trial.left_out(name) for name in contributors})
    shipped = trial.verdicts(SCALE, complaints.LIKELY, complaints.PLAUSIBLE)
    report("first three, as shipped", shipped)
    report("all, as shipped", shipped, None)


if __name__ == "__main__":
    main()
