"""The paper and the plans' pages: what `page/paper.html.j2` is given, and how it is rendered."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from jinja2 import Environment
from markupsafe import Markup
from matplotlib.figure import Figure

from rework.files import read_text
from rework.registration.ledger import read_ledger
from rework.registration.records import Result
from rework.registration.rules import (
    PLAN,
    RULES,
    Registration,
    command_for,
    drafts,
    is_on_deliveries,
)
from rework.registration.seal import digest
from rework.registration.trail import Trail, read_trail
from rework.reporting import blocks, headlines, markdown, prose
from rework.reporting.blocks import Block
from rework.reporting.evidence import Evidence, file_of, frozen_folders, published_results
from rework.reporting.figures import Shares, differences_forest, shares_forest
from rework.reporting.headlines import Answer, Row, has_estimates
from rework.reporting.style import picture
from rework.scoring.deliveries.result import prediction_of
from rework.scoring.result_format import UNTESTED
from rework.store.labels.files import read_labels
from rework.study import Study, published_files

TITLE = "Rework in coding agents' logs"
CREDITS = "CREDITS.md"
PHONE_INCHES = 4.8  # The least in which a forest plot's words stay apart.


@dataclass(frozen=True)
class Pages:
    """Which page computes what. Each is known by a corpus's name and a registration's."""

    results: Mapping[tuple[str, str], str] = field(default_factory=dict)
    rules: Mapping[tuple[str, str, str], str] = field(default_factory=dict)  # And a rule's name.
    logs: str | None = None
    cost: str | None = None
    search: str | None = None


@dataclass(frozen=True)
class Paper:
    study: Study
    evidence: Sequence[Evidence]  # The first leads.
    pages: Pages | None = None  # None where no page is written, as in JupyterLab.

    def render(self, macro: str, *arguments: object) -> Block:
        """One of the template's macros."""
        return Block(str(getattr(self._macros, macro)(*arguments)).strip())

    @cached_property
    def _macros(self) -> object:
        return _templates().get_template("paper.html.j2").make_module({"paper": self})

    @property
    def lead(self) -> Evidence:
        return self.evidence[0]

    @cached_property
    def groundwork(self) -> list[Evidence]:
        return [one for one in self.evidence if headlines.is_groundwork(one, self.evidence)]

    @cached_property
    def on_sessions(self) -> list[Evidence]:
        return [one for one in self._tests if not one.is_on_deliveries]

    @cached_property
    def on_deliveries(self) -> list[Evidence]:
        return [one for one in self._tests if one.is_on_deliveries]

    @property
    def _tests(self) -> list[Evidence]:
        return [one for one in self.evidence if not headlines.is_groundwork(one, self.evidence)]

    @cached_property
    def answers(self) -> list[Answer]:
        return headlines.answers_of(self.on_sessions)

    @cached_property
    def plans(self) -> list[Registration]:
        """Every frozen registration, and the leading one even if it is a draft."""
        known = {one.registration.folder.resolve(): one.registration for one in self.evidence}
        folders = dict.fromkeys(
            folder.resolve()
            for folder in (self.lead.registration.folder, *frozen_folders(self.study))
        )
        return [known.get(folder) or Registration.load(folder) for folder in folders]

    @property
    def untested_on_deliveries(self) -> list[Registration]:
        tested = {one.name for one in self.on_deliveries}
        plans = (plan for plan in self.plans if is_on_deliveries(plan.folder))
        return [plan for plan in plans if plan.name not in tested]

    @property
    def drafts(self) -> list[Path]:
        return [folder for folder in drafts(self.study) if folder.name != self.lead.name]

    @property
    def freeze_on_deliveries(self) -> str | None:
        """The command that would make the study ask its second question."""
        folders = filter(is_on_deliveries, self.drafts)
        return next((command_for("freeze", self.study, folder) for folder in folders), None)

    @cached_property
    def published(self) -> list[Result]:
        return published_results(self.study)

    @property
    def credits(self) -> dict[str, Block]:
        """By corpus. Whoever gathered it knows whose it is and how it is biased, and says so."""
        paths = {one.corpus: one.corpus_folder / CREDITS for one in self._corpora}
        return {
            corpus: markdown.from_markdown(re.sub(r"\A\s*# .*\n", "", read_text(path)), demotion=1)
            for corpus, path in paths.items()
            if path.is_file()
        }

    @property
    def _corpora(self) -> list[Study]:
        return self.study.corpora or [self.study]

    @property
    def looks(self) -> list[tuple[str, str, int, int]]:
        """The looks under no seal: the corpus, what, how many, and at how many sessions."""
        entries = [entry for entry in read_ledger(self.study) if entry.action != "scored"]
        queries: dict[tuple[str, str], set[str]] = defaultdict(set)
        sessions: dict[tuple[str, str], set[str]] = defaultdict(set)
        for corpus in self._corpora:
            held = read_labels(corpus).keys() if corpus.corpus else None
            for entry in entries:
                if shown := set(entry.sessions) if held is None else held & entry.sessions:
                    queries[corpus.corpus, entry.registration].add(entry.rules)
                    sessions[corpus.corpus, entry.registration] |= shown
        return [(*key, len(queries[key]), len(sessions[key])) for key in sorted(queries)]

    def trail_of(self, plan: Registration) -> Trail:
        return read_trail(self.study, plan.folder)

    def file_of(self, one: Evidence) -> str | None:
        return file_of(one, self.lead) if self.pages else None

    def page_of(self, one: Evidence, rule: str = "") -> str | None:
        """The page that computes a result, or one rule's part of it. Failing that, its JSON."""
        if not self.pages:
            return None
        page = self.pages.rules.get((*one.key, rule)) or self.pages.results.get(one.key)
        return page or self.file_of(one)

    def subject_of(self, page: str) -> Evidence | None:
        """The result that a page computes, if that is known."""
        for one in self.evidence:
            rules = (rule.name for rule in one.registration.rules)
            if page in (self.page_of(one, rule) for rule in ("", *rules)):
                return one
        return self.lead if self.pages and page in (self.pages.logs, self.pages.cost) else None

    def plan_page_of(self, plan: Registration) -> str | None:
        return plan_page_of(plan) if self.pages else None

    def is_borrowed(self, plan: Registration) -> bool:
        """`rework init` copies the published plans, which tell of the published study's logs."""
        is_copy = (published_files() / "preregistration" / plan.name).is_dir()
        return is_copy and not self.study.is_published

    def first_figure(self) -> Figure | None:
        for one in self.on_deliveries[:1]:
            if has_estimates(one):
                return differences_figure(one)
        return shares_figure(self.answers[0].by_corpus[0]) if self.lead.has_values else None


