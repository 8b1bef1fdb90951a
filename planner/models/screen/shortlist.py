"""A quick look at every gene as a further parent of one, so that only the promising few are fitted."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.compiled import compiled
from planner.models.screen.equations import DIRECT, EDGE, HIDDEN, KINDS
from planner.models.screen.gap import Gap
from planner.models.screen.priors import PRIORS
from planner.models.screen.regression import invert

_BESIDE, _INSTEAD = 6, 3
_HOPELESS = -10.0


class Offers(NamedTuple):
    """[kind, source]: each term's slope if it were added, its variance, and the gain in log posterior."""

    slopes: Floats
    variances: Floats
    gains: Floats
    listed: Bools
    """The terms worth fitting, beside those held or in place of one."""


def offers(gap: Gap, sources: Ints, kinds: Ints, slopes: Floats, prices: Floats) -> Offers:
    system, rows = gap.system, gap.means.rows
    inputs, discrepancies, echoes = gap.means.inputs(sources, kinds)
    held = slopes * ~np.eye(len(sources) + 1, len(sources), k=-1, dtype=bool)
    weights = 1 / (rows.noise + rows.push_variance + held**2 @ (inputs**2 * discrepancies))
    misses = (rows.seen - (held @ inputs + rows.push) / (1 - held @ echoes)[:, None]) * weights
    places = np.append(gap.node, sources)
    return Offers(
        *_weighed(
            gap.cells.moment_rows(places),
            gap.cells.moment_diagonal(),
            gap.cells.echoes,
            system.cells,
            places,
            kinds,
            system.known_inputs @ misses.T,
            system.known_squares @ weights.T,
            np.array(PRIORS.slopes),
            prices,
        )
    )


@compiled
def _within_cells(
    moments: Floats, squares: Floats, echoes: Floats, places: Ints, cells: float
) -> tuple[Floats, Floats]:
    """The gradient and information of each further slope, with those of `places[1:]` refitted."""
    size = len(places)
    inverse = moments[:, places] + 1e-9 * np.eye(size)
    invert(inverse)
    weights = (inverse * echoes[places]).sum(axis=1)
    fit = max((weights * echoes[places]).sum(), 1e-12)
    pull, left = -echoes, squares.copy()
    for a in range(size):
        for source in range(len(pull)):
            pull[source] += weights[a] * moments[a, source]
        for b in range(size):
            for source in range(len(pull)):
                left[source] -= moments[a, source] * inverse[a, b] * moments[b, source]
    scale = cells * weights[0] / fit
    return scale * pull, scale * weights[0] * (np.maximum(left, 0) + pull**2 / fit)


@compiled
def _weighed(
    moments: Floats,
    squares: Floats,
    echoes: Floats,
    cells: float,
    places: Ints,
    kinds: Ints,
    of_rows: Floats,
    in_rows: Floats,
    spreads: Floats,
    prices: Floats,
) -> tuple[Floats, Floats, Floats, Bools]:
    """Each term in turn is left out, and last none. The rows' tables have edges above direct effects."""
    size = len(squares)
    slopes, variances, gains = np.empty((KINDS, size)), np.empty((KINDS, size)), np.empty((KINDS, size))
    listed, best = np.zeros((KINDS, size), dtype=np.bool_), np.empty(size)
    for dropped in range(len(kinds), -1, -1):
        kept = np.ones(len(places), dtype=np.bool_)
        for k in range(1, len(places)):
            kept[k] = (
                k != dropped and kinds[k - 1] != DIRECT and not (kept[:k] & (places[:k] == places[k])).any()
            )
        of_cells, in_cells = _within_cells(moments[kept], squares, echoes, places[kept], cells)
        for source in range(size):
            best[source] = -np.inf
            for kind in range(KINDS):
                gradient, information, row = 0.0, spreads[kind] ** -2, source + size * (kind == DIRECT)
                if kind != DIRECT:
                    gradient, information = of_cells[source], information + in_cells[source]
                if kind != HIDDEN:
                    gradient, information = (
                        gradient + of_rows[row, dropped],
                        information + in_rows[row, dropped],
                    )
                slope, variance = gradient / information, 1 / information
                occam = np.log(np.sqrt(variance) * (slope**2 + variance) / spreads[kind] ** 3)
                slopes[kind, source], variances[kind, source] = slope, variance
                gains[kind, source] = slope * gradient / 2 + occam - prices[kind, source]
                best[source] = max(best[source], gains[kind, source])
        for source in places:
            best[source] = -np.inf
        for _ in range(_INSTEAD if dropped else _BESIDE):
            source = int(best.argmax())
            for kind in range(KINDS):
                listed[kind, source] |= gains[kind, source] > max(_HOPELESS, best[source] + _HOPELESS)
            listed[EDGE, source] |= best[source] > _HOPELESS
            best[source] = -np.inf
    for source in places[1:]:
        listed[:, source] = True
    return slopes, variances, gains, listed
