"""A matrix dealt into wells piece by piece, so that each count is held once, and in few bytes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from planner.arrays import Floats, Ints
from planner.formats.screens.matrix import Matrix, checked_pieces, totals_of


class _Route(NamedTuple):
    """A piece's rows in the order of their wells; and each run of them, with its well and first row there."""

    cells: slice
    order: Ints
    starts: Ints
    runs: list[tuple[int, slice, slice]]


def dealt(matrix: Matrix, columns: list[int], wells: Ints) -> tuple[list[NDArray[Any]], Floats]:
    """Each well's counts in `columns`, and each cell's total. `wells` has each cell's, or -1 for none."""
    # Left unwritten, so that a well that must be widened has taken little memory yet.
    counts = [np.empty((size, len(columns)), np.uint8) for size in np.bincount(wells[wells >= 0])]
    rows = pd.Series(wells).groupby(wells).cumcount().to_numpy()
    wanted, totals = np.array(columns), np.zeros(matrix.cells)
    route = None
    for piece in checked_pieces(matrix):
        totals[piece.cells] += totals_of(piece, matrix)
        if route is None or route.cells != piece.cells:
            route = _route(piece.cells, wells, rows)
        variables = np.flatnonzero((wanted >= piece.genes.start) & (wanted < piece.genes.stop))
        if not (len(variables) and route.runs):
            continue
        block = _narrow(piece.block[:, wanted[variables] - piece.genes.start])[route.order]
        peaks = np.maximum.reduceat(block.max(axis=1), route.starts).tolist()
        is_run = variables[-1] - variables[0] + 1 == len(variables)
        places = slice(variables[0], variables[-1] + 1) if is_run else variables
        for (well, there, here), peak in zip(route.runs, peaks, strict=True):
            if peak >> 8 * counts[well].itemsize:
                counts[well] = counts[well].astype(np.min_scalar_type(peak))
            counts[well][there, places] = block[here]
    return counts, totals


def _narrow(block: Any) -> NDArray[Any]:
    block = block.astype(np.min_scalar_type(int(block.max())))
    return np.asarray(block.toarray() if sparse.issparse(block) else block)


def _route(cells: slice, wells: Ints, rows: Ints) -> _Route:
    own = wells[cells]
    order = np.argsort(own, kind="stable")[np.count_nonzero(own < 0) :]
    present, starts, sizes = np.unique(own[order], return_index=True, return_counts=True)
    table = np.column_stack([present, rows[cells][order[starts]], starts, sizes]).tolist()
    runs = [(well, slice(row, row + size), slice(start, start + size)) for well, row, start, size in table]
    return _Route(cells, order, starts, runs)
