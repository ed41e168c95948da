"""Scores a study once for all its pages, and gives each result as JSON.

Nothing here holds a text, name or path from a log.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rework.registration.records import RECORD, Result, read_record, records_of
from rework.registration.rules import (
    Registration,
    command_for,
    find_folder,
    is_on_deliveries,
    registration_folders,
    session_folders,
)
from rework.registration.seal import read_seals
from rework.scoring.assessment import Readings, assess, leading_rows
from rework.scoring.progress import label_command
from rework.scoring.sessions.cost import cost_of
from rework.scoring.sessions.frames import Scoring
from rework.scoring.sessions.power import labels_needed
from rework.scoring.sessions.result import (
    format_results,
    funnel_of,
    is_untested,
    labels_of,
    lacks_of,
)
from rework.scoring.sessions.values import score_study
from rework.scoring.verdict import decides_nothing
from rework.study import Study, published_files
from rework.text import plural

RESULTS, READINGS = "results.json", "readings.json"


@dataclass(frozen=True, eq=False)
class Evidence:
    """One registration on one corpus."""

    study: Study
    registration: Registration
    results: Result  # While values are withheld, only the fields that tell none.
    is_frozen: bool
    lacks: list[str]  # What stands between it and an answer. A command is in backticks.
    is_untested: bool = False  # Scored on nothing but sessions that were seen before the freeze.
    readings: Readings = field(default_factory=Readings)

    @property
    def name(self) -> str:
        return self.registration.name

    @property
    def key(self) -> tuple[str, str]:
        return self.study.corpus, self.name

    @property
    def is_on_deliveries(self) -> bool:
        return self.registration.unit == "delivery"

    @property
    def is_withheld(self) -> bool:
        return "metrics" not in self.results

    @property
    def size(self) -> int:
        """The sessions or deliveries in both cohorts."""
        return int(sum(self.results["cohorts"].values()))

    @property
    def has_values(self) -> bool:
        return not self.is_withheld and self.size > 0

    @property
    def is_too_few(self) -> bool:
        """Whether it has values, and they decide nothing."""
        return self.has_values and decides_nothing(self.results)

    @property
    def is_confirmed(self) -> bool:
        """Whether a registered test gave an answer. Too few give none, however well registered."""
        return self.has_values and self.results["status"] == "confirmatory" and not self.is_too_few


def gather(
    study: Study, choice: Path | str | None = None, *, exploratory: bool = False
) -> list[Evidence]:
    """The chosen registration, then every frozen one in every corpus: none can be left out."""
    evidence = gather_sessions(study, choice, exploratory=exploratory)
    for corpus in study.corpora:
        if corpus != study:
            evidence += [evidence_of(corpus, folder) for folder in _scored_on_sessions(corpus)]
    return evidence + [
        evidence_of(corpus, folder)
        for folder in filter(is_on_deliveries, frozen_folders(study))
        for corpus in study.corpora or [study]
        if _is_reported(corpus, folder)
    ]


def gather_sessions(
    study: Study, choice: Path | str | None = None, *, exploratory: bool = False
) -> list[Evidence]:
    """The same for the registrations on sessions, in the open corpus alone."""
    lead = leading_folder(study, choice, exploratory=exploratory)
    others = [one for one in _scored_on_sessions(study) if one.resolve() != lead.resolve()]
    return [
        evidence_of(study, lead, exploratory=exploratory),
        *(evidence_of(study, folder) for folder in others),
    ]


def leading_folder(study: Study, choice: Path | str | None, *, exploratory: bool) -> Path:
    frozen = _scored_on_sessions(study)
    takes_first_frozen = frozen and choice is None and not exploratory
    return frozen[0] if takes_first_frozen else find_folder(study, choice)


def frozen_folders(study: Study) -> list[Path]:
    return [folder for folder in registration_folders(study) if read_seals(folder)]


def _scored_on_sessions(study: Study) -> list[Path]:
    frozen = filter(read_seals, session_folders(study))
    return [folder for folder in frozen if _is_reported(study, folder)]


def _is_reported(study: Study, folder: Path) -> bool:
    """A corpus is reported under the registrations that it was scored under, and no others."""
    return not study.corpus or bool(records_of(study, folder))


def evidence_of(
    study: Study, folder: Path, *, exploratory: bool = False, withhold: bool = False
) -> Evidence:
    """`exploratory` shows a draft's values. `withhold` shows none, and so uses up no session."""
    registration, is_frozen = Registration.load(folder), bool(read_seals(folder))
    if withhold or not (is_frozen or exploratory):
        rows = leading_rows(study, registration)
        described = score_study(rows, registration, withhold=True)
        lacks, untested = _lacks(described), is_untested(described)
        return Evidence(study, registration, _described(described), is_frozen, lacks, untested)
    assessment = assess(study, registration)
    if isinstance(scoring := assessment.scoring, Scoring):
        results, lacks, untested = assessment.full(), _lacks(scoring), is_untested(scoring)
    else:
        results, lacks, untested = assessment.result, assessment.lacks, False
    return Evidence(study, registration, results, is_frozen, lacks, untested, assessment.readings)


