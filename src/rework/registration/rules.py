"""A registration as it stands on disk: `rules.toml`, and the SQL that each rule names."""

import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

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


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of `rules.toml`. A misspelt key is an error, never a silent default."""


Layout = TypeVar("Layout", bound=Table)


class Cohorts(Table, frozen=True):
    min_lines: Count
    min_prompts: Count  # The sensitivity cohort does without this one.
    min_edits: Count


class Criterion(Table, frozen=True):
    caught_above: Share  # Of the rework cohort; strictly more must be caught.
    false_alerts_at_most: Share  # Of the normal cohort.
    min_rework: Count  # With a smaller cohort, the verdict is "too few".
    min_normal: Count


class Acceptance(Criterion, frozen=True):
    needs_permutation_test: bool = False  # Also pass it, at `alpha` after Holm's correction.
    earlier_causes_count: bool = False  # An early alert catches an earlier-session case too.


class Analysis(Table, frozen=True):
    seed: Annotated[int, Meta(ge=0)]
    permutations: Draws
    resamples: Draws
    confidence: Level
    alpha: Level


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


class _RulesFile(Table, frozen=True):
    format: int
    title: str
    normalizer: int
    cohorts: Cohorts
    acceptance: Acceptance
    analysis: Analysis
    rules: Annotated[tuple[Rule, ...], Meta(min_length=1)]


@dataclass(frozen=True)
class Registration:
    folder: Path
    title: str
    normalizer: int  # The version that its rules were written for.
    cohorts: Cohorts
    acceptance: Acceptance
    analysis: Analysis
    rules: tuple[Rule, ...]
    sql: dict[str, str]  # By rule name.

    @property
    def name(self) -> str:
        return self.folder.name

    @classmethod
    def load(cls, folder: Path) -> "Registration":
        if is_on_deliveries(folder):
            raise ReworkError(
                f"{folder.name} counts deliveries, and this needs a registration on sessions; "
                f"name another, or run `rework score --registration {folder.name}`."
            )
        file = read_rules(folder, _RulesFile)
        return cls(
            folder, file.title, file.normalizer, file.cohorts, file.acceptance, file.analysis,
            file.rules, read_metrics(file.rules, folder / "metrics", folder / RULES),
        )  # fmt: skip


def is_on_deliveries(folder: Path) -> bool:
    """Whether it is of the second kind. A damaged file is reported by whatever loads it."""
    with suppress(ReworkError, OSError):
        return "unit" in read_toml(folder / RULES)
    return False


def read_rules(folder: Path, layout: type[Layout]) -> Layout:
    path = folder / RULES
    if not path.is_file():
        raise ReworkError(f"{folder} has no {RULES}; restore it, or name another registration.")
    settings = read_toml(path)
    require_format(str(path), settings.get("format"), RULES_FORMAT)
    try:
        return msgspec.convert(settings, layout)
    except msgspec.ValidationError as error:
        raise ReworkError(f"{path} is not valid: {error}; correct it.") from None


def read_metrics(rules: tuple[Rule, ...], folder: Path, source: Path) -> dict[str, str]:
    """The SQL of the rules that the file `source` lists."""
    sql: dict[str, str] = {}
    for rule in rules:
        if rule.name in sql:
            raise ReworkError(f"{source} has two rules named {rule.name}; rename one.")
        if not math.isfinite(rule.threshold):
            raise ReworkError(f"{source} gives {rule.name} no finite threshold; correct it.")
        sql[rule.name] = read_sql(rule.name, folder)
    return sql


def read_sql(name: str, folder: Path) -> str:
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
    return Registration.load(find_folder(study, choice))
