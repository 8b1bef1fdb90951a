"""The search: choose each gene's terms in turn, try larger changes, and estimate the nuisances in between."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from planner.arrays import Floats
from planner.models.screen.choosing import MOST_IF_NOT_HELD, Chooser, Rules
from planner.models.screen.equations import DIRECT, EDGE, HIDDEN, KINDS, Equation, slope_matrix
from planner.models.screen.nuisances import Nuisances
from planner.models.screen.observation import Observed
from planner.models.screen.priors import PRIORS
from planner.models.screen.rivals import Change, Rivals
from planner.models.screen.system import System
from planner.progress import track
from planner.search.score import Pair


class _Round(NamedTuple):
    """A choice of every gene's terms, with what is estimated before it and what is tried after."""

    share_of_cells: float
    refits: int = 0
    nuisances: bool = False
    turns: bool = False
    detours: bool = False


_ROUNDS = (
    _Round(0.005),
    _Round(0.02, refits=2, detours=True),
    _Round(0.1, refits=3, detours=True),
    _Round(0.4, refits=1, turns=True, detours=True),
    _Round(1.0, refits=3, nuisances=True, detours=True),
    _Round(1.0, nuisances=True, turns=True, detours=True),
    _Round(1.0, nuisances=True),
    _Round(1.0, nuisances=True, turns=True, detours=True),
    _Round(1.0, nuisances=True),
)
"""The guides lead at first, since genes that merely vary together would be hard to part later."""
_AFRESH = 3
"""So many refits start without programmes, so that hubs can take back what is theirs."""
_IMPROVEMENT = 0.1
_CLEAR_RESPONSE = 4.0
_CLOSE, _FAR = 12.0, 20.0


class Rival(NamedTuple):
    """A network that is worse by `margin`, with the edges that it lacks and those that it has instead."""

    margin: float
    lost: set[Pair]
    gained: set[Pair]


