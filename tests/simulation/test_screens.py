from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import yaml
from scipy.stats import ttest_ind

import planner
from benchmarks._screen_methods import expression, knock_down_scores
from benchmarks.screens import even_screen
from planner.errors import InputError
from planner.oracles.truth import Truth
from planner.records.network import Edge, Network
from planner.records.pair_table import PairTable
from planner.simulation import miniature
from planner.simulation.likely_labs import LikelyLabs
from planner.simulation.scoring import score
from planner.simulation.world import build_world
from planner.study.gather import gather
from planner.study.launch import run_study


def panel_of(genes, targets, wells):
    return planner.Panel.from_mapping(
        {
            "readout": "counts",
            "variables": [f"G{k}" for k in range(genes)],
            "reagents": {f"g{k}": {"target": f"G{k}", "effect": "abundance"} for k in range(targets)},
            "assay": {"cells_per_well": 20},
            "budget": {"wells": wells, "batches": 1},
        }
    )


def test_pairs_that_a_screen_does_not_list_are_scored_too():
    names = [f"G{k}" for k in range(1000)]
    graph = nx.empty_graph(names, nx.DiGraph)
    graph.add_edges_from([("G0", "G1"), ("G0", "G2"), ("G0", "G3"), ("G5", "G6")])
    absent = np.ones((1000, 1000), dtype=bool)
    absent[5] = False
    listed = [Edge("G0", "G1", "directed", "present", 1.0), Edge("G7", "G8", "directed", "present", 0.9)]
    table = replace(PairTable.blank(1000), absent=absent)
    result = score(Network.from_edges(names, listed, "joint", unlisted=table), Truth(graph))
    assert (result.errors, result.false_share, result.denied) == (4, 0.5, 0.5)
    non_edges = 1000 * 999 - 4
    assert result.ruled_out == (non_edges - 998 - 1) / non_edges


def test_a_large_screen_is_forecast_on_fewer_genes_with_as_many_wells_a_guide():
    labs = LikelyLabs.of(panel_of(1000, 250, 1000), None, None, 2000)
    world = labs.world(0, 1000)
    panel, graph = world.panel, world.truth.graph
    assert (len(panel.variables), len(panel.reagents), panel.budget.wells) == (200, 50, 200)
    assert {gene for gene in graph if graph[gene]} <= panel.targets(frozenset(panel.reagents), "abundance")


def test_a_large_fitted_network_lends_its_shares_of_regulators_and_edges():
    panel = panel_of(1000, 1000, 1000)
    edges = [Edge(f"G{k % 25}", f"G{k}", "directed", "present", 1.0) for k in range(500, 1000)]
    network = Network.from_edges(panel.variables, edges, "joint", unlisted=PairTable.blank(1000))
    graph = LikelyLabs.of(panel, network, None, 2000).world(0, 1000).truth.graph
    assert sum(bool(graph[gene]) for gene in graph) == 5 and 75 < len(graph.edges) < 130


@pytest.mark.parametrize("strategy", ["itani", "ceiling"])
def test_a_study_refuses_at_once_a_strategy_that_cannot_read_counts(strategy, tmp_path):
    with pytest.raises(InputError, match="`adaptive`, `singles` or `random`"):
        run_study(
            ["network=screen", "oracle=screen", "network.size=10", f"strategy={strategy}", f"out={tmp_path}"]
        )


def test_the_benchmarks_z_score_agrees_with_a_t_test_within_batches():
    world = build_world("screen", "screen", size=20, batch_sd=1.0)
    cells = even_screen(world)
    values, scores = expression(cells, world.panel), knock_down_scores(cells, world.panel)
    regulator = int(world.truth.links().sum(axis=1).argmax())
    knocked = cells["reagents"].str.startswith(f"X{regulator + 1}_")
    expected = ttest_ind(values[knocked], values[~knocked]).statistic
    others = np.arange(20) != regulator
    assert np.abs(expected[others]).max() > 4
    assert np.corrcoef(scores[regulator, others], expected[others])[0, 1] > 0.98
    assert np.std(scores[~world.truth.links().any(axis=1)]) == pytest.approx(1, abs=0.15)


def test_a_study_runs_on_a_panel_of_counts(tmp_path):
    panel = tmp_path / "panel.yaml"
    panel.write_text(yaml.safe_dump(panel_of(5, 5, 30).model_dump(mode="json", exclude_none=True)))
    settings = ["network=screen", "oracle=screen", "strategy=singles", "replicates=1"]
    (folder,) = run_study([*settings, f"panel={panel}", "workers=1", f"out={tmp_path / 'study'}"])
    (result,) = gather(folder).results.itertuples()
    assert (result.error, result.wells) == ("", 30) and result.correct > 0


def test_a_forecast_on_fewer_genes_is_scaled_up(monkeypatch):
    monkeypatch.setattr(miniature, "_MOST_GENES", 5)
    monkeypatch.setattr(miniature, "_FEWEST_GENES", 5)
    small, large = (planner.forecast(panel_of(5 * k, 5 * k, 20 * k), [20 * k], 2, "singles") for k in (1, 10))
    figures = ["budget", "wells", "cost", "true_edges"]
    assert np.allclose(large.table[figures], 10 * small.table[figures])
    assert "5 of the 50 genes" in " ".join(large.notes) and "scaled" not in " ".join(small.notes)
