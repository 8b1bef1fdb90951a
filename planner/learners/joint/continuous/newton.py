"""The exact likelihood of some variables' equations, maximised by Newton's method.

With residuals e = x - f(x), a row has the density of e times |det(I - J)|, J being the Jacobian of f. The
determinant is 1 without loops. If the other variables' equations stay as they are, with total effects
M = (I - J)^-1, it changes by the factor det(M[S, S] - M[S, :] J'[:, S]) when the equations of S become J'.
So a move is scored in a matrix of the size of S, and a whole component by taking M = I.

Residuals are independent, except in a district: variables joined by hidden causes, which share a sparse
noise covariance. The parameter vector has one entry for each column, where the entry of a variable's own
reading holds its noise variance, then one covariance for each hidden pair.
"""

from typing import NamedTuple

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.compiled import compiled
from planner.learners.joint.continuous.algebra import cholesky, invert_sites, solve_lower, solve_upper

HIDDEN_PRIOR_VARIANCE = 0.16
_LEAST_VARIANCE = 1e-6
_LONGEST_STEP = 0.4
_CONVERGED = 0.01
_STEERING_SITES = 256


class Equations(NamedTuple):
    """`starts` divides the columns among the variables, and `spans` the variables among the districts."""

    variables: Ints
    starts: Ints
    spans: Ints
    pairs: Ints
    columns: Ints
    sources: Ints
    penalty: Floats
    grams: Floats
    counts: Floats


class Loops(NamedTuple):
    """`effects[a, b, site]` is M, `reach` marks its entries that are not zero; the rest is as in `Sites`."""

    effects: Floats
    reach: Bools
    weights: Floats
    slopes: Floats
    passed: Floats


@compiled
def _noise_terms(eq: Equations, d: int, x: Floats, values: Floats, gradient: Floats, hessian: Floats) -> bool:
    """Add one district's Gaussian terms. Only the lower triangle of the Hessian is kept."""
    first, k = eq.spans[d], eq.spans[d + 1] - eq.spans[d]
    low, high, width = eq.starts[first], eq.starts[first + k], len(eq.columns)
    owner, weights = np.empty(high - low, np.int64), np.empty(high - low)
    entries = np.empty((k + len(eq.pairs), 3), np.int64)
    for a in range(k):
        reading = eq.starts[first + a + 1] - 1
        for u in range(eq.starts[first + a], reading + 1):
            owner[u - low], weights[u - low] = a, 1.0 if u == reading else -x[u]
        entries[a, 0], entries[a, 1], entries[a, 2] = a, a, reading
    cross, squares, pulled = np.empty((high - low, k)), np.empty((k, k)), np.empty((high - low, k))
    for slot in range(eq.counts.shape[0]):
        counts, gram = eq.counts[slot, first : first + k], eq.grams[slot]
        rows, free = 0.0, k
        for a in range(k):
            rows = max(rows, counts[a])
        if rows == 0:
            continue
        for u in range(low, high):
            for b in range(k):
                total = 0.0
                for v in range(eq.starts[first + b], eq.starts[first + b + 1]):
                    total += gram[u, v] * weights[v - low]
                cross[u - low, b] = total
        squares.fill(0.0)
        for u in range(high - low):
            for b in range(k):
                squares[owner[u], b] += weights[u] * cross[u, b]
        if k == 1:
            x[high - 1] = max(squares[0, 0] / rows, _LEAST_VARIANCE)
        precision, filled, determinant = np.zeros((k, k, 1)), np.zeros((k, k), np.bool_), np.empty(1)
        for a in range(k):
            precision[a, a, 0] = x[entries[a, 2]] if counts[a] > 0 else 1.0
        for h in range(len(eq.pairs)):
            a, b = eq.pairs[h, 0] - first, eq.pairs[h, 1] - first
            if 0 <= a < k and counts[a] > 0 and counts[b] > 0:
                precision[a, b, 0] = precision[b, a, 0] = x[width + h]
                filled[a, b] = filled[b, a] = True
                entries[free, 0], entries[free, 1], entries[free, 2] = a, b, width + h
                free += 1
        if not invert_sites(precision, filled, determinant):
            return False
        omega = np.zeros((k, k))
        values[first] -= 0.5 * rows * np.log(determinant[0])
        for a in range(k):
            if counts[a] > 0:
                for b in range(k):
                    omega[a, b] = precision[a, b, 0]
                    values[first] -= 0.5 * omega[a, b] * squares[a, b]
        pulled.fill(0.0)
        for u in range(high - low):
            for a in range(k):
                for b in range(k):
                    pulled[u, a] += cross[u, b] * omega[b, a]
        for u in range(low, high):
            a = owner[u - low]
            if u == entries[a, 2]:
                continue
            gradient[u] += pulled[u - low, a]
            for v in range(low, u + 1):
                if v != entries[owner[v - low], 2]:
                    hessian[u, v] += omega[a, owner[v - low]] * gram[u, v]
            for e in range(free):
                i, j, at = entries[e, 0], entries[e, 1], entries[e, 2]
                term = pulled[u - low, i] * omega[j, a] + pulled[u - low, j] * omega[i, a]
                hessian[max(u, at), min(u, at)] += term * (0.5 if i == j else 1.0)
        for e in range(free):
            i, j, at = entries[e, 0], entries[e, 1], entries[e, 2]
            half, total = 0.5 if i == j else 1.0, -rows * omega[i, j]
            for a in range(k):
                for b in range(k):
                    total += omega[i, a] * squares[a, b] * omega[b, j]
            gradient[at] += half * total
            for f in range(e + 1):
                p, q, other = entries[f, 0], entries[f, 1], entries[f, 2]
                term = omega[i, p] * omega[j, q] + omega[i, q] * omega[j, p]
                hessian[max(at, other), min(at, other)] += rows * term * half * (0.5 if p == q else 1.0)
    return True


