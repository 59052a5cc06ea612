"""The tables of the workflow's `hypersphere` target."""
