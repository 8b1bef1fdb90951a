"""A quick look at every gene as a further parent of one, so that only the promising few are fitted."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints
from planner.models.screen.equations import DIRECT
from planner.models.screen.priors import PRIORS
from planner.models.screen.system import Gap


class Offers(NamedTuple):
    """[kind, source]: the slope of each term if it were added, its variance, and the gain in log evidence."""

    slopes: Floats
    variances: Floats
    gains: Floats


def offers(gap: Gap, sources: Ints, kinds: Ints, slopes: Floats) -> list[Offers]:
    """Beside all these terms, and then in place of each."""
    system, rows, spreads = gap.system, gap.rows, np.array(PRIORS.slopes)[:, None]
    places = np.append(gap.node, np.unique(sources[kinds != DIRECT]))
    moments, squares = gap.moment_rows(places), gap.moment_diagonal()
    inputs, discrepancies, echoes = gap.inputs(sources, kinds)
    found = []
    for dropped in range(-1, len(sources)):
        kept = np.arange(len(sources)) != dropped
        own = np.isin(places, sources[kept & (kinds != DIRECT)])
        own[0] = True
        across, wanted = moments[own], gap.cell_echoes[places[own]]
        inverse = np.linalg.pinv(across[:, places[own]], hermitian=True)
        weights = inverse @ wanted
        fit = max(weights @ wanted, 1e-12)
        left = np.maximum(squares - (across * (inverse @ across)).sum(axis=0), 0)
        pull = weights @ across - gap.cell_echoes
        scale = system.cells * weights[0] / fit
        of_cells, in_cells = scale * pull, scale * weights[0] * (left + pull**2 / fit)

        held = slopes * kept
        expected = (held @ inputs + rows.push) / (1 - held @ echoes)
        variances = rows.push_variance + held**2 @ (inputs**2 * discrepancies)
        row_weights = 1 / (rows.noise + variances)
        misses = (rows.seen - expected) * row_weights
        known, strengths = system.known_levels, system.strengths
        gradients = np.array([of_cells + known @ misses, of_cells, strengths @ misses])
        information = np.array(
            [in_cells + system.known_squares @ row_weights, in_cells, system.strength_squares @ row_weights]
        )
        doubts = 1 / (information + spreads**-2)
        sizes = gradients * doubts
        gains = (sizes * gradients + np.log(doubts)) / 2 + np.log((sizes**2 + doubts) / spreads**3)
        found.append(Offers(sizes, doubts, gains))
    return found
