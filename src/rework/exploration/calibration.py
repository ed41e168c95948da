"""Features measured against a person's own earlier sessions, in place of one scale for all."""

import numpy as np
import polars as pl

from rework.exploration.moments import feature_names

# With fewer, no session could stand above the top fifth of them.
MIN_EARLIER_SESSIONS = 4


def calibrated(features: pl.DataFrame, sessions: pl.DataFrame) -> pl.DataFrame:
    """Each value as the share of the contributor's earlier days' sessions that peaked below it.

    Labelled or not, they all count. A session with too few before it is left out.
    """
    names = feature_names(features)
    dated = sessions.select("session_id", "contributor", "started_on").drop_nulls()
    rows = features.join(dated, on="session_id")
    peaks = rows.group_by("session_id", "contributor", "started_on").agg(pl.col(names).max())
    days = [features.clear()]
    for (contributor, day), today in rows.group_by("contributor", "started_on"):
        earlier = peaks.filter(pl.col("started_on") < day, contributor=contributor)
        if len(earlier) >= MIN_EARLIER_SESSIONS:
            values, past = today.select(names).to_numpy(), earlier.select(names).to_numpy()
            shares = np.mean(values[:, None, :] > past[None, :, :], axis=1)
            ranked = today.with_columns(pl.DataFrame(shares, schema=names, orient="row"))
            days.append(ranked.select(features.columns))
    return pl.concat(days)
