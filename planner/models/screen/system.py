"""All equations together, kept so that any one can be taken out, refitted and put back in linear time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from planner.arrays import Floats, Ints
from planner.models.screen.equations import DIRECT, EDGE, HIDDEN, Equation, slope_matrix, total_effects
from planner.models.screen.nuisances import Nuisances, guide_strengths
from planner.models.screen.observation import Observed
from planner.models.screen.priors import PRIORS
from planner.models.screen.regression import Cells, Rows, row_fits
from planner.models.screen.revised import Revised

FAINT = 0.02
"""A level that no number of cells would tell from none."""
_NEGLIGIBLE = 1e-4
_UNTARGETED_SPREAD = 0.5


class Mark(NamedTuple):
    """A state to go back to."""

    counts: list[int]
    changes: int


class System:
    """`levels` is [node, condition]. Within cells, `doubts` is the covariance of the levels given the
    readings, and `moments` that of the best guesses at them.
    """

    def __init__(
        self,
        observed: Observed,
        equations: Sequence[Equation],
        nuisances: Nuisances,
        levels: Floats,
        share_of_cells: float = 1.0,
    ) -> None:
        self.observed, self.equations, self.nuisances = observed, list(equations), nuisances
        tallies, noise = observed.tallies, np.array([own.noise for own in equations])
        self.cells = share_of_cells * tallies.freedom / nuisances.inflation
        self.worth = 1 / (1 / tallies.worth + nuisances.clone_share)
        chances = np.where(observed.lone, PRIORS.lone_off_target, PRIORS.off_target)
        self.strays = chances / len(equations)
        self.strengths, self.guide_doubts = guide_strengths(observed, equations)

        self.precision = nuisances.precision(observed, equations)
        size, programmes = nuisances.programmes.shape
        self.programmes = np.arange(size, size + programmes)
        """Within cells they are further nodes, so that a gene's loadings are fitted along with its slopes."""
        rests = np.eye(size + programmes)
        rests[:size, :size] -= slope_matrix(equations, EDGE, HIDDEN)
        rests[size:, :size] = -nuisances.programmes.T @ rests[:size, :size]
        self.equations = [replace(own, loadings=-rests[size:, j]) for j, own in enumerate(equations)]
        blur = np.diag(observed.blur)
        of_readings = np.linalg.inv(nuisances.without_programmes.reading_covariance(observed) + blur)
        doubts = rests / np.append(noise, np.ones(programmes)) @ rests.T
        doubts[:size, :size] += of_readings
        doubts = np.linalg.inv(doubts)
        guesses = doubts[:, :size] @ of_readings
        self.doubts, self.moments = (
            Revised(doubts),
            Revised(guesses @ (observed.covariance + blur) @ guesses.T),
        )
        self.cell_effects = Revised(total_effects(equations, EDGE, HIDDEN))
        self.effects, self.levels = Revised(total_effects(equations, EDGE)), Revised(levels.copy())
        shown = levels.copy()
        shown[observed.aims.nonzero()] -= np.concatenate([own.unseen for own in equations])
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
        own, spreads = (
            self.equations[b],
            self.observed.covariance[[a, b], [a, b]] - self.observed.counting[[a, b]],
        )
        return self.borne_out(b, a, own.in_cells[own.sources == a].sum() * spreads[0] / spreads[1])

    def borne_out(self, source: int, target: int, slope: float) -> float:
        """The log evidence for that slope against none, from what the source's own guides did."""
        guides, expected = self.observed.guides_of(source), self.equations[source].pushes * slope
        seen, noise = (
            self.responses[target, guides],
            self.observed.covariance[target, target] / self.worth[guides],
        )
        wide = noise + expected**2 * (PRIORS.discrepancy**2 + self.guide_doubts[guides])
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


