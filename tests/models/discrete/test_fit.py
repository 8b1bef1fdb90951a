"""Effects, divergences and predictions, against their exact values."""

from itertools import combinations

import numpy as np
import pytest

from planner.learners.joint.learn import learn_joint
from planner.models.discrete.effects import total_variation
from planner.models.discrete.score import DiscreteScore
from planner.simulation.world import build_world
from tests.support.discrete import dataset, equilibrium, structure_of, well_of
from tests.support.labs import measure

FOLLOW = np.array([[0.8, 0.2], [0.3, 0.7]])
PAIR, RING = structure_of(2, [(0, 1)]), structure_of(3, [(0, 1), (1, 2), (2, 0)])


def pair_score(table=FOLLOW):
    tables = [np.array([0.4, 0.6]), table]
    wells = [well_of(equilibrium(PAIR, tables, (0, 1)), 5000)]
    wells += [well_of(equilibrium(PAIR, tables, (0, 1), {0: 0}), 5000, ["a"])]
    score = DiscreteScore(*dataset(wells, [2, 2], a=("activity", 0), k=("abundance", 1)))
    return score.refined(score.fit(PAIR))


@pytest.mark.parametrize("table, size", [(FOLLOW, 0.5), (FOLLOW[::-1], -0.5)])
def test_size_is_the_total_variation_signed_by_the_trend(table, size):
    effects = pair_score(table).fit(PAIR).effects()
    assert effects.size[0, 1] == pytest.approx(size, abs=0.005)
    assert effects.sign[0, 1] == np.sign(size)


def test_the_upper_bound_covers_a_small_effect_and_excludes_none_at_all():
    rng = np.random.default_rng(0)

    def bounds(shift):
        rows = np.array([[0.4, 0.3, 0.3], [0.4 - shift, 0.3 + shift, 0.3]])
        found = [total_variation(rng.multinomial(150, rows, (9, 2)).astype(float), 1.0) for _ in range(200)]
        return np.array(found) @ [1, 1.645]

    assert np.mean(bounds(0.1) >= 0.1) > 0.9
    assert np.mean(bounds(0.0) < 0.1) > 0.95


def test_a_source_that_never_varies_alone_says_nothing():
    assert total_variation(np.array([[[50.0, 5], [0, 0]], [[0, 0], [5, 50]]]), 1.0) == (0.0, np.inf)


def test_divergences_are_those_of_the_fitted_distributions():
    score = pair_score()
    fit, unlinked = score.fit(PAIR), structure_of(2, [])
    pooled = (np.array([0.4, 0.6]) @ FOLLOW + FOLLOW[0]) / 2
    by_row = np.sum(FOLLOW * np.log(FOLLOW / pooled), axis=1)
    found = fit.divergences([unlinked, PAIR], [frozenset(), frozenset("a"), frozenset("k")]) / 5000
    assert found[0] == pytest.approx([by_row @ [0.4, 0.6], by_row[0], 0], rel=0.15, abs=1e-9)
    assert not found[1].any()


def test_a_well_adds_precision_in_proportion_unless_it_clamps_the_target():
    fit = pair_score().fit(PAIR)
    control, clamped = fit.precision_gains([frozenset(), frozenset("k")])[:, 0, 1]
    assert (control, clamped) == pytest.approx((0.5 / fit.effects().error[0, 1] ** 2, 0))


def test_a_live_loop_is_predicted_from_the_conditions_that_broke_it():
    tables = [np.array([[0.9, 0.1], [0.4, 0.6]])] * 3
    wells = [
        well_of(equilibrium(RING, tables, order, {j: 1}), 5000, [name])
        for name, j, order in (("a", 0, (1, 2, 0)), ("b", 1, (2, 0, 1)))
    ]
    fit = DiscreteScore(*dataset(wells, [2] * 3, a=("activity", 0), b=("activity", 1))).fit(RING)
    drawn = fit.draw_readings(frozenset(), 40, np.random.default_rng(0))
    assert drawn.mean(axis=0) == pytest.approx([0.8, 0.2] * 3, abs=0.015)
    assert 0.005 < drawn.std(axis=0).max() < 0.04


@pytest.mark.parametrize("scheme", ["sweep", "random", "maxent"])
def test_figure_4_is_recovered_under_each_equilibrium(scheme):
    world = build_world("figure4", "discrete", seed=2, scheme=scheme, cells_per_well=1000)
    conditions = [set(own) for count in range(4) for own in combinations(world.panel.reagents, count)]
    network = learn_joint(measure(world, conditions), world.panel)
    assert {(edge.source, edge.target) for edge in network.select()} == set(world.truth.graph.edges)
