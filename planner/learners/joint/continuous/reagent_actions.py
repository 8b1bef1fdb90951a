"""How each reagent acted, read from the data given a fitted network."""

from __future__ import annotations

import numpy as np

from planner.arrays import Floats
from planner.learners.joint.continuous.mechanisms import Mechanisms
from planner.learners.joint.continuous.nuisances import (
    IDLE,
    TYPICAL_SHIFT,
    Action,
    Inhibition,
    Knockdown,
    cut_off,
    declared_shifts,
    direction,
    quiet_reagents,
    unknown_reagents,
    vague_inhibition,
)
from planner.records.panel import Panel

_TARGET_EVIDENCE = 4.0
_OFF_TARGET_EVIDENCE = 10.0
_PARTIAL_EVIDENCE = 4.0
_FAILURE_EVIDENCE = 2.5
_PIN_AND_LEAK_RANGE = (-3.0, 0.0), (8.0, 1.2)
_PRIOR_REAGENTS = 1.5


def direct_shifts(model: Mechanisms, panel: Panel) -> tuple[tuple[str, ...], ...]:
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


def fitted_inhibitions(model: Mechanisms, panel: Panel) -> dict[Action, Inhibition]:
    """Pool what each child says of an inhibitor's leak and pin, and what inhibitors say of one another."""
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
    # An unusual value may come from a wrong structure, so rivals are left free to undo it.
    (pins, leaks), (pin_spreads, leak_spreads) = (
        (estimates * signs).T,
        np.sqrt(doubts + (estimates - centre) ** 2).T,
    )
    fitted = np.column_stack([leaks, pins, leak_spreads, pin_spreads]).tolist()
    return {action: Inhibition(*fitted[k]) if working[k] else IDLE for k, action in enumerate(old)}


def fitted_knockdown(model: Mechanisms, action: Action) -> Knockdown:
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
    # On a loop the parents echo the target and bias this regression, so a pure shift is favoured.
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
