"""The fitted equations against a likelihood written out row by row."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from planner.learners.joint.continuous import outlook
from planner.learners.joint.continuous.algebra import invert_sites
from planner.learners.joint.continuous.score import ContinuousScore
from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel
from planner.search.score import Structure
from planner.simulation.world import build_world
from tests.support.labs import measure

WEIGHTS = {(0, 1): 0.6, (1, 2): 0.7, (2, 1): -0.5, (3, 2): 0.8}
LOOP = Structure.empty(4).toggled(list(WEIGHTS))
PANEL = Panel(variables=tuple("abcd"), transform="none")


def matrix(values):
    weights = np.zeros((4, 4))
    weights[tuple(np.array(list(WEIGHTS)).T)] = values
    return weights


def bulk_score(rows):
    wells = tuple(Well(str(k), frozenset(), row[None]) for k, row in enumerate(rows))
    return ContinuousScore.of(Measurements(PANEL.variables, wells), PANEL)


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((600, 4))
    noise[:, [0, 3]] += 0.8 * rng.standard_normal((600, 1))
    return noise @ np.linalg.inv(np.eye(4) - matrix(list(WEIGHTS.values())))


def brute_force(rows, hidden):
    def cost(x):
        noise = np.diag(np.exp(x[4:8]))
        noise[0, 3] = noise[3, 0] = hidden * np.tanh(x[8]) * np.sqrt(noise[0, 0] * noise[3, 3])
        mixing = np.linalg.inv(np.eye(4) - matrix(x[:4]))
        return -multivariate_normal(rows.mean(axis=0), mixing.T @ noise @ mixing).logpdf(rows).sum()

    return minimize(cost, np.zeros(9))


@pytest.mark.parametrize("hidden", [False, True])
def test_a_loop_is_fitted_by_maximum_likelihood(rows, hidden):
    score = bulk_score(rows)
    fit = score.fit(LOOP.toggled(hidden=[(0, 3)] * hidden))
    fitted = fit.mechanisms.edge_coefficients()
    expected = brute_force(score.cells.rows, hidden).x[:4]
    # The prior shrinks each slope a little; its standard error is about 0.06.
    assert [fitted[edge][0] for edge in WEIGHTS] == pytest.approx(expected, abs=0.03)


def test_a_hidden_cause_earns_its_likelihood_ratio_less_a_charge(rows):
    score = bulk_score(rows)
    ratio = brute_force(rows, False).fun - brute_force(rows, True).fun
    gain = score.fit(LOOP.toggled(hidden=[(0, 3)])).evidence - score.fit(LOOP).evidence
    assert ratio - 4 < gain < ratio - 1
    assert score.fit(LOOP).hidden_gains()[0, 3] == pytest.approx(gain, abs=1)


def test_markov_equivalent_structures_tie(rows):
    score, empty = bulk_score(rows), Structure.empty(4)
    forward, backward = empty.toggled([(0, 1), (1, 2)]), empty.toggled([(2, 1), (1, 0)])
    assert score.fit(forward).evidence == pytest.approx(score.fit(backward).evidence, abs=0.3)


def test_quick_estimates_agree_with_exact_fits(rows):
    score = bulk_score(rows)
    fit = score.fit(LOOP.toggled(hidden=[(0, 3)]))
    for move in [[(0, 1)], [(2, 1)], [(0, 3)], [(2, 0)], [(3, 2), (2, 3)]]:
        moved = fit.structure.toggled(move)
        exact = score.fit(moved).evidence
        # An estimate refits only some equations, so it is a lower bound, and tight where it matters.
        assert score.estimate(moved, fit) < exact + 0.5
        assert exact < fit.evidence - 10 or score.estimate(moved, fit) > exact - 1.5


def test_sparse_inversion_equals_dense():
    rng = np.random.default_rng(1)
    filled = (rng.random((9, 9)) < 0.25) | np.eye(9, dtype=bool)
    matrices = np.eye(9)[:, :, None] + 0.2 * rng.standard_normal((9, 9, 5)) * filled[:, :, None]
    dense, determinants = matrices.transpose(2, 0, 1).copy(), np.empty(5)
    assert invert_sites(matrices, filled, determinants)
    assert matrices.transpose(2, 0, 1) == pytest.approx(np.linalg.inv(dense))
    assert determinants == pytest.approx(np.linalg.det(dense))


def test_divergence_equals_the_gaussian_closed_form():
    graph = nx.DiGraph([("a", "b"), ("b", "c"), ("c", "b")])
    world = build_world(graph, targets=["b"], cells_per_well=30)
    score = ContinuousScore.of(measure(world, replicates=4), world.panel)
    fit = score.fit(Structure(((), (0, 2), (1,))))
    rival = score.fit(Structure(((), (0,), (1,))))
    ours, theirs = (f.mechanisms.steady([frozenset()]) for f in (fit, rival))
    ratio, gap = np.linalg.solve(theirs.covariance()[0], ours.covariance()[0]), (ours.means - theirs.means)[0]
    of_the_scatter = 0.5 * (np.trace(ratio) - 3 - np.linalg.slogdet(ratio)[1])
    of_the_mean = 0.5 * gap @ np.linalg.solve(theirs.covariance()[0], gap)
    expected = 30 * (of_the_scatter + outlook._SHIFT_WORTH * of_the_mean)
    assert fit.divergences([rival.structure], [frozenset()]).item() == pytest.approx(expected, rel=0.1)


def test_column_slopes_are_the_derivatives_of_their_values():
    world = build_world(oracle="kinetic", size=5)
    straight = ContinuousScore.of(measure(world), world.panel)
    curved = ContinuousScore(straight.cells, replace(straight.nuisances, curved=True), world.panel)
    moments = curved.workshop.solver.moments
    at, features = moments.cells.means, moments.features
    rise = features.values(at + 1e-6, moments.exposure) - features.values(at - 1e-6, moments.exposure)
    assert rise / 2e-6 == pytest.approx(features.slopes(at, moments.exposure), abs=1e-6)
