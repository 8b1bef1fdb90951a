import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from planner import InputError, Panel
from planner.campaign.existing import read_measurements
from planner.formats.instruments import h5ad, read_instrument
from planner.records.panel import Assay

COUNTS = np.random.default_rng(0).poisson(1.0, (12, 4)).astype(np.float32)
FILES = {"obs": {"sample": "lane", "reagents": "guide"}, "control_labels": ["NT"]}


def write(path, form=sparse.csr_matrix, guides=("nt", "siNA", "siNA+NT")):
    obs = {"lane": np.repeat(["007", "b", "c"], 4), "guide": pd.Categorical(np.repeat(guides, 4)), "Batch": 1}
    anndata.AnnData(
        form(COUNTS),
        pd.DataFrame(obs, index=list("abcdefghijkl")),
        pd.DataFrame({"symbol": ["NA", "twice", "SEPT2", "twice"]}, index=["E0", "E1", "E2", "E3"]),
        layers={"doubled": form(2 * COUNTS)},
    ).write_h5ad(path)
    return path


def panel(variables=("SEPT2", "NA", "E3"), **files):
    reagents = {"siNA": {"effect": "mechanism"}}
    return Panel.from_mapping({"variables": variables, "reagents": reagents, "files": FILES | files})


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_matrix, np.asarray])
def test_the_panels_genes_and_labels_are_read_block_by_block(tmp_path, monkeypatch, form):
    monkeypatch.setattr(h5ad, "_ENTRIES_AT_ONCE", 20)
    path = write(tmp_path / "a.h5ad", form)
    measured = read_measurements(path, panel())
    np.testing.assert_array_equal(measured.rows(), COUNTS[:, [2, 0, 3]])
    labels = [(well.sample, set(well.condition), well.batch) for well in measured.wells]
    assert labels == [("007", set(), "1"), ("b", {"siNA"}, "1"), ("c", {"siNA"}, "1")]
    np.testing.assert_array_equal(read_measurements(path, panel(layer="doubled")).rows(), 2 * measured.rows())


@pytest.mark.parametrize(
    ("asked", "complaint"),
    [
        (panel(layer="double"), "Did you mean 'doubled'"),
        (panel(obs={"reagents": "guides"}), "Did you mean 'guide'"),
        (panel(["twice"]), "2 channels are called 'twice'"),
    ],
)
def test_faults_are_named(tmp_path, asked, complaint):
    with pytest.raises(InputError, match=complaint):
        read_instrument(write(tmp_path / "a.h5ad"), asked)


def test_unlabelled_cells_are_not_taken_for_controls(tmp_path):
    with pytest.raises(InputError, match="4 cells have no perturbation label"):
        read_instrument(write(tmp_path / "a.h5ad", guides=("NT", None, "siNA")), panel())


def test_in_a_pooled_screen_each_guide_in_each_lane_is_a_well(tmp_path):
    pooled = panel(obs={"reagents": "guide", "batch": "lane"}).model_copy(
        update={"assay": Assay(cells_per_well=4)}
    )
    wells = read_measurements(write(tmp_path / "a.h5ad"), pooled).wells
    assert [(well.batch, len(well.values)) for well in wells] == [("007", 4), ("b", 4), ("c", 4)]


def test_other_files_and_oversized_ones_are_refused(tmp_path, monkeypatch):
    (tmp_path / "text.h5ad").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="not a readable h5ad"):
        read_instrument(tmp_path / "text.h5ad", panel())
    monkeypatch.setattr(h5ad, "MOST_READINGS", 35)
    with pytest.raises(InputError, match="above the limit"):
        read_instrument(write(tmp_path / "a.h5ad"), panel())


@pytest.mark.filterwarnings("ignore")
def test_the_public_file(public_data, tmp_path):
    path, genes = public_data / "formats" / "h5ad" / "10x_pbmc68k_reduced.h5ad", ["SSU72", "HES4", "CD52"]
    whole, sheet = anndata.read_h5ad(path), tmp_path / "sheet.csv"
    sheet.write_text("sample,reagents\nG1,control\nS,control\nG2M,control\n")
    wells = read_measurements(path, panel(genes, obs={"sample": "phase"}), sheet).wells
    assert len(wells) == 3
    for well in wells:
        np.testing.assert_array_equal(well.values, whole[whole.obs["phase"] == well.sample, genes].X)
