from collections import Counter
from itertools import groupby

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.design.layout import lay_out, usable_wells
from planner.design.strategy import Proposal, Situation
from planner.records.batch import Request
from planner.records.condition import CONTROL
from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel
from planner.records.panel_sections import Assay
from planner.records.plate import SHAPES


def laid_out(counts, assay, seed=0, batches=(), wells=()):
    """The first count is the controls'."""
    requests = tuple(Request(frozenset([f"r{k}"] if k else []), n, "why") for k, n in enumerate(counts))
    situation = Situation(
        Panel(variables=["A"], assay=assay), Measurements(("A",), wells), batches, seed, None
    )
    return lay_out(Proposal(requests), situation)


assays = st.builds(
    Assay,
    plate=st.sampled_from([24, 96, 384]),
    edge_wells=st.booleans(),
    layout=st.sampled_from(["randomised", "by_hand"]),
    blocks=st.sampled_from([(), ("a", "b"), ("a", "b", "c")]),
)


@settings(max_examples=60)
@given(st.lists(st.integers(1, 20), min_size=1, max_size=12), assays, st.integers(0, 9))
def test_every_condition_is_spread_evenly_over_valid_positions(counts, assay, seed):
    wells = laid_out(counts, assay, seed).wells
    assert sorted(Counter(well.condition for well in wells).values()) == sorted(counts)
    assert len({(w.plate, w.position) for w in wells}) == len({w.sample for w in wells}) == sum(counts)
    plates = {well.plate for well in wells}
    assert len(plates) == -(-sum(counts) // usable_wells(assay))
    (rows, columns), rim = SHAPES[assay.plate], not assay.edge_wells
    for well in wells:
        assert rim <= ord(well.position[0]) - ord("A") < rows - rim
        assert rim < int(well.position[1:]) <= columns - rim
    for condition in {well.condition for well in wells}:
        for field, levels in (("plate", plates), ("block", assay.blocks or [""])):
            dealt = Counter(getattr(well, field) for well in wells if well.condition == condition)
            assert np.ptp([dealt[level] for level in levels]) <= 1


def test_the_seed_decides_positions_and_favours_none():
    layouts = [laid_out([4] * 6, Assay(plate=24), seed) for seed in range(120)]
    assert layouts[0] == laid_out([4] * 6, Assay(plate=24), 0)
    controls = [[w.position for w in batch.wells if w.condition == CONTROL] for batch in layouts]
    assert all(len({position[0] for position in positions}) == 4 for positions in controls)
    used = Counter(position for positions in controls for position in positions)
    assert len(used) == 24 and max(used.values()) < 40


def test_by_hand_replicates_are_adjacent_and_controls_apart():
    conditions = [well.condition for well in laid_out([3, 4, 4, 4, 4], Assay(layout="by_hand")).wells]
    assert [len(list(run)) for _, run in groupby(conditions)] == [1, 4, 4, 1, 4, 4, 1]


def test_ids_avoid_earlier_batches_and_the_users_own_wells():
    first = laid_out([2, 2], Assay())
    second = laid_out([2, 1], Assay(), batches=(first,), wells=(Well("B2_002", CONTROL, np.ones((1, 1))),))
    assert [well.sample for well in second.wells] == ["b2_001", "b2_003", "b2_004"]
