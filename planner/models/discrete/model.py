"""Structures scored on fixed cells and nuisances. Evidence is a sum over strongly connected components."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from planner.arrays import Floats
from planner.models.discrete.cells import Cells
from planner.models.discrete.components import Component, Components
from planner.models.discrete.hidden import Family, HiddenCause, joint_gain
from planner.models.discrete.nuisances import Nuisances
from planner.models.discrete.prediction import Predictor
from planner.models.discrete.readings import Readings
from planner.models.discrete.tables import NATURAL, Parents, Tables
from planner.search.lineage import Members, ancestors, in_causal_order, loops_among, mask_of
from planner.search.score import Pair, Structure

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
        self._twice: dict[tuple[Family, Family], float] = {}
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

    def split_gain(self, child: int, parents: Parents, regimes: int) -> float:
        """The change in `counted` from a second table for `regimes`."""
        parts = regimes, self.tables.everywhere ^ regimes
        return sum(self.tables.evidence(child, parents, part) for part in parts) - self.counted(
            child, parents
        )

    def drift(self, child: int, parents: Parents) -> float:
        """The best `split_gain` among the reagents; a live loop might explain what it gains."""
        if (child, parents) not in self._drifts:
            gains = (self.split_gain(child, parents, cut) for cut in set(self._cut_in) - {0})
            self._drifts[child, parents] = max(gains, default=_UNLIKELY)
        return self._drifts[child, parents]

    def counted_twice(self, one: Family, other: Family) -> float:
        """If each variable is a parent of the other, the dependence that both tables take credit for."""
        if (one, other) not in self._twice:
            tables = self.tables
            live = tables.everywhere & ~(self._cut_in[one[0]] | self._cut_in[other[0]])
            gains = (
                tables.evidence(j, own, live)
                - tables.evidence(j, tuple(p for p in own if p != partner), live)
                for (j, own), (partner, _) in ((one, other), (other, one))
            )
            self._twice[one, other] = max(min(gains), 0.0)
        return self._twice[one, other]

    def hidden_cause(self, structure: Structure, pair: Pair, live: dict[int, int]) -> HiddenCause:
        """Fitted where neither variable is on a live loop, since there a table is not the likelihood."""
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
    def _cut_in(self) -> list[int]:
        """The regimes in which each variable's edges are cut."""
        cut = (self.tables.pins != NATURAL) | self.tables.clamped
        return [mask_of(np.flatnonzero(own).tolist()) for own in cut]


