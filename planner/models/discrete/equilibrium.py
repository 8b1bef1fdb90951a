"""The distribution of a small live loop, given its members' tables and the states of its inputs.

Let T_j redraw member j from its table, and q_j be the distribution just after it has.

- *Sweeps* redraw the members in a fixed order, so q_j = T_j q_(j-1), and the last q is observed.
- *Random updates* redraw one member at a time, so the mean of the q is observed. As T_j T_j = T_j, q_j is
  T_j applied to the mean of the other q. Gauss-Seidel iteration solves either system in a few rounds, and
  the same iteration run backwards gives the slope of the likelihood in every table entry.
- *Local* equilibrium is Equation 1 of Itani et al. (JMLR W&CP 6, 2010): each member follows its table given
  its parents. Projecting on each member's equation in turn (Csiszar, Annals of Probability 3, 1975) finds
  the solution of maximum entropy, and ends at some distribution even where there is none.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Floats, Ints
from planner.compiled import compiled
from planner.models.discrete.tables import MOST_ROWS, Parents, Tables
from planner.search.lineage import Members

Scheme = Literal["sweeps", "random", "local", "free"]
Places = NDArray[np.uint32]
"""Unsigned, so that compiled code need not allow for counting from the end."""
MOST_JOINT_STATES = 7000
_MOST_ROUNDS = 100
_FEW_REGIMES, _MANY_CELLS = 8, 10_000
_LEAST_SHARE = 1e-100


@dataclass(frozen=True, eq=False)
class Blocks:
    """The cells of a live loop, grouped by what reaches the loop from outside.

    `inputs` is [input, block], `contexts` [member, block] and `counts` [block, joint state of the members].
    `places` holds each cell's position in the flattened counts. Blocks with the same contexts and the same
    inputs pinned lie together, between two of the `bounds`.
    """

    inputs: Ints
    contexts: Ints
    counts: Floats
    places: Ints
    bounds: Ints

    @classmethod
    def of(cls, tables: Tables, members: Members, inputs: Parents, regimes: int) -> Blocks | None:
        """None if the loop has too many states or inputs."""
        sizes, listed = [tables.sizes[j] for j in members], tables.listed(regimes)
        if (states := math.prod(sizes)) > MOST_JOINT_STATES:
            return None
        settings = np.vstack([tables.contexts[[*members]], tables.pins[[*inputs]]]).T[listed].tolist()
        if len(listed) <= _FEW_REGIMES and tables.cells.totals[listed].mean() > _MANY_CELLS:
            # Local equilibrium depends a little on how the inputs are distributed, which many cells can show.
            settings = [[*setting, k] for k, setting in enumerate(settings)]
        distinct = {setting: k for k, setting in enumerate(sorted(set(map(tuple, settings))))}
        contexts, kind = np.array([*distinct]).T[: len(members)], np.zeros_like(tables.contexts[0])
        kind[listed] = [distinct[tuple(setting)] for setting in settings]
        shape = (contexts.shape[1], *(int(tables.seen[j]) for j in inputs))
        if math.prod(shape[:-1]) > MOST_ROWS:
            return None
        outside, size = tables.numbered(inputs, regimes, kind, shape[0], members[0])
        inside, rows = np.zeros_like(outside), tables.cells.rows_of(listed)
        for j, own_states in zip(members, sizes, strict=True):
            inside = inside * own_states + tables.cells.values[j, rows]
        met = np.bincount(outside, minlength=size) > 0
        places = (np.cumsum(met) - 1)[outside] * states + inside
        counts = np.bincount(places, tables.cells.weights[rows], met.sum() * states).astype(float)
        kinds, *seen = np.unravel_index(np.flatnonzero(met), shape)
        seen_inputs = np.array(seen, dtype=np.int64).reshape(len(inputs), len(kinds))
        bounds = np.searchsorted(kinds, np.arange(shape[0] + 1))
        return cls(seen_inputs, contexts[:, kinds], counts.reshape(-1, states), places, bounds)


def inputs_of(members: Members, parents: Mapping[int, Parents]) -> Parents:
    return tuple(sorted({parent for j in members for parent in parents[j]}.difference(members)))


def is_hashed(tables: Tables, child: int, parents: Parents) -> bool:
    return tables.context_sizes[child] * math.prod(tables.seen.item(p) for p in parents[:-1]) > MOST_ROWS


@lru_cache(maxsize=256)
def joint_states(sizes: tuple[int, ...]) -> tuple[Ints, Ints]:
    """[member, joint state]: the member's own state, and a number for the states of all the others."""
    grid = np.indices(sizes).reshape(len(sizes), -1)
    strides = np.array([math.prod(sizes[m + 1 :]) for m in range(len(sizes))])
    return grid, np.arange(grid.shape[1]) - grid * strides[:, None]


