"""Computes the evidence, once for all pages."""

from pathlib import Path

import polars as pl

from rework.files import sql_of
from rework.registration.records import RECORD, Result, read_record, records_of
from rework.registration.rules import (
    Registration,
    find_folder,
    is_on_deliveries,
    registration_folders,
    session_folders,
)
from rework.registration.seal import read_seals
from rework.reporting.evidence import DeliveryEvidence, Evidence
from rework.scoring.assessment import Readings, assess, leading_rows
from rework.scoring.cost import cost_of
from rework.scoring.frames import Scoring
from rework.scoring.power import labels_needed
from rework.scoring.results import funnel_of, is_untested, labels_of, results_of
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
    frozen = _frozen(study)
    takes_first_frozen = frozen and choice is None and not exploratory
    main = frozen[0] if takes_first_frozen else find_folder(study, choice)
    others = [folder for folder in frozen if folder.resolve() != main.resolve()]
    first = _evidence(study, main, exploratory=exploratory, withhold=withhold)
    return [first, *(_evidence(study, folder, withhold=withhold) for folder in others)]


def gather_other_corpora(study: Study) -> list[Evidence]:
    others = (corpus for corpus in study.corpora if corpus != study)
    return [_evidence(corpus, folder) for corpus in others for folder in _frozen(corpus)]


def gather_deliveries(study: Study) -> list[list[DeliveryEvidence]]:
    """For each frozen registration on deliveries, its evidence in every corpus."""
    return [
        [_delivery_evidence(corpus, registration) for corpus in study.corpora or [study]]
        for registration in frozen_on_deliveries(study)
    ]


def frozen_on_deliveries(study: Study) -> list[Registration]:
    folders = filter(is_on_deliveries, registration_folders(study))
    return [Registration.load(folder) for folder in folders if read_seals(folder)]


def _delivery_evidence(study: Study, registration: Registration) -> DeliveryEvidence:
    if not _is_reported(study, registration.folder):
        return DeliveryEvidence(study, registration, None, Readings())
    assessment = assess(study, registration)
    result, readings = assessment.result, assessment.readings
    return DeliveryEvidence(study, registration, result if result["sessions"] else None, readings)


def _is_reported(study: Study, folder: Path) -> bool:
    """A corpus is reported under the registrations that it was scored under, and no others."""
    return not study.corpus or bool(records_of(study, folder))


def _frozen(study: Study) -> list[Path]:
    frozen = [folder for folder in session_folders(study) if read_seals(folder)]
    return [folder for folder in frozen if _is_reported(study, folder)]


def _evidence(
    study: Study, folder: Path, *, exploratory: bool = False, withhold: bool = False
) -> Evidence:
    registration = Registration.load(folder)
    results, readings = None, Readings()
    if withhold or not (exploratory or read_seals(folder)):
        scoring = score_study(leading_rows(study, registration), registration, withhold=True)
    else:
        assessment = assess(study, registration)
        assert isinstance(assessment.scoring, Scoring)
        scoring, readings = assessment.scoring, assessment.readings
        results = results_of(scoring)
    return Evidence(
        scoring=scoring,
        results=results,
        readings=readings,
        funnel=funnel_of(scoring),
        labels=labels_of(scoring),
        cost=results["cost"] if results else cost_of(scoring),
        totals=_totals(scoring.study),
        labels_needed=str(labels_needed(registration, scoring.sessions, scoring.outcomes)),
        is_untested=is_untested(scoring),
        published=published_results(study),
    )


def _totals(study: Study) -> pl.DataFrame:
    query = sql_of("reporting", "totals")
    with connect(study, shareable=True) as store:
        return pl.DataFrame(store.sql(query)).fill_null(0)


def published_results(study: Study) -> list[Result]:
    """The published study's confirmatory results, for any other study to be set beside."""
    if study.is_published:
        return []
    paths = sorted(published_files().glob(f"data/*/records/*/{RECORD}"))
    results = (read_record(path).result for path in paths)
    return [
        result for result in results if result["status"] == "confirmatory" and "unit" not in result
    ]
