"""Write the claims ledger."""

from pathlib import Path

from poisonlab.claims.base import Results
from poisonlab.claims.ledger import build_ledger
from poisonlab.pipeline.artifacts import read_artifact
from poisonlab.pipeline.job import Job, run_job
from poisonlab.presentation.tables import save_table


def write_ledger(job: Job) -> None:
    directory = Path(job.settings["results"])
    table = build_ledger(
        Results(lambda name: read_artifact(directory / f"{name}.parquet"), job.settings["config"])
    )
    latex_table = table[["claim", "expected", "measured", "verdict"]].assign(
        claim=table.claim + " (" + table.source + ", " + table.location + "; " + table.id + ")",
        verdict=table.verdict + " (" + table.kind + ")",
    )
    save_table(table, job.output[0].parent, job.output[0].stem, latex_table=latex_table)


if __name__ == "__main__":
    run_job(write_ledger)
