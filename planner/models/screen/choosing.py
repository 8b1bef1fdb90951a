"""Choose one gene's terms with all other equations as they are, and say how sure that choice is."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from planner.arrays import Bools, Floats, Ints
from planner.models.screen.equations import DIRECT, EDGE, HIDDEN, KINDS, Equation
from planner.models.screen.gap import Gap
from planner.models.screen.priors import PRIORS
from planner.models.screen.regression import Cells, Rows, Terms, chosen, fitted, row_fits
from planner.models.screen.shortlist import offers
from planner.models.screen.sparsity import Sparsity, out_degrees
from planner.models.screen.system import FAINT, Mark, System
from planner.search.knowledge import Knowledge

_REQUIRED = 1000.0
_SUSPECTED = 1.0
MOST_IF_NOT_HELD = 0.5


class Choice(NamedTuple):
    """The change in log posterior. Then [kind, source]: each term's chance, slope and variance."""

    gain: float
    chances: Floats
    slopes: Floats
    variances: Floats
    sharpness: float


@dataclass(frozen=True, eq=False)
class Rules:
    """[source, target]: what the panel requires, forbids and suspects. `named` nodes may have edges."""

    required: Bools
    forbidden: Bools
    suspected: Bools
    named: int

    @classmethod
    def of(cls, knowledge: Knowledge, size: int) -> Rules:
        required, named = knowledge.start.adjacency(), len(knowledge.fixed)
        tables = required, knowledge.fixed & ~required, knowledge.log_odds > knowledge.sparse
        required, forbidden, suspected = (np.asfortranarray(np.pad(own, (0, size - named))) for own in tables)
        return cls(required, forbidden, suspected, named)


class _Prices(NamedTuple):
    """For the terms of one node: the `shares` and `costs` [kind, source] of kinds, and those of sources."""

    shares: Floats
    costs: Floats
    of_sources: Floats
    of_degrees: Floats

    def total(self, equation: Equation) -> float:
        sources = sorted(set(equation.sources.tolist()))
        own = self.costs[equation.kinds, equation.sources].sum() + self.of_sources[sources].sum()
        return float(own + self.of_degrees[len(sources)])


