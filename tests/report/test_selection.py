from planner.records.network import Edge, Network
from planner.report.selection import MOST_EDGES, edge_name, select_edges
from tests.support.drawn_networks import pathway, present, tangle

NAMES = [f"v{number}" for number in range(40)]
PAIRS = [(a, b) for a in NAMES for b in NAMES if a != b]


def test_an_unoriented_pair_is_one_line_and_unsupported_edges_are_counted():
    selection = select_edges(pathway())
    names = [edge_name(edge) for edge in selection.edges]
    assert [name for name in names if "p38" in name] == ["p38 — JNK"]
    assert {"Ras → PI3K", "Erk ⊣ Raf", "JNK ↔ GSK3β"} <= set(names)
    assert selection.caption == "Not drawn: 1 undecided edge with less support."


def test_thousands_of_unknown_rows_are_not_drawn():
    network = tangle(100)
    assert set(select_edges(network).edges) == {edge for edge in network.edges if edge.confidence > 0}


def test_no_part_of_a_large_tie_is_drawn():
    edges = [Edge(a, b, "directed", "unknown", 0.6 if a == "v0" and b == "v1" else 0.5) for a, b in PAIRS]
    assert select_edges(Network.from_edges(NAMES, edges, "sat")).edges == (edges[0],)


def test_a_dense_network_keeps_its_best_edges_and_says_so():
    edges = [present(a, b, confidence=1 - number / 1e4) for number, (a, b) in enumerate(PAIRS)]
    selection = select_edges(Network.from_edges(NAMES, edges, "itani"))
    assert selection.edges == tuple(edges[:MOST_EDGES])
    assert "1,060 more are present" in selection.caption
