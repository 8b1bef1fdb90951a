"""The equations in time, against an ODE solver and against one Gaussian over all readings."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from planner.models.continuous.course_information import course_rows
from planner.models.continuous.kinetics import solved_course
from planner.models.continuous.knots import Knots
from planner.models.continuous.point import Point
from planner.models.continuous.structural import Tangent, steady_state
from planner.records.times import STEADY
from tests.support.points import model_of, moved, random_point


@pytest.fixture(scope="module")
def model():
    return model_of("bulk", times=[0, 2, 5, 30], unmeasured=["d"])


def stimulated(model, seed):
    values = random_point(model, np.random.default_rng(seed)).tangent.values
    values.slopes[-1, :2] = 1.0
    values.kinds["fading"][:] = 0.4
    return values


def levels_at(model, values, condition, times):
    knots = Knots.of(model.shelf, [condition] * len(times), [""] * len(times), times)
    return solved_course(values, model.shelf, knots, model.logs).tangent.levels[knots.of_sets]


@pytest.mark.parametrize("seed", range(4))
def test_a_course_solves_the_differential_equations(model, seed):
    values, shelf, logs = stimulated(model, seed), model.shelf, model.logs
    values.kinds["turnover"][:] = 30
    condition, times = frozenset(list(shelf.doses)[:2]), [0, 2, 5, 30, 90]

    def rates(time, levels):
        exposure = shelf.exposure([condition], [""], [max(time, 1e-9)])
        pull = Tangent(values, shelf, exposure, levels[None]).pull[0]
        return np.expm1(logs * pull) / logs / (shelf.pace * np.exp(values.kinds["delay"]))

    start = steady_state(values, shelf, shelf.exposure([condition], [""], [0])).levels[0]
    exact = solve_ivp(rates, (0, 90), start, t_eval=times, rtol=1e-6, atol=1e-8).y.T
    assert np.ptp(exact, axis=0).max() > 0.5
    assert levels_at(model, values, condition, times) == pytest.approx(exact, abs=0.03 * np.ptp(exact))


def test_the_steady_state_is_the_limit_of_late_times_and_of_short_delays(model):
    values, shelf, condition = stimulated(model, 0), model.shelf, frozenset(list(model.shelf.doses)[:2])
    settled = steady_state(values, shelf, shelf.exposure([condition] * 2, [""] * 2, [STEADY, 5])).levels
    assert levels_at(model, values, condition, [5000, STEADY]) == pytest.approx(settled[[0, 0]], abs=3e-3)
    values.kinds["delay"][:] = -12
    assert levels_at(model, values, condition, [5])[0] == pytest.approx(settled[1], abs=3e-3)


def joint_gaussian(point):
    """The mean and covariance of all sets' readings, by one solve for all knots together."""
    likelihood, data = point.likelihood, point.model.data
    kinetics, knots, size = likelihood.kinetics, point.model.knots, 2 * point.tangent.size
    system = block_diag(*np.linalg.inv(kinetics.effects))
    for knot, previous in enumerate(knots.previous):
        system[previous * size :, knot * size :][:size, :size] -= kinetics.carry[knot]
    read = (knots.of_sets[:, None] * size + np.arange(len(data.variables))).ravel()
    paths = np.linalg.inv(system)[:, read]
    errors = [
        block_diag(0 * np.diag(own), np.diag(own) + np.outer(heard, heard) * point.tangent.values.hidden)
        for own, heard in zip(likelihood.variances, likelihood.heard, strict=True)
    ]
    roots = likelihood.noises[0].root
    mean = point.tangent.readings() + point.model.offsets(point.tangent.values.kinds)
    covariance = paths.T @ block_diag(*errors) @ paths + block_diag(*(roots @ roots.mT))
    return mean.ravel() + kinetics.gap.ravel() @ paths, covariance, paths


@pytest.mark.parametrize("seed", range(3))
def test_the_filter_gives_the_density_of_one_gaussian_over_all_readings(model, seed):
    point = random_point(model, np.random.default_rng(seed))
    mean, covariance, paths = joint_gaussian(point)
    readings, likelihood = model.data.means.ravel(), point.likelihood
    density = multivariate_normal(mean, covariance).logpdf(readings) + len(mean) * np.log(2 * np.pi) / 2
    scatter = likelihood.noises[1]
    logs = np.linalg.slogdet(scatter.precision)[1] - np.einsum(
        "cij,cij->c", scatter.precision, scatter.scatter
    )
    assert likelihood.value == pytest.approx(density + scatter.layer.freedom @ logs / 2)
    assert likelihood.surprise.ravel() == pytest.approx(np.linalg.solve(covariance, readings - mean))

    first = np.flatnonzero(model.knots.courses == 0) * 2 * point.tangent.size + 2
    precisions = paths[first] @ np.linalg.solve(covariance, paths[first].T)
    assert likelihood.smoother.push_precisions()[0, 2] == pytest.approx(precisions, abs=1e-8)


def test_the_information_in_the_means_is_that_of_the_joint_gaussian(model):
    point = random_point(model, np.random.default_rng(1))
    course = solved_course(point.tangent.values, model.shelf, model.knots, model.logs)
    levels = course.tangent.levels
    point = Point(
        model, point.chosen, point.vector, point.local.departures, np.stack([levels, levels**2, course.aims])
    )
    columns, parts, _ = next(course_rows(point.likelihood, model.layout, model.shelf, point.chosen))
    rows = np.concatenate([part.reshape(-1, len(columns)) for part in parts])
    mean, covariance, _ = joint_gaussian(point)
    steps = 1e-6 * np.eye(len(point.vector))[columns]
    slopes = np.array([joint_gaussian(moved(point, step))[0] - mean for step in steps]) / 1e-6
    exact = slopes @ np.linalg.solve(covariance, slopes.T)
    assert rows.T @ rows == pytest.approx(exact, rel=0.01, abs=1e-3 * exact.max() ** 0.5)


def test_a_loop_close_to_running_away_keeps_the_gradient_true(model):
    size = model.links.nodes
    vector, anchors = np.r_[model.layout.centre, 0.9, 0.9], 0 * model.first_anchors()
    chosen = np.array([size + 2, 2 * size + 1])
    point = Point(model, chosen, vector, model.no_departures(chosen).departures, anchors)
    assert point.tangent.effects[:, 1, 1].max() > 4
    step = np.random.default_rng(0).normal(0, 1e-7, len(vector))
    difference = (moved(point, step).value - moved(point, -step).value) / 2
    assert point.gradient @ step == pytest.approx(difference, rel=1e-5)
