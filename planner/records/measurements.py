"""What the lab measured, well by well."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from planner.arrays import Floats
from planner.records.condition import Condition, condition_order


@dataclass(frozen=True, eq=False)
class Well:
    """One independent replicate of a condition.

    `values` has a row for each cell (one for bulk) and a column for each variable, with NaN where a
    reading is missing. Discrete readings are positions in `Measurements.states`, and there `weights` may
    say how many cells each row stands for.
    """

    sample: str
    condition: Condition
    values: Floats
    batch: str = ""
    block: str = ""
    weights: Floats | None = None
    plate: str = ""

    @property
    def group(self) -> tuple[str, str]:
        """Wells are comparable within a group: the same day and the same donor or cell line."""
        return self.batch, self.block


@dataclass(frozen=True, eq=False)
class Measurements:
    """Wells on the instrument's scale. `states` lists each variable's labels, for discrete readouts."""

    variables: tuple[str, ...]
    wells: tuple[Well, ...] = ()
    states: tuple[tuple[str, ...], ...] | None = None

    def __len__(self) -> int:
        return len(self.wells)

    @property
    def conditions(self) -> list[Condition]:
        return sorted({well.condition for well in self.wells}, key=condition_order)

    def with_wells(self, wells: Iterable[Well]) -> Measurements:
        return replace(self, wells=tuple(wells))

    def under(self, *conditions: Condition) -> Measurements:
        return self.with_wells(well for well in self.wells if well.condition in conditions)

    def rows(self) -> Floats:
        """Every row of every well, stacked."""
        return np.concatenate([np.empty((0, len(self.variables))), *(well.values for well in self.wells)])

    def rows_by_condition(self) -> list[Floats]:
        return [self.under(condition).rows() for condition in self.conditions]

    def row_weights(self) -> Floats:
        """The number of cells that each of `rows()` stands for."""
        weights = (np.ones(len(w.values)) if w.weights is None else w.weights for w in self.wells)
        return np.concatenate([np.empty(0), *weights])
