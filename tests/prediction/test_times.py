from dataclasses import replace

import numpy as np
import pytest

from planner import InputError
from planner.prediction.adding_up import added_up
from planner.prediction.checking import accuracy, unexplained_readings
from planner.prediction.curves import fitted_curves
from planner.prediction.seen import Seen
from planner.records.measurements import Measurements
from planner.records.times import STEADY
from tests.support.arithmetic import Arithmetic, bulk_wells, shelf_panel

PANEL = shelf_panel("ab")
TERMS = {"at 5": [1, 0], "a+at 5": [-3, 0], "b+at 20": [-1, 2]}


def at(time, rows, batch="1"):
    return tuple(replace(w, time=time, sample=f"{w.sample}@{time}") for w in bulk_wells(rows, batch=batch))


def measured(wells):
    return Measurements(PANEL.variables, tuple(wells))


def network(wells):
    return Arithmetic(PANEL, TERMS, measured(wells)).network()


EARLY = at(5, [("", 1, 0), ("a", -2, 0), ("b", 1, 0)])
COURSE = EARLY + at(20, [("", 0, 0), ("b", -1, 2)])


def test_a_course_is_predicted_at_each_time_or_at_one():
    every = network(COURSE).predict("a")
    assert list(zip(every["time"], every["expected"], strict=True)) == [(5, -2), (5, 0), (20, 0), (20, 0)]
    assert network(COURSE).predict("a", time="5").equals(every[:2])
    assert not every.attrs["notes"]


@pytest.mark.parametrize("time", [1, 200, "steady state"])
def test_a_time_outside_those_read_is_called_an_extrapolation(time):
    for table in (network(COURSE).predict("a", time=time), network(COURSE).rank("X", time=time)):
        assert "extrapolation" in table.attrs["notes"][0]


def test_the_ranking_is_for_the_last_time_unless_told():
    late, early = (network(COURSE).rank("X", max_reagents=1, time=time) for time in (None, 5))
    assert late[["time", "reagents", "tried"]].to_numpy().tolist() == [[20, "b", True], [20, "a", False]]
    assert early[["time", "reagents", "change"]].iloc[0].tolist() == [5, "a", pytest.approx(-3)]


@pytest.mark.parametrize(
    ("wells", "time", "message"),
    [
        (COURSE, -1, "is negative"),
        (COURSE, float("nan"), "is no time"),
        (COURSE, "1 h", "is no time"),
        (COURSE, True, "is no time"),
        (EARLY, 20, "read at 5, so it says nothing of time 20"),
        (at(STEADY, [("", 0, 0)]), 5, "read at steady state"),
    ],
)
def test_a_time_without_an_answer_is_refused(wells, time, message):
    with pytest.raises(InputError, match=message):
        network(wells).predict("a", time=time)
    with pytest.raises(InputError, match=message):
        network(wells).rank("X", time=time)


def test_one_shared_time_may_be_named():
    assert network(EARLY).predict("a", time=5).equals(network(EARLY).predict("a"))


def test_adding_up_keeps_times_apart_and_a_day_whole():
    known = COURSE + at(5, [("", 5, 4)], "2") + at(20, [("", 4, 4), ("a", 3, 4)], "2")
    levels = np.concatenate([well.values for well in known])
    guesses = added_up(known, levels, at(5, [("a+b", 0, 0)]) + at(20, [("a+b", 0, 0)]))
    assert guesses == pytest.approx(np.array([[0, 2], [0, 4]]), abs=0.05)


def test_each_well_is_checked_at_its_own_time():
    unseen = at(5, [("a+b", -2, 0)], "2") + at(20, [("a+b", -1, 2)], "2")
    seen = Seen.of(measured(COURSE + unseen), PANEL)
    scored = accuracy(network(COURSE).model, unseen, seen)
    assert (scored.wells, scored.error) == (2, pytest.approx(0))
    assert accuracy(network(EARLY).model, unseen, seen).wells == 1


def test_an_unexplained_reading_names_its_time():
    odd = at(5, [("a", 9, 0)], "2") + at(STEADY, [("a", 9, 0)], "2")
    found = unexplained_readings(network(COURSE).model, Seen.of(measured(COURSE + odd), PANEL))
    assert {(own.time, own.expected) for own in found} == {(5, -2), (None, 0)}


def test_curves_take_out_the_days_but_not_a_miss_that_all_days_share():
    wells = [w for batch, y in (("1", 1), ("2", 5)) for t in (0, 9) for w in at(t, [("", t, y)], batch)]
    curves = fitted_curves(network(wells).model, [("", frozenset())], [0, 3, 9])
    assert curves.readings[:, 1] == pytest.approx([3] * 4)
    assert curves.levels[0, 0, :, 1] == pytest.approx([7] * 3)
