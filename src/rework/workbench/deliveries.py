"""What `study.on_deliveries()` returns. People keep their notebooks, so these names must stay."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
from msgspec.structs import asdict

from rework.errors import NothingToShow, ReworkError
from rework.registration import ledger
from rework.registration.rules import Registration, Rule
from rework.registration.trail import read_trail
from rework.reporting.blocks import Block
from rework.scoring.assessment import assess
from rework.scoring.deliveries.lacks import answering_step, too_few_deliveries
from rework.scoring.deliveries.past import RELATIONS, Query
from rework.scoring.deliveries.result import prediction_of
from rework.scoring.deliveries.values import (
    all_deliveries,
    score_deliveries,
    standing_on,
    with_values,
)
from rework.scoring.metrics.sandbox import WHY_NO_CLOCK, Metric, refuse_clock
from rework.store.database import connect
from rework.study import Study
from rework.workbench.ideas import Hypothesis, Parameters
from rework.workbench.looks import hidden_draft, rows_of, status_of

_MISSING = re.compile(r'(column named|column|Table with name) "?(\w+)')  # In DuckDB's messages.


@dataclass(frozen=True)
class OpenDeliveries:
    """A registration on deliveries, and the study's frames for it."""

    _study: Study
    registration: Registration
    _shows_values: bool

    @property
    def corpus(self) -> str:
        """Whose deliveries these are, in a study of several corpora."""
        return self._study.corpus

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
        rows = self._rows
        return rows.once(("deliveries", rows), lambda: all_deliveries(rows)).clone()

    def lacks(self) -> list[str]:
        """What there is too little of, and the step that supplies it. It shows no value."""
        deliveries = self.deliveries()
        step = answering_step(self._rows, deliveries)
        steps = [f"Run `{step[0]}`, {step[1]}."] if step else []
        return too_few_deliveries(self.registration, deliveries) + steps

    def columns(self) -> pl.DataFrame:
        """The relations that a query can read, each with its columns."""
        listed = {"delivery": "session_id, line, last_line"}
        with connect(self._rows, shareable=True) as store:
            listed |= {name: ", ".join(store.sql(sql).columns) for name, sql in RELATIONS.items()}
        return pl.DataFrame({"relation": [*listed], "columns": [*listed.values()]})

    def values(self, idea: Hypothesis | None = None) -> pl.DataFrame:
        """The deliveries that count, with a column for each exposure, adjustment and rule.

        For a hypothesis of one's own, its exposure is the column `idea`, and it is a look.
        """
        if idea is None:
            self._require_values()
            return score_deliveries(self._rows, self.registration).values.clone()
        queries = {**idea.adjusted_for, "idea": idea.sql}
        values = self._values_of(queries, idea.table().parameters)
        if not values["idea"].count():
            raise NothingToShow("The query has no value for any delivery that counts.")
        if values["idea"].dtype != pl.Boolean:
            raise ReworkError(
                "An exposure must give true or false; compare it with a limit, as in count(*) > 0."
            )
        self._enter(values, [queries, dict(idea.parameters)])
        return values

    def explore(self, **queries: str) -> pl.DataFrame:
        """The same with a column for each of these queries instead. The ledger records the look."""
        values = self._values_of(queries, {})
        if any(values[name].count() for name in queries):
            self._enter(values, queries)
        return values

    def _values_of(self, queries: Mapping[str, str], parameters: Parameters) -> pl.DataFrame:
        parsed = []
        for name, sql in queries.items():
            refuse_clock(sql, source := f"The query {name}")
            metric = Metric.parse(Rule(name, 0, parameters=dict(parameters)), sql, source)
            parsed.append(Query(metric, reads_labels=True))
        try:
            return with_values(self._rows, parsed)[1]
        except ReworkError as error:
            if not (missing := _MISSING.search(str(error))):
                raise
            clock = f" {WHY_NO_CLOCK}." if re.search("time|hour|_at$", missing[2], re.I) else ""
            raise ReworkError(f"{error} `.columns()` lists what a query can read.{clock}") from None

    def _enter(self, values: pl.DataFrame, tried: object) -> None:
        code = json.dumps(tried, sort_keys=True, default=float)
        ledger.enter_look(self._study, "idea", code, sorted(set(values["session_id"])))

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
        source = f"the record {record.name}" if record else "rework score's"
        return status_of(result, source, *assessment.lacks)

    @property
    def _rows(self) -> Study:
        return rows_of(self._study, self.registration)

    def _require_values(self) -> None:
        if not self._shows_values:
            raise hidden_draft(self.registration.name)
