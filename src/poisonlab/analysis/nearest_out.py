"""The slopes of the attack on nearest-out, beside those of Kloft and Laskov's Figure 4."""

import numpy as np
import pandas as pd
from scipy import stats

from poisonlab.analysis.intervals import estimate_mean
from poisonlab.analysis.references import load_reference


def compare_slopes(runs: pd.DataFrame, window_size: int) -> pd.DataFrame:
    """Return a row per dimension, with the slope D/(i/n) at the last arrival and the published one.

    `z` is their difference in standard errors, allowing for both trial counts. Our spread stands in
    for theirs and comes from few trials, so Student's t is converted to the normal scale.
    """
    final = runs[runs["arrivals"] == runs["arrivals"].max()]
    slopes = (final["distance"] * window_size / final["arrivals"]).groupby(final["dimension"])
    table = pd.DataFrame(
        {"dimension": dimension, "trials": len(sample)} | estimate_mean(sample).to_columns("slope")
        for dimension, sample in slopes
    )
    published = table[["dimension"]].merge(load_reference("kloft_laskov_slopes"), how="left")
    errors = slopes.std().to_numpy() * np.sqrt(1 / table["trials"] + 1 / published["trials"])
    t = (table["slope"] - published["slope"]) / errors
    return table.assign(
        published=published["slope"],
        relative_difference=table["slope"] / published["slope"] - 1,
        z=np.sign(t) * stats.norm.isf(stats.t.sf(t.abs(), table["trials"] - 1)),
    )