class LiveLoop:
    """A loop's equations. All tables lie in one flat array, that of variable j from `offsets[j]` on."""

    def __init__(
        self,
        tables: Tables,
        members: Members,
        parents: Mapping[int, Parents],
        offsets: Mapping[int, int],
        order: Members,
        blocks: Blocks,
    ) -> None:
        inputs = inputs_of(members, parents)
        column = {j: k for k, j in enumerate(members + inputs)}
        strides, by_context = np.zeros((len(members), len(column)), np.int64), []
        for m, j in enumerate(members):
            strides[m, m], stride = 1, tables.sizes[j]
            for parent in reversed(parents[j]):
                strides[m, column[parent]] = stride
                stride *= tables.seen.item(parent)
            by_context.append(offsets[j] + stride * blocks.contexts[m])
        turns = [column[j] for j in order]
        grid, others = joint_states(tuple(tables.sizes[j] for j in members))
        inner = strides[:, : len(members)] @ grid
        self.counts, self._bounds = blocks.counts, blocks.bounds
        self._inner, self._others = inner[turns].astype(np.uint32), others[turns].astype(np.uint32)
        self._base = (strides[:, len(members) :] @ blocks.inputs + by_context)[turns].astype(np.uint32)
        self._family = (inner - grid)[turns].astype(np.uint32)

    def solve(self, scheme: Scheme, shares: Floats, tolerance: float, slope: Floats | None = None) -> Floats:
        """[block, joint state]. The slope of the counts' log likelihood in `shares` is added to `slope`."""
        joint = np.empty_like(self.counts)
        if scheme == "local":
            cells = self.counts.sum(axis=1)
            _project(shares, self._base, self._inner, self._family, self._bounds, cells, tolerance, joint)
        else:
            slope = np.empty(0) if slope is None else slope
            layout = self._base, self._inner, self._others
            _settle(shares, *layout, scheme == "random", tolerance, self.counts, joint, slope)
        return joint


@compiled
def _settle(
    shares: Floats,
    base: Places,
    inner: Places,
    others: Places,
    at_random: bool,
    tolerance: float,
    counts: Floats,
    joint: Floats,
    slope: Floats,
) -> None:
    members, states = inner.shape
    table, after = np.empty((members, states)), np.empty((members, states))
    before, pulled = np.empty((members, states)), np.empty((members, states))
    total, surprise, summed = np.empty(states), np.empty(states), np.empty(states)
    share = 1 / (members - 1)
    for block in range(len(joint)):
        for m in range(members):
            for x in range(states):
                table[m, x], after[m, x] = shares[base[m, block] + inner[m, x]], 1 / states
                pulled[m, x], total[x] = 0.0, members / states
        rounds, change = 0, 1.0
        while change > tolerance and rounds < _MOST_ROUNDS:
            rounds, change = rounds + 1, 0.0
            for m in range(members):
                rest, own, previous, source = others[m], after[m], after[m - 1], before[m]
                for x in range(states):
                    source[x] = 0.0
                for x in range(states):
                    source[rest[x]] += (total[x] - own[x]) * share if at_random else previous[x]
                change = 0.0
                for x in range(states):
                    step = source[rest[x]] * table[m, x] - own[x]
                    own[x] += step
                    total[x] += step
                    change += abs(step)
        cells = 0.0
        for x in range(states):
            joint[block, x] = max(total[x] / members if at_random else after[members - 1, x], _LEAST_SHARE)
            cells += counts[block, x]
        if len(slope) == 0:
            continue
        for x in range(states):
            surprise[x], total[x] = counts[block, x] / joint[block, x] - cells, 0.0
        for remaining in range(max(rounds - 2, 1), -1, -1):
            for m in range(members - 1, -1, -1):
                rest, own, following, worth = others[m], pulled[m], pulled[(m + 1) % members], after[m]
                observed = 1 / members if at_random else 1.0 * (m == members - 1)
                for x in range(states):
                    summed[x] = 0.0
                    worth[x] = observed * surprise[x] + (
                        (total[x] - own[x]) * share if at_random else following[x]
                    )
                for x in range(states):
                    summed[rest[x]] += worth[x] * table[m, x]
                for x in range(states):
                    total[x] += summed[rest[x]] - own[x]
                    own[x] = summed[rest[x]]
                if remaining == 0:
                    for x in range(states):
                        slope[base[m, block] + inner[m, x]] += worth[x] * before[m, rest[x]]


@compiled
def _project(
    shares: Floats,
    base: Places,
    inner: Places,
    family: Places,
    bounds: Ints,
    cells: Floats,
    tolerance: float,
    joint: Floats,
) -> None:
    members, states = inner.shape
    factor, mass, distance = np.empty(len(shares)), np.empty(len(shares)), np.empty(len(shares))
    row_of = np.empty(len(shares), np.int64)
    for kind in range(len(bounds) - 1):
        blocks = range(bounds[kind], bounds[kind + 1])
        for block in blocks:
            for x in range(states):
                joint[block, x] = 1 / states
        rounds, change = 0, 1.0
        while change > tolerance and rounds < min(1 / math.sqrt(tolerance), _MOST_ROUNDS):
            rounds, change = rounds + 1, 0.0
            for m in range(members):
                first, last = len(shares), 0
                for block in blocks:
                    first, last = min(first, int(base[m, block])), max(last, int(base[m, block]))
                entries = range(first, last + int(inner[m, states - 1]) + 1)
                for entry in entries:
                    factor[entry], mass[entry], distance[entry], row_of[entry] = 0.0, 0.0, 0.0, -1
                for block in blocks:
                    for x in range(states):
                        entry, row = base[m, block] + inner[m, x], base[m, block] + family[m, x]
                        factor[entry] += cells[block] * joint[block, x]
                        mass[row] += cells[block] * joint[block, x]
                        row_of[entry] = row
                for entry in entries:
                    if row_of[entry] >= 0:
                        factor[entry] = shares[entry] * mass[row_of[entry]] / factor[entry]
                        distance[row_of[entry]] += shares[entry] * math.log(factor[entry])
                for entry in entries:
                    if row_of[entry] >= 0:
                        factor[entry] *= math.exp(-distance[row_of[entry]])
                for block in blocks:
                    total = 0.0
                    for x in range(states):
                        total += joint[block, x] * factor[base[m, block] + inner[m, x]]
                    for x in range(states):
                        moved = joint[block, x] * factor[base[m, block] + inner[m, x]] / total
                        change += abs(moved - joint[block, x]) / (members * len(blocks))
                        joint[block, x] = max(moved, _LEAST_SHARE)
