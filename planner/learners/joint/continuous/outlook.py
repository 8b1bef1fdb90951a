"""What a fitted model expects of wells that have not been run."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from planner.arrays import Floats
from planner.learners.joint.continuous.mechanisms import Mechanisms, Steady
from planner.learners.joint.continuous.nuisances import TYPICAL_SHIFT
from planner.records.condition import Condition

_SHIFT_WORTH = 0.4
"""A shift tells only against unshifted wells, and refitted intercepts and pins absorb part of it."""


def divergence(truth: Steady, rival: Mechanisms, variables: Sequence[int], cells: int) -> Floats:
    """The Kullback-Leibler divergence of a well of each condition; the models differ in `variables`."""
    moments, exposure, own = rival.moments, truth.exposure, list(variables)
    mixing = truth.effects @ rival.residual_slopes(own, truth.slopes, exposure)
    noise = rival.noise(own, exposure)
    precision = np.linalg.inv(noise)
    spread = mixing.transpose(0, 2, 1) @ truth.noise @ mixing
    volumes = np.linalg.slogdet(noise)[1] - np.linalg.slogdet(truth.noise[:, own][:, :, own])[1]
    of_a_cell = (
        0.5 * ((precision * spread).sum(axis=(1, 2)) - len(own) + volumes)
        - np.linalg.slogdet(mixing[:, own])[1]
    )
    expected = [
        rival.response(j, truth.values, exposure) + rival.constant(j, truth.conditions, exposure) for j in own
    ]
    gaps = (truth.means[:, own] - np.column_stack(expected)) * np.sqrt(
        [moments.well_precision(j, cells) for j in own]
    )
    of_the_mean = 0.5 * np.einsum("ca,cab,cb->c", gaps, precision, gaps)
    rows = moments.cell_worth * (cells - 1) + moments.well_worth
    return np.asarray(np.maximum(rows * of_a_cell + _SHIFT_WORTH * moments.well_worth * of_the_mean, 0))


def slope_precisions(model: Mechanisms, steady: Steady, cells: int) -> Floats:
    """[condition, source, target]: the information in one well about a slope, given the target's parents."""
    moments, exposure = model.moments, steady.exposure
    main = moments.features.starts[:-1]
    gain, seen = steady.slopes[:, main], steady.values[:, main]
    covariance = steady.covariance() * gain[:, :, None] * gain[:, None, :]
    typical = moments.means[:, main].mean(axis=0)
    centred = moments.means[:, main] - typical
    weight = float(moments.well_precision(slice(None), cells).mean())
    pooled = moments.total_scatter[np.ix_(main, main)] + weight * centred.T @ centred + np.eye(len(main))
    own_noise = np.diagonal(steady.noise, axis1=1, axis2=2)
    rows = moments.cell_worth * (cells - 1) + moments.well_worth
    information = np.empty_like(covariance)
    for j, equation in enumerate(model.equations):
        parents = list(equation.parents)
        slopes = np.linalg.solve(pooled[np.ix_(parents, parents)], pooled[parents])
        among = covariance[:, parents]
        variance = np.diagonal(covariance, axis1=1, axis2=2) + (
            slopes * (among[:, :, parents] @ slopes - 2 * among)
        ).sum(axis=1)
        # What the target itself puts into a source says nothing of the edge back.
        echo = steady.effects[:, j] * gain
        variance -= own_noise[:, j, None] * (echo - echo[:, parents] @ slopes) ** 2
        shift = (seen - typical) - (seen - typical)[:, parents] @ slopes
        total = (
            rows * np.maximum(variance, 0)
            + moments.well_worth * moments.well_precision(j, cells) * shift**2 * _SHIFT_WORTH
        )
        information[:, :, j] = total * (exposure.passed[:, j] ** 2 / own_noise[:, j])[:, None]
    return information


def draw_well(
    model: Mechanisms, condition: Condition, cells: int, draws: int, rng: np.random.Generator
) -> Floats:
    """[draw, variable]: the mean of a new well, on the learning scale.

    Each equation errs by the doubt about its parameters and by the well's own noise, and the network
    carries those errors downstream.
    """
    moments, steady = model.moments, model.steady([condition])
    exposure, noise = steady.exposure, steady.noise[0]
    untried = condition.difference(moments.cells.reagents)
    doubt = np.zeros(len(model.equations))
    for j, equation in enumerate(model.equations):
        doubt[j] = noise[j, j] * moments.nuisances.well_variance[j]
        doubt[j] += TYPICAL_SHIFT**2 / 4 * len(untried.intersection(moments.nuisances.shifts[j]))
        if not exposure.passed[0, j]:
            cut = moments.exposure.passed[:, j] == 0
            doubt[j] += (noise[j, j] / cells + doubt[j]) / max(1, cut.sum())
            continue
        inputs = equation.columns[:-1]
        from_wells = model.baseline_design(j, [condition])[0] @ moments.baselines[j].solver
        lever = exposure.passed[0, j] * steady.values[0, inputs] - from_wells @ moments.weighted_means(
            j, inputs
        )
        gram = moments.grams((j,), [equation.columns]).sum(axis=0)[:-1, :-1] / equation.variance
        doubt[j] += lever @ np.linalg.solve(gram + np.diag(moments.features.penalty[inputs]), lever)
        doubt[j] += equation.variance * (from_wells @ from_wells)
    errors = rng.multivariate_normal(
        np.zeros(len(doubt)), noise / cells + np.diag(doubt), draws, check_valid="ignore"
    )
    offsets = moments.cells.offsets
    drift = rng.standard_normal(errors.shape) * np.sqrt((offsets**2).sum(axis=0) / max(1, len(offsets) - 1))
    return np.asarray(steady.means + errors @ steady.effects[0] + drift)
