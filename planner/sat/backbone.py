"""The backbone: the claims on which all graphs that fit the facts agree."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf

import numpy as np

from planner.arrays import Bools
from planner.graphs.separation import CONFOUNDED
from planner.progress import track
from planner.sat.effort import Effort, Exhausted
from planner.sat.facts import ANCESTOR, Claim, Space, claims_of
from planner.sat.solver import Solver

# Easy claims go first, so that a hard one cannot use up the effort and gains from what they taught.
_STEPS_PER_CLAIM = (30, 300, inf)
_FACTS_PER_VARIABLE = 2


class Contradiction(Exception):
    """No graph fits."""


class Backbone:
    """`seen[holds][claim]` says that a fitting graph was found, `refuted[holds][claim]` that none exists."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self.witnesses: list[Bools] = []
        known = solver.space.known
        self.seen = np.zeros((2, *known.shape), bool)
        self.refuted = np.stack([known > 0, known < 0])
        self.refuted[1, :ANCESTOR] |= solver.encoding.edges == 0

    @property
    def proven(self) -> Space:
        """The solver's space, narrowed by what is proven."""
        return replace(self.solver.space, known=self.refuted[0].astype(np.int64) - self.refuted[1])

    def verdict(self, claim: Claim) -> bool | None:
        """What is proven: that the claim holds, that it does not, or neither."""
        return True if self.refuted[0][claim] else False if self.refuted[1][claim] else None

    def decided(self, claim: Claim) -> bool:
        """Whether it is proven, or known to go either way."""
        return self.verdict(claim) is not None or bool(self.seen[0][claim] and self.seen[1][claim])

    def witness(self, claim: Claim, holds: bool) -> Bools:
        return next(graph for graph in self.witnesses if claims_of(graph)[claim] == holds)

    def add(self, graph: Bools) -> None:
        """Record a graph that is known to fit."""
        self.witnesses.append(graph)
        truth = claims_of(graph)
        self.seen |= np.stack([~truth, truth])

    def decide(self, claims: Sequence[Claim], effort: Effort) -> bool:
        """Work on the claims until the effort is spent, and say whether all were decided."""
        with suppress(Exhausted):
            if not self.witnesses:
                if (graph := self.solver.find(effort)) is None:
                    raise Contradiction
                self.add(graph)
            for steps in _STEPS_PER_CLAIM:
                claims = [claim for claim in claims if not self.decided(claim)]
                for claim in track(claims, "Deciding edges"):
                    if not self.decided(claim) and not effort.spent:
                        with suppress(Exhausted):
                            self._overturn(claim, effort.part(steps=steps))
        return bool(self.witnesses) and all(map(self.decided, claims))

    def _overturn(self, claim: Claim, effort: Effort) -> None:
        wanted = not self.seen[1][claim]
        # A graph that differs on many undecided edges saves a check of all facts for each. Where facts are
        # few, checks are cheap and little guides the solver to a distant graph, so it stays close.
        scarce = len(self.solver.facts) < _FACTS_PER_VARIABLE * self.solver.encoding.count
        self.solver.prefer(self.witnesses[-1] if scarce else self.seen[0, :ANCESTOR])
        if (graph := self.solver.find(effort, [(claim, wanted)])) is None:
            refuted = self.refuted[int(wanted)]
            refuted[claim] = True
            refuted[CONFOUNDED] |= refuted[CONFOUNDED].T
            self.solver.settle(claim, not wanted)
        else:
            self.add(graph)
