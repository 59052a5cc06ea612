"""Concatenate an experiment's shards into its artifact."""

import pandas as pd

from poisonlab.pipeline.artifacts import read_artifact, sort_by_series
from poisonlab.pipeline.job import Job, Tables, run_job


def merge_shards(job: Job) -> Tables:
    shards = [shard for shard in map(read_artifact, job.input) if len(shard)]
    return {job.output[0].stem: sort_by_series(pd.concat(shards, ignore_index=True))}


if __name__ == "__main__":
    run_job(merge_shards)
