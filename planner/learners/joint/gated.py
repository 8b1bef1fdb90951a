"""The joint method for gated labels: the continuous model, seen through the gates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from planner.arrays import Floats
from planner.learners.joint.continuous import continuous_posterior
from planner.learners.joint.gating import Tables, running_shares
from planner.models.continuous.censoring import Gated
from planner.models.continuous.fit import ContinuousFit
from planner.models.continuous.prospect import Prospect
from planner.records.condition import Condition
from planner.records.measurements import Measurements, Well
from planner.records.network import Draws
from planner.records.panel import Panel
from planner.search.posterior import Posterior
from planner.search.score import Diagnosis, Discrimination, Doubts, Effects, Structure
from planner.search.stored import StoredPosterior

_MOST_CELLS = 5000
_SHARE_PER_SLOPE = 2 / np.pi
"""A weak standardised slope moves this share of cells across a gate at the median."""
_NOTE = (
    "The labels behave like gates on continuous readings, so the continuous model was fitted to the readings "
    "behind them. The readings themselves would tell more."
)


def gated_posterior(measurements: Measurements, panel: Panel) -> tuple[Posterior, list[str]]:
    gated = behind_gates(measurements)
    posterior, notes = continuous_posterior(gated, _untransformed(panel))
    assert isinstance(posterior.best, ContinuousFit)
    best = GatedFit(posterior.best, gated.cuts)
    notes = [_NOTE, *(note for note in notes if not note.startswith("Transform"))]
    return replace(posterior, measurements=measurements, panel=panel, best=best), notes


def is_gated(stored: StoredPosterior) -> bool:
    return "gated" in stored.fit


def restore_gated(measurements: Measurements, panel: Panel, structure: Structure, stored: Any) -> GatedFit:
    gated = behind_gates(measurements)
    return GatedFit(
        ContinuousFit.restored(gated, _untransformed(panel), structure, stored["gated"]), gated.cuts
    )


def behind_gates(measurements: Measurements) -> Gated:
    """A row for each cell, and the gates in standard deviations of a cell, with the first at 0."""
    tables, cuts = Tables(measurements), []
    for j in range(len(measurements.variables)):
        counts = tables.of(j)
        below = running_shares(counts)[:, 1:-1]
        # A condition shows the width of a gate only if it has cells on both sides.
        weights = counts.sum(axis=1, keepdims=True) * np.minimum(below[:, :-1], 1 - below[:, 1:])
        widths = (weights * np.diff(ndtri(below))).sum(axis=0) / weights.sum(axis=0)
        cuts.append(np.array([-np.inf, 0, *widths.cumsum(), np.inf]))
    wells = tuple(map(_as_cells, measurements.wells))
    return Gated(measurements.variables, wells, measurements.states, tuple(cuts))


def _as_cells(well: Well) -> Well:
    if well.weights is None:
        return well
    running = well.weights.cumsum()
    cells = int(np.clip(round(running[-1]), 1, _MOST_CELLS))
    rows = np.searchsorted(running, (np.arange(cells) + 0.5) * running[-1] / cells)
    return replace(well, values=well.values[rows], weights=None)


def _untransformed(panel: Panel) -> Panel:
    return panel.model_copy(update={"transform": "none"})


@dataclass(frozen=True, eq=False)
class GatedFit:
    """Effects and predictions are shares of cells, as for any discrete readout."""

    fit: ContinuousFit
    cuts: tuple[Floats, ...]

    @property
    def structure(self) -> Structure:
        return self.fit.structure

    @property
    def blocks(self) -> tuple[str, ...]:
        return self.fit.blocks

    def effects(self, block: int | None = None) -> Effects:
        size, error, sign = self.fit.effects(block)
        return Effects(np.clip(size * _SHARE_PER_SLOPE, -1, 1), error * _SHARE_PER_SLOPE, sign)

    def diagnosis(self) -> Diagnosis:
        return self.fit.diagnosis()

    def nearby(self, structure: Structure) -> GatedFit:
        return GatedFit(self.fit.nearby(structure), self.cuts)

    def stored(self) -> Any:
        return {"gated": self.fit.stored()}

    def discrimination(self, doubts: Doubts) -> Discrimination:
        return self.fit.discrimination(doubts._replace(squares=doubts.squares / _SHARE_PER_SLOPE**2))

    def hedged(self, draws: Draws, conditions: Sequence[Condition], block: str) -> Draws:
        return draws

    def draw(
        self,
        conditions: Sequence[Condition],
        times: Sequence[float],
        block: str | None,
        draws: int,
        rng: np.random.Generator,
    ) -> Draws:
        point, means = self.fit.point, self.fit.draw(conditions, times, block, draws, rng).readings
        spreads = Prospect(point, conditions, block).row_spreads() * point.model.data.units
        # One cut shows no spread, so there every condition was read with a spread of 1.
        spreads[:, [len(cuts) == 3 for cuts in self.cuts]] = 1
        below = (ndtr((cuts - means[..., j, None]) / spreads[:, j, None]) for j, cuts in enumerate(self.cuts))
        shares = np.concatenate([np.diff(own) for own in below], axis=2)
        return Draws(shares, shares)
