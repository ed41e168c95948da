"""How often a contributor's first three stories are true, before any answer and after all.

    python benchmarks/episodes.py STUDY EPISODES.csv

STUDY holds labelled logs with their text, of several contributors. EPISODES.csv groups their
complaints into pieces of work: contributor, prompt (the first 8 characters of the session's id,
a colon and the line), episode. A story is true if all its complaints are in that file, under one
episode. Only sessions labelled rework or normal are taken, and the labels are then hidden.

"Answered" is a yes or no for each delivery, which leaves open which prompt of its reply complained.
"Named" is the state once the person has also confirmed or rejected each such prompt.
For the rows "left out", the traces' points, the bar for a guess and the bars for joining are
chosen without the contributor who is judged.
"""

import copy
import csv
import io
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations, product
from pathlib import Path
from unittest.mock import patch

import click
from traces import Case, fit, share

from rework.files import read_text
from rework.review import episodes
from rework.review.clues import Clues
from rework.review.complaints import Complaints
from rework.review.history import History, Prompt
from rework.store.labels.answers import Answer
from rework.store.labels.files import read_labels
from rework.study import Study
from rework.traces.candidates import EVEN_ODDS, SCALE, Scale
from rework.traces.exchanges import Exchange

FIRST = 3
GUESSING = [{"LIKELY": bar} for bar in (48, 52, 56, 60, 64)]
JOINING = [
    {"IF_NEXT": if_next, "IF_APART": if_apart}
    for if_next, if_apart in product((0.08, 0.13, 0.18, 0.25), (0.3, 0.4, 0.5))
]
PAIRS_TARGET = 0.55
STATES = ("no answer", "all answered", "all named")


class Person:
    def __init__(self, everybody: History, ids: Iterable[str], truth: dict[str, str]) -> None:
        self.history = history = copy.copy(everybody)
        history.sessions = {id: everybody.sessions[id] for id in ids}
        history.turns = [t for t in everybody.turns if t.session.session_id in history.sessions]
        history.deliveries = {t.position: t for t in history.turns if t.is_delivery}
        history.prompts = {p.position: p for t in history.turns for p in t.prompts}
        self.answers = {
            position: Answer(*position, each.redone_by_label)
            for position, each in history.deliveries.items()
        }
        named = {prompt: f"{id[:8]}:{line}" for (id, line), prompt in history.prompts.items()}
        self.truth = {prompt: truth[name] for prompt, name in named.items() if name in truth}
        self.cases = []
        for session in history.sessions.values():
            prompts = [prompt for turn in session.turns for prompt in turn.prompts]
            lines = {prompt.line for prompt in prompts if prompt.is_labelled_rework}
            exchanges = list(map(exchange_of, prompts))
            self.cases.append(Case(session.contributor, bool(lines), None, lines, exchanges))
        self.named = {prompt for prompt in history.prompts.values() if prompt.is_labelled_rework}
        for turn in history.turns:
            turn.redone_by_label = None

    def stories(self, bars: dict[str, float], state: str) -> list[list[Prompt]]:
        for prompt in self.history.prompts.values():
            prompt.is_labelled_rework = state == "all named" and prompt in self.named
            prompt.turn.raises_by_label = False if state == "all named" else None
        clues = Clues(self.history)
        with patch.dict(vars(episodes), bars):
            complaints = Complaints(clues, {} if state == "no answer" else self.answers, {})
            found = episodes.Joiner(clues).episodes(complaints, lambda _: True, {})
        return [[complaint.prompt for complaint in each.complaints] for each in found]

    def tally(self, bars: dict[str, float], state: str) -> Counter[str]:
        stories = self.stories(bars, state)
        place = {prompt: number for number, story in enumerate(stories) for prompt in story}
        pairs = [(a, b) for a, b in combinations(self.truth, 2) if self.truth[a] == self.truth[b]]
        listed = [(a, b) for a, b in pairs if a in place and b in place]
        return Counter(
            people=1,
            with_two=len(stories) > 1,
            shown=len(stories[:FIRST]),
            true=sum(map(self.is_true, stories[:FIRST])),
            stories=len(stories),
            all_true=sum(map(self.is_true, stories)),
            pairs=len(pairs),
            listed=len(listed),
            joined=sum(place[a] == place[b] for a, b in listed),
        )

    def is_true(self, story: list[Prompt]) -> bool:
        names = set(map(self.truth.get, story))
        return len(names) == 1 and None not in names

    def weigh(self, scale: Scale) -> None:
        for prompt in self.history.prompts.values():
            prompt.trace_weight = scale.score(exchange_of(prompt)) + EVEN_ODDS - scale.even_odds


def exchange_of(prompt: Prompt) -> Exchange:
    return Exchange(prompt.line, None, [], set(prompt.signs))


def people_of(study: Study, sheet: Path) -> list[Person]:
    everybody, labels = History(study, is_team=True), read_labels(study)
    truth = {row["prompt"]: row["episode"] for row in csv.DictReader(io.StringIO(read_text(sheet)))}
    ids = defaultdict(list)
    for id, session in everybody.sessions.items():
        if id in labels and labels[id].label in ("rework", "normal"):
            ids[session.contributor].append(id)
    return [Person(everybody, own, truth) for _, own in sorted(ids.items())]


def merit(tally: Counter[str], state: str) -> tuple[bool, float]:
    """The truest stories, among the bars that meet the other target."""
    if state != "no answer":
        return tally["joined"] >= PAIRS_TARGET * tally["listed"], tally["true"] / tally["shown"]
    return tally["with_two"] >= 2 / 3 * tally["people"], tally["true"] / tally["shown"]


def left_out(people: list[Person], state: str) -> Counter[str]:
    grid = GUESSING if state == "no answer" else JOINING
    tallies = [[each.tally(bars, state) for each in people] for bars in grid]
    total: Counter[str] = Counter()
    for at, person in enumerate(people):
        others = [sum(row[:at] + row[at + 1 :], Counter()) for row in tallies]
        best = max(range(len(grid)), key=lambda n: merit(others[n], state))
        person.weigh(fit([case for each in people if each is not person for case in each.cases]))
        total += person.tally(grid[best], state)
        person.weigh(SCALE)
    return total


def row(name: str, tally: Counter[str]) -> str:
    def of(hits: str, size: str) -> str:
        return share([n < tally[hits] for n in range(tally[size])])

    cells = (
        of("true", "shown"),
        of("all_true", "stories"),
        f"{tally['with_two']} of {tally['people']}",
    )
    return f"| {' | '.join([name, *cells, of('joined', 'listed'), of('joined', 'pairs')])} |"


@click.command(help=__doc__)
@click.argument("study", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sheet", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(study: Path, sheet: Path) -> None:
    people = people_of(Study.find(study), sheet)
    print("| | first three true | all true | two or more | pairs joined, of listed | of all |")
    print("|---|---|---|---|---|---|")
    for state in STATES:
        shipped = sum((each.tally({}, state) for each in people), Counter())
        print(row(f"{state}, as shipped", shipped))
        print(row(f"{state}, left out", left_out(people, state)))


if __name__ == "__main__":
    main()
