"""Each variable's table of counts, and its marginal likelihood.

A row of a table is a context (the reagents that set or shift the variable, and perhaps its batch) together
with the states that the variable sees its parents in. With a Dirichlet prior on each row, the marginal
likelihood has a closed form (Cooper and Herskovits, Machine Learning 9, 1992).

Sets of regimes and of variables are bit masks, since they serve as keys of caches.
"""

import math

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.compiled import compiled
from planner.models.discrete.cells import Cells, States
from planner.models.discrete.nuisances import OWN_STATE, Nuisances
from planner.models.discrete.readings import Readings
from planner.search.lineage import members_of

Parents = tuple[int, ...]
NATURAL = -1
_MOST_KEPT = 1000
MOST_ROWS = 4093
"""A prime. Larger tables, which no data could fill, share rows by hashing."""


class Tables:
    """Cells as the variables see them.

    `pins`, `contexts` and `clamped` are [variable, regime]. `seen` is the number of states that a variable's
    children can see it in.
    """

    def __init__(self, readings: Readings, cells: Cells, nuisances: Nuisances) -> None:
        self.readings, self.cells, self.nuisances = readings, cells, nuisances
        self.sizes = [len(shares) for shares in readings.shares]
        self.priors = [nuisances.row_prior(shares) for shares in readings.shares]
        self.everywhere = (1 << len(cells.regimes)) - 1
        shape = len(self.sizes), len(cells.regimes)
        self.pins, self.seen = np.full(shape, NATURAL), np.array(self.sizes)
        self.contexts, self.context_sizes = np.zeros(shape, dtype=np.int64), [1] * shape[0]
        self.clamped = np.zeros(shape, dtype=bool)
        self._apply_reagents()
        for j in nuisances.by_group:
            self._split(j, np.array([regime.group for regime in cells.regimes]), readings.groups)
        self._kept: dict[tuple[int, Parents, int], Floats] = {}
        self._listed: dict[int, Ints] = {}
        self._evidence: dict[tuple[int, Parents, int], float] = {}

    def _apply_reagents(self) -> None:
        pinning: dict[int, list[tuple[int, Bools]]] = {}
        for name, action in self.nuisances.actions.items():
            given = np.array([name in regime.reagents for regime in self.cells.regimes])
            for j, state in action.pins:
                pinning.setdefault(j, []).append((self._new_state(j) if state == OWN_STATE else state, given))
            for j in action.sets + action.shifts:
                self._split(j, given.astype(np.int64), 2)
                self.clamped[j] |= given & (j in action.sets)
        for j, pins in pinning.items():
            mixed = self._new_state(j) if len({state for state, _ in pins}) > 1 else NATURAL
            for state, given in pins:
                agreeing = (self.pins[j] == NATURAL) | (self.pins[j] == state)
                self.pins[j, given] = np.where(agreeing, state, mixed)[given]

    def _new_state(self, variable: int) -> int:
        self.seen[variable] += 1
        return int(self.seen[variable]) - 1

    def _split(self, variable: int, levels: Ints, count: int) -> None:
        self.contexts[variable] = (self.contexts[variable] * count + levels) % MOST_ROWS
        self.context_sizes[variable] = min(self.context_sizes[variable] * count, MOST_ROWS)

    def listed(self, regimes: int) -> Ints:
        if regimes not in self._listed:
            self._listed[regimes] = np.array(members_of(regimes), dtype=np.int64)
        return self._listed[regimes]

    def rows(self, child: int, parents: Parents, regimes: int) -> tuple[Ints, int]:
        """The row of the child's table for each cell of `regimes`, and the number of rows."""
        return self.numbered(parents, regimes, self.contexts[child], self.context_sizes[child], child)

    def numbered(
        self, parents: Parents, regimes: int, contexts: Ints, context_size: int, child: int
    ) -> tuple[Ints, int]:
        """The same for any contexts. The last parent varies fastest."""
        return _number(
            self.cells.values,
            self.cells.starts,
            self.listed(regimes),
            contexts,
            context_size,
            self.clamped[child],
            self.pins,
            self.seen,
            np.array(parents, dtype=np.int64),
        )

    def counts(self, child: int, parents: Parents, regimes: int) -> Floats:
        """[row, state of the child]"""
        rows, size = self.rows(child, parents, regimes)
        cells, counts = self.cells, np.zeros((size, self.sizes[child]))
        _tally(rows, cells.values[child], cells.weights, cells.starts, self.listed(regimes), counts)
        return counts

    def kept_counts(self, child: int, parents: Parents, regimes: int) -> Floats:
        """The same, remembered for tables that are needed again and again."""
        if (key := (child, parents, regimes)) not in self._kept:
            if len(self._kept) == _MOST_KEPT:
                self._kept.clear()
            self._kept[key] = self.counts(*key)
        return self._kept[key]

    def evidence(self, child: int, parents: Parents, regimes: int) -> float:
        key = child, parents, regimes
        if (evidence := self._evidence.get(key)) is None:
            evidence = log_evidence(self.counts(child, parents, regimes), self.priors[child])
            self._evidence[key] = evidence
        return evidence

    def posterior(self, child: int, parents: Parents, regimes: int) -> Floats:
        """The Dirichlet parameters of each row."""
        return self.kept_counts(child, parents, regimes) + self.priors[child]


