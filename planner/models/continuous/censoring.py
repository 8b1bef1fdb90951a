"""Readings known only to lie in an interval: marked, empty, piled at a limit, or gated into labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, xlogy

from planner.arrays import Bools, Floats, Ints
from planner.records.measurements import Measurements
from planner.records.wording import listing
from planner.stats.transform import Scale

RANDOM, BELOW, ABOVE = "missing at random", "below a detection limit", "above a detection limit"
_CLEAR_GAIN = 5.0
_FEWEST_GAPS = 5
_MOST_ROWS = 3000
_MOST_CHANNELS = 8


@dataclass(frozen=True, eq=False)
class Gated(Measurements):
    """Label `k` of variable `j` stands for a reading between `cuts[j][k]` and `cuts[j][k + 1]`."""

    cuts: tuple[Floats, ...] = ()

    def bounds(self) -> Floats:
        """[lower or upper, row, variable]."""
        rows = self.rows()
        codes = np.add.outer([0, 1], np.nan_to_num(rows).astype(int))
        ends = np.stack([cuts[codes[:, :, j]] for j, cuts in enumerate(self.cuts)], axis=2)
        return np.where(np.isnan(rows), [[[-np.inf]], [[np.inf]]], ends)


def pile(rows: Floats) -> Bools:
    """The ties at each channel's lowest value, if there are more than rounding would make."""
    lowest: Bools = rows == np.fmin.reduce(rows)
    for j in np.flatnonzero(ties := lowest.sum(axis=0)):
        rest = rows[~lowest[:, j], j] if ties[j] >= max(3, len(rows) / 1000) else np.empty(0)
        counts = np.unique(rest[np.isfinite(rest)], return_counts=True)[1]
        lowest[:, j] &= len(counts) > 0 and ties[j] > 2 * counts[:3].max()
    return lowest


class Marks(NamedTuple):
    """`bounds` are like those of `bounded`, and NaN where a mark settles nothing, as `#DIV/0!` alone does."""

    bounds: Floats
    errors: Bools


def marked(
    measurements: Measurements, kept: Ints, table: Floats, plates: Ints, scales: Sequence[Scale]
) -> Marks | None:
    """What marks such as `<LOD` say of the `kept` rows, scaled like `table`.

    A limit that is not stated lies beyond every reading of its plate, or of all plates if that has none.
    """
    if all(well.bounds is None for well in measurements.wells):
        return None
    stated = [
        np.full((*w.values.shape, 2), np.nan) if w.bounds is None else w.bounds for w in measurements.wells
    ]
    marks = np.moveaxis(np.concatenate(stated)[kept], 2, 0)
    unbounded = np.isinf(marks)
    for j, scale in enumerate(scales):
        # `<0` has no logarithm, and counts as not stated.
        with np.errstate(divide="ignore", invalid="ignore"):
            marks[:, :, j] = scale.apply(marks[:, :, j])
    for end, (extreme, infinity) in enumerate(((np.fmax, -np.inf), (np.fmin, np.inf))):
        extremes = np.full((plates.max() + 1, table.shape[1]), np.nan)
        extreme.at(extremes, plates, table)
        extremes = np.where(np.isnan(extremes), extreme.reduce(extremes), extremes)
        limits = np.where(np.isfinite(marks[end]), marks[end], extremes[plates])
        marks[end] = np.where(unbounded[end], infinity, np.where(unbounded[1 - end], limits, np.nan))
    marks[:, errors := unbounded.all(axis=0)] = np.nan
    # An instrument that marks what is below its limit does not also leave that empty.
    marking = np.isin(plates, plates[np.isfinite(marks[1]).any(axis=1)])
    marks[:, marking[:, None] & np.isnan(table) & np.isnan(marks[0])] = [[-np.inf], [np.inf]]
    return Marks(marks, errors)