@compiled
def _loop_terms(eq: Equations, loops: Loops, x: Floats, gradient: Floats, hessian: Floats) -> float:
    """Add the derivatives of the weighted log-determinants, and return their sum."""
    k, sites = len(eq.variables), len(loops.weights)
    matrix, filled = np.zeros((k, k, sites)), np.zeros((k, k), np.bool_)
    live, owner, count = np.empty(len(eq.columns), np.int64), np.empty(len(eq.columns), np.int64), 0
    slopes = np.empty((len(eq.columns), sites))
    for b in range(k):
        for a in range(k):
            if loops.reach[eq.variables[a], eq.variables[b]]:
                filled[a, b] = True
                for s in range(sites):
                    matrix[a, b, s] = loops.effects[eq.variables[a], eq.variables[b], s]
        passed = loops.passed[eq.variables[b]]
        for u in range(eq.starts[b], eq.starts[b + 1] - 1):
            slope, own, reached = slopes[count], loops.slopes[eq.columns[u]], False
            for a in range(k):
                if loops.reach[eq.variables[a], eq.sources[u]]:
                    if not reached:
                        for s in range(sites):
                            slope[s] = own[s] * passed[s]
                    reached = filled[a, b] = True
                    entry, effect, weight = matrix[a, b], loops.effects[eq.variables[a], eq.sources[u]], x[u]
                    for s in range(sites):
                        entry[s] -= weight * slope[s] * effect[s]
            if reached:
                live[count], owner[count] = u, b
                count += 1
    determinants = np.empty(sites)
    if not invert_sites(matrix, filled, determinants):
        return -np.inf
    # The Hessian only steers, so it makes do with the first few sites, which are in random order.
    few, value, weight, steering = min(sites, _STEERING_SITES), 0.0, 0.0, 0.0
    for s in range(sites):
        value += loops.weights[s] * np.log(determinants[s])
        weight += loops.weights[s]
        steering += loops.weights[s] * (s < few)
    boost = weight / max(steering, 1e-12)

    # through[slot[u], a] is the new total effect of variable a on the source of column u.
    slot, distinct = np.empty(count, np.int64), 0
    for i in range(count):
        distinct += i == 0 or eq.sources[live[i]] != eq.sources[live[i - 1]] or owner[i] != owner[i - 1]
        slot[i] = distinct - 1
    through, firsts = np.zeros((distinct, k, sites)), np.full(distinct + 1, count)
    for i in range(count - 1, -1, -1):
        firsts[slot[i]] = i
    for e in range(distinct):
        source = eq.sources[live[firsts[e]]]
        for b in range(k):
            if loops.reach[eq.variables[b], source]:
                effect = loops.effects[eq.variables[b], source]
                for a in range(k):
                    if filled[a, b]:
                        entry, inverse = through[e, a], matrix[a, b]
                        for s in range(sites):
                            entry[s] += inverse[s] * effect[s]
    for e in range(distinct):
        back = through[e, owner[firsts[e]]]
        for i in range(firsts[e], firsts[e + 1]):
            total = 0.0
            for s in range(sites):
                total += loops.weights[s] * slopes[i, s] * back[s]
            gradient[live[i]] -= total
        for f in range(e + 1):
            there, back = through[e, owner[firsts[f]]], through[f, owner[firsts[e]]]
            for s in range(few):
                determinants[s] = boost * loops.weights[s] * there[s] * back[s]
            for i in range(firsts[e], firsts[e + 1]):
                for j in range(firsts[f], min(i + 1, firsts[f + 1])):
                    total = 0.0
                    for s in range(few):
                        total += determinants[s] * slopes[i, s] * slopes[j, s]
                    hessian[live[i], live[j]] += total
    return value


