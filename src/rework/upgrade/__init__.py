"""Every migration of stored data. Commands and `rework.open` run those that a study is due,
but for `notebooks`, which waits until they are to be run.

Records and bundles are never rewritten, and a read-only study cannot be. So readers also take what
an earlier release wrote, where a field that came later is simply absent: a ledger entry's `frozen`,
a record's `rows`, and the columns that the allow-list marks with `since`.
"""

import os
from collections.abc import Callable
from importlib import import_module

from rework.files import read_text
from rework.study import Study


def _has_unrecorded_results(study: Study) -> bool:
    ledger = study.data / "ledger.jsonl"
    if study.records.exists() or not ledger.exists():
        return False
    return '"scored"' in read_text(ledger, "replace")


# In order: a module of this package with a function `migrate(study)`, and whether a study is due.
# Every command asks, so the question is cheap, and the module is loaded only on a yes.
MIGRATIONS: dict[str, Callable[[Study], bool]] = {
    "results": _has_unrecorded_results,  # First: it needs the tables and labels as they were.
}


def upgrade(study: Study) -> None:
    if study.is_published or not os.access(study.data, os.W_OK):
        return
    for name, is_due in MIGRATIONS.items():
        if is_due(study):
            import_module(f"{__name__}.{name}").migrate(study)
