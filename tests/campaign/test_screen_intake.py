import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from planner import Campaign, InputError
from planner.campaign.store import FILE_NAME
from planner.design.strategy import Proposal
from planner.records.batch import Request
from tests.support.screen_files import GENES, GUIDES, cells_table, screen_panel, sorted_rows, write_h5ad

FIRST, SECOND = ["control", *GUIDES], ["control", "JAK1_1"]
MODELLED = GENES[:30]


class TwoLibraries:
    method = "joint"

    def propose(self, situation):
        conditions = map(situation.panel.condition, SECOND if situation.batches else FIRST)
        return Proposal(tuple(Request(condition, 2, "A test.") for condition in conditions))


@pytest.fixture
def campaign():
    campaign = Campaign(screen_panel(), TwoLibraries())
    campaign.ask()
    return campaign


def assert_holds(campaign, *tables):
    assert sorted_rows(campaign.measurements().rows()) == sorted_rows(pd.concat(tables)[MODELLED])


def batches_of(campaign):
    return sorted({(well.lane, well.batch) for well in campaign.measurements().wells})


@pytest.mark.parametrize("lanes", [[""], ["A", "B"], ["A", "B", "C"]])
def test_a_batch_is_complete_once_every_guide_has_cells_in_whatever_lanes(campaign, lanes):
    early, late = cells_table(FIRST[:-1], lanes, each=3), cells_table(FIRST[-1:], lanes, each=17, seed=1)
    campaign.tell(early)
    assert [set(well.condition) for well in campaign.missing(campaign.pending)] == [{"JAK1_1"}] * 2
    campaign.tell(late)
    assert (campaign.pending, campaign.unplanned(), len(campaign.arrivals())) == (None, [], 4 * len(lanes))
    assert batches_of(campaign) == [(lane, "1") for lane in lanes]
    assert_holds(campaign, early, late)


def test_the_same_cells_change_nothing_even_when_the_next_batch_waits(campaign, tmp_path):
    table = cells_table(FIRST[:-1], ["A", "B", "C"])
    campaign.tell(table, close=True)
    assert len(campaign.missing(campaign.batches[0])) == 2
    second, before = campaign.ask(), campaign.arrivals()
    campaign.tell(write_h5ad(tmp_path / "renamed.h5ad", table[::-1]), close=True)
    assert (campaign.arrivals(), campaign.missing(campaign.pending)) == (before, list(second.wells))


def test_late_lanes_and_new_rounds_join_the_batch_that_planned_their_guides(campaign):
    first, late = cells_table(FIRST, ["A"]), cells_table(FIRST, ["B"], seed=1)
    second = cells_table([*SECOND * 10, "STAT1_1"], ["A"], seed=2)
    campaign.tell(first)
    batch = campaign.ask()
    campaign.tell(pd.concat([first, late]))
    assert campaign.missing(batch) == list(batch.wells)
    campaign.tell(second)
    assert (campaign.pending, campaign.unplanned()) == (None, ["table STAT1_1 A"])
    assert batches_of(campaign) == [("A", "1"), ("A", "2"), ("B", "1")]
    assert_holds(campaign, first, late, second)


def test_a_filtered_version_replaces_its_cells_only_when_told_to(campaign):
    table = cells_table(FIRST, ["A", "B"], each=20)
    campaign.tell(table)
    with pytest.raises(InputError, match="--replace"):
        campaign.tell(table[40:])
    with pytest.raises(InputError, match="grouped in other lanes"):
        campaign.tell(table.drop(columns="lane"), replace=True)
    campaign.tell(table[40:], replace=True)
    assert_holds(campaign, table[40:])


def test_wells_that_are_named_must_each_come_in_and_may_span_lanes(campaign):
    samples = [well.sample for well in campaign.pending.wells]
    table = cells_table(samples, ["A", "B"]).rename(columns={"guide": "sample"})
    campaign.tell(table[table["sample"] != samples[0]])
    assert [well.sample for well in campaign.missing(campaign.pending)] == samples[:1]
    campaign.tell(table[::-1])
    assert (campaign.pending, campaign.unplanned(), len(campaign.arrivals())) == (None, [], 16)
    assert_holds(campaign, table)


def test_an_existing_screen_is_stored_compactly_before_any_plan(tmp_path):
    table, more = cells_table(FIRST, ["A", "B"], each=50), cells_table(FIRST, ["A"], seed=1)
    table.loc[0, "STAT1"] = 300
    campaign = Campaign.create(tmp_path, screen_panel(), TwoLibraries())
    for delivery in (table, more, table):
        campaign.tell(delivery)
    opened = Campaign.open(tmp_path, TwoLibraries())
    wells = opened.measurements().wells
    assert_holds(opened, table, more)
    assert sorted(well.values.itemsize for well in wells) == [1] * 11 + [2]
    totals = np.concatenate([well.library for well in wells])
    assert sorted(totals) == sorted(pd.concat([table, more])[GENES].sum(axis=1))
    assert len(batches_of(opened)) == 3
    assert len(opened.missing(opened.ask())) == 8
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        (stored,) = connection.execute("SELECT sum(length(cells)) FROM readings").fetchone()
    assert stored < 0.7 * (len(table) + len(more)) * len(MODELLED)
