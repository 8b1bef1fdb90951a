import networkx as nx

from planner.graphs.descent import direct_descent, surviving_loops

GRAPH = nx.DiGraph([("a", "b"), ("b", "a"), ("a", "x"), ("x", "a"), ("b", "y"), ("y", "c"), ("c", "d")])


def test_direct_descent_stops_at_perturbable_nodes():
    descent = direct_descent(GRAPH, {"a", "b", "c", "d"})
    assert set(descent.edges) == {("a", "a"), ("a", "b"), ("b", "a"), ("b", "c"), ("c", "d")}


def test_the_checker_names_the_loops_that_breakers_miss():
    assert surviving_loops(GRAPH, []) == [("a", "b"), ("a", "x")]
    assert surviving_loops(GRAPH, ["b"]) == [("a", "x")]
    assert surviving_loops(GRAPH, ["a"]) == []