@compiled
def _evaluate(
    eq: Equations, loops: Loops, x: Floats, values: Floats, gradient: Floats, hessian: Floats, own: Floats
) -> float:
    """The penalised log-likelihood; `own` gets each variable's share of the Hessian without the loops."""
    values.fill(0.0)
    gradient.fill(0.0)
    hessian.fill(0.0)
    for d in range(len(eq.spans) - 1):
        if not _noise_terms(eq, d, x, values, gradient, hessian):
            return -np.inf
    total = 0.0
    for a in range(len(eq.variables)):
        for u in range(eq.starts[a], eq.starts[a + 1] - 1):
            values[a] -= 0.5 * eq.penalty[u] * x[u] ** 2
            gradient[u] -= eq.penalty[u] * x[u]
            hessian[u, u] += eq.penalty[u]
            for v in range(eq.starts[a], u + 1):
                own[u, v - eq.starts[a]] = hessian[u, v]
        total += values[a]
    for u in range(len(x)):
        hessian[u, u] += 1e-6
    return total + (_loop_terms(eq, loops, x, gradient, hessian) if len(loops.weights) else 0.0)


@compiled
def maximise(eq: Equations, loops: Loops, x: Floats, values: Floats, hessian: Floats, steps: int) -> float:
    """Move `x` towards the maximum in at most `steps`, and return the log evidence there.

    `values` gets each variable's share apart from the determinants. Parameters are charged by a Laplace
    approximation, equation by equation, so that the charge does not depend on which others were refitted.
    """
    size, width, widest = len(x), len(eq.columns), 1
    is_noise = np.ones(size, np.bool_)
    for a in range(len(eq.variables)):
        widest = max(widest, eq.starts[a + 1] - eq.starts[a])
        for u in range(eq.starts[a], eq.starts[a + 1] - 1):
            is_noise[u] = False
    gradient, step, start = np.empty(size), np.empty(size), np.empty(size)
    factor, own = np.empty((size, size)), np.empty((width, widest))
    value = -np.inf
    for _ in range(8):
        value = _evaluate(eq, loops, x, values, gradient, hessian, own)
        if value > -np.inf:
            break
        for u in range(size):
            if u >= width or not is_noise[u]:
                x[u] *= 0.5
    if not value > -np.inf:
        return -np.inf
    gain = np.inf
    for _ in range(steps):
        # Far from the maximum, Gauss-Newton (no coupling of slopes and noise) is the safer step.
        coupled, damping = gain < 100, 0.0
        for _ in range(30):
            for u in range(size):
                for v in range(u):
                    factor[u, v] = hessian[u, v] if coupled or is_noise[u] == is_noise[v] else 0.0
                factor[u, u] = hessian[u, u] + damping * abs(hessian[u, u])
            if cholesky(factor, size):
                break
            damping = max(4 * damping, 1e-3)
        gain = 0.0
        for u in range(size):
            step[u], start[u] = gradient[u], x[u]
        solve_lower(factor, step, size)
        for u in range(size):
            gain += 0.5 * step[u] ** 2
        if not gain > _CONVERGED:
            break
        solve_upper(factor, step, size)
        # A loop's likelihood has a second, unstable peak, on which a long step could land.
        length, before = 1.0, value
        for u in range(size if len(loops.weights) else 0):
            if not is_noise[u]:
                length = min(length, _LONGEST_STEP / max(abs(step[u]), 1e-12))
        while True:
            for u in range(size):
                x[u] = start[u] + length * step[u]
            value = _evaluate(eq, loops, x, values, gradient, hessian, own)
            if value >= before or length == 0:
                break
            length = 0.4 * length if length > 1e-3 else 0.0
        if length == 0:
            break
    for a in range(len(eq.variables)):
        first, count = eq.starts[a], eq.starts[a + 1] - 1 - eq.starts[a]
        cholesky(own[first:], count)
        for u in range(count):
            charge = np.log(own[first + u, u]) - 0.5 * np.log(eq.penalty[first + u])
            values[a] -= charge
            value -= charge
    for h in range(len(eq.pairs)):
        a, b, rows = eq.pairs[h, 0], eq.pairs[h, 1], 0.0
        for slot in range(eq.counts.shape[0]):
            rows += min(eq.counts[slot, a], eq.counts[slot, b])
        charge = 0.5 * np.log(1 + rows * HIDDEN_PRIOR_VARIANCE)
        values[a] -= charge
        value -= charge
    return value
