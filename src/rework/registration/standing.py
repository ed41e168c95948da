"""Whether a result has earned `confirmatory`, and all that a report must disclose beside it."""

from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from rework.errors import ReworkError
from rework.registration import ledger
from rework.registration.ledger import LEDGER_FORMAT, Action, LabelChange, LedgerEntry
from rework.registration.rules import Registration, command_for
from rework.registration.seal import Amendment
from rework.registration.trail import Trail
from rework.study import Study


@dataclass(frozen=True)
class Standing:
    """Holds no clock, commit or local path, so that every clone gives the same one."""

    reasons: tuple[str, ...] = ()  # Why the result is exploratory: one sentence each.
    frozen_at: str | None = None  # UTC, as 2026-01-31T09:30:00Z. None for a draft.
    prior_knowledge: str = ""  # What the person had seen at the freeze, in their words.
    amendments: tuple[Amendment, ...] = ()
    explored_sessions: int = 0  # Shown before the freeze, or under rules that no seal covers.
    label_changes: tuple[LabelChange, ...] = ()  # Since each session was first scored.
    removed_sessions: int = 0  # That had a label at a scoring, and were forgotten since.
    normalizer_notes: tuple[str, ...] = ()  # A sentence for each version but the sealed one.

    @property
    def status(self) -> Literal["confirmatory", "exploratory"]:
        return "confirmatory" if self.is_earned else "exploratory"

    @property
    def is_earned(self) -> bool:
        return not self.reasons

    @property
    def is_frozen(self) -> bool:
        return self.frozen_at is not None


def withheld(study: Study, registration: Registration) -> ReworkError:
    return ReworkError(
        f"{registration.name} is a draft, so no metric value is shown; run "
        f"`{command_for('freeze', study, registration.folder)}`, or add --exploratory, which is "
        "recorded and disclosed."
    )


def enter_showing(
    study: Study, trail: Trail, sessions: list[str], labels: Mapping[str, str]
) -> Trail:
    """Enter sessions in the ledger. This comes before any of their values is shown."""
    if not sessions:
        return trail
    action: Action = "explored" if not trail.seals else "changed" if trail.changes else "scored"
    entry = LedgerEntry(
        LEDGER_FORMAT, action, trail.folder.name, trail.rules_digest, trail.fingerprint,
        tuple(sessions), dict(labels),
    )  # fmt: skip
    return replace(trail, ledger=ledger.enter(study, entry))


def standing_of(
    study: Study,
    trail: Trail,
    normalizers: Mapping[str, int],
    labels: Mapping[str, str],
    held: Container[str] | None = None,
) -> Standing:
    """`normalizers` gives each cohort session's version, and `labels` every label in words.

    Given `held`, the study's sessions, one that has left the study is counted and never named.
    """
    seal, entries = trail.seal, trail.ledger
    if study.corpus:  # Corpora share a ledger, and what it says of the others is not of this one.
        entries = [one for one in entries if labels.keys() & {*one.sessions, *one.labels}]
    changed = ledger.label_changes(entries, labels)
    named = tuple(one for one in changed if held is None or one.session_id in held)
    explored = [entry for entry in entries if entry.action != "scored"]
    if seal:
        # Another draft that was explored later has no bearing on this registration.
        own = ledger.seen_sessions(filter(trail.is_named, explored))
        explored_sessions = own | (ledger.seen_sessions(explored) & trail.seen_in_study)
    else:
        explored_sessions = ledger.seen_sessions(explored)
    return Standing(
        reasons=tuple(_reasons(study, trail, normalizers)),
        frozen_at=seal.frozen_at if seal else None,
        prior_knowledge=seal.prior_knowledge if seal else "",
        amendments=trail.amendments,
        explored_sessions=len(explored_sessions),
        label_changes=named,
        removed_sessions=len(changed) - len(named),
        normalizer_notes=_normalizer_notes(trail, normalizers),
    )


def _normalizer_notes(trail: Trail, normalizers: Mapping[str, int]) -> tuple[str, ...]:
    """An upgrade is no choice of the researcher's, so it is disclosed and demotes nothing."""
    if not trail.seals:
        return ()
    sealed = trail.seals[-1].normalizer
    return tuple(
        f"{count} of {len(normalizers)} sessions were read by version {version} of the log reader "
        f"(the normalizer); the rules were sealed with version {sealed}."
        for version, count in sorted(Counter(normalizers.values()).items())
        if version != sealed
    )


def _reasons(study: Study, trail: Trail, normalizers: Mapping[str, int]) -> list[str]:
    reasons = []
    if study.is_example:
        reasons.append("The sessions are invented, and are no evidence.")
    if not trail.seals:
        reasons.append("The registration is a draft: it has not been frozen.")
    if trail.changes:
        reasons.append(f"There are changes that no amendment records: {'; '.join(trail.changes)}.")
    if not trail.seals:
        return reasons
    total = len(normalizers)
    if seen := trail.seen & normalizers.keys():
        is_later = trail.amendments and not seen <= trail.seen_at_freeze
        moment = "the last amendment" if is_later else "the freeze"
        reasons.append(
            f"Metric values of {len(seen)} of {total} sessions were seen before {moment}."
        )
    return reasons
