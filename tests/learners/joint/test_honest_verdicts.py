"""What the default learner claims, and holds back, where the data cannot or need not say everything."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from planner.learners.joint.learn import learn_joint
from planner.records.measurements import Measurements, Well
from planner.records.network import OpenRoute
from planner.records.panel import Panel
from planner.records.panel_sections import Prior
from planner.simulation.scoring import score
from planner.simulation.world import build_world
from tests.support.labs import measure


def inhibitors(*targets):
    return {f"anti-{name}": {"target": name, "effect": "activity"} for name in targets}


def bulk_wells(names, responses, replicates=12, seed=0):
    """Log responses of each condition, read with 12% noise and unequal loading."""
    rng, wells = np.random.default_rng(seed), []
    for condition, shifts in responses.items():
        for _ in range(replicates):
            logs = np.array(shifts) + rng.normal(0, 0.12, len(names)) + rng.normal(0, 0.1)
            wells.append(Well(f"w{len(wells)}", frozenset(condition.split()), 1000 * np.exp(logs)[None]))
    return Measurements(tuple(names), tuple(wells))


@pytest.mark.parametrize("seed", range(3))
def test_a_chain_that_mimics_a_fork_is_unknown(seed):
    data = bulk_wells("abcd", {"": [0, 0, 0, 0], "anti-a": [0, -1.5, -1.2, 0]}, seed=seed)
    network = learn_joint(data, Panel.from_mapping({"variables": list("abcd"), "reagents": inhibitors("a")}))
    assert {network.edge(*edge).status for edge in ("ab", "ac", "bc", "cb")} == {"unknown"}
    assert set(network.open_routes) == {OpenRoute("anti-a", "b", -1), OpenRoute("anti-a", "c", -1)}


def test_a_response_counts_although_the_inhibited_variable_was_not_read_in_those_wells():
    responses = {"": [0, 0, 0], "anti-a": [np.nan, -2, 0], "anti-b": [0, 0, 0], "anti-c": [0, 0, 0]}
    panel = Panel.from_mapping({"variables": list("abc"), "reagents": inhibitors(*"abc")})
    network = learn_joint(bulk_wells("abc", responses), panel)
    assert [(edge.source, edge.target) for edge in network.select()] == [("a", "b")]
    assert not network.open_routes


def test_an_inhibitor_that_moves_its_own_target_is_no_evidence_of_feedback():
    responses = {
        "": [0, 0, 0],
        "anti-a": [1, -1.5, 0],
        "anti-b": [0, 0, -1.5],
        "anti-a anti-b": [1, -1.5, -1.5],
    }
    responses["anti-a"][2] = -1.0
    panel = Panel.from_mapping({"variables": list("abc"), "reagents": inhibitors(*"ab")})
    network = learn_joint(bulk_wells("abc", responses), panel)
    assert network.edge("a", "b").status == "present"
    assert not network.loops()
    assert OpenRoute("anti-a", "a", 1) in network.open_routes


def test_an_unmeasured_node_is_a_target_a_parent_a_child_and_on_a_loop():
    graph = nx.DiGraph(["ab", "bu", "uc", "ud", "cb"])
    world = build_world(graph, "flow", 1, targets=list("abucd"), unmeasured=["u"], cells_per_well=500)
    network = learn_joint(measure(world, replicates=3), world.panel)
    assert set(network.to_networkx().edges) == set(graph.edges)
    assert network.loops() == [("b", "u", "c")]
    assert network.edge("u", "d").size is None
    assert score(network, world.truth).errors == 0


@pytest.mark.parametrize("oracle", ["linear", "discrete"])
def test_a_wrongly_forbidden_edge_changes_no_verdict_elsewhere(oracle):
    world = build_world(
        nx.DiGraph(["ab", "bc", "cd", "ef"]), oracle, targets=list("abce"), cells_per_well=200
    )
    data = measure(world, replicates=3)
    free = learn_joint(data, world.panel)
    ruled = learn_joint(data, world.panel.model_copy(update={"prior": Prior(forbidden=(("b", "c"),))}))
    assert free.edge("b", "c").status == "present"
    assert ruled.edge("b", "c").status == "absent"
    assert set(ruled.to_networkx().edges) == set(free.to_networkx().edges) - {("b", "c")}
    assert any("forbids b -> c" in note for note in ruled.notes)


def test_plates_that_differ_give_no_edges():
    world, rng = build_world("empty", "bulk", size=6, cells_per_well=1), np.random.default_rng(0)
    data, gains = measure(world, replicates=12), rng.lognormal(0, 0.7, (3, 6))
    wells = [replace(w, values=w.values * gains[k % 3], plate=f"p{k % 3}") for k, w in enumerate(data.wells)]
    assert score(learn_joint(data.with_wells(wells), world.panel), world.truth).claims == 0


def test_the_last_bit_of_a_reading_changes_nothing():
    world = build_world(oracle="bulk", size=6, cells_per_well=1)
    data = measure(world, replicates=4)
    nudged = data.with_wells(replace(well, values=np.nextafter(well.values, 0)) for well in data.wells)
    first, second = (learn_joint(own, world.panel).model.best.point.vector for own in (data, nudged))
    assert np.array_equal(first, second)
