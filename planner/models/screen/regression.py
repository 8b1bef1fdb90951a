"""One gene's equation as a small regression on cells and guides at once, and the choice of its terms.

The cells' part is the score of `search/equations`, on moments from which the gene's own equation was taken
out, so that it is exact although every reading is noisy. The guides' part has a row for each condition.
"""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints
from planner.compiled import compiled
from planner.models.screen.priors import PRIORS

MOST_TERMS = 12
_STRONGEST_LOOP = 0.9
_ROUNDS, _STEPS = 8, 12
_CONVERGED = 0.02
_LOOSE_SHARE, _LOOSENESS = PRIORS.loose_share, PRIORS.looseness
_ENTANGLED, _FAR_BEHIND = 0.25, -4.0


class Cells(NamedTuple):
    """Moments of the cells' best guesses at the levels, and the doubt left; the gene's own level is last.

    A term that does not act within cells has zeros. `echoes` say how far the gene moves each term's source.
    """

    moments: Floats
    doubts: Floats
    echoes: Floats
    number: float
    least_noise: float


class Rows(NamedTuple):
    """For each condition: the gene's level as `seen`, with its variance; and what its own guides add.

    With the chance `strays`, a guide moves the gene by a further amount of variance `stray_variance`.
    """

    seen: Floats
    noise: Floats
    push: Floats
    push_variance: Floats
    strays: Floats
    stray_variance: Floats


class Terms(NamedTuple):
    """`inputs` and the `discrepancies` (squared shares) of what they contribute are [term, condition].

    A source pays its `source_costs` once, whatever kinds of term it has. `degree_costs` is by the number
    of sources.
    """

    sources: Ints
    inputs: Floats
    discrepancies: Floats
    echoes: Floats
    spreads: Floats
    costs: Floats
    source_costs: Floats
    degree_costs: Floats


@compiled
def row_fit(
    miss: float, noise: float, variance: float, strays: float, far: float
) -> tuple[float, float, float]:
    """A row's log likelihood, the weight of its miss, and the same if it were surely no stray."""
    near, loose = noise + variance, noise + variance * _LOOSENESS**2
    usual = -0.5 * (np.log(near / noise) + miss * miss / near)
    if miss * miss < 2 * near:
        return usual, 1 / near, 1 / near
    loosely = np.log(_LOOSE_SHARE) - 0.5 * (np.log(loose / noise) + miss * miss / loose)
    stray = np.log(strays) - 0.5 * (np.log((near + far) / noise) + miss * miss / (near + far))
    peak = max(usual, loosely, stray)
    parts = (1 - _LOOSE_SHARE) * np.exp(usual - peak), np.exp(loosely - peak), np.exp(stray - peak)
    total = parts[0] + parts[1] + parts[2]
    return (
        peak + np.log(total),
        (parts[0] / near + parts[1] / loose + parts[2] / (near + far)) / total,
        1 / near,
    )


