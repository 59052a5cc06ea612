import json
import re
import shutil
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

from poisonlab.presentation.latex import escape_latex
from poisonlab.presentation.plots import create_panels
from poisonlab.presentation.report import render_report
from poisonlab.presentation.tables import format_table, render_csv, save_table

ROOT = Path(__file__).parents[2]
SPECIAL_CHARACTERS = r"=\input{x} 5% & $a_b^c$ ~#[<b>"
SETTINGS = {"seed": 1, "hypersphere": {"seed": 1}}


def write_ledger(directory, *rows, text="x"):
    columns = ["id", "source", "claim", "expected", "measured", "location", "evidence", "artifact"]
    defaults = dict.fromkeys([*columns, "explanation"], text) | {"kind": "source claim"}
    pd.DataFrame([defaults | row for row in rows]).to_csv(directory / "claims.csv")
    return directory / "claims.csv"


def test_text_is_escaped_in_latex_and_csv():
    expected = r"\textbackslash{}a\{b\}\% 10\textsuperscript{12} $\delta$"
    assert escape_latex(r"\a{b}% 10¹² δ") == expected
    table = pd.DataFrame({"a": ["=1+1", "x", None], "b": [-1, 2, 3]})
    assert render_csv(table) == "a,b\n'=1+1,-1\nx,2\n,3\n"


def test_formatted_table_merges_intervals_and_labels_specs():
    table = pd.DataFrame({"x": [1234.5, None], "x_low": [0.12345, None], "x_high": [2e9, None]})
    assert format_table(table.assign(attack=["ace:margin=0.1", "mine"])).to_dict("list") == {
        "x": ["1230 [0.123, 2e+09]", ""],
        "attack": ["ACE (margin 0.1)", "mine"],
    }


def test_text_is_escaped_in_report(tmp_path):
    file = write_ledger(tmp_path, {"verdict": "corrected"}, text='"><script>')
    page = render_report([file], SETTINGS | {"plugins": ["<script>"]}, "<script>", {}, {})
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_report_counts_only_source_claims_and_links_evidence(tmp_path):
    rows = [
        {"id": "a", "verdict": "reproduced"},
        {"id": "b", "verdict": "not reproduced", "explanation": "The gap shrinks."},
        {"id": "c", "verdict": "not reproduced", "kind": "own finding"},
    ]
    file = write_ledger(tmp_path, *(row | {"evidence": "xu_results"} for row in rows))
    pd.DataFrame({"cost": [1]}).to_csv(tmp_path / "xu_results.csv")
    page = render_report([file, tmp_path / "xu_results.csv"], SETTINGS, "", {}, {})
    summary = page.partition('id="ledger"')[0]
    assert "<th>All</th><th>1</th><th>0</th><th>1</th><th>0</th>" in summary
    assert "The gap shrinks." in summary
    assert "#claim-c" not in summary
    assert set(re.findall(r'href="#(.+?)"', page)) <= set(re.findall(r'id="(.+?)"', page))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_table_compiles_and_fits_the_page(tmp_path):
    tall = pd.DataFrame({SPECIAL_CHARACTERS: [SPECIAL_CHARACTERS * 5] * 60, "n": range(60)})
    save_table(tall, tmp_path, "tall", caption=SPECIAL_CHARACTERS)
    save_table(tall.head(2), tmp_path, "short", caption=SPECIAL_CHARACTERS)
    body = ""
    for file in [*tmp_path.glob("*.tex"), *ROOT.glob("figures/tables/*.tex")]:
        text = file.read_text()
        assert r"\caption{" in text
        assert text.count(rf"\label{{tab:{file.stem}}}") == 1
        body += text + r"\clearpage"
    preamble = r"\documentclass{article}\usepackage{array,booktabs,longtable}\begin{document}"
    (tmp_path / "all.tex").write_text(preamble + body + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-draftmode", "all"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="latin-1")
    assert process.returncode == 0, process.stdout[-1000:]
    assert not re.findall(r"Overfull.*|Float too large.*", process.stdout)


@pytest.mark.parametrize(("count", "shape"), [(1, (1, 1)), (4, (2, 2)), (5, (2, 3))])
def test_panel_grid_has_fewest_empty_cells(count, shape):
    figure, panels = create_panels(count, 3, (1, 1))
    plt.close(figure)
    assert len(figure.axes) == count
    assert panels[0].get_gridspec().get_geometry() == shape


@pytest.mark.parametrize("file", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda file: file.stem)
def test_notebooks_are_committed_without_outputs(file):
    assert not any(cell.get("outputs") for cell in json.loads(file.read_bytes())["cells"])
