"""The changes of rank one, against the likelihood worked out from scratch."""

import numpy as np
import pytest
from scipy.stats import norm

from planner.campaign.existing import read_measurements
from planner.models.screen.choosing import Rules
from planner.models.screen.equations import DIRECT, EDGE, HIDDEN, Equation, slope_matrix
from planner.models.screen.gap import Gap
from planner.models.screen.growing import Growth
from planner.models.screen.observation import Observed
from planner.search.knowledge import Knowledge
from tests.support.screens import every_guide, panel_of, screen_counts

SIZE, EDGES = 12, {(0, 1): 0.6, (1, 2): 0.5, (2, 0): -0.5, (1, 3): 0.5}


@pytest.fixture(scope="module")
def system():
    panel = panel_of(SIZE)
    table = screen_counts(SIZE, EDGES, every_guide(panel), seed=1, cells=150, programme=0.3)
    observed = Observed.of(read_measurements(table, panel), panel)
    return Growth(observed, Rules.of(Knowledge.of(panel.nodes, panel.prior), SIZE)).run().system


def log_evidence(system):
    observed, equations = system.observed, system.equations
    effects = np.linalg.inv(np.eye(SIZE) - slope_matrix(equations, EDGE, HIDDEN))
    loadings = np.array([own.loadings for own in equations])
    drive = np.diag([own.noise for own in equations]) + loadings @ loadings.T
    noise = system.nuisances.without_programmes.reading_covariance(observed) + np.diag(observed.blur)
    expected, seen = effects.T @ drive @ effects + noise, observed.covariance + np.diag(observed.blur)
    of_cells = np.linalg.slogdet(expected)[1] + np.trace(np.linalg.solve(expected, seen))

    unseen, usual = np.array([own.unseen for own in equations]), np.zeros(observed.aims.shape)
    usual[observed.aims.nonzero()] = observed.knocks.unseen
    misses = system.responses - system.levels.rows(np.arange(SIZE)) + unseen
    of_means = np.einsum("ic,ij,jc,c->", misses, system.precision, misses, system.worth)
    priors = norm.logpdf(unseen, usual, system.unseen_precisions**-0.5).sum() - sum(
        own.penalty for own in equations
    )
    return priors - (system.cells * of_cells + of_means) / 2


def test_the_gain_of_any_equation_is_the_change_in_the_whole_evidence(system):
    assert len(system.programmes) == 1
    rng, start, first = np.random.default_rng(0), system.mark(), log_evidence(system)
    for _ in range(40):
        node, terms = rng.integers(6), rng.integers(4)
        sources = rng.choice(np.delete(np.arange(6), node), terms)
        new = Equation(0.0, sources, rng.choice([EDGE, HIDDEN, DIRECT], terms), rng.uniform(-0.4, 0.4, terms))
        before, gain = log_evidence(system), Gap(system, node).fill(new, yielding=rng.random() < 0.7)
        assert gain == pytest.approx(log_evidence(system) - before, abs=0.05)
    assert log_evidence(system) < first - 50
    system.undo(start)
    assert log_evidence(system) == pytest.approx(first)


def test_the_slopes_of_a_loop_are_those_that_made_the_counts(system):
    slopes = slope_matrix(system.equations, EDGE)
    assert [slopes[pair] for pair in EDGES] == pytest.approx(list(EDGES.values()), abs=0.15)
