import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from typer.testing import CliRunner

from planner import InputError, Panel
from planner.campaign.existing import read_measurements
from planner.cli.app import app
from planner.formats.screens.draft import draft_screen
from tests.support.screen_files import GENES, cells_table, write_h5ad

GUIDES = ["STAT1_1", "sgSTAT1-2", "NKX2-1.1", "IFNGR1_1", "NO_SITE_1", "NO_SITE_2", ""]


@pytest.fixture
def table():
    """G30X follows STAT1 and G35X follows IFNGR1. G36X would too, but is hardly ever seen."""
    table = cells_table(GUIDES, ["a", "b"], each=30)
    table.loc[table["guide"].str.contains("STAT1"), "G30X"] *= 5
    table.loc[table["guide"] == "IFNGR1_1", "G35X"] = 0
    table["G36X"] = 0
    table.loc[table.index[table["guide"] == "IFNGR1_1"][:15], "G36X"] = 50
    return table


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_matrix])
def test_init_drafts_a_panel_that_reads_the_file(tmp_path, table, form):
    path = write_h5ad(tmp_path / "screen.h5ad", table, form)
    done = CliRunner().invoke(app, ["init", str(tmp_path), "--from-h5ad", str(path), "--genes", "4"])
    assert "Read as controls: NO_SITE." in done.output
    panel = Panel.from_yaml(tmp_path / "panel.yaml")
    assert (sorted(panel.variables), panel.unmeasured) == (["G30X", "G35X", "NKX2-1", "STAT1"], ("IFNGR1",))
    assert {name: own.targets[0] for name, own in panel.reagents.items()} == dict(
        zip(GUIDES, ["STAT1", "STAT1", "NKX2-1", "IFNGR1"], strict=False)
    )
    measured = read_measurements(path, panel)
    assert (len(measured), sum(len(well.values) for well in measured.wells)) == (10, 360)
    assert len(read_measurements(table.rename(columns={"guide": "reagents"}), panel)) == 10


def test_genes_are_named_as_the_targets_are(tmp_path, table):
    symbols = ["STAT1", "STAT1", *GENES[2:]]
    var = pd.DataFrame({"symbol": symbols}, [f"ENSG{number}" for number in range(len(GENES))])
    table = table.rename(columns={"guide": "call"})
    path = write_h5ad(tmp_path / "a.h5ad", table, var=var, X=np.sqrt(table[GENES]), umi=table[GENES])
    with pytest.raises(InputError, match="Name it with --guides; there are call and lane"):
        draft_screen(path)
    (tmp_path / "panel.yaml").write_text(draft_screen(path, guides="call").text)
    panel = Panel.from_yaml(tmp_path / "panel.yaml")
    assert (set(panel.variables), panel.files.layer) == (set(symbols) - {"G36X"}, "umi")
    stat1 = read_measurements(path, panel).rows()[:, panel.variables.index("STAT1")]
    assert stat1.sum() == table.loc[table["call"] != "", "STAT1"].sum()


def test_more_than_can_be_modelled_is_refused(tmp_path):
    path = write_h5ad(tmp_path / "a.h5ad", cells_table([f"T{number}X_1" for number in range(2001)], each=1))
    with pytest.raises(InputError, match="from 1 to 2,000"):
        draft_screen(path, genes=2001)
    with pytest.raises(InputError, match=r"a\.h5ad: it has 2,001 targets, and the limit is 2,000"):
        draft_screen(path)
