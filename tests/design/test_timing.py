"""The times that the default strategy chooses."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import planner
from planner.simulation.world import build_world

TIMES = [0, 2, 5, 20, 60]


@pytest.fixture(scope="module")
def campaign():
    world = build_world("cascade", "bulk", 1, size=4, cells_per_well=1, wells=96, batches=2, times=TIMES)
    design = world.panel.design.model_copy(update={"min_replicates": 2, "controls_per_batch": 10})
    campaign = planner.Campaign(world.panel.model_copy(update={"design": design}))
    campaign.tell(world.lab.run(campaign.ask()))
    return campaign


def test_wells_are_read_when_they_tell_most_and_replicates_together(campaign):
    wells = campaign.ask().wells
    assert len(wells) == 48 and {well.time for well in wells} <= set(TIMES)
    assert min(Counter((well.condition, well.time) for well in wells).values()) >= 2
    treated = Counter(well.time for well in wells if well.condition)
    assert max(treated.values()) > 1.5 * treated.total() / len(TIMES)
    assert set(treated) <= {well.time for well in wells if not well.condition}


def test_advice_names_the_time():
    world = build_world("cascade", "bulk", 2, size=5, cells_per_well=1, wells=48, batches=2, times=TIMES)
    campaign = planner.Campaign(world.panel)
    campaign.tell(world.lab.run(campaign.ask()))
    experiments = [question.experiment for question in campaign.advice().questions if question.condition]
    assert experiments and all("read at time" in experiment for experiment in experiments)


def test_a_campaign_goes_on_until_it_has_seen_a_second_time():
    keys = {"variables": ["A", "B"], "assay": {"cells_per_well": 1, "times": TIMES}, "budget": {"wells": 48}}
    campaign = planner.Campaign(planner.Panel.from_mapping(keys))
    readings = np.random.default_rng(0).lognormal(size=(32, 2))
    frame = pd.DataFrame(readings, columns=["A", "B"])
    campaign.tell(frame.assign(sample=[f"old{k}" for k in range(32)], reagents="control", time=20))
    assert len({well.time for well in campaign.ask().wells}) > 1
