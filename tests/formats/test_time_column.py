import numpy as np
import pandas as pd
import pytest

from planner import InputError, Panel
from planner.campaign.existing import read_measurements
from planner.records.provenance import omission_notes
from planner.records.times import MOST_TIMES, STEADY


def panel_of(cells=1, times=(), **fields):
    shelf = {"EGF": {"effect": "mechanism"}}
    assay = {"cells_per_well": cells, "times": times}
    return Panel.from_mapping({"variables": ["A", "B"], "reagents": shelf, "assay": assay} | fields)


def written(folder, heading, cells, name="data.csv"):
    rows = [f"{name}{k};{['control', 'EGF'][k % 2]};{cell};{k},5;2,{k}5" for k, cell in enumerate(cells)]
    (folder / name).write_text("\n".join([f"sample;reagents;{heading};A;B", *rows]), "utf-8")
    return folder / name


def times_of(data, panel=None, samples=None):
    return [well.time for well in read_measurements(data, panel or panel_of(), samples).wells]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("time", ["0", "5,5", "20", "20,0"]),
        ("Time", ["0.0", "5.5", "20", "2e1"]),
        ("time (min)", ["0", "5,5 min", "20", "20 Minutes"]),
        ("Time [h]", ["0 min", "5,5", "20h", "20 hrs"]),
        ("Time point", ["t0", "t=5,5", "T20", "20"]),
        ("Time after EGF (weeks)", ["0", "5,5", "20", "20"]),
        ("time_min", ["-0", "5,5'", "20", "20"]),
    ],
)
def test_times_are_read_as_people_type_them(tmp_path, heading, cells):
    assert times_of(written(tmp_path, heading, cells)) == [0, 5.5, 20, 20]


def test_a_settled_well_may_stand_among_timed_ones(tmp_path):
    assert times_of(written(tmp_path, "time", ["5", "Steady state", "inf"])) == [5, STEADY, STEADY]


@pytest.mark.parametrize(
    ("heading", "cells", "complaint"),
    [
        ("time", ["5", "-5"], "'-5' is negative"),
        ("time", ["5", "late"], "'late' is no time since the stimulus"),
        ("time", ["5", "5-10"], "is no time since the stimulus"),
        ("time", ["5", ""], "it has no `time`, and other wells do"),
        ("time", ["30 min", "2 h"], "'2 h' has another unit than '30 min'"),
        ("time", ["30", "2 h"], "'2 h' has another unit than '30'"),
        ("Time (min)", ["30", "2 h"], "another unit than the heading"),
        ("time", ["30", "1,440"], "decimals or thousands"),
        ("time", ["0", "2026-01-08 14:30"], "such as the time of day"),
        ("Time", ["", "0:05:00", "0:20:00"], "is no time since the stimulus"),
    ],
)
def test_a_bad_time_names_its_row(tmp_path, heading, cells, complaint):
    with pytest.raises(InputError, match=f"data.csv, row 3.*{complaint}"):
        times_of(written(tmp_path, heading, cells))


@pytest.mark.parametrize("count", [MOST_TIMES + 1, 50_000])
def test_too_many_times_are_refused(tmp_path, count):
    with pytest.raises(InputError, match=f"more than {MOST_TIMES} different times"):
        times_of(written(tmp_path, "time", range(count)))


def test_files_agree_on_their_unit_and_on_having_times(tmp_path):
    first = written(tmp_path, "time (min)", ["5", "30"], "a.csv")
    with pytest.raises(InputError, match=r"b.csv, row 2: its times are in h, and those of .* in min"):
        times_of([first, written(tmp_path, "time (h)", ["1", "2"], "b.csv")])
    with pytest.raises(InputError, match=r"b.csv, row 2: it has no `time`"):
        times_of([first, written(tmp_path, "note", ["1", "2"], "b.csv")])


@pytest.mark.parametrize(
    "cells", [["14:30:05", "14:30:05", "14:52:10"], ["0:00:00"] * 3, [f"{k},4" for k in range(10)]]
)
def test_a_plate_readers_clock_is_passed_over_and_named(tmp_path, cells):
    file = written(tmp_path, "Time", cells)
    wells = read_measurements(file, panel_of()).wells
    assert {well.time for well in wells} == {STEADY}
    assert "taken for an instrument's clock" in omission_notes(well.provenance for well in wells)[0]
    with pytest.raises(InputError, match=r"row 2: it has no time.*clock"):
        times_of(file, panel_of(times=[0, 5]))


