import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from planner import InputError
from planner.campaign.existing import read_measurements
from planner.formats.screens import h5ad, tables
from planner.records.provenance import omission_notes
from tests.support.screen_files import GENES, GUIDES, cells_table, screen_panel, write_h5ad

TABLE = cells_table([*GUIDES, "control"], ["L1", "L2"], each=12)
COUNTS = TABLE[GENES].to_numpy()
SCALED = 1e4 * COUNTS / COUNTS.sum(axis=1, keepdims=True)
# Neither in the file's order, nor next to each other there.
VARIABLES = GENES[::-2] + GENES[:1]
PANEL = screen_panel(variables=VARIABLES)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    for module in (h5ad, tables):
        monkeypatch.setattr(module, "ENTRIES_AT_ONCE", 1500)


def saved(table, path):
    table.to_parquet(path) if path.suffix == ".parquet" else table.to_csv(path)
    return path


FORMS = {
    "csr": lambda table, folder: write_h5ad(folder / "a.h5ad", table),
    "csc": lambda table, folder: write_h5ad(folder / "a.h5ad", table, sparse.csc_matrix),
    "dense": lambda table, folder: write_h5ad(folder / "a.h5ad", table, np.asarray),
    "parquet": lambda table, folder: saved(table, folder / "a.parquet"),
    "csv": lambda table, folder: saved(table, folder / "a.csv"),
    "frame": lambda table, folder: table,
    "sparse frame": lambda table, folder: table.astype({g: pd.SparseDtype(table[g].dtype, 0) for g in GENES}),
}


def with_values(values, table=TABLE):
    return table.drop(columns=GENES).join(pd.DataFrame(values, columns=GENES))


def assert_wells(measured, table=TABLE):
    expected = dict(list(table.groupby(["guide", "lane"])))
    assert len(measured) == len(expected)
    for well in measured.wells:
        own = expected["+".join(well.condition) or "control", well.lane]
        np.testing.assert_array_equal(well.values, own[VARIABLES])
        np.testing.assert_array_equal(well.library, own[GENES].sum(axis=1))
        assert well.values.dtype == np.min_scalar_type(own[VARIABLES].to_numpy().max())


def notes(measured):
    return " ".join(omission_notes(well.provenance for well in measured.wells))


@pytest.mark.parametrize("form", FORMS)
def test_each_guide_in_each_lane_is_a_well_of_narrow_counts(tmp_path, form):
    table = TABLE.copy()
    table.loc[90, "STAT1"], table.loc[50, GENES[-1]], table.loc[3, GENES[4]] = 256, 70_000, 999
    assert_wells(read_measurements(FORMS[form](table, tmp_path), PANEL), table)


