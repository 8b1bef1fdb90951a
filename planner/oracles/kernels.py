"""Conditional probability tables, and drawing cells from them.

`cells` arrays hold a row of states for each node and a column for each cell.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner.arrays import Floats
from planner.errors import InputError

MOST_TABLE_ENTRIES = 2**23
_CHAIN_ROUNDS = 60


@dataclass(frozen=True, eq=False)
class Kernel:
    """The distribution of `members` given `parents`; `table` has an axis for each, parents first."""

    members: tuple[int, ...]
    parents: tuple[int, ...]
    table: Floats

    def holding(self, parent: int, state: int) -> Kernel:
        """The kernel when `parent` is always seen in `state`."""
        if parent not in self.parents:
            return self
        rest = tuple(node for node in self.parents if node != parent)
        return Kernel(self.members, rest, np.moveaxis(self.table, self.parents.index(parent), 0)[state])

    def over(self, nodes: Sequence[int]) -> Floats:
        """The table with one axis for each of `nodes`."""
        own = [nodes.index(node) for node in (*self.parents, *self.members)]
        others = tuple(axis for axis in range(len(nodes)) if axis not in own)
        return np.expand_dims(self.table.transpose(np.argsort(own).tolist()), others)

    @cached_property
    def cumulative(self) -> Floats:
        """A row for each configuration of the parents."""
        return self.table.reshape(self.table.shape[0] ** len(self.parents), -1).cumsum(axis=1)

    @cached_property
    def _thresholds(self) -> np.ndarray:
        return np.minimum(self.cumulative.T[:-1] * 2.0**32, 2**32 - 1).astype(np.uint32, order="C")

    def draw(self, cells: np.ndarray, rng: np.random.Generator) -> None:
        """Fill in the members' rows of `cells` from the parents' rows."""
        states, count = self.table.shape[0], cells.shape[1]
        row = np.zeros(count, np.min_scalar_type(len(self.cumulative)))
        for parent in self.parents:
            row *= states
            row += cells[parent]
        rows = row.astype(np.intp)
        if len(self.members) > 1:
            ladder = (self.cumulative + np.arange(len(self.cumulative))[:, None]).ravel()
            joint = ladder.searchsorted(rows + rng.random(count), side="right")
            drawn = np.unravel_index(joint.clip(max=len(ladder) - 1), self.table.shape)
            cells[list(self.members)] = drawn[len(self.parents) :]
            return
        chance = rng.bit_generator.random_raw((count + 1) // 2).view(np.uint32)[:count]
        state = cells[self.members[0]]
        state[:] = 0
        for threshold in self._thresholds:
            state += (chance >= (threshold.take(rows, mode="clip") if self.parents else threshold)).view(
                np.uint8
            )


def check_table(states: int, nodes: int, what: str) -> None:
    if states**nodes > MOST_TABLE_ENTRIES:
        raise InputError(
            f"{what} needs a table of {states}^{nodes} entries, and the limit is {MOST_TABLE_ENTRIES:,}. "
            "Use fewer states, a smaller network or another simulator."
        )


def marginal(steps: Sequence[Kernel], nodes: Sequence[int]) -> Floats:
    """The joint distribution of `nodes` under kernels listed causes first, by variable elimination."""
    relevant, needed = [], tuple(nodes)
    for step in reversed(steps):
        if set(step.members) & set(needed):
            relevant.append((step, needed))
            needed = tuple(node for node in dict.fromkeys(needed + step.parents) if node not in step.members)
    joint = Kernel((), (), np.ones(()))
    for step, kept in reversed(relevant):
        axes = tuple(dict.fromkeys(kept + joint.members + step.members))
        check_table(step.table.shape[0], len(axes), "The exact distribution")
        table = joint.over(axes) * step.over(axes)
        joint = Kernel(kept, (), table.sum(tuple(range(len(kept), len(axes)))))
    return joint.table


@dataclass(frozen=True, eq=False)
class Chain:
    """A loop too large to tabulate: every cell runs its own chain from a random start."""

    kernels: tuple[Kernel, ...]
    in_turn: bool

    def draw(self, cells: np.ndarray, rng: np.random.Generator) -> None:
        states, count = self.kernels[0].table.shape[0], cells.shape[1]
        members = np.array([kernel.members[0] for kernel in self.kernels])
        cells[members] = rng.integers(states, size=(len(members), count))
        if self.in_turn:
            for kernel in self.kernels * _CHAIN_ROUNDS:
                kernel.draw(cells, rng)
            return
        parents = np.zeros((max(len(kernel.parents) for kernel in self.kernels), len(members)), np.intp)
        strides = np.zeros_like(parents)
        for k, kernel in enumerate(self.kernels):
            parents[: len(kernel.parents), k] = kernel.parents[::-1]
            strides[: len(kernel.parents), k] = states ** np.arange(len(kernel.parents))
        cumulative = np.concatenate([kernel.cumulative[:, :-1] for kernel in self.kernels])
        first_row = np.cumsum([0, *(len(kernel.cumulative) for kernel in self.kernels)])
        cell = np.arange(count)
        for _ in range(_CHAIN_ROUNDS * len(members)):
            turn = rng.integers(len(members), size=count)
            rows = first_row[turn] + (strides[:, turn] * cells[parents[:, turn], cell]).sum(axis=0)
            cells[members[turn], cell] = (rng.random((count, 1)) >= cumulative[rows]).sum(axis=1)
