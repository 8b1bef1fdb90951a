"""Find a graph that fits the facts, writing clauses only for the facts that a candidate breaks.

Hyttinen, Hoyer, Eberhardt and Jarvisalo (2013) define every walk of every length under every conditioning
set, which takes gigabytes at 10 variables. Here the formula starts empty. CaDiCaL proposes a graph; a broken
independence forbids its shortest connecting walk; a broken dependence demands one of the edges that would
extend the walks towards the other end. Every clause follows from one fact, so what is refuted stays refuted.
"""

from collections.abc import Iterable

import numpy as np
from pysat.solvers import Cadical195

from planner.arrays import Bools, Ints
from planner.sat.clauses import TRUE
from planner.sat.effort import Effort
from planner.sat.encoding import Encoding
from planner.sat.facts import ANCESTOR, Claim, Facts, Space

Assumed = Iterable[tuple[Claim, bool]]

_CONFLICTS_PER_STEP = 2000
_FACTS_PER_STEP = 50
_FIRST_CHUNK = 2000


class Solver:
    """With `optional` facts, `find` can be told which ones count, and `core` names those to blame."""

    def __init__(self, facts: Facts, space: Space, optional: bool = False) -> None:
        self.facts, self.space, self._optional = facts, space, optional
        self._everything = np.ones(len(facts), bool)
        self._unlikely = facts.excluded_edges()
        possible = (space.known[:ANCESTOR] >= 0) & (optional | ~self._unlikely)
        self.encoding = Encoding(possible, facts.cuts, space.sigma)
        self._switches: dict[int, int] = {}
        # The second clause only declares the variables, so that every model lists them.
        self._sat = Cadical195(bootstrap_with=[[TRUE], [TRUE, self.encoding.count]])
        # Dense candidates break independences, which are few and give short clauses.
        self.prefer(possible)
        stated = space.known > 0
        stated[ANCESTOR] |= space.known[ANCESTOR] < 0
        for kind, source, target in np.argwhere(stated).tolist():
            self.settle((kind, source, target), space.known[kind, source, target] > 0)
        self._apart = np.flatnonzero(~facts.dependent)
        self._independences = facts[self._apart]
        self._chunks = []
        start = 0
        while start < len(facts):
            end = start + _FIRST_CHUNK + start // 2
            self._chunks.append((start, facts[start:end]))
            start = end

    def __reduce__(self) -> tuple[type, tuple[Facts, Space, bool]]:
        """A copy starts afresh, since CaDiCaL's state cannot leave the process."""
        return Solver, (self.facts, self.space, self._optional)

    def settle(self, claim: Claim, holds: bool) -> None:
        """Take a claim as certain from now on."""
        self._sat.add_clause([self.encoding.literal(claim, holds)])
        if not holds and claim[0] != ANCESTOR:
            self._unlikely[claim] = True

    def prefer(self, graph: Bools) -> None:
        """Try the edges of `graph` first."""
        edges = self.encoding.edges
        self._sat.set_phases(np.where(graph, edges, -edges)[edges > 0].tolist())

    def find(self, effort: Effort, claims: Assumed = (), active: Bools | None = None) -> Bools | None:
        """A graph that fits the (`active`) facts and the `claims`, or None if there is none."""
        assumed = [self.encoding.literal(claim, holds) for claim, holds in claims]
        if active is None:
            active = self._everything
        else:
            self._unlikely = self.facts[active].excluded_edges()
        while True:
            effort.step()
            self._sat.conf_budget(_CONFLICTS_PER_STEP)
            outcome = self._sat.solve_limited(assumed + [s for k, s in self._switches.items() if active[k]])
            if outcome is None:
                continue
            if not outcome:
                return None
            model = np.array([0, *self._sat.get_model()]) > 0
            graph: Bools = model[self.encoding.edges]
            if not self._refute(graph, model, active):
                return graph

    def core(self) -> list[int]:
        """After `find` gave None: optional facts that suffice for that."""
        blamed = set(self._sat.get_core() or ())
        return sorted(k for k, switch in self._switches.items() if switch in blamed)

    def _refute(self, graph: Bools, model: Bools, active: Bools) -> bool:
        """Add clauses against `graph`, unless it fits."""
        broken = self._broken(graph, active)
        broken = broken[:: 1 + len(broken) // _FACTS_PER_STEP]
        value = self.encoding.values(graph, self.facts.experiment[broken].tolist())
        if not len(broken) and self.encoding.ancestors_agree(model, value):
            return False
        likely = np.ones_like(value)
        likely[self.encoding.edges[self._unlikely]] = likely[0] = False
        likely |= value
        self._sat.append_formula(list(self.encoding.corrections(model, value, likely)))
        written = set()
        for k in broken.tolist():
            for clause, needed in self.encoding.against(self.facts, k, value, likely, active):
                if (literals := frozenset(clause)) not in written:
                    written.add(literals)
                    self._sat.add_clause(clause + [-self._switch(fact) for fact in needed])
        return True

    def _switch(self, fact: int) -> int:
        if self._optional and fact not in self._switches:
            self._switches[fact] = int(self.encoding.fresh(1)[0])
        return self._switches.get(fact, TRUE)

    def _broken(self, graph: Bools, active: Bools) -> Ints:
        """The broken independences or, failing those, the broken facts of the first chunk that has any."""
        broken = self._apart[self._independences.broken_by(graph, self.space.sigma) & active[self._apart]]
        for start, chunk in self._chunks:
            if len(broken):
                break
            wrong = chunk.broken_by(graph, self.space.sigma) & active[start : start + len(chunk)]
            broken = start + np.flatnonzero(wrong)
        return broken
