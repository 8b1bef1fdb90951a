"""Choose one gene's terms with all other equations as they are, and say how sure that choice is."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from planner.arrays import Bools, Floats, Ints
from planner.models.screen.equations import DIRECT, EDGE, HIDDEN, KINDS, Equation
from planner.models.screen.observation import Observed
from planner.models.screen.priors import PRIORS
from planner.models.screen.regression import Rows, Terms, chosen, row_fits
from planner.models.screen.shortlist import Offers, offers
from planner.models.screen.sparsity import Sparsity, out_degrees
from planner.models.screen.system import FAINT, Gap, Mark, System
from planner.search.knowledge import Knowledge

_BESIDE, _INSTEAD = 6, 3
_HOPELESS = -12.0
_REQUIRED = 1000.0
_STEPS = 12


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
        required, forbidden, suspected = (np.pad(own, (0, size - named)) for own in tables)
        return cls(required, forbidden, suspected, named)


class Chooser:
    def __init__(self, system: System, sparsity: Sparsity, rules: Rules) -> None:
        self.system, self.sparsity, self.rules = system, sparsity, rules
        self._targets = out_degrees(system.equations)
        self._sources = _possible_sources(system.observed, rules.named)

    def mark(self) -> tuple[Mark, Ints]:
        return self.system.mark(), self._targets

    def undo(self, mark: tuple[Mark, Ints]) -> None:
        self.system.undo(mark[0])
        self._targets = mark[1]

    def choose(
        self, node: int, without: Collection[int] = (), taking: int | None = None, only_drop: bool = False
    ) -> Choice:
        """Refit the node's equation, barring the sources `without` and keeping an edge from `taking`."""
        gap, sparsity = Gap(self.system, node), self.sparsity
        old, others = gap.old, self._targets.copy()
        others[old.sources] -= 1
        source_costs, costs = self._costs(node, others)
        old_cost = self._cost(old, source_costs, costs)
        costs[:, list(without)] = np.inf
        kept = np.isfinite(costs[old.kinds, old.sources]) & (old.sources != taking)
        sources, kinds, slopes = old.sources[kept], old.kinds[kept], old.slopes[kept]
        if taking is not None and np.isfinite(costs[EDGE, taking]):
            sources, kinds, slopes = (
                np.append(sources, taking),
                np.append(kinds, EDGE),
                np.append(slopes, 0.0),
            )

        found = offers(gap, sources, kinds, slopes)
        degree = min(len(np.unique(sources)), len(sparsity.degree_costs) - 2)
        prices = costs + source_costs + np.diff(sparsity.degree_costs)[degree]
        listed = np.zeros(costs.shape, dtype=bool) if only_drop else _shortlist(found, prices, sources)
        if taking is not None:
            listed[:, taking] = False
        listed &= np.isfinite(costs)
        listed[kinds, sources] = False
        more_kinds, more_sources = np.nonzero(listed)
        held, sources, kinds = (
            np.arange(len(sources)),
            np.append(sources, more_sources),
            np.append(kinds, more_kinds),
        )

        inputs, discrepancies, echoes = gap.inputs(sources, kinds)
        inputs[np.abs(inputs) < FAINT] = 0
        moved = np.flatnonzero(inputs.any(axis=0) | (gap.rows.push != 0))
        rows = Rows(*(own[moved] for own in gap.rows))
        own_costs = costs[kinds, sources] - _REQUIRED * ((sources == taking) & (kinds == EDGE))
        terms = Terms(
            sources,
            np.ascontiguousarray(inputs[:, moved]),
            np.ascontiguousarray(discrepancies[:, moved]),
            echoes,
            np.array(PRIORS.slopes)[kinds],
            own_costs,
            source_costs[sources],
            sparsity.degree_costs,
        )
        bare = row_fits(rows, rows.push, rows.push_variance)[0]
        held, slopes, variances, changes, occam, offered = chosen(
            gap.cells(sources, kinds), rows, terms, bare, held, slopes, _STEPS
        )

        new = Equation(old.noise, sources[held], kinds[held], slopes, variances, -occam)
        gain = gap.fill(new) + old_cost - self._cost(new, source_costs, costs)
        others[new.sources] += 1
        self._targets = others
        chances, sizes, doubts = expit(found[0].gains - prices), found[0].slopes, found[0].variances
        chances[kinds, sources] = _chances(held, changes)
        sizes[kinds, sources], sizes[new.kinds, new.sources] = offered, slopes
        doubts[new.kinds, new.sources] = variances
        return Choice(gain, chances, sizes, doubts, gap.sharpness)

    def _costs(self, node: int, targets: Ints) -> tuple[Floats, Floats]:
        """Of each source, and of each term [kind, source]."""
        rules, source_costs = self.rules, self.sparsity.source_costs(targets)
        costs = np.where(self._sources, -np.log(self.sparsity.kinds)[:, None], np.inf)
        costs[np.ix_([EDGE, DIRECT], rules.forbidden[:, node])] = np.inf
        costs[EDGE, rules.required[:, node]] -= _REQUIRED
        costs[:, node] = np.inf
        if node >= rules.named or not self.system.observed.read[node]:
            costs[:] = np.inf
        return np.where(rules.suspected[:, node], np.minimum(source_costs, 1.0), source_costs), costs

    def _cost(self, equation: Equation, source_costs: Floats, costs: Floats) -> float:
        sources = np.unique(equation.sources)
        own = costs[equation.kinds, equation.sources].sum() + source_costs[sources].sum()
        return float(own + self.sparsity.degree_costs[len(sources)])


def _possible_sources(observed: Observed, named: int) -> Bools:
    """[kind, source]. A gene that is not read can be told only by its guides."""
    sources = np.zeros((KINDS, len(observed.read)), dtype=bool)
    sources[[EDGE, HIDDEN]], sources[DIRECT] = observed.read, np.diff(observed.aims.indptr) > 0
    sources[:, named:] = False
    return sources


def _shortlist(found: list[Offers], prices: Floats, held: Ints) -> Bools:
    """[kind, source]. A source that is held may take any kind."""
    listed = np.zeros(prices.shape, dtype=bool)
    listed[:, held] = True
    for number, own in enumerate(found):
        worth = own.gains - prices
        worth[:, held] = -np.inf
        best = worth.max(axis=0)
        most = min(_INSTEAD if number else _BESIDE, len(best) - 1)
        sources = np.argpartition(-best, most)[:most]
        listed[:, sources] |= worth[:, sources] > _HOPELESS
    return listed


def _chances(held: Ints, changes: Floats) -> Floats:
    """Each held term competes with those that could replace it, and any other may also stand beside them."""
    chances = expit(changes[-1, :-1])
    rivals = softmax(np.column_stack([changes[:-1], np.zeros(len(held))]), axis=1) if len(held) else None
    if rivals is not None:
        chances = 1 - (1 - chances) * (1 - rivals[:, :-2]).prod(axis=0)
        chances[held] = rivals[:, -1]
    return np.asarray(chances)
