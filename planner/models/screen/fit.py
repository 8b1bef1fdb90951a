"""What is kept of a fitted screen, as plain data, and what it predicts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from planner.arrays import Floats
from planner.models.screen.priors import PRIORS
from planner.records.condition import Condition
from planner.records.measurements import Measurements
from planner.records.network import Draws
from planner.records.packing import Packed
from planner.records.panel import Panel
from planner.records.times import STEADY

if TYPE_CHECKING:
    import pandas as pd

_DRAWS = 200


@dataclass(frozen=True, eq=False)
class Fitted:
    """Nodes and reagents are in the panel's order.

    `levels` [reagent, node] is what each reagent does on its own, in logs: as fitted if it was tried, or else
    as a typical guide for its target would. `doubts` is the relative variance of a reagent's strength, and
    `cells` how many have had it. `sharpness` is what one cell tells of a node's level, `spreads` how that
    varies between cells, and `counts` a typical cell's without a guide.
    """

    levels: Packed
    doubts: Packed
    cells: Packed
    sharpness: Packed
    spreads: Packed
    counts: Packed
    clone_share: float


@dataclass(frozen=True, eq=False)
class ScreenModel:
    """The effects of several guides add up on the log scale."""

    measurements: Measurements
    panel: Panel
    fitted: Fitted

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.panel.reagents)}

    def levels(self, conditions: Sequence[Condition]) -> sparse.csr_array:
        """[condition, node]."""
        holds = sparse.lil_array((len(conditions), len(self._rows)))
        for row, condition in enumerate(conditions):
            holds[row, [self._rows[name] for name in condition]] = 1
        return holds.tocsr() @ sparse.csr_array(self.fitted.levels)

    def cells(self, condition: Condition) -> float:
        """How many have had the least tried of its reagents."""
        return min((self.fitted.cells.item(self._rows[name]) for name in condition), default=0.0)

    def draw(
        self, conditions: Sequence[Condition], block: str | None = None, times: Sequence[float] | None = None
    ) -> Draws:
        """The readings are a well's mean counts in cells of typical size."""
        fitted, genes, rng = self.fitted, len(self.panel.variables), np.random.default_rng(0)
        counts, levels = np.maximum(fitted.counts, 1e-6), np.zeros((_DRAWS, len(conditions), genes))
        of_a_cell = 1 / counts + fitted.spreads[:genes] ** 2
        for row, condition in enumerate(conditions):
            for name in sorted(condition):
                levels[:, row] += self._effects(self._rows[name], of_a_cell)
        cells = (self.panel.assay and self.panel.assay.cells_per_well) or np.median(
            [len(well.values) for well in self.measurements.wells]
        )
        scatter = np.sqrt(fitted.spreads[:genes] ** 2 / cells + of_a_cell * fitted.clone_share)
        means = counts * np.exp(levels + scatter * rng.standard_normal(levels.shape))
        return Draws(levels + np.log(counts), rng.poisson(means * cells) / cells)

    def _effects(self, reagent: int, of_a_cell: Floats) -> Floats:
        """[draw, gene]; the same draws in every condition that holds the reagent."""
        fitted, rng = self.fitted, np.random.default_rng([1, reagent])
        usual = fitted.levels[reagent, : len(of_a_cell)]
        strengths = 1 + np.sqrt(fitted.doubts[reagent]) * rng.standard_normal((_DRAWS, 1))
        off = (PRIORS.discrepancy * usual) ** 2
        off = 1 / (1 / (off + 1e-12) + fitted.cells[reagent] / of_a_cell)
        return np.asarray(usual * strengths + np.sqrt(off) * rng.standard_normal((_DRAWS, len(usual))))

    def predict(
        self, condition: str | Iterable[str], block: str | None = None, time: float = STEADY
    ) -> pd.DataFrame:
        import pandas as pd

        readings = self.draw([self.panel.condition(condition)]).readings[:, 0]
        low, high = np.quantile(readings, [0.05, 0.95], axis=0)
        columns = {"expected": readings.mean(axis=0), "low": low, "high": high}
        return pd.DataFrame({"variable": self.panel.variables} | columns)
