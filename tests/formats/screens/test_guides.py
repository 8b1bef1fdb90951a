from collections import Counter

import pytest

from planner import InputError
from planner.campaign.existing import read_measurements
from planner.records.condition import condition_name
from planner.records.provenance import omission_notes
from tests.support.screen_files import cells_table, screen_panel

BY_GUIDE = screen_panel(assay={"max_reagents_per_well": 2}, files={"control_labels": ["OR2J3"]})
BY_GENE = screen_panel({"STAT1": "STAT1", "koJAK": "JAK1", "NKX2-1": "NKX2-1"}, assay=None)
CONTROLS = (
    "NTC sgNTC-3 Non-Targeting non-targeting_00012 NO_SITE_47 ONE_NON-GENE_SITE_2 safe_harbour NTg5 ctrl "
    "NegCtrl10 control OR2J3_2 NTC_1|NTC_2"
)


def cells_by_condition(table, panel):
    found = Counter()
    for well in read_measurements(table, panel).wells:
        found[condition_name(well.condition)] += len(well.values)
    return found


@pytest.mark.parametrize(
    ("panel", "labels", "condition"),
    [
        (BY_GUIDE, CONTROLS, "control"),
        (BY_GUIDE, "STAT1_2 sgSTAT1-2 Stat1.2 STAT1_2;NTC_1", "STAT1_2"),
        (BY_GUIDE, "JAK1", "JAK1_1"),
        (BY_GUIDE, "STAT1_1|JAK1_1 JAK1_1,STAT1_1", "JAK1_1+STAT1_1"),
        (BY_GENE, "STAT1_1 sgSTAT1-2 STAT1.3 STAT1g4 STAT1_+_191.23-P1 STAT1_1|STAT1_2 STAT1+ctrl", "STAT1"),
        (BY_GENE, "NKX2-1 NKX2-1_2 sgNKX2-1", "NKX2-1"),
        (BY_GENE, "STAT1_JAK1 STAT1+JAK1", "STAT1+koJAK"),
    ],
)
def test_labels_are_read_as_screens_spell_them(panel, labels, condition):
    assert cells_by_condition(cells_table(labels.split(), each=1), panel) == {condition: len(labels.split())}


def test_the_gene_column_speaks_for_guides_with_arbitrary_names():
    table = cells_table(["x17", "x18", "x19"])
    table["gene"] = table["guide"].map({"x17": "STAT1", "x18": "STAT1", "x19": "non-targeting"})
    assert cells_by_condition(table, BY_GENE) == {"STAT1": 10, "control": 5}


def test_cells_that_cannot_be_used_are_counted_and_are_never_controls():
    labels = [
        "NTC",
        *["JAK1_1"] * 20,
        "",
        None,
        "unassigned",
        "STAT1_1+JAK1_1",
        "multiplet",
        "STAT1_3",
        "G1X_1",
    ]
    measured = read_measurements(cells_table(labels, each=2), screen_panel())
    assert sorted(len(well.values) for well in measured.wells) == [2, 40]
    assert omission_notes(well.provenance for well in measured.wells) == [
        "Left out 6 cells of table without a guide.",
        "Left out 4 cells of table with more guides than `assay.max_reagents_per_well`.",
        "Left out 4 cells of table whose guide is not in the panel: G1X_1 and STAT1_3.",
    ]


@pytest.mark.parametrize(
    ("labels", "complaint"),
    [
        (["STTA1_1"], "'STTA1_1' is not a reagent of the panel. Did you mean 'STAT1_1'"),
        (["non-targetng"], "Did you mean 'non-targeting'"),
        (["STAT1"], "could be any of STAT1_1 and STAT1_2"),
        (["G1X_1"] * 10, "10 cells of 30 is not in the panel: G1X_1"),
    ],
)
def test_a_slip_or_many_strange_guides_are_refused(labels, complaint):
    with pytest.raises(InputError, match=f"table: .*{complaint}"):
        read_measurements(cells_table(["JAK1_1"] * 20 + labels, each=1), BY_GUIDE)


@pytest.mark.parametrize(
    ("heading", "files"), [("gem_group", {}), ("sample", {}), ("chip", {"obs": {"lane": "chip"}})]
)
def test_lanes_are_found(heading, files):
    table = cells_table(["NTC", "JAK1_1"], [1, 2]).rename(columns={"lane": heading})
    wells = read_measurements(table, screen_panel(files=files, assay=None)).wells
    assert sorted((well.lane, len(well.condition)) for well in wells) == [
        ("1", 0),
        ("1", 1),
        ("2", 0),
        ("2", 1),
    ]


def test_a_sample_sheet_says_what_each_file_is(tmp_path):
    files = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for seed, file in enumerate(files):
        cells_table(["NTC", "JAK1_1"], ["L1"], seed=seed).to_parquet(file)
    (tmp_path / "sheet.csv").write_text("file,block\na,WT\nb,KRAS\n")
    wells = read_measurements(files, BY_GUIDE, tmp_path / "sheet.csv").wells
    assert [(well.block, well.lane) for well in wells] == [("WT", "L1")] * 2 + [("KRAS", "L1")] * 2
