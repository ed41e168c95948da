"""What the exploration notebook calls."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import polars as pl

from rework.exploration import sections
from rework.exploration.moments import TIMINGS, Moments, feature_names
from rework.exploration.search import candidates, moments_by_timing
from rework.files import read_text
from rework.registration.ledger import record_look
from rework.registration.records import as_recorded
from rework.registration.rules import Rule, find_registration
from rework.reporting.blocks import Block, notice, paragraph
from rework.scoring.metrics.sandbox import Metric, sandbox
from rework.scoring.sample import sample_of
from rework.scoring.scoring import score_study
from rework.store.database import connect
from rework.study import Study

FEATURES = Path(__file__).with_name("features.sql")
MIN_CONTRIBUTORS = 3
MIN_COHORT = 20
_NOT_RUN = paragraph("The search has not run on this study.", kind="aside")


class Exploration:
    """The search, on the study that holds the current folder.

    Outside the published study it runs only with `exploratory`, since it uses up the sessions: the
    ledger then has them as seen, and no rule frozen later can be confirmed on them.
    """

    def __init__(self, *, exploratory: bool = False) -> None:
        study = Study.find()
        # The published search ran on the first corpus, as the first result found it.
        self._study = as_recorded(study.corpora[0]) if study.corpora else study
        self._is_allowed = exploratory or self._study.is_published

    @cached_property
    def _search(self) -> sections.Search | tuple[str, str]:
        """The search, or why there is none: a title and a reason."""
        if not self._is_allowed:
            return (
                "Not run here.",
                "The search that gave the second registration ran on the published study. To "
                "repeat it on your sessions, write Exploration(exploratory=True) in this notebook.",
            )
        scoring = score_study(self._study, find_registration(self._study), withhold=True)
        sample = sample_of(scoring)
        cohorts = sample.cohorts
        smaller = min(len(cohorts.filter(cohort=name)) for name in ("rework", "normal"))
        if cohorts["contributor"].n_unique() < MIN_CONTRIBUTORS or smaller < MIN_COHORT:
            return (
                "Too few to search.",
                f"Leaving whole contributors out takes {MIN_CONTRIBUTORS} of them, and "
                f"{MIN_COHORT} sessions in each cohort. Pool other people's bundles first.",
            )
        features, sessions = features_of(self._study), scoring.sessions
        moments = moments_by_timing(features, sessions, cohorts)
        short = sessions.filter(pl.col("edits") > 0, drop_reason="too few prompts")
        whole = short.with_columns(cohort=pl.lit("normal"))  # Read to their end, as those are.
        searched = [*cohorts["session_id"], *short["session_id"]]
        record_look(self._study, "search", read_text(FEATURES), searched)
        in_short = {when: Moments.of(features, whole, when) for when in TIMINGS}
        return sections.Search(cohorts, moments, candidates(moments, sample), in_short, features)

    @property
    def why_not(self) -> str:
        """Why the search does not run on this study; empty if it does."""
        return " ".join(self._search) if isinstance(self._search, tuple) else ""

    @property
    def sql(self) -> str:
        """The query that gives the features."""
        return read_text(FEATURES)

    @property
    def cohorts(self) -> pl.DataFrame:
        """One row per session searched. Empty where the search has not run, as are the next."""
        return self._frame(lambda search: search.cohorts)

    @property
    def rows(self) -> pl.DataFrame:
        """The features of those sessions, one row per step."""
        return self._frame(sections.searched_rows)

    @property
    def weights(self) -> pl.DataFrame:
        """The sum of six, tuned on everybody: timing, feature, weight."""
        return self._frame(sections.weights)

    @property
    def candidates(self) -> pl.DataFrame:
        """One row per candidate tried."""
        return self._frame(lambda search: search.candidates)

    def answer(self) -> Block:
        search = self._search
        return notice(*search) if isinstance(search, tuple) else sections.answer(search)

    def timing(self) -> Block:
        return self._section(sections.timing)

    def scores(self) -> Block:
        return self._section(sections.scores)

    def features(self) -> Block:
        return self._section(sections.features)

    def short_sessions(self) -> Block:
        return self._section(sections.short_sessions)

    def _section(self, section: Callable[[sections.Search], Block]) -> Block:
        search = self._search
        return _NOT_RUN if isinstance(search, tuple) else section(search)

    def _frame(self, frame: Callable[[sections.Search], pl.DataFrame]) -> pl.DataFrame:
        search = self._search
        return pl.DataFrame() if isinstance(search, tuple) else frame(search)


def features_of(study: Study) -> pl.DataFrame:
    """The rows of features.sql, computed where a metric would be."""
    metric = Metric.parse(Rule("features", 0), read_text(FEATURES))
    with connect(study, shareable=True) as store, sandbox(store, [metric]) as connection:
        features = pl.DataFrame(connection.sql(metric.query))
    return features.with_columns(pl.col(feature_names(features)).cast(pl.Float64).fill_null(0))
