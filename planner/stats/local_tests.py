"""Choose the independence tests that can still matter, when any of them may be wrong.

As in the PC algorithm (Spirtes, Glymour and Scheines 2000), a pair is tested with ever larger sets of its
neighbours until one separates it. Then each neighbour that a separated pair shares is added to that set or
taken from it, which tells a collider from a mediator. Tests far from the remaining links are not run: the
dependences behind them are too faint to trust.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from planner.arrays import Bools, Ints
from planner.stats.independence import NOBODY, Associations, Tester

MAX_GIVEN = 3
_MOST_NEIGHBOURS = 8

Question = tuple[int, int, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class LocalTests:
    """`linked` marks the pairs that no test separated."""

    questions: Ints
    found: Associations
    linked: Bools


def local_tests(tester: Tester, candidates: Bools, floor: float) -> LocalTests:
    """Tests of the `candidates`, a symmetric matrix of pairs."""
    weakest = np.where(candidates, np.inf, 0.0)
    separators: dict[tuple[int, int], tuple[int, ...]] = {}
    asked: list[Question] = []
    answers: list[Associations] = []

    def run(questions: set[Question]) -> list[tuple[float, Question]]:
        fresh = sorted(questions.difference(asked))
        asked.extend(fresh)
        answers.append(tester(_as_rows(fresh)))
        return list(zip(answers[-1].evidence(floor).tolist(), fresh, strict=True))

    for size in range(MAX_GIVEN + 1):
        # A hub would have too many sets, so only its firmest neighbours are tried.
        firmest = np.argsort(-weakest, axis=1, kind="stable")[:, :_MOST_NEIGHBOURS]
        neighbours = [sorted(row[weakest[x, row] > 0].tolist()) for x, row in enumerate(firmest)]
        questions = {
            (min(x, y), max(x, y), given)
            for x, y in np.argwhere(weakest > 0).tolist()
            for given in combinations([v for v in neighbours[x] if v != y], size)
        }
        for evidence, (x, y, given) in run(questions):
            if evidence < weakest[x, y] and (evidence or not given):
                weakest[x, y] = weakest[y, x] = evidence
                if evidence < 0:
                    separators[x, y] = given
    linked = weakest > 0
    run(
        {
            (x, y, toggled)
            for (x, y), given in separators.items()
            for shared in np.flatnonzero(linked[x] & linked[y]).tolist()
            if len(toggled := tuple(sorted({*given} ^ {shared}))) <= MAX_GIVEN
        }
    )
    return LocalTests(_as_rows(asked), Associations.join(answers), linked)


def _as_rows(questions: list[Question]) -> Ints:
    rows = [(x, y, *given, *[NOBODY] * (MAX_GIVEN - len(given))) for x, y, given in questions]
    return np.array(rows, np.int64).reshape(-1, 2 + MAX_GIVEN)
