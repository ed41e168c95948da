"""The part of `rework verify` that checks the records of results."""

from pathlib import Path

from rework.cli.output import say
from rework.study import Study


def check_records(study: Study, folders: list[Path], *, recompute: bool) -> list[str]:
    """Say how each record stands, and give the faults. `folders` may hold their rules."""
    from rework.registration.records import (
        faults_of,
        figures_of,
        result_records,
        why_not_computable,
    )

    faults = faults_of(study)
    for record in result_records(study):
        place = (study.records / record.name).relative_to(study.root).as_posix()
        cohorts = " and ".join(f"{n} {name}" for name, n in record.result["cohorts"].items())
        say(f"{place}\n  a result of {record.registration}: {record.result['status']}, {cohorts}")
        if reason := why_not_computable(study, record):
            say(f"  note: it stands, and cannot be computed again here: {reason}")
            continue
        say("  ok: its rows and labels are as recorded")
        if recompute:
            from rework.scoring.recording import computed_again, known_folders

            result = computed_again(study, record, [*folders, *known_folders(study)])
            if figures_of(result) == figures_of(record.result):
                say("  ok: computed again, it gives the same figures")
            else:
                faults.append(f"{place} gives other figures when it is computed again")
    for fault in faults:
        say(f"DIFFERS: {fault}")
    return faults
