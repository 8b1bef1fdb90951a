"""Tables as instruments and people save them give the wells of the clean table."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest

from planner import InputError, Panel
from planner.campaign.existing import read_measurements
from planner.formats.graph_files import read_graph
from planner.records.condition import condition_name
from planner.records.provenance import omission_notes

FIELDS = {
    "variables": ["Raf", "Mek", "Erk"],
    "reagents": {
        "RAFi": {"target": "Raf", "effect": "activity", "dose": [0.3, 1.0]},
        "EGF": {"effect": "mechanism", "dose": 10},
    },
    "assay": {"cells_per_well": 1},
}
PANEL = Panel.from_mapping(FIELDS)
HEADER, ROWS = "sample,reagents,Raf,Mek,Erk\n", "s1,control,1.5,2,3\ns2,RAFi@1.0,4,5,6\n"
CLEAN = HEADER + ROWS
WELLS = [("control", [1.5, 2, 3]), ("RAFi@1.0", [4, 5, 6])]
LONG = "sample,reagents,Analyte,MFI,beads\n" + "".join(
    f"s{k},{reagents},{name},{value},50\n"
    for k, (reagents, values) in enumerate(WELLS)
    for name, value in zip(PANEL.variables, values, strict=True)
)


@pytest.fixture
def read(tmp_path):
    def read(content, sheet=None, panel=PANEL, suffix=".csv"):
        path = tmp_path / f"t{suffix}"
        if suffix == ".xlsx":
            rows = pd.Series(content.splitlines()).str.split(",", expand=True)
            rows.to_excel(path, header=False, index=False)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if sheet:
            (tmp_path / "sheet.csv").write_text(sheet)
        return read_measurements(path, panel, sheet and tmp_path / "sheet.csv")

    return read


def wells(measurements):
    return [(condition_name(well.condition), well.values[0].tolist()) for well in measurements.wells]


def notes(measurements):
    return omission_notes(well.provenance for well in measurements.wells)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN + "Exported by Ana, 3 May 2024, on reader 2, firmware 7, lab 3, room 12",
        CLEAN + "\nOperator:,Ana\nGain:,,55\n# checked\nEND\n",
        CLEAN + "Mean,,2.75,3.5,4.5\nSD,,1.8,2.1,2.1\n%CV,,64,61,47\nn,,2,2,2\n",
        CLEAN.replace("s2", "control mean,control,1.5,2,3\ncontrol_SD,control,0,0,0\ns2"),
        HEADER + "Blank 1,,0.1,0,0\n" + ROWS + "s3,Lysis buffer,0.2,0,0\nStd1,,900,900,900\n",
        HEADER + ",,pg/mL,pg/mL,(MFI)\n" + ROWS,
        "Run 7\nsample,reagents,Raf (MFI),Mek [pg/mL],Erk_MFI,Raf (CV)\n" + ROWS.replace("\n", ",9\n"),
        "Well ID,reagents,Raf,Mek,Erk,Type\nA1,control,1.5,2,3,X\nA2,RAFi@1,4,5,6,X\nA3,,0,0,0,Blank\n",
        "Well,Sample,reagents,Raf,Mek,Erk\nA1,Unknown,control,1.5,2,3\nA2,Unknown,rafi (1 µM),4,5,6\n",
        ",reagents,Raf,Mek,Erk\n1,control,1.5,2,3\n2,RAFi 1uM,4,5,6\nMean,,2.75,3.5,4.5\nSD,,2,2,2\n",
        "No,Treatment,Raf,Mek,Erk\n1,DMSO,1.5,2,3\n2,Lysis buffer,0,0,0\n3,RAFi 1 uM,4,5,6\n",
        LONG,
        CLEAN + "Blank (lysis buffer),control,0,0,0\nblank_A1,control,0,0,0\nno lysate,control,0,0,0\n",
        "Type,reagents,Raf,Mek,Erk\nB,,0,0,0\nS1,,900,900,900\nX1,control,1.5,2,3\nX2,RAFi@1,4,5,6\n",
        "Well,Sample,reagents,Target,Cq\nA1,c,control,Raf,1.5\nA2,c,control,Mek,2\nA3,c,control,Erk,3\n"
        "B1,r,RAFi@1,Raf,4\nB2,r,RAFi@1,Mek,5\nB3,r,RAFi@1,Erk,6\n",
        LONG.replace("1.0,Mek", "1,MEK") + "s1,RAFi@1,Akt,text,50\nBlank,,Raf,0,50\nBlank,,Raf,0,50\n",
    ],
)
def test_the_wells_are_those_of_the_clean_table(read, content, suffix):
    assert wells(read(content, suffix=suffix)) == WELLS


def test_windows_csv_keeps_its_accents(read):
    content = "sample,reagents,Raf,Mek,Erk,block\r\nµ1,control,1,2,3,Müller\r\n"
    for encoding in ("cp1252", "utf-8"):
        (well,) = read(content.encode(encoding)).wells
        assert (well.sample, well.block) == ("µ1", "Müller")


def test_rows_with_readings_are_not_left_out_unsaid(read):
    assert notes(read(CLEAN + "Blank,,0,0,0\nMean,,1,1,1\nSD,,1,1,1\n")) == [
        "Left out 1 row of t.csv for blanks or standards.",
        "Left out 2 rows of t.csv for summaries such as Mean or SD.",
    ]
    assert notes(read(LONG.replace("1.0,Mek", "1.0,Mke"))) == [
        "Left out 1 row of t.csv for what the panel does not list: Mke."
    ]


def test_wells_with_the_names_of_other_rows_stay(read):
    assert wells(read(CLEAN.replace("s1", "Max").replace("s2", "SD"))) == WELLS
    assert wells(read("what,reagents,Raf,Mek,Erk\nMedian,control,1.5,2,3\nMedian,RAFi@1,4,5,6\n")) == WELLS
    listed = Panel.from_mapping(FIELDS | {"reagents": {"Blank": {"effect": "mechanism"}}})
    assert wells(read(HEADER + "s1,Blank,1,2,3\n", panel=listed)) == [("Blank", [1, 2, 3])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("RAFi@1.0", "RAFi@10"), "'RAFi@10' is not a reagent"),
        (CLEAN.replace("RAFi@1.0", "RAFi 1"), "'RAFi 1' is not a reagent"),
        (CLEAN.replace("RAFi@1.0", "EGF 100 ng/mL"), "is not a reagent"),
        (HEADER + "s1,RAFi 1uM,1,2,3\ns2,RAFi 1nM,1,2,3\n", r"row 3.*another unit"),
        ("reagents,Raf (MFI),Raf (pg/mL),Mek,Erk\ncontrol,1,2,3,4\n", "could both be 'Raf'"),
        ("reagents,Raf (SD),Mek,Erk\ncontrol,1,2,3\n", "no column for Raf"),
        ("Treatment,Ligand,Raf,Mek,Erk\nDMSO,EGF,1,2,3\nDMSO,none,1,2,3\n", "nothing says what was in"),
        ("Treatment,Dose,Raf,Mek,Erk\nEGF,1,1,2,3\nEGF,10,1,2,3\n", "nothing says what was in"),
        (CLEAN.replace("control", "NTC"), "'NTC' is not a reagent"),
        (HEADER + "Blank,,0,0,0\n", "No well remains"),
        (CLEAN + "s3,control,high,low,high\n", "row 4, column 'Raf'"),
        (LONG + "s0,control,Mek,7,50\n", "rows 3 and 8: both give Mek of one well"),
        (LONG.replace("beads", "Conc"), "could be in MFI and Conc"),
        (LONG.replace("1.0,Erk,6", "1.0,Erk,six"), "row 7, column 'MFI': 'six'"),
        (LONG.replace("Erk", "Akt"), "no row has Erk in column 'Analyte'"),
        (
            "plate,well,reagents,Raf,Mek,Erk\n"
            + "1,A1,EGF,1,2,3\n,A2,EGF,1,2,3\n2,A3,EGF,1,2,3\n,A4,EGF,1,2,3\n",
            "every row",
        ),
    ],
)
def test_what_could_mean_something_else_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("written", ["RAFi@0.30+EGF@10", "egf 10 ng/mL + RAFi @ .3", "EGF+RAFi_0,3uM"])
def test_a_dose_is_known_by_its_value(written):
    assert PANEL.condition(written) == {"EGF", "RAFi@0.3"}


def test_a_long_table_of_cells_is_joined_by_their_numbers():
    wide = pd.DataFrame({"sample": "s", "reagents": "control", "cell": [1, 2], "Raf": [1, 2], "Mek": [3, 4]})
    long = wide.assign(Erk=[5, "<0.5"]).melt(["sample", "reagents", "cell"]).iloc[[0, 3, 1, 5, 2, 4]]
    (well,) = read_measurements(long, Panel.from_mapping(FIELDS | {"assay": {}})).wells
    np.testing.assert_array_equal(well.values, [[1, 3, 5], [2, 4, np.nan]])
    assert well.bounds[1, 2].tolist() == [-np.inf, 0.5]


def test_a_data_frame_is_read_like_a_file():
    frame = pd.read_csv(StringIO(CLEAN + "Blank,,<LOD,0,0\nMean,,1,1,1\n"))
    assert wells(read_measurements(frame, PANEL)) == WELLS


@pytest.mark.parametrize(
    "sheet",
    [
        "drug,ligand,reagents\nRAF,BSA,RAFi@1\nDMSO,BSA,control\n,,blank\n",
        "Sample_number,reagents\n2,RAFi@1\n1,control\n3,Lysis buffer\n",
        "file,sample,reagents\nt.csv,2,RAFi@1\nt.csv,1,control\nt.csv,3,blank\n",
    ],
)
def test_a_sheet_is_joined_by_the_columns_that_it_shares(read, sheet):
    data = "Sample_number,drug,ligand,Raf,Mek,Erk\n1,DMSO,BSA,1.5,2,3\n2,RAF,BSA,4,5,6\n3,,,0,0,0\n"
    assert wells(found := read(data, sheet)) == WELLS
    assert notes(found) == ["Left out 1 well that the sample sheet calls blank or standard."]
    with pytest.raises(InputError, match="nothing ties its rows"):
        read(data, "compound,reagents\nDMSO,control\n")


def test_a_sheet_overrules_an_instruments_names_and_no_planned_ids(read):
    data = "Well,Sample,Raf,Mek,Erk\nA1,Unknown1,1.5,2,3\nA2,Unknown2,4,5,6\n"
    sheet = "sample,position,reagents\nb1_002,A02,RAFi@1\nb1_001,A01,control\n"
    assert [well.sample for well in read(data, sheet).wells] == ["b1_001", "b1_002"]
    with pytest.raises(InputError, match=r"no row describes .* 'b2_001'"):
        read(data.replace("Unknown", "b2_00"), sheet)


def test_a_plate_is_one_however_it_is_written(read):
    rows = "".join(
        f"{plate},A{k + 1},control,1,2,{k}\n" for k, plate in enumerate(["1", "01", "1.0", "P2", "p2"])
    )
    found = read("Plate ID,well,reagents,Raf,Mek,Erk\n" + rows)
    assert [well.plate for well in found.wells] == ["1", "1", "1", "P2", "P2"]


def test_an_edge_table_may_have_a_footer_and_windows_accents(tmp_path):
    (path := tmp_path / "g.csv").write_bytes("source,target\nRaf,Mék\n\nDrawn by Ana\n".encode("cp1252"))
    assert list(read_graph(path).edges) == [("Raf", "Mék")]
    path.write_text("source,target,a,b,c,d\nRaf,Mek,1,2,3,4\n\nErk,Raf\n")
    assert len(read_graph(path).edges) == 2
    path.write_text("source,target\nRaf,M\u00e9k\nMe\u0301k,Raf\n", "utf-8")
    assert len(read_graph(path)) == 2


def test_the_ht29_table_needs_only_a_sheet(public_data, tmp_path):
    drugs = {"DMSO": "", "Medium": "", "MEK": "MEKi", "PI3K": "PI3Ki", "GSK3AB": "GSK3i"}
    ligands = {"BSA": "", "IGF": "IGF", "TGFA": "TGFA"}
    rows = (
        f"{ligand},{drug},{'+'.join(filter(None, (a, b))) or 'control'}\n"
        for ligand, a in ligands.items()
        for drug, b in drugs.items()
    )
    (sheet := tmp_path / "sheet.csv").write_text("stimulator,inhibitor,reagents\n" + "".join(rows))
    shelf = {name: {"effect": "mechanism"} for name in (*drugs.values(), *ligands.values()) if name}
    panel = Panel.from_mapping(FIELDS | {"variables": ["AKT", "ERK"], "reagents": shelf})
    found = read_measurements(public_data / "perturbation/ht29/msb201329_ht29.tab", panel, sheet)
    assert (len(found), len(found.under(frozenset()))) == (18, 4)
    assert wells(found)[8] == ("IGF+MEKi", [9814, 176])


def test_a_luminex_export_is_read_by_its_medians_and_locations(read):
    section = 'DataType:,{}\nLocation,Sample,Raf,Mek,Erk\n"1(1,A1)",Unknown1,{}\n"2(1,B1)",Unknown2,{}\n\n'
    text = section.format("Median", "1.5,2,3", "4,5,6") + section.format("Count", "50,50,50", "51,51,51")
    assert wells(read("Program,xPONENT\n\n" + text, "Well,reagents\nB1,RAFi@1\nA1,control\n")) == WELLS


@pytest.mark.parametrize(
    ("cell", "bounds"),
    [("<3.2 pg/mL", [-np.inf, 3.2]), ("<0.64↓", [-np.inf, 0.64]), ("#Sat", [np.nan, np.inf])],
)
def test_limits_as_instruments_write_them(read, cell, bounds):
    well = read(CLEAN + f"s3,control,{cell},2.5*,no data\n").wells[-1]
    np.testing.assert_array_equal(well.values[0], [np.nan, 2.5, np.nan])
    np.testing.assert_array_equal(well.bounds[0, 0], bounds)


def test_a_row_cut_off_among_its_labels_is_no_footer(read):
    with pytest.raises(InputError, match=r"row 4.*cut off"):
        read(CLEAN + "other,RAF")


def test_whole_numbers_do_not_settle_a_later_ambiguous_one(read):
    table = HEADER + "".join(f"s{k},control,{k},{k + 1},{k + 2}\n" for k in range(250))
    with pytest.raises(InputError, match=r"row 252.*decimals or thousands"):
        read(table + "last,control,1.200,5,6\n")
    assert wells(read(table + "last,control,1.200,0.5,6\n"))[-1] == ("control", [1.2, 0.5, 6])
