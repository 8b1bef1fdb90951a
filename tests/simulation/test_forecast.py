import json

import pytest
from typer.testing import CliRunner

from planner import InputError, Panel, forecast
from planner.cli.app import app

PANEL = {
    "variables": ["a", "b", "c", "d"],
    "reagents": {name.upper(): {"target": name, "effect": "activity", "cost": 3} for name in "abc"},
    "assay": {"cells_per_well": 2},
    "budget": {"wells": 8},
}


def test_more_wells_cost_more_and_leave_fewer_errors():
    table = forecast(Panel.from_mapping(PANEL), [400, 4], 3, "singles", "linear").table
    assert list(table["budget"]) == [4, 400]
    assert list(table["cost"]) == [9, 900]
    assert table["errors"][1] < table["errors"][0] / 2


def test_a_budget_that_allows_no_batch_says_which_limit_to_relax():
    result = forecast(Panel.from_mapping(PANEL), [1], networks=2, strategy="singles")
    assert result.table["wells"].item() == result.table["correct"].item() == 0
    assert "budget.wells" in result.notes[-1]


@pytest.mark.parametrize(("cells", "instrument"), [(1, "lysates"), (200, "flow cytometer")])
def test_a_continuous_panel_meets_enzymes_and_its_instrument(cells, instrument):
    path = {"unmeasured": ["u"], "prior": {"network": ["a -> u", "u -> b"]}}
    panel = Panel.from_mapping(PANEL | path | {"assay": {"cells_per_well": cells}})
    result = forecast(panel, [1], networks=2, strategy="singles")
    assert instrument in result.notes[0]
    assert result.table["true_edges"].item() == 1


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"budget": None}, {}, "budget"),
        ({"assay": {"max_reagents_per_well": 2}}, {}, "cells_per_well"),
        ({}, {"simulator": "discrete"}, "no continuous readout"),
        ({}, {"networks": 1}, "at least 2"),
    ],
)
def test_what_cannot_be_forecast_is_refused(change, options, message):
    with pytest.raises(InputError, match=message):
        forecast(Panel.from_mapping(PANEL | change), **options)


def test_the_command_simulates_the_prior_network_and_says_what_can_be_settled(tmp_path):
    edges = [["a", "b"], ["b", "c"]]
    (tmp_path / "panel.yaml").write_text(json.dumps(PANEL | {"prior": {"network": edges}}))
    command = ["forecast", "--panel", str(tmp_path / "panel.yaml"), "--strategy", "singles"]
    command += ["--networks", "2", "--workers", "1", "--simulator", "linear"]
    answer = json.loads(CliRunner().invoke(app, [*command, "--json"], catch_exceptions=False).stdout)
    assert [(row["budget"], row["true_edges"]) for row in answer["budgets"]] == [(4, 2), (8, 2), (16, 2)]
    assert sorted(answer["settleable"]["settled"] + answer["settleable"]["open"]) == edges
    assert "prior network's 2 edges" in CliRunner().invoke(app, [*command, "--wells", "8"]).stdout
