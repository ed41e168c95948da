"""The JSON under `reports/`: a file for each result, and one that lists them."""

import json
from collections.abc import Sequence

from rework.registration.records import Result
from rework.reporting.evidence import DeliveryEvidence, Evidence
from rework.scoring.assessment import Readings
from rework.scoring.results import format_results
from rework.study import Study

READINGS = "readings.json"


def result_files(
    study: Study, on_sessions: Sequence[Evidence], on_deliveries: Sequence[DeliveryEvidence]
) -> dict[str, str]:
    """The text of each, by name. The first evidence is that which the paper leads with."""
    found: list[tuple[Study, Result | None, Readings]] = [
        *((one.scoring.study, one.results, one.readings) for one in on_sessions),
        *((one.study, one.result, one.readings) for one in on_deliveries),
    ]
    files, listing = {}, []
    for place, (source, result, readings) in enumerate(found):
        if result:
            corpus = "" if source.corpus == study.corpus else f"{source.corpus}-"
            name = f"results-{corpus}{result['registration']}.json" if place else "results.json"
            files[name] = format_results(result)
            record = readings.own.name if readings.own else None
            entry = {"results": name, "corpus": source.corpus or None, "record": record}
            listing.append(entry | readings.as_json())
    return files | ({READINGS: json.dumps(listing, indent=1) + "\n"} if listing else {})
