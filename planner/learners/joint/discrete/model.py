"""Structures scored on fixed cells and nuisances. Evidence is a sum over strongly connected components."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from planner.arrays import Floats
from planner.learners.joint.discrete.cells import Cells
from planner.learners.joint.discrete.components import Component, Components
from planner.learners.joint.discrete.hidden import Family, HiddenCause
from planner.learners.joint.discrete.nuisances import Nuisances
from planner.learners.joint.discrete.prediction import Predictor
from planner.learners.joint.discrete.readings import Readings
from planner.learners.joint.discrete.tables import NATURAL, Parents, Tables, mask_of
from planner.learners.joint.discrete.topology import Members, ancestors, in_causal_order, loops_among
from planner.learners.joint.score import Pair, Structure

_OPTIMISM = 2.0
_UNLIKELY = -20.0


class Model:
    def __init__(self, readings: Readings, cells: Cells, nuisances: Nuisances) -> None:
        self.readings, self.cells, self.nuisances = readings, cells, nuisances
        self.tables = Tables(readings, cells, nuisances)
        self.components = Components(self.tables)
        self._columns: dict[Family, Floats] = {}
        self._drifts: dict[Family, float] = {}
        self._causes: dict[tuple[Family, Family, int], HiddenCause] = {}

    def with_nuisances(self, nuisances: Nuisances) -> Model:
        return self if nuisances == self.nuisances else Model(self.readings, self.cells, nuisances)

    def predictor(self, cells: Cells) -> Predictor:
        return Predictor(self.components, Tables(self.readings, cells, self.nuisances))

    def counted(self, child: int, parents: Parents) -> float:
        """The evidence of a variable that is on no loop."""
        return self.tables.evidence(child, parents, self.tables.everywhere)

    def toggles(self, child: int, parents: Parents) -> Floats:
        """The change in `counted` from toggling each parent."""
        if (child, parents) not in self._columns:
            sets = (tuple(sorted({*parents} ^ {j} - {child})) for j in range(len(self.tables.sizes)))
            gains = np.array([self.counted(child, own) for own in sets]) - self.counted(child, parents)
            self._columns[child, parents] = gains
        return self._columns[child, parents]

    def drift(self, child: int, parents: Parents) -> float:
        """The most that a second table under one inhibitor would gain, which a loop might explain."""
        if (child, parents) not in self._drifts:
            tables = self.tables
            split = (
                tables.evidence(child, parents, cut)
                + tables.evidence(child, parents, tables.everywhere ^ cut)
                for cut in self._cut_regimes
            )
            self._drifts[child, parents] = max(
                max(split, default=-np.inf) - self.counted(child, parents), 0.0
            )
        return self._drifts[child, parents]

    def hidden_cause(self, structure: Structure, pair: Pair, live: dict[int, int]) -> HiddenCause:
        """Fitted where neither variable is on a live loop, since a loop has dependence of its own."""
        one, other = ((j, structure.parents[j]) for j in pair)
        regimes = self.tables.everywhere & ~(live.get(pair[0], 0) | live.get(pair[1], 0))
        if (one, other, regimes) not in self._causes:
            self._causes[one, other, regimes] = HiddenCause.fit(self.tables, (one, other), regimes)
        return self._causes[one, other, regimes]

    @cached_property
    def _cut_regimes(self) -> list[int]:
        cut = (self.tables.pins != NATURAL) | self.tables.clamped
        return sorted({mask_of(np.flatnonzero(own).tolist()) for own in cut} - {0, self.tables.everywhere})


@dataclass(frozen=True, eq=False)
class Fitted:
    """A structure under a model. `counted` is the evidence that it would have if its loops were never live."""

    model: Model
    structure: Structure
    ancestors: list[int]
    loops: tuple[Component, ...]
    counted: float

    @classmethod
    def of(cls, model: Model, structure: Structure) -> Self:
        parents, reach = structure.parents, ancestors(structure.parents)
        loops = (model.components.fit(loop, tuple(parents[j] for j in loop)) for loop in loops_among(reach))
        return cls(
            model, structure, reach, tuple(loops), sum(map(model.counted, range(len(parents)), parents))
        )

    @cached_property
    def evidence(self) -> float:
        return self.counted + sum(self._excesses) + sum(cause.gain for cause in self.causes.values())

    @cached_property
    def live(self) -> dict[int, int]:
        return {j: regimes for component in self.loops for j, regimes in component.live.items()}

    @cached_property
    def causes(self) -> dict[Pair, HiddenCause]:
        structure = self.structure
        return {
            pair: self.model.hidden_cause(structure, pair, self.live) for pair in sorted(structure.hidden)
        }

    @cached_property
    def components(self) -> list[Component]:
        """Single variables included, causes first."""
        parents = self.structure.parents
        return [
            self.model.components.fit(members, tuple(parents[j] for j in members))
            for members in in_causal_order(self.ancestors, range(len(parents)))
        ]

    @cached_property
    def posteriors(self) -> dict[int, Floats]:
        return {j: table for component in self.components for j, table in component.posteriors.items()}

    def estimate(self, structure: Structure) -> float:
        """Exact, but for loops that were never fitted, of which it takes a hopeful view."""
        model, parents, total = self.model, structure.parents, self.counted
        for j, (before, after) in enumerate(zip(self.structure.parents, parents, strict=True)):
            if before != after:
                total += model.counted(j, after) - model.counted(j, before)
        for members in loops_among(ancestors(parents)):
            own = tuple(parents[j] for j in members)
            known = model.components.fitted.get((members, own))
            total += self._excess(known) if known else self._hoped_excess(members, structure)
        return total + sum(model.hidden_cause(structure, pair, self.live).gain for pair in structure.hidden)

    def edge_gains(self) -> Floats:
        model, parents, gains = self.model, self.structure.parents, self._counted_gains.copy()
        size = len(parents)
        path = np.array([[own >> j & 1 for j in range(size)] for own in self.ancestors], dtype=float)
        drifts = [0.0 if j in self.live else model.drift(j, parents[j]) for j in range(size)]
        # An edge from a descendant closes a loop through everything in between.
        gains += ((path + np.eye(size)) * drifts) @ path
        for component in self.loops:
            gains[:, component.members] += _OPTIMISM
            for child, own in component.parents.items():
                for parent in own:
                    toggled = self.structure.toggled([(parent, child)])
                    gains[parent, child] = self.estimate(toggled) - self.evidence
        for pair, cause in self.causes.items():
            for j in pair:
                gains[parents[j], j] += max(-cause.gain, 0) + _OPTIMISM
        return gains

    def hidden_gains(self) -> Floats:
        """A hidden cause leaves dependence that an edge in either direction would partly explain."""
        gains: Floats = np.minimum(self._counted_gains, self._counted_gains.T) + _OPTIMISM
        for a, b in self.structure.edges():
            gains[a, b] = gains[b, a] = _UNLIKELY
        for (a, b), cause in self.causes.items():
            gains[a, b] = gains[b, a] = -cause.gain
        return gains

    @cached_property
    def _counted_gains(self) -> Floats:
        parents = self.structure.parents
        return np.array(list(map(self.model.toggles, range(len(parents)), parents))).T

    @cached_property
    def _excesses(self) -> list[float]:
        return list(map(self._excess, self.loops))

    def _excess(self, component: Component) -> float:
        return component.evidence - sum(
            map(self.model.counted, component.parents, component.parents.values())
        )

    def _hoped_excess(self, members: Members, structure: Structure) -> float:
        parents = structure.parents
        hope = _OPTIMISM + sum(self.model.drift(j, parents[j]) for j in members if j not in self.live)
        for component, excess in zip(self.loops, self._excesses, strict=True):
            inside = component.parents
            if any(j in inside for j in members):
                intact = all(p in parents[j] for j, own in inside.items() for p in own if p in inside)
                hope += excess if intact else max(excess, 0.0)
        return hope
