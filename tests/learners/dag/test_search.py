from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from scipy.stats import dirichlet_multinomial, multinomial

from planner.learners.dag.families import Families, family_score
from planner.learners.dag.search import best_dag


def dependent_rows(rng, size, cells):
    weights = np.triu(rng.uniform(-1, 1, (size, size)) * (rng.random((size, size)) < 0.5), 1)
    rows = (rng.normal(size=(cells, size)) @ np.linalg.inv(np.eye(size) - weights))[:, rng.permutation(size)]
    return rows - rows.mean(axis=0)


def score(families, child, parents):
    return family_score(families, child, np.isin(np.arange(len(families.reading)), parents))


@pytest.mark.parametrize("parents", [[], [1], [1, 3], [1, 2, 3, 4, 5]])
@pytest.mark.parametrize("most_copies", [1, 3])
@pytest.mark.parametrize("imagined", [0.0, 2.0])
def test_discrete_scores_are_dirichlet_marginal_likelihoods(parents, most_copies, imagined):
    rng = np.random.default_rng(0)
    table, copies = rng.integers(3, size=(333, 6)), rng.integers(most_copies + 1, size=333)
    families = Families.discrete(table, np.arange(6), np.tile(copies, (6, 1)).astype(float), 1.5, imagined)
    rows, expected = table.repeat(copies, axis=0), -1.5 * len(parents)
    stratum = rows[:, parents] @ 3 ** np.arange(len(parents))
    prior = np.full(3, imagined / 3 ** (len(parents) + 1) if imagined else 1.0)
    for label in np.unique(stratum):
        counts = np.bincount(rows[stratum == label, 0], minlength=3)
        orderings = multinomial.logpmf(counts, counts.sum(), np.full(3, 1 / 3)) + counts.sum() * np.log(3)
        expected += dirichlet_multinomial.logpmf(counts, prior, counts.sum()) - orderings
    assert score(families, 0, parents) == pytest.approx(expected)


def test_gaussian_gains_are_those_of_least_squares():
    rows = dependent_rows(np.random.default_rng(1), 5, 200)
    families = Families.gaussian(rows, np.arange(5), np.ones((5, 200)), 2.0)
    left = np.linalg.lstsq(rows[:, [1, 3, 4]], rows[:, 0])[1][0] / np.sum(rows[:, 0] ** 2)
    assert score(families, 0, [1, 3, 4]) - score(families, 0, []) == pytest.approx(-100 * np.log(left) - 6)


@pytest.mark.parametrize("discrete", [False, True])
def test_the_search_nearly_always_finds_the_best_graph_that_is_allowed(discrete):
    rng, best_found = np.random.default_rng(2), 0
    for _ in range(20):
        rows, counted = dependent_rows(rng, 5, 500), np.ones((5, 500))
        if discrete:
            families = Families.discrete(np.digitize(rows, [-0.5, 0.5]), np.arange(5), counted, 1.0)
        else:
            families = Families.gaussian(rows, np.arange(5), counted, 3.0)
        allowed = (rng.random((5, 5)) < 0.9) & ~np.eye(5, dtype=bool)
        scores = {
            (child, frozenset(parents)): score(families, child, parents)
            for child in range(5)
            for size in range(5)
            for parents in combinations(np.flatnonzero(allowed[child]).tolist(), size)
        }
        optimum = max(
            sum(
                max(
                    value
                    for (c, parents), value in scores.items()
                    if c == child and parents <= set(order[:k])
                )
                for k, child in enumerate(order)
            )
            for order in permutations(range(5))
        )
        found = best_dag(families, allowed)
        assert not (found & ~allowed).any() and nx.is_directed_acyclic_graph(nx.DiGraph(found))
        best_found += sum(family_score(families, c, found[c]) for c in range(5)) > optimum - 1e-6
    assert best_found >= 18
