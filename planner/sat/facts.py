"""Independence facts, and the space of graphs that they choose among, with variables as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Bools, Floats, Ints
from planner.compiled import compiled
from planner.graphs.separation import (
    CONFOUNDED,
    DIRECTED,
    INHIBITED,
    INTERVENED,
    Lanes,
    Rows,
    Shorts,
    ancestry,
    connected,
    pack,
)

Evidence = NDArray[np.float32]
ANCESTOR = 2
Claim = tuple[int, int, int]
"""A kind (DIRECTED, CONFOUNDED or ANCESTOR), a source and a target. Its own ancestor is on a loop."""


def claims_of(graph: Bools) -> Bools:
    """The truth of every claim in `graph`."""
    return np.concatenate([graph, ancestry(graph[DIRECTED])[None]])


def flipped(graph: Bools, edge: Claim) -> Bools:
    """A copy of `graph` that differs in one edge."""
    kind, source, target = edge
    copy = graph.copy()
    copy[edge] = not graph[edge]
    if kind == CONFOUNDED:
        copy[kind, target, source] = copy[edge]
    return copy


def edge_claims(size: int) -> list[Claim]:
    """Every edge once: the directed ones, then the confounded pairs."""
    pairs = [(u, v) for u in range(size) for v in range(size) if u != v]
    return [(DIRECTED, u, v) for u, v in pairs] + [(CONFOUNDED, u, v) for u, v in pairs if u < v]


@dataclass(frozen=True, eq=False)
class Space:
    """The graphs in question: `known[claim]` is 1 where it must hold, -1 where it must not, else 0."""

    known: Ints
    sigma: bool

    @classmethod
    def of(cls, size: int, sigma: bool, loops: bool = True, hidden_causes: bool = True) -> Space:
        known = np.zeros((3, size, size), np.int64)
        known[CONFOUNDED] = 0 if hidden_causes else -1
        for kind in (DIRECTED, CONFOUNDED) if loops else (DIRECTED, CONFOUNDED, ANCESTOR):
            np.fill_diagonal(known[kind], -1)
        return cls(known, sigma)

    def assuming(self, claim: Claim, holds: bool) -> Space:
        known = self.known.copy()
        kind, source, target = claim
        known[claim] = 1 if holds else -1
        if kind == CONFOUNDED:
            known[kind, target, source] = known[claim]
        return replace(self, known=known)


@dataclass(frozen=True, eq=False)
class Facts:
    """Fact `k` is about `x[k]` and `y[k]` given `sets[given[k]]`, under the cuts `cuts[experiment[k]]`.

    `evidence` is positive for dependence and negative for independence. Its size is the fact's weight,
    infinite for one that is certain.
    """

    cuts: Bools
    sets: Bools
    experiment: Shorts
    given: Rows
    x: Shorts
    y: Shorts
    evidence: Evidence

    @classmethod
    def of(cls, cuts: Bools, sets: Bools, rows: Sequence[tuple[int, int, int, int, float]]) -> Facts:
        """From rows of experiment, set, x, y and evidence."""
        experiment, given, x, y, evidence = np.array(rows, float).reshape(-1, 5).T
        short = [column.astype(np.int16) for column in (experiment, x, y)]
        return cls(
            cuts, sets, short[0], given.astype(np.int32), short[1], short[2], evidence.astype(np.float32)
        )

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: slice | Ints | Bools) -> Facts:
        columns = ("experiment", "given", "x", "y", "evidence")
        return replace(self, **{column: getattr(self, column)[chosen] for column in columns})

    @classmethod
    def join(cls, parts: Sequence[Facts]) -> Facts:
        """The facts of several parts, whose experiments are numbered as in the last."""
        offsets = accumulate((len(part.sets) for part in parts), initial=0)
        return cls(
            parts[-1].cuts,
            np.concatenate([part.sets for part in parts]),
            np.concatenate([part.experiment for part in parts]),
            np.concatenate([part.given + offset for part, offset in zip(parts, offsets, strict=False)]),
            np.concatenate([part.x for part in parts]),
            np.concatenate([part.y for part in parts]),
            np.concatenate([part.evidence for part in parts]),
        )

    @property
    def size(self) -> int:
        """The number of variables."""
        return int(self.sets.shape[1])

    @cached_property
    def dependent(self) -> Bools:
        return self.evidence > 0

    @cached_property
    def weight(self) -> Floats:
        return np.abs(self.evidence).astype(float)

    @cached_property
    def lanes(self) -> Lanes:
        return pack(self.cuts, self.sets, self.experiment, self.given, self.x, self.y)

    def order(self) -> Ints:
        """The arrangement with small sets first that packs most tightly."""
        sizes = self.sets.sum(axis=1)[self.given]
        return np.lexsort((self.y, self.x, self.given, self.experiment, sizes))

    def broken_by(self, graph: Bools, sigma: bool) -> Bools:
        return np.not_equal(connected(graph, self.lanes, sigma), self.dependent)

    @cached_property
    def _setting_ends(self) -> Ints:
        changes = (self.given[1:] != self.given[:-1]) | (self.experiment[1:] != self.experiment[:-1])
        return np.concatenate([[0], np.flatnonzero(changes) + 1, [len(self)]])

    def beside(self, k: int) -> Ints:
        """The run of facts around `k` that share its experiment and its set."""
        place = np.searchsorted(self._setting_ends, k, side="right")
        return np.arange(self._setting_ends[place - 1], self._setting_ends[place])

    def excluded_edges(self) -> Bools:
        """The edges that would connect an independent pair, alone or by extending a known dependence."""
        return _excluded(self.cuts, self.experiment, self.x, self.y, self.dependent, self._setting_ends)


@compiled
def _excluded(cuts: Bools, experiment: Shorts, x: Shorts, y: Shorts, dependent: Bools, ends: Ints) -> Bools:
    size = cuts.shape[2]
    excluded = np.zeros((2, size, size), np.bool_)
    for run in range(len(ends) - 1):
        first, last = ends[run], ends[run + 1]
        apart = first
        while apart < last and dependent[apart]:
            apart += 1
        if apart == last:
            continue
        intervened, inhibited = cuts[experiment[first], INTERVENED], cuts[experiment[first], INHIBITED]
        linked = np.zeros((size, size), np.bool_)
        for k in range(first, last):
            if dependent[k]:
                linked[x[k], y[k]] = linked[y[k], x[k]] = True
        for k in range(apart, last):
            for near, far in ((x[k], y[k]), (y[k], x[k])):
                if not (dependent[k] or intervened[far]):
                    excluded[CONFOUNDED, near, far] |= not intervened[near]
                    for v in range(size):
                        if (v == near or linked[near, v]) and not inhibited[v]:
                            excluded[DIRECTED, v, far] = True
    return excluded
