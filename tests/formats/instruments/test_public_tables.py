"""The public tables, read as `planner learn` reads them, against pandas."""

from pathlib import Path

import numpy as np
import pandas as pd

from planner import Panel
from planner.campaign.existing import checked, read_measurements
from planner.formats.tables import write_table

SACHS = Panel.from_yaml(Path(__file__).parents[3] / "examples" / "sachs" / "panel.yaml")


def read(files, panel, folder, **labels):
    write_table(
        pd.DataFrame({"file": [f.name for f in files], "reagents": "control"} | labels), folder / "s.csv"
    )
    return read_measurements(files, panel, folder / "s.csv")


def test_every_sachs_file_and_its_copied_columns(public_data, tmp_path):
    folder = public_data / "sachs"
    whole = pd.read_csv(folder / "sachs_all14.aci.csv", sep="\t")
    for pattern, expected in (("csv/*.csv", 7), ("xls/*.xls", 14)):
        files = sorted(folder.glob(pattern))
        measured = read(files, SACHS, tmp_path, sample=[file.name.split(".")[0] for file in files])
        assert len(measured) == expected
        for well in measured.wells:
            np.testing.assert_allclose(
                well.values, whole[whole["experiment"] == int(well.sample)].iloc[:, :11]
            )
    copies = [f for f in checked(measured, SACHS).findings if f.check.startswith("copied")]
    assert {(frozenset(f.samples), f.variables) for f in copies} == {
        (frozenset({"3", "7"}), ("Raf", "Mek")),
        (frozenset({"6", "11"}), ("Raf", "Mek")),
    }
    np.testing.assert_allclose(
        read([folder / "sachs_all14.aci.csv"], SACHS, tmp_path).rows(), whole.iloc[:, :11]
    )


def test_the_discretised_sachs_table(public_data, tmp_path):
    path = public_data / "sachs" / "sachs.interventional.txt"
    measured = read([path], SACHS.model_copy(update={"readout": "discrete"}), tmp_path)
    assert set(measured.states) == {("1", "2", "3")}
    np.testing.assert_array_equal(measured.rows() + 1, pd.read_csv(path, sep="\t").iloc[:, :11])


def test_dream4_loads_and_none_of_it_is_set_aside(public_data, tmp_path):
    folders = sorted(public_data.glob("dream4/*"))
    assert len(folders) == 6
    for folder in folders:
        files = [folder / f"{name}.tsv" for name in ("wildtype", "knockouts", "knockdowns")]
        whole = pd.concat((pd.read_csv(file, sep="\t") for file in files), ignore_index=True)
        shelf = {kind + g: {"target": g, "effect": "abundance"} for kind in ("ko", "kd") for g in whole}
        panel = Panel.from_mapping(
            {"variables": list(whole), "reagents": shelf, "assay": {"cells_per_well": 1}}
        )
        np.testing.assert_allclose(read(files, panel, tmp_path).rows(), whole)
        assert not checked(
            read_measurements(whole.assign(reagents=["control", *shelf]), panel), panel
        ).findings


def test_flowjo_exports_give_their_compensated_columns(public_data, tmp_path):
    for name, columns in {
        "LD1_PI+NS_B01_exp..ExtNode.csv": {"CD3": "Comp-Ax700-A :: CD3", "FSC-A": "FSC-A"},
        "Sample.csv": {"CD8-APC": "CD8-APC", "GFP": "GFP"},
    }.items():
        path = public_data / "formats" / "flowjo_csv" / name
        measured = read([path], Panel(variables=list(columns)), tmp_path, sample="one")
        np.testing.assert_allclose(measured.rows(), pd.read_csv(path)[list(columns.values())])
