"""The likelihood and its derivatives, against SciPy's densities, finite differences and simulation."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import fsolve
from scipy.stats import multivariate_normal

from planner.models.continuous import parameters
from planner.models.continuous.point import Point
from planner.models.continuous.structural import bend, steady_state
from planner.records.times import STEADY
from tests.support.points import model_of, moved, random_point


@pytest.fixture(scope="module")
def models():
    return [
        model_of("bulk", unmeasured=["d"]),
        model_of("flow", "final"),
        model_of("mass"),
        model_of("bulk", in_blocks=True, doses=[1, 10]),
        model_of("flow", "final", in_blocks=True, doses=[1, 10]),
        model_of("bulk", times=[0, 2, 5, 30, STEADY], unmeasured=["d"]),
        model_of("flow", "final", times=[0, 3, 10], in_blocks=True, doses=[1, 10]),
    ]


@given(st.floats(-4, 4), st.floats(-1.5, 1.5))
def test_a_bend_rises_and_has_the_derivatives_that_it_states(x, curvature):
    def at(dx=0.0, dc=0.0):
        return bend(np.array([x + dx]), np.array([curvature + dc]))

    here, h = at(), 1e-5
    assert here.slope > 0
    for stated, up, down in [
        (here.slope, at(dx=h).value, at(dx=-h).value),
        (here.turn, at(dx=h).slope, at(dx=-h).slope),
        (here.value_by_curvature, at(dc=h).value, at(dc=-h).value),
        (here.slope_by_curvature, at(dc=h).slope, at(dc=-h).slope),
    ]:
        assert stated == pytest.approx((up - down) / (2 * h), abs=1e-3)


@settings(max_examples=35)
@given(st.integers(0, 6), st.integers(0, 10**6))
def test_the_gradient_is_that_of_the_log_posterior(models, which, seed):
    rng = np.random.default_rng(seed)
    point = random_point(models[which], rng)
    size = len(point.vector)
    for own in (*point.model.layout.slices.values(), slice(point.model.layout.size, size), slice(size, None)):
        step = np.zeros(len(point.gradient))
        step[own] = rng.normal(0, 1e-6, len(step[own]))
        difference = (moved(point, step).value - moved(point, -step).value) / 2
        assert point.gradient @ step == pytest.approx(difference, rel=1e-3, abs=1e-7)


def test_a_large_network_shares_its_minor_parameters_and_keeps_its_derivatives(monkeypatch):
    loose = random_point(model_of("flow"), np.random.default_rng(0))
    monkeypatch.setattr(parameters, "LARGE", 2)
    model = replace(loose.model)
    owners = np.concatenate(
        [
            own.start + np.arange(len(model.layout.signs[kind])) * (kind not in model.layout.tied)
            for kind, own in model.layout.slices.items()
        ]
        + [model.layout.size + np.arange(len(loose.chosen))]
    )
    sharing = np.eye(owners.max() + 1)[owners]
    vector = loose.vector @ sharing / sharing.sum(axis=0)
    tied, loose = (
        Point(model, loose.chosen, vector, loose.local.departures, loose.anchors),
        moved(loose, sharing @ vector - loose.vector),
    )
    assert len(tied.vector) < len(loose.vector) - 20
    assert tied.likelihood.value == pytest.approx(loose.likelihood.value)
    assert information_of(tied) == pytest.approx(
        sharing.T @ information_of(loose) @ sharing, rel=1e-3, abs=0.05
    )


def information_of(point):
    layout, total = point.model.layout, point.curvature(point.chosen).matrix
    total[: layout.size, : layout.size] -= layout.precision
    return total - np.diag(np.pad(layout.link_spreads[point.chosen] ** -2.0, (layout.size, 0)))


def test_the_likelihood_of_bulk_wells_is_their_joint_density(models):
    """Replicates share their condition's error, so a set's wells are one Gaussian vector."""
    model, densities, values = models[0], [], []
    data, size = model.data, len(model.data.variables)
    for seed in range(3):
        point, total = random_point(model, np.random.default_rng(seed)), 0.0
        t, kinds, spread = point.tangent, point.tangent.values.kinds, point.likelihood.spreads[0]
        assert not t.values.hidden[0, 1]
        for k, scatter in zip(data.among_wells.sets, data.among_wells.covariance, strict=True):
            paths = np.linalg.inv(np.eye(t.size) - t.local_slopes[k])[:, :size]

            def carried(variances, paths=paths, t=t, hearing=t.hearing[k]):
                roots = np.sqrt(variances)[:, None] * paths
                return roots.T @ (np.eye(len(paths)) + t.values.hidden * np.outer(hearing, hearing)) @ roots

            driving = t.unrest[k] * np.exp(kinds["well_noise"])
            reading = np.exp(kinds["well_reading"]) + model.layers[0].floor_noise[k] * np.exp(
                kinds["floor_reading"]
            )
            loading = np.exp(kinds["well_loading"]) * np.outer(
                kinds["loading_response"], kinds["loading_response"]
            )
            well = carried(driving) + loading + np.diag(reading + 1e-5 * 2)
            shared = carried(driving / 2 + spread.errors[k]) - carried(driving) / 2
            variances, axes = np.linalg.eigh(scatter)
            gap = axes[:, -1] * np.sqrt(variances[-1] / 2)
            expected = model.offsets(kinds)[k] + t.levels[k, :size] + t.pull[k] @ paths
            expected += model.exposure.compounds[k] @ kinds["toxicity"] * kinds["loading_response"]
            covariance = np.kron(np.eye(2), well) + np.kron(np.ones((2, 2)), shared)
            wells = np.concatenate([data.means[k] + gap, data.means[k] - gap])
            total += multivariate_normal(np.tile(expected, 2), covariance).logpdf(wells)
        densities.append(total)
        values.append(point.likelihood.value)
    assert np.diff(values) == pytest.approx(np.diff(densities), rel=1e-4)


@pytest.mark.parametrize("options", [{}, {"in_blocks": True, "doses": [1, 10]}])
def test_the_information_is_fishers(options):
    """By finite differences of each layer's mean and covariance, with straight responses.

    The information leaves out how a knock-down weakens a hidden cause, so there is none here;
    and how a compound's strength changes a covariance.
    """
    point = random_point(model_of("bulk", **options), np.random.default_rng(4))
    vector, layout = point.vector.copy(), point.model.layout
    for kind in ("receiving", "saturation"):
        vector[point.model.layout.slices[kind]] = 0
    vector[layout.size :][layout.links.cells(point.chosen)[1] >= layout.links.sources] = 0
    point = moved(point, vector - point.vector)

    def moments(at):
        means = at.tangent.readings() + at.model.offsets(at.tangent.values.kinds)
        return [means, *(spread.root @ spread.root.mT for spread in at.likelihood.spreads)]

    spreads, rows = point.likelihood.spreads, []
    for step in np.eye(len(vector)) * 1e-5:
        up, down = moments(moved(point, step)), moments(moved(point, -step))
        mean, *covariances = ((a - b) / 2e-5 for a, b in zip(up, down, strict=True))
        parts = [spreads[0].whitener @ mean[:, :, None]]
        if any(step[layout.slices[kind]].any() for kind in point.tangent.dose_changes):
            covariances = [0 * change for change in covariances]
        for spread, change in zip(spreads, covariances, strict=True):
            parts.append(
                spread.whitener
                @ change
                @ spread.whitener.mT
                * np.sqrt(spread.layer.freedom / 2)[:, None, None]
            )
        rows.append(np.concatenate(parts, axis=None))
    exact = np.array(rows) @ np.array(rows).T
    scale = np.sqrt(np.outer(np.diag(exact), np.diag(exact))) + 1e-2
    assert np.abs((information_of(point) - exact) / scale).max() < 0.01


def test_the_steady_state_solves_the_equations_as_the_manual_states_them(models):
    point = random_point(models[0], np.random.default_rng(2))
    model, values = point.model, point.tangent.values
    kinds, size = values.kinds, model.links.nodes
    found = steady_state(values, model.shelf, model.exposure)
    for k, levels in enumerate(found.levels + found.step):

        def gap(x, k=k):
            seen = bend(x, kinds["sending"]).value
            for action in np.flatnonzero(model.exposure.activity[k]):
                target = model.shelf.activity.targets[action]
                seen[target] = (1 - kinds["cut"][action]) * seen[target] + kinds["lift"][action]
            total = seen @ values.slopes[:size] + model.exposure.compounds[k] @ values.slopes[size:]
            result = bend(total, kinds["receiving"] - kinds["saturation"] * np.sign(total)).value
            for action in np.flatnonzero(model.exposure.abundance[k]):
                target = model.shelf.abundance.targets[action]
                result[target] = (1 - kinds["deafness"][action]) * result[target] + kinds["shift"][action]
            return result - x

        assert levels == pytest.approx(fsolve(gap, np.zeros(size)), abs=1e-4)
