from collections import Counter
from itertools import combinations, count, permutations

import pytest

from planner import Campaign
from planner.design.fixed import separating_conditions
from planner.simulation.world import build_world


def shelf(reagents, most, **options):
    return build_world("empty", size=reagents, reagent_share=1.0, max_reagents_per_well=most, **options).panel


def separates(conditions, names):
    return all(any(a in c and b not in c for c in conditions) for a, b in permutations(names, 2))


@pytest.mark.parametrize(("reagents", "most"), [(3, 2), (4, 2), (5, 2), (5, 3), (6, 3), (6, 1)])
def test_separating_conditions_are_as_few_as_brute_force_finds(reagents, most):
    panel = shelf(reagents, most)
    names, conditions = list(panel.reagents), separating_conditions(panel)
    allowed = [set(c) for size in range(1, most + 1) for c in combinations(names, size)]
    fewest = next(n for n in count(1) if any(separates(c, names) for c in combinations(allowed, n)))
    assert separates(conditions, names)
    assert len(conditions) == fewest


@pytest.mark.parametrize(("reagents", "most", "fewest"), [(10, 4, 5), (20, 10, 6), (50, 8, 13), (21, 6, 7)])
def test_larger_separating_systems_meet_the_counting_bound(reagents, most, fewest):
    panel = shelf(reagents, most)
    conditions = separating_conditions(panel)
    assert separates(conditions, panel.reagents)
    assert (len(conditions), max(map(len, conditions)) <= most) == (fewest, True)


def test_singles_get_equal_shares():
    batch = Campaign(shelf(5, 3, wells=24), strategy="singles").ask()
    wells = Counter(well.condition for well in batch.wells)
    assert (len(wells), set(wells.values()), max(map(len, wells))) == (6, {4}, 1)


def test_random_combinations_use_reagents_evenly_and_follow_the_seed():
    batches = [Campaign(shelf(10, 4), strategy="random", seed=seed).ask() for seed in (1, 1, 2)]
    uses = Counter(name for well in batches[0].wells for name in well.condition)
    assert len(batches[0]) == 48
    assert len(uses) == 10
    assert max(uses.values()) - min(uses.values()) <= 1
    assert batches[0] == batches[1] != batches[2]
