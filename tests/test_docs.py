"""The manual's examples run, its links resolve, and the README's findings match the ledger."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "config/README.md"])
# Its examples need data sets that the project does not hold.
RUNNABLE_PAGES = [
    page for page in PAGES if page.name != "real-logs.md" and "```" in page.read_text()
]


@pytest.mark.parametrize("page", RUNNABLE_PAGES, ids=lambda page: page.stem)
def test_examples_run(page, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    script = ["import subprocess"]
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL):
        if file_header := re.match(r"# (\w+\.(py|yaml))\n", code):
            (tmp_path / file_header[1]).write_text(code)
            code = f"poisonlab reproduce . --dry-run --configfile {file_header[1]}" * (
                file_header[2] == "yaml"
            )
            language = "sh"
        if language == "python":
            script.append(code)
        for line in re.findall(r"^poisonlab .*", code, re.MULTILINE) if language == "sh" else ():
            script.append(f"subprocess.run({line!r}, shell=True, check=True)")
    (tmp_path / "page.py").write_text("\n".join(script))
    process = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True
    )
    assert process.returncode == 0, process.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_tutorial_plugins_have_at_most_15_lines_of_code():
    tutorial = (ROOT / "docs/plugins.md").read_text()
    files = re.findall(r"```python\n# \w+\.py\n(.*?)```", tutorial, re.DOTALL)
    line_counts = [len(list(filter(None, file.splitlines()))) for file in files]
    assert len(line_counts) >= 2 and max(line_counts) <= 15


def test_readme_findings_match_ledger():
    readme = (ROOT / "README.md").read_text()
    ledger = pd.read_csv(ROOT / "figures/tables/claims.csv", index_col="id")
    source_claims = ledger[ledger.kind == "source claim"]
    assert f"{len(source_claims)} claims" in readme
    for verdict, count in source_claims.verdict.value_counts().items():
        assert re.search(rf"\b{count}\s(are\s)?{verdict}", readme)
    rows = re.findall(r"^\| (.*) \| (.*) \| `(.*)` \|$", readme, re.MULTILINE)
    assert len(rows) > 5
    for finding, verdict, name in rows:
        is_own = verdict == "our finding"
        expected = ("own finding", "reproduced") if is_own else ("source claim", verdict)
        assert (ledger.kind[name], ledger.verdict[name]) == expected
        for number in re.findall(r"\d[\d,.]*\d(?![\d¹])", finding):
            assert number in ledger.measured[name]


def test_readme_shuttle_result_matches_table():
    readme = (ROOT / "README.md").read_text()
    table = pd.read_csv(ROOT / "figures/tables/shuttle_audit.csv", index_col="detector")
    assert f"takes {table.median_points['no window']:,} points" in readme
    assert f"and {table.median_points['oldest-out, n = 1,000']:,} if" in readme
