"""What `rework.open` returns. People keep their notebooks, so these names must keep working."""

import os
import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import polars as pl

from rework.errors import NothingToShow, ReworkError
from rework.registration.rules import Registration, find_registration
from rework.registration.trail import read_trail
from rework.scoring.cohorts import labelled_sessions
from rework.scoring.queries import frame
from rework.scoring.sample import with_cuts
from rework.scoring.scoring import with_trail
from rework.store.database import connect
from rework.store.labels.files import read_labels
from rework.study import EXPORTING, Study
from rework.workbench import looks
from rework.workbench.drafts import write_draft
from rework.workbench.query import metric_warning, query_frame
from rework.workbench.rules import Idea, Parameters, RegisteredRule, find_rule


class OpenStudy:
    """A study's frames. A `registration` is a name, number or folder: the first by default."""

    def __init__(self, path: str | PathLike[str], *, exploratory: bool = False) -> None:
        folder = Path(path).expanduser()
        if not folder.exists():
            raise ReworkError(f"{folder} does not exist; name a study's folder.")
        self._study = Study.find(folder)
        # Invented sessions can confirm nothing, so a person's look at them spoils nothing.
        is_free = self._study.is_example and EXPORTING not in os.environ
        self._shows_drafts = exploratory or is_free or looks.SHOWS_DRAFTS in os.environ

    def __repr__(self) -> str:
        return f"rework.open({str(self._study.root)!r})"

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
        if warning := metric_warning(query, rows.columns):
            warnings.warn(warning, stacklevel=2)
        return rows

    def registration(self, registration: str | None = None) -> Registration:
        """Its `name`, `rules`, and the tables `cohorts`, `acceptance` and `analysis`."""
        return find_registration(self._study, registration)

    def rule(self, name: str, registration: str | None = None) -> RegisteredRule:
        """A rule of that registration, or else of the first one that has it."""
        return find_rule(self._study, name, registration)

    def sessions(self, registration: str | None = None) -> pl.DataFrame:
        """One row per session, with its label, and its cohort or why it is in none."""
        chosen = self.registration(registration)
        with connect(self._study, shareable=True) as store:
            sessions = labelled_sessions(store, chosen.cohorts, read_labels(self._study))
            sessions = with_trail(sessions, read_trail(self._study, chosen.folder))
            return with_cuts(self._study, store, chosen, sessions)

    def hand_overs(self) -> pl.DataFrame:
        """The steps at which the agent stopped after new edits: session_id, step."""
        with connect(self._study, shareable=True) as store:
            return frame(store, "edit_hand_overs").sort(pl.all())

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
        if parameters:
            merged = {**metric.parameters, **parameters}
            like = metric if isinstance(metric, RegisteredRule) else metric.like
            metric = Idea(metric.sql, metric.threshold, merged, like)
        if isinstance(metric, Idea):
            return looks.at_idea(self._study, metric, part)
        if not (metric.is_frozen or self._shows_drafts):
            raise NothingToShow(
                f"{metric.registration.name} is a draft, so its values are hidden. Run `rework "
                f"freeze {metric.registration.name}` first; or open the study with "
                "exploratory=True, after which these sessions cannot confirm it."
            )
        return looks.at_rule(self._study, metric, part)

    def draft(self, name: str, idea: Idea) -> Path:
        """Makes an idea a draft registration with one rule, and returns its folder."""
        return write_draft(self._study, name, idea)
