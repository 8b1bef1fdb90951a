import networkx as nx
import numpy as np
import pytest

from planner.learners.changes import Comparisons
from planner.records.condition import CONTROL
from planner.simulation.world import build_world
from tests.support.labs import measure


@pytest.mark.parametrize("oracle", ["linear", "discrete"])
def test_a_probe_moves_descendants_but_changes_only_children_given_parents(oracle):
    chain = nx.DiGraph([("a", "b"), ("b", "c"), ("d", "c")])
    world = build_world(chain, oracle, seed=2, targets=["a"], cells_per_well=2000)
    a, b, c, d = map(world.panel.variables.index, "abcd")
    comparisons = Comparisons(measure(world, replicates=6), [(frozenset(["anti-a"]), CONTROL)])
    changes = comparisons.changes([(a, []), (b, []), (c, []), (d, []), (c, [b, d])])
    assert list(changes.p_values[0] < 0.001) == [False, True, True, False, False]


@pytest.mark.parametrize("oracle", ["linear", "discrete"])
@pytest.mark.parametrize(("cells", "replicates"), [(1, 15), (1000, 4)])
def test_drifting_wells_raise_few_false_alarms(oracle, cells, replicates):
    p_values = []
    for seed in range(6):
        world = build_world("empty", oracle, seed, size=12, cells_per_well=cells, well_sd=0.1, batch_sd=0.2)
        wells = measure(world, replicates=replicates)
        comparisons = Comparisons(wells, [(probe, CONTROL) for probe in wells.conditions[1:]])
        p_values.append(comparisons.changes([(v, []) for v in range(12)]).p_values)
    assert 0.005 < np.mean(np.concatenate(p_values) < 0.05) < 0.1