@compiled
def row_fits(rows: Rows, expected: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The log likelihood and the weight of every row."""
    scores, weights = np.empty(len(expected)), np.empty(len(expected))
    for r in range(len(expected)):
        scores[r], weights[r], _ = row_fit(
            rows.seen[r] - expected[r], rows.noise[r], variances[r], rows.strays[r], rows.stray_variance[r]
        )
    return scores, weights


@compiled
def _of_cells(cells: Cells, held: Ints, slopes: Floats, gradient: Floats, information: Floats) -> float:
    size, own = len(held), len(cells.echoes)
    across, doubted = np.empty(size), np.empty(size)
    squares, doubt, loop = cells.moments[own, own], cells.doubts[own, own], 1.0
    for a in range(size):
        across[a], doubted[a] = cells.moments[held[a], own], cells.doubts[held[a], own]
        for b in range(size):
            across[a] -= cells.moments[held[a], held[b]] * slopes[b]
            doubted[a] -= cells.doubts[held[a], held[b]] * slopes[b]
        squares -= slopes[a] * (cells.moments[held[a], own] + across[a])
        doubt -= slopes[a] * (cells.doubts[held[a], own] + doubted[a])
        loop -= slopes[a] * cells.echoes[held[a]]
    if abs(1 - loop) >= _STRONGEST_LOOP:
        return -np.inf
    variance = max(squares, doubt + cells.least_noise)
    weight = cells.number / variance
    for a in range(size):
        gradient[a] += weight * (across[a] + doubted[a] * (1 - squares / variance))
        gradient[a] -= cells.number * cells.echoes[held[a]] / loop
        for b in range(size):
            information[a, b] += weight * (cells.moments[held[a], held[b]] - across[a] * across[b] / variance)
    return float(cells.number * (np.log(loop) - 0.5 * (np.log(variance) + squares / variance)))


@compiled
def _of_rows(
    rows: Rows,
    terms: Terms,
    held: Ints,
    slopes: Floats,
    moved: Ints,
    trusting: bool,
    gradient: Floats,
    information: Floats,
) -> float:
    size, loop, score = len(held), 1.0, 0.0
    for a in range(size):
        loop -= slopes[a] * terms.echoes[held[a]]
    if abs(1 - loop) >= _STRONGEST_LOOP:
        return -np.inf
    leverage = np.empty(size)
    for r in moved:
        expected, variance = rows.push[r], rows.push_variance[r]
        for a in range(size):
            part = slopes[a] * terms.inputs[held[a], r]
            expected += part
            variance += part * part * terms.discrepancies[held[a], r]
        expected /= loop
        miss = rows.seen[r] - expected
        own, weight, full = row_fit(miss, rows.noise[r], variance, rows.strays[r], rows.stray_variance[r])
        score += own
        weight = full if trusting else weight
        for a in range(size):
            leverage[a] = (terms.inputs[held[a], r] + terms.echoes[held[a]] * expected) / loop
        for a in range(size):
            gradient[a] += weight * miss * leverage[a]
            for b in range(size):
                information[a, b] += weight * leverage[a] * leverage[b]
    return score


@compiled
def invert(matrix: Floats) -> float:
    """In place, by the sweep operator, which beats LAPACK at this size. Gives the log determinant."""
    size, log_determinant = len(matrix), 0.0
    for k in range(size):
        pivot = matrix[k, k]
        log_determinant += np.log(pivot)
        matrix[k, k] = 1.0
        for b in range(size):
            matrix[k, b] /= pivot
        for a in range(size):
            if a != k:
                factor, matrix[a, k] = matrix[a, k], 0.0
                for b in range(size):
                    matrix[a, b] -= factor * matrix[k, b]
    return log_determinant


@compiled
def fitted(
    cells: Cells, rows: Rows, terms: Terms, bare: Floats, held: Ints, start: Floats
) -> tuple[float, float, Floats, Floats]:
    """The log evidence of the terms `held`, the part of it that their slopes cost, the slopes and variances.

    `bare` has each row's log likelihood without any term, so that only the rows that they move are visited.
    """
    size, slopes = len(held), start.copy()
    moved, count, unmoved = np.empty(len(bare), dtype=np.int64), 0, 0.0
    for r in range(len(bare)):
        is_moved = rows.push[r] != 0
        for term in held:
            is_moved |= terms.inputs[term, r] != 0
        if is_moved:
            moved[count] = r
            count += 1
        else:
            unmoved += bare[r]
    gradient, information, step = np.empty(size), np.empty((size, size)), np.empty(size)
    best, variances, peak, score, log_determinant = np.zeros(size), np.ones(size), -np.inf, -np.inf, 0.0
    for turn in range(_ROUNDS):
        information[:], prior = 0, 0.0
        for a in range(size):
            information[a, a] = terms.spreads[held[a]] ** -2
            gradient[a] = -slopes[a] * information[a, a]
            prior += gradient[a] * slopes[a] / 2
        own = _of_cells(cells, held, slopes, gradient, information)
        own += _of_rows(rows, terms, held, slopes, moved[:count], turn == 0, gradient, information)
        if not own + prior > peak:
            if own + prior > peak - _CONVERGED:
                break
            slopes = (slopes + best) / 2
            continue
        peak, score, log_determinant, promise, longest = own + prior, own, invert(information), 0.0, 1.0
        for a in range(size):
            best[a], variances[a], step[a] = slopes[a], information[a, a], 0.0
            for b in range(size):
                step[a] += information[a, b] * gradient[b]
            promise += step[a] * gradient[a]
            longest = max(longest, abs(step[a]))
        if promise < _CONVERGED:
            break
        slopes += step / longest
    occam = -0.5 * log_determinant
    for a in range(size):
        spread = terms.spreads[held[a]]
        occam += np.log((best[a] ** 2 + variances[a]) / spread**3) - 0.5 * (best[a] / spread) ** 2
    total = score + unmoved + occam
    return total if np.isfinite(total) else -np.inf, occam, best, variances


@compiled
def _cost(terms: Terms, held: Ints) -> float:
    cost, sources = 0.0, 0
    for a in range(len(held)):
        cost += terms.costs[held[a]]
        is_first = True
        for b in range(a):
            is_first &= terms.sources[held[b]] != terms.sources[held[a]]
        if is_first:
            cost += terms.source_costs[held[a]]
            sources += 1
    return float(cost + terms.degree_costs[sources])


@compiled
def _next_to(held: Ints, slopes: Floats, dropped: int, added: int, terms: int) -> tuple[Ints, Floats]:
    """Without the term at the place `dropped` and with `added`; a number past the last stands for none."""
    size = len(held) - (dropped < len(held)) + (added < terms)
    trial, guess, place = np.full(size, added), np.zeros(size), 0
    for k in range(len(held)):
        if k != dropped:
            trial[place], guess[place] = held[k], slopes[k]
            place += 1
    return trial, guess


@compiled
def chosen(
    cells: Cells, rows: Rows, terms: Terms, bare: Floats, held: Ints, start: Floats
) -> tuple[Ints, Floats, Floats, Floats, float, Floats]:
    """The best terms near `held`, with their slopes and variances; how the neighbours do; and its cost.

    The neighbours' table is the change in log posterior [dropped, added], where the last place of each stands
    for none. Last comes the slope that each term would get.
    """
    count = len(terms.sources)
    value, occam, slopes, variances = fitted(cells, rows, terms, bare, held, start)
    value -= _cost(terms, held)
    changes, offers = np.empty((0, 0)), np.zeros(count)
    for step in range(_STEPS + 1):
        size, cost = len(held), _cost(terms, held)
        changes, peaks = np.full((size + 1, count + 1), -np.inf), np.full(count, -np.inf)
        fits, entangled = changes.copy(), np.ones((size + 1, count + 1), dtype=np.bool_)
        best = value, occam, slopes, variances, held
        for dropped in range(size, -1, -1):
            for added in range(count, -1, -1):
                if (added == count and dropped == size) or (held == added).any():
                    continue
                trial, guess = _next_to(held, slopes, dropped, added, count)
                if len(trial) > MOST_TERMS:
                    continue
                price = _cost(terms, trial)
                # Terms that leave each other's slopes alone gain and lose independently.
                apart = fits[dropped, count] + fits[size, added] - price + cost
                if not entangled[dropped, added] and (apart < _FAR_BEHIND or best[0] > value + apart + 1):
                    changes[dropped, added] = apart
                    continue
                own, own_occam, own_slopes, own_variances = fitted(cells, rows, terms, bare, trial, guess)
                own -= price
                if not own > -np.inf:
                    continue
                changes[dropped, added], fits[dropped, added] = own - value, own - value + price - cost
                if added < count and own > peaks[added]:
                    peaks[added], offers[added] = own, own_slopes[-1]
                for k in range(size if dropped == size else 0):
                    moved = abs(own_slopes[k] - slopes[k]) > _ENTANGLED * abs(slopes[k])
                    entangled[k, added] = moved or own_variances[k] > (1 + _ENTANGLED) * variances[k]
                if own > best[0] + 1e-3:
                    best = own, own_occam, own_slopes, own_variances, trial
        if best[0] == value or step == _STEPS:
            break
        value, occam, slopes, variances, held = best
    return held, slopes, variances, changes, occam, offers
