"""The nuisances and missing readings, estimated again once there is a network to compare the data with."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from planner.learners.joint.continuous.cells import Cells
from planner.learners.joint.continuous.imputation import redraw
from planner.learners.joint.continuous.mechanisms import Mechanisms
from planner.learners.joint.continuous.nuisances import (
    Nuisances,
)
from planner.learners.joint.continuous.reagent_actions import (
    direct_shifts,
    fitted_inhibitions,
    fitted_knockdown,
)
from planner.learners.joint.continuous.variation import (
    drifting_variables,
    slope_variance,
    tail_freedom,
    well_variances,
)
from planner.records.panel import Panel


def reestimated(model: Mechanisms, panel: Panel) -> Nuisances:
    nuisances = model.moments.nuisances
    shifts = direct_shifts(model, panel)
    return replace(
        nuisances,
        inhibitions=fitted_inhibitions(model, panel),
        knockdowns={action: fitted_knockdown(model, action) for action in nuisances.knockdowns},
        shifts=shifts,
        # A newly found shift has inflated these residuals, so the variances wait a round.
        well_variance=nuisances.well_variance if _grew(nuisances.shifts, shifts) else well_variances(model),
        drifting=drifting_variables(model) if any(nuisances.drifting) else nuisances.drifting,
        slope_variance=slope_variance(model),
        tails=tail_freedom(model) if nuisances.curved else None,
        revision=nuisances.revision + 1,
    )


def corrected(model: Mechanisms, nuisances: Nuisances) -> Cells:
    """The cells with missing readings drawn again and, where batches differ, their offsets taken out.

    Intercepts alone would not do: a pin or a curve means the same only on a scale that all batches share.
    """
    cells = _reimputed(model)
    if len(cells.offsets) == 1 or not any(nuisances.drifting):
        return cells
    expected = model.steady(list(dict.fromkeys(cells.conditions))).means[cells.condition_numbers]
    offsets = np.linalg.lstsq(cells.group_columns, cells.means - expected)[0]
    return cells.without_offsets((offsets - offsets.mean(axis=0)) * nuisances.drifting)


def _reimputed(model: Mechanisms) -> Cells:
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
