"""The facts that those with smaller conditioning sets leave open.

Separation in any graph obeys the rule of a partial correlation, r(x,y|L,k) ~ r(x,y|L) - r(x,k|L) r(y,k|L),
with no chance cancellation (it is a gaussoid; Lnenicka and Matus 2007). So if k is independent of x or of
y given L, adding k changes nothing; and if k depends on both while they are independent, adding k connects
them. A question is open only when, for every member k of its set, x, y and k all depend on each other given
the rest. By induction on the size of the set, a graph that fits the answers to the open questions fits
every fact, asked or not.
"""

from math import comb

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Bools, Ints
from planner.compiled import compiled
from planner.graphs.separation import Rows, Shorts
from planner.sat.facts import Evidence, Facts

Table = NDArray[np.uint8]
"""The answer for each set, x and y."""

_DEPENDENT, _LISTED = 1, 2


class Level:
    """The facts of one experiment whose sets have one size. `smaller` is the answered level below."""

    def __init__(self, cuts: Bools, experiment: int, measured: Bools, smaller: Level | None) -> None:
        self._cuts, self._experiment = cuts, experiment
        self._members = np.flatnonzero(measured)
        self.size: int = smaller.size + 1 if smaller else 0
        self._sets = _subsets(len(self._members), self.size)
        below = smaller._table if smaller else np.empty((0, 0, 0), np.uint8)
        self._table: Table
        self._table, self.alive = _carry_over(below, self._sets, _binomials(len(self._members), self.size))
        self._given = np.zeros((len(self._sets), len(measured)), bool)
        np.put_along_axis(self._given, self._members[self._sets], True, axis=1)
        self.questions = self._listed()

    def answer(self, dependent: Bools, news: Bools) -> Facts:
        """Take the answers, and return those that are `news` as facts.

        A new independence comes with everything that depends on either of its ends, which makes proofs short.
        """
        places = np.searchsorted(self._members, np.arange(self._given.shape[1]))
        _record(
            self._table,
            self._sets,
            self.questions.given,
            places,
            self.questions.x,
            self.questions.y,
            dependent,
            news,
        )
        return self._listed()

    def _listed(self) -> Facts:
        given, x, y, evidence = _take_listed(self._table, self._members)
        return Facts(
            self._cuts, self._given, np.full(len(x), self._experiment, np.int16), given, x, y, evidence
        )


def _subsets(count: int, size: int) -> Ints:
    """In colexicographic order, where the set a < b < c stands in row C(a,1) + C(b,2) + C(c,3)."""
    sets = np.empty((1, 0), np.int64)
    for place in range(size):
        lasts = np.arange(place, count - size + place + 1)
        heads = [comb(last, place) for last in lasts]
        sets = np.column_stack([np.concatenate([sets[:head] for head in heads]), np.repeat(lasts, heads)])
    return sets


def _binomials(count: int, size: int) -> Ints:
    return np.array([[comb(n, k) for k in range(size + 1)] for n in range(count)], np.int64)


@compiled
def _carry_over(smaller: Table, sets: Ints, binomials: Ints) -> tuple[Table, bool]:
    """What the answers for sets with one member fewer imply, and whether larger sets could be open.

    They could only if some variable here depends on each member of a set given the rest: every such set
    has a subset of one member fewer with the same property (drop the member that is farthest away).
    """
    count, size = len(binomials), sets.shape[1]
    table = np.zeros((len(sets), count, count), np.uint8)
    without = np.empty(size, np.int64)
    alive = False
    for row in range(len(sets)):
        inside = np.zeros(count, np.bool_)
        for k in range(size):
            inside[sets[row, k]] = True
            without[k] = 0
            for place in range(size):
                if place != k:
                    without[k] += binomials[sets[row, place], place + (place < k)]
        for x in range(count):
            if inside[x]:
                continue
            idle = 0
            while idle < size and smaller[without[idle], x, sets[row, idle]]:
                idle += 1
            if idle < size:
                source, target = smaller[without[idle], x], table[row, x]
                for y in range(count):
                    target[y] = source[y]
                continue
            alive = True
            for y in range(count):
                if inside[y] or y == x:
                    continue
                answer = _LISTED if x < y else _DEPENDENT
                for k in range(size):
                    before = smaller[without[k], x, y]
                    if not smaller[without[k], sets[row, k], y]:
                        answer = _DEPENDENT if before else 0
                        break
                    if not before:
                        answer = _DEPENDENT
                        break
                table[row, x, y] = answer
    return table, alive


@compiled
def _record(
    table: Table, sets: Ints, given: Rows, places: Ints, x: Shorts, y: Shorts, dependent: Bools, news: Bools
) -> None:
    for k in range(len(given)):
        a, b = places[x[k]], places[y[k]]
        table[given[k], a, b] = dependent[k] + _LISTED * news[k]
        table[given[k], b, a] = dependent[k]
    for k in range(len(given)):
        if news[k] and not dependent[k]:
            answers = table[given[k]]
            for other in range(len(answers)):
                if other not in sets[given[k]]:
                    for end in (places[x[k]], places[y[k]]):
                        if other != end and answers[min(end, other), max(end, other)]:
                            answers[min(end, other), max(end, other)] |= _LISTED


@compiled
def _take_listed(table: Table, members: Ints) -> tuple[Rows, Shorts, Shorts, Evidence]:
    total = 0
    for answer in table.ravel():
        total += int(answer >= _LISTED)
    given, evidence = np.empty(total, np.int32), np.empty(total, np.float32)
    x, y = np.empty(total, np.int16), np.empty(total, np.int16)
    k = 0
    for row in range(len(table)):
        for a in range(len(members)):
            answers = table[row, a]
            for b in range(a + 1, len(members)):
                if answers[b] & _LISTED:
                    answers[b] -= _LISTED
                    given[k], x[k], y[k] = row, members[a], members[b]
                    evidence[k] = np.inf if answers[b] else -np.inf
                    k += 1
    return given, x, y, evidence
