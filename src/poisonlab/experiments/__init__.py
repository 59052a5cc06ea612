"""The bandit experiments. Each kind is a model of a config block that can run its own trials.

Snakemake imports every module here on start-up, so slow imports belong inside functions.
"""
