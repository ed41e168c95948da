"""Whether a study is feasible: its funnel, and where each metric is computable. Shows no value."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from rework.registration.rules import Registration
from rework.scoring.metrics.sandbox import registered_metrics, sandbox
from rework.scoring.sessions.cohorts import labelled_sessions
from rework.store.database import connect
from rework.store.eligibility import REASONS
from rework.study import Study


@dataclass(frozen=True)
class Feasibility:
    registration: Registration
    sessions: pl.DataFrame  # As `labelled_sessions` gives them.
    rows: dict[str, pl.DataFrame] = field(repr=False)  # Of each rule's metric: never shown.

    @cached_property
    def computable(self) -> dict[str, int]:
        """By rule, among the eligible."""
        return {name: count_computable(self.sessions, rows) for name, rows in self.rows.items()}

    @property
    def eligible(self) -> int:
        return int(self.sessions["is_eligible"].sum())

    @property
    def dropped(self) -> Counter[str]:
        return Counter(self.sessions["drop_reason"].drop_nulls())

    @property
    def cohorts(self) -> Counter[str]:
        return Counter(self.sessions["cohort"].drop_nulls())

    @property
    def outlook(self) -> str | None:
        """Whether any rule could pass. None with too few sessions, which `str` says."""
        least = self.registration.acceptance
        if self.eligible < least.min_rework + least.min_normal:
            return None
        # A rule catches only where it is computable, and rework may fall anywhere.
        if self.computable and max(self.computable.values()) <= least.caught_above * self.eligible:
            return (
                f"No rule is likely to pass: each must catch over {least.caught_above:.0%} of the "
                "rework sessions, and none is computable in so many of the eligible ones."
            )
        return (
            f"A study is feasible if at least {least.min_rework} of these had rework and "
            f"{least.min_normal} were normal."
        )

    def __str__(self) -> str:
        dropped, cohorts, eligible = self.dropped, self.cohorts, self.eligible
        unusable = sorted(dropped.keys() - {*REASONS, "unlabelled"})

        def why(reasons: Iterable[str]) -> str:
            counts = ", ".join(
                f"{reason}: {dropped[reason]}" for reason in reasons if dropped[reason]
            )
            return f" (left out: {counts})" if counts else ""

        lines = [
            f"Sessions found: {self.sessions.height}",
            f"Eligible: {eligible}{why(REASONS)}",
            f"Labelled: {eligible - dropped['unlabelled']}",
            f"Cohorts: {cohorts['rework']} rework, {cohorts['normal']} normal{why(unusable)}",
        ]
        lines += [
            f"{rule.heading} is computable in {self.computable[rule.name]} of {eligible} "
            "eligible sessions"
            for rule in self.registration.rules
        ]
        acceptance = self.registration.acceptance
        if eligible < acceptance.min_rework + acceptance.min_normal:
            lines.append(
                f"Too few for a verdict, which needs {acceptance.min_rework} rework and "
                f"{acceptance.min_normal} normal sessions; ingest again as you work."
            )
        return "\n".join(lines)


def feasibility(study: Study, registration: Registration) -> Feasibility:
    metrics = registered_metrics(registration)
    with connect(study, shareable=True) as store:
        sessions = labelled_sessions(store, registration.cohorts)
        with sandbox(store, metrics) as connection:
            rows = {metric.rule.name: metric.run(connection) for metric in metrics}
    return Feasibility(registration, sessions, rows)


def count_computable(sessions: pl.DataFrame, rows: pl.DataFrame) -> int:
    scored = rows.drop_nulls("score").select("session_id").unique()
    return sessions.filter("is_eligible").join(scored, on="session_id", how="semi").height
