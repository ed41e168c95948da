"""What can be scored: a registered rule, an idea for one, or a hypothesis. And their drafts."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import msgspec
import polars as pl

from rework import templating
from rework.errors import NothingToShow, ReworkError
from rework.files import read_text, write_atomically
from rework.logs.events import NORMALIZER_VERSION
from rework.registration import rules
from rework.registration.rules import PLAN, RULES, RULES_FORMAT, SEEN, Registration, Rule
from rework.registration.seal import read_seals
from rework.scoring.deliveries.result import prediction_of
from rework.scoring.metrics.sandbox import Metric, refuse_clock
from rework.scoring.scorers import check_registration
from rework.scoring.sessions.clusters import counts_of
from rework.scoring.verdict import fragility
from rework.study import Study

# The relation `delivery`, unless the query makes one of that name.
_READS_DELIVERY = re.compile(
    r"\A(?!.*\bdelivery\s+as\s*\().*(from|join|,)\s*delivery\b", re.IGNORECASE | re.DOTALL
)
_PLANS = templating.environment("rework.workbench", "plans")
Table = TypeVar("Table", Rule, rules.Hypothesis)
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

    def fragility(self, outcomes: pl.DataFrame) -> Mapping[str, object]:
        """The fewest labels to change for another `decision` or `verdict`. None: over `searched`.

        `outcomes` has each session's cohort, alert_line, is_caught and is_false_alert.
        """
        counts = counts_of(outcomes)
        alerted_misses = outcomes.filter(cohort="rework")["alert_line"].count() - counts.caught
        return fragility(counts, alerted_misses, self.registration)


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
        rule = _table(Rule, name=name, threshold=self.threshold, parameters=dict(self.parameters))
        if _READS_DELIVERY.search(re.sub(r"--.*", "", self.sql)):
            raise ReworkError(
                "This query is about one delivery, and an Idea is a rule on sessions; "
                'write notebook.Hypothesis(sql, claim="more") instead.'
            )
        refuse_clock(self.sql, "The query")
        return Metric.parse(rule, self.sql, "The query")


@dataclass(frozen=True)
class Hypothesis:
    """That the deliveries for which `sql` is true are redone more often, or as `claim` says."""

    sql: str
    claim: rules.Prediction = "more"
    smallest_effect: float | None = None
    adjusted_for: Mapping[str, str] = field(default_factory=dict)  # Queries, by name.
    parameters: Parameters = field(default_factory=dict)

    def table(self, name: str = "idea") -> rules.Hypothesis:
        if not isinstance(self.adjusted_for, Mapping):
            raise ReworkError("adjusted_for gives each adjustment's SQL by name, in a dict.")
        return _table(
            rules.Hypothesis, name=name, claim=self.claim, smallest_effect=self.smallest_effect,
            adjusted_for=[*self.adjusted_for], parameters=dict(self.parameters),
        )  # fmt: skip


def _table(kind: type[Table], **fields: object) -> Table:
    try:
        return msgspec.convert(msgspec.to_builtins(fields, enc_hook=float), kind)
    except (msgspec.ValidationError, TypeError) as error:
        what = kind.__name__.lower()
        raise ReworkError(f"This is no valid {what} ({error}); correct it.") from None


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
    for folder in filter(rules.is_on_deliveries, rules.registration_folders(study)):
        if (folder / "metrics" / f"{name}.sql").is_file():
            raise ReworkError(
                f"{name} is a query about deliveries; its values are in "
                f'study.on_deliveries("{folder.name}").values().'
            )
    raise NothingToShow(f"There is no rule {name}; choose from {', '.join(known) or 'none'}.")


def write_draft(study: Study, name: str, idea: Idea | Hypothesis, like: Registration) -> Path:
    """It takes the next free number, and writes nothing unless the draft could be frozen."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
        raise ReworkError("A name is lower-case letters, digits and _, such as my_idea.")
    folder, files = _free_folder(study, name.replace("_", "-")), _files(name, idea, like)
    with TemporaryDirectory(prefix="rework-") as scratch:
        trial = Path(scratch, folder.name)
        _write(trial, files)
        try:
            check_registration(study, Registration.load(trial))
        except ReworkError as error:
            cause = str(error).replace(str(trial / RULES), RULES)
            raise ReworkError(f"No draft was written. {cause}") from None
    _write(folder, files)
    return folder


def _free_folder(study: Study, title: str) -> Path:
    numbered = (re.match(r"(\d+)-(.*)", path.name) for path in study.registrations.iterdir())
    taken = {match[2]: match for match in numbered if match}
    if title in taken:
        raise ReworkError(f"{taken[title][0]} exists already; edit it, or choose another name.")
    number = max((int(match[1]) for match in taken.values()), default=0) + 1
    return study.registrations / f"{number:02}-{title}"


def _write(folder: Path, files: Mapping[str, str]) -> None:
    for file, text in files.items():
        write_atomically(folder / file, text)


def _files(name: str, idea: Idea | Hypothesis, like: Registration) -> dict[str, str]:
    own: dict[str, Any]
    if isinstance(idea, Idea):
        rule = idea.metric(name).rule
        queries, title = {name: idea.sql}, rule.heading
        key, own = "rules", {"name": name, "threshold": rule.threshold, "description": ""}
        parameters, settings = rule.parameters, like.tables()
        plan = _PLANS.get_template("rule.md.j2").render(rule=rule, like=like)
    else:
        table = idea.table(name)
        queries, title = {**idea.adjusted_for, name: idea.sql}, table.heading
        key, own = "hypotheses", msgspec.structs.asdict(table)
        parameters, settings = own.pop("parameters"), {"analysis": like.tables()["analysis"]}
        template = _PLANS.get_template("hypothesis.md.j2")
        plan = template.render(hypothesis=table, claim=prediction_of(own), like=like)
    head = {"format": RULES_FORMAT, "unit": like.unit, "title": title}
    tables = {
        "": head | {"normalizer": NORMALIZER_VERSION},
        **{f"[{header}]": values for header, values in settings.items()},
        f"[[{key}]]": own,
        f"[{key}.parameters]": parameters,
    }
    files = {f"metrics/{one}.sql": sql.strip() + "\n" for one, sql in queries.items()}
    seen = {SEEN: read_text(like.folder / SEEN)} if (like.folder / SEEN).is_file() else {}
    return files | seen | {RULES: _toml(tables), PLAN: plan + "\n"}


def _toml(tables: Mapping[str, Mapping[str, Any]]) -> str:
    lines = []
    for header, table in tables.items():
        given = ((key, one) for key, one in table.items() if one is not None)
        # JSON writes numbers, booleans, strings and lists as TOML does.
        values = (f"{key} = {json.dumps(one, ensure_ascii=False)}" for key, one in given)
        lines += [header, *values, ""]
    return "\n".join(lines).lstrip()
