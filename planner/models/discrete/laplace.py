"""The evidence of a component whose live loops are solved exactly, by Laplace's approximation.

The curvature of the likelihood is approximated by counting. A cell of a live loop says as much about a
member's table as any other if the member was redrawn after its parents. If a parent may have moved on since,
the cell says as much about the table's average over that parent, but little about the contrasts.
"""

from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from planner.arrays import Floats
from planner.models.discrete.ascent import ascend
from planner.models.discrete.equilibrium import Blocks, LiveLoop, Scheme
from planner.models.discrete.tables import Parents, Tables
from planner.search.lineage import Members

Stale = tuple[int, tuple[int, ...]]
"""A variable, and the axes of its table whose parents may have moved on."""
_WORTH_FOR_CONTRASTS = {"local": 1.0, "sweeps": 0.03, "random": 0.25}


class SmallLoop(NamedTuple):
    order: Members
    regimes: int
    blocks: Blocks


class Peak(NamedTuple):
    """`evidence` is the log probability of the loops' cells given the counted ones.

    If the fit was left unfinished it is a guess, and the truth lies below `ceiling`.
    """

    evidence: float
    ceiling: float
    posteriors: dict[int, Floats]


def offsets_of(tables: Mapping[int, Floats]) -> dict[int, int]:
    """Where each table starts when they are laid end to end."""
    return dict(zip(tables, accumulate((table.size for table in tables.values()), initial=0), strict=False))


def flattened(tables: Mapping[int, Floats]) -> Floats:
    return np.concatenate([table.ravel() for table in tables.values()])


class Laplace:
    """`counted` holds the Dirichlet parameters of each table after all cells but those of `loops`."""

    def __init__(
        self,
        tables: Tables,
        parents: Mapping[int, Parents],
        counted: Mapping[int, Floats],
        loops: Mapping[Members, SmallLoop],
        tolerance: float,
    ) -> None:
        self.tables, self.parents, self.counted, self.tolerance = tables, parents, counted, tolerance
        self.offsets, self.exponents = offsets_of(counted), flattened(counted)
        widths = np.repeat([t.shape[1] for t in counted.values()], [len(t) for t in counted.values()])
        self.row_of = np.repeat(np.arange(len(widths)), widths)
        self.equations = [
            LiveLoop(tables, members, parents, self.offsets, loop.order, loop.blocks)
            for members, loop in loops.items()
        ]
        self.live = [
            (j, loop.order, tables.kept_counts(j, parents[j], loop.regimes))
            for loop in loops.values()
            for j in loop.order
        ]
        self.log_volume = self._log_beta(self.exponents)

    def fit(self, scheme: Scheme, to_beat: float, guesses: Mapping[int, Floats]) -> Peak:
        """Start from the tables in `guesses`, and give up if `to_beat` is out of reach."""

        def likelihood(shares: Floats, slope: Floats | None = None) -> float:
            joints = (loop.solve(scheme, shares, self.tolerance, slope) for loop in self.equations)
            return sum(
                float(np.vdot(e.counts, np.log(p))) for e, p in zip(self.equations, joints, strict=True)
            )

        informed, pooled, for_averages = self._information(scheme)
        cells, start = self._row_totals(informed), informed + pooled
        for j, table in guesses.items() if scheme != "local" else ():
            start[self.offsets[j] :][: table.size] = table.ravel()
        shares = start / self._row_totals(start)

        def occam(shares: Floats) -> float:
            """The log volume of a Dirichlet peak at `shares`, relative to its height and to the prior."""
            width = self._log_beta(cells * shares) - float((cells * shares) @ np.log(shares))
            return width - for_averages - self.log_volume

        if scheme == "local":
            value, untapped = likelihood(shares) + float(self.exponents @ np.log(shares)), 0.0
        else:
            curvature = cells + 0.3 * self._row_totals(pooled)
            hopeless = to_beat - occam(shares)
            (value, shares, _), untapped = ascend(
                likelihood, self.exponents, shares, self.row_of, curvature, hopeless
            )
        flat = cells * shares
        posteriors = {j: flat[self.offsets[j] :][: t.size].reshape(t.shape) for j, t in self.counted.items()}
        evidence = value + occam(shares)
        return Peak(evidence + untapped / 3, evidence + untapped, posteriors)

    def _information(self, scheme: Scheme) -> tuple[Floats, Floats, float]:
        """The counts that inform each row, those that inform only averages, and the Occam charge on those."""
        informed, worth = dict(self.counted), _WORTH_FOR_CONTRASTS[scheme]
        pooled, by_axes = {j: 0 * table for j, table in informed.items()}, dict[Stale, Floats]()
        for j, order, counts in self.live:
            moving = {"local": (), "sweeps": order[order.index(j) :]}.get(scheme, order)
            if axes := tuple(1 + k for k, parent in enumerate(self.parents[j]) if parent in moving):
                pooled[j] += (1 - worth) * counts
                by_axes[j, axes] = by_axes.get((j, axes), 0) + (1 - worth) * counts.sum(axis=1)
            informed[j] = informed[j] + (worth * counts if axes else counts)
        charge, known = 0.0, {j: informed[j].sum(axis=1) for j, _ in by_axes}
        for (j, axes), extra in by_axes.items():
            charge += self._charge_for_averages(j, axes, extra, known[j])
        return flattened(informed), flattened(pooled), charge

    def _charge_for_averages(self, child: int, axes: tuple[int, ...], extra: Floats, known: Floats) -> float:
        """The matrix determinant lemma, for each set of rows that differ only along `axes`."""
        shape = (-1, *(self.tables.seen.item(parent) for parent in self.parents[child]))
        extra, known, strength = extra.reshape(shape), known.reshape(shape), self.tables.priors[child].sum()
        cells = extra.sum(axis=axes)
        gained = (extra**2 / known).sum(axis=axes) / (cells + 1e-12)
        # An average of rows has a narrower prior than one row, which must not reward an idle parent.
        gained = np.maximum(gained, cells / ((known - strength).sum(axis=axes) + strength))
        return (self.tables.sizes[child] - 1) / 2 * float(np.log1p(gained).sum())

    def _row_totals(self, entries: Floats) -> Floats:
        return np.bincount(self.row_of, entries)[self.row_of].astype(float, copy=False)

    def _log_beta(self, exponents: Floats) -> float:
        return float(gammaln(exponents).sum() - gammaln(np.bincount(self.row_of, exponents)).sum())
