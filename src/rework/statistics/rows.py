"""One row of each statistic. A figure that the data cannot give is None, never NaN."""

from typing import TypedDict


class Share(TypedDict):
    """`count` of `of` units, with the exact interval."""

    count: int
    of: int
    share: float | None
    low: float | None
    high: float | None


class Estimate(TypedDict):
    value: float | None
    low: float | None
    high: float | None


class Spread(TypedDict):
    """One quantity over sessions. The median has an interval if there are enough."""

    sessions: int
    total: float
    median: float | None
    low: float | None
    high: float | None
    minimum: float | None
    lower_quartile: float | None
    upper_quartile: float | None
    maximum: float | None


class Clock(TypedDict):
    """The rule "alert at step k"."""

    step: int
    caught: Share
    false_alerts: Share
    lead: Spread


class ClockComparison(TypedDict):
    """A rule against the earliest clock that has no more false alerts."""

    clock: Clock
    only_rule: int  # Rework sessions that the one caught and the other missed.
    only_clock: int
    p: float


class ControlTest(TypedDict):
    """Cases against controls of the same stratum, all cut at the same point."""

    cases: int
    left_out: int  # Cases with no edit yet, or no control.
    controls: int  # Places in the sets: a session may hold several.
    alerted: int
    expected: float
    case_share: float | None
    control_share: float | None  # The mean over the cases of the share of their controls alerted.
    p: float | None
