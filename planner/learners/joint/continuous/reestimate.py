"""The nuisances, estimated again once there is a network to compare the data with."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtrc

from planner.arrays import Floats
from planner.learners.joint.continuous.cells import Cells
from planner.learners.joint.continuous.imputation import redraw
from planner.learners.joint.continuous.mechanisms import Mechanisms
from planner.learners.joint.continuous.nuisances import (
    IDLE,
    LEAST_WELL_VARIANCE,
    TYPICAL_SHIFT,
    Action,
    Inhibition,
    Knockdown,
    Nuisances,
    cut_off,
    declared_shifts,
    direction,
    quiet_reagents,
    unknown_reagents,
    vague_inhibition,
)
from planner.learners.joint.continuous.tails import Residuals
from planner.learners.joint.moves import unordered
from planner.records.panel import Panel

_TARGET_EVIDENCE = 4.0
_OFF_TARGET_EVIDENCE = 10.0
_PARTIAL_EVIDENCE = 4.0
_FAILURE_EVIDENCE = 2.5
_DRIFT_ANYWHERE = 0.01
_DRIFT_HERE = 0.005
_PIN_AND_LEAK_RANGE = (-3.0, 0.0), (8.0, 1.2)
_PRIOR_REAGENTS = 1.5
_TAILS = (3.0, 4.5, 8.0)
_TAIL_GAIN_PER_CELL = 0.004
_CELLS_FOR_SHAPE = 10


def reestimated(model: Mechanisms, panel: Panel) -> Nuisances:
    nuisances = model.moments.nuisances
    shifts = _shifts(model, panel)
    return replace(
        nuisances,
        inhibitions=_inhibitions(model, panel),
        knockdowns={action: _knockdown(model, action) for action in nuisances.knockdowns},
        shifts=shifts,
        # A newly found shift has inflated these residuals, so the variances wait a round.
        well_variance=nuisances.well_variance if _grew(nuisances.shifts, shifts) else _well_variances(model),
        drifting=_drifting(model) if nuisances.revision == 0 else nuisances.drifting,
        slope_variance=_slope_variance(model),
        tails=_tails(model) if nuisances.curved else None,
        revision=nuisances.revision + 1,
    )


def reimputed(model: Mechanisms) -> Cells:
    cells, rng = model.moments.cells, np.random.default_rng(0)
    if not cells.missing.any():
        return cells
    steady = model.steady(list(dict.fromkeys(cells.conditions)))
    rows, condition_of_row = cells.rows.copy(), cells.condition_numbers[cells.well_of_row]
    observed = cells.well_means((~cells.missing).astype(float)) * cells.kept[:, None]
    own_means = (
        cells.well_means(np.where(cells.missing, 0, rows)) * cells.kept[:, None] / np.maximum(observed, 1)
    )
    expected = np.where(observed >= 20, own_means, steady.means[cells.condition_numbers])[cells.well_of_row]
    for number, precision in enumerate(np.linalg.inv(steady.covariance())):
        own = condition_of_row == number
        rows[own] = redraw(rows[own], cells.missing[own], expected[own], precision, rng)
    return cells.with_rows(rows)


def _grew(old: tuple[tuple[str, ...], ...], new: tuple[tuple[str, ...], ...]) -> bool:
    return any(set(after) - set(before) for before, after in zip(old, new, strict=True))


def _well_residuals(model: Mechanisms, variable: int) -> Floats:
    """In units of the standard deviation that the model gives them."""
    equation = model.equations[variable]
    residuals = model.moments.adjusted_means(variable, equation.columns) @ equation.residual_weights
    return np.asarray(residuals / np.sqrt(equation.variance * model.moments.well_worth))


def _drifting(model: Mechanisms) -> tuple[bool, ...]:
    """Batches share an intercept only where nothing suggests that they differ, here or in the other variables."""
    moments, cells = model.moments, model.moments.cells
    drops, freedoms = np.zeros((2, len(model.equations)))
    for j, (equation, baseline) in enumerate(zip(model.equations, moments.baselines, strict=True)):
        shared = np.column_stack([np.ones(len(cells.sizes)), *map(cells.given, moments.nuisances.shifts[j])])
        shared = shared * baseline.root_weights[:, None]
        means = moments.weighted_means(j, equation.columns)
        residuals, pooled = means @ equation.residual_weights, orth(shared)
        explained = ((baseline.basis.T @ residuals) ** 2).sum() - ((pooled.T @ residuals) ** 2).sum()
        drops[j], freedoms[j] = explained / equation.variance, baseline.basis.shape[1] - pooled.shape[1]
    untestable = freedoms < cells.group_columns.shape[1] - 1
    everywhere = cells.batch_spread.any() or chdtrc(max(freedoms.sum(), 1), drops.sum()) < _DRIFT_ANYWHERE
    return tuple((untestable | everywhere | (chdtrc(np.maximum(freedoms, 1), drops) < _DRIFT_HERE)).tolist())


def _slope_variance(model: Mechanisms) -> float:
    """Residuals at the two ends of an edge are uncorrelated in every well, if the model holds in every well."""
    moments, cells = model.moments, model.moments.cells
    edges = [(a, b) for a, b in model.edge_coefficients() if unordered(a, b) not in model.covariances]
    if not edges or cells.kept.max() < _CELLS_FOR_SHAPE:
        return 0.0
    residuals = np.column_stack(
        [moments.deviations[:, e.columns] @ e.residual_weights for e in model.equations]
    )
    sources, targets = np.array(edges).T
    products = residuals[:, sources] * residuals[:, targets]
    spreads = cells.well_means(residuals**2)
    scales = np.maximum(spreads[:, sources] * spreads[:, targets], 1e-12)
    excess = (cells.well_means(products) ** 2 - cells.well_means(products**2) / cells.kept[:, None]) / scales
    usual = moments.exposure.passed == 1
    counted = excess[usual[:, sources] & usual[:, targets] & (cells.kept >= _CELLS_FOR_SHAPE)[:, None]]
    return max(0.0, float(counted.mean() - counted.std() / np.sqrt(len(counted)))) if len(counted) else 0.0


def _well_variances(model: Mechanisms) -> Floats:
    """The variables share one value, except for those that are clearly noisier."""
    moments, cells = model.moments, model.moments.cells
    old = moments.nuisances.well_variance
    if (cells.sizes - 1).sum() < len(cells.sizes):
        return old
    sampling, estimates, errors = np.mean(1 / cells.sizes), old.copy(), np.full(len(old), np.inf)
    for j, (equation, baseline) in enumerate(zip(model.equations, moments.baselines, strict=True)):
        means = moments.adjusted_means(j, equation.columns[:-1])
        gram = moments.grams((j,), [equation.columns]).sum(axis=0)[:-1, :-1]
        ridge = equation.variance * np.diag(moments.features.penalty[equation.columns[:-1]])
        spent = baseline.basis.shape[1] + np.trace(np.linalg.solve(gram + ridge, means.T @ means))
        if (freedom := np.count_nonzero(baseline.root_weights) - spent) >= 2:
            estimates[j] = (_well_residuals(model, j) ** 2).sum() / freedom * (sampling + old[j]) - sampling
            errors[j] = np.sqrt(2 / freedom)
    shared = max(LEAST_WELL_VARIANCE, float(np.median(estimates)))
    return np.maximum(shared, estimates - np.minimum(2 * errors, 1e3) * (sampling + shared))


def _shifts(model: Mechanisms, panel: Panel) -> tuple[tuple[str, ...], ...]:
    """The declared targets, the learned targets of reagents that name none, and any clear off-targets."""
    moments, cells = model.moments, model.moments.cells
    unknown, shifts = unknown_reagents(panel), []
    given = cells.layout[:, cells.group_columns.shape[1] :]
    needed = np.array(
        [_TARGET_EVIDENCE if reagent in unknown else _OFF_TARGET_EVIDENCE for reagent in cells.reagents]
    )
    # In one or two rows, an off-target cannot be told from an edge or an outlier.
    needed[(needed > _TARGET_EVIDENCE) & (cells.sizes @ given < 3)] = np.inf
    for j, declared in enumerate(declared_shifts(cells, panel)):
        equation, chosen = model.equations[j], list(declared)
        weights = moments.baselines[j].root_weights[:, None] / np.sqrt(equation.variance)
        residuals = (
            moments.weighted_means(j, equation.columns)
            @ equation.residual_weights
            / np.sqrt(equation.variance)
        )
        while len(needed) and len(chosen) < len(declared) + len(unknown) + 3:
            known = np.column_stack([cells.group_columns, *map(cells.given, chosen)]) * weights
            both = np.column_stack([given * weights, residuals])
            both -= known @ np.linalg.lstsq(known, both)[0]
            squares = (both[:, :-1] ** 2).sum(axis=0)
            gains = 0.5 * (both[:, -1] @ both[:, :-1]) ** 2 / (squares + 0.1) - needed
            if gains.max() <= 0:
                break
            chosen.append(cells.reagents[int(gains.argmax())])
        shifts.append((*chosen, *(reagent for reagent in unknown if reagent not in cells.reagents)))
    return tuple(shifts)


def _inhibitions(model: Mechanisms, panel: Panel) -> dict[Action, Inhibition]:
    """Pool what each child says of an inhibitor's leak and pin, and what the inhibitors say of one another."""
    moments, old = model.moments, model.moments.nuisances.inhibitions
    if not old:
        return old
    signs = np.array([[direction(panel, reagent), 1.0] for reagent, _ in old])
    precision, pull = np.zeros((2, len(old), 2))
    for j, equation in enumerate(model.equations):
        inputs = equation.columns[:-1].tolist()
        gram = moments.grams((j,), [equation.columns]).sum(axis=0)[:-1, :-1] / equation.variance
        doubt = np.diag(np.linalg.inv(gram + np.diag(moments.features.penalty[inputs])))
        for k, (_, target) in enumerate(old):
            if target in equation.parents:
                slope = equation.coefficients[inputs.index(moments.features.starts[target])]
                own = inputs.index(moments.features.departures[k]) + np.arange(2)
                # Undo the prior, to get what this child's data alone say of the departure.
                measured = np.maximum(1 / doubt[own] - moments.features.penalty[inputs][own], 1e-9)
                weight = 1 / (1 / measured + moments.features.own_spreads**2)
                precision[k] += slope**2 * weight
                pull[k] += slope * weight * equation.coefficients[own] / doubt[own] / measured
    pull = signs * (pull + precision * np.array([(own.pin, own.leak) for own in old.values()]))
    vague = vague_inhibition(1.0)
    prior_centre, prior_variance = (
        np.array([vague.pin, vague.leak]),
        np.square([vague.pin_spread, vague.leak_spread]),
    )

    def likelihood(centre: Floats, variance: Floats) -> Floats:
        doubts = 1 / (precision + 1 / variance)
        squares = (pull + centre / variance) ** 2 * doubts - centre**2 / variance
        return np.asarray(0.5 * (squares + np.log(doubts / variance)).sum(axis=1))

    # An inhibitor that only shifts what children see has not failed, though it cuts nothing.
    failed = likelihood(np.array([0.0, 1.0]), np.square([0.1, 0.1]))
    shifted = likelihood(np.array([0.0, 1.0]), np.square([TYPICAL_SHIFT, 0.3]))
    worked = np.maximum(likelihood(prior_centre, prior_variance), shifted - _FAILURE_EVIDENCE)
    was_idle = np.array([own == IDLE for own in old.values()])
    quiet = quiet_reagents(moments.cells)
    working = failed - worked < np.where(was_idle, -1.0, _FAILURE_EVIDENCE)
    working |= [reagent not in quiet for reagent, _ in old]
    centre, variance = prior_centre, prior_variance
    for _ in range(10):
        doubts = 1 / (precision + 1 / variance)
        estimates = ((pull + centre / variance) * doubts).clip(*_PIN_AND_LEAK_RANGE)
        centre = (estimates[working].sum(axis=0) + 0.5 * prior_centre) / (working.sum() + 0.5)
        scatter = ((estimates - centre) ** 2 + doubts)[working].sum(axis=0)
        variance = (scatter + _PRIOR_REAGENTS * prior_variance) / (working.sum() + _PRIOR_REAGENTS)
    (pins, leaks), (pin_spreads, leak_spreads) = (estimates * signs).T, np.sqrt(doubts).T
    fitted = np.column_stack([leaks, pins, leak_spreads, pin_spreads]).tolist()
    return {action: Inhibition(*fitted[k]) if working[k] else IDLE for k, action in enumerate(old)}


