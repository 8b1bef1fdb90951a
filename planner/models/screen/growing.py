"""The search: choose each gene's terms in turn, turn links round, and estimate the nuisances in between."""

from itertools import pairwise, starmap

import numpy as np
from scipy.special import expit

from planner.arrays import Floats
from planner.models.screen.choosing import Choice, Chooser, Rules
from planner.models.screen.equations import DIRECT, EDGE, HIDDEN, KINDS, Equation
from planner.models.screen.nuisances import Nuisances
from planner.models.screen.observation import Observed
from planner.models.screen.priors import PRIORS
from planner.models.screen.sparsity import Sparsity, kind_shares
from planner.models.screen.system import FAINT, Gap, System
from planner.progress import track

SHARES = (0.02, 0.1, 0.4, 1, 1, 1, 1)
TURNS = (2, 3, 5)
_IMPROVEMENT = 0.1


class Growth:
    """`chances`, `slopes` and `variances` are [kind, source, target], from each equation's last choice."""

    def __init__(self, observed: Observed, rules: Rules) -> None:
        self.observed, self.rules, size = observed, rules, len(observed.read)
        self.chances, self.slopes, self.variances = np.zeros((3, KINDS, size, size), dtype=np.float32)
        self.sharpness = np.zeros(size)
        self.turns: dict[
            tuple[int, int], tuple[float, frozenset[tuple[int, int]], frozenset[tuple[int, int]]]
        ] = {}
        self.system = _unlinked(observed)
        self.chooser = Chooser(self.system, Sparsity.of(self.system.equations, np.array(PRIORS.kinds)), rules)

    def run(self) -> Growth:
        for number, share in enumerate(track(SHARES, "Learning")):
            self._refresh(share, settled=number > 0 and SHARES[number - 1] == 1)
            self._sweep()
            if number in TURNS:
                self._turn_links(True)
        self._turn_links(False)
        return self

    def support(self) -> tuple[Floats, Floats]:
        """[source, target]: the chance of each edge, and that of an edge either way."""
        edge = np.minimum(self.chances[EDGE].astype(float) + self.chances[DIRECT], 1)
        linked = np.maximum(edge, edge.T)
        for (a, b), (margin, lost, gained) in self.turns.items():
            chance = float(expit(-max(margin, -1)))
            if (a, b) in lost:
                edge[a, b] *= 1 - chance
            for pair in gained:
                edge[pair] = max(edge[pair], chance)
        return edge, np.maximum(np.maximum(edge, edge.T), np.minimum(linked, edge + edge.T))

    def _refresh(self, share: float, settled: bool) -> None:
        system, observed = self.system, self.observed
        equations, nuisances = system.equations, system.nuisances.with_knocks(observed, system.equations)
        levels = system.levels.settle(wholly=True)
        if settled:
            system = System(observed, equations, nuisances, levels)
            nuisances = nuisances.with_misfit(observed, system.precision, system.surprises.base)
            nuisances, equations = nuisances.with_bursts(observed, equations, system.precision)
            nuisances = nuisances.with_programmes(observed, equations)
        self.system = System(observed, equations, nuisances, levels, share)
        linked = self.chances.sum(axis=0) > 0.5
        kinds = kind_shares(self.chances[:, linked].T.astype(float), self.chooser.sparsity.kinds)
        self.chooser = Chooser(self.system, Sparsity.of(equations, kinds), self.rules)

    def _sweep(self) -> None:
        for node in self._order():
            self._keep(node, self.chooser.choose(node))
            self.system.settle()

    def _order(self) -> list[int]:
        return sorted(range(len(self.sharpness)), key=self.observed.counting.item)

    def _keep(self, node: int, choice: Choice) -> None:
        self.chances[..., node], self.slopes[..., node] = choice.chances, choice.slopes
        self.variances[..., node], self.sharpness[node] = choice.variances, choice.sharpness

    def _turn_links(self, taking: bool) -> None:
        chooser, equations = self.chooser, self.system.equations
        self.turns = {}
        for b in self._order():
            for a in np.unique(equations[b].sources).tolist():
                if a not in equations[b].sources or not self.observed.read[a]:
                    continue
                start = chooser.mark()
                before = {(s, j) for j in (a, b) for s, k in equations[j].terms if k != HIDDEN}
                stay = chooser.choose(a, only_drop=True).gain + chooser.choose(b, only_drop=True).gain
                chooser.undo(start)
                below = set(np.flatnonzero(np.abs(Gap(self.system, a).cell_echoes) > FAINT).tolist()) - {
                    *equations[b].sources.tolist()
                }
                gain = chooser.choose(b, without={a, *below}).gain
                gain += (first := chooser.choose(a, taking=b)).gain
                gain += (second := chooser.choose(b, without={a})).gain
                gain += (first := chooser.choose(a)).gain
                after = {(s, j) for j in (a, b) for s, k in equations[j].terms if k != HIDDEN}
                if taking and gain > stay + _IMPROVEMENT:
                    self._keep(a, first)
                    self._keep(b, second)
                    self.system.settle()
                else:
                    self.turns[a, b] = stay - gain, frozenset(before - after), frozenset(after - before)
                    chooser.undo(start)


def _unlinked(observed: Observed) -> System:
    """No terms, and each guide moving its own target as far as it was seen to."""
    variances, aims = (
        np.maximum(observed.covariance.diagonal() - observed.counting, PRIORS.least_noise),
        observed.aims,
    )
    nodes, rows = aims.nonzero()
    noise = observed.covariance.diagonal()[nodes] / observed.tallies.worth[rows]
    usual, trust = (
        observed.shifts.toarray()[nodes, rows] * PRIORS.knock,
        1 / (1 + noise / PRIORS.knock_spread**2),
    )
    levels = np.zeros(aims.shape)
    levels[nodes, rows] = pushes = usual + trust * (observed.responses()[nodes, rows] - usual)
    equations = [
        Equation(variances.item(node), pushes=pushes[own], push_variances=(trust * noise)[own])
        for node, own in enumerate(starmap(slice, pairwise(aims.indptr)))
    ]
    return System(observed, equations, Nuisances.first(len(equations)), levels)