@dataclass(frozen=True, eq=False)
class Fitted:
    """A structure under a model. `counted` is the evidence it would have if its loops were never live."""

    model: Model
    structure: Structure
    ancestors: list[int]
    loops: tuple[Component, ...]
    counted: float
    _reduced: dict[Pair, Fitted] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, model: Model, structure: Structure, near: Fitted | None = None, exact: bool = False) -> Self:
        """Unless `exact`, the evidence is only approximate if it lies far below that of `near`."""
        parents, reach = structure.parents, ancestors(structure.parents)
        counted = sum(map(model.counted, range(len(parents)), parents, strict=True))
        keys = [(members, tuple(parents[j] for j in members)) for members in loops_among(reach)]
        known, shortfall = model.components.fitted, -math.inf
        if near is not None and not exact:
            shortfall = near.evidence - _FAR_BELOW - counted - model.hidden_gain(structure, reach, near.live)
        loops: list[Component] = []
        for key in sorted(
            keys, key=lambda key: (key not in known or known[key].ceiling > -math.inf, len(key[0]))
        ):
            plain = sum(map(model.counted, *key, strict=True))
            floor = shortfall + plain if len(loops) == len(keys) - 1 else -math.inf
            loops.append(model.components.fit(*key, floor, near._most_like(key[0]) if near else None))
            shortfall -= loops[-1].evidence - plain
        return cls(model, structure, reach, tuple(loops), counted)

    def under(self, nuisances: Nuisances) -> Fitted:
        return Fitted.of(self.model.with_nuisances(nuisances), self.structure)

    def strata(self, variable: int) -> list[int]:
        """The regimes in which a variable is on no live loop, then those of each loop that it is on."""
        on_loops = (own for c in self.loops for loop, (own, _) in c.loops.items() if variable in loop)
        return [self.model.tables.everywhere & ~self.live.get(variable, 0), *on_loops]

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
        model, old, new = self.model, self.structure.parents, structure.parents
        changed, reach = [j for j, own in enumerate(new) if own != old[j]], ancestors(new)
        total = self.counted + sum(model.counted(j, new[j]) - model.counted(j, old[j]) for j in changed)
        for members in loops_among(reach):
            if known := model.components.fitted.get((members, tuple(new[j] for j in members))):
                total += self._excess(known)
            else:
                dropped = [(p, j) for j in changed if j in self.live for p in old[j] if p not in new[j]]
                total -= self._counted_twice(members, new)
                total += max(fit._hoped_excess(members, new) for fit in (self, *map(self._without, dropped)))
        return total + model.hidden_gain(structure, reach, self.live)

    def _without(self, edge: Pair) -> Fitted:
        if edge not in self._reduced:
            self._reduced[edge] = Fitted.of(self.model, self.structure.toggled([edge]), self)
        return self._reduced[edge]

    def edge_gains(self) -> Floats:
        model, parents, gains = self.model, self.structure.parents, self._counted_gains
        size = len(parents)
        path = np.array([[own >> j & 1 for j in range(size)] for own in self.ancestors], dtype=float)
        drifts = np.array([-np.inf if j in self.live else model.drift(j, parents[j]) for j in range(size)])
        # An edge from a descendant closes a loop through everything in between.
        gains = np.where(path > 0, np.maximum(gains, drifts + _OPTIMISM), gains)
        gains += ((path + np.eye(size)) * np.maximum(drifts, 0)) @ path
        for a, b in self.structure.edges():
            if b not in parents[a]:
                gains[b, a] -= model.counted_twice((a, tuple(sorted((*parents[a], b)))), (b, parents[b]))
        for component in self.loops:
            gains[:, component.members] += _OPTIMISM
            for child, own in component.parents.items():
                for parent in own:
                    gains[parent, child] = self._without((parent, child)).evidence - self.evidence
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
        return np.array(list(map(self.model.toggles, range(len(parents)), parents, strict=True))).T

    @cached_property
    def _excesses(self) -> list[float]:
        return list(map(self._excess, self.loops))

    @cached_property
    def _unexplained(self) -> list[float]:
        """What each loop gains over counting, once the dependence within 2-cycles is counted only once."""
        return [self._excess(c) + self._counted_twice(c.members, self.structure.parents) for c in self.loops]

    def _counted_twice(self, members: Members, parents: tuple[Parents, ...]) -> float:
        mutual = [(a, b) for a in members for b in parents[a] if a < b and a in parents[b]]
        return sum(self.model.counted_twice((a, parents[a]), (b, parents[b])) for a, b in mutual)

    def _excess(self, component: Component) -> float:
        return component.evidence - sum(
            map(self.model.counted, component.parents, component.parents.values(), strict=True)
        )

    def _hoped_excess(self, members: Members, parents: tuple[Parents, ...]) -> float:
        model, hope = self.model, _OPTIMISM
        for j in members:
            if j not in self.live:
                kept = tuple(p for p in parents[j] if p in self.structure.parents[j] or p not in members)
                # A new parent in the loop may show only where it is inhibited.
                if_stale = model.counted(j, kept) + model.drift(j, kept) - model.counted(j, parents[j])
                hope += max(0.0, model.drift(j, parents[j]), if_stale + _OPTIMISM * (kept != parents[j]))
        for component, excess in zip(self.loops, self._unexplained, strict=True):
            inside = component.parents
            if any(j in inside for j in members):
                intact = all(p in parents[j] for j, own in inside.items() for p in own if p in inside)
                hope += excess if intact else max(excess, 0.0)
        return hope