def _described(scoring: Scoring) -> Result:
    """What can be said of sessions without using them up."""
    standing, cohorts = scoring.standing, scoring.sessions["cohort"].to_list()
    return {
        "status": standing.status,
        "reasons": standing.reasons,
        "normalizer_notes": standing.normalizer_notes,
        "cohorts": {name: cohorts.count(name) for name in ("rework", "normal")},
        "funnel": funnel_of(scoring),
        "labels": labels_of(scoring),
        "cost": cost_of(scoring),
        "computable": scoring.computable,
        "labels_needed": str(labels_needed(scoring.registration, scoring.sessions)),
    }


def _lacks(scoring: Scoring) -> list[str]:
    study, funnel, lacks = scoring.study, funnel_of(scoring), []
    label = label_command(study) if funnel["found"] else "rework label"
    if not funnel["found"]:
        lacks.append("There are no logs yet. Run `rework ingest`.")
    elif not funnel["eligible"]:
        found = plural(funnel["found"], "session")
        lacks.append(f"Of {found}, none is eligible. Add more with `rework ingest`.")
    if not scoring.standing.is_frozen:
        freeze = command_for("freeze", study, scoring.registration.folder)
        lacks.append(f"The registration is not frozen. Run `{freeze}`.")
    if not funnel["labelled"]:
        return [*lacks, f"There are no labels on eligible sessions yet. Run `{label}`."]
    step = f"Run `{label}`." if funnel["unlabelled"] else "Add new sessions with `rework ingest`."
    return lacks + [f"{shortfall} {step}" for shortfall in lacks_of(scoring)]


def published_results(study: Study) -> list[Result]:
    """The published study's confirmatory results, for any other study to be set beside."""
    if study.is_published:
        return []
    paths = sorted(published_files().glob(f"data/*/records/*/{RECORD}"))
    results = (read_record(path).result for path in paths)
    return [result for result in results if result["status"] == "confirmatory"]


def file_of(one: Evidence, lead: Evidence) -> str | None:
    """The name of its JSON under `reports/`, if it has a result."""
    if one.is_withheld or (one.is_on_deliveries and not one.size):
        return None
    corpus = "" if one.study.corpus == lead.study.corpus else f"{one.study.corpus}-"
    return RESULTS if one is lead else f"results-{corpus}{one.name}.json"


def result_files(evidence: Sequence[Evidence]) -> dict[str, str]:
    """The text of each result's file, and of one that lists them, by name."""
    files, listing = {}, []
    for one in evidence:
        if name := file_of(one, evidence[0]):
            files[name] = format_results(one.results)
            record = one.readings.own.name if one.readings.own else None
            entry = {"results": name, "corpus": one.study.corpus or None, "record": record}
            listing.append(entry | one.readings.as_json())
    return files | ({READINGS: json.dumps(listing, indent=1) + "\n"} if listing else {})