class Growth:
    """`chances`, `slopes` and `variances` are [kind, source, target], from each equation's last choice."""

    def __init__(self, observed: Observed, rules: Rules) -> None:
        self.observed, self.rules, size = observed, rules, len(observed.read)
        tables = np.zeros((3, size, KINDS, size), dtype=np.float32).transpose(0, 2, 3, 1)
        self.chances, self.slopes, self.variances = tables
        self.sharpness, self.rivals = np.zeros(size), list[Rival]()
        self.chooser = Chooser(_unlinked(observed), rules)
        self._hopeless: set[tuple[Change, frozenset[Pair]]] = set()

    @property
    def system(self) -> System:
        return self.chooser.system

    def run(self) -> Growth:
        order = _regulators_first(self.observed)
        for own in track(_ROUNDS, "Learning"):
            self._refresh(own)
            for node in order:
                _, *tables, self.sharpness[node] = self.chooser.choose(node)
                self.chances[..., node], self.slopes[..., node], self.variances[..., node] = tables
                self.system.settle()
            rivals = Rivals(self.chooser)
            rerouted = chain(rivals.depositions(), rivals.detours()) if own.detours else ()
            changes = chain(rerouted, rivals.turns() if own.turns else ())
            self._try(rivals, changes, taking=True, trusted=own.nuisances)
        self._try(
            rivals, chain(rivals.depositions(), rivals.detours(), rivals.turns()), taking=False, trusted=True
        )
        return self

    def support(self) -> tuple[Floats, Floats]:
        """[source, target]: the chance of each edge, and that of an edge either way."""
        edge = np.minimum(self.chances[EDGE].astype(float) + self.chances[DIRECT], 1)
        held = slope_matrix(self.system.equations, EDGE, DIRECT) != 0
        np.minimum(edge, MOST_IF_NOT_HELD, out=edge, where=~held)
        linked, kept = np.maximum(edge, edge.T), dict[Pair, float]()
        for margin, lost, gained in self.rivals:
            chance = float(expit(-max(margin, 0)))
            for pair in lost:
                kept[pair] = min(kept.get(pair, 1.0), 1 - chance)
            for pair in gained:
                edge[pair] = max(edge[pair], chance)
        for pair, share in kept.items():
            edge[pair] *= share
        return edge, np.maximum(np.maximum(edge, edge.T), np.minimum(linked, edge + edge.T))

    def _refresh(self, coming: _Round) -> None:
        """Slopes that the guides led are fitted to the cells, or what they miss would pass for programmes."""
        observed = self.observed
        for left in range(coming.refits, 0, -1):
            if left == _AFRESH:
                self._rebuild(self.system.equations, self.system.nuisances.without_programmes, 1.0)
            else:
                nuisances, equations = self.system.fitted_nuisances().with_bursts(
                    observed, self.system.equations
                )
                self._rebuild(equations, nuisances.with_programmes(observed, equations), 1.0)
            for node in range(len(self.sharpness)):
                self.chooser.refit(node)
                self.system.settle()
        nuisances, equations = self.system.fitted_nuisances(), self.system.equations
        if coming.nuisances:
            precision, surprises = self.system.precision, self.system.surprises.settle(wholly=True)
            nuisances = nuisances.with_clones(observed, precision, surprises)
            nuisances = nuisances.with_inflation(observed, nuisances.precision(observed, equations))
            nuisances, equations = nuisances.with_bursts(observed, equations)
        if coming.refits or coming.nuisances:
            nuisances = nuisances.with_programmes(observed, equations)
        self._rebuild(equations, nuisances, coming.share_of_cells)

    def _rebuild(self, equations: list[Equation], nuisances: Nuisances, share_of_cells: float) -> None:
        levels = self.system.levels.settle(wholly=True)
        del self.chooser
        self.chooser = Chooser(
            System(self.observed, equations, nuisances, levels, share_of_cells), self.rules
        )

    def _try(self, rivals: Rivals, changes: Iterable[Change], taking: bool, trusted: bool) -> None:
        chooser = self.chooser
        for change in changes:
            start, before = chooser.mark(), self._edges_into(change)
            if (change, before) in self._hopeless:
                continue
            gain, after = rivals.make(change), self._edges_into(change)
            chooser.undo(start)
            if gain < -_FAR and trusted:
                self._hopeless.add((change, before))
            if gain < -_CLOSE:
                continue
            gain -= max(rivals.improve(change), 0.0)
            before &= self._edges_into(change)
            after -= self._edges_into(change) - before
            chooser.undo(start)
            if taking and gain > _IMPROVEMENT:
                rivals.make(change)
                self.system.settle()
            elif not taking:
                self.rivals.append(Rival(-gain, set(before - after), set(after - before)))

    def _edges_into(self, change: Change) -> frozenset[Pair]:
        equations = self.system.equations
        return frozenset((a, b) for b in change.nodes for a, kind in equations[b].terms if kind != HIDDEN)


def _regulators_first(observed: Observed) -> list[int]:
    """By how many genes their guides move, so that a relay has its parents before its children choose."""
    scores = observed.plain_responses**2 * observed.tallies.worth / observed.covariance.diagonal()[:, None]
    scores[observed.aims.nonzero()] = 0
    reach = abs(observed.aims) @ (scores > _CLEAR_RESPONSE**2).sum(axis=0)
    return sorted(range(len(reach)), key=lambda node: (-reach[node], observed.counting[node]))


def _unlinked(observed: Observed) -> System:
    """No terms, and each guide moving its own target alone."""
    variances = np.maximum(observed.covariance.diagonal() - observed.counting, PRIORS.least_noise)
    knocks, levels, equations = observed.knocks, np.zeros(observed.aims.shape), []
    levels[observed.aims.nonzero()] = pushes = knocks.shown + knocks.unseen
    for node, variance in enumerate(variances.tolist()):
        own = observed.entries_of(node)
        unseen = np.zeros(levels.shape[1])
        unseen[observed.guides_of(node)] = knocks.unseen[own]
        equations.append(
            Equation(variance, pushes=pushes[own], push_variances=knocks.unseen[own] ** 2, unseen=unseen)
        )
    return System(observed, equations, Nuisances.first(len(equations)), levels)
