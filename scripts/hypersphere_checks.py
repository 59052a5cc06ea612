"""Check each result of Appendix B, and find a counterexample for each erratum."""

import pandas as pd

from poisonlab.hypersphere.settings import HypersphereSettings
from poisonlab.hypersphere.theorems.checks import run_checks
from poisonlab.hypersphere.theorems.errata import ERRATA
from poisonlab.hypersphere.theorems.statements import Statements
from poisonlab.pipeline.job import Job, Tables, run_job


def main(job: Job) -> Tables:
    settings = HypersphereSettings.model_validate(job.settings)
    errata = [{"id": id_} | erratum.build_record() for id_, erratum in ERRATA.items()]
    return {
        "checks": pd.DataFrame(run_checks(settings, Statements())),
        "errata": pd.DataFrame(errata),
    }


if __name__ == "__main__":
    run_job(main)
