"""All equations together, kept so that any one can be taken out, refitted and put back in linear time."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from planner.arrays import Floats
from planner.models.screen.equations import EDGE, HIDDEN, Equation, slope_matrix, total_effects
from planner.models.screen.nuisances import ANY_SIZE, Nuisances, guide_strengths
from planner.models.screen.observation import Observed
from planner.models.screen.priors import PRIORS
from planner.models.screen.revised import Revised

_FAR, _CELLS_A_GENE = 5.0, 4
FAINT = 0.02
"""A level that no number of cells would tell from none."""


class Mark(NamedTuple):
    """A state to go back to."""

    counts: list[int]
    changes: int


class System:
    """`levels` is [node, condition]. Within cells, `doubts` is the covariance of the levels given the
    readings, and `moments` that of the best guesses at them. `precision` is that of a cell's readings, and
    `surprises` is that times what the levels miss of the conditions' means. The effects are [pushed, moved].
    """

    def __init__(
        self,
        observed: Observed,
        equations: Sequence[Equation],
        nuisances: Nuisances,
        levels: Floats,
        share_of_cells: float = 1.0,
    ) -> None:
        self.observed, self.nuisances, tallies = observed, nuisances, observed.tallies
        # With hardly more cells than genes, the covariance has directions in which nothing seems to vary.
        cells = tallies.freedom**2 / (tallies.freedom + _CELLS_A_GENE * len(equations))
        self.cells = share_of_cells * min(cells, PRIORS.most_cells) / nuisances.inflation
        self.worth = 1 / (1 / tallies.worth + nuisances.clone_share)
        chances = np.where(observed.lone, PRIORS.lone_off_target, PRIORS.off_target)
        self.strays = chances / len(equations)
        self.strengths, self.guide_doubts = guide_strengths(observed, equations)

        # While responses are unexplained, a free size would follow them and put the bystanders off.
        self.precision = nuisances.precision(observed, equations, ANY_SIZE if share_of_cells == 1 else 0.0)
        self.programmes = len(equations) + np.arange(nuisances.programmes.shape[1])
        """Within cells they are further nodes, so that a gene's loadings are fitted along with its slopes."""
        loadings, doubts, moments = _within_cells(observed, equations, nuisances)
        self.equations = [replace(own, loadings=loadings[:, j]) for j, own in enumerate(equations)]
        self.doubts, self.moments = Revised(doubts), Revised(moments)
        self.cell_effects = Revised(total_effects(equations, EDGE, HIDDEN))
        self.effects, self.levels = Revised(total_effects(equations, EDGE)), Revised(levels.copy())
        is_hub = np.count_nonzero(slope_matrix(equations, EDGE), axis=1) > 1
        variances = (PRIORS.bend * is_hub[:, None] * levels) ** 2 + 1e-8
        variances[observed.aims.nonzero()] = observed.knocks.unseen**2
        self.unseen_precisions: Floats = 1 / variances
        unseen = np.array([own.unseen for own in equations])
        # What is no longer allowed is let go, or its first refit would earn a node any amount.
        unseen *= np.abs(unseen) < _FAR * np.sqrt(variances)
        self.equations = [replace(own, unseen=row) for own, row in zip(self.equations, unseen, strict=True)]
        shown = levels - unseen
        self.responses = observed.responses(shown)
        self.surprises = Revised(self.precision @ (self.responses - shown))
        known = sparse.csr_array(levels * (np.abs(levels) > FAINT))
        self.known_inputs = sparse.vstack([known, self.strengths], format="csr")
        """Those of edges above those of direct effects, as at the start: good enough for a shortlist."""
        self.known_squares = self.known_inputs.power(2)
        self._matrices = (
            self.doubts,
            self.moments,
            self.cell_effects,
            self.effects,
            self.levels,
            self.surprises,
        )
        self._replaced: list[tuple[int, Equation]] = []

    def fitted_nuisances(self) -> Nuisances:
        """With the programmes as the equations now have them."""
        loadings = np.array([own.loadings for own in self.equations])
        return replace(self.nuisances, programmes=self.cell_effects.settle(wholly=True).T @ loadings)

    def for_reverse(self, a: int, b: int) -> float:
        """Roughly, the log evidence from `b`'s guides that its link with `a` is really an edge into `a`."""
        own = self.equations[b]
        spreads = self.observed.covariance[[a, b], [a, b]] - self.observed.counting[[a, b]]
        return self._borne_out(b, a, own.in_cells[own.sources == a].sum() * spreads[0] / spreads[1])

    def vouching(self, source: int, targets: Iterable[int]) -> float:
        """The log evidence for its edges into these targets, from the source's own guides alone."""
        equations = ((b, self.equations[b]) for b in targets)
        slopes = (
            (b, own.slopes[(own.sources == source) & (own.kinds != HIDDEN)].sum()) for b, own in equations
        )
        return sum(self._borne_out(source, target, slope) for target, slope in slopes)

    def _borne_out(self, source: int, target: int, slope: float) -> float:
        """The log evidence for that slope against none, from what the source's own guides did."""
        guides, own, knocks = (
            self.observed.guides_of(source),
            self.observed.entries_of(source),
            self.observed.knocks,
        )
        pushes, shown = self.equations[source].pushes, knocks.shown[own]
        # A fit can excuse a wrong edge by playing the guide down, but the transcript shows that it worked.
        played_down = np.abs(shown) > np.abs(pushes)
        expected = slope * np.where(played_down, shown, pushes)
        doubts = np.where(played_down, knocks.noise[own] / (shown**2 + 1e-9), self.guide_doubts[guides])
        seen = self.responses[target, guides]
        noise = self.observed.covariance[target, target] / self.worth[guides]
        wide = noise + expected**2 * (PRIORS.discrepancy**2 + doubts)
        return float((seen**2 / noise - (seen - expected) ** 2 / wide - np.log(wide / noise)).sum() / 2)

    def mark(self) -> Mark:
        return Mark([own.count for own in self._matrices], len(self._replaced))

    def undo(self, mark: Mark) -> None:
        for own, count in zip(self._matrices, mark.counts, strict=True):
            own.count = count
        while len(self._replaced) > mark.changes:
            node, self.equations[node] = self._replaced.pop()

    def settle(self) -> None:
        """Keep all that was put in; earlier marks are void."""
        self._replaced.clear()
        for own in self._matrices:
            own.settle()

    def put(self, node: int, equation: Equation) -> None:
        self._replaced.append((node, self.equations[node]))
        self.equations[node] = equation


def _within_cells(
    observed: Observed, equations: Sequence[Equation], nuisances: Nuisances
) -> tuple[Floats, Floats, Floats]:
    """The loadings [programme, node] that give the programmes as they are read; the doubts; the moments."""
    size, programmes = nuisances.programmes.shape
    rests, blur = np.eye(size + programmes), np.diag(observed.blur)
    rests[:size, :size] -= slope_matrix(equations, EDGE, HIDDEN)
    rests[size:, :size] = -nuisances.programmes.T @ rests[:size, :size]
    of_readings = np.linalg.inv(nuisances.without_programmes.reading_covariance(observed) + blur)
    precision = rests / np.append([own.noise for own in equations], np.ones(programmes)) @ rests.T
    precision[:size, :size] += of_readings
    doubts = np.linalg.inv(precision)
    guesses = doubts[:, :size] @ of_readings
    return -rests[size:, :size], doubts, guesses @ (observed.covariance + blur) @ guesses.T
