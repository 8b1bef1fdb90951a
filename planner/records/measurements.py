"""What the lab measured, well by well."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.records.condition import Condition, condition_order
from planner.records.provenance import Provenance
from planner.records.times import STEADY


@dataclass(frozen=True, eq=False)
class Well:
    """One independent replicate of a condition.

    `values` has a row for each cell (one for bulk) and a column for each variable, with NaN where a
    reading is missing. Discrete readings are positions in `Measurements.states`, and there `weights` may
    say how many cells each row stands for.

    `bounds` is [row, variable, lower or upper], where a mark stood in place of a reading. `< 3.2` is
    (-inf, 3.2), and `<LOD` is (-inf, NaN), as its limit is not stated. An error, such as `#DIV/0!`, is
    (-inf, inf). All others have two NaN.

    In a screen, a well is one guide's cells in one `lane`. Its `values` are counts, in the narrowest unsigned
    type that holds them. `library` has each cell's total over all genes, if more were read than are modelled.
    """

    sample: str
    condition: Condition
    values: Floats
    batch: str = ""
    block: str = ""
    weights: Floats | None = None
    plate: str = ""
    bounds: Floats | None = None
    provenance: Provenance = field(default_factory=Provenance)
    time: float = STEADY
    lane: str = ""
    library: Floats | None = None

    @property
    def run(self) -> tuple[str, str]:
        """The same day, and the same donor or cell line."""
        return self.batch, self.block

    @property
    def group(self) -> tuple[str, str, float]:
        """Wells are comparable within a group: the same day, donor or cell line, and time of reading."""
        return *self.run, self.time

    @property
    def censored(self) -> Bools:
        """The readings that are known to lie beyond a limit."""
        if self.bounds is None:
            return np.zeros(self.values.shape, dtype=bool)
        return np.asarray(np.isinf(self.bounds).sum(axis=2) == 1)

    def with_rows(self, rows: Ints | slice) -> Well:
        by_row = {name: getattr(self, name) for name in ("values", "weights", "bounds", "library")}
        return replace(self, **{name: own[rows] for name, own in by_row.items() if own is not None})

    def with_columns(self, columns: list[int]) -> Well:
        bounds = None if self.bounds is None else self.bounds[:, columns]
        return replace(self, values=self.values[:, columns], bounds=bounds)

    def without(self, variables: Sequence[bool]) -> Well:
        """With neither readings nor marks for these variables."""
        lost = np.array(variables)
        bounds = None if self.bounds is None else np.where(lost[:, None], np.nan, self.bounds)
        return replace(self, values=np.where(lost, np.nan, self.values), bounds=bounds)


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

    @property
    def times(self) -> list[float]:
        return sorted({well.time for well in self.wells})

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
