"""A structure with continuous mechanisms fitted to it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count
from operator import ne
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.learners.joint.continuous.algebra import invert_sites
from planner.learners.joint.continuous.mechanisms import Mechanisms
from planner.learners.joint.continuous.newton import Loops
from planner.learners.joint.continuous.outlook import divergence, draw_well, slope_precisions
from planner.learners.joint.continuous.screen import Screen, Screened
from planner.learners.joint.continuous.solver import Block, Equation, Solver, Variables, districts_of, merged
from planner.records.condition import CONTROL, Condition
from planner.search.lineage import ancestors, in_causal_order
from planner.search.score import Effects, Pair, Structure

_FITS_REMEMBERED = 3
_CLEAR_SIGN = 1.645


class Workshop(NamedTuple):
    """What all fits to the same moments share. Total effects are bulky, so only the latest are kept."""

    solver: Solver
    screen: Screen
    cells_per_well: int
    recent_loops: dict[Structure, Loops]


@dataclass(frozen=True, eq=False)
class ContinuousFit:
    workshop: Workshop
    structure: Structure
    equations: dict[int, Equation]
    covariances: dict[Pair, float]
    looped: frozenset[int]
    evidence: float

    @classmethod
    def of(cls, workshop: Workshop, structure: Structure, near: dict[int, Equation]) -> ContinuousFit:
        components = in_causal_order(ancestors(structure.parents), range(len(structure.parents)))
        groups = merged(components, structure.hidden)
        blocks = [workshop.solver.block(structure, group, near) for group in groups]
        return cls(
            workshop,
            structure,
            dict(sorted(item for block in blocks for item in block.equations.items())),
            {pair: value for block in blocks for pair, value in block.covariances.items()},
            frozenset(j for component in components if len(component) > 1 for j in component),
            sum(block.evidence for block in blocks),
        )

    @cached_property
    def mechanisms(self) -> Mechanisms:
        return Mechanisms(self.workshop.solver.moments, list(self.equations.values()), self.covariances)

    def estimate(self, structure: Structure) -> float:
        """The evidence of a nearby structure, refitting only the equations that the change bears on most."""
        solver, variables = self.workshop.solver, self._affected(structure)
        if self.looped.isdisjoint(variables) and not any(_on_loop(structure, j) for j in variables):
            districts = districts_of(variables, structure.hidden)
            new = sum(solver.block(structure, district, self.equations).evidence for district in districts)
        else:
            new = self._refit(structure, variables)[0].evidence
        return self.evidence + new - sum(self.equations[j].evidence for j in variables)

    def edge_gains(self) -> Floats:
        solver = self.workshop.solver
        gains = self._screened(np.zeros_like(solver.moments.features.penalty)).gains + solver.edge_offsets
        for edge in self.structure.edges():
            gains[edge] -= 2 * solver.edge_offsets[edge]
        return np.asarray(gains)

    def hidden_gains(self) -> Floats:
        return self.workshop.screen.hidden(self.mechanisms.equations, self.covariances)

    def effects(self) -> Effects:
        readout = self.mechanisms.steady([CONTROL]).slopes[0]
        _, slopes, errors = self._screened(readout)
        parents = self.structure.parents
        # The two edges of a 2-cycle can stand in for each other, so their errors are taken jointly.
        for a, b in self.structure.edges():
            closed = self.structure if b in parents[a] else self.structure.toggled([(b, a)])
            slopes[b, a], errors[b, a] = self._joint_slope(closed, b, a, readout)
        signs = np.sign(slopes) * (np.abs(slopes) > _CLEAR_SIGN * errors)
        return Effects(slopes * self._to_control_units, errors * self._to_control_units, signs)

    def nearby(self, structure: Structure) -> ContinuousFit:
        return ContinuousFit.of(self.workshop, structure, self.equations)

    def stored(self) -> None:
        return None

    def divergences(self, rivals: Sequence[Structure], conditions: Sequence[Condition]) -> Floats:
        steady, cells = self.mechanisms.steady(conditions), self.workshop.cells_per_well
        table = [
            divergence(steady, self.nearby(rival).mechanisms, self._affected(rival), cells)
            for rival in rivals
        ]
        return np.array(table).reshape(len(rivals), len(conditions))

    def precision_gains(self, conditions: Sequence[Condition]) -> Floats:
        steady = self.mechanisms.steady(conditions)
        return (
            slope_precisions(self.mechanisms, steady, self.workshop.cells_per_well)
            / self._to_control_units**2
        )

    def draw_readings(self, condition: Condition, draws: int, rng: np.random.Generator) -> Floats:
        values = draw_well(self.mechanisms, condition, self.workshop.cells_per_well, draws, rng)
        return self.workshop.solver.moments.cells.readings(values)

    @cached_property
    def _to_control_units(self) -> Floats:
        spreads = np.sqrt(self.mechanisms.steady([CONTROL]).variances()[0])
        return np.asarray(spreads[:, None] / spreads)

    def _screened(self, readout: Floats) -> Screened:
        return self.workshop.screen.edges(self.mechanisms.equations, self.covariances, self._loops(), readout)

    def _refit(self, structure: Structure, variables: Variables) -> tuple[Block, Floats]:
        return self.workshop.solver.solve(structure, variables, self.equations, self._loops())

    def _joint_slope(
        self, structure: Structure, source: int, target: int, readout: Floats
    ) -> tuple[float, float]:
        variables = tuple(sorted(j for d in districts_of((source, target), structure.hidden) for j in d))
        block, hessian = self._refit(structure, variables)
        owners = np.concatenate([np.full(len(e.columns), j) for j, e in block.equations.items()])
        columns = np.concatenate([equation.columns for equation in block.equations.values()])
        chosen = (owners == target) & (self.workshop.solver.moments.features.variable[columns] == source)
        probe = np.pad(chosen * readout[columns], (0, len(block.covariances)))
        parameters = np.concatenate([equation.parameters for equation in block.equations.values()])
        if not np.isfinite(block.evidence):
            return 0.0, np.inf
        variance = probe @ np.linalg.solve(hessian + np.tril(hessian, -1).T, probe)
        return float(probe[: len(columns)] @ parameters), float(np.sqrt(variance)) if variance > 0 else np.inf

    def _affected(self, structure: Structure) -> Variables:
        """The variables whose equations differ, and their partners in 2-cycles and hidden causes."""
        old, new = self.structure, structure
        changed = set(compress(count(), map(ne, old.parents, new.parents)))
        changed.update(j for pair in old.hidden ^ new.hidden for j in pair)
        changed.update([i for s in (old, new) for j in changed for i in s.parents[j] if j in s.parents[i]])
        if hidden := old.hidden | new.hidden:
            changed.update(*districts_of(changed, hidden))
        return tuple(sorted(changed))

    def _loops(self) -> Loops:
        recent = self.workshop.recent_loops
        loops = recent.pop(self.structure, None) or self._total_effects()
        recent[self.structure] = loops
        if len(recent) > _FITS_REMEMBERED:
            del recent[next(iter(recent))]
        return loops

    def _total_effects(self) -> Loops:
        moments, size = self.workshop.solver.moments, len(self.equations)
        sites, features = self.workshop.solver.sites, moments.features
        matrix, filled = np.zeros((size, size, len(sites.weights))), np.eye(size, dtype=bool)
        matrix[filled] = 1.0
        columns = np.concatenate([equation.columns[:-1] for equation in self.equations.values()])
        if len(columns):
            weights = np.concatenate([equation.coefficients for equation in self.equations.values()])
            sources, targets = np.array(self.structure.edges()).T
            widths = np.diff(features.starts)[sources]
            slopes = np.add.reduceat(sites.slopes[columns] * weights[:, None], np.cumsum(widths) - widths)
            matrix[sources, targets], filled[sources, targets] = -slopes * sites.passed[targets], True
        invert_sites(matrix, filled, np.empty(len(sites.weights)))
        return Loops(matrix, filled, *sites)


def _on_loop(structure: Structure, variable: int) -> bool:
    waiting = list(structure.parents[variable])
    seen = set(waiting)
    for ancestor in waiting:
        for parent in structure.parents[ancestor]:
            if parent not in seen:
                seen.add(parent)
                waiting.append(parent)
    return variable in seen
