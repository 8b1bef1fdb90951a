import multiprocessing
import os
import signal
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from planner import Campaign, InputError, PlannerError
from planner.campaign.store import FILE_NAME
from planner.records.times import STEADY
from tests.support.campaigns import SixWells, results_of, small_panel

resource = pytest.importorskip("resource", reason="these tests fork, and limit the size of files")
FORK = multiprocessing.get_context("fork")


@pytest.fixture
def started(tmp_path, monkeypatch):
    """A folder with a pending batch, and results larger than SQLite's cache, so that a write spills."""
    monkeypatch.setattr(Campaign, "findings", lambda self: ())
    campaign = Campaign.create(tmp_path, small_panel(), SixWells())
    return tmp_path, results_of(campaign.ask(), cells=20_000).astype({"sample": "category"})


def exit_codes(*jobs):
    processes = [FORK.Process(target=job) for job in jobs]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def assert_holds(folder, results):
    campaign = Campaign.open(folder)
    before = campaign.arrivals()
    campaign.tell(results)
    assert len(before) == 6
    assert campaign.arrivals() == before


def test_a_kill_at_any_statement_leaves_the_old_state_or_the_new(started):
    folder, results = started
    size, torn = (folder / FILE_NAME).stat().st_size, 0

    def add_until(fatal):
        connect, writes = sqlite3.connect, count()

        def trace(statement):
            if statement.startswith("INSERT") and next(writes) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)

        def traced(*arguments, **options):
            connection = connect(*arguments, **options)
            connection.set_trace_callback(trace)
            return connection

        sqlite3.connect = traced
        Campaign.open(folder).tell(results)

    for fatal in range(12):
        assert exit_codes(lambda fatal=fatal: add_until(fatal)) == [-signal.SIGKILL]
        torn += (folder / FILE_NAME).stat().st_size > size
        assert Campaign.open(folder).arrivals() == {}
    assert torn, "no kill came after the file was changed"
    assert exit_codes(lambda: add_until(12)) == [0]
    assert_holds(folder, results)


@pytest.mark.parametrize("room", [0, 100_000, 2_700_000])
def test_a_full_disk_changes_nothing(started, room):
    folder, results = started

    def add():
        campaign = Campaign.open(folder)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        with pytest.raises(PlannerError, match="Nothing was changed"):
            campaign.tell(results)
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert campaign.arrivals() == {}
        campaign.tell(results)

    assert exit_codes(add) == [0]
    assert_holds(folder, results)


def test_adds_at_once_take_turns(started):
    folder, results = started
    barrier = FORK.Barrier(3)

    def add(rows):
        campaign = Campaign.open(folder)
        barrier.wait()
        campaign.tell(rows)

    parts = (results[:60_000], results[60_000:], results)
    assert exit_codes(*(lambda rows=rows: add(rows) for rows in parts)) == [0, 0, 0]
    assert_holds(folder, results)
    assert sorted(Campaign.open(folder).arrivals().values()) == list(range(3, 9))


def test_a_plan_made_while_results_came_in_is_made_again(tmp_path):
    seen = []

    class Interrupted(SixWells):
        def propose(self, situation):
            seen.append(situation.panel.design.veto)
            Campaign.open(tmp_path).update_panel(small_panel(design={"veto": "iA"}))
            return super().propose(situation)

    batch = Campaign.create(tmp_path, small_panel(), Interrupted()).ask()
    assert len(seen) == 2
    assert all("iA" not in well.condition for well in batch.wells)


def test_folders_that_hold_no_usable_campaign_say_why(tmp_path):
    with pytest.raises(InputError, match="no campaign here"):
        Campaign.open(tmp_path)
    Campaign.create(tmp_path, small_panel())
    with pytest.raises(InputError, match="holds a campaign already"):
        Campaign.create(tmp_path, small_panel())
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        connection.execute("PRAGMA user_version = 4")
    with pytest.raises(InputError, match="newer format 4"):
        Campaign.open(tmp_path)
    (tmp_path / FILE_NAME).write_text("not a database, but long enough to be taken for one" * 9)
    with pytest.raises(InputError, match="Restore the folder"):
        Campaign.open(tmp_path)


def stored_format(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def open_archived(version, folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
        connection.executescript((Path(__file__).parent / f"archive/format-{version}.sql").read_text("utf-8"))
    return Campaign.open(folder)


def test_the_archived_store_of_format_1_opens_and_goes_on(tmp_path):
    campaign = open_archived(1, tmp_path)
    assert (campaign.strategy_name, campaign.seed, campaign.panel.budget.wells) == ("singles", 7, 12)
    assert [amendment.action for amendment in campaign.record()] == ["exclude", "correct", "restore"]
    assert [well.sample for well in campaign.missing(campaign.batches[0])] == ["b1_003"]
    measurements = campaign.measurements()
    (well,) = measurements.wells
    assert (well.sample, well.condition, well.weights.tolist()) == ("b1_002", {"iA", "siB"}, [30, 10])
    assert measurements.states == (("low", "high"), ("0", "1"), ("0", "1"))
    np.testing.assert_array_equal(well.values, [[1, 0, 1], [0, 1, 0]])
    assert stored_format(tmp_path) == 1
    campaign.exclude("b1_002", "a later thought")
    assert stored_format(tmp_path) == 3
    assert len(Campaign.open(tmp_path).measurements()) == 0
    campaign.restore("b1_002", "a third thought")
    np.testing.assert_array_equal(Campaign.open(tmp_path).measurements().rows(), well.values)


def test_the_archived_store_of_format_2_opens_and_takes_on_times(tmp_path):
    campaign = open_archived(2, tmp_path)
    assert {well.time for well in campaign.pending.wells} == {STEADY}
    np.testing.assert_array_equal(campaign.measurements().rows(), [[1.5, 2.5, 4.5], [np.nan, 3.5, 5.5]])
    assert stored_format(tmp_path) == 2
    campaign.update_panel(small_panel(assay={"cells_per_well": 1, "times": [0, 5]}))
    campaign.tell(pd.DataFrame([{"sample": "x", "reagents": "iA", "time": 5, "A": 7, "B": 8, "C": 9}]))
    wells = Campaign.open(tmp_path).measurements().wells
    assert [(well.time, well.censored.any()) for well in wells] == [
        (STEADY, False),
        (STEADY, True),
        (5, False),
    ]
    assert stored_format(tmp_path) == 3


def test_the_archived_store_of_format_3_holds_counts_and_knows_them_again(tmp_path):
    campaign = open_archived(3, tmp_path)
    wells = sorted(campaign.measurements().wells, key=lambda well: len(well.condition))
    assert [(w.lane, w.values.dtype, w.values.tolist(), w.library.tolist()) for w in wells] == [
        ("L1", np.uint16, [[7, 1], [300, 2]], [50, 400]),
        ("L1", np.uint8, [[0, 3]], [9]),
    ]
    before = campaign.arrivals()
    campaign.tell(
        pd.DataFrame({"guide": ["A_1", "NT", "NT"], "lane": "L1", "A": [0, 300, 7], "B": [3, 2, 1]})
    )
    assert (campaign.pending, campaign.arrivals()) == (None, before)
