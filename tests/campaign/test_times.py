import pandas as pd
import pytest

from planner import Campaign, InputError
from planner.records.times import STEADY
from tests.support.campaigns import FIELDS, SixWells, results_of, small_panel


def timed_panel(times=(0, 2.5, 20)):
    return small_panel(assay=FIELDS["assay"] | {"times": times})


def with_times(batch):
    return results_of(batch).merge(batch.to_frame()[["sample", "time"]])


def extra_well(batch, **labels):
    return results_of(batch, seed=1)[:40].assign(sample="extra", reagents="iA", **labels)


def recorded(campaign):
    return {well.sample: well.time for well in campaign.measurements().wells}


@pytest.mark.parametrize("results", [results_of, with_times])
def test_wells_keep_their_planned_times_on_disk(tmp_path, results):
    batch = Campaign.create(tmp_path, timed_panel(), SixWells()).ask()
    assert Campaign.open(tmp_path).pending == batch
    Campaign.open(tmp_path).tell(results(batch))
    planned = {well.sample: well.time for well in batch.wells}
    assert recorded(Campaign.open(tmp_path)) == planned
    assert STEADY not in planned.values()


@pytest.mark.parametrize(
    ("time", "complaint"), [(7, "was planned for time"), (-1, "is negative"), (None, "has no `time`")]
)
def test_one_row_with_a_wrong_time_is_named_and_nothing_is_added(time, complaint):
    campaign = Campaign(timed_panel(), SixWells())
    table = with_times(campaign.ask()).astype({"time": float})
    table.loc[45, "time"] = time
    with pytest.raises(InputError, match=f"row 45.*{complaint}"):
        campaign.tell(table)
    assert not campaign.arrivals()


def test_an_unplanned_well_needs_one_of_the_panels_times_and_replace_to_change_it():
    campaign = Campaign(timed_panel(), SixWells())
    batch = campaign.ask()
    with pytest.raises(InputError, match=r"needs a `time`. Give one of 0, 2.5 and 20"):
        campaign.tell(extra_well(batch))
    with pytest.raises(InputError, match="time 1 h is not among the panel's"):
        campaign.tell(extra_well(batch, time="1 h"))
    campaign.tell(extra_well(batch, time=20))
    before = campaign.arrivals()
    campaign.tell(extra_well(batch, time="20.0"))
    assert campaign.arrivals() == before
    with pytest.raises(InputError, match="--replace"):
        campaign.tell(extra_well(batch, time=2.5))
    campaign.tell(extra_well(batch, time=2.5), replace=True)
    assert recorded(campaign) == {"extra": 2.5}


def test_a_table_without_ids_that_comes_again_with_other_times_is_no_new_table(tmp_path):
    campaign = Campaign(small_panel(assay={"cells_per_well": 1, "times": [5, 20]}), SixWells())
    table = results_of(campaign.ask(), cells=1).drop(columns="sample").assign(reagents="iA")
    table.assign(time=5).to_csv(tmp_path / "first.csv", index=False)
    table.assign(time=20).to_csv(tmp_path / "second.csv", index=False)
    campaign.tell(tmp_path / "first.csv")
    with pytest.raises(InputError, match="--replace"):
        campaign.tell(tmp_path / "second.csv")


def test_a_campaign_without_times_takes_one_end_point_and_refuses_several():
    campaign = Campaign(small_panel(), SixWells())
    table = results_of(campaign.ask()).assign(Time=30)
    with pytest.raises(InputError, match=r"row 40: its time is 60 .* the panel has no times"):
        campaign.tell(table.assign(Time=[30] * 40 + [60] * 200))
    campaign.tell(table)
    assert set(recorded(campaign).values()) == {STEADY}


def test_a_campaign_may_take_on_times_and_change_them(tmp_path):
    campaign = Campaign.create(tmp_path, small_panel(), SixWells())
    first = campaign.ask()
    campaign.update_panel(timed_panel())
    stated = results_of(first).assign(time=[20] * 40 + [STEADY] * 200)
    campaign.tell(stated)
    second = campaign.ask()
    campaign.update_panel(timed_panel([60]))
    campaign.tell(pd.concat([stated, with_times(second)], ignore_index=True))
    expected = {well.sample: well.time for well in (*first.wells, *second.wells)}
    assert recorded(Campaign.open(tmp_path)) == expected | {first.wells[0].sample: 20}
    assert {well.time for well in campaign.ask().wells} == {60}
