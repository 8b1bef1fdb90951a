from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from planner.errors import InputError, MissingConditionsError
from planner.learners.bayesian_network import learn_bayesian_network
from planner.learners.itani import learn_itani
from planner.records.panel_sections import Prior
from planner.simulation.world import build_world
from tests.support.labs import measure

PROBES = ["control", "anti-7", "anti-8", "anti-10"]
BREAKING = ["anti-7+anti-8+anti-10", "anti-7+anti-8", "anti-7+anti-10", "anti-8+anti-10"]


def arcs(network):
    return set(network.to_networkx().edges)


@pytest.fixture(scope="module")
def linear():
    world = build_world("figure4", "linear", seed=3, cells_per_well=1000)
    return world, measure(world, PROBES + BREAKING, replicates=4)


@pytest.fixture(scope="module")
def exact():
    world = build_world(
        "figure4", "discrete", 1, states=2, scheme="maxent", exact=True, cells_per_well=10**12
    )
    return world, measure(world, PROBES + BREAKING)


def test_exact_distributions_give_all_of_figure_4(exact):
    world, wells = exact
    network = learn_itani(wells, world.panel)
    assert arcs(network) == set(world.truth.graph.edges) and not network.select("unoriented")
    assert "I_C is {10, 7, 8}" in network.notes[0]


def test_the_cycle_broken_data_alone_leave_3_and_9_unoriented(exact):
    world, wells = exact
    network = learn_bayesian_network(wells.under(world.panel.condition(BREAKING[0])), world.panel)
    assert [{edge.source, edge.target} for edge in network.select("unoriented")] == [{"3", "9"}]


def test_continuous_readings_give_the_loops_with_their_signs(linear):
    world, wells = linear
    network = learn_itani(wells, world.panel, breakers=["7", "8", "10"])
    truth = set(world.truth.graph.edges)
    assert truth <= arcs(network) and all(target in "567" for _, target in arcs(network) - truth)
    control = wells.under(frozenset()).rows()
    columns = [wells.variables.index(name) for name in ("10", "12", "11")]
    signs = np.sign(np.corrcoef(control[:, columns].T)[0, 1:])
    assert [network.edge("10", child).sign for child in ("12", "11")] == list(signs)


def test_missing_conditions_are_named(linear):
    world, wells = linear
    fewer = wells.under(*map(world.panel.condition, PROBES + BREAKING[:3]))
    with pytest.raises(MissingConditionsError, match=r"conditions: anti-10\+anti-8\."):
        learn_itani(fewer, world.panel, breakers=["7", "8", "10"])
    with pytest.raises(MissingConditionsError, match="anti-10, anti-7, anti-8"):
        learn_itani(wells.under(frozenset()), world.panel)
    network = learn_itani(fewer, world.panel, breakers=["7", "8", "10"], partial=True)
    assert "anti-10+anti-8" in network.notes[1] and ("7", "13") not in arcs(network)


def test_a_larger_experiment_than_the_probes_call_for_is_used():
    world = build_world("figure4", "discrete", seed=0, cells_per_well=100)
    assert "I_C is {10, 7, 8}" not in learn_itani(measure(world, PROBES, 2), world.panel).notes[0]
    assert "I_C is {10, 7, 8}" in learn_itani(measure(world, PROBES + BREAKING, 2), world.panel).notes[0]


def test_a_breaker_without_a_reagent_is_refused(linear):
    with pytest.raises(InputError, match="breaker '9'"):
        learn_itani(linear[1], linear[0].panel, breakers=["9"])


def test_prior_knowledge_is_obeyed(linear):
    world, wells = linear
    prior = Prior(required=[("1", "14")], forbidden=[("1", "4"), ("10", "12")])
    found = arcs(learn_itani(wells, world.panel.model_copy(update={"prior": prior}), ["7", "8", "10"]))
    assert ("1", "14") in found and not found & set(prior.forbidden)


def test_missing_and_constant_readings_make_no_edges(linear):
    world, wells = linear
    rng, damaged = np.random.default_rng(0), []
    for well in wells.wells:
        values = np.where(rng.random(well.values.shape) < 0.01, np.nan, well.values)
        values[:, wells.variables.index("1")], values[:, wells.variables.index("14")] = 0.1, np.nan
        damaged.append(replace(well, values=values))
    network = learn_itani(wells.with_wells(damaged), world.panel, ["7", "8", "10"])
    assert not {"1", "14"} & {name for arc in arcs(network) for name in arc}
    assert {("9", "10"), ("10", "11")} <= arcs(network) and "readings: 14" in " ".join(network.notes)


def test_an_abundance_target_downstream_of_another_joins_and_keeps_its_parents():
    graph = nx.DiGraph([("a", "b"), ("b", "c"), ("c", "d")])
    world = build_world(graph, "linear", 0, targets=["a", "c"], abundance_share=1, cells_per_well=500)
    network = learn_itani(measure(world, replicates=6), world.panel)
    assert "I_C is {c}" in network.notes[0] and arcs(network) == set(graph.edges)
