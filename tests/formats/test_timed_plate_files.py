import pytest

from planner import Campaign, InputError, Panel
from planner.formats.plate_files import write_batch_files
from planner.formats.tables import read_sheets, read_table, write_table
from planner.records.batch import Batch, PlannedWell

PANEL = Panel.from_mapping(
    {
        "variables": ["Mek", "Erk"],
        "reagents": {
            "U0126": {"target": "Mek", "effect": "activity", "dose": 1, "stock": 1000},
            "TNF": {"effect": "mechanism", "dose": 2, "stock": 1000},
        },
        "assay": {
            "cells_per_well": 1,
            "well_volume": 50,
            "times": [0, 2.5, 20],
            "stimulus": {"EGF": {"dose": 3, "stock": 1000}},
        },
        "budget": {"wells": 9, "batches": 1},
    }
)
HELD = [(["U0126"], 0), ([], 2.5), (["U0126", "TNF"], 2.5), (["TNF"], 20)]
BATCH = Batch(
    1,
    tuple(
        PlannedWell(f"s{k}", "p", f"{'ABCD'[k]}01", frozenset(held), "", time=time)
        for k, (held, time) in enumerate(HELD)
    ),
)


def volumes(path):
    picks = read_table(path).astype({"Transfer Volume": float})
    by_substance = picks.groupby("Sample ID")
    return {name: dict(own[["Destination Well", "Transfer Volume"]].to_numpy()) for name, own in by_substance}


def test_what_comes_at_time_0_has_its_own_pick_list_and_solvent(tmp_path):
    write_batch_files(BATCH, PANEL, tmp_path)
    assert volumes(tmp_path / "echo.csv") == {"U0126": {"A01": 50, "C01": 50}, "DMSO": {"B01": 50, "D01": 50}}
    assert volumes(tmp_path / "echo-time-0.csv") == {
        "TNF": {"C01": 100, "D01": 100},
        "EGF": {"B01": 150, "C01": 150, "D01": 150},
        "DMSO": {"B01": 100},
    }
    added = read_table(tmp_path / "reagents.csv").set_index("substance")["added"]
    assert list(added[["U0126", "TNF", "EGF"]]) == ["before time 0", "at time 0", "at time 0"]


def test_the_sheets_say_when_to_stop_each_well(tmp_path):
    write_batch_files(BATCH, PANEL, tmp_path)
    sheets = read_sheets(tmp_path / "batch.xlsx")
    assert [row[:2] for row in sheets["schedule"][1:]] == [
        ["before time 0", "Add U0126"],
        ["at time 0", "Stop"],
        ["at time 0", "Add EGF"],
        ["at time 0", "Add TNF"],
        ["at time 2.5", "Stop"],
        ["at time 20", "Stop"],
    ]
    assert sheets["results"][0][4] == "time" and sheets["map"][2][1] == "s1\ncontrol\nstop at 2.5"
    page = (tmp_path / "plate-map.html").read_text("utf-8")
    for text in ("p B01 to C01, down the columns", "<small>stop at 20</small>", "echo-time-0.csv at time 0"):
        assert text in page


def test_the_wells_sheet_spells_times_plainly_and_must_keep_them(tmp_path):
    campaign = Campaign.create(tmp_path / "c", PANEL, strategy="singles")
    batch, path = campaign.ask(), tmp_path / "c" / "batch-1" / "wells.csv"
    table = read_table(path)
    assert set(table["time"]) == {"0", "2.5", "20"}
    write_table(table.replace({"time": {"2.5": "2,50"}}), path)
    assert campaign.ask() == batch
    write_table(table.replace({"time": {"20": "30"}}), path)
    with pytest.raises(InputError, match="stopped at 20"):
        campaign.ask()
