import numpy as np
import pandas as pd
import pytest

from planner import InputError, Panel
from planner.campaign.existing import read_measurements
from planner.formats.instruments.midas_draft import draft_panel
from planner.quality.checks import check
from planner.records.provenance import omission_notes
from planner.records.times import STEADY

TABLE = """\
TR:A:CellLine,TR:B:CellLine,TR:NOINHIB,TR:EGF,TR:MEKi,DA:Mek (40),DA:NO,DV:Mek (40),DV:NO
1,,1,,,0,0,1,2
1,,1,,,30,30,3,4
1,,,10,1,30,30,5,NaN
,1,1,100,,30,60,7,8
"""


def drafted(path, tmp_path):
    (tmp_path / "panel.yaml").write_text(draft_panel(path), "utf-8")
    return Panel.from_yaml(tmp_path / "panel.yaml")


@pytest.fixture
def table(tmp_path):
    (tmp_path / "MD.csv").write_text(TABLE)
    return tmp_path / "MD.csv"


def test_the_drafted_panel_reads_every_time(table, tmp_path):
    panel = drafted(table, tmp_path)
    assert (panel.variables, panel.times) == (("Mek", "NO"), (0, 30, 60))
    assert (panel.reagents["MEKi"].targets, panel.reagents["MEKi"].effect) == (("Mek",), "activity")
    measured = read_measurements(table, panel)
    np.testing.assert_array_equal(measured.rows(), [[1, 2], [3, 4], [5, np.nan], [7, np.nan], [np.nan, 8]])
    assert [(set(well.condition), well.block, well.time) for well in measured.wells] == [
        (set(), "A", 0),
        (set(), "A", 30),
        ({"EGF@10", "MEKi"}, "A", 30),
        ({"EGF@100"}, "B", 30),
        ({"EGF@100"}, "B", 60),
    ]


def at_time_point(panel, time):
    return Panel.from_mapping(panel.model_dump() | {"files": {"time_point": time}})


def test_a_chosen_time_point_gives_wells_without_times(table, tmp_path):
    panel = drafted(table, tmp_path)
    measured = read_measurements(table, at_time_point(panel, 30))
    np.testing.assert_array_equal(measured.rows(), [[3, 4], [5, np.nan], [7, np.nan]])
    assert measured.times == [STEADY]
    with pytest.raises(InputError, match="time points are 0, 30, 60"):
        read_measurements(table, at_time_point(panel, 15))


def read(tmp_path, text, **fields):
    """The panel, drafted unless given, and the wells."""
    path = tmp_path / "MD.csv"
    path.write_text(text)
    panel = Panel.from_mapping(fields) if fields else drafted(path, tmp_path)
    return panel, read_measurements(path, panel).wells


def held(wells):
    return ["+".join(sorted(well.condition)) for well in wells]


def notes(wells):
    return omission_notes(well.provenance for well in wells)


@pytest.mark.parametrize(
    "header",
    [
        "TR:a:CellLine,TR:PKC,TR:PKCi,DA:ALL,DV:PKC",
        "TR:a:CellType,TR:PKC:Stimuli,TR:PKC:Inhibitors,DA:PKC,DV:p-PKC",
        "TR:a:cell line,TR:PKC:Stimulus,TR:PKCi:Inhibitor,DA:p-PKC,DV:p-PKC (12)",
        "TR.a.CellLine,TR.PKC.Stimuli,TR.PKC.Inhibitors,DA.all,DV.p.PKC",
        "TR_a_CellLine,TR_PKC,TR_PKCi,DA_PKCi,DV_PKC",
    ],
)
def test_each_form_of_heading_gives_the_same_wells(tmp_path, header):
    panel, wells = read(tmp_path, f"{header}\n1,0,0,0,0\n1,0,0,30,1\n1,1,0,30,2\n1,0,1,30,3\n1,1,1,30,4\n")
    assert held(wells) == ["", "PKC", "PKCi", "PKC+PKCi"]
    assert [(well.block, well.values.item()) for well in wells] == [("a", k) for k in (1, 2, 3, 4)]
    assert (panel.reagents["PKCi"].targets, panel.reagents["PKC"].effect) == (("PKC",), "mechanism")


def test_an_inhibitor_is_aimed_at_the_site_and_a_stimulus_at_nothing(tmp_path):
    panel, _ = read(tmp_path, "TR:AKTi,TR:IGFI,TR:IGFi:Stimuli,DV:AKT,DV:p-AKT,DV:IGF\n1,TRUE,1,1,2,3\n")
    assert {name: r.targets for name, r in panel.reagents.items()} == {
        "AKTi": ("p-AKT",),
        "IGFI": (),
        "IGFi": (),
    }


