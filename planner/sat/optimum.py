"""Prove which graph breaks the least weight of facts, by implicit hitting sets.

Every graph breaks a fact of each conflict, so the lightest set that meets all known conflicts bounds the
loss from below. Either some graph fits the remaining facts, and is best, or they hold a new conflict
(Davies and Bacchus 2011). The work grows with the number of wrong facts rather than with the variables.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from planner.arrays import Bools, Floats
from planner.sat.cores import Claims, shrink
from planner.sat.effort import Effort, Exhausted
from planner.sat.facts import Facts, Space
from planner.sat.solver import Solver

_TOLERANCE = 1e-6


class Prover:
    """`consider` is shown each graph that turns up, and returns its loss."""

    def __init__(self, facts: Facts, space: Space, consider: Callable[[Bools], float]) -> None:
        self._solver = Solver(facts, space, optional=True)
        self._weight, self._consider = facts.weight, consider
        self._cores: list[list[int]] = []

    def close_gap(self, loss: float, effort: Effort, claims: Claims = ()) -> None:
        """Return once no graph with `claims` can be better than both `loss` and those that were shown."""
        cores = list(self._cores) if claims else self._cores
        while True:
            dropped = _lightest_hitting_set(cores, self._weight, effort)
            bound = self._weight[dropped].sum() * (1 + _TOLERANCE)
            if bound >= loss:
                return
            while (graph := self._solver.find(effort, claims, ~dropped)) is None:
                core = shrink(self._solver, self._solver.core(), effort, claims)
                if not (core := [fact for fact in core if np.isfinite(self._weight[fact])]):
                    return
                cores.append(core)
                dropped[min(core, key=self._weight.__getitem__)] = True
            if bound >= (loss := min(loss, self._consider(graph))):
                return


def _lightest_hitting_set(cores: list[list[int]], weight: Floats, effort: Effort) -> Bools:
    effort.step()
    dropped = np.zeros(len(weight), bool)
    if cores:
        members = np.unique(np.concatenate(cores))
        meets = np.zeros((len(cores), len(members)))
        for row, core in zip(meets, cores, strict=True):
            row[np.searchsorted(members, core)] = 1
        outcome = milp(
            weight[members] / np.median(weight[members]),
            constraints=LinearConstraint(meets, lb=1),
            integrality=np.ones(len(members)),
            bounds=Bounds(0, 1),
            options={"time_limit": max(effort.seconds_left, 1e-3), "mip_rel_gap": 0},
        )
        if not outcome.success:
            raise Exhausted
        dropped[members] = outcome.x > 0.5
    return dropped
