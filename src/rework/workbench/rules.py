"""What can be scored: a registered rule, or an idea."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import msgspec

from rework.errors import NothingToShow, ReworkError
from rework.registration.rules import Registration, Rule, is_on_deliveries, registration_folders
from rework.registration.seal import read_seals
from rework.scoring.metrics.sandbox import Metric
from rework.study import Study

Parameters = Mapping[str, int | float | bool | str]


@dataclass(frozen=True)
class RegisteredRule:
    name: str
    title: str
    description: str
    kind: str
    threshold: float
    parameters: Parameters
    sql: str = field(repr=False)
    registration: Registration = field(repr=False)
    is_frozen: bool

    def metric(self) -> Metric:
        rule = next(rule for rule in self.registration.rules if rule.name == self.name)
        return Metric.parse(rule, self.sql)


@dataclass(frozen=True)
class Idea:
    """A metric that no registration holds. It takes its cohorts and criterion from `like`."""

    sql: str
    threshold: float = 0
    parameters: Parameters = field(default_factory=dict)
    like: RegisteredRule | None = None

    @property
    def registration(self) -> Registration | None:
        return self.like.registration if self.like else None

    def metric(self, name: str = "idea") -> Metric:
        fields = {"name": name, "threshold": self.threshold, "parameters": dict(self.parameters)}
        try:
            rule = msgspec.convert(msgspec.to_builtins(fields, enc_hook=float), Rule)
        except (msgspec.ValidationError, TypeError) as error:
            raise ReworkError(f"This is no valid rule ({error}); correct it.") from None
        return Metric.parse(rule, self.sql, "The query")


def with_parameters(metric: RegisteredRule | Idea, given: Parameters) -> RegisteredRule | Idea:
    """A rule becomes an idea once one of its values differs."""
    merged = {**metric.parameters, **given}
    if merged == metric.parameters:
        return metric
    if isinstance(metric, Idea):
        return replace(metric, parameters=merged)
    if unknown := given.keys() - metric.parameters.keys():
        known = ", ".join(metric.parameters) or "none"
        raise ReworkError(f"{metric.name} has no parameter {min(unknown)}; it has {known}.")
    return Idea(metric.sql, metric.threshold, merged, like=metric)


def find_rule(study: Study, name: str, registrations: Iterable[Registration]) -> RegisteredRule:
    known: dict[str, str] = {}
    for registration in registrations:
        known |= registration.sql
        for rule in registration.rules:
            if rule.name == name:
                return RegisteredRule(
                    name, rule.heading, rule.description, rule.kind, rule.threshold,
                    rule.parameters, registration.sql[name], registration,
                    is_frozen=bool(read_seals(registration.folder)),
                )  # fmt: skip
    for folder in filter(is_on_deliveries, registration_folders(study)):
        if (folder / "metrics" / f"{name}.sql").is_file():
            raise ReworkError(
                f"{name} is a query about deliveries; its values are in "
                f'study.on_deliveries("{folder.name}").values().'
            )
    raise NothingToShow(f"There is no rule {name}; choose from {', '.join(known) or 'none'}.")