class Chooser:
    def __init__(self, system: System, rules: Rules) -> None:
        self.system, self.rules, self.sparsity = (
            system,
            rules,
            Sparsity.of(system.equations, system.for_reverse),
        )
        self._targets, observed = out_degrees(system.equations), system.observed
        # A gene that is not read can be told only by its guides.
        self._possible = np.zeros((KINDS, len(observed.read)), dtype=bool)
        self._possible[[EDGE, HIDDEN]], self._possible[DIRECT] = (
            observed.read,
            np.diff(observed.aims.indptr) > 0,
        )
        self._possible[:, rules.named :] = False

    def mark(self) -> tuple[Mark, Ints]:
        return self.system.mark(), self._targets

    def undo(self, mark: tuple[Mark, Ints]) -> None:
        self.system.undo(mark[0])
        self._targets = mark[1]

    def cut(self, node: int, sources: Sequence[int]) -> float:
        """Drop the terms of these sources, and leave what they explained for other equations to find."""
        gap = Gap(self.system, node)
        old = gap.old
        kept, evidence = (
            ~np.isin(old.sources, sources),
            old.kind_evidence[~np.isin(np.unique(old.sources), sources)],
        )
        new = Equation(
            old.noise, old.sources[kept], old.kinds[kept], old.slopes[kept], old.variances[kept], evidence
        )
        return self._fill(gap, new, self._prices(node), yielding=False)

    def refit(self, node: int) -> float:
        """Fit the node's slopes again. Gives the change in log posterior."""
        gap, prices = Gap(self.system, node), self._prices(node)
        old = gap.old
        problem = _problem(gap, old.sources, old.kinds, prices)
        _, occam, slopes, variances = fitted(*problem, np.arange(len(old.sources)), old.slopes)
        return self._fill(gap, replace(old, slopes=slopes, variances=variances, penalty=-occam), prices)

    def choose(self, node: int, without: Collection[int] = (), taking: int | None = None) -> Choice:
        """Choose the node's terms afresh, barring the sources `without` and keeping an edge from `taking`."""
        gap, prices = Gap(self.system, node), self._prices(node)
        old, costs = gap.old, prices.costs.copy()
        costs[:, list(without)] = np.inf
        kept = np.isfinite(costs[old.kinds, old.sources]) & (old.sources != taking)
        sources, kinds, slopes = old.sources[kept], old.kinds[kept], old.slopes[kept]
        if taking is not None:
            costs[EDGE, taking] -= _REQUIRED

        degree = min(len(set(sources.tolist())), len(prices.of_degrees) - 2)
        one_more = prices.of_degrees[degree + 1] - prices.of_degrees[degree]
        found = offers(gap, sources, kinds, slopes, costs + prices.of_sources + one_more)
        listed = found.listed & np.isfinite(costs)
        listed[kinds, sources] = False
        more_kinds, more_sources = np.nonzero(listed)
        held = np.arange(len(sources))
        sources, kinds = np.concatenate([sources, more_sources]), np.concatenate([kinds, more_kinds])
        problem = _problem(gap, sources, kinds, prices._replace(costs=costs))
        held, slopes, variances, changes, occam, offered = chosen(*problem, held, slopes)

        chances, sizes, doubts = expit(found.gains), found.slopes, found.variances
        chances[kinds, sources], sizes[kinds, sources] = _chances(held, changes), offered
        sources, kinds = sources[held], kinds[held]
        # A term that was not taken is no claim, even if the search ran out of steps or of room for it.
        own, chances = chances[kinds, sources], np.minimum(chances, MOST_IF_NOT_HELD)
        chances[kinds, sources] = own
        sizes[kinds, sources], doubts[kinds, sources] = slopes, variances
        linked = np.unique(sources)
        evidence = (chances[:, linked] / prices.shares[:, linked]).T + 1e-12
        gain = self._fill(
            gap, Equation(old.noise, sources, kinds, slopes, variances, evidence, -occam), prices
        )
        return Choice(gain, chances, sizes, doubts, gap.means.sharpness)

    def _fill(self, gap: Gap, new: Equation, prices: _Prices, yielding: bool = True) -> float:
        self._targets = self._targets.copy()
        self._targets[gap.old.sources] -= 1
        self._targets[new.sources] += 1
        return gap.fill(new, yielding) + prices.total(gap.old) - prices.total(new)

    def _prices(self, node: int) -> _Prices:
        rules, shares, others = self.rules, self.sparsity.kind_shares(node), self._targets.copy()
        others[self.system.equations[node].sources] -= 1
        costs = np.where(self._possible, -np.log(shares), np.inf)
        costs[EDGE, rules.required[:, node]] -= _REQUIRED
        costs[EDGE, rules.forbidden[:, node]] = costs[DIRECT, rules.forbidden[:, node]] = np.inf
        costs[:, node] = np.inf
        if node >= rules.named or not self.system.observed.read[node]:
            costs[:] = np.inf
        of_sources = self.sparsity.source_costs(others)
        of_sources = np.where(rules.suspected[:, node], np.minimum(of_sources, _SUSPECTED), of_sources)
        return _Prices(shares, costs, of_sources, self.sparsity.degree_costs)


def _problem(gap: Gap, sources: Ints, kinds: Ints, prices: _Prices) -> tuple[Cells, Rows, Terms, Floats]:
    """The regression on these terms, with only the conditions that any of them moves."""
    inputs, discrepancies, echoes = gap.means.inputs(sources, kinds)
    inputs *= np.abs(inputs) >= FAINT
    moved = np.flatnonzero(inputs.any(axis=0) | (gap.means.rows.push != 0))
    rows = Rows(*(own[moved] for own in gap.means.rows))
    terms = Terms(
        sources,
        inputs.take(moved, axis=1),
        discrepancies.take(moved, axis=1),
        echoes,
        np.array(PRIORS.slopes)[kinds],
        prices.costs[kinds, sources],
        prices.of_sources[sources],
        prices.of_degrees,
    )
    return gap.cells.regression(sources, kinds), rows, terms, row_fits(rows, rows.push, rows.push_variance)[0]


def _chances(held: Ints, changes: Floats) -> Floats:
    """Each held term competes with those that could replace it, and any other may also stand beside them."""
    chances = expit(changes[-1, :-1])
    if len(held):
        rivals = softmax(np.column_stack([changes[:-1], np.zeros(len(held))]), axis=1)
        chances = chances + (1 - chances) * np.minimum(rivals[:, :-2].sum(axis=0), 1)
        chances[held] = rivals[:, -1]
    return np.asarray(chances)