def test_the_panel_may_call_an_inhibitor_by_its_label_unless_that_is_a_stimulus(tmp_path):
    text = "TR:X:Inhibitors,DV:A\n1,1\n"
    assert held(read(tmp_path, text, variables=["A"], reagents={"X": {"effect": "mechanism"}})[1]) == ["X"]
    with pytest.raises(InputError, match="'Xi' is not a reagent"):
        read(tmp_path, text, variables=["A"], reagents={"X": {"effect": "mechanism", "direction": "up"}})


@pytest.mark.parametrize(
    "vehicle", ["PBS", "DMSO:Inhibitors", "DMSOi", "BSA 0.1%", "Medium_control", "NO-LIG"]
)
def test_a_vehicle_is_no_reagent(tmp_path, vehicle):
    panel, wells = read(tmp_path, f"TR:{vehicle},TR:Serum,DV:A\n1,0,1\n1,1,2\n")
    assert (list(panel.reagents), held(wells)) == (["Serum"], ["", "Serum"])


def test_a_vehicle_that_the_panel_lists_is_a_reagent(tmp_path):
    shelf = {"Ethanol": {"effect": "mechanism"}}
    assert held(read(tmp_path, "TR:Ethanol,DV:A\n1,1\n", variables=["A"], reagents=shelf)[1]) == ["Ethanol"]


@pytest.mark.parametrize(
    ("heading", "blank", "cells"),
    [("ID:type", "Blank", "c"), ("ID.type", "b", "t"), ("TR:blank", 1, 0), ("TR:a:CellLine", "", 1)],
)
def test_rows_without_cells_are_left_out_and_named(tmp_path, heading, blank, cells):
    _, wells = read(tmp_path, f"{heading},TR:Ai,DA:ALL,DV:A\n{blank},0,5,1\n{cells},0,5,500\n")
    assert [well.values.item() for well in wells] == [500]
    assert notes(wells) == ["Left out 1 blank row of MD.csv, without cells."]


def test_stasnets_controls_count_whatever_their_time(tmp_path):
    _, wells = read(tmp_path, "ID:type,TR:EGF,DA:ALL,DV:A\nctrl,0,0,1\nc,0,,2\nt,1,30,3\n")
    assert (held(wells), {well.time for well in wells}) == (["", "", "EGF"], {30})


def test_what_was_read_at_other_times_is_named(tmp_path):
    text = "TR:EGF,TR:Ai,DA:A,DA:B,DV:A,DV:B\n0,0,0,0,1,1\n0,0,10,10,2,2\n0,1,10,20,3,3\n1,0,12,12,4,4\n"
    panel = at_time_point(read(tmp_path, text)[0], 10)
    assert notes(read(tmp_path, text, **panel.model_dump())[1]) == [
        "Left out 2 wells of MD.csv, read at time 0, 12, and so every well of EGF; `files.time_point` "
        "chooses the time.",
        "Left out 1 reading in the other wells of MD.csv, taken at time 20.",
    ]


def test_a_single_dose_is_not_taken_for_another(tmp_path):
    panel, wells = read(tmp_path, "TR:EGF,DV:A\n10,1\n")
    assert (panel.reagents["EGF"].dose, held(wells)) == (10, ["EGF"])
    with pytest.raises(InputError, match="'EGF@100' is not a reagent"):
        read(tmp_path, "TR:EGF,DV:A\n100,1\n", **panel.model_dump())
    shelf = {"EGF": {"effect": "mechanism", "dose": [1, 100]}}
    assert held(read(tmp_path, "TR:EGF,DV:A\n100,1\n", variables=["A"], reagents=shelf)[1]) == ["EGF@100"]


def test_one_column_may_name_the_lines(tmp_path):
    _, wells = read(tmp_path, "TR:CellLine,TR:Ai,DV:A\nWT,0,1\nWT,1,2\nKO,1,3\n")
    assert [well.block for well in wells] == ["WT", "WT", "KO"]


def test_readings_are_those_of_any_table(tmp_path):
    _, wells = read(tmp_path, "A title\nTR:EGF;DA:ALL;DV:A\n0;30;<2,5\n0,5;30;#DIV/0!\n2;30;7,25\n")
    assert held(wells) == ["", "EGF@0.5", "EGF@2"]
    assert (wells[0].bounds is not None, np.isnan(wells[1].values.item()), wells[2].values.item()) == (
        True,
        True,
        7.25,
    )


def two_files(tmp_path, lines, times=(30, 30)):
    files = [tmp_path / folder / "MD.csv" for folder in "ab"]
    for file, line, time in zip(files, lines, times, strict=True):
        file.parent.mkdir()
        file.write_text(f"TR:{line}:CellLine,ID:batch,DA:ALL,DV:A\n1,day1,{time},5\n")
    return files


def test_each_files_cell_line_is_a_block(tmp_path):
    wells = read_measurements(two_files(tmp_path, ["one", "two"]), Panel(variables=["A"])).wells
    assert [well.group for well in wells] == [("day1", "one", 30), ("day1", "two", 30)]


