"""One equation taken out of the system, and another put in.

Without its equation a node's level is free, and the readings and all other equations say what it was in each
cell and condition. Its equation is then an ordinary regression, and both steps are changes of rank one.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from planner.arrays import Floats, Ints
from planner.models.screen.equations import DIRECT, EDGE, Equation
from planner.models.screen.priors import PRIORS
from planner.models.screen.regression import Cells, Rows, row_fits
from planner.models.screen.revised import Revised
from planner.models.screen.system import System

_NEGLIGIBLE = 1e-4


class Gap:
    def __init__(self, system: System, node: int) -> None:
        self.system, self.node, self.old = system, node, system.equations[node]
        self.cells, self.means = CellGap(system, node), MeanGap(system, node)

    def fill(self, new: Equation, yielding: bool = True) -> float:
        """Put in an equation, with its best noise and levels, and give the change in log evidence.

        Its `penalty` so far is that of its slopes. Unless it is `yielding`, the levels keep to the equation.
        """
        new, in_cells = self.cells.fill(new)
        new, in_means = self.means.fill(new, yielding)
        self.system.put(self.node, new)
        return in_cells + in_means - new.penalty + self.old.penalty


class CellGap:
    """Within cells. `echoes` is how far each node follows this one."""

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
        self._reach = system.cell_effects.rows(np.array([node]))[0]
        self.echoes = self._reach / self._reach[node]
        self._old_fit = (
            -np.log(abs(self._reach[node])) - (np.log(self.old.noise**2 / free) + squares / free) / 2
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
        squares = self.system.moments.diagonal() + 2 * self._gain * self._half - explained
        return np.asarray(squares[: len(self.echoes)])

    def regression(self, sources: Ints, kinds: Ints) -> Cells:
        own, acting = np.append(sources, self.node), np.append(kinds != DIRECT, True)
        places = np.concatenate([own, self.system.programmes])
        mixing = np.concatenate([np.eye(len(own)), -self._on_programmes[:, own]]) * acting
        gain = self._gain[places, None]
        across = gain * self._half[places]
        return Cells(
            mixing.T @ (self.system.moments.block(places) + across + across.T) @ mixing,
            mixing.T @ (self.system.doubts.block(places) + gain * self._spread[places]) @ mixing,
            self.echoes[sources] * acting[:-1],
            self.system.cells,
            PRIORS.least_noise,
        )

    def fill(self, new: Equation) -> tuple[Equation, float]:
        """With its noise and loadings; and the change in log likelihood."""
        system, is_read = self.system, self.system.observed.read[self.node]
        places, weights = np.append(new.sources, self.node), np.append(-new.in_cells, 1.0)
        loop = self.echoes[places] @ weights
        loadings = self._on_programmes[:, places] @ weights if is_read else self.old.loadings
        places, weights = np.append(places, system.programmes), np.append(weights, -loadings)
        gain, half = self._gain[places] @ weights, self._half[places] @ weights
        spread = system.doubts.mixed_rows(places, weights) + gain * self._spread
        across = system.moments.mixed_rows(places, weights) + gain * self._half + half * self._gain
        squares, doubt = across[places] @ weights, spread[places] @ weights
        variance = max(squares, doubt + PRIORS.least_noise) if is_read else doubt + self.old.noise
        new_gain = -spread / variance
        system.doubts.add(self._gain, self._spread)
        system.doubts.add(new_gain, spread)
        for first, second in ((self._gain, self._half), (new_gain, across + squares / 2 * new_gain)):
            system.moments.add(first, second)
            system.moments.add(second, first)
        _rewire(
            system.cell_effects,
            self.node,
            self._reach,
            np.append(new.sources, self.old.sources),
            np.append(new.in_cells, -self.old.in_cells),
        )
        fit = np.log(abs(loop)) - (np.log(variance) + squares / variance) / 2
        return replace(new, noise=float(variance - doubt), loadings=loadings), float(
            system.cells * (fit - self._old_fit)
        )


class MeanGap:
    """In the conditions' means. `sharpness` is how much one cell tells of the node's level."""

    def __init__(self, system: System, node: int) -> None:
        self.system, self.node, self.old = system, node, system.equations[node]
        observed, itself = system.observed, np.array([node])
        self._reach, self.level = system.effects.rows(itself)[0], system.levels.rows(itself)[0]
        self.echoes = self._reach / self._reach[node]
        moved = np.flatnonzero(np.abs(self.echoes) > _NEGLIGIBLE)
        self._weighed_echoes = self.echoes[moved] @ system.precision[moved]
        self.sharpness = float(self._weighed_echoes[moved] @ self.echoes[moved])
        pull = system.worth * system.surprises.mixed_rows(moved, self.echoes[moved])
        information = system.worth * self.sharpness

        # The part of the level that the node's own reading lacks is integrated out.
        self._own = own = observed.guides_of(node)
        knocks, entries, usual = observed.knocks, observed.entries_of(node), np.zeros(len(pull))
        usual[own], firmness = knocks.unseen[entries], system.unseen_precisions[node]
        self._unseen_information = system.worth * system.precision[node, node] + firmness
        unseen_pull = (usual - self.old.unseen) * firmness - system.worth * system.surprises.rows(itself)[0]
        self._unseen_step = unseen_pull / self._unseen_information
        self._unseen_slope = system.worth * self._weighed_echoes[node] / self._unseen_information
        pull += self._unseen_slope * unseen_pull
        information -= self._unseen_slope**2 * self._unseen_information

        push, variances = np.zeros(len(pull)), np.where(observed.untargeted, PRIORS.untargeted_spread**2, 0.0)
        push[own], variances[own] = knocks.usual[entries], variances[own] + knocks.spread[entries] ** 2
        far = np.full(len(pull), PRIORS.off_target_spread**2 * (node < observed.named))
        self.rows = Rows(
            self.level + pull / information, 1 / information, push, variances, system.strays, far
        )

    def inputs(self, sources: Ints, kinds: Ints) -> tuple[Floats, Floats, Floats]:
        """For these terms, with the node held at 0: their inputs, their discrepancies and their echoes."""
        edges, direct = kinds == EDGE, kinds == DIRECT
        inputs, echoes = np.zeros((len(sources), len(self.level))), self.echoes[sources] * edges
        inputs[edges] = self.system.levels.rows(sources[edges]) - echoes[edges, None] * self.level
        inputs[direct] = _dense_rows(self.system.strengths, sources[direct])
        return inputs, PRIORS.discrepancy**2 + edges[:, None] * self.system.guide_doubts, echoes

    def fill(self, new: Equation, yielding: bool) -> tuple[Equation, float]:
        """With its pushes and all its penalty; and the change in log likelihood."""
        system, rows, own = self.system, self.rows, self._own
        inputs, discrepancies, echoes = self.inputs(new.sources, new.kinds)
        sums, loop = new.slopes @ inputs, 1 - new.slopes @ echoes
        expected, variances = (sums + rows.push) / loop, rows.push_variance
        if yielding:
            variances = variances + new.slopes**2 @ (inputs**2 * discrepancies)
        else:
            rows = rows._replace(stray_variance=np.zeros_like(variances))
        scores, weights = row_fits(rows, expected, variances)
        misses = (rows.seen - expected) * weights * rows.noise
        level = rows.seen - misses
        lost = self._unseen_step + self._unseen_slope * (level - self.level)
        system.levels.add(self.echoes, level - self.level)
        system.surprises.add(self._weighed_echoes, self.level - level)
        system.surprises.add(system.precision[self.node], lost)
        _rewire(
            system.effects,
            self.node,
            self._reach,
            np.append(new.sources, self.old.sources),
            np.append(new.in_means, -self.old.in_means),
        )
        new = replace(
            new,
            penalty=float(new.penalty - scores.sum() - (misses**2 / rows.noise).sum() / 2),
            pushes=level[own] * loop - sums[own],
            push_variances=rows.push_variance[own] * (1 - rows.push_variance[own] * weights[own]),
            unseen=self.old.unseen + lost,
        )
        gain = (((rows.seen - self.level) ** 2 - misses**2) / rows.noise).sum()
        return new, float(gain + self._unseen_step**2 @ self._unseen_information) / 2


def _rewire(effects: Revised, node: int, reach: Floats, sources: Ints, changes: Floats) -> None:
    """By the formula of Sherman and Morrison."""
    moved = effects.mixed_columns(sources, changes)
    effects.add(moved / (1 - moved[node]), reach)


def _dense_rows(matrix: sparse.csr_array, rows: Ints) -> Floats:
    """SciPy's own indexing takes ten times as long for a few short rows."""
    dense = np.zeros((len(rows), matrix.shape[1]))
    for own, row in zip(dense, rows.tolist(), strict=True):
        entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
        own[matrix.indices[entries]] = matrix.data[entries]
    return dense
