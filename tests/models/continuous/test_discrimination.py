from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from planner.learners.joint.learn import learn_joint
from planner.models.continuous.point import Point
from planner.models.continuous.prospect import Prospect
from planner.records.times import STEADY
from planner.search.score import Doubts
from planner.simulation.world import build_world
from tests.support.labs import measure

CONDITIONS = [frozenset(), frozenset(["anti-a"]), frozenset(["anti-c"])]


@pytest.fixture(scope="module")
def posterior():
    world = build_world(nx.DiGraph(["ab", "cd"]), "bulk", targets=list("ac"), cells_per_well=1)
    return learn_joint(measure(world, replicates=12), world.panel).model


def test_a_comparison_within_one_batch_is_worth_the_harmonic_mean_of_its_sides(posterior):
    a, d = (np.array([posterior.nodes.index(name)]) for name in "ad")
    discrimination = posterior.best.discrimination(Doubts([], np.empty(0), a, d, np.ones(1)))
    discrimination.extend(CONDITIONS, [STEADY] * len(CONDITIONS))
    even, lopsided, alone, elsewhere = (
        discrimination.weigh(np.array(wells, dtype=float))[0].item()
        for wells in ([20, 20, 0], [4, 36, 0], [0, 40, 0], [20, 0, 20])
    )
    assert lopsided / even == pytest.approx((4 * 36) / (20 * 20), abs=0.12)
    assert max(alone, elsewhere) < 0.25 * even


def test_the_worth_of_one_more_well_is_the_slope_of_the_batchs(posterior):
    a, b = map(posterior.nodes.index, "ab")
    rival, nothing = posterior.structure.toggled([(a, b)]), np.empty(0, dtype=int)
    discrimination = posterior.best.discrimination(
        Doubts([rival], np.array([1e6]), nothing, nothing, np.empty(0))
    )
    discrimination.extend(CONDITIONS, [STEADY] * len(CONDITIONS))
    wells = np.array([3.0, 5.0, 2.0])
    gained, rates = discrimination.weigh(wells)
    slopes = [(discrimination.weigh(wells + step)[0] - gained).item() / 0.01 for step in 0.01 * np.eye(3)]
    assert slopes == pytest.approx(rates[:, 0], rel=0.02, abs=0.02)


def test_a_new_well_is_foreseen_even_from_correlations_that_no_noise_could_have(posterior):
    point = posterior.best.point
    twin = Point(replace(point.model), point.chosen, point.vector, point.local.departures, point.anchors)
    impossible = -30 * (1 - np.eye(4))
    twin.tangent.values = twin.tangent.values._replace(hidden=impossible)
    assert np.isfinite(Prospect(twin, CONDITIONS).row_spreads()).all()
