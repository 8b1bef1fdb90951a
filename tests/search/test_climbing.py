from itertools import permutations, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner.models.discrete.score import DiscreteScore
from planner.search.climbing import first_structure
from planner.search.knowledge import Knowledge
from planner.search.moves import Move, is_acyclic
from planner.search.rivals import find_rivals
from planner.search.score import Structure
from planner.simulation.world import build_world
from tests.support.labs import measure

edge_sets = st.sets(st.sampled_from(list(permutations(range(5), 2)))).map(sorted)


@given(edge_sets, edge_sets)
def test_the_move_between_two_structures_leads_from_one_to_the_other(first, second):
    old, new = (Structure.empty(5).toggled(edges) for edges in (first, second))
    for region in Move.between(old, new).regions():
        old = region.applied(old)
    assert old == new
    assert is_acyclic(new) == nx.is_directed_acyclic_graph(nx.DiGraph(second))


@pytest.mark.parametrize("seed", range(2))
def test_the_search_reaches_the_best_of_all_graphs_on_four_variables(seed):
    graph = nx.DiGraph(["ab", "bc", "ca", "cd"] if seed % 2 else ["ab", "bc", "cb", "dc"])
    world = build_world(graph, "discrete", seed, targets=["b"], cells_per_well=40, states=2)
    data = measure(world, replicates=4)
    score = DiscreteScore(data, world.panel)
    search, best = first_structure(score, Knowledge.of(data.variables, world.panel.prior))
    best, rivals = find_rivals(search, search.escape(search.climb(best)))
    pairs = np.array(list(permutations(range(4), 2)))
    sparse = (
        pairs[list(chosen)].tolist() for chosen in product([False, True], repeat=12) if sum(chosen) <= 4
    )
    assert best.value >= max(search.fit(Structure.empty(4).toggled(edges)).value for edges in sparse) - 0.3
    for rival in rivals:
        assert rival.margin == pytest.approx(best.value - search.fit(rival.structure).value)
