"""The equations one at a time, with the levels taken as known: a score that costs microseconds.

With `v = (1, -slopes)` and `G` the moments of a node's level and inputs, the likelihood depends on that node
through `(a'v)^2 / v'Gv`, where `a'v` is its share of the loops' determinant. The most that this can be is
`a' inv(G) a`, so choosing the inputs is stepwise regression, loops or not.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats

_STRONGEST_LOOP = 0.9
_MOST_STEPS = 12


class Equation(NamedTuple):
    """A node's `inputs` with their `slopes`. `score` is its log posterior, less the loops' determinant."""

    inputs: tuple[int, ...]
    slopes: Floats
    score: float


@dataclass(frozen=True, eq=False)
class Moments:
    """`sums` is [node, term, term], for the terms: each source, then the node's own level.

    Each node's are weighted sums over its `rows`, out of `all_rows`. An edge's slope times its
    entry of `passing` is the average slope between the two levels.
    """

    sums: Floats
    rows: Floats
    all_rows: float
    passing: Floats

    def bare(self, node: int) -> Equation:
        return Equation((), np.empty(0), -self.rows[node] / 2 * math.log(self.sums[node, -1, -1]))

    def fitted(
        self, node: int, start: Collection[int], echoes: Floats, costs: Floats, stepwise: bool = True
    ) -> Equation | None:
        """The best equation near the inputs `start`, or None if it would close too strong a loop.

        `echoes` is how far a push on the node moves each node; `costs` is what each input must earn.
        """
        sums, rows, wanted = self.sums[node], self.rows.item(node), np.zeros(len(costs) + 1)
        wanted[: len(echoes)], wanted[-1] = echoes * self.passing[:, node] * (self.all_rows / rows), 1.0
        terms, squares = [len(costs), *start], sums.diagonal()[:-1]
        for step in range(_MOST_STEPS + 1):
            across = sums[terms]
            inverse = np.linalg.inv(across[:, terms])
            weights = inverse @ wanted[terms]
            fit = float(weights @ wanted[terms])
            if not stepwise or step == _MOST_STEPS:
                break
            across = across[:, :-1]
            left = squares - (across * (inverse @ across)).sum(axis=0)
            changes = (wanted[:-1] - weights @ across) ** 2 / np.maximum(left, 1e-9 * squares)
            changes[terms[1:]] = -np.minimum(weights**2 / inverse.diagonal(), 0.999999 * fit)[1:]
            bonuses = -costs
            bonuses[terms[1:]] *= -1
            gains = rows / 2 * np.log1p(changes / fit) + bonuses
            if gains[best := int(gains.argmax())] < 1e-6:
                break
            terms = [term for term in terms if term != best] if best in terms else [*terms, best]
        if abs(fit - weights[0]) >= _STRONGEST_LOOP * weights[0]:
            return None
        score = rows / 2 * math.log(weights[0] ** 2 / fit) - float(costs[terms[1:]].sum())
        return Equation(tuple(terms[1:]), -weights[1:] / weights[0], score)
