import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from planner import InputError, Panel
from planner.campaign.existing import read_measurements
from planner.formats.instruments import h5ad, read_instrument
from planner.records.panel_sections import Assay
from planner.records.provenance import omission_notes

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


def test_non_targeting_guides_are_controls(tmp_path):
    path = write(tmp_path / "a.h5ad", guides=("Non-Targeting", "siNA", "siNA+NTC"))
    wells = read_measurements(path, panel(control_labels=[])).wells
    assert [set(well.condition) for well in wells] == [set(), {"siNA"}, {"siNA"}]


def test_unlabelled_cells_are_not_taken_for_controls(tmp_path):
    with pytest.raises(InputError, match="4 cells have no perturbation label"):
        read_instrument(write(tmp_path / "a.h5ad", guides=("NT", None, "siNA")), panel())


def test_in_a_pooled_screen_each_guide_in_each_lane_is_a_well(tmp_path):
    pooled = panel(obs={"reagents": "guide", "batch": "lane"}).model_copy(
        update={"assay": Assay(cells_per_well=4)}
    )
    wells = read_measurements(write(tmp_path / "a.h5ad"), pooled).wells
    assert [(well.batch, len(well.values)) for well in wells] == [("007", 4), ("b", 4), ("c", 4)]


@pytest.mark.parametrize(
    ("obs", "batches", "blocks"),
    [
        ({}, ["L1", "L1", "L2", "L2"], [""] * 4),
        ({"batch": "sample"}, ["L1", "L1", "L2", "L2"], [""] * 4),
        ({"block": "sample"}, [""] * 4, ["L1", "L1", "L2", "L2"]),
    ],
)
def test_a_sample_of_many_conditions_is_a_lane(tmp_path, obs, batches, blocks):
    labels = {"sample": np.repeat(["L1", "L2"], 6), "perturbation": ["NT", "siNA"] * 6}
    data = anndata.AnnData(COUNTS, pd.DataFrame(labels, index=list("abcdefghijkl")))
    data.write_h5ad(tmp_path / "a.h5ad")
    wells = read_measurements(tmp_path / "a.h5ad", panel(["0"], obs=obs)).wells
    assert ([well.batch for well in wells], [well.block for well in wells]) == (batches, blocks)
    assert (wells[3].sample, wells[3].condition) == ("a L2 siNA", {"siNA"})
    np.testing.assert_array_equal(wells[3].values[:, 0], COUNTS[7::2, 0])


def test_if_x_lacks_a_gene_all_come_from_raw(tmp_path):
    whole = write(tmp_path / "whole.h5ad")
    data, path = anndata.read_h5ad(whole), tmp_path / "a.h5ad"
    data.raw = data.copy()
    data = data[:, :3].copy()
    data.X = -data.X
    data.write_h5ad(path)
    measured = read_measurements(path, panel())
    np.testing.assert_array_equal(measured.rows(), COUNTS[:, [2, 0, 3]])
    assert "lacks E3; all were read from .raw" in omission_notes([measured.wells[0].provenance])[0]
    np.testing.assert_array_equal(read_instrument(path, panel(["E0"]))["E0"], -COUNTS[:, 0])
    np.testing.assert_array_equal(read_instrument(path, panel(["E0"], layer="raw"))["E0"], COUNTS[:, 0])
    with pytest.raises(InputError, match=r"lacks E3, which \.raw holds"):
        read_instrument(path, panel(layer="doubled"))
    with pytest.raises(InputError, match="its layer is raw and that of"):
        read_measurements([whole, path], panel())


def test_a_file_without_x_gives_its_only_layer(tmp_path):
    data = anndata.read_h5ad(write(tmp_path / "a.h5ad"))
    del data.X
    data.write_h5ad(tmp_path / "a.h5ad")
    np.testing.assert_array_equal(read_instrument(tmp_path / "a.h5ad", panel())["E3"], 2 * COUNTS[:, 3])


@pytest.mark.parametrize("version", ["0.6", "0.7"])
def test_the_layouts_of_old_versions(tmp_path, version):
    cells, codes, guides = [b"c%d" % k for k in range(12)], [0, 1] * 6, np.array([b"NT", b"siNA"])
    matrix, genes = sparse.csr_matrix(COUNTS), [b"E0", b"E1", b"E2", b"E3"]
    with h5py.File(tmp_path / "a.h5ad", "w") as store:
        if version == "0.6":
            store["obs"] = np.rec.fromarrays([cells, codes], names="index,guide")
            store["uns/guide_categories"] = guides
            store["X"], store["var"] = COUNTS[:, :1], np.rec.fromarrays([genes[:1]], names="index")
            store["raw.var"], group = np.rec.fromarrays([genes], names="index"), store.create_group("raw.X")
            group.attrs.update({"h5sparse_format": "csr", "h5sparse_shape": COUNTS.shape})
        else:
            for name, index, columns in (("obs", cells, ["guide"]), ("var", genes, [])):
                store[f"{name}/_index"] = np.array(index, dtype=h5py.string_dtype())
                store[name].attrs.update({"encoding-type": "dataframe", "encoding-version": "0.1.0"})
                store[name].attrs.update({"_index": "_index", "column-order": columns})
            store["obs/guide"], store["obs/__categories/guide"] = codes, guides.astype(h5py.string_dtype())
            store["obs/guide"].attrs["categories"] = store["obs/__categories/guide"].ref
            store["obs/__categories/guide"].attrs["ordered"] = False
            group = store.create_group("X")
            group.attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": (12, 4)})
        group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)
    table = read_instrument(tmp_path / "a.h5ad", panel(["E0", "E3"], obs={"reagents": "guide"}))
    np.testing.assert_array_equal(table[["E0", "E3"]], COUNTS[:, [0, 3]])
    assert list(table["reagents"]) == ["control", "siNA"] * 6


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
