"""The audit of a detector on the Statlog (Shuttle) data set, which ships in river."""

import pandas as pd
from river.datasets import Shuttle as ShuttleDataset

from poisonlab.hypersphere.audit import audit_detector
from poisonlab.hypersphere.settings import Shuttle


def tabulate_shuttle(settings: Shuttle) -> pd.DataFrame:
    """Return the audit of each anomaly, for each of four detector designs."""
    features = pd.read_csv(ShuttleDataset().path)
    is_anomaly = features.pop("anomaly") == 1
    data = features[~is_anomaly], features[is_anomaly], settings.false_positive_rate
    n = settings.window
    designs = {
        "no window": {},
        f"no window, {settings.rounds:,} rounds": {"rounds": settings.rounds},
        f"average-out, n = {n:,}": {"window_size": n, "replacement": "average-out"},
        f"oldest-out, n = {n:,}": {"window_size": n, "replacement": "oldest-out"},
    }
    audits = {
        name: audit_detector(*data, standardise=True, **options)  # type: ignore[arg-type]
        for name, options in designs.items()
    }
    table = pd.concat(audits, names=["detector", "row"]).reset_index()
    return table.assign(normal_rows=len(data[0]))
