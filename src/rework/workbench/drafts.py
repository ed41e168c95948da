"""From an idea to a draft registration."""

import json
import re
from pathlib import Path
from string import Template

from rework.errors import ReworkError
from rework.files import read_text, write_atomically
from rework.logs.events import NORMALIZER_VERSION
from rework.registration.rules import PLAN, RULES, RULES_FORMAT, SEEN, Registration, Rule
from rework.study import Study
from rework.workbench.rules import Idea


def write_draft(study: Study, name: str, idea: Idea, like: Registration) -> Path:
    """It takes the next free number, and never touches a folder that is there."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
        raise ReworkError("A rule's name is lower-case letters, digits and _, such as my_idea.")
    rule = idea.metric(name).rule
    title = name.replace("_", "-")
    numbered = (re.match(r"(\d+)-(.*)", path.name) for path in study.registrations.iterdir())
    taken = {match[2]: match for match in numbered if match}
    if title in taken:
        raise ReworkError(f"{taken[title][0]} exists already; edit it, or choose another name.")
    number = max((int(match[1]) for match in taken.values()), default=0) + 1
    folder = study.registrations / f"{number:02}-{title}"
    files = {
        f"metrics/{name}.sql": idea.sql.strip() + "\n",
        RULES: _rules(rule, like),
        PLAN: _plan(rule, like),
    }
    if (like.folder / SEEN).is_file():
        files[SEEN] = read_text(like.folder / SEEN)
    for file, text in files.items():
        write_atomically(folder / file, text)
    return folder


def _rules(rule: Rule, like: Registration) -> str:
    tables = {
        "": {"format": RULES_FORMAT, "title": rule.heading, "normalizer": NORMALIZER_VERSION},
        **{f"[{name}]": table for name, table in like.tables().items()},
        "[[rules]]": {"name": rule.name, "threshold": rule.threshold, "description": ""},
        "[rules.parameters]": rule.parameters,
    }
    lines = []
    for header, table in tables.items():
        # JSON writes numbers, booleans and strings as TOML does.
        values = (f"{key} = {json.dumps(one, ensure_ascii=False)}" for key, one in table.items())
        lines += [header, *values, ""]
    return "\n".join(lines).lstrip()


def _plan(rule: Rule, like: Registration) -> str:
    return Template(read_text(Path(__file__).with_name(PLAN))).substitute(
        title=rule.heading,
        name=rule.name,
        threshold=f"{rule.threshold:g}",
        like=like.name,
        caught=f"{like.acceptance.caught_above:.0%}",
        false_alerts=f"{like.acceptance.false_alerts_at_most:.0%}",
    )
