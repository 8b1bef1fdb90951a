"""Fits the equations of a few variables, and remembers those that do not depend on the rest."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints
from planner.learners.joint.continuous.moments import Moments
from planner.learners.joint.continuous.newton import Equations, Loops, maximise
from planner.learners.joint.continuous.sites import Sites
from planner.learners.joint.continuous.tails import Residuals
from planner.search.score import Pair, Structure

Variables = tuple[int, ...]
_PRIOR_SQUARES = 0.1
_MOST_STEPS = 25
_SUSPECT_SLOPE = 1.2
"""A warm start can lead to a loop's unstable peak, where some slope is steep."""
_REWEIGHTINGS = 5
_NO_LOOPS = Loops(
    np.empty((0, 0, 0)), np.empty((0, 0), dtype=bool), np.empty(0), np.empty((0, 0)), np.empty((0, 0))
)


class Equation(NamedTuple):
    """One variable's mechanism. `parameters` are the parents' coefficients, then the noise variance."""

    parents: Variables
    columns: Ints
    parameters: Floats
    evidence: float

    @property
    def coefficients(self) -> Floats:
        return self.parameters[:-1]

    @property
    def steepest(self) -> float:
        return float(np.abs(self.coefficients).max(initial=0))

    @property
    def variance(self) -> float:
        return float(self.parameters[-1])

    @property
    def residual_weights(self) -> Floats:
        weights = -self.parameters
        weights[-1] = 1.0
        return weights


class Block(NamedTuple):
    """Equations that were fitted together; `evidence` includes their loops' determinants."""

    equations: dict[int, Equation]
    covariances: dict[Pair, float]
    evidence: float


class _District(NamedTuple):
    families: list[Ints]
    grams: Floats
    counts: Floats


