"""From wells to weighted cells, with the well as the replicate.

Cells of one well resemble each other. If replicate wells differ by more than sampling explains, with
intraclass correlation rho, a well of n cells counts as n / (1 + (n - 1) rho) independent ones (Rao and
Scott, Biometrics 48, 1992). States are renumbered by frequency, so that nothing depends on their labels.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from planner.arrays import Floats, Ints
from planner.errors import InputError
from planner.models.discrete.cells import MISSING, Cells, Regime
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.records.states import MOST_STATES

_FALSE_ALARM = 0.005


@dataclass(frozen=True, eq=False)
class Readings:
    """State `s` of variable `j` is `labels[j][positions[j][s]]`; states never seen are left out."""

    cells: Cells
    variables: tuple[str, ...]
    labels: tuple[tuple[str, ...], ...]
    positions: tuple[Ints, ...]
    shares: tuple[Floats, ...]
    groups: int
    cells_per_well: float
    cells_measured: float
    correlation: float | None
    """Between two cells of one well; None where no condition was replicated."""

    @classmethod
    def of(cls, measurements: Measurements, panel: Panel) -> Readings:
        assert measurements.states is not None
        wells, weights = measurements.wells, measurements.row_weights()
        ends = np.cumsum([len(well.values) for well in wells])
        well_of_row = np.repeat(np.arange(len(wells)), np.diff(ends, prepend=0))
        values = np.empty((len(measurements.variables), len(weights)), dtype=np.uint8)
        positions, counts = [], []
        for j, name in enumerate(measurements.variables):
            column = np.concatenate([well.values[:, j] for well in wells])
            seen = np.isfinite(column)
            codes = column[seen].astype(np.int64)
            positions.append(_by_frequency(name, codes, weights[seen]))
            states = np.zeros(codes.max(initial=0) + 1, dtype=np.uint8)
            states[positions[j]] = np.arange(size := len(positions[j]))
            values[j], values[j, seen] = MISSING, states[codes]
            flat = np.bincount(well_of_row[seen] * size + states[codes], weights[seen], len(wells) * size)
            counts.append(flat.reshape(-1, size).astype(float))

        groups = sorted({well.group for well in wells})
        regimes = [Regime(tuple(sorted(well.condition)), groups.index(well.group)) for well in wells]
        correlation = _intraclass_correlation(counts, regimes)
        sizes = np.bincount(well_of_row, weights, len(wells)).astype(float)
        discounted = weights / design_effect(sizes, correlation)[well_of_row]
        cells = Cells(values, discounted, tuple(regimes), np.append(0, ends)).where(weights > 0).merged()
        shares = tuple((own.sum(axis=0) + 1) / (own.sum() + own.shape[1]) for own in counts)
        planned = panel.assay.cells_per_well if panel.assay else None
        return cls(
            cells,
            measurements.variables,
            measurements.states,
            tuple(positions),
            shares,
            len(groups),
            planned or float(sizes.mean()),
            float(sizes.sum()),
            correlation,
        )

    @property
    def worth_of_well(self) -> float:
        """The number of independent cells that one more well counts as."""
        return self.cells_per_well / design_effect(np.array(self.cells_per_well), self.correlation).item()


def design_effect(cells: Floats, correlation: float | None) -> Floats:
    return 1 + np.maximum(cells - 1, 0) * (correlation or 0.0)


def _by_frequency(variable: str, codes: Ints, weights: Floats) -> Ints:
    totals = np.bincount(codes, weights, 1)
    seen = max(1, int(np.count_nonzero(totals)))
    if seen > MOST_STATES:
        raise InputError(
            f"{variable} takes {seen} different values, and a discrete readout may have at most "
            f"{MOST_STATES}. Merge its states, or set `readout: continuous` in the panel."
        )
    return np.argsort(-totals, kind="stable")[:seen]


def _intraclass_correlation(counts: list[Floats], regimes: list[Regime]) -> float | None:
    """The largest among the variables whose replicate wells differ significantly, by Pearson's statistic."""
    replicates = defaultdict(list)
    for well, regime in enumerate(regimes):
        replicates[regime].append(well)
    repeated = [wells for wells in replicates.values() if len(wells) > 1]
    if not repeated:
        return None
    correlation = 0.0
    for by_well in counts:
        statistic, freedom, slope = sum((_heterogeneity(by_well[wells]) for wells in repeated), np.zeros(3))
        if slope > 0 and chdtrc(freedom, statistic) < _FALSE_ALARM / len(counts):
            correlation = max(correlation, min(1.0, (statistic - freedom) / slope))
    return float(correlation)


def _heterogeneity(counts: Floats) -> Floats:
    """Pearson's statistic of [well, state], its mean without correlation, and that mean's slope in rho."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return np.zeros(3)
    sizes, contrasts = counts.sum(axis=1), counts.shape[1] - 1
    expected = np.outer(sizes, counts.sum(axis=0)) / sizes.sum()
    slope = contrasts * np.sum((sizes - 1) * (1 - sizes / sizes.sum()))
    return np.array([np.sum((counts - expected) ** 2 / expected), contrasts * (len(sizes) - 1), slope])
