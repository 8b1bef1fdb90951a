import pandas as pd
import pytest

from planner import Campaign
from planner.campaign.existing import checked, read_measurements
from tests.support.campaigns import SixWells, results_of, small_panel


def test_a_campaigns_wells_keep_their_planned_plate(tmp_path):
    campaign = Campaign.create(tmp_path / "c", small_panel(), SixWells())
    for _ in range(2):
        campaign.tell(results_of(campaign.ask()))
    wells = Campaign.open(tmp_path / "c", SixWells()).measurements().wells
    assert [(well.plate, well.run) for well in wells] == [("b1_p1", ("1", ""))] * 6 + [
        ("b2_p1", ("2", ""))
    ] * 6


@pytest.mark.parametrize("readout", ["continuous", "discrete"])
def test_existing_data_take_the_plate_from_a_column_or_the_sheet(tmp_path, readout):
    panel = small_panel(readout=readout, assay={"cells_per_well": 1})
    table = pd.DataFrame(
        {"sample": list("xyz"), "reagents": "control", "A": [1, 2, 3], "B": [2, 0, 1], "C": 1}
    )
    plates = table[["sample"]].assign(plate=["007", "P2", ""])
    plates.to_csv(tmp_path / "sheet.csv", index=False)
    for data, sheet in ((table.merge(plates), None), (table, tmp_path / "sheet.csv")):
        wells = checked(read_measurements(data, panel, sheet), panel).measurements.wells
        assert [well.plate for well in wells] == ["007", "P2", ""]
    assert {well.plate for well in read_measurements(table, panel).wells} == {""}
