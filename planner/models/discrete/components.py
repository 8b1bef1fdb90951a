"""The evidence for one strongly connected component, under the equilibrium that explains it best.

Where its loops are broken, cells are counted into the members' tables. Where one is live, the same tables
give its distribution under each scheme of `equilibrium`, and Laplace's approximation gives the evidence.
A loop that is too large for that, or follows none of the schemes, is `unrolled`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from planner.arrays import Floats
from planner.models.discrete.equilibrium import Blocks, Scheme, inputs_of, is_hashed
from planner.models.discrete.laplace import Laplace, Peak, SmallLoop
from planner.models.discrete.tables import Parents, Tables
from planner.models.discrete.topology import Cuts
from planner.models.discrete.unrolled import Unrolled, unroll
from planner.search.lineage import Members

_SCHEMES: tuple[Scheme, ...] = ("local", "sweeps", "random")
_CLEAR_LAG, _HUGE_LAG = 20.0, 80.0
_LAG_KEPT = 0.7
"""The share of its lag that a skipped scheme inherits, so that it is tried again after some steps."""
_WORK_PER_CELL = 200
_LEAST_WORK, _MOST_WORK = 10_000, 200_000


@dataclass(frozen=True, eq=False)
class Component:
    """`posteriors` holds the Dirichlet parameters of each member's table.

    `loops` has the live loops that the data hold, each with its regimes; those in `solved` follow `scheme`.
    `lags` says how much worse each scheme fits. A fit that was left unfinished has a `ceiling` that its true
    evidence lies below.
    """

    parents: dict[int, Parents]
    evidence: float
    posteriors: dict[int, Floats]
    scheme: Scheme = "free"
    loops: dict[Members, tuple[int, Unrolled]] = field(default_factory=dict)
    solved: frozenset[Members] = frozenset()
    lags: dict[Scheme, float] = field(default_factory=dict)
    ceiling: float = -math.inf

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
        self._unrolled: dict[tuple[object, ...], Unrolled] = {}
        self._blocks: dict[tuple[Members, Parents, int], Blocks | None] = {}

    def fit(
        self,
        members: Members,
        parents: tuple[Parents, ...],
        floor: float = -math.inf,
        guide: Component | None = None,
    ) -> Component:
        """Evidence below `floor` need not be exact. `guide` is a similar component to start from."""
        known = self.fitted.get((members, parents))
        if known is None or known.ceiling > floor:
            known = self.fitted[members, parents] = self._fit(
                dict(zip(members, parents, strict=True)), floor, guide
            )
        return known

    def _fit(self, parents: dict[int, Parents], floor: float, guide: Component | None) -> Component:
        members = tuple(parents)
        live = self.cuts.live_loops(members, tuple(parents.values()))
        broken = {j: self.tables.everywhere & ~regimes for j, regimes in _live(members, live).items()}
        loops = {
            loop: (regimes, self._unroll(loop, regimes, parents, broken)) for loop, regimes in live.items()
        }
        free, small = self._counted(parents, broken, loops), self._small_loops(parents, loops)
        if not small:
            return free
        rest = self._counted(parents, broken, {loop: own for loop, own in loops.items() if loop not in small})
        laplace = Laplace(self.tables, parents, rest.posteriors, small, self.tolerance)
        floor, unsolved = floor - rest.evidence, free.evidence - rest.evidence
        peaks = _peaks(laplace, unsolved, floor, guide or free)
        scheme = max(peaks, key=lambda scheme: peaks[scheme].evidence)
        best = peaks[scheme]
        lags = {other: _LAG_KEPT * lag for other, lag in (guide or free).lags.items()}
        lags |= {other: best.evidence - peak.evidence for other, peak in peaks.items()}
        highest = max(unsolved, *(peak.ceiling for peak in peaks.values()))
        ceiling = rest.evidence + highest if highest < floor else -math.inf
        if best.evidence < unsolved:
            return replace(free, ceiling=ceiling)
        evidence = rest.evidence + best.evidence
        return Component(parents, evidence, best.posteriors, scheme, loops, frozenset(small), lags, ceiling)

    def _unroll(
        self, loop: Members, regimes: int, parents: dict[int, Parents], broken: dict[int, int]
    ) -> Unrolled:
        key = loop, regimes, *(parents[j] for j in loop), *(broken[j] for j in loop)
        if key not in self._unrolled:
            self._unrolled[key] = unroll(self.tables, loop, regimes, parents, broken)
        return self._unrolled[key]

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

    def _small_loops(
        self, parents: dict[int, Parents], loops: dict[Members, tuple[int, Unrolled]]
    ) -> dict[Members, SmallLoop]:
        """The loops that take no longer to solve than their cells merit."""
        small = {}
        for loop, (regimes, unrolled) in loops.items():
            key = loop, inputs_of(loop, parents), regimes
            if key not in self._blocks:
                self._blocks[key] = self._affordable(*key)
            if (blocks := self._blocks[key]) and not any(is_hashed(self.tables, j, parents[j]) for j in loop):
                small[loop] = SmallLoop(unrolled.order, regimes, blocks)
        return small

    def _affordable(self, loop: Members, inputs: Parents, regimes: int) -> Blocks | None:
        blocks = Blocks.of(self.tables, loop, inputs, regimes)
        if blocks is None or not blocks.counts.size:
            return None
        merited = min(max(_WORK_PER_CELL * blocks.counts.sum(), _LEAST_WORK), _MOST_WORK)
        return (
            replace(blocks, places=np.empty(0, np.int64))
            if blocks.counts.size * len(loop) <= merited
            else None
        )


def _peaks(laplace: Laplace, to_beat: float, floor: float, guide: Component) -> dict[Scheme, Peak]:
    """Fit the schemes, the guide's best first, and skip those that lag too far to matter."""
    peaks: dict[Scheme, Peak] = {}
    for scheme in sorted(_SCHEMES, key=lambda scheme: guide.lags.get(scheme, 0.0)):
        if peaks and guide.lags.get(scheme, 0.0) > (_CLEAR_LAG if to_beat < floor else _HUGE_LAG):
            break
        unchanged = [j for j in guide.members if guide.parents[j] == laplace.parents.get(j)]
        guesses = {j: guide.posteriors[j] for j in unchanged if scheme == guide.scheme}
        peaks[scheme] = laplace.fit(scheme, max(floor, to_beat), guesses)
        to_beat = max(to_beat, peaks[scheme].evidence)
    return peaks
