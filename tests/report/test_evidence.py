import numpy as np
import pytest
from scipy.stats import spearmanr

from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel
from planner.report import evidence
from planner.report.evidence import evidence_sketches
from planner.report.palette import BLUE, GREY, VERMILION
from planner.report.readings import pair_readings
from tests.support.drawn_networks import present

EDGE = present("a", "b")
OTHERS = [f"other{number}" for number in range(10)]
SHELF = {"anti-a": "a", "anti-b": "b"} | dict.fromkeys(OTHERS, "c")
PANEL = Panel.from_mapping(
    {
        "variables": ["a", "b", "c"],
        "transform": "none",
        "reagents": {name: {"target": target, "effect": "activity"} for name, target in SHELF.items()},
    }
)


def wells(*conditions, batch="1", offset=0.0, cells=400):
    """b follows a, with a standard deviation of 10, and anti-a lowers it by two of those."""
    rng = np.random.default_rng(int(batch))
    for number, condition in enumerate(conditions):
        a, noise, c = rng.normal(size=(3, cells))
        b = 6 * a + 8 * noise - 20 * ("anti-a" in condition)
        yield Well(f"{batch}-{number}", PANEL.condition(condition), np.c_[a, b, c] + offset, batch)


def measured(*groups):
    return Measurements(PANEL.variables, tuple(well for group in groups for well in group))


def test_a_well_is_shown_in_standard_deviations_from_its_own_batchs_controls():
    data = measured(wells("control", "anti-a"), wells("control", "anti-a", batch="2", offset=500))
    [readings] = pair_readings([EDGE], data, PANEL)
    assert readings.target == pytest.approx([0, -2, 0, -2], abs=0.2)
    assert readings.correlation == pytest.approx([spearmanr(*well.values.T[:2])[0] for well in data.wells])


def test_a_discrete_pair_shows_the_states_that_go_together():
    rng = np.random.default_rng(0)
    a = rng.integers(3, size=600)
    b = np.where(a == 2, 0, rng.integers(1, 3, size=600))
    well = Well("w", frozenset(), np.c_[a, b, a].astype(float))
    [readings] = pair_readings(
        [EDGE], Measurements(PANEL.variables, (well,), (("low", "mid", "high"),) * 3), PANEL
    )
    assert readings.states == ("high", "low")
    assert [*readings.source, *readings.correlation] == pytest.approx([np.mean(a == 2), 1])


def test_each_well_is_one_point_in_each_column_in_the_colour_of_its_reagents():
    data = measured(wells("control", "anti-a", "anti-a+other0", "anti-b", *OTHERS))
    [sketch] = evidence_sketches([EDGE], data, PANEL)
    shown = {colour: sorted(well for *_, well in dots) for colour, dots in sketch.dots.items()}
    assert shown == {BLUE: [1, 1, 1, 2, 2, 2], VERMILION: [3, 3, 3], GREY: sorted([0, *range(4, 14)] * 3)}
    assert {"control", "other reagents", "n = 10"} <= {text for _, _, text, *_ in sketch.labels}


def test_wells_without_a_reading_are_left_out():
    data = measured(wells("control", "control", "anti-a"))
    data.wells[0].values[:, 1] = np.nan
    [sketch] = evidence_sketches([EDGE], data, PANEL)
    assert {well for dots in sketch.dots.values() for *_, well in dots} == {1, 2}
    for well in data.wells:
        well.values[:, 1] = np.nan
    assert evidence_sketches([EDGE], data, PANEL) == [None]


def test_a_thinned_row_says_so(monkeypatch):
    monkeypatch.setattr(evidence, "_MOST_POINTS", 20)
    [sketch] = evidence_sketches([EDGE], measured(wells(*["control"] * 50, cells=10)), PANEL)
    assert len({well for *_, well in sketch.dots[GREY]}) == 20
    assert "20 of 50" in {text for _, _, text, *_ in sketch.labels}
