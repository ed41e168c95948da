"""All that the pages say of one registration. It holds no text, name or path from any log."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from rework.registration.records import Result
from rework.registration.rules import Registration, Rule
from rework.reporting.blocks import Block, link
from rework.scoring.assessment import Readings
from rework.scoring.frames import Scoring
from rework.scoring.result_format import Cost, Funnel, Labels, Results, RuleResult
from rework.study import Study


@dataclass(frozen=True)
class Evidence:
    scoring: Scoring
    results: Results | None  # None while a draft's values are withheld.
    readings: Readings  # Its records, and any later reading.
    funnel: Funnel  # This and the next four need no metric value.
    labels: Labels
    cost: Cost
    totals: pl.DataFrame  # The rows of sql/totals.sql.
    labels_needed: str
    is_untested: bool  # Scored on nothing but sessions that were seen before the freeze.
    published: list[Result]  # For comparison, in any study but the published one.
    pages: dict[str, str] = field(default_factory=dict)  # By rule name, once pages are written.

    @property
    def registration(self) -> Registration:
        return self.scoring.registration

    @property
    def findings(self) -> Results | None:
        """The results, if any session was scored."""
        return self.results if self.funnel["scored"] else None

    @property
    def cohorts(self) -> pl.DataFrame:
        """The sessions in either cohort."""
        return self.scoring.sessions.drop_nulls("cohort")

    @property
    def plan_page(self) -> str:
        return plan_page_of(self.registration)

    def plan_link(self, text: str) -> Block | str:
        """Plain text where no pages are written, as in JupyterLab."""
        return link(text, self.plan_page) if self.pages else text

    def rule(self, name: str) -> Rule | None:
        return next((rule for rule in self.registration.rules if rule.name == name), None)

    def published_rule(self, name: str) -> tuple[Result, dict[str, Any]] | None:
        """The published result that has a rule of this name, and that rule's counts."""
        pairs = ((result, rule) for result in self.published for rule in result["metrics"])
        return next((pair for pair in pairs if pair[1]["name"] == name), None)


@dataclass(frozen=True)
class DeliveryEvidence:
    """The same for a frozen registration on deliveries."""

    study: Study
    registration: Registration
    result: Result | None  # None until a delivery is scored.
    readings: Readings


def plan_page_of(registration: Registration) -> str:
    return f"plan-{registration.name}.html"


def result_of(results: Results | None, name: str) -> RuleResult | None:
    rules = results["metrics"] if results else []
    return next((rule for rule in rules if rule["name"] == name), None)