class Solver:
    def __init__(self, moments: Moments, sites: Sites, edge_offsets: Floats) -> None:
        """`edge_offsets[source, target]` is added to the evidence of each edge."""
        self.moments, self.sites, self.edge_offsets = moments, sites, edge_offsets
        self._districts: dict[object, _District] = {}
        self._blocks: dict[object, Block] = {}

    @cached_property
    def _alone(self) -> Loops:
        size, sites = len(self.moments.cells.variables), self.sites
        identity = np.eye(size, dtype=bool)
        return Loops(
            np.repeat(identity[:, :, None].astype(float), len(sites.weights), axis=2), identity, *sites
        )

    def block(self, structure: Structure, variables: Variables, near: Mapping[int, Equation]) -> Block:
        """The fit of `variables`, which hold whole districts and whole loops."""
        hidden = (
            frozenset(pair for pair in structure.hidden if pair[0] in variables) if structure.hidden else None
        )
        key = variables, tuple(structure.parents[j] for j in variables), hidden or None
        if key not in self._blocks:
            block = self.solve(structure, variables, near)[0]
            if (
                near
                and len(variables) > 1
                and any(e.steepest > _SUSPECT_SLOPE for e in block.equations.values())
            ):
                block = max(block, self.solve(structure, variables, {})[0], key=lambda fit: fit.evidence)
            self._blocks[key] = block
        return self._blocks[key]

    def solve(
        self,
        structure: Structure,
        variables: Variables,
        near: Mapping[int, Equation],
        rest: Loops | None = None,
    ) -> tuple[Block, Floats]:
        """The fit, and the lower triangle of its Hessian, with the other equations as `rest` has them."""
        districts = districts_of(variables, structure.hidden)
        order = [j for district in districts for j in district]
        pairs = [pair for pair in sorted(structure.hidden) if pair[0] in variables]
        equations = self._assemble(structure, districts, [(order.index(a), order.index(b)) for a, b in pairs])
        starts = equations.starts.tolist()
        x = np.concatenate([*(self._start(structure, j, near) for j in order), np.zeros(len(pairs))])
        values, hessian = np.empty(len(order)), np.empty((len(x), len(x)))
        loops, tails = rest or (self._alone if len(order) > 1 else _NO_LOOPS), self.moments.nuisances.tails

        def equation(a: int) -> Equation:
            own = slice(starts[a], starts[a + 1])
            return Equation(structure.parents[order[a]], equations.columns[own], x[own], values.item(a))

        def residuals(a: int, freedom: float) -> Residuals:
            return Residuals(
                self.moments, order[a], equation(a).columns, equation(a).residual_weights, freedom
            )

        rounds = 0 if not tails or loops is _NO_LOOPS or pairs else 2 if rest else _REWEIGHTINGS
        for _ in range(rounds):
            grams = equations.grams.copy()
            for a, (start, stop) in enumerate(pairwise(starts)):
                grams[0, start:stop, start:stop] += residuals(a, tails or 0.0).reweighting()
            maximise(equations._replace(grams=grams), loops, x, values, hessian, 2)
        evidence = maximise(equations, loops, x, values, hessian, 0 if rounds else _MOST_STEPS)
        if evidence > -np.inf:
            extras = [sum(self.edge_offsets.item(i, j) for i in structure.parents[j]) for j in order]
            if tails:
                extras = [extra + residuals(a, tails).gain() for a, extra in enumerate(extras)]
            values, evidence = values + extras, evidence + sum(extras)
        covariances = dict(zip(pairs, x[starts[-1] :].tolist(), strict=True))
        return Block({j: equation(a) for a, j in enumerate(order)}, covariances, evidence), hessian

    def _start(self, structure: Structure, variable: int, near: Mapping[int, Equation]) -> Floats:
        old, parents = near.get(variable), structure.parents[variable]
        if old is not None and old.parents == parents:
            return old.parameters
        columns = self._district(structure, (variable,)).families[0]
        start = np.zeros(len(columns))
        start[-1] = 1.0
        if old is not None:
            known = dict(zip(old.columns.tolist(), old.parameters.tolist(), strict=True))
            start[:] = [known.get(column, 0.0) for column in columns.tolist()]
        return start

    def _district(self, structure: Structure, variables: Variables) -> _District:
        key = variables, tuple(structure.parents[j] for j in variables)
        if key not in self._districts:
            families = [self.moments.features.family(j, structure.parents[j]) for j in variables]
            grams = self.moments.grams(variables, families)
            counts = np.array([p.counts for p in self.moments.patterns(variables)]).reshape(
                -1, len(variables)
            )
            if len(variables) == 1:
                grams, counts = grams.sum(axis=0, keepdims=True), counts.sum(axis=0, keepdims=True)
            # A weak prior on the noise, without which a few wells could be fitted perfectly.
            readings = np.cumsum([len(family) for family in families]) - 1
            grams[:, readings, readings] += _PRIOR_SQUARES * (counts > 0)
            self._districts[key] = _District(families, grams, counts)
        return self._districts[key]

    def _assemble(self, structure: Structure, districts: Sequence[Variables], pairs: list[Pair]) -> Equations:
        parts = [self._district(structure, district) for district in districts]
        families = [family for part in parts for family in part.families]
        starts, spans = [0], [0]
        for family in families:
            starts.append(starts[-1] + len(family))
        slots = max(len(part.counts) for part in parts)
        grams, counts = np.zeros((slots, starts[-1], starts[-1])), np.zeros((slots, len(families)))
        for part in parts:
            spans.append(spans[-1] + len(part.families))
            own = slice(starts[spans[-2]], starts[spans[-1]])
            grams[: len(part.grams), own, own] = part.grams
            counts[: len(part.counts), spans[-2] : spans[-1]] = part.counts
        columns, features = np.concatenate(families), self.moments.features
        return Equations(
            np.array([j for district in districts for j in district]),
            np.array(starts),
            np.array(spans),
            np.array(pairs, dtype=np.int64).reshape(-1, 2),
            columns,
            features.variable[columns],
            features.penalty[columns],
            grams,
            counts,
        )


def districts_of(variables: Iterable[int], hidden: Iterable[Pair]) -> list[Variables]:
    """The groups that hidden causes join `variables` into, with whatever other variables they reach."""
    return merged([(j,) for j in variables], hidden)


def merged(groups: list[Variables], pairs: Iterable[Pair]) -> list[Variables]:
    """Join the groups that `pairs` connect; a pair that touches a group brings in its other end."""
    waiting = sorted(pairs)
    while waiting:
        members = {j for group in groups for j in group}
        pair = next((pair for pair in waiting if members.intersection(pair)), None)
        if pair is None:
            break
        waiting.remove(pair)
        meeting = [group for group in groups if pair[0] in group or pair[1] in group]
        groups = [group for group in groups if group not in meeting] + [
            tuple(sorted(set(pair).union(*meeting)))
        ]
    return groups
