from collections import Counter

import pandas as pd
import pytest

import planner
from planner.errors import InputError
from planner.records.condition import CONTROL
from tests.support.commands import run
from tests.support.screen_networks import screen_panel


@pytest.mark.parametrize("strategy", ["singles", "random", "separating"])
def test_a_library_reaches_every_gene_before_a_second_guide_and_keeps_a_twentieth_for_controls(strategy):
    panel = screen_panel(190, budget={"wells": 200, "batches": 1})
    wells = planner.Campaign(panel, strategy).ask().wells
    genes = Counter(gene for well in wells for gene in panel.targets(well.condition, "abundance"))
    assert genes == dict.fromkeys(panel.variables, 1)
    assert sum(well.condition == CONTROL for well in wells) == 10


def test_random_libraries_combine_guides_evenly_within_the_panels_limits():
    panel = screen_panel(
        assay={"cells_per_well": 50, "max_reagents_per_well": 2},
        design={"controls_per_batch": 10, "veto": ["G0_0"], "never_together": ["G1_0+G2_0"]},
    )
    wells = [well.condition for well in planner.Campaign(panel, "random").ask().wells]
    uses = Counter(name for held in wells for name in held)
    assert wells.count(CONTROL) == 10 and max(map(len, wells)) == 2
    assert len(uses) == 19 and max(uses.values()) - min(uses.values()) <= 2


def test_plan_writes_a_library_and_no_plates(tmp_path):
    panel = screen_panel(assay={"cells_per_well": 50, "blocks": ["WT", "KO"]})
    campaign = planner.Campaign.create(tmp_path, panel, "singles")
    said = run("plan", tmp_path).out
    assert "a library of 20 guides for 10 genes, 3,000 cells" in said and "plate" not in said
    folder = tmp_path / "batch-1"
    assert sorted(file.name for file in folder.iterdir()) == ["library.csv", "wells.csv"]
    library, wells = pd.read_csv(folder / "library.csv"), pd.read_csv(folder / "wells.csv")
    cells = library.set_index(["block", "guide"])["cells"]
    assert cells.to_dict() == (50 * wells.groupby(["block", "reagents"]).size()).to_dict()
    assert library.groupby("block")["share"].sum().tolist() == pytest.approx([1, 1], abs=1e-4)
    assert library.loc[library["guide"] == "G3_1", "target"].unique().tolist() == ["G3"]
    assert run("plan", tmp_path).out == said

    wells.assign(reagents="G0_0").to_csv(folder / "wells.csv", index=False)
    with pytest.raises(InputError, match=r"in which b1_001 is control\. Move"):
        campaign.ask()
