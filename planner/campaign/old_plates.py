"""Whether results known only by position are an earlier plate: rounded, gated, scaled or read again.

Conditions are placed anew in each batch, so a new plate has no reason to resemble an old one well for well.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from planner.quality.rounding import agree, rounding_error
from planner.records.measurements import Well

Pair = tuple[Well, Well]
"""A new well, and the old one at its position."""

_FEWEST_CELLS, _MOST_CELLS = 5, 200
# Edge effects make two plates somewhat alike, but not this much.
_SAME_PATTERN = 0.8
_STANDARD_ERRORS = 4.0


def is_old_plate(pairs: Sequence[Pair], discrete: bool) -> bool:
    if not discrete and 2 * _same_rows(pairs) >= len(pairs):
        return True
    return _same_pattern(pairs)


def _same_rows(pairs: Sequence[Pair]) -> int:
    """How many of the wells have their old readings, up to rounding."""
    bulk = [(new.values, old.values) for new, old in pairs if len(new.values) == len(old.values) == 1]
    same = sum(_shares_cells(new, old) for new, old in pairs)
    if bulk:
        first, second = map(np.concatenate, zip(*bulk, strict=True))
        read = np.isfinite(first + second)
        alike = agree(first, second, np.maximum(rounding_error(first), rounding_error(second)))
        same += int(np.sum((alike | ~read).all(axis=1) & read.any(axis=1)))
    return same


def _shares_cells(first: Well, second: Well) -> bool:
    """Whether most cells of the smaller well are in the larger, whose own cells are not that alike."""
    read = np.isfinite(first.values).any(axis=0) & np.isfinite(second.values).any(axis=0)
    tables = (well.values[:, read] for well in (first, second))
    few, many = sorted((rows[np.isfinite(rows).all(axis=1)] for rows in tables), key=len)
    if len(few) < _FEWEST_CELLS or not read.any():
        return False
    few, own = (rows[:: 1 + len(rows) // _MOST_CELLS] for rows in (few, many))
    unit = np.maximum(rounding_error(few).max(axis=0), rounding_error(own).max(axis=0))
    unit = np.where(unit > 0, 1.001 * unit, 1.0)
    tree = KDTree(many / unit)
    found, by_chance = (
        np.isfinite(tree.query(rows / unit, [rank], p=np.inf, distance_upper_bound=1)[0]).mean()
        for rows, rank in ((few, 1), (own, 2))
    )
    return bool(found - by_chance > 0.5)


def _same_pattern(pairs: Sequence[Pair]) -> bool:
    """Whether the wells rank alike on both plates, beyond what their reagents and times explain."""
    kinds = [
        (new.condition if new.condition == old.condition else 0, new.time, old.time) for new, old in pairs
    ]
    groups = pd.factorize(pd.Series(kinds))[0]
    if (df := len(pairs) - groups.max() - 3) <= 0:
        return False
    residuals = []
    for wells in zip(*pairs, strict=True):
        ranks = pd.DataFrame([_means(well) for well in wells]).rank()
        residuals.append((ranks - ranks.groupby(groups).transform("mean")).fillna(0).to_numpy())
    first, second = residuals
    scale = np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0)
    if not scale.any():
        return False
    correlation = np.median((first * second).sum(axis=0)[scale > 0] / scale[scale > 0])
    return bool(correlation > max(_SAME_PATTERN, np.tanh(_STANDARD_ERRORS / np.sqrt(df))))


def _means(well: Well) -> np.ndarray:
    counted = np.isfinite(well.values) * (1.0 if well.weights is None else well.weights[:, None])
    cells = counted.sum(axis=0)
    return np.asarray(np.nansum(well.values * counted, axis=0) / np.where(cells > 0, cells, np.nan))
