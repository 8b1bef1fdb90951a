import networkx as nx
import pytest

import planner
from planner.design.identifiability import settleable
from planner.records.facts import Experiment
from tests.support.every_graph import every_graph


@pytest.mark.parametrize(
    "edges", [["ab", "bc", "cd"], ["ab", "bc", "cb", "cd"], ["ac", "bc", "cd"], ["ab", "bc", "ca"]]
)
def test_the_settled_edges_and_the_best_purchase_equal_brute_force(edges):
    world, digraph = every_graph("abcd"), nx.DiGraph(list(map(tuple, edges)))
    number = sum(1 << world.edges.index((a, "->", b)) for a, b in edges)

    def proven(*extra):
        facts = world.facts(number, [Experiment(), Experiment(inhibited=("a",)), *extra], True)
        graphs = world.fitting(facts.itertuples(), True)
        return {(a, b) for a, b in edges if world.status(graphs, (a, "->", b)) == "present"}

    gains = {(v, "abundance"): proven(Experiment(intervened=(v,))) - proven() for v in "abcd"}
    gains |= {(v, "activity"): proven(Experiment(inhibited=(v,))) - proven() for v in "abcd"}
    panel = planner.Panel(variables=list("abcd"), reagents={"anti-a": {"target": "a", "effect": "activity"}})
    result = settleable(digraph, panel)
    assert (set(result.settled), set(result.open)) == (proven(), set(digraph.edges) - proven())
    assert len(result.buy.settles if result.buy else ()) == max(map(len, gains.values()))
    assert result.buy is None or set(result.buy.settles) == gains[result.buy.target, result.buy.effect]


def test_unmeasured_nodes_are_read_as_paths_and_hidden_causes():
    reagents = {
        "si-a": {"target": "a", "effect": "abundance"},
        "anti-U": {"target": "U", "effect": "activity"},
    }
    panel = planner.Panel(variables=list("abc"), unmeasured=["U"], reagents=reagents)
    chain = settleable(nx.DiGraph([("anti-U", "U"), ("a", "U"), ("U", "b")]), panel)
    assert (chain.settled, chain.open) == ((("a", "b"),), ())
    # With b <-> c, holding b no longer parts a from c, so a -> c cannot be told from a -> b -> c.
    plain = settleable(nx.DiGraph([("a", "b"), ("b", "c")]), panel)
    forked = settleable(nx.DiGraph([("a", "b"), ("b", "c"), ("U", "b"), ("U", "c")]), panel)
    assert ("b", "c") in plain.settled and ("b", "c") in forked.open
