"""The shapes of results. A figure that the data cannot give is null, never NaN."""

from typing import Literal, NotRequired, TypedDict

from rework.statistics.estimates import Clock, ClockComparison, ControlTest, Estimate, Share, Spread

RESULTS_FORMAT = 1
UNTESTED = "The rules are still untested, since only new sessions can test them."

Decision = Literal["accepted", "not accepted", "too few"]
Verdict = Literal["met", "not met", "inconclusive"]
Cluster = Literal["contributor", "project", "week"]


class Rates(TypedDict):
    """A rule on some of the sessions. A contributor, project or week is named by its number."""

    name: str
    caught: Share
    false_alerts: Share
    decision: Decision  # On these two shares alone, as is the verdict.
    verdict: Verdict


class Fragility(TypedDict):
    """The fewest relabelled sessions that change each; null if too few, or past `searched`."""

    decision: int | None
    verdict: int | None
    searched: int


class Controls(TypedDict):
    same_step: ControlTest  # The registered test. The next two are checks of it.
    disjoint: ControlTest
    same_hand_over: ControlTest
    p_holm: float | None
    passed: bool


class Clustered(TypedDict):
    """Intervals that resample whole clusters, and the result without each."""

    unit: Cluster
    clusters: int
    is_rough: bool  # Under 10 clusters.
    caught: Estimate
    false_alerts: Estimate
    excess: Estimate  # Alerted cases beyond the expected, per case, in the same-step test.
    left_out: list[Rates]


class SweepPoint(TypedDict):
    threshold: float
    caught: Share
    false_alerts: Share


class Sweep(TypedDict):
    status: Literal["exploratory"]
    points: list[SweepPoint]
    within_limit: SweepPoint | None  # The lowest threshold that keeps to the false-alert limit.


class Outcomes(TypedDict):
    early: int  # In a normal session, any alert.
    late: int
    silent: int
    not_computable: int


class RuleResult(TypedDict):
    name: str
    title: str
    description: str
    kind: Literal["early_warning", "review_prompt"]
    threshold: float
    decision: Decision
    verdict: Verdict
    fragility: Fragility
    caught: Share
    caught_before_cause: Share
    false_alerts: Share
    false_alerts_among_computable: Share
    computable: Share  # Of both cohorts.
    ceiling: Share
    ceiling_before_cause: Share
    reachable_ceiling: Share  # Without the sessions that the criterion always counts as misses.
    outcomes: dict[str, Outcomes]  # Keys: rework, normal.
    not_computable_reasons: dict[str, int]
    precision: Share
    lead: Spread
    caught_without_lead: int
    fisher_p: float | None  # Ignores length, so it supports no claim.
    against_clock: ClockComparison | None  # Null with an empty cohort.
    controls: Controls
    clustered: Clustered | None  # Null with fewer than two clusters.
    by_contributor: list[Rates]
    # Keys: direction, defect, major, minor, without_earlier_cause, earlier_cause,
    # without_early_ends, declared_scope, inferred_scope, unseen, began_after_freeze, sensitivity.
    subgroups: dict[str, Rates]
    sweep: Sweep


class Criterion(TypedDict):
    caught_above: float
    false_alerts_at_most: float
    minimum_rework: int
    minimum_normal: int
    counts_earlier_causes: bool
    needs_permutation_test: bool


class CostGroup(TypedDict):
    """What lay between cause and discovery, in the sessions where both are known."""

    name: str
    first_session: str | None  # A way for the owner to tell which project this is.
    rework: Share
    steps: Spread
    tokens: Spread
    active_minutes: Spread
    unreliable_tokens: int  # Those of `tokens.sessions` with implausible output counts.


class ToolUse(TypedDict):
    tool: str  # Custom tools are counted together, as "custom".
    calls: int
    failed: int
    sessions: int


class Cost(TypedDict):
    overall: CostGroup
    reliable_tokens: Spread
    without_span: int  # Rework sessions whose cause is earlier or unknown.
    # Keys: steps, tokens, active_minutes. The part of all that the two cohorts spent.
    share_of_all: dict[str, float | None]
    by_project: list[CostGroup]
    by_model: list[CostGroup]
    by_month: list[CostGroup]
    tools: list[ToolUse]  # Over every session found.
    token_warning: str | None


class Funnel(TypedDict):
    found: int
    eligible: int
    labelled: int
    scored: int  # In either cohort.
    ineligible: dict[str, int]  # By reason.
    unlabelled: int  # This and the rest are among the eligible.
    unsure: int
    excluded: int
    no_discovery_point: int


class SecondPass(TypedDict):
    agreed: Share
    kappa: float | None


class Labels(TypedDict):
    made_by: dict[str, int]  # Cohort sessions by person, model or unknown.
    labelled_by: dict[str, int]
    description: str  # Such as "model-labelled".
    second_pass: SecondPass | None
    changed_after_scoring: list[dict[str, str]]  # Keys: session_id, before, after.


class Amendment(TypedDict):
    number: int
    amended_at: str
    what: str
    why: str
    results_seen: bool
    changes: list[str]


class Findings(TypedDict):
    """What the earlier study reported of one metric."""

    name: str
    finding: str
    caught: Share | None
    false_alerts: Share | None
    computable: Share | None
    fisher_p: float | None


class Header(TypedDict):
    """What every result says, whatever its unit and however brief it is."""

    status: Literal["confirmatory", "exploratory"]
    registration: str
    decision: Decision | None  # Accepted if any registered rule is. Null without a rule.
    verdict: Verdict | None  # Met if any registered rule's is; not met if that is every rule's.
    cohorts: dict[str, int]  # Keys: rework, normal.
    reasons: list[str]  # Why it is exploratory.
    amendments: list[Amendment]
    explored_sessions: int  # Their values were shown before the freeze, or under unsealed rules.
    labels: Labels
    is_example: bool  # The sessions are invented, and no evidence.
    normalizer_notes: list[str]  # One for each log reader other than the sealed one.


class RuleSummary(TypedDict):
    """Its counts are of sessions."""

    name: str
    caught: int
    false_alerts: int
    computable: int  # Over both cohorts.
    accepted: NotRequired[bool]  # No comparator has it.
    caught_before_cause: int
    clock_caught: int | None
    p_holm: float | None
    decision: Decision
    verdict: Verdict


class Summary(Header):
    """What `rework score --json` prints of a registration on sessions."""

    metrics: list[RuleSummary]
    comparators: list[RuleSummary]


class Results(Header):
    """The same with every analysis: `reports/results.json`."""

    format: int
    frozen_at: str | None  # From the seal; null for a draft.
    prior_knowledge: str
    criterion: Criterion
    confidence: float  # Of every interval.
    alpha: float
    funnel: Funnel
    contributors: int  # In the cohorts.
    base_rate: Share
    # Keys: rework, normal (whole sessions) and discovery (the cut), in steps.
    lengths: dict[str, Spread]
    metrics: list[RuleResult]
    comparators: list[RuleResult]  # Outside the seal, so always exploratory.
    clock: Clock | None  # At the criterion's false-alert limit.
    earlier_study: list[Findings]
    cost: Cost
    warnings: list[str]
