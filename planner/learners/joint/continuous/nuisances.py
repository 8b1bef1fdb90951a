"""What the data must say besides the edges: how each reagent acts, and how noisy wells are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.learners.joint.continuous.cells import Cells, scatter
from planner.records.condition import Condition
from planner.records.panel import Effect, Panel

Action = tuple[str, int]
"""A reagent and one of its targets."""

LEAST_WELL_VARIANCE = 0.0015
TYPICAL_SHIFT = 2.0
_MEDIAN_OF_SQUARES = 0.455
_CHANCE = 3.3
_NEGLIGIBLE_SHIFT = 0.1
_SHARP_ERROR = 0.22


class Inhibition(NamedTuple):
    """Children see `leak * reading + pin`; the spreads are the doubt about each."""

    leak: float
    pin: float
    leak_spread: float
    pin_spread: float


IDLE = Inhibition(1.0, 0.0, 0.3, 1.0)
"""An inhibitor that has changed nothing so far: it failed, or its target has no children."""


class Knockdown(NamedTuple):
    """The share of the parents' influence that is `passed`, and the noise relative to the usual.

    A target that is cut off (nothing passed) sits at `level`, and `noise` is then its standard deviation.
    """

    passed: float
    noise: float
    level: float


class Exposure(NamedTuple):
    """[condition, variable], but `active` is [condition, inhibition]."""

    leak: Floats
    pin: Floats
    active: Floats
    passed: Floats
    noise: Floats
    level: Floats

    def take(self, rows: np.ndarray) -> Exposure:
        return Exposure(*(table[rows] for table in self))


@dataclass(frozen=True, eq=False)
class Nuisances:
    """`shifts` lists the reagents that move each variable directly.

    `drifting` variables get an intercept for each batch and block. `slope_variance` is how much the
    correlation along an edge differs from well to well, beyond what the model explains.

    `well_variance` is relative to each variable's noise in single cells. `tails` are the degrees of freedom
    of Student-t noise, if that fits better than Gaussian. `revision` counts the re-estimates so far.
    """

    inhibitions: dict[Action, Inhibition]
    knockdowns: dict[Action, Knockdown]
    shifts: tuple[tuple[str, ...], ...]
    well_variance: Floats
    drifting: tuple[bool, ...]
    slope_variance: float = 0.0
    curved: bool = False
    tails: float | None = None
    revision: int = 0

    @classmethod
    def guessed(cls, cells: Cells, panel: Panel) -> Nuisances:
        quiet = quiet_reagents(cells)
        inhibitions = {
            (reagent, target): IDLE if quiet.get(reagent) else vague_inhibition(direction(panel, reagent))
            for reagent, target in actions(cells, panel, "activity")
        }
        knockdowns = {
            action: _guess_knockdown(cells, panel, action) for action in actions(cells, panel, "abundance")
        }
        shifts = tuple((*declared, *unknown_reagents(panel)) for declared in declared_shifts(cells, panel))
        return cls(
            inhibitions,
            knockdowns,
            shifts,
            np.full(len(shifts), _guess_well_variance(cells)),
            (True,) * len(shifts),
        )

    def idle_targets(self) -> frozenset[int]:
        working = {target for (_, target), inhibition in self.inhibitions.items() if inhibition != IDLE}
        return frozenset(target for _, target in self.inhibitions) - working

    def exposure(self, conditions: Sequence[Condition]) -> Exposure:
        shape = len(conditions), len(self.shifts)
        leak, passed, noise = np.ones((3, *shape))
        pin, level, inhibitors = np.zeros((3, *shape))
        active = np.zeros((len(conditions), len(self.inhibitions)))
        for k, ((reagent, target), inhibition) in enumerate(self.inhibitions.items()):
            given = np.array([reagent in condition for condition in conditions])
            active[:, k] = given
            leak[given, target] *= inhibition.leak
            pin[given, target] += inhibition.pin
            inhibitors[given, target] += inhibition != IDLE
        for (reagent, target), knockdown in sorted(self.knockdowns.items(), key=lambda item: -item[1].passed):
            given = np.array([reagent in condition for condition in conditions])
            passed[given, target] *= knockdown.passed
            noise[given, target], level[given, target] = knockdown.noise, knockdown.level
        return Exposure(leak, pin / np.maximum(inhibitors, 1), active, passed, noise, level)


def vague_inhibition(sign: float) -> Inhibition:
    return Inhibition(0.1, TYPICAL_SHIFT * sign, 0.3, 1.0)


def direction(panel: Panel, reagent: str) -> float:
    return 1.0 if panel.reagents[reagent].direction == "up" else -1.0


def actions(cells: Cells, panel: Panel, *effects: Effect) -> Iterator[Action]:
    for target, name in enumerate(cells.variables):
        for reagent, described in sorted(panel.reagents.items()):
            if described.effect in effects and name in described.targets:
                yield reagent, target


def declared_shifts(cells: Cells, panel: Panel) -> list[tuple[str, ...]]:
    direct = list(actions(cells, panel, "abundance", "mechanism"))
    return [tuple(reagent for reagent, target in direct if target == j) for j in range(len(cells.variables))]


def unknown_reagents(panel: Panel) -> list[str]:
    return sorted(name for name, reagent in panel.reagents.items() if not reagent.targets)


def replicate_scatter(cells: Cells) -> tuple[Floats, int]:
    """Well means less those of wells with the same condition and group."""
    return scatter(cells.means, cells.replicate_sets)


def quiet_reagents(cells: Cells) -> dict[str, bool]:
    """The reagents that moved nothing, and for each whether the data would have shown a typical effect."""
    solver, first = np.linalg.pinv(cells.layout), cells.group_columns.shape[1]
    recovered = np.diag(solver @ cells.layout)
    if (freedom := len(cells.means) - round(recovered.sum())) < 4:
        return {}
    effects = solver @ cells.means
    noise = np.sqrt(((cells.means - cells.layout @ effects) ** 2).sum(axis=0) / freedom)
    errors = np.linalg.norm(solver, axis=1)[:, None] * noise
    quiet = (np.abs(effects) < np.maximum(_CHANCE * errors, _NEGLIGIBLE_SHIFT)).all(axis=1)
    sharp = (np.median(errors, axis=1) < _SHARP_ERROR) & (recovered > 0.99)
    return {reagent: bool(sharp[k]) for k, reagent in enumerate(cells.reagents, first) if quiet[k]}


def _guess_knockdown(cells: Cells, panel: Panel, action: Action) -> Knockdown:
    """A target that no longer varies has been cut off; one that still does may only have been shifted."""
    reagent, target = action
    given = cells.given(reagent)[cells.well_of_row]
    if not given.any():
        return Knockdown(0.0, 0.5, TYPICAL_SHIFT * direction(panel, reagent))
    readings = cells.rows[given, target]
    if min(given.sum(), (~given).sum()) < 4 or readings.std() < 0.4 * cells.rows[~given, target].std():
        return cut_off(readings)
    return Knockdown(1.0, 1.0, float(readings.mean()))


def cut_off(readings: Floats) -> Knockdown:
    spread = np.sqrt((len(readings) * readings.var() + 0.25) / len(readings))
    return Knockdown(0.0, float(spread), float(readings.mean()))


def _guess_well_variance(cells: Cells) -> float:
    """From replicates; failing those from an additive model; failing that from the wells that moved least."""
    within, cell_freedom = scatter(cells.rows, cells.well_of_row)
    if cell_freedom < len(cells.sizes):
        return 0.0
    deviations, freedom = replicate_scatter(cells)
    if freedom < 2:
        deviations = cells.means - cells.layout @ np.linalg.lstsq(cells.layout, cells.means)[0]
        freedom = len(deviations) - int(np.linalg.matrix_rank(cells.layout))
    if freedom >= 2:
        between = (deviations**2).sum(axis=0) / freedom
    else:
        between = np.median((cells.means - np.median(cells.means, axis=0)) ** 2, axis=0) / _MEDIAN_OF_SQUARES
    ratio = between / np.maximum((within**2).sum(axis=0) / cell_freedom, 1e-12)
    return max(LEAST_WELL_VARIANCE, float(np.median(ratio) - np.mean(1 / cells.sizes)))
