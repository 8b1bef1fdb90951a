"""Close the gap between the best set found for a tangle and the bound on it.

A graph has too many loops to list, so the covering program starts with the 2-cycles and gains the loops that
its solutions miss: first those missed by fractional solutions, which are cheap, then by whole ones. Every
such program is a relaxation, so its optimum is a bound, and annealing supplies sets that meet every loop.
"""

import math
from collections.abc import Sequence

import numpy as np

from planner.arrays import Bools, Floats
from planner.graphs.feedback.limit import Limit
from planner.graphs.feedback.programs import CoveringProgram, Outcome
from planner.graphs.feedback.tangle import Tangle

_MOST_CUTTING_ROUNDS = 30
_WORK_PER_SWEPT_EDGE = 1e-7


class Search:
    """`covering[node]` lists the options that cover a node; the `forced` nodes must be covered."""

    def __init__(
        self, tangle: Tangle, costs: Sequence[int], covering: Sequence[Sequence[int]], forced: Sequence[int]
    ) -> None:
        self._tangle, self._costs, self._covering, self._forced = tangle, costs, covering, list(forced)
        self._pairs = np.array([(node, o) for node, options in enumerate(covering) for o in options]).T
        reach = np.bincount(self._pairs[1])
        self._bargain = [min(options, key=lambda o: costs[o] / reach[o]) for options in covering]
        self._price = np.array([costs[option] / reach[option] for option in self._bargain])
        self._program = CoveringProgram(costs, covering)
        self._program.add([*tangle.cliques(), *(((node,), 1) for node in forced)])
        self._generator = np.random.default_rng(0)
        self.best, self.cost, self.bound = list(range(len(costs))), sum(costs), 0
        self._offer(tangle.annealed(self._price, 4, seed=0))

    def tighten(self, limit: Limit) -> None:
        """The cheap steps: cutting planes, then a little annealing if a gap is left."""
        self._anneal(self._tangle.size // 100, limit)
        shares = np.zeros(len(self._costs))
        for turn in range(_MOST_CUTTING_ROUNDS):
            if self._ended(limit):
                return
            if not self._program.add(self._tangle.missed_loops(self._covered(shares), limit)) and turn:
                break
            if (relaxed := self._take(self._program.relax(limit))) is None:
                break
            shares = relaxed
        self._anneal(30, limit)
        self._add_nearly_missed_loops(shares, 10, limit)

    def finish(self, limit: Limit) -> None:
        """Solve whole programs until one's optimum meets every loop, or none beats the best set."""
        patience = 30
        while not self._ended(limit):
            gap = (self.cost - self.bound) / self._price.mean()
            self._anneal(patience * max(1.0, gap) ** 2, limit)
            patience = min(3 * patience, 1000)
            if self._ended(limit):
                return
            if (shares := self._take(self._program.solve(self.bound, self.cost, limit))) is not None:
                self._program.add(self._tangle.missed_loops(self._covered(shares), limit))
                self._add_nearly_missed_loops(shares, 3, limit)

    def _ended(self, limit: Limit) -> bool:
        return self.bound >= self.cost or limit.reached

    def _add_nearly_missed_loops(self, shares: Floats, draws: int, limit: Limit) -> None:
        """Loops that a solution only just meets are the ones that its successors would miss."""
        for _ in range(draws):
            if not self._ended(limit):
                blurred = self._covered(shares) * self._generator.uniform(0, 1.2, self._tangle.size)
                self._program.add(self._tangle.missed_loops(blurred, limit))

    def _anneal(self, sweeps: float, limit: Limit) -> None:
        """Anneal with at most a quarter of what is left."""
        if sweeps and not self._ended(limit):
            work_per_sweep = _WORK_PER_SWEPT_EDGE * (self._tangle.size + self._tangle.edge_count)
            sweeps = math.ceil(min(sweeps, min(limit.work, limit.seconds, 60) / 4 / work_per_sweep))
            self._offer(self._tangle.annealed(self._price, sweeps, int(self._generator.integers(2**62))))
            limit.spend(sweeps * work_per_sweep)

    def _covered(self, shares: Floats) -> Floats:
        nodes, options = self._pairs
        return np.asarray(np.bincount(nodes, shares[options]), dtype=float)

    def _take(self, outcome: Outcome) -> Floats | None:
        self.bound = max(self.bound, outcome.bound)
        if (shares := outcome.shares) is not None:
            self._offer(self._tangle.rounded(self._covered(shares)), np.flatnonzero(shares > 0.5).tolist())
        return shares

    def _offer(self, chosen: Bools, favoured: Sequence[int] = ()) -> None:
        """Cover the `chosen` nodes, with `favoured` options where they serve, and keep the cheapest."""
        at_hand, bought = set(favoured), set[int]()
        for node in [*self._forced, *np.flatnonzero(chosen).tolist()]:
            if bought.isdisjoint(self._covering[node]):
                bought.add(min(at_hand.intersection(self._covering[node]), default=self._bargain[node]))
        if (cost := sum(self._costs[option] for option in bought)) < self.cost:
            self.best, self.cost = sorted(bought), cost
