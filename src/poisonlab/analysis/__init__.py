"""Statistics of the bandit artifacts, shared by the notebooks and the ledger."""
