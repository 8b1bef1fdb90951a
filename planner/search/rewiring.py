"""A search over whole equations, on their cheap score: it turns edges round and chooses parents afresh."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from planner.arrays import Bools, Floats
from planner.search.equations import Equation, Moments
from planner.search.kicks import tangled
from planner.search.quadratic import Change
from planner.search.score import Pair
from planner.search.settings import SETTINGS

_AUDIBLE_ECHO = 0.02
_LOOP_SWEEPS = 15


@dataclass(frozen=True, eq=False)
class Wiring:
    """`effects` is [pushed, moved], and `value` the log posterior up to a constant."""

    equations: tuple[Equation, ...]
    effects: Floats
    value: float

    def slopes(self) -> dict[int, float]:
        """By link."""
        return {
            source * len(self.equations) + node: slope
            for node, own in enumerate(self.equations)
            for source, slope in zip(own.inputs, own.slopes.tolist(), strict=True)
        }

    def edges_into(self, nodes: Collection[int]) -> list[Pair]:
        return [(a, b) for b in nodes for a in self.equations[b].inputs if a < len(self.equations)]

    def children(self, node: int) -> list[int]:
        return [child for child, own in enumerate(self.equations) if node in own.inputs]

    def adjacency(self) -> Bools:
        matrix = np.zeros(self.effects.shape, dtype=bool)
        for edge in self.edges_into(range(len(matrix))):
            matrix[edge] = True
        return matrix

    def looped(self, node: int, least: float = _AUDIBLE_ECHO) -> bool:
        return abs(self.effects.item(node, node) - 1) > least

    def changes(self, other: Wiring) -> Change:
        size, pairs = len(self.equations), enumerate(zip(self.equations, other.equations, strict=True))
        return frozenset(
            source * size + node
            for node, (old, new) in pairs
            if old is not new
            for source in {*old.inputs} ^ {*new.inputs}
        )

    def moved_nodes(self, other: Wiring) -> set[int]:
        size = len(self.equations)
        return {end for link in self.changes(other) for end in divmod(link, size) if end < size}


class Rewiring:
    """From the links `held`, with `log_odds` [source, node]. Its work is bounded by a count of equations."""

    def __init__(self, moments: Moments, log_odds: Floats, held: Collection[int]) -> None:
        self.moments, size = moments, log_odds.shape[1]
        self.nodes, self.costs = range(size), math.log(moments.all_rows) / 2 - log_odds.T
        self._fits_left = SETTINGS.equations_per_node * size
        self._bare = tuple(moments.bare(node) for node in self.nodes)
        self.start = Wiring(self._bare, np.eye(size), 0.0)
        inputs = [[link // size for link in held if link % size == node] for node in self.nodes]
        # Slopes on a loop lean on one another, so they take many rounds.
        for sweep in range(_LOOP_SWEEPS):
            for node in (j for j in self.nodes if not sweep or self.start.looped(j, least=1e-9)):
                self.start = self._refitted(self.start, node, inputs[node], stepwise=False) or self.start

    def settled(self) -> Wiring:
        return self._settled(self.start, self.nodes)

    def untangled(self) -> Wiring:
        """An edge that was first drawn backwards gets patched with more, so each tangle is grown anew."""
        best, rng, tries = self.settled(), np.random.default_rng(0), np.zeros(len(self.nodes))
        while self._fits_left > 0:
            edges = best.adjacency()
            if not len(centres := np.flatnonzero(tangled(edges) & (tries < SETTINGS.regrowths))):
                break
            tries[centre := centres[tries[centres].argmin()]] += 1
            around = rng.permutation(np.flatnonzero(edges[centre] | edges[:, centre]))
            wiring, order = best, rng.permutation([centre, *around[: SETTINGS.regrown_neighbours]]).tolist()
            for node in order:
                wiring = self._replaced(wiring, node, self._bare[node])
            for place, node in enumerate(order):
                wiring = self._refitted(wiring, node, (), without=order[place:]) or wiring
            if (wiring := self._settled(wiring, order)).value > best.value + SETTINGS.improvement:
                tries[sorted(best.moved_nodes(wiring))], best = 0, wiring
        return best

    def turns(self) -> dict[Change, float]:
        """The margin of each close rival of the start that turns edges round."""
        start, size, margins = self.start, len(self.nodes), dict[Change, float]()
        for a, b in start.edges_into(self.nodes):
            for own in self._turned(start, a, b, start.value - SETTINGS.window):
                change, margin = start.changes(own), max(start.value - own.value, 0.0)
                if {a * size + b, b * size + a} <= change and margin < SETTINGS.window:
                    margins[change] = min(margin, margins.get(change, math.inf))
        return margins

    def _settled(self, wiring: Wiring, stale: Collection[int]) -> Wiring:
        """The local optimum, by changes that spread from the `stale` nodes."""
        while stale and self._fits_left > 0:
            before = wiring
            for a, b in wiring.edges_into(self.nodes):
                if (a in stale or b in stale) and a in wiring.equations[b].inputs:
                    least = wiring.value + SETTINGS.improvement
                    turns = self._turned(wiring, a, b, least - SETTINGS.window)
                    wiring = next((own for own in turns if own.value > least), wiring)
            for node in sorted(before.moved_nodes(wiring).union(stale)):
                wiring = self._refitted(wiring, node, wiring.equations[node].inputs) or wiring
            stale = before.moved_nodes(wiring)
        return wiring

    def _turned(
        self, wiring: Wiring, a: int, b: int, least: float, kept: tuple[Pair, ...] = ()
    ) -> Iterator[Wiring]:
        """`a -> b` turned round, and while the value stays above `least`, the edges next to it in turn."""
        into_a, into_b = wiring.equations[a].inputs, wiring.equations[b].inputs
        # While `a` has no parents, its descendants would pass for causes of `b`.
        below = {*np.flatnonzero(np.abs(wiring.effects[a]) > _AUDIBLE_ECHO).tolist()} - {*into_a, *into_b}
        first = self._refitted(self._replaced(wiring, a, self._bare[a]), b, {*into_b} - {a}, below | {a})
        if np.isinf(self.costs[a, b]) or not (turned := first and self._refitted(first, a, {*into_a, b})):
            return
        if (wiring.looped(a) or turned.looped(a)) and turned.value > least - SETTINGS.loop_slack:
            parents = (parent for parent, _ in wiring.edges_into((a, b)))
            near = {a, b, *turned.children(a), *turned.children(b), *parents}
            for node in [j for j in sorted(near) if wiring.looped(j) or turned.looped(j)] * 2:
                turned = self._refitted(turned, node, turned.equations[node].inputs) or turned
        yield turned
        kept += ((b, a),)
        if len(kept) < SETTINGS.longest_turn and turned.value > least and self._fits_left > 0:
            out_of = [(end, child) for end in (a, b) for child in turned.children(end)]
            for edge in dict.fromkeys(turned.edges_into((a, b)) + out_of):
                if edge not in kept:
                    yield from self._turned(turned, *edge, least, kept)

    def _refitted(
        self,
        wiring: Wiring,
        node: int,
        start: Collection[int],
        without: Collection[int] = (),
        stepwise: bool = True,
    ) -> Wiring | None:
        costs, echoes = self.costs[node].copy(), wiring.effects[node] / wiring.effects[node, node]
        costs[list(without)] = np.inf
        self._fits_left -= 1
        equation = self.moments.fitted(node, sorted(start), echoes, costs, stepwise)
        return equation and self._replaced(wiring, node, equation)

    def _replaced(self, wiring: Wiring, node: int, new: Equation) -> Wiring:
        """The effects follow by the formula of Sherman and Morrison."""
        old, change = wiring.equations[node], np.zeros(self.costs.shape[1])
        change[list(new.inputs)] += new.slopes
        change[list(old.inputs)] -= old.slopes
        moved = wiring.effects @ (change[: len(self.nodes)] * self.moments.passing[:, node])
        ratio = max(1 - float(moved[node]), 1e-9)
        return Wiring(
            (*wiring.equations[:node], new, *wiring.equations[node + 1 :]),
            wiring.effects + (moved / ratio)[:, None] * wiring.effects[node],
            wiring.value + new.score - old.score + self.moments.all_rows * math.log(ratio),
        )
