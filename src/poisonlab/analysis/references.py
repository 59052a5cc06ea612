"""The files of workflow/reference: published values and the bibliography."""

import pandas as pd
import yaml

from poisonlab.pipeline.location import get_workflow_root


def load_reference(name: str) -> pd.DataFrame:
    """Return the table workflow/reference/`name`.csv."""
    return pd.read_csv(get_workflow_root() / f"workflow/reference/{name}.csv")


def load_bibliography() -> dict[str, dict[str, str]]:
    """Return each source's `citation` and what was `read` of it, by the ledger's `source`."""
    return yaml.safe_load(
        (get_workflow_root() / "workflow/reference/bibliography.yaml").read_bytes()
    )
