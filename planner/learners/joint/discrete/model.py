"""Structures scored on fixed cells and nuisances. Evidence is a sum over strongly connected components."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from planner.arrays import Floats
from planner.learners.joint.discrete.cells import Cells
from planner.learners.joint.discrete.components import Component, Components
from planner.learners.joint.discrete.hidden import Family, HiddenCause, joint_gain
from planner.learners.joint.discrete.nuisances import Nuisances
from planner.learners.joint.discrete.prediction import Predictor
from planner.learners.joint.discrete.readings import Readings
from planner.learners.joint.discrete.tables import NATURAL, Parents, Tables, mask_of
from planner.learners.joint.discrete.topology import Members, ancestors, in_causal_order, loops_among
from planner.learners.joint.score import Pair, Structure

_OPTIMISM = 2.0
_UNLIKELY = -20.0
_FAR_BELOW = 22.0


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

    def hidden_gain(self, structure: Structure, reach: list[int], live: dict[int, int]) -> float:
        if not structure.hidden:
            return 0.0
        return joint_gain(
            {pair: self.hidden_cause(structure, pair, live).gain for pair in structure.hidden}, reach
        )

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
    def of(cls, model: Model, structure: Structure, near: Fitted | None = None) -> Self:
        """The evidence is only approximate if it lies far below that of `near`."""
        parents, reach = structure.parents, ancestors(structure.parents)
        counted = sum(map(model.counted, range(len(parents)), parents))
        keys = [(members, tuple(parents[j] for j in members)) for members in loops_among(reach)]
        known, shortfall = model.components.fitted, -math.inf
        if near is not None:
            shortfall = near.evidence - _FAR_BELOW - counted - model.hidden_gain(structure, reach, near.live)
        loops = []
        for key in sorted(
            keys, key=lambda key: (key not in known or known[key].ceiling > -math.inf, len(key[0]))
        ):
            plain = sum(map(model.counted, *key))
            floor = shortfall + plain if len(loops) == len(keys) - 1 else -math.inf
            loops.append(model.components.fit(*key, floor, near._most_like(key[0]) if near else None))
            shortfall -= loops[-1].evidence - plain
        return cls(model, structure, reach, tuple(loops), counted)

    def _most_like(self, members: Members) -> Component | None:
        meeting = [loop for loop in self.loops if loop.parents.keys() & members]
        return max(meeting, key=lambda loop: len(loop.parents.keys() & members), default=None)

    @cached_property
    def evidence(self) -> float:
        return (
            self.counted
            + sum(self._excesses)
            + self.model.hidden_gain(self.structure, self.ancestors, self.live)
        )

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
        parents, loops = self.structure.parents, {loop.members: loop for loop in self.loops}
        return [
            loops.get(members) or self.model.components.fit(members, tuple(parents[j] for j in members))
            for members in in_causal_order(self.ancestors, range(len(parents)))
        ]

    @cached_property
    def posteriors(self) -> dict[int, Floats]:
        return {j: table for component in self.components for j, table in component.posteriors.items()}

    def estimate(self, structure: Structure) -> float:
        """Exact, but for loops that were never fitted, of which it takes a hopeful view.

        Counting overrates an edge into a live loop, so what it costs to drop one is found by fitting.
        """
        hope, exact = self._hope(structure)
        if exact:
            return hope
        old, new = self.structure.parents, structure.parents
        if dropped := [(p, j) for j in self.live if old[j] != new[j] for p in old[j] if p not in new[j]]:
            return max(hope, Fitted.of(self.model, self.structure.toggled(dropped), self)._hope(structure)[0])
        return hope

    def _hope(self, structure: Structure) -> tuple[float, bool]:
        model, parents, total, exact = self.model, structure.parents, self.counted, True
        for j, (before, after) in enumerate(zip(self.structure.parents, parents, strict=True)):
            if before != after:
                total += model.counted(j, after) - model.counted(j, before)
        for members in loops_among(reach := ancestors(parents)):
            own = tuple(parents[j] for j in members)
            known = model.components.fitted.get((members, own))
            total += self._excess(known) if known else self._hoped_excess(members, structure)
            exact &= known is not None
        return total + model.hidden_gain(structure, reach, self.live), exact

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
        for a, b in self.structure.hidden:
            gains[a, b] = gains[b, a] = self.estimate(self.structure.toggled(hidden=[(a, b)])) - self.evidence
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
