"""Score tests for every edge and hidden cause at once, with the fitted equations held as they are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.compiled import compiled
from planner.learners.joint.continuous.algebra import cholesky, solve_lower
from planner.learners.joint.continuous.moments import Moments
from planner.learners.joint.continuous.newton import HIDDEN_PRIOR_VARIANCE, Loops
from planner.learners.joint.continuous.solver import Equation, districts_of
from planner.search.score import Pair

_NOMINAL_VARIANCE = 0.5


class Screened(NamedTuple):
    """[source, target]: the gain from toggling, and the edge's slope, fitted or not, with its error."""

    gains: Floats
    slopes: Floats
    errors: Floats


class _Family(NamedTuple):
    """Every column against the family's, and what the other parents leave of each source's columns."""

    products: Floats
    leftover: Floats


class Screen:
    def __init__(self, moments: Moments) -> None:
        self.moments, features = moments, moments.features
        widths = np.diff(features.starts)
        offsets = np.minimum(np.arange(widths.max()), widths[:, None] - 1)
        self._blocks: Ints = features.starts[:-1, None] + offsets
        self._families: dict[tuple[int, tuple[int, ...]], _Family] = {}
        self._latest: tuple[Sequence[Equation], Floats] = (), np.empty(0)
        self._own_products: dict[int, Floats] = {}
        self.counts: Floats = np.array(
            [sum(p.counts[0] for p in moments.patterns((j,))) for j in range(len(widths))], dtype=float
        )

    def edges(
        self, equations: Sequence[Equation], covariances: dict[Pair, float], loops: Loops, readout: Floats
    ) -> Screened:
        """`readout` turns each source's coefficients into one slope."""
        features, size = self.moments.features, len(equations)
        precision = np.array([1 / equation.variance for equation in equations])
        scores = self._residual_products(equations) * precision[:, None]
        for district in districts_of({j for pair in covariances for j in pair}, covariances):
            scores[list(district)] = self._district_scores(district, equations, covariances)
        present = np.zeros((size, size), dtype=bool)
        for j, equation in enumerate(equations):
            scores[j, equation.columns[:-1]] = equation.coefficients
            present[list(equation.parents), j] = True
        leftover = np.array([self._family(j, equation).leftover for j, equation in enumerate(equations)])
        results = np.zeros((3, size, size))
        _score_tests(
            scores, leftover, precision, present, features.starts, features.penalty, readout, loops, results
        )
        return Screened(*results)

    def hidden(self, equations: Sequence[Equation], covariances: dict[Pair, float]) -> Floats:
        weights = np.zeros((len(equations), len(self.moments.features.variable)))
        for j, equation in enumerate(equations):
            weights[j, equation.columns] = equation.residual_weights
        # Column b covers the wells in which b is not cut off, so the more often cut variable goes there.
        products = weights @ self._residual_products(equations).T / np.maximum(self.counts, 1)
        shared = np.where(self.counts < self.counts[:, None], products, products.T)
        signs = np.ones_like(shared)
        for (a, b), covariance in covariances.items():
            shared[a, b] = shared[b, a] = covariance
            signs[a, b] = signs[b, a] = -1
        variances = np.array([equation.variance for equation in equations])
        rows = np.minimum.outer(self.counts, self.counts)
        squared = np.minimum(shared**2 / np.outer(variances, variances), 0.999)
        return np.asarray(-0.5 * signs * (rows * np.log1p(-squared) + np.log1p(rows * HIDDEN_PRIOR_VARIANCE)))

    def _residual_products(self, equations: Sequence[Equation]) -> Floats:
        """[variable, column]: each column against each variable's residual."""
        if equations is not self._latest[0]:
            families = (self._family(j, equation).products for j, equation in enumerate(equations))
            rows = [p @ equation.residual_weights for p, equation in zip(families, equations, strict=True)]
            self._latest = equations, np.array(rows)
        return self._latest[1]

    def _district_scores(
        self, district: tuple[int, ...], equations: Sequence[Equation], covariances: dict[Pair, float]
    ) -> Floats:
        moments = self.moments
        own = [equations[j] for j in district]
        noise = np.diag([equation.variance for equation in own])
        for (a, b), covariance in covariances.items():
            if a in district:
                noise[district.index(a), district.index(b)] = noise[district.index(b), district.index(a)] = (
                    covariance
                )
        means = np.column_stack(
            [
                moments.adjusted_means(j, e.columns) @ e.residual_weights
                for j, e in zip(district, own, strict=True)
            ]
        )
        scores: Floats = np.zeros((len(district), len(moments.features.variable)))
        pulled = np.zeros_like(means)
        for pattern in moments.patterns(district):
            live = pattern.passed > 0
            precision = np.linalg.inv(np.where(np.outer(live, live), noise, np.eye(len(district))))
            within = np.array(
                [
                    (e.residual_weights * moments.scaling(pattern, np.array(a), e.columns))
                    @ pattern.scatter[e.columns]
                    for a, e in enumerate(own)
                ]
            )
            scores += (pattern.passed / pattern.noise)[:, None] * (precision @ within)
            pulled[pattern.wells] = means[pattern.wells] @ precision
        scores += [self._between(j, pulled[:, a, None])[:, 0] for a, j in enumerate(district)]
        return scores

    def _between(self, variable: int, means: Floats) -> Floats:
        """Every column's adjusted well means against `means`."""
        moments, baseline = self.moments, self.moments.baselines[variable]
        adjusted = (means - baseline.basis @ (baseline.basis.T @ means)) * baseline.root_weights[:, None]
        count = moments.features.count
        passed = adjusted * moments.exposure.passed[:, variable, None]
        return np.vstack([moments.means[:, :count].T @ passed, moments.means[:, count:].T @ adjusted])

    def _family(self, variable: int, equation: Equation) -> _Family:
        if (key := (variable, equation.parents)) in self._families:
            return self._families[key]
        moments, features, columns = self.moments, self.moments.features, equation.columns
        products = self._between(variable, moments.adjusted_means(variable, columns))
        for pattern in moments.patterns((variable,)):
            factors = moments.scaling(pattern, np.array(0), np.arange(len(products)))
            products += pattern.scatter[columns].T * factors[:, None] * factors[columns]
        leftover = self._own(variable).copy()
        if equation.parents:
            inputs = columns[:-1]
            ridge = _NOMINAL_VARIANCE * np.diag(features.penalty[inputs])
            inverse, cross = np.linalg.inv(products[inputs, :-1] + ridge), products[self._blocks, :-1]
            leftover -= cross @ inverse @ cross.transpose(0, 2, 1)
            start = 0
            for parent in equation.parents:
                width = features.starts[parent + 1] - features.starts[parent]
                own = slice(start, start := start + width)
                leftover[parent, :width, :width] = np.linalg.inv(inverse[own, own]) - ridge[own, own]
        self._families[key] = _Family(products, leftover)
        return self._families[key]

    def _own(self, variable: int) -> Floats:
        if variable not in self._own_products:
            moments, blocks = self.moments, self._blocks
            means = moments.adjusted_means(variable, np.arange(moments.features.count)).T[blocks]
            products = means @ means.transpose(0, 2, 1)
            for pattern in moments.patterns((variable,)):
                products += (
                    pattern.scatter[blocks[:, :, None], blocks[:, None, :]]
                    * (pattern.passed / pattern.noise) ** 2
                )
            self._own_products[variable] = products
        return self._own_products[variable]


