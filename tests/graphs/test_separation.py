import networkx as nx
import numpy as np
import pytest

from planner.graphs.separation import connected
from planner.sat.facts import Facts


@pytest.mark.parametrize("size", [6, 70])
def test_on_acyclic_graphs_both_separations_agree_with_networkx(size):
    rng = np.random.default_rng(size)
    graph = np.triu(rng.random((2, size, size)) < np.array([3, 1])[:, None, None] / size, 1)
    dag = nx.DiGraph(graph[0])
    dag.add_edges_from((tuple(pair), end) for pair in np.argwhere(graph[1]).tolist() for end in pair)
    graph[1] |= graph[1].T
    sets = rng.random((200, size)) < 0.15
    pairs = [rng.choice(np.flatnonzero(~given), 2, replace=False).tolist() for given in sets]
    facts = Facts.of(np.zeros((1, 2, size), bool), sets, [(0, k, x, y, 0) for k, (x, y) in enumerate(pairs)])
    apart = [
        nx.is_d_separator(dag, x, y, set(np.flatnonzero(sets[k]).tolist())) for k, (x, y) in enumerate(pairs)
    ]
    assert 0 < sum(apart) < 200
    for sigma in (False, True):
        assert (~connected(graph, facts.lanes, sigma)).tolist() == apart


def test_only_d_separation_lets_a_loop_block_its_two_inputs():
    graph = np.zeros((2, 4, 4), bool)
    graph[0, [0, 1, 2, 3], [2, 3, 3, 2]] = True
    facts = Facts.of(np.zeros((1, 2, 4), bool), np.array([[False, False, True, True]]), [(0, 0, 0, 1, 0)])
    assert [connected(graph, facts.lanes, sigma)[0] for sigma in (False, True)] == [False, True]
