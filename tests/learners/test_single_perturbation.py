import networkx as nx
import pytest

from planner.errors import MissingConditionsError
from planner.learners.bayesian_network import learn_bayesian_network
from planner.learners.single_perturbation import learn_single_perturbation
from planner.simulation.world import build_world
from tests.support.labs import measure

GRAPH = nx.DiGraph([("a", "b"), ("b", "c"), ("c", "a"), ("x", "b"), ("a", "y")])


@pytest.mark.parametrize(("oracle", "levels"), [("linear", None), ("linear", 3), ("discrete", None)])
def test_it_closes_a_loop_that_a_bayesian_network_cannot(oracle, levels):
    world = build_world(GRAPH, oracle, 2, targets=["a"], cells_per_well=2000, panel={"discretise": levels})
    wells = measure(world, replicates=8)
    network = learn_single_perturbation(wells, world.panel)
    found = set(network.to_networkx().edges)
    # Coarse levels leave dependence between a variable's neighbours, which shows as further edges.
    assert found >= set(GRAPH.edges) if levels else found == set(GRAPH.edges)
    assert ("cut into 3 levels" in network.notes[0]) == bool(levels)
    assert not learn_bayesian_network(wells, world.panel).loops()


def test_it_needs_a_control():
    world = build_world(GRAPH, "linear", targets=["a"])
    with pytest.raises(MissingConditionsError, match="control"):
        learn_single_perturbation(measure(world, ["anti-a"]), world.panel)