@compiled
def _score_tests(
    scores: Floats,
    leftover: Floats,
    precision: Floats,
    present: Bools,
    starts: Ints,
    penalty: Floats,
    readout: Floats,
    loops: Loops,
    results: Floats,
) -> None:
    """`scores` holds the gradient for a missing edge's columns, and the coefficients for a present one's."""
    size, widest, sites = len(precision), leftover.shape[2], len(loops.weights)
    hessian, score, probe = np.empty((widest, widest)), np.empty(widest), np.empty(widest)
    once, twice = np.empty(sites), np.empty(sites)
    for j in range(size):
        for i in range(size):
            if i == j:
                continue
            first, width = starts[i], starts[i + 1] - starts[i]
            for u in range(width):
                score[u], probe[u] = scores[j, first + u], readout[first + u]
                for v in range(u + 1):
                    hessian[u, v] = leftover[j, i, u, v] * precision[j]
                hessian[u, u] += penalty[first + u]
            if loops.reach[j, i]:
                effect, passed = loops.effects[j, i], loops.passed[j]
                for s in range(sites):
                    once[s] = loops.weights[s] * effect[s] * passed[s]
                    twice[s] = once[s] * effect[s] * passed[s]
                for u in range(width):
                    slope, total = loops.slopes[first + u], 0.0
                    for s in range(sites):
                        total += once[s] * slope[s]
                    score[u] -= 0.0 if present[i, j] else total
                    for v in range(u + 1):
                        other, total = loops.slopes[first + v], 0.0
                        for s in range(sites):
                            total += twice[s] * slope[s] * other[s]
                        hessian[u, v] += total
            if not cholesky(hessian, width):
                results[2, i, j] = np.inf
                continue
            if present[i, j]:
                for u in range(width):
                    score[u] *= hessian[u, u]
                    for v in range(u + 1, width):
                        score[u] += hessian[v, u] * score[v]
            else:
                solve_lower(hessian, score, width)
            solve_lower(hessian, probe, width)
            gain = variance = 0.0
            for u in range(width):
                gain += 0.5 * score[u] ** 2 - np.log(hessian[u, u]) + 0.5 * np.log(penalty[first + u])
                results[1, i, j] += probe[u] * score[u]
                variance += probe[u] ** 2
            results[0, i, j], results[2, i, j] = -gain if present[i, j] else gain, np.sqrt(variance)
