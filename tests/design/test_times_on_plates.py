from collections import Counter
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner import Panel, PlannerError
from planner.design.layout import lay_out, usable_wells
from planner.design.limits import check_proposal
from planner.design.strategy import Proposal, Situation
from planner.records.batch import Request
from planner.records.condition import CONTROL
from planner.records.measurements import Measurements, Well

TIMES = (0, 5, 20, 60)
DRUGS = [frozenset([f"r{k}"]) for k in range(8)]
LIGAND = frozenset(["EGF"])


def situation(replicates=1, wells=(), seed=0, **assay):
    reagents = {name: {"target": "A", "effect": "activity"} for (name,) in DRUGS}
    panel = Panel(
        variables=["A"],
        reagents=reagents | {"EGF": {"effect": "mechanism"}},
        assay={"times": TIMES} | assay,
        design={"min_replicates": replicates},
        budget={"wells": 400},
    )
    return Situation(panel, Measurements(("A",), wells), (), seed, None)


def planned(asked, **settings):
    requests = tuple(Request(held, count, "why", *time) for held, count, *time in asked)
    return lay_out(Proposal(requests), situation(**settings)).wells


def times_of(wells, held):
    return sorted(well.time for well in wells if well.condition == held)


@settings(max_examples=40)
@given(
    st.lists(st.integers(1, 14), min_size=1, max_size=9),
    st.sampled_from([24, 96]),
    st.sampled_from(["randomised", "by_hand"]),
    st.sampled_from([(), ("a", "b"), ("a", "b", "c")]),
)
def test_conditions_are_spread_evenly_and_each_time_lies_together(counts, plate, layout, blocks):
    assay = {"plate": plate, "layout": layout, "blocks": blocks}
    asked = list(zip([*DRUGS, CONTROL], counts, strict=False))
    wells = planned(asked, **assay)
    plates = {well.plate for well in wells}
    assert len(plates) == -(-sum(counts) // usable_wells(situation(**assay).panel.assay))
    assert len({(well.plate, well.position) for well in wells}) == sum(counts)
    for held, _ in asked[: len(DRUGS)]:
        for field, levels in (("time", TIMES), ("plate", plates), ("block", blocks or [""])):
            dealt = Counter(getattr(well, field) for well in wells if well.condition == held)
            assert np.ptp([dealt[level] for level in levels]) <= 1
    down_columns = sorted(wells, key=lambda well: (well.plate, well.position[1:], well.position[0]))
    runs = [key for key, _ in groupby(down_columns, lambda well: (well.plate, well.time))]
    assert runs == sorted(set(runs))


def test_single_wells_are_balanced_over_the_batch_and_crossed_with_blocks():
    wells = planned([(held, 1) for held in DRUGS], blocks=["a", "b"])
    assert len({(well.block, well.time) for well in wells}) == 8
    assert (
        len({(well.position[1:], well.time) for well in wells}) == len({w.position[1:] for w in wells}) == 4
    )


def test_stated_times_are_kept_and_controls_follow_them():
    wells = planned([(CONTROL, 2), (DRUGS[0], 2, 5), (DRUGS[0], 1, 20), (LIGAND, 1, 5)])
    assert times_of(wells, DRUGS[0]) == [5, 5, 20] and times_of(wells, CONTROL) == [5, 20]


def test_a_lone_control_goes_where_most_wells_are():
    assert times_of(planned([(CONTROL, 1), (DRUGS[0], 1, 0), (DRUGS[1], 3, 20)]), CONTROL) == [20]


def test_a_condition_goes_to_the_times_that_it_lacks():
    earlier = tuple(Well(f"s{time}", DRUGS[0], np.ones((1, 1)), time=time) for time in (5, 60))
    assert times_of(planned([(DRUGS[0], 2)], wells=earlier), DRUGS[0]) == [0, 20]


def test_a_ligand_is_not_read_before_it_has_acted():
    assert times_of(planned([(LIGAND, 6)]), LIGAND) == [5, 5, 20, 20, 60, 60]


def test_replicates_share_their_block_and_time():
    asked = [(CONTROL, 4), (DRUGS[0], 11), (DRUGS[1], 2, 5), (DRUGS[1], 2, 20)]
    wells = planned(asked, replicates=2, blocks=["a", "b"])
    assert min(Counter((well.condition, well.block, well.time) for well in wells).values()) == 2
    assert set(times_of(wells, DRUGS[0])) == set(TIMES)
    assert {well.block for well in wells if well.condition == DRUGS[1]} == {"a", "b"}


def test_a_time_that_the_panel_lacks_is_refused():
    check_proposal(situation(), Proposal((Request(DRUGS[0], 1, "why", 5),)))
    with pytest.raises(PlannerError, match=r"r0 at time 7, .* only at 0, 5, 20 and 60"):
        check_proposal(situation(), Proposal((Request(DRUGS[0], 1, "why", 7),)))
