import numpy as np
import pytest
from scipy import stats

from planner.stats.independence import NOBODY, Associations, Contingencies, PartialCorrelations
from planner.stats.local_tests import local_tests


def test_the_partial_correlation_is_that_of_residuals_with_an_intercept_for_each_unit():
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(6), 10)
    values = rng.normal(size=(60, 4)) @ rng.normal(size=(4, 4)) + rng.normal(0, 9, (6, 4))[units]
    design = np.column_stack([np.eye(6)[units], values[:, 2:]])
    r = np.corrcoef((values[:, :2] - design @ np.linalg.lstsq(design, values[:, :2])[0]).T)[0, 1]
    found = PartialCorrelations(values * [1e6, 1, 1e-6, 1], units)(np.array([[0, 1, 2, 3, NOBODY]]))
    assert found.statistic[0] == pytest.approx(np.arctanh(r) ** 2 * (60 - 8 - 2))
    assert found.sign[0] == np.sign(r)


def test_in_one_unit_the_discrete_test_is_pearsons_summed_over_the_given_states():
    values = np.random.default_rng(1).integers([3, 4, 2], size=(900, 3)).astype(float)
    expected = 0
    for state in (0, 1):
        table = stats.contingency.crosstab(*values[values[:, 2] == state, :2].T).count
        expected += stats.chi2_contingency(table).statistic * (1 - 1 / table.sum())
    distinct, counts = np.unique(np.vstack([values, [np.nan, 0, 0]]), axis=0, return_counts=True)
    found = Contingencies(distinct, np.zeros(len(distinct), int), counts)(np.array([[0, 1, 2, NOBODY]]))
    assert (found.statistic[0], found.df[0]) == (pytest.approx(expected), 12)


@pytest.mark.parametrize("discrete", [False, True])
def test_p_values_are_uniform_when_only_the_wells_differ(discrete):
    rng = np.random.default_rng(2)
    units = np.repeat(np.arange(40), 20)
    values = rng.normal(size=(800, 30)) + 0.7 * rng.normal(size=(40, 1))[units]
    values = np.digitize(values, [-0.5, 0.5]).astype(float) if discrete else values
    values[rng.random(values.shape) < 0.05] = np.nan
    tester = Contingencies(values, units, np.ones(800)) if discrete else PartialCorrelations(values, units)
    found = tester(np.array([(x, y, 0) for x in range(1, 30) for y in range(1, x)]))
    assert 0.02 < np.mean(stats.chi2.sf(found.statistic, found.df) < 0.05) < 0.09


def test_evidence_needs_rows_and_ignores_effects_far_below_the_floor():
    rows, r = np.array([10, 1e6, 1e6, 0]), np.array([0, 0.02, 0.2, 0])
    few, faint, real, untested = Associations(r**2 * rows, np.ones(4), rows, r).evidence(floor=0.2)
    assert -0.5 < few < 0 and faint < -1 and real > 5 and untested == 0


def test_local_tests_find_the_skeleton_and_probe_the_collider():
    values = np.random.default_rng(3).normal(size=(5000, 4))
    values[:, 2] += values[:, 0] + values[:, 1]
    values[:, 3] += values[:, 2]
    local = local_tests(PartialCorrelations(values, np.zeros(5000, int)), ~np.eye(4, dtype=bool), 0.2)
    assert np.argwhere(np.triu(local.linked)).tolist() == [[0, 2], [1, 2], [2, 3]]
    about_parents = [row[2:] for row in local.questions.tolist() if row[:2] == [0, 1]]
    assert about_parents == [[NOBODY] * 3, [2, NOBODY, NOBODY]]