def plan_page_of(plan: Registration) -> str:
    return f"plan-{plan.name}.html"


def plan_text(plan: Registration) -> str:
    return read_text(plan.folder / PLAN) if (plan.folder / PLAN).is_file() else ""


def sources_of(plan: Registration) -> dict[str, str]:
    queries = {f"metrics/{name}.sql": sql for name, sql in plan.sql.items()}
    return {RULES: read_text(plan.folder / RULES), **queries}


def hypotheses_of(one: Evidence) -> list[Row]:
    """Those of a result, with their words: first what was found, and last what had too few."""
    plans, found = (
        {row.name: row for row in one.registration.hypotheses},
        headlines.associations(one),
    )
    rows = sorted(
        one.results["hypotheses"],
        key=lambda row: (row not in found, not row["supported"], row["verdict"] == "too few"),
    )
    return [
        row | {"title": plans[row["name"]].heading, "description": plans[row["name"]].description}
        for row in rows
    ]


def expectation(plan: Registration, column: str, *names: str) -> dict[str, str] | None:
    """The row of a table in the plan that has this column, and opens with one of these names."""
    wanted = {name.casefold() for name in names}
    rows = (row for table in markdown.tables_of(plan_text(plan)) for row in table if column in row)
    by_name = {next(iter(row.values())).strip("`").casefold(): row for row in rows}
    return next((row for name, row in by_name.items() if name in wanted), None)


def shares_figure(answer: Answer) -> Figure:
    rows = [Shares(rule["title"], rule["caught"], rule["false_alerts"]) for rule in answer.rules]
    owner, _ = answer.best
    if clock := owner.results["clock"]:
        name = f"A clock: step {clock['step']:,}"
        rows.append(Shares(name, clock["caught"], clock["false_alerts"], is_baseline=True))
    goal = owner.registration.acceptance
    footer = _footer(owner, f"{owner.size:,} sessions")
    return shares_forest(rows, goal.caught_above, goal.false_alerts_at_most, footer)


def differences_figure(one: Evidence) -> Figure:
    footer = f"{_footer(one, f'{one.size:,} deliveries')}\nAssociations, which show no cause."
    return differences_forest(hypotheses_of(one), one.registration.analysis.confidence, footer)


def _footer(one: Evidence, sample: str) -> str:
    """A figure travels without its page, so it says by itself what it rests on."""
    status = "Too few" if one.is_too_few else one.results["status"].capitalize()
    invented = "Invented data. " if one.study.is_example else ""
    return f"{invented}{status}; {sample}, {one.results['labels']['description']}."


def _table(*header: str, caption: str = "", caller: Callable[..., str]) -> Markup:
    """`{% call(row) table(...) %}`, in which each `row(...)` adds a row."""
    rows: list[Sequence[object]] = []
    caller(lambda *cells: rows.append(cells))
    return Markup(blocks.table(header, rows, caption))


def _picture(figure: Figure, alt: str, caption: str) -> Block:
    return picture(figure, alt, caption, phone_width=PHONE_INCHES)


@cache
def _templates() -> Environment:
    templates = blocks.templates()
    filters: list[Callable[..., Any]] = [
        prose.amount, prose.capitalized, prose.counted, prose.fraction, prose.in_sentence,
        prose.interval, prose.median, prose.p_is, prose.p_value, prose.percent, prose.points,
        prose.with_interval, markdown.from_markdown, markdown.section_of, markdown.with_code,
        headlines.associations, headlines.circumstances_headline, headlines.largest_share,
        headlines.moved_decisions, prediction_of, digest, differences_figure, expectation,
        has_estimates, hypotheses_of, plan_text, shares_figure, sources_of,
    ]  # fmt: skip
    templates.filters |= {one.__name__: one for one in filters}
    templates.globals |= {
        "table": _table,
        "picture": _picture,
        "TITLE": TITLE,
        "FORESIGHT": headlines.FORESIGHT,
        "CIRCUMSTANCES": headlines.CIRCUMSTANCES,
        "UNTESTED": UNTESTED,
    }
    return templates
