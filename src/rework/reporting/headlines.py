"""What the results allow the paper to say first, and what a study still lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from rework.registration.records import Result
from rework.reporting.evidence import Evidence
from rework.reporting.prose import capitalized, in_sentence
from rework.text import listed

FORESIGHT, CIRCUMSTANCES = "Can rework be seen coming?", "What goes with it?"
NO_ANSWER = "No answer yet."
# The published hypotheses, in words that can stand in a sentence. Any other is quoted by its title.
_PLAIN_NAMES = {
    "large_context": "a large context",
    "last_was_redone": "rework in the previous delivery",
}
_WITH = {"more": "", "less": " (less of it)"}

Row = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    """Registrations on sessions whose results one sentence can give."""

    tests: list[Evidence]

    @property
    def first(self) -> Evidence:
        return self.tests[0]

    @property
    def by_corpus(self) -> list["Answer"]:
        groups = groupby(self.tests, lambda one: one.study.corpus)
        return [Answer(list(tests)) for _, tests in groups]

    @property
    def sessions(self) -> int:
        return sum(part.first.size for part in self.by_corpus)

    @property
    def rules(self) -> list[Row]:
        """Each once, with its result in the first corpus that tested it."""
        rules: dict[tuple[str, str], Row] = {}
        for one in self.tests:
            for rule in one.results["metrics"]:
                rules.setdefault((one.name, rule["name"]), rule)
        return list(rules.values())

    @property
    def accepted(self) -> list[Row]:
        return [rule for rule in self.rules if rule["decision"] == "accepted"]

    @property
    def best(self) -> tuple[Evidence, Row]:
        """The rule that caught most, among the accepted if there are any, and whose it is."""
        best = max(self.accepted or self.rules, key=lambda rule: rule["caught"]["count"])
        return next(one for one in self.tests if best in one.results["metrics"]), best

    @property
    def headline(self) -> str:
        results = self.first.results
        if not self.first.has_values:
            return NO_ANSWER
        if results["decision"] == "too few":
            return "Too few sessions to say."
        if results["decision"] == "not accepted":
            if results["verdict"] != "not met":
                return "Not by these rules, so far."
            tests = len(self.by_corpus) if self.first.is_confirmed else 1
            return {1: "Not by these rules.", 2: "No, twice."}.get(tests, f"No, {tests} times.")
        warnings = [rule for rule in self.accepted if rule["kind"] == "early_warning"]
        if not warnings:
            return "Only at the hand-over."
        is_met = any(rule["verdict"] == "met" for rule in warnings)
        return "Yes." if is_met and self.first.is_confirmed else "Possibly."


def answers_of(evidence: Sequence[Evidence]) -> list[Answer]:
    """The leading registration's answer first. Only failures that are alike share one."""
    answers: list[Answer] = []
    for one in evidence:
        if alike := next((answer for answer in answers if _is_alike(one, answer)), None):
            alike.tests.append(one)
        else:
            answers.append(Answer([one]))
    return answers


def _is_alike(one: Evidence, answer: Answer) -> bool:
    def basis(test: Evidence) -> object:
        results, criterion = test.results, test.results["criterion"]
        limits = criterion["caught_above"], criterion["false_alerts_at_most"]
        return results["status"], results["verdict"], test.is_untested, limits

    pair = (one, answer.first)
    if not all(test.has_values and test.results["decision"] == "not accepted" for test in pair):
        return False
    neighbours = (test for test in answer.tests if test.study.corpus == one.study.corpus)
    is_same = all(test.results["cohorts"] == one.results["cohorts"] for test in neighbours)
    return is_same and basis(one) == basis(answer.first)


def is_groundwork(one: Evidence, evidence: Sequence[Evidence]) -> bool:
    """Whether this corpus only helped to choose a registration that another is there to test."""
    if one is evidence[0] or not one.study.corpus or one.results["status"] == "confirmatory":
        return False
    is_tested = any(other.name == one.name and other.is_confirmed for other in evidence)
    return is_tested or one.study.is_published


def associations(one: Evidence) -> list[Row]:
    """The hypotheses that predicted a difference, and were supported."""
    rows = one.results["hypotheses"]
    return [row for row in rows if row["supported"] and row["claim"] in _WITH]


def has_estimates(one: Evidence) -> bool:
    return any(row["verdict"] != "too few" for row in one.results["hypotheses"])


def circumstances_headline(one: Evidence) -> str:
    """The answer of a registration on deliveries, in a few words."""
    if not one.has_values:
        return NO_ANSWER
    if not one.results["hypotheses"]:
        return "This plan tests only rules."
    if not has_estimates(one):
        return "Too few deliveries to say."
    if not (found := associations(one)):
        return "No predicted difference was shown."
    titles = {row.name: f"“{in_sentence(row.heading)}”" for row in one.registration.hypotheses}
    names = (
        _PLAIN_NAMES.get(row["name"], titles[row["name"]]) + _WITH[row["claim"]] for row in found
    )
    return f"{capitalized(listed(names))}." if one.is_confirmed else f"Possibly {listed(names)}."


def moved_decisions(one: Evidence) -> list[str]:
    """The rules and hypotheses on which a later reading of the logs would decide otherwise."""

    def decisions(result: Result) -> dict[str, object]:
        supported = {row["name"]: row["supported"] for row in result.get("hypotheses", ())}
        return supported | {rule["name"]: rule["decision"] for rule in result["metrics"]}

    later = decisions(one.readings.later or one.results)
    return [name for name, decision in decisions(one.results).items() if decision != later[name]]


def largest_share(one: Evidence) -> float:
    """Of the sessions, that which one contributor gave."""
    contributors = one.results["metrics"][0]["by_contributor"]
    most: int = max(rates["caught"]["of"] + rates["false_alerts"]["of"] for rates in contributors)
    return most / one.size
