"""The cheap score and its search, against a numerical optimiser and known networks."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from planner.learners.joint.learn import learn_joint
from planner.models.continuous.scoring import Scored
from planner.search.equations import Moments
from planner.search.rewiring import Rewiring
from planner.simulation.world import build_world
from tests.support.labs import measure

ROWS = 2000.0


def exact_moments(slopes):
    """Of `x = x @ slopes + noise`, with every node's own level as its last term."""
    size = len(slopes)
    effects = np.linalg.inv(np.eye(size) - slopes)
    covariance = ROWS * effects.T @ effects
    terms = [[*range(size), node] for node in range(size)]
    sums = np.array([covariance[np.ix_(own, own)] for own in terms])
    return Moments(sums, np.full(size, ROWS), ROWS, np.ones((size, size)))


def odds(size):
    return np.where(np.eye(size), -np.inf, -3.0)


def slopes_of(size, **edges):
    slopes = np.zeros((size, size))
    for (a, b), slope in edges.items():
        slopes[ord(a) - ord("a"), ord(b) - ord("a")] = slope
    return slopes


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_an_equation_on_a_loop_has_the_slopes_of_greatest_likelihood(seed):
    rng = np.random.default_rng(seed)
    slopes = rng.uniform(-0.35, 0.35, (4, 4)) * (1 - np.eye(4))
    moments = exact_moments(slopes + rng.normal(0, 0.05, (4, 4)) * (1 - np.eye(4)))

    def loss(own):
        tried = slopes.copy()
        tried[:, 0] = [0, *own, 0]
        residual = np.eye(4)[:, 0] - tried[:, 0]
        squares = residual @ moments.sums[0, :4, :4] @ residual
        return np.log(squares) / 2 - np.linalg.slogdet(np.eye(4) - tried)[1]

    effects = np.linalg.inv(np.eye(4) - slopes)
    found = moments.fitted(0, [1, 2], effects[0] / effects[0, 0], np.zeros(4), stepwise=False)
    assert found.slopes == pytest.approx(minimize(loss, np.zeros(2), tol=1e-9).x, abs=1e-4)


def test_the_slopes_of_a_loop_settle_at_the_true_ones():
    slopes = slopes_of(5, ac=0.7, bd=-0.6, cd=0.6, dc=-0.5, de=0.5)
    found = Rewiring(exact_moments(slopes), odds(5), np.flatnonzero(slopes).tolist()).start.slopes()
    assert found == pytest.approx({link: slopes.flat[link] for link in np.flatnonzero(slopes)}, abs=0.005)


def test_a_collider_that_was_drawn_backwards_and_patched_is_put_right():
    slopes, patched = slopes_of(4, ac=0.7, bc=-0.6, cd=0.6), slopes_of(4, ca=1, cb=1, ab=1, dc=1)
    found = Rewiring(exact_moments(slopes), odds(4), np.flatnonzero(patched).tolist()).untangled()
    assert (found.adjacency() == (slopes != 0)).all()


def test_a_chain_turns_at_no_cost_and_a_collider_does_not():
    slopes = slopes_of(6, ab=0.7, bc=0.7, df=0.7, ef=0.7)
    turns = Rewiring(exact_moments(slopes), odds(6), np.flatnonzero(slopes).tolist()).turns()
    free = {change for change, margin in turns.items() if margin < 1e-6}
    assert free == {frozenset([1, 6]), frozenset([1, 6, 8, 13])}


def test_a_network_that_is_opened_by_rewiring_is_recovered(monkeypatch):
    monkeypatch.setattr(Scored, "dear", True)
    world = build_world(size=14, seed=3, reagent_share=1.0, abundance_share=0.3, cells_per_well=60)
    network = learn_joint(measure(world, replicates=2), world.panel)
    assert not nx.is_directed_acyclic_graph(world.truth.graph)
    assert set(network.to_networkx().edges) == set(world.truth.graph.edges)
