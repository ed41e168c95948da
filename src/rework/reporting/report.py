"""A study's results, and parts of its paper, for a notebook of one's own."""

import os
from functools import cached_property
from pathlib import Path

import polars as pl

from rework.registration.records import Result
from rework.registration.rules import Registration
from rework.reporting.blocks import Block
from rework.reporting.evidence import Evidence, evidence_of, gather_sessions, leading_folder
from rework.reporting.paper import Paper
from rework.scoring.assessment import leading_rows
from rework.scoring.sessions.frames import Scoring
from rework.scoring.sessions.values import score_study
from rework.study import LEADING, SHOWN_DRAFT, Study


class Report:
    """The study that holds the current folder. Sessions are seen only once a value is asked for.

    `registration` is a name, number or folder; the default is that of `rework run`. `exploratory`
    shows a draft's values, which is recorded and disclosed.
    """

    def __init__(
        self,
        registration: Path | str | None = None,
        *,
        exploratory: bool = False,
        study: Study | None = None,
    ) -> None:
        self._study = study or Study.find()
        choice = registration or os.environ.get(LEADING)
        self._folder = leading_folder(self._study, choice, exploratory=exploratory)
        self._is_exploratory = exploratory or os.environ.get(SHOWN_DRAFT) == str(self._folder)

    @property
    def results(self) -> Result | None:
        """What `reports/results.json` holds. None before a freeze."""
        return None if self._lead.is_withheld else self._lead.results

    @property
    def sessions(self) -> pl.DataFrame:
        """One row per session, with its label and cohort. Names and projects are hashed."""
        return self._score(withhold=True).sessions

    @property
    def scores(self) -> pl.DataFrame:
        """One row per score. Empty before a freeze."""
        return self._scoring.scores

    @property
    def outcomes(self) -> pl.DataFrame:
        """One row per rule and labelled session. Empty before a freeze."""
        return self._scoring.outcomes

    def status(self) -> Block:
        """Draft or exploratory, and why."""
        paper = self._paper if self._is_exploratory else self._without_values
        return paper.render("status", paper.lead)

    def labels(self) -> Block:
        return self._without_values.render("labels", self._without_values.lead)

    def feasibility(self) -> Block:
        return self._without_values.render("feasibility", self._without_values.lead)

    def audit_trail(self) -> Block:
        return self._without_values.render("audit_trail")

    def answer(self, *, figure: bool = True) -> Block:
        answer = self._paper.answers[0]
        picture = self._paper.render("rules_figure", answer) if figure else Block()
        return self._paper.render("foresight", answer) + picture

    def decisions(self) -> Block:
        return self._of_results("decisions")

    def after_freeze(self) -> Block:
        return self._of_results("after_freeze")

    def other_studies(self) -> Block:
        return self._of_results("other_studies")

    def other_registrations(self) -> Block:
        evidence = gather_sessions(self._study, self._folder, exploratory=self._is_exploratory)
        return Paper(self._study, evidence).render("further_results", evidence[1:])

    def _of_results(self, macro: str) -> Block:
        return self._paper.render(macro if self._lead.has_values else "missing", self._lead)

    @cached_property
    def _paper(self) -> Paper:
        return Paper(self._study, [self._lead])

    @cached_property
    def _lead(self) -> Evidence:
        return evidence_of(self._study, self._folder, exploratory=self._is_exploratory)

    @cached_property
    def _without_values(self) -> Paper:
        return Paper(self._study, [evidence_of(self._study, self._folder, withhold=True)])

    @cached_property
    def _scoring(self) -> Scoring:
        return self._score(withhold=False)

    def _score(self, *, withhold: bool) -> Scoring:
        registration = Registration.load(self._folder)
        rows = leading_rows(self._study, registration)
        return score_study(rows, registration, exploratory=self._is_exploratory, withhold=withhold)
