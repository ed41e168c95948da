"""A repair: the client edits a copy, we check and apply it, and then we measure for ourselves."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from rework import changes
from rework.config import Config
from rework.errors import ReworkError
from rework.loop.audit.findings import Finding, fingerprint_of, update_findings
from rework.loop.audit.measure import (
    EVENT_METRICS,
    SETUP_METRICS,
    Measured,
    Measurement,
    add_to_history,
    last_breach,
    measure_setup,
    read_history,
)
from rework.loop.audit.snapshot import take_snapshot
from rework.loop.audit.staging import Refused, Stage
from rework.loop.state import State
from rework.masking import fit_to_show
from rework.model.claude import Claude
from rework.model.client import Run, scratch
from rework.text import shorten

_PENDING = "pending-repair.json"
_NEEDS_HUMAN = re.compile(r"^\W*needs?[ _-](?:a )?human\b\W*(.*)", re.IGNORECASE | re.MULTILINE)
_FIXED = re.compile(r"^\W*fixed\W*:", re.IGNORECASE | re.MULTILINE)

Verdict = Literal["fixed", "better", "no better", "pending"]


class RepairSettings(NamedTuple):
    """The table [repair]."""

    client: str = "claude"
    model: str = ""
    max_turns: int = 30
    max_dollars: float = 1.0
    max_seconds: float = 600


class Repair(msgspec.Struct):
    change: int | None = None  # The change that was applied, if any.
    verdicts: dict[str, Verdict] = {}  # Ours, by breached metric.
    claims_fix: bool = False  # The client's word, which decides no verdict.
    needs_human: str | None = None  # The client's reason.
    withheld: list[str] = []  # Files that the client was not shown.
    failure: str | None = None  # Why nothing was applied.


def run_repair(
    config: Config,
    state: State,
    before: Measurement,
    breaches: list[Finding],
    findings: list[Finding],
) -> tuple[Repair, Measured, list[str]]:
    """Work on these breaches. Returns the outcome, the setup as it then is, and notes."""
    settings = config.table("repair", RepairSettings)
    if not (settings.max_turns and settings.max_dollars and settings.max_seconds):
        raise ReworkError(f"{config.path}: each limit in [repair] must be above 0; correct it.")
    # A breach of an event count may stand from an earlier window than that of `before`.
    past, counted = (
        read_history(state),
        (b.name for b in breaches if b.name in EVENT_METRICS),
    )
    runs = {name: last_breach(past, name) or before for name in counted}
    counts = {name: run.metrics[name] for name, run in runs.items()}
    repair = Repair()
    with state.locked("repair", seconds=0):
        try:
            _attempt(settings, state, breaches, repair)
        except Refused as refusal:
            repair.failure = f"The repair was refused: {refusal}."
        except (ReworkError, OSError) as error:
            repair.failure = str(error)
        after, found, causes = measure_setup(config, state.setup, before)
        after.occasion = "repair"
        add_to_history(state, after)
        old, new = (replace(run, metrics=run.metrics | counts) for run in (before, after))
        if not repair.failure:
            repair.verdicts = {b.name: _verdict(b.name, old, new, repair) for b in breaches}
        if "pending" in repair.verdicts.values():
            responses = {name: run.responses for name, run in runs.items()}
            state.write(
                _PENDING, {"change": repair.change, "counts": counts, "responses": responses}
            )
    found += [f for f in findings if f.kind == "breach" and f.name in EVENT_METRICS]
    found += _findings_about(repair, old, new)
    findings = update_findings(state, found, ("breach", "agents", "repair"))
    return repair, Measured(after, findings, causes), _notes(repair, old, new)


def _attempt(
    settings: RepairSettings, state: State, breaches: list[Finding], repair: Repair
) -> None:
    snapshot = take_snapshot(state.setup)
    client, model, max_turns, max_dollars, max_seconds = settings
    run = Run("repair", client, model, max_dollars, max_seconds)
    with scratch() as place:
        stage = Stage(state.setup, snapshot, place.folder)
        repair.withheld = stage.withheld
        reply = Claude(place).edit(run, state.setup, max_turns, _prompt(breaches, stage))
        answer = fit_to_show(reply.text)
        if needs_human := _NEEDS_HUMAN.search(answer):
            repair.needs_human = shorten(needs_human[1], 300) or "no reason given"
        repair.claims_fix = bool(_FIXED.search(answer)) or not needs_human
        edits = stage.edits(may_drop_hooks=any(breach.name == "stopspam" for breach in breaches))
    if edits:
        names = ", ".join(breach.name for breach in breaches)
        last_words = shorten(answer.strip().rpartition("\n")[2], 300)
        repair.change = changes.apply(
            state,
            edits,
            f"Repair of {names}. The client said: {last_words}",
            expected=dict.fromkeys(edits) | stage.originals,
            snapshot=snapshot.to_zip(),
        ).id


def _prompt(breaches: list[Finding], stage: Stage) -> str:
    """No log text goes in, so none can steer the client or come back in its files or answer."""
    lines = []
    for breach in breaches:
        lines.append(f"- {breach.name}: {breach.summary}")
        if breach.name in SETUP_METRICS:
            lines += [f"  - {line}" for line in breach.evidence]
        elif breach.name == "stopspam":
            for command in stage.stop_commands():
                opening = f"[{shorten(command, 999)}]"[:100].replace('"', "'")
                if any(opening in line for line in breach.evidence):
                    lines.append(f"  - The logs name this hook: {command}")
    template = Path(__file__).with_name("repair_prompt.md").read_text(encoding="utf-8")
    return template.format(breaches="\n".join(lines))


def _verdict(name: str, before: Measurement, after: Measurement, repair: Repair) -> Verdict:
    if name in EVENT_METRICS:
        return "pending" if repair.change else "no better"
    if name not in after.breached:
        return "fixed"
    return "better" if after.metrics[name] < before.metrics[name] else "no better"


def _findings_about(repair: Repair, before: Measurement, after: Measurement) -> list[Finding]:
    findings = []
    if repair.failure:
        findings.append(Finding("repair", "failed", f"{repair.failure} Nothing was changed."))
    if repair.needs_human:
        findings.append(Finding("repair", "needs-human", f"Needs human: {repair.needs_human}"))
    # "Needs human" may be about one breach and "fixed" about another, but not about none.
    is_claim_empty = repair.claims_fix and set(repair.verdicts.values()) == {"no better"}
    for name, verdict in repair.verdicts.items():
        is_worse = after.metrics[name] > before.metrics[name]
        if verdict == "no better" and (is_worse or is_claim_empty or not repair.needs_human):
            numbers = f"{before.metrics[name]:,} before, {after.metrics[name]:,} after"
            findings.append(_alert(name, numbers, repair.change, after))
    return findings


def _alert(name: str, numbers: str, change: int | None, measurement: Measurement) -> Finding:
    way_back = f"`rework audit undo {change}` reverts it" if change else "It changed no file"
    summary = f"ALERT: the repair reported a fix, but {name} is no better ({numbers}). {way_back}."
    return Finding("repair", f"alert:{name}", summary, [], fingerprint_of(measurement.until))


def _notes(repair: Repair, before: Measurement, after: Measurement) -> list[str]:
    notes = []
    if repair.withheld:
        names = shorten(", ".join(repair.withheld), 200)
        notes.append(f"Kept from the repair, as linked, outside or seemingly secret: {names}.")
    if repair.change:
        notes.append(f"Applied a repair; `rework audit undo {repair.change}` reverts it.")
    for name, verdict in repair.verdicts.items():
        if verdict == "pending":
            notes.append(f"{name} is pending: past events cannot improve, so the next run decides.")
        elif verdict != "no better":
            numbers = f"{before.metrics[name]:,} before, {after.metrics[name]:,} after"
            notes.append(f"{name} is {verdict}, as measured again: {numbers}.")
    return notes


def pending_metrics(state: State) -> list[str]:
    """The event counts that a repair has dealt with, and that wait for its verdict."""
    return list(state.read(_PENDING).get("counts", ()))


def settle_repair(
    state: State, now: Measurement, known: list[Finding]
) -> tuple[list[str], list[Finding]]:
    """Judge the counts that a repair left pending. Returns notes, and the findings that stand."""
    lasting = [f"alert:{name}" for name in now.breached]
    lasting += ["failed", "needs-human"] if now.breached else []
    standing = [
        finding for finding in known if finding.kind == "repair" and finding.name in lasting
    ]
    waiting = state.read(_PENDING)
    if not waiting:
        return [], standing
    if waiting["change"] in changes.undone_changes(state):
        state.write(_PENDING, {})
        return [], standing
    if not now.responses:
        return [f"{', '.join(waiting['counts'])}: pending until there are new logs."], standing
    notes, responses = [], waiting["responses"]
    if isinstance(responses, int):  # As the first release stored it.
        responses = dict.fromkeys(waiting["counts"], responses)
    for name, count in waiting["counts"].items():
        # Windows differ in length, and a quiet one must not pass for a cure.
        old = 100 * count / max(responses[name], 1)
        new = 100 * now.metrics[name] / now.responses
        numbers = f"{old:.1f} per 100 responses before, {new:.1f} in the {now.responses:,} since"
        standing = [finding for finding in standing if finding.name != f"alert:{name}"]
        if new < old:
            notes.append(f"{name} is better since the repair: {numbers}.")
        else:
            standing.append(_alert(name, numbers, waiting["change"], now))
    state.write(_PENDING, {})
    return notes, standing
