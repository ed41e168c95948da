"""What notebooks call. People keep their copies for ever, so these names must keep working."""

import os
import pickle
from collections.abc import Callable
from pathlib import Path

import polars as pl

from rework.reporting.blocks import Block, joined, paragraph
from rework.reporting.evidence import Evidence, result_of
from rework.reporting.sections import answer, checks, cost, logs, rule, status, trail, verdict
from rework.scoring.result_format import Results, RuleResult
from rework.study import Study
from rework.upgrade import upgrade

# `rework run` scores once, and names here a temporary file that it wrote for its own kernels.
SHARED_EVIDENCE = "REWORK_SHARED_EVIDENCE"


class Report:
    """The study that holds the current folder. Each method gives a section to show.

    `registration` is a name, number or folder; the default is that of `rework run`. `exploratory`
    shows a draft's values, which is recorded and disclosed.
    """

    def __init__(
        self,
        registration: Path | str | None = None,
        *,
        exploratory: bool = False,
        study: Study | None = None,
    ):
        self._registration, self._is_exploratory = registration, exploratory
        self._study = study or Study.find()
        upgrade(self._study)
        shared = os.environ.get(SHARED_EVIDENCE)
        self._has_values = bool(shared) or exploratory
        if shared and registration is None and not exploratory and self._study == Study.find():
            self._gathered: list[Evidence] = pickle.loads(Path(shared).read_bytes())
        else:
            self._gathered = self._gather(withhold=not self._has_values)

    def _gather(self, *, withhold: bool) -> list[Evidence]:
        from rework.reporting.gathering import gather  # It loads DuckDB and SciPy.

        return gather(
            self._study, self._registration, exploratory=self._is_exploratory, withhold=withhold
        )

    def _scored(self) -> list[Evidence]:
        """Sessions are scored, and so seen, only once a section is to show a metric's value."""
        if not self._has_values:
            self._gathered, self._has_values = self._gather(withhold=False), True
        return self._gathered

    @property
    def _described(self) -> Evidence:
        """For what shows no value."""
        return self._gathered[0]

    @property
    def _main(self) -> Evidence:
        return self._scored()[0]

    @property
    def results(self) -> Results | None:
        """What `reports/results.json` holds. None before a freeze."""
        return self._main.results

    @property
    def sessions(self) -> pl.DataFrame:
        """One row per session, with its label and cohort. Names and projects are hashed."""
        return self._described.scoring.sessions

    @property
    def scores(self) -> pl.DataFrame:
        """One row per score. Empty before a freeze."""
        return self._main.scoring.scores

    @property
    def outcomes(self) -> pl.DataFrame:
        """One row per rule and labelled session. Empty before a freeze."""
        return self._main.scoring.outcomes

    def status(self) -> Block:
        """Draft, exploratory or confirmatory, and why."""
        return status.status(self._described)

    def logs(self) -> Block:
        return logs.contents(self._described)

    def funnel(self) -> Block:
        return logs.funnel(self._described)

    def labels(self) -> Block:
        return logs.labels(self._described)

    def lengths(self) -> Block:
        return logs.lengths(self._described)

    def feasibility(self) -> Block:
        return logs.feasibility(self._described)

    def rule(self, name: str) -> "RuleReport":
        """A rule of this registration, or else of another that is frozen."""
        holder = next((n for n, one in enumerate(self._gathered) if one.rule(name)), 0)
        return RuleReport(self._gathered[holder], name, lambda: self._scored()[holder])

    def answer(self, *, figure: bool = True) -> Block:
        picture = answer.answer_picture(self._main) if figure else Block()
        return answer.answer(self._main) + picture

    def decisions(self) -> Block:
        return paragraph(answer.criterion(self._main)) + self._section(verdict.decisions)

    def against_length(self) -> Block:
        return self._section(verdict.against_length)

    def after_freeze(self) -> Block:
        return self._section(verdict.strongest_cohort)

    def other_studies(self) -> Block:
        return self._section(verdict.other_studies)

    def comparators(self) -> Block:
        return self._section(verdict.comparators)

    def other_registrations(self) -> Block:
        none = paragraph("No other registration is frozen.", kind="aside")
        return joined(map(verdict.further_registration, self._scored()[1:])) or none

    def audit_trail(self) -> Block:
        return trail.audit_trail(self._described, self._gathered[1:])

    def cost(self, by: cost.Grouping | None = None) -> Block:
        """In all, or by "project", "model" or "month"."""
        return cost.cost_by(self._described, by) if by else cost.cost(self._described)

    def tools(self) -> Block:
        return cost.tools(self._described)

    def _section(self, section: Callable[[Evidence, Results], Block]) -> Block:
        results = self._main.findings
        return section(self._main, results) if results else status.not_shown(self._main)


class RuleReport:
    """One rule. If the study has none of this name, each section says so."""

    def __init__(
        self, evidence: Evidence, name: str, scored: Callable[[], Evidence] | None = None
    ) -> None:
        """`scored` gives the same evidence with its values, where those are still withheld."""
        self._described, self._name, self._scored = evidence, name, scored

    @property
    def _evidence(self) -> Evidence:
        return self._scored() if self._scored else self._described

    def status(self) -> Block:
        return status.status(self._described)

    def definition(self) -> Block:
        found = self._described.rule(self._name)
        return rule.definition(self._described, found) if found else self._unknown()

    def result(self) -> Block:
        lacks = Block() if self._evidence.findings else status.missing(self._evidence)
        return self._section(rule.outcomes) + lacks

    def trajectories(self) -> Block:
        return self._section(rule.trajectories)

    def against_length(self) -> Block:
        return self._section(checks.against_length)

    def across_people(self) -> Block:
        return self._section(checks.across_people)

    def subgroups(self) -> Block:
        return self._section(checks.subgroups)

    def sweep(self) -> Block:
        return self._section(rule.sweep)

    def _section(self, section: Callable[[Evidence, Results, RuleResult], Block]) -> Block:
        results = self._evidence.findings
        if results and (result := result_of(results, self._name)):
            return section(self._evidence, results, result)
        is_known = self._evidence.rule(self._name)
        return status.not_shown(self._evidence) if is_known else self._unknown()

    def _unknown(self) -> Block:
        return paragraph(f"No registration in this report has a rule {self._name}.", kind="aside")
