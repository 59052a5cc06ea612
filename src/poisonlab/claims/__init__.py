"""The ledger: a verdict for each claim of the sources, computed from the artifacts."""
