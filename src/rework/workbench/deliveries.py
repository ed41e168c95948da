"""What `study.on_deliveries()` returns. People keep their notebooks, so these names must stay."""

import json
from dataclasses import dataclass

import polars as pl
from msgspec.structs import asdict

from rework.errors import ReworkError
from rework.registration import ledger
from rework.registration.rules import Registration, Rule
from rework.registration.trail import read_trail
from rework.reporting.blocks import Block
from rework.scoring.assessment import assess, leading_rows
from rework.scoring.deliveries.past import Query
from rework.scoring.deliveries.result import prediction_of
from rework.scoring.deliveries.values import (
    all_deliveries,
    score_deliveries,
    standing_on,
    with_values,
)
from rework.scoring.metrics.sandbox import Metric
from rework.study import Study
from rework.workbench.checks import status_of
from rework.workbench.looks import hidden_draft


@dataclass(frozen=True)
class OpenDeliveries:
    """A registration on deliveries, and the study's frames for it."""

    _study: Study
    registration: Registration
    _shows_values: bool

    @property
    def claims(self) -> dict[str, str]:
        """In words, by the name of each hypothesis."""
        return {one.name: prediction_of(asdict(one)) for one in self.registration.hypotheses}

    def reasons(self) -> tuple[str, ...]:
        """Why a result would be exploratory."""
        trail = read_trail(self._study, self.registration.folder)
        return standing_on(self._rows, trail, self.deliveries()).reasons

    def deliveries(self) -> pl.DataFrame:
        """One row per delivery: whether it was redone, or why it is left out."""
        return all_deliveries(self._rows)

    def values(self) -> pl.DataFrame:
        """The deliveries that count, with a column for each exposure, adjustment and rule."""
        self._require_values()
        return score_deliveries(self._rows, self.registration).values

    def explore(self, **queries: str) -> pl.DataFrame:
        """The same with a column for each of these queries instead. The ledger records the look."""
        parsed = [
            Query(Metric.parse(Rule(name, 0), sql, f"The query {name}"), reads_labels=True)
            for name, sql in queries.items()
        ]
        _, values = with_values(self._rows, parsed)
        sessions = sorted(set(values["session_id"]))
        ledger.record_look(self._study, "idea", json.dumps(queries, sort_keys=True), sessions)
        return values

    def check(self, *frames: pl.DataFrame) -> Block:
        """Sets frames beside the recorded result, and refuses any figure that differs.

        Each has the column `name`, and others that are named as in `rework score --json`.
        """
        self._require_values()
        assessment = assess(self._study, self.registration)
        result, record = assessment.result, assessment.readings.own
        known = {one["name"]: one for one in (*result["hypotheses"], *result["metrics"])}
        for row in (row for frame in frames for row in frame.iter_rows(named=True)):
            expected = known.get(row.get("name"), {})
            if wrong := [key for key in row if key not in expected or row[key] != expected[key]]:
                raise ReworkError(
                    f"This notebook has {wrong[0]} = {row[wrong[0]]} for {row.get('name')}, but "
                    f"the result has {expected.get(wrong[0], 'no such figure')}; undo the change "
                    "above, and try it as an idea instead."
                )
        return status_of(result, f"the record {record.name}" if record else "rework score's")

    @property
    def _rows(self) -> Study:
        return leading_rows(self._study, self.registration)

    def _require_values(self) -> None:
        if not self._shows_values:
            raise hidden_draft(self.registration.name)
