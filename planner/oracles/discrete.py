"""The causal generalized Bayesian network of Itani et al. (2010, section 2).

Each variable has a kernel given its parents. Cells are drawn component by component, causes first, and a
live loop comes to equilibrium with its inputs held. An `activity` reagent pins the state that children
see, an `abundance` reagent pins the state itself, and a `mechanism` reagent moves half of each row of the
kernel to that state. A reagent of strength q reaches each cell with probability q.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, product
from typing import cast

import numpy as np

from planner.arrays import Floats
from planner.oracles.actions import Action, Actions
from planner.oracles.equilibrium import NoEquilibriumError, Scheme, most_entropy, stationary
from planner.oracles.kernels import Chain, Kernel, check_table, marginal
from planner.oracles.truth import ordered_components

_TABULATED_ENTRIES = 3**8
_CELLS_AT_ONCE = 2**14
_MECHANISM_SHARE = 0.5


@dataclass
class DiscreteSystem:
    """`kernels` has one for each of `variables`, then of `unmeasured`, then for each hidden cause.

    A reagent pins its target to the state in `pinned`, or else to the lowest (down) or highest (up).
    """

    variables: tuple[str, ...]
    kernels: Sequence[Kernel]
    scheme: Scheme = "sweep"
    pinned: Mapping[int, int] = field(default_factory=dict)
    unmeasured: tuple[str, ...] = ()
    _plans: dict[tuple[Actions, bool], list[Kernel | Chain]] = field(default_factory=dict, init=False)
    _loops: dict[tuple[tuple[int, ...], Actions], Kernel] = field(default_factory=dict, init=False)

    @property
    def states(self) -> int:
        return int(self.kernels[0].table.shape[-1])

    def sample(self, actions: Actions, cells: int, rng: np.random.Generator) -> np.ndarray:
        if all(action.strength == 1 for action in actions):
            return self._sample_reached(actions, cells, rng)
        reached = rng.random((cells, len(actions))) < [action.strength for action in actions]
        patterns, kind = np.unique(reached, axis=0, return_inverse=True)
        values = np.empty((cells, len(self.variables)), np.uint8)
        for k, pattern in enumerate(patterns):
            alike = kind.ravel() == k
            values[alike] = self._sample_reached(tuple(compress(actions, pattern)), alike.sum(), rng)
        return values

    def read(self, values: np.ndarray, drift: Floats, rng: np.random.Generator) -> np.ndarray:
        """A drifting gate reads a share |drift| of the cells one state too high or too low."""
        slips = (rng.random(values.shape) < np.abs(drift)) * np.sign(drift).astype(int)
        return np.asarray((values + slips).clip(0, self.states - 1), dtype=np.int8)

    def distribution(self, actions: Actions) -> Floats:
        """The exact joint distribution, with an axis for each variable."""
        joint = np.zeros((self.states,) * len(self.variables))
        for pattern in product((True, False), repeat=len(actions)):
            shares = (a.strength if hit else 1 - a.strength for a, hit in zip(actions, pattern, strict=True))
            if share := np.prod(list(shares)):
                plan = self._plan(tuple(compress(actions, pattern)), exact=True)
                joint += share * marginal(_tables(plan), range(len(self.variables)))
        return joint

    def _sample_reached(self, actions: Actions, count: int, rng: np.random.Generator) -> np.ndarray:
        plan = self._plan(actions, exact=self.scheme == "maxent")
        cells = np.empty((len(self.kernels), count), np.uint8)
        for start in range(0, count, _CELLS_AT_ONCE):
            for step in plan:
                step.draw(cells[:, start : start + _CELLS_AT_ONCE], rng)
        return cells[: len(self.variables)].T

    def _plan(self, actions: Actions, exact: bool) -> list[Kernel | Chain]:
        """A step for each component. Unless `exact`, large loops are run as chains."""
        key = (actions, exact)
        if key not in self._plans:
            kernels = list(self.kernels)
            for action in sorted(actions, key=lambda action: action.effect == "abundance"):
                kernels = self._perturbed(kernels, action)
            links = np.zeros((len(kernels), len(kernels)))
            for child, kernel in enumerate(kernels):
                links[list(kernel.parents), child] = 1
            plan: list[Kernel | Chain] = []
            for members in ordered_components(links):
                loop = tuple(kernels[node] for node in members)
                plan.append(loop[0] if len(loop) == 1 else self._settle(loop, plan, actions, exact))
            self._plans[key] = plan
        return self._plans[key]

    def _perturbed(self, kernels: list[Kernel], action: Action) -> list[Kernel]:
        state = self.pinned.get(action.target, 0 if action.sign < 0 else self.states - 1)
        if action.effect == "activity":
            return [kernel.holding(action.target, state) for kernel in kernels]
        own, certain = kernels[action.target], np.eye(self.states)[state]
        if action.effect == "abundance":
            changed = Kernel(own.members, (), certain)
        else:
            changed = replace(own, table=own.table + _MECHANISM_SHARE * (certain - own.table))
        return [changed if kernel is own else kernel for kernel in kernels]

    def _settle(
        self, loop: tuple[Kernel, ...], upstream: list[Kernel | Chain], actions: Actions, exact: bool
    ) -> Kernel | Chain:
        members = tuple(kernel.members[0] for kernel in loop)
        inputs = tuple(sorted({parent for kernel in loop for parent in kernel.parents} - set(members)))
        in_turn = self.scheme == "sweep"
        if not exact and self.states ** len(inputs + members) > _TABULATED_ENTRIES:
            return Chain(loop, in_turn)
        names = self.variables + self.unmeasured
        name = f"The loop through {', '.join(names[node] for node in members)}"
        check_table(self.states, len(inputs + members), name)
        tables = [kernel.over(inputs + members) for kernel in loop]
        try:
            if self.scheme == "maxent":
                return Kernel(members, inputs, most_entropy(tables, marginal(_tables(upstream), inputs)))
            near = {node for member in members for node in self.kernels[member].parents}
            key = (members, tuple(action for action in actions if action.target in near))
            if key not in self._loops:
                self._loops[key] = Kernel(members, inputs, stationary(tables, in_turn))
            return self._loops[key]
        except NoEquilibriumError as error:
            raise NoEquilibriumError(f"{name} has no equilibrium: {error}.") from None


def _tables(plan: list[Kernel | Chain]) -> list[Kernel]:
    """An exact plan holds no chain."""
    return cast(list[Kernel], plan)
