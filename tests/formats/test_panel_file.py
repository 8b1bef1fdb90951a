import re

import pytest
import xlsxwriter

from planner import InputError, Panel, read_panel
from planner.formats.panel_file import panel_template

SHEETS = {
    "Variables": [["My panel"], [], ["Variable", "Spellings"], ["Ca2+"], ["SEPT2", "sept-2; S2"], ["007"]],
    "reagents": [
        ["reagent", "target", "effect", "dose", "Source well", "notes"],
        ["=SUM(A1)", "Ca2+", "activity", "1; 10", "a1", "from the freezer"],
        ["two", "SEPT2+007", "Mechanism", 2.5],
    ],
    "settings": [
        ["key", "value"],
        ["budget.wells", 96],
        ["assay.edge_wells", False],
        ["assay.blocks", "d1", "d2"],
        ["prior.required", "007 -> SEPT2"],
    ],
}


def workbook(path, sheets):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def test_a_workbook_gives_the_same_panel_as_its_keys(tmp_path):
    assert read_panel(workbook(tmp_path / "panel.xlsx", SHEETS)) == Panel.from_mapping(
        {
            "variables": {"Ca2+": [], "SEPT2": ["sept-2", "S2"], "007": []},
            "reagents": {
                "=SUM(A1)": {"target": "Ca2+", "effect": "activity", "dose": [1, 10], "source_well": "A1"},
                "two": {"target": ["SEPT2", "007"], "effect": "mechanism", "dose": 2.5},
            },
            "budget": {"wells": 96},
            "assay": {"edge_wells": False, "blocks": ["d1", "d2"]},
            "prior": {"required": [("007", "SEPT2")]},
        }
    )


@pytest.mark.parametrize(
    ("sheet", "row", "message"),
    [
        ("reagents", ["x", "SEPT3", "activity"], "sheet reagents, row 4, reagents.x.target: 'SEPT3' is not"),
        ("reagents", ["", "007", "activity"], "sheet reagents, row 4: the reagent is empty"),
        ("settings", ["budget.wells", 5], "sheet settings, row 6, budget.wells: it is given twice"),
        (
            "settings",
            ["budget.batchs", 5],
            "row 6, budget.batchs: there is no such key. Did you mean 'batches'",
        ),
        ("setings", ["key"], "Did you mean 'settings'"),
    ],
)
def test_a_workbook_fault_names_sheet_and_row(tmp_path, sheet, row, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_panel(workbook(tmp_path / "panel.xlsx", SHEETS | {sheet: [*SHEETS.get(sheet, []), row]}))


def test_the_prior_network_may_be_a_file_beside_the_panel(tmp_path):
    (tmp_path / "panel.yaml").write_text("variables: [a, b]\nprior: {network: hint.csv}")
    with pytest.raises(InputError, match=r"line 2, prior\.network: .*hint\.csv"):
        read_panel(tmp_path / "panel.yaml")
    (tmp_path / "hint.csv").write_text("source,target\nb,a\n")
    assert Panel.from_yaml(tmp_path / "panel.yaml").prior.network == (("b", "a"),)


def test_the_template_loads_as_it_is_and_with_every_option_on(tmp_path):
    path = tmp_path / "panel.yaml"
    path.write_text(panel_template())
    assert read_panel(path).budget.wells == 96
    path.write_text(re.sub(r"^( *)# ( *(?!effect|variables)\w+:)", r"\1\2", panel_template(), flags=re.M))
    panel = read_panel(path)
    assert "Go6976@10" in panel.reagents
    assert panel.design.focus == (("Erk", "Raf"),)


@pytest.mark.parametrize("unmeasured", ["Na+", "Na+; PI3K"])
def test_a_workbook_lists_unmeasured_nodes_in_its_settings(tmp_path, unmeasured):
    sheets = SHEETS | {
        "reagents": [*SHEETS["reagents"], ["ouabain", "Na+", "abundance"]],
        "settings": [*SHEETS["settings"], ["unmeasured", unmeasured]],
    }
    panel = read_panel(workbook(tmp_path / "panel.xlsx", sheets))
    assert panel.unmeasured == tuple(unmeasured.split("; "))
    assert panel.reagents["ouabain"].targets == ("Na+",)


def test_a_published_prior_network_names_unmeasured_nodes_and_ligands(public_data, tmp_path):
    (tmp_path / "network.tab").symlink_to(public_data.resolve() / "perturbation" / "ht29" / "network.tab")
    text = """
variables: [AKT, ERK, GSK3AB, IGFR, IKBA, IRS1, MEK, P70S6K]
reagents: {TGFA: {effect: mechanism}, IGF: {effect: mechanism}, MEK: {target: MEK, effect: activity}}
prior: {network: network.tab}
"""
    (tmp_path / "panel.yaml").write_text(text)
    with pytest.raises(InputError, match=r"'EGFR' is not .* `unmeasured`. The same goes for RAF and PI3K"):
        read_panel(tmp_path / "panel.yaml")
    (tmp_path / "panel.yaml").write_text(text + "unmeasured: [EGFR, RAF, PI3K]")
    panel = read_panel(tmp_path / "panel.yaml")
    assert (len(panel.prior.network), len(panel.suspected_edges)) == (18, 16)
    assert [panel.suspected_targets(name) for name in panel.reagents] == [("EGFR",), ("IGFR",), ()]


@pytest.mark.parametrize("cells", [["0; 2.5; 20"], [0, 2.5, 20]])
def test_a_workbook_lists_times_in_one_cell_or_several(tmp_path, cells):
    settings = [["key", "value", "more", "last"], ["assay.times", *cells]]
    panel = read_panel(workbook(tmp_path / "panel.xlsx", SHEETS | {"settings": settings}))
    assert panel.times == (0, 2.5, 20)
