"""Counts that were multiplied by a factor for each cell, and perhaps logged, turned back into counts.

A cell's values are then whole multiples of one unit. Its smallest value is one unit or a few, so the unit is
that value over the least divisor that makes all the others whole.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from planner.arrays import Bools, Floats, Ints
from planner.formats.screens.matrix import Matrix, Piece

_Undo = Callable[[Floats], Floats]
_SCALED = "counts times a factor for each cell"
_INVERSES: dict[str, _Undo] = {
    f"log(1 + x) of {_SCALED}": np.expm1,
    f"log2(1 + x) of {_SCALED}": lambda values: np.expm1(values * np.log(2)),
    _SCALED: np.positive,
}
_MOST_DIVISOR = 40
# Any large enough float is whole.
_MOST_UNITS = 1e7
# Enough for 32-bit floats, and for text with six digits.
_ERROR, _RELATIVE_ERROR = 0.01, 2e-5
_MOST_LIBRARY, _CELLS_TRIED, _MOST_LIBRARY_ERROR = 200_000, 40, 0.1


class Restored(NamedTuple):
    """`form` says what the values were."""

    counts: Matrix
    library: Floats | None
    form: str


def restored(matrix: Matrix) -> Restored | None:
    """None unless every value of every cell turns out whole."""
    if (smallest := _smallest(matrix)) is None:
        return None
    for form, undo in _INVERSES.items():
        with np.errstate(over="ignore", invalid="ignore"):
            least = undo(smallest)
            divisors = _divisors(matrix, undo, least)
        if divisors is None:
            continue
        units = least / divisors
        # Counts with a half among them are whole multiples too, but of the same unit in most cells.
        if form != _SCALED or _differ(units):
            return Restored(_in_units(matrix, undo, units), _library(units), form)
    return None


def _entries(matrix: Matrix) -> Iterator[tuple[Piece, Any, Ints]]:
    """Each piece with its entries other than 0, and their cells."""
    for piece in matrix.pieces():
        entries = sparse.coo_array(piece.block, dtype=float)
        entries.eliminate_zeros()
        yield piece, entries, entries.row + piece.cells.start


def _smallest(matrix: Matrix) -> Floats | None:
    """Infinite for a cell without counts."""
    smallest = np.full(matrix.cells, np.inf)
    for _, entries, cells in _entries(matrix):
        if not np.all(np.isfinite(entries.data) & (entries.data > 0)):
            return None
        np.minimum.at(smallest, cells, entries.data)
    return smallest


def _are_whole(numbers: Floats, most_error: float = 0.3) -> Bools:
    allowed = np.minimum(_ERROR + _RELATIVE_ERROR * numbers, most_error)
    return (np.abs(numbers - np.rint(numbers)) <= allowed) & (numbers < _MOST_UNITS)


def _divisors(matrix: Matrix, undo: _Undo, least: Floats) -> Ints | None:
    divisors = np.ones(matrix.cells, dtype=np.int64)
    for _, entries, cells in _entries(matrix):
        ratios = undo(entries.data) / least[cells]
        for divisor in range(1, _MOST_DIVISOR + 1):
            whole = _are_whole(ratios * divisor)
            if divisor > 1:
                divisors[cells[whole]] = np.lcm(divisors[cells[whole]], divisor)
            ratios, cells = ratios[~whole], cells[~whole]
        if len(ratios) or divisors.max() > _MOST_DIVISOR:
            return None
    return divisors


def _in_units(matrix: Matrix, undo: _Undo, units: Floats) -> Matrix:
    def pieces() -> Iterator[Piece]:
        for piece, entries, cells in _entries(matrix):
            entries.data = np.rint(undo(entries.data) / units[cells])
            yield piece._replace(block=entries.tocsr())

    return replace(matrix, pieces=pieces)


def _differ(units: Floats) -> bool:
    _, cells = np.unique(np.log(units[np.isfinite(units)]).round(5), return_counts=True)
    return bool(2 * cells.max() < cells.sum())


def _library(units: Floats) -> Floats | None:
    """Where each cell was scaled to one sum, that sum over the cell's unit is its total.

    The sum is the least that makes the totals whole. Other factors, such as scran's, leave none.
    """
    distinct = np.unique(units[np.isfinite(units)])
    if len(distinct) < _CELLS_TRIED or not _differ(units):
        return None
    tried = distinct[np.linspace(0, len(distinct) - 1, _CELLS_TRIED).astype(int)]
    sums = np.arange(1, _MOST_LIBRARY) * distinct[len(distinct) // 2]
    totals = (sums / unit for unit in tried)
    whole = sum(_are_whole(own, _MOST_LIBRARY_ERROR) & (own > _CELLS_TRIED) for own in totals)
    fitting = sums[np.asarray(whole) >= 0.9 * _CELLS_TRIED]
    return np.rint(fitting[0] / units) if len(fitting) else None
