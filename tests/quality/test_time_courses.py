from dataclasses import replace

import numpy as np
import pytest

from planner.quality.checks import check
from planner.quality.reagents import lone_times
from planner.quality.responses import reagent_responses
from planner.records.provenance import Provenance
from tests.support.time_courses import CONDITIONS, PANEL, TIMES, course


def alarms(data, panel=PANEL):
    """All findings but those on the reagents that truly move nothing."""
    idle = {("dead",), ("iC",)}
    return [found for found in check(data, panel) if found.check != "no-effect" or found.reagents not in idle]


def changed(data, which, change):
    return data.with_wells(change(well) if well.sample.startswith(which) else well for well in data.wells)


def moved(data, reagent):
    responses = reagent_responses(data, PANEL)
    return "".join(np.array(data.variables)[responses.changed[responses.reagents.index(reagent)]])


@pytest.mark.parametrize("cells", [1, 100])
@pytest.mark.parametrize("seed", range(4))
def test_a_sound_time_course_raises_no_alarm(seed, cells):
    assert alarms(course(seed=seed, cells=cells)) == []


@pytest.mark.parametrize("cells", [1, 100])
@pytest.mark.parametrize("seed", range(4))
def test_nor_does_one_whose_conditions_are_read_at_different_times(seed, cells):
    rng = np.random.default_rng(seed)
    pairs = [(name, time) for name in CONDITIONS for time in rng.choice(TIMES, 3).tolist()]
    assert alarms(course(pairs, seed, cells)) == []


@pytest.mark.parametrize("cells", [1, 100])
def test_wells_that_share_no_time_show_nothing(cells):
    data = course([(name, 3 * k) for k, name in enumerate(CONDITIONS * 2)], cells=cells)
    assert [(found.check, found.set_aside) for found in check(data, PANEL)] == [
        ("confounded-with-time", False)
    ]
    assert not reagent_responses(data, PANEL).changed.any()


def test_a_well_that_failed_is_still_named():
    data = changed(course(), "EGF+iC at 20", lambda well: replace(well, values=well.values / 200))
    (found,) = alarms(data)
    assert (found.check, found.samples, found.set_aside) == ("failed-well", ("EGF+iC at 20 #27",), True)


def test_a_dead_reagent_is_named_only_once_it_was_watched_for_long_enough():
    def dead_until(last):
        pairs = [(name, time) for name in CONDITIONS for time in TIMES if "dead" not in name or time <= last]
        return any(found.reagents == ("dead",) for found in check(course(pairs * 10, cells=30), PANEL))

    assert (dead_until(80), dead_until(5)) == (True, False)


def test_a_ligand_that_was_only_read_at_time_0_is_not_dead():
    pairs = [("EGF", 0), *(("control", time) for time in TIMES)]
    assert check(course(pairs * 4, cells=100), PANEL) == ()


@pytest.mark.parametrize("cells", [1, 100])
def test_a_response_that_rises_and_then_undershoots_is_a_response(cells):
    def swing(well):
        return replace(well, values=well.values * [1, 1, {5: 3, 20: 1 / 3}.get(well.time, 1), 1, 1, 1])

    pairs = [(name, time) for name in CONDITIONS for time in TIMES]
    data = changed(course(pairs * 2, cells=cells), "EGF+dead", swing)
    assert (moved(data, "dead"), moved(data, "iA")) == ("C", "BC")
    assert all(found.reagents != ("dead",) for found in check(data, PANEL))


def test_cell_counts_and_voltages_are_compared_across_times():
    def read_at(volts):
        return lambda well: replace(well, provenance=Provenance(voltages=(("A", volts),)))

    data = changed(course([("EGF", time) for time in TIMES], cells=100), "", read_at(400))
    data = changed(changed(data, "EGF at 5", read_at(500)), "EGF at 20", lambda w: w.with_rows(slice(5)))
    assert [(found.check, found.samples) for found in check(data, PANEL)] == [
        ("too-few-cells", ("EGF at 20 #3",)),
        ("changed-voltage", ("EGF at 5 #1",)),
    ]


def test_one_of_the_copies_of_time_0_stays():
    data = course([("control", 0), ("EGF", 0), ("EGF", 5), ("control", 5)])
    data = changed(data, "EGF at 0", lambda well: replace(well, values=data.wells[0].values))
    assert [(found.check, found.samples) for found in check(data, PANEL)] == [
        ("copied-well", ("EGF at 0 #1",))
    ]


def test_a_condition_read_only_when_no_other_was_is_named():
    shared = [(name, 10) for name in ("control", "EGF")] * 4
    assert not list(lone_times(course(shared)))
    (finding,) = lone_times(course([*shared, ("EGF+iA", 20)]))
    assert finding.reagents == ("EGF", "iA") and len(finding.samples) == 1
