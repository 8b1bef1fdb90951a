import numpy as np
import pytest

from planner.learners.joint.learn import learn_joint
from planner.models.continuous.adding import added_up, blended
from planner.simulation.world import build_world
from tests.support.labs import measure


def test_adding_up_sums_single_effects_and_knows_nothing_of_an_untried_reagent():
    world = build_world(size=5, seed=1, reagent_share=0.8, cells_per_well=1)
    a, b, untried, *_ = world.panel.reagents
    point = learn_joint(measure(world, ["control", a, b], replicates=4), world.panel).model.best.point
    data = point.model.data
    seen = {origin.condition: mean for origin, mean in zip(data.origins, data.means, strict=True)}
    means, variances = added_up(point, [frozenset([a, b]), frozenset([a, untried])], "")
    assert means[0] == pytest.approx(seen[frozenset([a])] + seen[frozenset([b])] - seen[frozenset()])
    assert np.isfinite(variances[0]).all() and np.isinf(variances[1]).all()


def test_a_blend_has_the_mean_and_variance_of_the_mixture():
    draws = np.array([-2.0, 2.0])[:, None, None] * np.ones((1, 1, 2))
    _, wells = blended(draws, draws, np.array([[5.0, 5.0]]), np.array([[1.0, np.inf]]))
    assert wells.mean(axis=0)[0] == pytest.approx([0.8 * 5, 0])
    assert wells.var(axis=0)[0] == pytest.approx([0.2 * 4 + 0.8 * 1 + 0.2 * 0.8 * 25, 4])
