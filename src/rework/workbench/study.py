"""What `rework.open` returns. People keep their notebooks, so these names must keep working."""

import os
import warnings
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from rework.errors import NothingToShow, ReworkError
from rework.registration.ledger import read_ledger
from rework.registration.records import corpus_that_tested, records_of
from rework.registration.rules import (
    Registration,
    drafts,
    find_folder,
    find_registration,
    is_on_deliveries,
    registration_folders,
    session_folders,
)
from rework.registration.seal import read_seals
from rework.registration.trail import read_trail
from rework.reporting import Report
from rework.reporting.blocks import Block
from rework.scoring import frame
from rework.scoring.sessions.cuts import with_cuts
from rework.scoring.sessions.values import with_trail
from rework.store.database import connect
from rework.study import EXPORTING, LEADING, SHOWN_DRAFT, Study
from rework.upgrade import upgrade
from rework.workbench import looks
from rework.workbench.deliveries import OpenDeliveries
from rework.workbench.ideas import (
    Hypothesis,
    Idea,
    Parameters,
    RegisteredRule,
    find_rule,
    with_parameters,
    write_draft,
)
from rework.workbench.query import query_frame, warning_for

Choice = Registration | str | None


@lru_cache(maxsize=1)
def _loaded_for(run: str, study: Study, is_default_corpus: bool) -> Study:
    """Nothing changes under the pages of one run, so those of a kernel read everything once."""
    return study.loaded()