def cells_of_four_wells():
    rng = np.random.default_rng(0)
    wells = pd.DataFrame({"sample": list("abcd"), "reagents": ["control", "EGF"] * 2, "time": [0, 0, 5, 5]})
    cells = wells.loc[wells.index.repeat(200)].reset_index(drop=True)
    return cells.assign(A=rng.normal(size=800), B=rng.normal(size=800))


@pytest.mark.parametrize("tick", [1, 25])
@pytest.mark.parametrize("dropped", [[], ["sample"]])
def test_a_cytometers_time_channel_is_not_the_wells_time(tick, dropped):
    cells = cells_of_four_wells().assign(Time=np.arange(800) % 200 // tick * 0.7).drop(columns=dropped)
    assert times_of(cells, panel_of(200)) == [0, 0, 5, 5]
    assert times_of(cells[cells["time"] == 5].drop(columns="time"), panel_of(200)) == [STEADY] * 2


def test_one_cell_with_another_time_is_a_fault_and_no_clock():
    cells = cells_of_four_wells()
    cells.loc[7, "time"] = 6
    with pytest.raises(InputError, match=r"row 7: well 'a' is also at .* read once"):
        times_of(cells, panel_of(200))


def test_a_variable_may_be_called_time(tmp_path):
    panel = panel_of(variables=["A", "Time"])
    measured = read_measurements(written(tmp_path, "Time", ["5", "-7"]), panel)
    assert (measured.times, measured.rows()[:, 1].tolist()) == ([STEADY], [5, -7])


def test_a_long_table_is_joined_within_each_time():
    wide = pd.DataFrame({"reagents": "EGF", "Time (min)": [0, 5], "A": [1.0, 2.0], "B": [3.0, 4.0]})
    measured = read_measurements(wide.melt(["reagents", "Time (min)"]), panel_of())
    assert (measured.times, measured.rows().tolist()) == ([0, 5], [[1, 3], [2, 4]])


def test_a_sample_sheet_gives_times_and_must_agree(tmp_path):
    (data := tmp_path / "data.csv").write_text("sample,A,B\na,1,2\nb,3,4\nc,0,0\n")
    (sheet := tmp_path / "sheet.csv").write_text("sample,reagents,Time\na,EGF,0\nb,EGF,5 min\nc,blank,-\n")
    assert times_of(data, samples=sheet) == [0, 5]
    data.write_text("sample,time,A,B\na,0,1,2\nb,20,3,4\n")
    with pytest.raises(InputError, match=r"sheet.csv, row 3: time is '5' here but '20'"):
        times_of(data, samples=sheet)
    data.write_text("sample,A,B\na,1,2\nb,3,4\n")
    sheet.write_text("sample,reagents,Time\na,EGF,0\nb,EGF,\n")
    with pytest.raises(InputError, match=r"sheet.csv, row 3: it has no `time`"):
        times_of(data, samples=sheet)


def test_the_time_may_be_what_finds_a_sheets_row(tmp_path):
    (data := tmp_path / "data.csv").write_text("arm,time,A,B\nx,0,1,2\nx,5,3,4\n")
    (sheet := tmp_path / "sheet.csv").write_text("arm,time,reagents\nx,0,control\nx,5.0,EGF\n")
    wells = read_measurements(data, panel_of(), sheet).wells
    assert [(set(well.condition), well.time) for well in wells] == [(set(), 0), ({"EGF"}, 5)]


@pytest.mark.parametrize("fields", [{"readout": "discrete"}, {"discretise": 3}])
def test_discrete_readings_may_have_only_one_time(tmp_path, fields):
    assert times_of(written(tmp_path, "time", ["5", "5"]), panel_of(**fields)) == [5, 5]
    with pytest.raises(InputError, match=r"row 3: its time is 9 .* discrete states"):
        times_of(written(tmp_path, "time", ["5", "9"]), panel_of(**fields))


@pytest.mark.parametrize(("heading", "obs"), [("timepoint", {}), ("hours", {"time": "hours"})])
def test_obs_gives_the_time_of_the_cells_in_a_lane(tmp_path, heading, obs):
    anndata = pytest.importorskip("anndata")
    cells = cells_of_four_wells().rename(index=str, columns={"time": heading})
    labels = cells[["reagents", heading]].assign(sample="lane", Time=np.linspace(0, 1, 800))
    whole = anndata.AnnData(cells[["A", "B"]].to_numpy(), labels, pd.DataFrame(index=["A", "B"]))
    with anndata.settings.override(allow_write_nullable_strings=True):
        whole.write_h5ad(tmp_path / "screen.h5ad")
    assert times_of(tmp_path / "screen.h5ad", panel_of(200, files={"obs": obs})) == [0, 0, 5, 5]