@pytest.mark.parametrize(
    ("form", "scale"),
    [("csr", np.log1p), ("csc", np.positive), ("parquet", lambda values: np.log2(1 + values))],
)
def test_normalised_values_are_turned_back_into_counts(tmp_path, form, scale):
    counts = COUNTS.copy()
    counts[0] = np.resize([4, 6, 0, 9], len(GENES))
    values = scale(1e4 * counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
    measured = read_measurements(FORMS[form](with_values(values), tmp_path), PANEL)
    assert_wells(measured, with_values(counts))
    assert "turned back into counts" in notes(measured)


def test_the_totals_of_genes_that_were_cut_away_follow_from_the_scaling():
    assert_wells(read_measurements(with_values(np.log1p(SCALED))[["guide", "lane", *VARIABLES]], PANEL))


@pytest.mark.parametrize(
    "factors", [np.ones(len(TABLE)), np.random.default_rng(0).lognormal(size=len(TABLE))]
)
def test_other_factors_give_counts_but_no_totals(factors):
    table = with_values(np.log1p(COUNTS * factors[:, None]))[["guide", *VARIABLES]]
    control = read_measurements(table, PANEL).under(frozenset()).wells[0]
    np.testing.assert_array_equal(control.values, TABLE.loc[TABLE["guide"] == "control", VARIABLES])
    assert control.library is None


def test_only_genes_count_towards_a_tables_library():
    others = {"cell_id": 7, "n_genes": 9, "UMAP_1": -2.5, "mito": 0.5, "serial": range(len(TABLE))}
    table = TABLE[["guide", "lane", *VARIABLES]].assign(**others)
    assert all(well.library is None for well in read_measurements(table, PANEL).wells)
    assert_wells(read_measurements(table.assign(total_counts=COUNTS.sum(axis=1)), PANEL))
    with pytest.raises(InputError, match="row 0, column 'n_genes': it is not a total"):
        read_measurements(table, screen_panel(variables=VARIABLES, files={"obs": {"library": "n_genes"}}))


def test_other_genes_count_however_the_table_was_saved(tmp_path):
    lines = TABLE.to_csv(index=False).splitlines()
    (tmp_path / "a.csv").write_text("\n".join([*lines[:5], "  ", *lines[5:], ""]))
    assert_wells(read_measurements(tmp_path / "a.csv", PANEL))
    with pytest.raises(InputError, match="row 3, column 'NKX2-1': it is empty"):
        read_measurements(TABLE.assign(**{"NKX2-1": TABLE["NKX2-1"].drop(3)}), PANEL)
    with pytest.raises(InputError, match="nothing says which guide"):
        read_measurements(TABLE.drop(columns="guide"), PANEL)


def test_counts_of_guides_are_no_part_of_the_library_and_empty_cells_are_left_out(tmp_path):
    var = pd.DataFrame({"feature_types": ["Gene Expression"] * 38 + ["CRISPR Guide Capture"] * 2}, GENES)
    table = TABLE.copy()
    table.loc[0, GENES[:38]] = 0
    measured = read_measurements(write_h5ad(tmp_path / "a.h5ad", table, var=var), screen_panel())
    totals = np.concatenate([well.library for well in measured.wells])
    assert sorted(totals) == sorted(COUNTS[1:, :38].sum(axis=1))
    assert "1 cell of a.h5ad without any counts" in notes(measured)


@pytest.mark.parametrize(
    ("layers", "note"),
    [
        ({"umi": COUNTS}, "Read 'umi'"),
        ({"raw": COUNTS}, "Read 'raw'"),
        ({"counts": COUNTS, "spliced": COUNTS // 2}, "Read 'counts'"),
        ({"raw": np.log1p(SCALED)}, "raw of a.h5ad holds log"),
    ],
)
def test_counts_are_found_where_x_has_none(tmp_path, layers, note):
    measured = read_measurements(write_h5ad(tmp_path / "a.h5ad", TABLE, X=COUNTS - 0.3, **layers), PANEL)
    assert_wells(measured)
    assert note in notes(measured)


def test_the_panel_chooses_among_layers_of_counts(tmp_path):
    path = write_h5ad(tmp_path / "a.h5ad", TABLE, X=COUNTS**0.7, all=COUNTS, spliced=COUNTS // 2)
    with pytest.raises(InputError, match=r"a.h5ad: X, cell 'cell0', gene .* `files: \{layer: all\}`"):
        read_measurements(path, PANEL)
    assert_wells(read_measurements(path, screen_panel(variables=VARIABLES, files={"layer": "all"})))


@pytest.mark.parametrize("form", ["csc", "parquet", "csv"])
@pytest.mark.parametrize(
    ("value", "problem"), [(-1, "-1 is no count"), (2.5, "2.5 is"), (np.nan, "it is empty")]
)
def test_an_entry_that_is_no_count_is_named(tmp_path, form, value, problem):
    table = TABLE.astype({GENES[-1]: float})
    table.loc[70, GENES[-1]] = value
    place = {"csc": "cell 'cell70', gene", "parquet": "row 71, column", "csv": "row 72, column"}[form]
    with pytest.raises(InputError, match=f"{place} '{GENES[-1]}': {problem}"):
        read_measurements(FORMS[form](table, tmp_path), PANEL)


@pytest.mark.parametrize("values", [COUNTS + 0.5, np.sqrt(SCALED), np.log1p(SCALED).round(2)])
def test_values_that_were_not_scaled_counts_are_refused(values):
    with pytest.raises(InputError, match=r"is no count.*readout: continuous"):
        read_measurements(with_values(values), PANEL)


def test_a_gene_that_the_file_lacks_is_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.h5ad: it has no gene STAT2.*Did you mean 'STAT1'"):
        read_measurements(write_h5ad(tmp_path / "a.h5ad", TABLE), screen_panel(variables=[*GENES, "STAT2"]))


def test_a_copy_of_a_file_is_read_once_and_a_part_of_it_is_refused(tmp_path):
    first, copy = write_h5ad(tmp_path / "a.h5ad", TABLE), saved(TABLE[::-1], tmp_path / "b.parquet")
    assert_wells(read_measurements([first, copy], PANEL))
    with pytest.raises(InputError, match=r"some of its cells are also in .*a\.h5ad"):
        read_measurements([first, saved(TABLE[:60], copy)], PANEL)
