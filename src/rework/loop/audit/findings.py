"""What an audit reports. A finding is open until it is resolved or acknowledged."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

import msgspec

from rework.errors import ReworkError
from rework.loop.state import FINDINGS, State

Kind = Literal[
    "breach", "change", "agents", "skill", "disk", "marker", "phrases", "fault", "repair",
    "delivery", "feedback", "lesson",
]  # fmt: skip
MAX_EVIDENCE = 100


class Finding(msgspec.Struct):
    kind: Kind
    name: str
    summary: str  # One line without log text, so that it may leave the machine.
    evidence: list[str] = []  # May quote logs, so it stays on the machine.
    fingerprint: str = ""  # An acknowledgement lasts while this stays the same.
    acknowledged: bool = False

    def __post_init__(self) -> None:
        self.fingerprint = self.fingerprint or fingerprint_of(self.summary, self.evidence)
        if len(self.evidence) > MAX_EVIDENCE:
            kept = self.evidence[: MAX_EVIDENCE - 1]
            self.evidence = [*kept, f"and {len(self.evidence) - len(kept):,} more"]

    @property
    def id(self) -> str:
        return self.name if self.kind == "breach" else f"{self.kind}:{self.name}"


def fingerprint_of(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def still_open(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if not finding.acknowledged]


def read_findings(state: State) -> list[Finding]:
    try:
        return msgspec.convert(state.read(FINDINGS).get("findings", []), list[Finding])
    except msgspec.ValidationError:
        path = state.folder / FINDINGS
        raise ReworkError(f"{path} is damaged; delete it, and it starts afresh.") from None


def merged(known: Sequence[Finding], found: list[Finding], kinds: Collection[str]) -> list[Finding]:
    """`found` in place of the known findings of these kinds; the unchanged stay acknowledged."""
    acknowledged = {(old.id, old.fingerprint) for old in known if old.acknowledged}
    for finding in found:
        finding.acknowledged = (finding.id, finding.fingerprint) in acknowledged
    ids = {finding.id for finding in found}
    others = [old for old in known if old.kind not in kinds and old.id not in ids]
    return sorted(found + others, key=lambda finding: finding.kind != "breach")


def update_findings(state: State, found: list[Finding], kinds: Collection[str]) -> list[Finding]:
    """Store what was found, and return all findings. One that was not found again is resolved."""
    with state.locked():
        findings = merged(read_findings(state), found, kinds)
        state.write(FINDINGS, {"findings": msgspec.to_builtins(findings)})
    return findings


def acknowledge(state: State, names: Collection[str], *, undo: bool = False) -> list[Finding]:
    """A name is a finding's id, or a kind for all its present findings."""
    with state.locked():
        findings = read_findings(state)
        if unknown := set(names) - {name for f in findings for name in (f.id, f.kind)}:
            raise ReworkError(f"No finding is named {min(unknown)}; see `rework audit findings`.")
        for finding in findings:
            if finding.id in names or finding.kind in names:
                finding.acknowledged = not undo
        state.write(FINDINGS, {"findings": msgspec.to_builtins(findings)})
    return findings
