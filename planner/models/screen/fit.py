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

SURE_GUIDE = 0.25
"""A guide is known to have worked if the relative variance of its strength is under this."""
_DRAWS = 200


@dataclass(frozen=True, eq=False)
class Fitted:
    """Nodes are in the panel's order. Rows are the panel's reagents, then the `combinations` that were run.

    `levels` [row, node] is what each does, in logs: as fitted if it was tried, or else as a typical guide for
    its target would. `doubts` is the relative variance of its strength, and `cells` how many have had it.
    `sharpness` is what one cell tells of a node's level, and `spreads` how that varies between cells.
    `counts` [block, gene] are a typical cell's without a guide, in each of the `blocks` and last in all.
    """

    combinations: tuple[tuple[str, ...], ...]
    levels: Packed
    doubts: Packed
    cells: Packed
    sharpness: Packed
    spreads: Packed
    blocks: tuple[str, ...]
    counts: Packed
    clone_share: float


@dataclass(frozen=True, eq=False)
class ScreenModel:
    """In an untried combination, the effects of guides for different genes add up on the log scale."""

    measurements: Measurements
    panel: Panel
    fitted: Fitted

    @cached_property
    def _rows(self) -> dict[Condition, int]:
        conditions = [*([name] for name in self.panel.reagents), *self.fitted.combinations]
        return {frozenset(names): row for row, names in enumerate(conditions)}

    def _parts(self, condition: Condition) -> list[int]:
        if condition in self._rows:
            return [self._rows[condition]]
        strongest: dict[object, int] = {}
        rows = {name: self._rows[frozenset([name])] for name in sorted(condition)}
        for name in sorted(rows, key=lambda name: np.abs(self.fitted.levels[rows[name]]).sum()):
            reagent = self.panel.reagents[name]
            strongest[reagent.targets or name, reagent.direction] = rows[name]
        return sorted(strongest.values())

    def levels(self, conditions: Sequence[Condition]) -> sparse.csr_array:
        """[condition, node]."""
        holds = sparse.lil_array((len(conditions), len(self._rows)))
        for row, condition in enumerate(conditions):
            holds[row, self._parts(condition)] = 1
        return holds.tocsr() @ sparse.csr_array(self.fitted.levels)

    def cells(self, condition: Condition) -> float:
        """How many have had the least tried of its parts."""
        return min(map(self.fitted.cells.item, self._parts(condition)), default=0.0)

    def has_worked(self, condition: Condition) -> bool:
        return self.cells(condition) > 0 and self.fitted.doubts[self._parts(condition)].max() < SURE_GUIDE

    def draw(
        self, conditions: Sequence[Condition], block: str | None = None, times: Sequence[float] | None = None
    ) -> Draws:
        """The readings are a well's mean counts in cells of typical size."""
        fitted, genes, rng = self.fitted, len(self.panel.variables), np.random.default_rng(0)
        counts = np.maximum(fitted.counts[fitted.blocks.index(block) if block in fitted.blocks else -1], 1e-6)
        levels, of_a_cell = (
            np.zeros((_DRAWS, len(conditions), genes)),
            1 / counts + fitted.spreads[:genes] ** 2,
        )
        for row, condition in enumerate(conditions):
            for part in self._parts(condition):
                levels[:, row] += self._effects(part, of_a_cell)
        cells = (self.panel.assay and self.panel.assay.cells_per_well) or np.median(
            [len(well.values) for well in self.measurements.wells]
        )
        scatter = np.sqrt(fitted.spreads[:genes] ** 2 / cells + of_a_cell * fitted.clone_share)
        means = counts * np.exp(levels + scatter * rng.standard_normal(levels.shape))
        return Draws(levels + np.log(counts), rng.poisson(means * cells) / cells)

    def _effects(self, row: int, of_a_cell: Floats) -> Floats:
        """[draw, gene]; the same draws in every condition that has this part."""
        fitted, rng = self.fitted, np.random.default_rng([1, row])
        usual = fitted.levels[row, : len(of_a_cell)]
        strengths = 1 + np.sqrt(fitted.doubts[row]) * rng.standard_normal((_DRAWS, 1))
        off = (PRIORS.discrepancy * usual) ** 2 + PRIORS.untargeted_spread**2 * (row in self._untargeted)
        off = 1 / (1 / (off + 1e-12) + fitted.cells[row] / of_a_cell)
        return np.asarray(usual * strengths + np.sqrt(off) * rng.standard_normal((_DRAWS, len(usual))))

    @cached_property
    def _untargeted(self) -> set[int]:
        return {row for row, reagent in enumerate(self.panel.reagents.values()) if not reagent.targets}

    def predict(
        self, condition: str | Iterable[str], block: str | None = None, time: float = STEADY
    ) -> pd.DataFrame:
        import pandas as pd

        readings = self.draw([self.panel.condition(condition)], block).readings[:, 0]
        low, high = np.quantile(readings, [0.05, 0.95], axis=0)
        columns = {"expected": readings.mean(axis=0), "low": low, "high": high}
        return pd.DataFrame({"variable": self.panel.variables} | columns)
