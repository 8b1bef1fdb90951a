import re
import shutil
from pathlib import Path

import pytest

import planner
from planner.campaign.existing import read_measurements
from planner.formats.tables import read_table
from tests.support.commands import outputs_of

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def prepared(public_data, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "mcf10a", tmp_path, dirs_exist_ok=True)
    for line in ("wt", "pi3k"):
        shutil.copyfile(
            public_data / "perturbation" / "mcf10a" / f"{line}-luminex.tsv", tmp_path / f"{line}-luminex.tsv"
        )
    monkeypatch.chdir(tmp_path)


def test_the_panel_describes_every_well_of_the_table():
    panel = planner.read_panel("panel.yaml")
    measured = read_measurements("wt-luminex.tsv", panel)
    wells = {well.sample: well for well in measured.wells}
    assert (len(wells), len(measured.under(frozenset()))) == (47, 4)
    assert sum(len(condition) == 2 for condition in measured.conditions) == 14
    assert set().union(*measured.conditions) == set(panel.reagents)
    assert wells["wt-luminex row 38"].condition == {"IGF1Ri@3", "mTORi@0.01"}
    assert wells["wt-luminex row 41"].values[0, panel.variables.index("ERK1")] == 68.5


def test_the_two_lines_are_compared_and_their_pairs_ranked():
    *_, status, _, ranking = outputs_of("tutorial-two-lines.md")
    assert "94 measured" in status and "between WT and mutant" in status and "Dose curves" in status
    assert "Block mutant." in Path("mutant.svg").read_text("utf-8")
    assert len(re.findall(r"^1 +EGFRi@\S+\+", ranking, re.M)) == 2


def test_the_tutorial_runs_as_written():
    said = outputs_of("tutorial-mcf10a.md")
    assert "9 variables and 5 unmeasured nodes" in said[0]
    assert "Unmeasured: FGFR, IGF1R, PI3K, RAF and mTOR." in said[2]
    edges = read_table("edges.csv")
    assert (edges["status"] == "present").any() and "PI3K" in set(edges["source"])
    assert 0 < len(read_table("mcf10a/batch-1/wells.csv")) <= 48
    assert "PI3K (unmeasured)" in Path("mcf10a/report.html").read_text("utf-8")