def bounded(
    table: Floats, empty: Bools, piles: Bools, marks: Marks | None, design: Bools, names: Sequence[str]
) -> tuple[Floats, list[str]]:
    """[lower or upper, row, variable], and notes. Of the `piles` at either end, those left blank count.

    The `marks` stand. Only for other gaps do the readings have to show the cause.
    """
    blank, decided = np.isnan(table), defaultdict(list)
    bounds = np.array([table, table])
    bounds[:, blank] = [[-np.inf], [np.inf]]
    errors = np.zeros_like(empty)
    if marks is not None:
        told = ~np.isnan(marks.bounds[0]) & blank & ~piles.any(axis=0)
        bounds[:, told] = marks.bounds[:, told]
        above, below = np.isfinite(marks.bounds) & told
        for cause, own in ((BELOW, below), (ABOVE, above), (RANDOM, told & empty & ~below & ~above)):
            for j in np.flatnonzero(own.any(axis=0)).tolist():
                decided["Other gaps" if cause == RANDOM else "Marked readings", cause].append(names[j])
        errors, empty = empty & ~told & marks.errors, empty & ~told & ~marks.errors
    for kind, gaps, usual, causes in (
        ("Empty readings", empty, RANDOM, (RANDOM, BELOW, ABOVE)),
        # The logarithm of a reading below its background is an error too.
        ("Errors in place of readings", errors, RANDOM, (RANDOM, BELOW, ABOVE)),
        ("Ties at the lowest value", piles[0] & blank, BELOW, (RANDOM, BELOW)),
        ("Ties at the highest value", piles[1] & blank, ABOVE, (RANDOM, ABOVE)),
    ):
        gappy = np.flatnonzero(gaps.any(axis=0)).tolist()
        gains = {j: _gains(table, j, gaps[:, j], design, causes) for j in gappy}
        if gaps is empty and gains:
            # An instrument that reports its limit does not also leave readings beyond it empty.
            for end, j in np.argwhere(piles.any(axis=1) & gaps.any(axis=0)):
                del gains[j][(BELOW, ABOVE)[end]]
            # Channels share an instrument, so each follows the others unless its own readings clearly differ.
            usual = _favourite({c: sum(own.get(c, 0) for own in gains.values()) for c in causes}, usual)
        for j, own in gains.items():
            decided[kind, found := _favourite(own, usual if usual in own else RANDOM)].append(names[j])
            bounds[0, gaps[:, j], j] = np.nanmax(table[:, j]) if found == ABOVE else -np.inf
            bounds[1, gaps[:, j], j] = np.nanmin(table[:, j]) if found == BELOW else np.inf
    return bounds, [
        f"{kind} of {listing(sorted(own), 12)} were taken as {found}."
        for (kind, found), own in sorted(decided.items())
    ]


def _gains(table: Floats, j: int, gaps: Bools, design: Bools, causes: Sequence[str]) -> dict[str, float]:
    """The log odds of each cause of column `j`'s `gaps` against chance."""
    read = np.isfinite(table[:, j])
    # A reagent that leaves nothing to read is no evidence: it may just interfere with the antibody.
    rows = np.flatnonzero((read | gaps) & ~design[:, ~design[read].any(axis=0)].any(axis=1))
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    own, gaps = table[rows], gaps[rows]
    if gaps.all() or gaps.sum() < _FEWEST_GAPS:
        return dict.fromkeys(causes, 0.0)
    known = np.isfinite(own)
    own = np.nan_to_num(own - np.nansum(own, axis=0) / np.maximum(known.sum(axis=0), 1))
    own /= np.sqrt((own**2).sum(axis=0) / np.maximum(known.sum(axis=0), 1)) + 1e-300
    closest = [k for k in np.argsort(-np.abs(own[:, j] @ own))[: _MOST_CHANNELS + 1] if k != j]
    inputs = np.hstack([design[rows], own[:, closest]])
    fits = {cause: gap_fit(inputs, own[:, j], gaps, cause) for cause in causes}
    return {cause: fit - fits[RANDOM] for cause, fit in fits.items()}


def _favourite(gains: dict[str, float], usual: str) -> str:
    return max(gains, key=lambda cause: gains[cause] + _CLEAR_GAIN * (cause == usual))


def gap_fit(inputs: Floats, column: Floats, gaps: Bools, cause: str) -> float:
    """The log evidence of a standardised column's readings and its gaps, in a regression on `inputs`."""
    if cause == RANDOM:
        counts = np.bincount(gaps)
        return _tobit(inputs[~gaps], column[~gaps], gaps[~gaps]) + float(
            xlogy(counts, counts / len(gaps)).sum()
        )
    signed = column if cause == BELOW else -column
    return _tobit(inputs, np.where(gaps, signed[~gaps].min(), signed), gaps)


def _tobit(inputs: Floats, column: Floats, below: Bools) -> float:
    """The log evidence of a censored regression, by Laplace's method in Olsen's concave parameters."""
    terms, read = np.column_stack([inputs, column]), np.sum(~below)
    last = np.eye(terms.shape[1])[-1]
    weights, ridge = last.copy(), 0.1
    for _ in range(12):
        scores = terms @ weights
        hazards = np.exp(-(scores**2) / 2 - log_ndtr(scores)) / np.sqrt(2 * np.pi)
        slopes, bends = np.where(below, hazards, -scores), np.where(below, hazards * (hazards + scores), 1)
        curvature = terms.T * bends @ terms + np.diag(ridge + last * read / weights[-1] ** 2)
        weights += np.linalg.solve(curvature, slopes @ terms - ridge * weights + last * read / weights[-1])
        weights[-1] = max(weights[-1], 1e-3)
    scores = terms @ weights
    fit = np.where(below, log_ndtr(scores), np.log(weights[-1] / np.sqrt(2 * np.pi)) - scores**2 / 2)
    return float(fit.sum() - (ridge * weights @ weights + np.linalg.slogdet(curvature)[1]) / 2)
