"""The evidence for one strongly connected component, under the equilibrium that explains it best.

Where its loops are broken, cells are counted into the members' tables. Where one is live, the same tables
give its distribution under each scheme of `equilibrium`, and Laplace's approximation gives the evidence.
A loop that is too large for that, or follows none of the schemes, is `unrolled`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from planner.arrays import Floats
from planner.learners.joint.discrete.equilibrium import Blocks, Scheme, inputs_of, is_hashed
from planner.learners.joint.discrete.laplace import Laplace, SmallLoop
from planner.learners.joint.discrete.tables import Parents, Tables
from planner.learners.joint.discrete.topology import Cuts, Members
from planner.learners.joint.discrete.unrolled import Unrolled, unroll

_WORK_PER_CELL = 10
_LEAST_WORK, _MOST_WORK = 20_000, 300_000


@dataclass(frozen=True, eq=False)
class Component:
    """`posteriors` holds the Dirichlet parameters of each member's table.

    `loops` has the live loops that the data hold, each with its regimes; those in `solved` follow `scheme`.
    """

    parents: dict[int, Parents]
    evidence: float
    posteriors: dict[int, Floats]
    scheme: Scheme = "free"
    loops: dict[Members, tuple[int, Unrolled]] = field(default_factory=dict)
    solved: frozenset[Members] = frozenset()

    @property
    def members(self) -> Members:
        return tuple(self.parents)

    @property
    def live(self) -> dict[int, int]:
        """The regimes in which each member is on a live loop."""
        return _live(self.members, {loop: regimes for loop, (regimes, _) in self.loops.items()})


def _live(members: Members, loops: Mapping[Members, int]) -> dict[int, int]:
    return {j: sum(regimes for loop, regimes in loops.items() if j in loop) for j in members}


class Components:
    """Fits components, each once."""

    def __init__(self, tables: Tables) -> None:
        self.tables, self.cuts = tables, Cuts(tables)
        self.fitted: dict[tuple[Members, tuple[Parents, ...]], Component] = {}
        cells = tables.cells.weights.sum()
        self.tolerance = min(1e-3, 0.05 / math.sqrt(cells + 1))
        self._most_work = min(max(_WORK_PER_CELL * cells, _LEAST_WORK), _MOST_WORK)
        self._blocks: dict[tuple[Members, Parents, int], Blocks | None] = {}

    def fit(self, members: Members, parents: tuple[Parents, ...]) -> Component:
        if (members, parents) not in self.fitted:
            self.fitted[members, parents] = self._fit(members, parents)
        return self.fitted[members, parents]

    def _fit(self, members: Members, listed: tuple[Parents, ...]) -> Component:
        tables, parents = self.tables, dict(zip(members, listed, strict=True))
        live = self.cuts.live_loops(members, listed)
        broken = {j: tables.everywhere & ~regimes for j, regimes in _live(members, live).items()}
        loops = {
            loop: (regimes, unroll(tables, loop, regimes, parents, broken)) for loop, regimes in live.items()
        }
        best = self._counted(parents, broken, loops)
        small = {
            loop: SmallLoop(unrolled.order, regimes, blocks)
            for loop, (regimes, unrolled) in loops.items()
            if (blocks := self._small(loop, parents, regimes)) is not None
        }
        if small:
            rest = self._counted(parents, broken, {k: v for k, v in loops.items() if k not in small})
            laplace = Laplace(tables, parents, rest.posteriors, small, self.tolerance)
            for scheme in ("local", "sweeps", "random"):
                evidence, posteriors = laplace.fit(scheme, best.evidence - rest.evidence)
                if rest.evidence + evidence > best.evidence:
                    best = Component(
                        parents, rest.evidence + evidence, posteriors, scheme, loops, frozenset(small)
                    )
        return best

    def _counted(
        self, parents: dict[int, Parents], broken: dict[int, int], loops: dict[Members, tuple[int, Unrolled]]
    ) -> Component:
        """The component on the regimes in which it is broken, and on those of `loops`, unrolled."""
        shared = dict(broken)
        for loop, (regimes, unrolled) in loops.items():
            shared |= {j: shared[j] | regimes for j in loop if j not in unrolled.own}
        evidence = sum(unrolled.evidence for _, unrolled in loops.values())
        evidence += sum(self.tables.evidence(j, parents[j], shared[j]) for j in parents)
        posteriors = {j: self.tables.posterior(j, parents[j], shared[j]) for j in parents}
        return Component(parents, evidence, posteriors, "free", loops)

    def _small(self, loop: Members, parents: dict[int, Parents], regimes: int) -> Blocks | None:
        """The loop's blocks, unless solving it would take longer than these data merit."""
        key = loop, inputs_of(loop, parents), regimes
        if key not in self._blocks:
            blocks = Blocks.of(self.tables, *key)
            small = blocks is not None and 0 < blocks.counts.size * len(loop) <= self._most_work
            self._blocks[key] = replace(blocks, places=np.empty(0, np.int64)) if blocks and small else None
        return None if any(is_hashed(self.tables, j, parents[j]) for j in loop) else self._blocks[key]
