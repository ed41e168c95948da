"""Computes the evidence, once for all pages."""

import json
from pathlib import Path

import polars as pl

from rework.errors import ReworkError, require_format
from rework.files import read_text
from rework.registration.rules import Registration, find_folder, registration_folders
from rework.registration.seal import read_records
from rework.reporting.evidence import Evidence
from rework.scoring.cost import cost_of
from rework.scoring.funnel import funnel_of
from rework.scoring.power import labels_needed
from rework.scoring.result_format import RESULTS_FORMAT, Results
from rework.scoring.results import labels_of, results_of
from rework.scoring.scoring import score_study
from rework.store.database import connect
from rework.study import Study, published_files


def gather(
    study: Study,
    choice: Path | str | None = None,
    *,
    exploratory: bool = False,
    withhold: bool = False,
) -> list[Evidence]:
    """The chosen registration, then every other frozen one: none can be left out of a report."""
    frozen = [folder for folder in registration_folders(study) if read_records(folder)]
    takes_first_frozen = frozen and choice is None and not exploratory
    main = frozen[0] if takes_first_frozen else find_folder(study, choice)
    others = [folder for folder in frozen if folder.resolve() != main.resolve()]
    totals, published = _totals(study), published_results(study)

    def evidence(folder: Path, exploratory: bool = False) -> Evidence:
        registration = Registration.load(folder)
        scoring = score_study(study, registration, exploratory=exploratory, withhold=withhold)
        results = None if scoring.is_withheld else results_of(scoring)
        seen = scoring.sessions.drop_nulls("cohort")["is_seen"]
        is_later = folder in frozen and folder != find_folder(study)
        return Evidence(
            scoring=scoring,
            results=results,
            funnel=funnel_of(scoring),
            labels=labels_of(scoring),
            cost=results["cost"] if results else cost_of(scoring),
            totals=totals,
            labels_needed=str(
                labels_needed(scoring.registration, scoring.sessions, scoring.outcomes)
            ),
            is_untested=is_later and len(seen) > 0 and seen.all(),
            published=published,
        )

    return [evidence(main, exploratory), *map(evidence, others)]


def _totals(study: Study) -> pl.DataFrame:
    query = (Path(__file__).parent / "sql" / "totals.sql").read_text(encoding="utf-8")
    with connect(study, shareable=True) as store:
        return pl.DataFrame(store.sql(query)).fill_null(0)


def published_results(study: Study) -> Results | None:
    path = published_files() / "reports" / "results.json"
    if study.is_published or not path.is_file():
        return None
    try:
        results: Results = json.loads(read_text(path))
    except ValueError:
        raise ReworkError(f"{path} is damaged; install rework-study again.") from None
    require_format(str(path), results.get("format"), RESULTS_FORMAT)
    return results