class Gap:
    """The system without one node's equation: what the readings and all other equations say of its level."""

    def __init__(self, system: System, node: int) -> None:
        self.system, self.node, self.old = system, node, system.equations[node]
        places = np.concatenate([self.old.sources, system.programmes, [node]])
        weights = np.concatenate([-self.old.in_cells, -self.old.loadings, [1.0]])
        self._spread = system.doubts.mixed_rows(places, weights)
        free = self.old.noise - self._spread[places] @ weights
        self._gain = self._spread / free
        across = system.moments.mixed_rows(places, weights)
        squares = across[places] @ weights
        self._half = across + squares / 2 * self._gain

        self._of_programmes = self._whole_rows(system.programmes)
        self._on_programmes = np.linalg.inv(self._of_programmes[:, system.programmes]) @ self._of_programmes

        own = np.array([node])
        self._cell_reach, self._reach = system.cell_effects.rows(own)[0], system.effects.rows(own)[0]
        self.cell_echoes, self.echoes = (
            self._cell_reach / self._cell_reach[node],
            self._reach / self._reach[node],
        )
        self._old_in_cells = -system.cells * (
            np.log(abs(self._cell_reach[node])) + (np.log(self.old.noise**2 / free) + squares / free) / 2
        )

        moved = np.flatnonzero(np.abs(self.echoes) > _NEGLIGIBLE)
        self._pull = self.echoes[moved] @ system.precision[moved]
        self.sharpness = float(self._pull[moved] @ self.echoes[moved])
        """How much one cell tells of the node's level."""
        self.level = system.levels.rows(own)[0]
        seen = self.level + system.surprises.mixed_rows(moved, self.echoes[moved]) / self.sharpness
        noise, push = 1 / (self.sharpness * system.worth), np.zeros(len(seen))
        variances = np.where(system.observed.untargeted, _UNTARGETED_SPREAD**2, 0.0)
        self._own_rows = rows = system.observed.guides_of(node)
        knocks, entries = system.observed.knocks, system.observed.entries_of(node)
        push[rows], variances[rows] = knocks.usual[entries], variances[rows] + knocks.spread[entries] ** 2

        # Under its own guides, the part of the push that the node's reading lacks is integrated out.
        usual, worth = knocks.unseen[entries], system.worth[rows]
        self._unseen_precision = worth * system.precision[node, node] + usual**-2
        self._unseen_pull = (usual - self.old.unseen) / usual**2 - worth * system.surprises.rows(own)[0, rows]
        self._unseen_link = worth * self._pull[node]
        information = 1 / noise[rows] - self._unseen_link**2 / self._unseen_precision
        pull = (seen - self.level)[rows] / noise[
            rows
        ] + self._unseen_link * self._unseen_pull / self._unseen_precision
        seen[rows], noise[rows] = self.level[rows] + pull / information, 1 / information
        self.rows = Rows(
            seen, noise, push, variances, system.strays, np.full(len(seen), PRIORS.off_target_spread**2)
        )

    def _whole_rows(self, nodes: Ints) -> Floats:
        rows = self.system.moments.rows(nodes)
        return np.asarray(rows + self._gain[nodes, None] * self._half + self._half[nodes, None] * self._gain)

    def moment_rows(self, nodes: Ints) -> Floats:
        """These and the other moments are of what the programmes leave unexplained."""
        rows = self._whole_rows(nodes) - self._on_programmes[:, nodes].T @ self._of_programmes
        return np.ascontiguousarray(rows[:, : len(self.echoes)])

    def moment_diagonal(self) -> Floats:
        explained = np.einsum("ki,ki->i", self._on_programmes, self._of_programmes)
        return np.asarray(self.system.moments.diagonal() + 2 * self._gain * self._half - explained)[
            : len(self.echoes)
        ]

    def cells(self, sources: Ints, kinds: Ints) -> Cells:
        own, acting = np.append(sources, self.node), np.append(kinds != DIRECT, True)
        places = np.concatenate([own, self.system.programmes])
        mixing = np.concatenate([np.eye(len(own)), -self._on_programmes[:, own]]) * acting
        gain = self._gain[places, None]
        across = gain * self._half[places]
        return Cells(
            mixing.T @ (self.system.moments.block(places) + across + across.T) @ mixing,
            mixing.T @ (self.system.doubts.block(places) + gain * self._spread[places]) @ mixing,
            self.cell_echoes[sources] * acting[:-1],
            self.system.cells,
            PRIORS.least_noise,
        )

    def inputs(self, sources: Ints, kinds: Ints) -> tuple[Floats, Floats, Floats]:
        """For these terms, with the node held at 0: their inputs, their discrepancies and their echoes."""
        edges, direct = kinds == EDGE, kinds == DIRECT
        inputs, echoes = np.zeros((len(sources), len(self.level))), self.echoes[sources] * edges
        inputs[edges] = self.system.levels.rows(sources[edges]) - echoes[edges, None] * self.level
        inputs[direct] = dense_rows(self.system.strengths, sources[direct])
        return inputs, PRIORS.discrepancy**2 + edges[:, None] * self.system.guide_doubts, echoes

    def expected(self, sources: Ints, kinds: Ints, slopes: Floats) -> tuple[Floats, Floats, Floats]:
        """Each condition's level by these terms, the variance of that, and the sum of the inputs alone."""
        inputs, discrepancies, echoes = self.inputs(sources, kinds)
        sums = slopes @ inputs
        variances = self.rows.push_variance + slopes**2 @ (inputs**2 * discrepancies)
        return (sums + self.rows.push) / (1 - slopes @ echoes), variances, sums

    def fill(self, new: Equation, yielding: bool) -> float:
        """Put in an equation, with its best noise and levels, and give the change in log evidence.

        Its `penalty` so far is that of its slopes. Unless it is `yielding`, the levels keep to the equation.
        """
        system, rows, node = self.system, self.rows, self.node
        places, weights = np.append(new.sources, node), np.append(-new.in_cells, 1.0)
        loop = self.cell_echoes[places] @ weights
        loadings = (
            self._on_programmes[:, places] @ weights if system.observed.read[node] else self.old.loadings
        )
        places, weights = np.append(places, system.programmes), np.append(weights, -loadings)
        gain, half = self._gain[places] @ weights, self._half[places] @ weights
        spread = system.doubts.mixed_rows(places, weights) + gain * self._spread
        across = system.moments.mixed_rows(places, weights) + gain * self._half + half * self._gain
        squares, doubt = across[places] @ weights, spread[places] @ weights
        variance = max(squares, doubt + PRIORS.least_noise)
        if not system.observed.read[node]:
            variance = doubt + self.old.noise
        in_cells = system.cells * (np.log(abs(loop)) - (np.log(variance) + squares / variance) / 2)
        new_gain = -spread / variance
        new_half = across + squares / 2 * new_gain
        system.doubts.add(self._gain, self._spread)
        system.doubts.add(new_gain, spread)
        for first, second in ((self._gain, self._half), (new_gain, new_half)):
            system.moments.add(first, second)
            system.moments.add(second, first)
        both = np.append(new.sources, self.old.sources)
        for effects, reach, change in (
            (system.cell_effects, self._cell_reach, np.append(new.in_cells, -self.old.in_cells)),
            (system.effects, self._reach, np.append(new.in_means, -self.old.in_means)),
        ):
            moved = effects.mixed_columns(both, change)
            effects.add(moved / (1 - moved[node]), reach)

        expected, variances, sums = self.expected(new.sources, new.kinds, new.slopes)
        if not yielding:
            rows, variances = rows._replace(stray_variance=np.zeros_like(variances)), rows.push_variance
        scores, row_weights = row_fits(rows, expected, variances)
        misses = (rows.seen - expected) * row_weights * rows.noise
        level = rows.seen - misses
        system.levels.add(self.echoes, level - self.level)
        system.surprises.add(self._pull, self.level - level)

        own, loop = self._own_rows, 1 - new.in_means @ self.echoes[new.sources]
        lost = np.zeros(len(level))
        lost[own] = (
            self._unseen_pull + self._unseen_link * (level - self.level)[own]
        ) / self._unseen_precision
        system.surprises.add(system.precision[node], lost)
        taken = rows.push_variance[own] * row_weights[own]
        penalty = new.penalty - scores.sum() - (misses**2 / rows.noise).sum() / 2
        system.put(
            node,
            replace(
                new,
                noise=float(variance - doubt),
                penalty=float(penalty),
                pushes=level[own] * loop - sums[own],
                push_variances=rows.push_variance[own] * (1 - taken),
                loadings=loadings,
                unseen=self.old.unseen + lost[own],
            ),
        )
        in_means = (((rows.seen - self.level) ** 2 - misses**2) / rows.noise).sum() / 2
        in_means += (self._unseen_pull**2 / self._unseen_precision).sum() / 2
        return float(in_cells - self._old_in_cells + in_means - penalty + self.old.penalty)


def dense_rows(matrix: sparse.csr_array, rows: Ints) -> Floats:
    """SciPy's own indexing takes ten times as long for a few short rows."""
    dense = np.zeros((len(rows), matrix.shape[1]))
    for own, row in zip(dense, rows.tolist(), strict=True):
        entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
        own[matrix.indices[entries]] = matrix.data[entries]
    return dense
