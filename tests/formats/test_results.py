import numpy as np
import pandas as pd
import pytest

from planner import InputError, Panel
from planner.campaign.existing import read_measurements
from planner.records.condition import condition_name

TABLE = pd.DataFrame(
    {"reagents": ["control", "x", "Control", "X"], "a": [1, 2, 3, 4], "b": [5.0, 6, 7, None]}
)


def panel(cells=None, **fields):
    base = {"variables": {"a": ["alpha"], "b": []}, "reagents": {"x": {"effect": "mechanism"}}}
    return Panel.from_mapping(base | {"assay": {"cells_per_well": cells}} | fields)


def wells(measurements):
    return [(condition_name(well.condition), well.values[:, 0].tolist()) for well in measurements.wells]


def test_without_samples_the_panel_says_what_a_well_is():
    assert wells(read_measurements(TABLE, panel(2))) == [("control", [1, 3]), ("x", [2, 4])]
    assert [values for _, values in wells(read_measurements(TABLE, panel(1)))] == [[1], [2], [3], [4]]
    with pytest.raises(InputError, match="cells_per_well"):
        read_measurements(TABLE, panel())


@pytest.mark.parametrize(
    ("table", "cells", "message"),
    [
        (TABLE.assign(sample=["s", "s", "t", "u"]), 2, "well 's' is also at table, row 0"),
        (TABLE.assign(sample=["s", "t", "s", "t"]), 1, "rows 0 and 2: they are one well"),
        (TABLE.assign(sample=["s", "t", None, "t"]), 2, "row 2: `sample` is empty"),
        (TABLE.assign(batch=[1, 1, None, 2]), 1, "row 2: it has no `batch`"),
        (TABLE.assign(reagents=["x", "x", "y", "x"]), 1, "row 2, column 'reagents': 'y' is not a reagent"),
        (TABLE.assign(reagents=["x", "", "x", "x"]), 1, "row 1: nothing says what was in this well"),
        (TABLE.rename(columns={"b": "2-Sep"}), 1, "no column for b.*turned the name into a date"),
        (TABLE[:0], 1, "no rows"),
    ],
)
def test_unclear_wells_are_refused(table, cells, message):
    with pytest.raises(InputError, match=message):
        read_measurements(table, panel(cells))


def test_a_sheet_is_matched_by_file_name_not_order(tmp_path):
    for day, value in (("day1", 1), ("day2", 2)):
        (tmp_path / day).mkdir()
        (tmp_path / day / "well.csv").write_text(f"Alpha,B\n{value},0\n")
    (sheet := tmp_path / "sheet.csv").write_text(
        "File;Reagents;batch\nday2\\well.csv;x;007\nday1/well;control;6\n"
    )
    found = read_measurements(sorted(tmp_path.glob("*/well.csv")), panel(9), sheet)
    assert wells(found) == [("control", [1]), ("x", [2])]
    assert [well.batch for well in found.wells] == ["6", "007"]
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match=r"no row has the file 'other\.csv'"):
        read_measurements(tmp_path / "other.csv", panel(9), sheet)


def test_a_sheet_is_matched_by_plate_and_position(tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text("plate,well,reagents\n2,A01,x\n1,A01,control\n")
    table = TABLE.drop(columns="reagents").assign(plate=[1, 2, 1, 2], well="a1")
    assert wells(read_measurements(table, panel(), sheet)) == [("control", [1, 3]), ("x", [2, 4])]
    with pytest.raises(InputError, match="reagents is 'control' here but 'x'"):
        read_measurements(table.assign(reagents="x"), panel(), sheet)


def test_discrete_labels_mean_the_same_in_every_file(tmp_path):
    (tmp_path / "1.csv").write_text("reagents,a,b,weight\ncontrol,high,10,2\ncontrol,high,2.0,0.5\n")
    (tmp_path / "2.csv").write_text("reagents,a,b\nx,low,2\nx,high,\n")
    discrete = panel(2, readout="discrete")
    found = read_measurements(sorted(tmp_path.iterdir()), discrete)
    assert found.states == (("low", "high"), ("2", "10"))
    np.testing.assert_array_equal(found.rows(), [[1, 1], [1, 0], [0, 0], [1, np.nan]])
    assert found.row_weights().tolist() == [2, 0.5, 1, 1]
    (tmp_path / "3.csv").write_text("reagents,a,b\nx,Low,2\n")
    with pytest.raises(InputError, match="'Low' and 'low'"):
        read_measurements(sorted(tmp_path.iterdir()), discrete)
    with pytest.raises(InputError, match="readout: continuous"):
        read_measurements(pd.DataFrame({"reagents": "x", "a": range(30), "b": 1}), discrete)


def test_a_flowjo_export_gives_its_compensated_channels(public_data, tmp_path):
    path = public_data / "formats/flowjo_csv/LD1_PI+NS_B01_exp..ExtNode.csv"
    (sheet := tmp_path / "sheet.csv").write_text(f"file,sample,reagents\n{path.name},s,control\n")
    found = read_measurements(path, panel(variables={"Erk": ["p-ERK1_2"], "CD3": []}), sheet)
    expected = pd.read_csv(path)[["Comp-Ax488-A :: p-ERK1_2", "Comp-Ax700-A :: CD3"]]
    np.testing.assert_array_equal(found.rows(), expected)