def _knockdown(model: Mechanisms, action: Action) -> Knockdown:
    """Regress the knocked-down target on what its parents would have made of it."""
    moments, cells, (reagent, j) = model.moments, model.moments.cells, action
    old, equation, wells = moments.nuisances.knockdowns[action], model.equations[j], cells.given(reagent)
    rows = wells[cells.well_of_row]
    if rows.sum() < 6 or not equation.parents or wells.all():
        return old
    weights = np.zeros((len(equation.columns), 2))
    weights[:-1, 0], weights[-1, 1] = equation.coefficients, 1.0
    within, means = (
        moments.deviations[:, equation.columns][rows] @ weights,
        moments.means[:, equation.columns][wells] @ weights,
    )
    precision = moments.well_worth * moments.well_precision(j, cells.sizes[wells])
    means -= np.average(means, axis=0, weights=precision)
    (xx, xy), (_, yy) = moments.row_worth * within.T @ within + means.T @ (precision[:, None] * means)
    count = float(moments.cell_counts[wells].sum() + moments.well_worth * (wells.sum() - 1))

    def variance(passed: float) -> float:
        return max((yy - 2 * passed * xy + passed**2 * xx) / count, 1e-9)

    def misfit(passed: float) -> float:
        return 0.5 * count * float(np.log(variance(passed)))

    partial, ratio = float(np.clip(xy / max(xx, 1e-12), 0, 1)), variance(1.0) / equation.variance
    # On a loop the parents echo the target, which biases this regression; so only a clear misfit ends a pure shift.
    shifted = 0.5 * count * (np.log(equation.variance) + ratio - 1) if 0.7 < ratio < 1.4 else misfit(1.0) + 2
    options = {1.0: shifted, 0.0: misfit(0.0) + 2}
    if 0.15 < partial < 0.7:
        options[partial] = misfit(partial) + _PARTIAL_EVIDENCE + 0.01 * count
    passed = min(options, key=options.__getitem__)
    if passed == 0:
        return cut_off(cells.rows[rows, j])
    noise = float(np.sqrt(variance(passed) / equation.variance))
    usual = 0.25 * count * np.log(noise**2) ** 2 < _PARTIAL_EVIDENCE + 0.01 * count
    return Knockdown(passed, 1.0 if usual else max(noise, 0.1), old.level)


def _tails(model: Mechanisms) -> float | None:
    moments = model.moments
    if np.median(moments.cells.kept) < _CELLS_FOR_SHAPE:
        return None
    gains = [
        [
            Residuals(moments, j, e.columns, e.residual_weights, freedom).gain()
            for j, e in enumerate(model.equations)
        ]
        for freedom in _TAILS
    ]
    best = int(np.argmax(np.sum(gains, axis=1)))
    return _TAILS[best] if max(gains[best]) > 10 + _TAIL_GAIN_PER_CELL * moments.cell_counts.sum() else None
