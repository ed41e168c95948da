"""A registration as it stands on disk: `rules.toml`, and the SQL that each rule names."""

import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import asdict

from rework.errors import ReworkError, require_format
from rework.files import read_text, read_toml
from rework.registration.seal import SEAL
from rework.study import Study

RULES_FORMAT = 1
RULES = "rules.toml"
PLAN = "plan.md"
SEEN = "seen.txt"

Share = Annotated[float, Meta(ge=0, le=1)]
Level = Annotated[float, Meta(gt=0, lt=1)]
Count = Annotated[int, Meta(ge=0, le=1_000_000_000)]
Draws = Annotated[int, Meta(ge=1, le=1_000_000)]
Name = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]{0,63}\Z")]
Unit = Literal["session", "delivery"]
Prediction = Literal["more", "less", "no more", "no less", "no effect"]

# That an effect is absent can be shown only of an effect of some size.
_NEED_SMALLEST_EFFECT = ("no more", "no less", "no effect")


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of `rules.toml`. A misspelt key is an error, never a silent default."""


class Cohorts(Table, frozen=True):
    min_lines: Count
    min_prompts: Count  # The sensitivity cohort does without this one.
    min_edits: Count


class Acceptance(Table, frozen=True):
    caught_above: Share  # Of the rework cohort; strictly more must be caught.
    false_alerts_at_most: Share  # Of the normal cohort.
    min_rework: Count  # With a smaller cohort, the verdict is "too few".
    min_normal: Count
    needs_permutation_test: bool = False  # Also pass it, at `alpha` after Holm's correction.
    earlier_causes_count: bool = False  # An early alert catches an earlier-session case too.


class Analysis(Table, frozen=True):
    seed: Annotated[int, Meta(ge=0)]
    confidence: Level
    alpha: Level  # For all rules, or all hypotheses, together.
    permutations: Draws = 1
    resamples: Draws = 1
    min_sessions: Count = 0  # With an exposure, and without. With fewer, it is "too few".


class Rule(Table, frozen=True):
    """A metric with its parameters. It alerts at a score strictly above `threshold`."""

    name: Name  # Its SQL is `metrics/NAME.sql`.
    threshold: float
    title: str = ""
    description: str = ""
    # A review prompt fires only at a hand-over, so it is never called an early warning.
    kind: Literal["early_warning", "review_prompt"] = "early_warning"
    parameters: dict[Name, int | float | bool | str] = field(default_factory=dict)

    @property
    def heading(self) -> str:
        return self.title or self.name.replace("_", " ").capitalize()


class Hypothesis(Table, frozen=True):
    """That deliveries with an exposure are redone more or less often than those without it."""

    name: Name  # Its exposure is `metrics/NAME.sql`.
    claim: Prediction
    smallest_effect: Level | None = None  # A difference in the share redone, such as 0.1.
    adjusted_for: tuple[Name, ...] = ()  # Each is a query in `metrics/` too.
    title: str = ""
    description: str = ""
    parameters: dict[Name, int | float | bool | str] = field(default_factory=dict)

    @property
    def heading(self) -> str:
        return self.title or self.name.replace("_", " ").capitalize()


class RulesFile(Table, frozen=True):
    """A default stands only where the unit does not require the key."""

    format: int
    title: str
    normalizer: int
    analysis: Analysis
    unit: Unit = "session"
    cohorts: Cohorts = Cohorts(0, 0, 0)
    acceptance: Acceptance = Acceptance(0.5, 0.2, 5, 10)
    rules: tuple[Rule, ...] = ()
    hypotheses: tuple[Hypothesis, ...] = ()


# The keys of `rules.toml` that a unit requires, and those that mean nothing to it.
_REQUIRED: dict[Unit, tuple[str, ...]] = {
    "session": ("cohorts", "acceptance", "rules", "analysis.permutations", "analysis.resamples"),
    "delivery": ("analysis.min_sessions",),
}
_FOREIGN: dict[Unit, tuple[str, ...]] = {
    "session": ("hypotheses", "analysis.min_sessions"),
    "delivery": (
        "cohorts", "analysis.permutations", "analysis.resamples",
        "acceptance.needs_permutation_test", "acceptance.earlier_causes_count",
    ),
}  # fmt: skip


@dataclass(frozen=True)
class Registration:
    """Rules that foretell rework of a `unit`, and for deliveries also hypotheses about it."""

    folder: Path
    title: str
    normalizer: int  # The version that its queries were written for.
    cohorts: Cohorts
    acceptance: Acceptance
    analysis: Analysis
    rules: tuple[Rule, ...]
    sql: dict[str, str]  # By the name of each rule, hypothesis and adjustment.
    unit: Unit = "session"
    hypotheses: tuple[Hypothesis, ...] = ()

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def adjustments(self) -> list[str]:
        return list(dict.fromkeys(name for one in self.hypotheses for name in one.adjusted_for))

    @classmethod
    def load(cls, folder: Path) -> "Registration":
        path, metrics = folder / RULES, folder / "metrics"
        if not path.is_file():
            raise ReworkError(f"{folder} has no {RULES}; restore it, or name another registration.")
        file = _read_rules(path)
        sql = read_metrics(file.rules, metrics, path)
        for hypothesis in file.hypotheses:
            for name in (hypothesis.name, *hypothesis.adjusted_for):
                sql[name] = _read_sql(name, metrics)
        return cls(
            folder, file.title, file.normalizer, file.cohorts, file.acceptance, file.analysis,
            file.rules, sql, file.unit, file.hypotheses,
        )  # fmt: skip

    def tables(self) -> dict[str, dict[str, Any]]:
        """Its cohorts, acceptance and analysis, with the keys that its unit has."""
        tables = {"cohorts": self.cohorts, "acceptance": self.acceptance, "analysis": self.analysis}
        foreign = _FOREIGN[self.unit]
        return {
            name: {key: one for key, one in asdict(table).items() if f"{name}.{key}" not in foreign}
            for name, table in tables.items()
            if name not in foreign
        }


def is_on_deliveries(folder: Path) -> bool:
    """A damaged file is reported by whatever loads it."""
    with suppress(ReworkError, OSError):
        return bool(read_toml(folder / RULES).get("unit", "session") != "session")
    return False


def _read_rules(path: Path) -> RulesFile:
    settings = read_toml(path)
    require_format(str(path), settings.get("format"), RULES_FORMAT)
    try:
        file = msgspec.convert(settings, RulesFile)
    except msgspec.ValidationError as error:
        raise ReworkError(f"{path} is not valid: {error}; correct it.") from None
    tables = {name: table for name, table in settings.items() if isinstance(table, dict)}
    keys = {*settings, *(f"{name}.{key}" for name, table in tables.items() for key in table)}
    if foreign := keys.intersection(_FOREIGN[file.unit]):
        raise ReworkError(
            f'{path} has {min(foreign)}, which means nothing with unit = "{file.unit}"; '
            "remove it, or set the other unit."
        )
    if missing := set(_REQUIRED[file.unit]) - keys:
        raise ReworkError(f"{path} is not valid: it lacks {min(missing)}; correct it.")
    _check_hypotheses(file, path)
    return file


def _check_hypotheses(file: RulesFile, path: Path) -> None:
    names = [one.name for one in file.hypotheses] + [rule.name for rule in file.rules]
    if not names:
        raise ReworkError(f"{path} has no hypothesis and no rule; add one.")
    for one in file.hypotheses:
        if names.count(one.name) > 1:
            raise ReworkError(f"{path} uses the name {one.name} twice; rename one.")
        if one.name in one.adjusted_for:
            raise ReworkError(f"{path} adjusts {one.name} for itself; correct it.")
        if (one.claim in _NEED_SMALLEST_EFFECT) != (one.smallest_effect is not None):
            mend = "remove its" if one.smallest_effect else "give it a"
            raise ReworkError(
                f'In {path}, {one.name} claims "{one.claim}"; {mend} smallest_effect.'
            )


def read_metrics(rules: tuple[Rule, ...], folder: Path, source: Path) -> dict[str, str]:
    """The SQL of the rules that the file `source` lists."""
    sql: dict[str, str] = {}
    for rule in rules:
        if rule.name in sql:
            raise ReworkError(f"{source} has two rules named {rule.name}; rename one.")
        if not math.isfinite(rule.threshold):
            raise ReworkError(f"{source} gives {rule.name} no finite threshold; correct it.")
        sql[rule.name] = _read_sql(rule.name, folder)
    return sql


def _read_sql(name: str, folder: Path) -> str:
    if not (path := folder / f"{name}.sql").is_file():
        raise ReworkError(f"{name} has no SQL; write {path}, or take it out of {RULES}.")
    return read_text(path)


def registration_folders(study: Study) -> list[Path]:
    """Every registration of a study, the first one first, even one that has lost its rules."""
    return sorted(filter(_is_registration, study.registrations.glob("*/")))


def session_folders(study: Study) -> list[Path]:
    """Those whose unit is the session."""
    return [folder for folder in registration_folders(study) if not is_on_deliveries(folder)]


def _is_registration(folder: Path) -> bool:
    return any((folder / mark).is_file() for mark in (RULES, PLAN, SEAL))


def drafts(study: Study) -> list[Path]:
    return [folder for folder in registration_folders(study) if not (folder / SEAL).is_file()]


def find_folder(study: Study, choice: Path | str | None = None) -> Path:
    """The folder that a path, a name or a number such as `02` picks: the first by default."""
    folders = registration_folders(study)
    if choice is None:
        if not folders:
            raise ReworkError(
                f"{study.registrations} holds no registration; restore it from git, "
                "or copy one from a study made with `rework init DIR`."
            )
        return (session_folders(study) or folders)[0]
    for base in (Path.cwd(), study.root, study.registrations):
        if _is_registration(folder := base / os.path.expanduser(choice)):
            return folder.resolve()
    matches = [folder for folder in folders if folder.name.startswith(f"{choice}-")]
    if len(matches) == 1:
        return matches[0]
    names = ", ".join(folder.name for folder in folders) or "none"
    raise ReworkError(f"There is no registration {choice}; name a folder (this study has {names}).")


def command_for(command: str, study: Study, folder: Path) -> str:
    """What to type to run a command on this registration, and not on a namesake in the study."""
    folders = registration_folders(study)
    if folder in session_folders(study)[:1]:
        return f"rework {command}"
    choice = folder.name if folder in folders else str(folder)
    is_plain = re.fullmatch(r"[\w./:\\-]+", choice)
    return f"rework {command} {choice}" if is_plain else f'rework {command} "{choice}"'


def find_registration(study: Study, choice: Path | str | None = None) -> Registration:
    """One on sessions: the first by default."""
    registration = Registration.load(find_folder(study, choice))
    if registration.unit != "session":
        raise ReworkError(
            f"{registration.name} counts deliveries, and this needs a registration on sessions; "
            f"name another, or run `rework score --registration {registration.name}`."
        )
    return registration
