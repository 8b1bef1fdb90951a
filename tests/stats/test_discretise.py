import numpy as np

from planner.stats.discretise import discretise


def test_the_cut_falls_where_the_dependence_is_not_at_the_median():
    rng = np.random.default_rng(0)
    cause = rng.random(3000)
    rows = np.column_stack([cause, (cause > 0.8) + rng.normal(0, 0.1, 3000)])
    levels = discretise(rows, 2)
    assert np.mean(levels == (cause > 0.8)[:, None]) > 0.98
    assert np.array_equal(levels, discretise(np.exp(5 * rows), 2))


def test_ties_constants_and_missing_readings_are_kept():
    rng = np.random.default_rng(1)
    rows = np.column_stack([np.maximum(rng.normal(size=900), 0), np.ones(900), rng.normal(size=900)])
    rows[::3, 2] = np.nan
    levels = discretise(rows, 3)
    assert set(levels[rows[:, 0] == 0, 0]) == set(levels[:, 1]) == {0}
    assert np.array_equal(np.isnan(levels), np.isnan(rows))
    assert set(levels[1::3, 2]) == {0, 1, 2}
    assert (np.diff(levels[np.argsort(rows[:, 0]), 0]) >= 0).all()
