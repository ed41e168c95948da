"""What rework cost. It rests on labels alone, so it needs no freeze and no metric."""

import polars as pl

from rework.scoring import frame
from rework.scoring.result_format import Cost, CostGroup, ToolUse
from rework.scoring.sessions.clusters import numbered
from rework.scoring.sessions.frames import Scoring
from rework.statistics.estimates import ratio, share, spread
from rework.store.allowlist import HASH
from rework.store.database import connect

_HAS_SPAN = (pl.col("cohort") == "rework") & pl.col("cause_line").is_not_null()


def cost_of(scoring: Scoring) -> Cost:
    sessions = _cohorts(scoring)
    with connect(scoring.study, shareable=True) as store:
        tools = frame(store, "tool_uses", hash=HASH)
        spending = frame(store, "session_costs")
    sessions = sessions.join(spending, on="session_id", how="left", maintain_order="left")
    sessions = sessions.with_columns(
        pl.col("steps", "tokens", "active_seconds").fill_null(0),
        pl.col("is_unreliable").fill_null(False),
    )
    spans = sessions.filter(_HAS_SPAN)
    confidence = scoring.registration.analysis.confidence
    overall = _group("all", sessions, confidence)

    def by(column: str) -> list[CostGroup]:
        ordered = sessions.sort(pl.col(column).str.len_chars(), column, "session_id")
        groups = ordered.partition_by(column)
        return [_group(group[column][0], group, confidence) for group in groups]

    def part_of_all(column: str) -> float | None:
        return ratio(float(spans[column].sum()), float(sessions[f"all_{column}"].sum()))

    return Cost(
        overall=overall,
        reliable_tokens=spread(spans.filter(is_unreliable=False)["tokens"], confidence),
        without_span=overall["rework"]["count"] - len(spans),
        share_of_all={
            "steps": part_of_all("steps"),
            "tokens": part_of_all("tokens"),
            "active_minutes": part_of_all("active_seconds"),
        },
        by_project=by("project"),
        by_model=sorted(by("model"), key=lambda group: group["name"]),
        by_month=by("month"),
        tools=[
            ToolUse(tool=tool, calls=calls, failed=failed, sessions=used_in)
            for tool, calls, failed, used_in in tools.iter_rows()
        ],
        token_warning=_token_warning(overall),
    )


def _cohorts(scoring: Scoring) -> pl.DataFrame:
    is_hashed = pl.col("model").str.contains(f"^{HASH}$")
    return scoring.sessions.select(
        "session_id", "cohort", "cause_line", "discovery_line", numbered("project"),
        model=pl.when(is_hashed).then(pl.lit("other")).otherwise("model").fill_null("unknown"),
        month=pl.col("started_on").dt.strftime("%Y-%m").fill_null("unknown"),
    ).drop_nulls("cohort")  # fmt: skip


def _group(name: str, sessions: pl.DataFrame, confidence: float) -> CostGroup:
    spans = sessions.filter(_HAS_SPAN)
    return CostGroup(
        name=name,
        first_session=min(sessions["session_id"], default=None),
        rework=share((sessions["cohort"] == "rework").sum(), len(sessions), confidence),
        steps=spread(spans["steps"], confidence),
        tokens=spread(spans["tokens"], confidence),
        active_minutes=spread(spans["active_seconds"] / 60, confidence),
        unreliable_tokens=int(spans["is_unreliable"].sum()),
    )


def _token_warning(overall: CostGroup) -> str | None:
    if not overall["unreliable_tokens"]:
        return None
    return (
        f"In {overall['unreliable_tokens']} of {overall['tokens']['sessions']} rework sessions the "
        "client logged implausibly few output tokens between cause and discovery, so the token "
        "costs are too low."
    )