def normalised(table: Floats) -> Floats:
    shares: Floats = table / table.sum(axis=-1, keepdims=True)
    return shares


@compiled
def log_evidence(counts: Floats, prior: Floats) -> float:
    """The log probability of the counted cells, if each row has the Dirichlet `prior`."""
    strength = evidence = 0.0
    for state in range(len(prior)):
        strength += prior[state]
        filled = 0
        for row in range(len(counts)):
            if counts[row, state] > 0:
                evidence += math.lgamma(prior[state] + counts[row, state])
                filled += 1
        evidence -= filled * math.lgamma(prior[state])
    empty = math.lgamma(strength)
    for row in range(len(counts)):
        total = 0.0
        for state in range(len(prior)):
            total += counts[row, state]
        if total > 0:
            evidence += empty - math.lgamma(strength + total)
    return evidence


@compiled
def _number(
    values: States,
    starts: Ints,
    regimes: Ints,
    contexts: Ints,
    context_size: int,
    clamped: Bools,
    pins: Ints,
    seen: Ints,
    parents: Ints,
) -> tuple[Ints, int]:
    size, end = context_size, 0
    for parent in parents:
        size = min(size, MOST_ROWS) * seen[parent]
    for regime in regimes:
        end += starts[regime + 1] - starts[regime]
    rows, end = np.empty(end, np.int64), 0
    for regime in regimes:
        first, last = starts[regime], starts[regime + 1]
        own, bound, end = rows[end : end + last - first], context_size, end + last - first
        for cell in range(len(own)):
            own[cell] = contexts[regime]
        for parent in parents:
            if bound > MOST_ROWS:
                for cell in range(len(own)):
                    own[cell] %= MOST_ROWS
            states, column = seen[parent], values[parent, first:last]
            bound = min(bound, MOST_ROWS) * states
            pinned = 0 if clamped[regime] else pins[parent, regime]
            for cell in range(len(own)):
                own[cell] = own[cell] * states + (column[cell] if pinned == NATURAL else pinned)
    return rows, size


@compiled
def _tally(rows: Ints, states: States, weights: Floats, starts: Ints, regimes: Ints, counts: Floats) -> None:
    position = 0
    for regime in regimes:
        first, last = starts[regime], starts[regime + 1]
        own, column, cells = rows[position:], states[first:last], weights[first:last]
        for cell in range(len(cells)):
            counts[np.uint64(own[cell]), column[cell]] += cells[cell]
        position += len(cells)
