"""Facts that may be wrong: the graph that breaks the least weight, and how much worse its rivals are.

A claim's margin is the loss of the best graph without it less that of the best graph with it (Magliacane,
Claassen and Mooij 2016). With weights that are log-odds, so is the margin. Annealing finds good graphs but
misses equally good ones that are many moves away, so the SAT solver supplies those: any graph that fits all
the facts that the best one fits is as good.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from scipy.special import expit

from planner.arrays import Bools, Floats, Ints
from planner.graphs.separation import DIRECTED
from planner.progress import track
from planner.sat.annealing import DRAWS, LINKED, anneal, weigh
from planner.sat.backbone import Contradiction
from planner.sat.effort import Effort, Exhausted
from planner.sat.facts import ANCESTOR, Claim, Facts, Space, claims_of
from planner.sat.optimum import Prover
from planner.sat.solver import Solver

_COOLING = 20.0
_CHALLENGE_HEAT = 0.25
_STEPS_FOR_AN_EQUAL = 60
_FACT_CHECKS_PER_STEP = 5_000_000
_DECISIVE_MARGIN = 10.0


class Rivals:
    """`prices` are charged for each directed and each confounded edge."""

    def __init__(
        self, facts: Facts, space: Space, effort: Effort, prices: tuple[float, float] = (0, 0)
    ) -> None:
        self.facts, self.space, self._prices = facts, space, np.array(prices, float)
        self.least = np.full((2, LINKED + 1, facts.size, facts.size), np.inf)
        self.challenged: set[tuple[Claim, bool]] = set()
        self.optimal = False
        self._rng = np.random.default_rng(0)
        self._certain = Solver(facts[np.isinf(facts.evidence)], space)
        self._certain.prefer(space.known[:ANCESTOR] > 0)
        if (first := self._certain.find(effort)) is None:
            raise Contradiction
        self.best, self.loss = first, np.inf
        self.consider(first)
        self._equals: Solver | None = None
        self._prover: Prover | None = None
        self._pairs, self._odds, self._heat = _proposals(facts)

    def consider(self, graph: Bools) -> float:
        facts, space = self.facts, self.space
        loss = weigh(graph, facts.lanes, facts.evidence, space.sigma, space.known, self._prices, self.least)
        if loss < self.loss:
            self.best, self.loss, self._equals = graph, loss, None
        return loss

    def holds(self, claim: Claim) -> bool:
        """Whether the best graph has it."""
        kind, u, v = claim
        if kind == LINKED:
            return bool(self.best[DIRECTED, u, v] or self.best[DIRECTED, v, u])
        return bool((claims_of(self.best) if kind == ANCESTOR else self.best)[claim])

    def margin(self, claim: Claim) -> float:
        return float(self.least[0][claim] - self.least[1][claim])

    def decided(self, claim: Claim) -> bool:
        """Whether a rival was sought, or one as good is known."""
        return (claim, not self.holds(claim)) in self.challenged or self.margin(claim) == 0

    def support(self, claim: Claim) -> float:
        return float(expit(self.margin(claim))) if self.decided(claim) else 0.5

    def search(self, runs: int, moves: int, effort: Effort, pairs: Bools | None = None) -> None:
        """Anneal several times, from a melted graph and a warmed one in turn, rewiring only `pairs`."""
        known = self.space.known.copy()
        if pairs is not None:
            known[:ANCESTOR, ~pairs] = -1
        space = Space(known, self.space.sigma)
        with suppress(Exhausted):
            for run in track(range(runs), "Searching for the best graph"):
                if self.loss > 0:
                    self._anneal(self.best, space, self._heat / (1 + 3 * (run % 2)), moves, effort)

    def challenge(self, claims: Sequence[Claim], moves: int, effort: Effort) -> bool:
        """Seek the best rival on each claim until the effort is spent, and say whether all had their turn."""
        with suppress(Exhausted):
            while waiting := [claim for claim in claims if not self.decided(claim)]:
                for claim in track(sorted(waiting, key=self.holds, reverse=True), "Seeking rivals"):
                    if not self.decided(claim):
                        self.rival(claim, moves, effort)
        return all(map(self.decided, claims))

    def rival(self, claim: Claim, moves: int, effort: Effort) -> Bools | None:
        """The best graph found that differs from the best on `claim`; None if what is certain allows none."""
        wanted = not self.holds(claim)
        kind, u, v = claim
        both = [((DIRECTED, u, v), False), ((DIRECTED, v, u), False)]
        claims = both if kind == LINKED else [(claim, wanted)]
        self._certain.prefer(self.best)
        if (graph := self._certain.find(effort, claims)) is not None:
            space = self.space
            for assumed in claims:
                space = space.assuming(*assumed)
            starts = [graph, *self._equal(claims, effort)]
            found = [self._anneal(g, space, self._heat * _CHALLENGE_HEAT, moves, effort) for g in starts]
            graph = min(found, key=self.consider)
        self.challenged.add((claim, wanted))
        return graph

    def prove(self, claims: Sequence[Claim], effort: Effort) -> bool:
        """Prove the best graph, then the margins of `claims`; for facts alone, without prices."""
        self._prover = self._prover or Prover(self.facts, self.space, self.consider)
        with suppress(Exhausted):
            if not self.optimal:
                self._prover.close_gap(self.loss, effort)
                self.optimal = True
            for claim in track(claims, "Proving margins"):
                wanted = not self.holds(claim)
                if (known := self.least[int(wanted)][claim]) > self.loss:
                    self._prover.close_gap(
                        min(known, self.loss + _DECISIVE_MARGIN), effort, [(claim, wanted)]
                    )
                self.challenged.add((claim, wanted))
            return True
        return False

    def _equal(self, claims: list[tuple[Claim, bool]], effort: Effort) -> list[Bools]:
        if self._equals is None:
            kept = self.facts[~self.facts.broken_by(self.best, self.space.sigma)]
            self._equals = Solver(kept, self.space)
        self._equals.prefer(self.best)
        with suppress(Exhausted):
            graph = self._equals.find(effort.part(steps=_STEPS_FOR_AN_EQUAL), claims)
            return [] if graph is None else [graph]
        return []

    def _anneal(self, graph: Bools, space: Space, heat: float, moves: int, effort: Effort) -> Bools:
        facts = self.facts
        temperatures = np.geomspace(heat, self._heat / _COOLING, moves)
        stretch = max(1, _FACT_CHECKS_PER_STEP // (len(facts) + facts.size**2))
        found = [graph]
        for start in range(0, moves, stretch):
            effort.step()
            steps = temperatures[start : start + stretch]
            pairs = self._pairs[self._rng.choice(len(self._pairs), len(steps), p=self._odds)]
            draws = self._rng.random((len(steps), DRAWS))
            scoring = facts.lanes, facts.evidence, space.sigma, space.known, self._prices, self.least
            graph, best = anneal(graph, *scoring, steps, pairs, draws)
            self.consider(best)
            found.append(best)
        return min(found, key=self.consider)


def _proposals(facts: Facts) -> tuple[Ints, Floats, float]:
    """Pairs to try, mostly those that stay dependent; and a temperature at which edges come and go."""
    weight = np.where(np.isfinite(facts.weight), facts.weight, 0.0)
    totals = np.zeros((2, facts.size, facts.size))
    np.add.at(totals, (facts.dependent.astype(int), facts.x, facts.y), weight)
    pairs = np.argwhere(~np.eye(facts.size, dtype=bool))
    apart, linked = (totals + totals.transpose(0, 2, 1))[:, pairs[:, 0], pairs[:, 1]]
    odds = 0.01 + ((linked + 1e-9) / (linked + apart + 2e-9)) ** 8
    return pairs, odds / odds.sum(), max(float(np.average(apart + linked, weights=odds)) / 4, 1e-9)
