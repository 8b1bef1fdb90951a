from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.records.network import Edge
from planner.report.layout import BOX_HEIGHT, lay_out
from planner.report.selection import select_edges
from tests.support.drawn_networks import pathway, present, tangle


def laid_out(network):
    return lay_out(network.variables, select_edges(network).edges)


def distance_to_box(point, box):
    return np.hypot(*np.maximum(np.abs(point - box.centre) - (box.width / 2, BOX_HEIGHT / 2), 0))


def check_geometry(layout):
    boxes = {box.name: box for box in layout.boxes}
    for a, b in combinations(layout.boxes, 2):
        across, down = np.abs(np.subtract(a.centre, b.centre))
        assert across > (a.width + b.width) / 2 or down > BOX_HEIGHT
    for box in layout.boxes:
        assert box.width / 2 <= box.centre[0] <= layout.width - box.width / 2
        assert BOX_HEIGHT / 2 <= box.centre[1] <= layout.height - BOX_HEIGHT / 2
    for route in layout.routes:
        assert distance_to_box(route.target_tip, boxes[route.edge.target]) < 6
        assert distance_to_box(route.curve[0], boxes[route.edge.source]) < 14
        assert (route.source_tip is None) == (route.edge.kind == "directed")


@settings(max_examples=30)
@given(st.integers(2, 16), st.integers(0, 1000), st.sampled_from([0.5, 1.5, 3]))
def test_only_feedback_runs_up_and_without_it_no_loop_is_left(size, seed, degree):
    network = tangle(size, seed, degree)
    layout, graph = laid_out(network), network.to_networkx()
    check_geometry(layout)
    height = {box.name: box.centre[not layout.sideways] for box in layout.boxes}
    routes = [route for route in layout.routes if route.edge.status == "present"]
    for route in routes:
        source, target = route.edge.source, route.edge.target
        assert route.on_loop == nx.has_path(graph, target, source)
        assert route.feedback == (height[target] < height[source])
    graph.remove_edges_from((route.edge.source, route.edge.target) for route in routes if route.feedback)
    assert nx.is_directed_acyclic_graph(graph)


@pytest.mark.parametrize("network", [tangle(100), tangle(100, degree=0)], ids=["linked", "no edges"])
def test_a_hundred_boxes_do_not_overlap(network):
    layout = laid_out(network)
    assert sorted(box.name for box in layout.boxes) == sorted(network.variables)
    check_geometry(layout)


def test_a_loop_starts_where_the_signal_enters():
    feedback = {
        (route.edge.source, route.edge.target) for route in laid_out(pathway()).routes if route.feedback
    }
    assert feedback == {("Erk", "Raf"), ("IRS1", "PI3K")}


def test_every_edge_of_one_pair_has_its_own_line_and_mark():
    edges = [present("a", "b"), present("b", "a"), Edge("a", "b", "confounded", "present", 0.9)]
    layout = lay_out(["a", "b"], edges)
    check_geometry(layout)
    for first, second in combinations(layout.routes, 2):
        assert np.hypot(*(first.target_tip - second.target_tip)) > 8


def test_a_fan_too_wide_to_read_is_turned_sideways():
    leaves = [f"phospho-protein {number}" for number in range(20)]
    layout = lay_out(["hub", *leaves], [present("hub", leaf) for leaf in leaves])
    check_geometry(layout)
    assert layout.sideways
    assert layout.screens < 1
