"""The score for discrete readouts.

Each variable has one table, shared by all conditions (`tables`). An inhibited parent is seen in a pinned
state, and a live loop runs to an equilibrium that is chosen from the data (`components`). The first search
runs on a few thousand cells with every reagent acting as stated, but for inhibitors that may be dead
(`inert`); `refined` then brings in all cells and what that structure shows about the reagents.
"""

import copy
from collections.abc import Sequence

import numpy as np

from planner.models.discrete.cells import Cells
from planner.models.discrete.completion import LEAST_WEIGHT, has_gaps, independent_guess
from planner.models.discrete.fit import DiscreteFit
from planner.models.discrete.inert import doubted_inhibitors
from planner.models.discrete.model import Fitted, Model
from planner.models.discrete.notes import describe
from planner.models.discrete.nuisances import Nuisances
from planner.models.discrete.readings import Readings
from planner.models.discrete.refinement import in_context, refined
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.search.climbing import Search, first_structure
from planner.search.knowledge import Knowledge
from planner.search.score import Climbable, Structure

_FIRST_CELLS = 10_000
_MOST_CELLS = 1e7
"""Beyond this, the rounding errors of solving a loop would count as evidence."""


class DiscreteScore:
    def __init__(self, measurements: Measurements, panel: Panel) -> None:
        self.panel, readings = panel, Readings.of(measurements, panel)
        self.model = Model(
            readings, _cells(readings, _FIRST_CELLS), Nuisances.stated(panel, readings.variables)
        )
        self._knowledge = Knowledge.of(readings.variables, panel.prior)
        self._refined_at: Structure | None = None
        # A search cannot be relied on to undo what a dead inhibitor made of it, so those are sought first.
        if any(action.pins for action in self.model.nuisances.actions.values()):
            _, best = first_structure(self, self._knowledge)
            trusting = in_context(Fitted.of(self.model, best.fit.structure), panel)
            self.model = self._without_doubted(self.model, trusting)

    @property
    def size(self) -> int:
        return len(self.model.readings.variables)

    def fit(self, structure: Structure, near: Climbable | None = None) -> DiscreteFit:
        assert near is None or isinstance(near, DiscreteFit)
        return DiscreteFit.of(self.model, structure, near)

    def estimate(self, structure: Structure, near: Climbable) -> float:
        assert isinstance(near, DiscreteFit)
        return near.estimate(structure)

    def openings(self) -> Sequence[DiscreteScore]:
        """All cells, and the half of them in which the most is cut."""
        model, cells = self.model, self.model.cells
        cut = cells.by_row(np.array([(a | b).bit_count() for a, b in model.components.cuts.by_regime]))
        if not cut.size or not (most := cut >= np.quantile(cut, 0.5)).any() or most.all():
            return [self]
        return [self, self._on(Model(model.readings, cells.where(most), model.nuisances))]

    def refined(self, fit: Climbable) -> DiscreteScore | None:
        if fit.structure == self._refined_at:
            return None
        model, readings, first = self.model, self.model.readings, self._refined_at is None
        if first and readings.cells.weights.sum() > _FIRST_CELLS and not has_gaps(readings):
            model = Model(readings, _cells(readings, _MOST_CELLS), model.nuisances)
        fitted = refined(Fitted.of(model, fit.structure), self.panel, self._search_on)
        # Pinned states sharpen the search, so a second look may find what the first could not.
        model = self._without_doubted(fitted.model, fitted) if first else fitted.model
        if model.cells is self.model.cells and model.nuisances == self.model.nuisances:
            return None
        score = self._on(model)
        score._refined_at = fit.structure
        return score

    def notes(self, fit: Climbable) -> list[str]:
        assert isinstance(fit, DiscreteFit)
        return describe(fit, self.panel)

    def _without_doubted(self, model: Model, trusting: Fitted) -> Model:
        return model.with_nuisances(model.nuisances.without(doubted_inhibitors(trusting, self._search_on)))

    def _search_on(self, model: Model) -> Search:
        return Search(self._on(model), self._knowledge)

    def _on(self, model: Model) -> DiscreteScore:
        score = copy.copy(self)
        score.model = model
        return score


def _cells(readings: Readings, most: float) -> Cells:
    if has_gaps(readings):
        return independent_guess(readings, most)
    cells = readings.cells.at_most(most)
    return cells.thinned(LEAST_WEIGHT) if len(cells.weights) * LEAST_WEIGHT > most else cells