def test_a_sample_sheet_may_rename_a_files_cell_line(tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text("file,block\na/MD.csv,WT\nb/MD.csv,KO\n")
    wells = read_measurements(two_files(tmp_path, ["mock", "mock"]), Panel(variables=["A"]), sheet).wells
    assert [well.block for well in wells] == ["WT", "KO"]


def test_files_read_at_different_times_are_not_pooled(tmp_path):
    files = two_files(tmp_path, ["one", "one"], (30, 60))
    assert read_measurements(files, Panel(variables=["A"])).times == [30, 60]


def test_a_start_that_is_pasted_under_every_ligand_is_one_well(tmp_path):
    rows = ["1,0,0,0,1.5", "0,1,0,0,1.5", "1,0,1,0,0.5", "0,1,1,0,0.5", "1,0,0,5,4", "0,1,0,5,4"]
    panel, wells = read(tmp_path, "\n".join(["TR:EGF,TR:HGF,TR:Xi,DA:ALL,DV:A", *rows]))
    assert [reagent.is_ligand for reagent in panel.reagents.values()] == [True, True, False]
    assert list(zip(held(wells), [well.time for well in wells], strict=True)) == [
        ("", 0),
        ("Xi", 0),
        ("EGF", 5),
        ("HGF", 5),
    ]
    assert notes(wells) == ["Left out 2 rows of MD.csv at time 0, with the same readings as another."]


def test_zeros_at_time_zero_are_no_readings(tmp_path):
    panel, wells = read(tmp_path, "TR:EGF,DA:ALL,DV:A,DV:B\n0,0,0,0\n1,0,0.0,\n0,30,0,0\n1,30,2,3\n")
    assert (panel.times, [well.time for well in wells]) == ((STEADY,), [30, 30])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("TR:Ai,TR:A:Inhibitors,DV:A\n1,0,1\n", "both the reagent 'Ai'"),
        ("TR:a:CellLine,TR:b:CellLine,DV:A\n1,1,1\n", "row 2: it is marked as both 'a' and 'b'"),
        ("TR:a:CellLine,TR:Ai,DV:A\n1,0,1\n0,1,1\n", "row 3: it has no cell line"),
        ("ID:type,TR:Ai,DV:A\nc,0,9\nlysis,0,1\n", "row 3: it has no treatment, and its type is 'lysis'"),
        ("TR:Ai,TR:Ai,DV:A\n1,0,1\n", "two columns 'TR:Ai'"),
        ("TR:a:CellLine,DV:A\n1,1\n2,1\n", "row 3, column 'TR:a:CellLine': a cell line is marked with 1"),
        ("TR:Ai,DV:A\n-1,1\n", "cannot be negative"),
        ("TR:Ai,DA:ALL,DV:A\n1,5,1\n1,-5,1\n", "row 3: DV:A has a negative time"),
        ("TR:Ai,DA:ALL,DV:A\n1,5,1\n1,,1\n", "row 3: DV:A has no time"),
        ("TR:Ai,DA:B,DA:C,DV:A\n1,5,6,1\n", "time of DV:A"),
    ],
)
def test_faults_are_named(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read(tmp_path, text)


def test_only_a_midas_table_gives_a_draft(table):
    table.write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="no MIDAS table"):
        draft_panel(table)


def test_the_public_tables(public_data, tmp_path):
    files = sorted(public_data.glob("perturbation/*/MD-*.csv"))
    assert len(files) == 5
    for file in files:
        panel = drafted(file, tmp_path)
        whole = pd.read_csv(file, skipinitialspace=True)
        times, measured = whole.filter(like="DA:").iloc[:, 0], read_measurements(file, panel)
        assert not [found for found in check(measured, panel) if found.set_aside]
        rows, measured = whole[times > 0], measured.with_wells(w for w in measured.wells if w.time > 0)
        assert [well.time for well in measured.wells] == list(times[times > 0])
        np.testing.assert_allclose(measured.rows(), rows.filter(like="DV:"))
        for name in panel.reagents:
            assert [name in well.condition for well in measured.wells] == list(rows[f"TR:{name}"] == 1)


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("ID:name", "Blank 1,0,0"),
        ("ID:name", "Mean,0,0"),
        ("ID:type", "lysis buffer,0,0"),
        ("ID:name", "x,,"),
    ],
)
def test_rows_without_cells_are_no_controls(tmp_path, heading, row):
    text = f"{heading},TR:EGF,TR:PBS 1x,DA:ALL,DV:Erk\nc,0,1,10,15\nt,1,0,10,35\n{row},10,3\n"
    _, wells = read(tmp_path, text)
    assert (held(wells), [well.values[0, 0] for well in wells]) == (["", "EGF"], [15, 35])
    assert notes(wells)[0].startswith("Left out 1 blank row")


def test_times_in_an_id_column_are_not_pooled(tmp_path):
    _, wells = read(tmp_path, "ID:time,TR:EGF,DV:Erk\n5,0,15\n5,1,35\n30,1,20\n")
    assert [well.time for well in wells] == [5, 5, 30]
