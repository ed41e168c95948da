"""What a person is told when their query is meant for other relations than those that it reads."""

import re
from collections.abc import Collection
from contextlib import suppress

from rework.files import read_text
from rework.registration.rules import is_on_deliveries, registration_folders
from rework.scoring.metrics import sandbox
from rework.store.database import RELATIONS
from rework.study import Study

METRICS_ONLY = [name for name in sandbox.RELATIONS if name not in RELATIONS]
_IN_BOTH = "|".join(name for name in sandbox.RELATIONS if name in RELATIONS)


def warning_for(study: Study, query: str, columns: Collection[str]) -> str:
    """For a query that ran. It is empty unless its rows could be taken for a metric's."""
    hint = _if_registered(study, query) or _if_like_a_metric(query, columns)
    return f"These are not a metric's scores. {hint}" if hint else ""


def next_step(study: Study, query: str, *, lacks_text: bool) -> str:
    """For a query that failed."""
    if hint := _if_registered(study, query) or _if_like_a_metric(query, sandbox.words_of(query)):
        return hint
    relations = (
        f"The relations are {', '.join([*RELATIONS, *METRICS_ONLY])}; a metric's own are "
        "metric.steps, metric.touches and so on."
    )
    return f"{relations} Columns of text need text=True." if lacks_text else relations


def _if_registered(study: Study, query: str) -> str:
    pasted = _wording(query)
    for folder in registration_folders(study):
        for path in sorted(folder.glob("metrics/*.sql")):
            with suppress(OSError):
                if pasted and pasted == _wording(read_text(path, "replace")):
                    return _where_to_run(path.stem, folder.name, is_on_deliveries(folder))
    return ""


def _wording(sql: str) -> list[str]:
    """What stays of a query when its comments go, and numbers take its parameters' places."""
    return re.findall(r"[a-z]+", re.sub(r"--.*|\$\w+", "", sql.lower()))


def _where_to_run(name: str, registration: str, is_per_delivery: bool) -> str:
    if is_per_delivery:
        reads, call = "one delivery's past", f'.on_deliveries("{registration}").values()'
    else:
        reads, call = "a metric's narrower relations", f'.scores("{name}")'
    return (
        f"This is the query {name} of {registration}, which is written for {reads}; "
        f"rework.open(…){call} gives its registered rows."
    )


def _if_like_a_metric(query: str, columns: Collection[str]) -> str:
    names = sorted(set(re.findall(rf"(?:from|join)\s+({_IN_BOTH})\b", query.lower())))
    if not names or not set(sandbox.COLUMNS) <= {column.lower() for column in columns}:
        return ""
    return (
        f"A metric reads other rows and columns under the names {', '.join(names)}; write "
        f"metric.{names[0]} and so on, or use rework.open(…).scores(…)."
    )
