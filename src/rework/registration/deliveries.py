"""A registration whose unit is the delivery: hypotheses about it, and rules that foretell it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import field

from rework.errors import ReworkError
from rework.registration.rules import (
    RULES,
    Count,
    Criterion,
    Level,
    Name,
    Registration,
    Rule,
    Table,
    is_on_deliveries,
    read_metrics,
    read_rules,
    read_sql,
)
from rework.statistics.claims import NEEDS_SMALLEST_EFFECT, Claim


class Hypothesis(Table, frozen=True):
    """That deliveries with an exposure are redone more or less often than those without it."""

    name: Name  # Its exposure is `metrics/NAME.sql`.
    claim: Claim
    smallest_effect: Level | None = None  # A difference in the share redone, such as 0.1.
    adjusted_for: tuple[Name, ...] = ()  # Each is a query in `metrics/` too.
    title: str = ""
    description: str = ""
    parameters: dict[Name, int | float | bool | str] = field(default_factory=dict)

    @property
    def heading(self) -> str:
        return self.title or self.name.replace("_", " ").capitalize()


class Inference(Table, frozen=True):
    seed: Count
    confidence: Level
    alpha: Level  # For all hypotheses together.
    min_sessions: Count  # With and without the exposure. With fewer, the answer is "too few".


class _RulesFile(Table, frozen=True):
    format: int
    unit: Literal["delivery"]
    title: str
    normalizer: int
    analysis: Inference
    acceptance: Criterion = Criterion(0.5, 0.2, 5, 10)
    hypotheses: tuple[Hypothesis, ...] = ()
    rules: tuple[Rule, ...] = ()


@dataclass(frozen=True)
class DeliveryRegistration:
    folder: Path
    title: str
    normalizer: int  # The version that its queries were written for.
    acceptance: Criterion
    analysis: Inference
    hypotheses: tuple[Hypothesis, ...]
    rules: tuple[Rule, ...]
    sql: dict[str, str]  # By the name of each hypothesis, adjustment and rule.

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def adjustments(self) -> list[str]:
        return list(dict.fromkeys(name for one in self.hypotheses for name in one.adjusted_for))

    @classmethod
    def load(cls, folder: Path) -> "DeliveryRegistration":
        file, path, metrics = read_rules(folder, _RulesFile), folder / RULES, folder / "metrics"
        _check(file, path)
        sql = read_metrics(file.rules, metrics, path)
        for hypothesis in file.hypotheses:
            for name in (hypothesis.name, *hypothesis.adjusted_for):
                sql[name] = read_sql(name, metrics)
        return cls(
            folder, file.title, file.normalizer, file.acceptance, file.analysis,
            file.hypotheses, file.rules, sql,
        )  # fmt: skip


AnyRegistration = Registration | DeliveryRegistration


def load_registration(folder: Path) -> AnyRegistration:
    """Of whichever kind it is."""
    return (DeliveryRegistration if is_on_deliveries(folder) else Registration).load(folder)


def _check(file: _RulesFile, path: Path) -> None:
    names = [one.name for one in file.hypotheses] + [rule.name for rule in file.rules]
    if not names:
        raise ReworkError(f"{path} has no hypothesis and no rule; add one.")
    for one in file.hypotheses:
        if names.count(one.name) > 1:
            raise ReworkError(f"{path} uses the name {one.name} twice; rename one.")
        if one.name in one.adjusted_for:
            raise ReworkError(f"{path} adjusts {one.name} for itself; correct it.")
        if (one.claim in NEEDS_SMALLEST_EFFECT) != (one.smallest_effect is not None):
            mend = "remove its" if one.smallest_effect else "give it a"
            raise ReworkError(
                f'In {path}, {one.name} claims "{one.claim}"; {mend} smallest_effect.'
            )