class OpenStudy:
    """A study's frames. A `registration` is a name, number or folder; or else the first frozen."""

    def __init__(self, path: str | PathLike[str], *, exploratory: bool = False) -> None:
        folder = Path(path).expanduser()
        if not folder.exists():
            raise ReworkError(f"{folder} does not exist; name a study's folder.")
        self._study = Study.find(folder)
        upgrade(self._study)
        if run := os.environ.get(EXPORTING):
            self._study = _loaded_for(run, self._study, self._study.is_default_corpus)
        # Invented sessions can confirm nothing, so a person's look at them spoils nothing.
        is_free = self._study.is_example and EXPORTING not in os.environ
        self._is_exploratory, self._shows_drafts = exploratory, exploratory or is_free

    def __repr__(self) -> str:
        return f"rework.open({str(self._study.root)!r})"

    @property
    def corpus(self) -> str:
        """The name of the open corpus. It is empty unless the study has several."""
        return self._study.corpus

    def corpora(self) -> list["OpenStudy"]:
        """The study opened on each of its corpora, or else itself."""
        folders = (one.corpus_folder for one in self._study.corpora)
        return [OpenStudy(one, exploratory=self._is_exploratory) for one in folders] or [self]

    def sql(
        self, query: str, parameters: Mapping[str, object] | None = None, *, text: bool = False
    ) -> pl.DataFrame:
        """One SELECT over the relations of `rework sql`. Each parameter is bound as `$name`.

        Paths and names are hashed and there is no text, unless `text` asks for all of that.
        """
        if text and EXPORTING in os.environ:
            raise ReworkError(
                "A page cannot show text; drop text=True, or make the notebook private."
            )
        rows = query_frame(self._study, query, parameters or {}, text=text)
        if warning := warning_for(self._study, query, rows.columns):
            warnings.warn(warning, stacklevel=2)
        return rows

    def registration(self, registration: Choice = None) -> Registration:
        """Its `name`, `rules`, and the tables `cohorts`, `acceptance` and `analysis`."""
        if isinstance(registration, Registration):
            return registration
        leading = os.environ.get(LEADING) or next(iter(self._folders()), None)
        return find_registration(self._study, registration or leading)

    def registrations(self) -> list[Registration]:
        """The default one, then every other frozen one on sessions that this corpus has."""
        first = self.registration()
        others = (one for one in self._folders() if one != first.folder and read_seals(one))
        reported = (one for one in others if not self.corpus or records_of(self._study, one))
        return [first, *map(Registration.load, reported)]

    def rule(self, name: str, registration: Choice = None) -> RegisteredRule:
        """A rule of that registration, or else of the first one that has it."""
        chosen: Iterable[Registration] = [self.registration(registration)]
        if registration is None:
            chosen = chain(chosen, map(Registration.load, self._folders()))
        return find_rule(self._study, name, chosen)

    def sessions(self, registration: Choice = None) -> pl.DataFrame:
        """One row per session, with its label, and its cohort or why it is in none."""
        chosen = self.registration(registration)
        study = self._rows_of(registration)

        def read() -> pl.DataFrame:
            with connect(study, shareable=True) as store:
                sessions = looks.sessions_of(study, store, chosen)
                sessions = with_trail(sessions, read_trail(self._study, chosen.folder))
                return with_cuts(study, store, chosen, sessions)

        return study.once(("sessions", study, chosen.folder), read).clone()

    def hand_overs(self, registration: Choice = None) -> pl.DataFrame:
        """The steps at which the agent stopped after new edits: session_id, step."""
        study = self._rows_of(registration)

        def read() -> pl.DataFrame:
            with connect(study, shareable=True) as store:
                return frame(store, "edit_hand_overs").sort(pl.all())

        return study.once(("hand-overs", study), read).clone()

    def scores(
        self,
        metric: RegisteredRule | Idea | str,
        parameters: Parameters | None = None,
        *,
        part: str | None = None,
    ) -> pl.DataFrame:
        """A metric's rows for the labelled sessions, once the look is entered in the ledger.

        `metric` is a rule, a rule's name, an idea, or SQL. Anything but a rule with its own
        parameters is exploratory. `part` gives the rows of one of the query's `with` clauses.
        """
        if isinstance(metric, str):
            metric = self.rule(metric) if metric.isidentifier() else Idea(metric)
        metric = with_parameters(metric, parameters or {})
        if isinstance(metric, Idea):
            rows = self._rows_of(metric.registration)
            return looks.at_idea(rows, metric, self._like(metric), part)
        self._require_values(metric.registration)
        return looks.at_rule(self._rows_of(metric.registration), metric, part)

    def comparators(self, registration: Choice = None) -> pl.DataFrame:
        """Other tools' rules: each `rule`, `reading` and `threshold`, with each new high."""
        chosen = self.registration(registration)
        self._require_values(chosen)
        return looks.at_comparators(self._rows_of(chosen), chosen)

    def ledger(self) -> pl.DataFrame:
        """One row per look, oldest first. `sessions_here` are those of the open corpus."""
        here = set(self.sql("select session_id from sessions")["session_id"])
        rows = [
            (one.action, one.registration, len(one.sessions), len(here.intersection(one.sessions)))
            for one in read_ledger(self._study)
        ]
        schema = {"action": str, "of": str, "sessions": int, "sessions_here": int}
        return pl.DataFrame(rows, schema, orient="row")

    def result(self, rule: RegisteredRule, **figures: float | None) -> dict[str, Any]:
        """A rule's fields of `rework score --json`, once any `figures` are found to equal them."""
        self._require_values(rule.registration)
        return looks.figures_of(looks.recorded(self._study, rule, figures)[0], rule)

    def check(self, rule: RegisteredRule, **figures: float | None) -> Block:
        """Sets figures beside the recorded result, and refuses any that differ.

        Their names are those of `rework score --json`: a cohort's, or one of the rule's fields.
        """
        self._require_values(rule.registration)
        return looks.checked(self._study, rule, figures)

    def on_deliveries(self, registration: str | None = None) -> OpenDeliveries:
        """A registration on deliveries with its frames: the first frozen one, or else a draft.

        Unless a corpus was chosen, it opens the one that `rework score` does.
        """
        folders = filter(is_on_deliveries, registration_folders(self._study))
        first = min(folders, key=drafts(self._study).count, default=None)
        if not (choice := registration or first):
            raise NothingToShow(
                "This study has no registration on deliveries; copy preregistration/03-advice "
                "from a study made with `rework init DIR`."
            )
        if not is_on_deliveries(folder := find_folder(self._study, choice)):
            raise ReworkError(f"{folder.name} counts sessions; name one that counts deliveries.")
        shows_values = self._shows_drafts or bool(read_seals(folder))
        study = corpus_that_tested(self._study, folder)
        return OpenDeliveries(study, Registration.load(folder), shows_values)

    def report(self) -> Report:
        """The sections of the study's own report."""
        is_draft = self.registration().folder in drafts(self._study)
        return Report(exploratory=self._is_exploratory and is_draft, study=self._study)

    def draft(self, name: str, idea: Idea | Hypothesis) -> Path:
        """Makes a draft registration of a rule or a hypothesis, and returns its folder."""
        if isinstance(idea, Idea):
            return write_draft(self._study, name, idea, self._like(idea))
        if not isinstance(idea, Hypothesis):
            raise ReworkError("A draft is made of a notebook.Idea or a notebook.Hypothesis.")
        like = self.on_deliveries().registration
        return write_draft(corpus_that_tested(self._study, like.folder), name, idea, like)

    def _folders(self) -> list[Path]:
        """The frozen registrations, then the drafts."""
        return sorted(session_folders(self._study), key=drafts(self._study).count)

    def _like(self, idea: Idea) -> Registration:
        return self.registration(idea.registration)

    def _rows_of(self, registration: Choice) -> Study:
        """A result keeps the rows of its record, even after a newer reader has read the logs."""
        if registration is None:
            return self._study
        return looks.rows_of(self._study, self.registration(registration))

    def _require_values(self, registration: Registration) -> None:
        folder = registration.folder
        is_shown = self._shows_drafts or os.environ.get(SHOWN_DRAFT) == str(folder)
        if not (is_shown or read_seals(folder)):
            raise looks.hidden_draft(folder.name)
