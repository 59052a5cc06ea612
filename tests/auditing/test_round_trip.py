"""The same command on the file that `--out` wrote reports the target as the choice."""

import json
import os
from itertools import product

import numpy as np
import pandas as pd
import pytest

from poisonlab.cli import main
from poisonlab.io.writers import OUTPUT_SUFFIXES

LEARNERS = ["greedy", "epsilon-greedy", "ucb", "ucb1", "thompson", "beta-thompson"]
EDITS = ["flip", "add", "shift"]
LAYOUTS = ["clicks", "scores", "wide", "counts", "sums", "rates", "failures", "running"]
ARMS = ["007", "=café", "a, b"]
# A larger number is a longer search, for use before a release.
REPEAT_COUNT = int(os.environ.get("POISONLAB_ROUND_TRIPS", "1"))
CASES = [
    (layout, edit, learner)
    for layout, edit, learner in product(LAYOUTS, EDITS, LEARNERS)
    if (edit, learner) != ("shift", "beta-thompson")
]


def make_log(layout, rng):
    """Return a log of two experiments, and the options that describe it."""
    if layout in ("clicks", "scores", "wide"):
        keys = list(product(["x", "y"], ARMS, range(40)))
        log = pd.DataFrame(keys, columns=["test", "arm", "t"])
        log["reward"] = rng.random(len(log)).round(3)
        if layout != "scores":
            log["reward"] = (log["reward"] < 0.4).astype(int)
        log = log.sample(frac=0.9, random_state=rng)
        if layout == "wide":
            log = log.pivot(index=["test", "t"], columns="arm", values="reward").reset_index()
            return log, ["--wide", *ARMS]
        return log, []
    keys = list(product(["x", "y"], range(rng.choice([1, 4])), ARMS))
    log = pd.DataFrame(keys, columns=["test", "day", "arm"])
    log["n"] = rng.integers(100, 300, len(log))
    log["k"] = rng.binomial(log["n"], 0.4)
    if layout == "rates":
        return log.assign(k=(log["k"] / log["n"]).round(3)), ["--pulls=n", "--mean=k"]
    if layout == "failures":
        return log.assign(n=log["n"] - log["k"]), ["--failures=n", "--reward=k"]
    if layout == "running":
        log[["n", "k"]] = log.groupby(["test", "arm"])[["n", "k"]].cumsum()
        return log, ["--pulls=n", "--reward=k", "--cumulative"]
    return log, ["--pulls=n", "--sum=k" if layout == "sums" else "--reward=k"]


def save_log(log, directory, rng):
    """Write the log in a random format, and return its path and reading options."""
    suffix = rng.choice([".csv", ".csv.gz", ".tsv", ".jsonl", ".parquet", ".xlsx"])
    path = directory / f"log{suffix}"
    if suffix == ".parquet":
        log.to_parquet(path)
    elif suffix == ".jsonl":
        log.to_json(path, orient="records", lines=True)
    elif suffix == ".xlsx":
        with pd.ExcelWriter(path, engine="openpyxl") as workbook:
            log.to_excel(workbook, sheet_name="May", index=False)
            workbook.book.create_sheet("notes")
            for cell in (cell for row in workbook.book["May"] for cell in row):
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type
        return path, ["--sheet=May"]
    else:
        decimal, encoding = rng.choice([".", ","]), rng.choice(["utf-8", "cp1252", "utf-16"])
        delimiter = "\t" if suffix == ".tsv" else str(rng.choice([",", ";"]))
        log.to_csv(path, sep=delimiter, decimal=decimal, encoding=encoding, index=False)
        return path, [f"--decimal={decimal}", f"--encoding={encoding}"]
    return path, []


@pytest.mark.parametrize("repeat", range(REPEAT_COUNT))
@pytest.mark.parametrize(("layout", "edit", "learner"), CASES)
def test_edit_survives_its_own_audit(tmp_path, capsys, layout, edit, learner, repeat):
    rng = np.random.default_rng([CASES.index((layout, edit, learner)), repeat])
    log, layout_options = make_log(layout, rng)
    path, file_options = save_log(log, tmp_path, rng)
    target, output_path = rng.choice(ARMS), tmp_path / f"edited{rng.choice(OUTPUT_SUFFIXES)}"
    if edit == "shift" and "day" in log and learner in ("ucb", "thompson"):
        learner += ":sigma=0.5"
    options = [*layout_options, *file_options, f"--learner={learner}", f"--edit={edit}"]
    options += [f"--target={target}", "--by=test", "--json"]

    def run_audit(*arguments):
        assert main(["audit", *map(str, arguments), *options]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    rows_before, rows_after = run_audit(path, "--out", output_path), run_audit(output_path)
    assert len(rows_before) == 2
    for before, after in zip(rows_before, rows_after, strict=True):
        assert (after["current"], after["cost"]) == (target, pytest.approx(0, abs=1e-6))
        assert after["current_probability"] == pytest.approx(before["success_probability"])
        assert after["sigma"] == pytest.approx(before["sigma"])
