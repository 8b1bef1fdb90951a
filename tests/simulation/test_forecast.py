import json
import math
from collections import Counter

import numpy as np
import pytest
from typer.testing import CliRunner

from planner import Campaign, InputError, Network, Panel, forecast
from planner.cli.app import app
from planner.records.network import Edge
from planner.simulation.likely_labs import plausible_truth
from planner.simulation.scoring import Score
from planner.simulation.wells_needed import WellsNeeded, wells_needed
from tests.support.campaigns import FIELDS, results_of, small_panel
from tests.support.commands import run
from tests.support.sbml import cascade_file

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
        ({}, {"network": Network.from_edges("wxyz", [], "joint")}, "has no node 'a'"),
        ({}, {"goal": 80}, "share of the edges"),
        ({}, {"network": "model.xml", "simulator": "linear"}, "its own simulator"),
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


def steps(*points):
    return [(wells, Score(errors, 10, 0, 0, 0, 0, 0, 0, 0)) for wells, errors in points]


@pytest.mark.parametrize(
    ("points", "needed"),
    [
        ([(10, 3), (40, 1)], 20),
        ([(10, 2), (40, 0)], 10),
        ([(10, 1), (20, 5), (80, 1)], 40),
        ([(10, 5), (10, 1), (40, 2), (80, 2)], 40),
        ([(10, 5), (40, 2.5)], math.inf),
        ([], math.inf),
    ],
)
def test_the_wells_needed_are_where_errors_fall_to_the_goal_for_good(points, needed):
    assert wells_needed(steps(*points), 0.8) == pytest.approx(needed)


def test_labs_that_miss_the_goal_count_as_needing_more():
    needed = WellsNeeded.over([*range(10, 90, 10), math.inf, math.inf], 0.8, 96)
    assert (needed.low, needed.typical, needed.high) == (10, 50, None)
    assert "needs 50 wells; 8 labs in 10 need 10 to more than 96" in str(needed)
    assert "more than 96 wells: 1 of 3 got" in str(WellsNeeded.over([5, math.inf, math.inf], 0.8, 96))


def test_labs_on_a_fitted_network_keep_its_edges_and_share_out_its_doubts():
    edges = [
        Edge("a", "b", "directed", "present", 0.95, sign=-1),
        Edge("b", "c", "unoriented", "present", 1.0),
        *(Edge(*pair, "directed", "unknown", 0.5) for pair in ("bc", "cb")),
        Edge("c", "d", "directed", "unknown", 0.25),
    ]
    network = Network.from_edges("abcd", edges, "joint", rest="absent")
    graphs = [plausible_truth(network, np.random.default_rng(seed)) for seed in range(400)]
    assert all(g["a"]["b"]["sign"] == -1 and g.has_edge("b", "c") != g.has_edge("c", "b") for g in graphs)
    shares = Counter(a + b for graph in graphs for a, b in graph.edges)
    assert shares == pytest.approx({"ab": 400, "bc": 200, "cb": 200, "cd": 100}, abs=30)


def test_the_command_forecasts_from_a_campaign_and_from_a_kinetic_model(tmp_path):
    options = ["--strategy", "singles", "--networks", "2", "--workers", "1", "--wells", "6", "--json"]
    campaign = Campaign.create(tmp_path / "run", small_panel(), "singles")
    assert "no edge yet" in run("forecast", "--campaign", campaign.folder, *options, code=2).err
    campaign.tell(results_of(campaign.ask()))
    answer = json.loads(run("forecast", "--campaign", campaign.folder, *options, "--goal", "0.5").out)
    assert answer["budgets"][0]["true_edges"] == 2
    assert answer["needed"]["typical"] == 6

    (tmp_path / "panel.yaml").write_text(json.dumps(FIELDS))
    model = ["--panel", tmp_path / "panel.yaml", "--sbml", cascade_file(tmp_path, ["C0 -> C: 3 * A * C0"])]
    answer = json.loads(run("forecast", *model, *options).out)
    assert answer["budgets"][0]["true_edges"] == 3
    assert "model.xml" in answer["notes"][0]
    assert "not both" in run("forecast", *model, "--campaign", campaign.folder, code=2).err
    assert "--panel" in run("forecast", code=2).err
