import pytest

from planner.records.times import STEADY
from planner.report.time_axis import TimeAxis


def test_even_times_keep_their_spacing():
    assert TimeAxis([0, 10, 20, 40]).at([0, 10, 40]) == pytest.approx([0, 0.25, 1])


def test_early_times_get_room_and_the_steady_state_comes_last():
    axis = TimeAxis([0, 1, 10, 1000, STEADY])
    assert [name for _, name in axis.ticks(40)] == ["0", "1", "10", "1000", "∞"]
    assert axis.at(axis.spread(3)) == pytest.approx([0, 0.425, 0.85, 1])


def test_crowded_times_are_not_all_named():
    ticks = TimeAxis(range(0, 1001, 50)).ticks(10)
    assert 3 <= len(ticks) <= 5
    assert ticks[-1] == (1, "1000")
