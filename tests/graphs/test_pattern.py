from itertools import combinations, permutations

import numpy as np

from planner.graphs.pattern import Pattern


def colliders(dag):
    return {
        (frozenset((a, b)), child)
        for (a, child), (b, other) in combinations(dag, 2)
        if child == other and (a, b) not in dag and (b, a) not in dag
    }


def test_directed_edges_are_those_that_every_equivalent_graph_shares():
    rng = np.random.default_rng(0)
    for _ in range(300):
        dag = {arc for arc in combinations(range(5), 2) if rng.random() < 0.65}
        known = {arc for arc in sorted(dag) if rng.random() < 0.2}
        graphs = {
            frozenset((a, b) if rank[a] < rank[b] else (b, a) for a, b in dag)
            for rank in permutations(range(5))
        }
        shared = frozenset.intersection(*(g for g in graphs if known <= g and colliders(g) == colliders(dag)))
        pattern = Pattern(dag, known)
        assert (pattern.directed, pattern.open) == (shared, dag - shared)
