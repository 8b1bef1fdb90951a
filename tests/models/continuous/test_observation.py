"""Readings that are empty, piled or stray, against the moments that they were drawn with."""

import numpy as np
import pytest

from planner.learners.joint.canonical import canonical
from planner.models.continuous.observation import observe
from planner.records.measurements import Measurements, Well

COVARIANCE = 0.49 * np.array([[1, 0.7, 0.49], [0.7, 1, 0.7], [0.49, 0.7, 1]])
MEANS = {"": np.full(3, 5.0), "i": np.array([5.0, 4.5, 4.7])}


def lab(spoil=lambda rows, reagent: rows, cells=1000, replicates=2):
    rng = np.random.default_rng(0)
    wells = (
        Well(
            f"{reagent}{k}",
            frozenset(reagent),
            spoil(np.exp(rng.multivariate_normal(mean, COVARIANCE, cells)), reagent),
        )
        for reagent, mean in MEANS.items()
        for k in range(replicates)
    )
    return Measurements(("a", "b", "c"), tuple(wells))


def emptied(where):
    return lambda rows, reagent: np.where(where(rows, reagent), np.nan, rows)


def by_chance(rows, share):
    """Chance, from digits that say nothing about a reading's size."""
    return rows * 1e4 % 1 < share


def log_means(data):
    return np.log(data.readings(data.means))


def assert_true_moments(data):
    assert log_means(data) == pytest.approx(np.array([*MEANS.values()]), abs=0.06)
    for covariance in data.among_cells.covariance * np.outer(data.units, data.units):
        assert covariance == pytest.approx(COVARIANCE, abs=0.1)


def test_whole_readings_give_their_exact_moments():
    measurements = lab(cells=50)
    data, logs = observe(measurements, "log"), [np.log(well.values) for well in measurements.wells[:2]]
    assert log_means(data)[0] == pytest.approx(np.mean(logs, axis=(0, 1)))
    within = (np.cov(logs[0].T) + np.cov(logs[1].T)) / 2
    assert data.among_cells.covariance[0] * np.outer(data.units, data.units) == pytest.approx(within)
    assert (data.among_cells.freedom.tolist(), data.notes) == ([98, 98], ())


@pytest.mark.parametrize(
    ("spoil", "kind", "cause"),
    [
        (emptied(lambda rows, _: rows < 90), "Empty readings", "below a detection limit"),
        (emptied(lambda rows, _: rows > 220), "Empty readings", "above a detection limit"),
        (emptied(lambda rows, _: by_chance(rows, 0.3)), "Empty readings", "missing at random"),
        (lambda rows, _: rows.clip(min=70.5), "Ties at the lowest value", "below a detection limit"),
        (lambda rows, _: rows * (rows > 60), "Ties at the lowest value", "below a detection limit"),
        (lambda rows, _: rows * ~by_chance(rows, 0.05), "Ties at the lowest value", "missing at random"),
        (lambda rows, _: rows.clip(max=250.5), "Ties at the highest value", "above a detection limit"),
    ],
)
def test_lost_readings_are_explained_and_integrated_out(spoil, kind, cause):
    data = observe(lab(spoil), "auto")
    assert data.notes[0] == f"{kind} of a, b and c were taken as {cause}."
    assert_true_moments(data)


def test_freedom_falls_with_the_pairs_that_were_read():
    data = observe(lab(emptied(lambda rows, _: by_chance(rows, 0.3))), "log")
    assert data.among_cells.freedom == pytest.approx([1998 * 0.7**2] * 2, rel=0.06)


def test_large_wells_are_thinned_but_keep_their_means():
    whole = observe(lab(cells=30_000), "log")
    data = observe(lab(emptied(lambda rows, _: rows < 40), cells=30_000), "log")
    assert log_means(data) == pytest.approx(log_means(whole), abs=0.005)
    assert data.per_cell == pytest.approx([1 / 30_000] * 2, rel=1e-3)


@pytest.mark.parametrize("dimming", [0, 0.02])
@pytest.mark.parametrize("strays", [1, 50])
def test_strays_are_dropped_and_decide_nothing(strays, dimming):
    data = observe(lab(lambda rows, _: np.vstack([rows[:strays] * dimming, rows])), "auto")
    (note,) = data.notes
    assert int(note.split()[2]) == pytest.approx(4 * strays, rel=0.1)
    assert_true_moments(data)


def test_counts_have_no_pile():
    assert not observe(lab(lambda rows, _: (rows / 20).round().clip(min=4)), "auto").notes


def test_a_channel_that_a_well_of_cells_lacks_stays_masked():
    data = observe(lab(emptied(lambda rows, i: (rows < 60) | (np.arange(3) == 1) & bool(i))), "log")
    assert data.seen.tolist() == [[True, True, True], [True, False, True]]


def test_bulk_readings_below_a_limit_are_completed():
    whole = observe(lab(cells=1, replicates=150), "log")
    data = observe(lab(emptied(lambda rows, _: rows < 70), cells=1, replicates=150), "log")
    assert data.seen.all()
    assert log_means(data) == pytest.approx(log_means(whole), abs=0.08)


@pytest.mark.parametrize(
    "where", [lambda rows, _: by_chance(rows, 0.1), lambda _, i: (np.arange(3) == 1) & bool(i)]
)
def test_bulk_readings_missing_by_chance_or_by_design_stay_masked(where):
    measurements = lab(emptied(where), cells=1, replicates=60)
    data = observe(measurements, "log")
    assert data.wells @ ~data.seen == pytest.approx(np.isnan(measurements.rows()).sum(axis=0))


def test_a_bulk_channel_that_reports_its_floor_has_no_empties_below_it():
    measurements = lab(lambda rows, _: np.where(rows < 40, np.nan, rows.clip(min=60.5)), 1, 150)
    assert "below" not in observe(measurements, "log").notes[0]


def test_completion_ignores_order_and_units():
    measurements, rng = lab(emptied(lambda rows, _: rows < 90), cells=100), np.random.default_rng(1)
    wells = (
        Well(w.sample, w.condition, rng.permutation(w.values)[:, ::-1] * [1e-3, 7, 50])
        for w in reversed(measurements.wells)
    )
    first, second = (
        observe(canonical(own)[0], "auto")
        for own in (measurements, Measurements(("z", "y", "x"), tuple(wells)))
    )
    assert second.means == pytest.approx(first.means, abs=1e-6)
    assert second.among_cells.covariance == pytest.approx(first.among_cells.covariance, abs=1e-6)
