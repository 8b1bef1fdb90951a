"""A matrix of cells by genes that may be far larger than memory, and so is seen a piece at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from planner.arrays import Bools, Floats
from planner.errors import InputError

ENTRIES_AT_ONCE = 4_000_000
_MOST_COUNTS = np.iinfo(np.uint32).max


class Piece(NamedTuple):
    """`block` is dense or sparse."""

    cells: slice
    genes: slice
    block: Any

    @property
    def stored(self) -> NDArray[Any]:
        return np.asarray(self.block.data if sparse.issparse(self.block) else self.block)


@dataclass(frozen=True)
class Matrix:
    """`place` names a cell's entry for a gene. Columns that are not `counted` hold guides or antibodies."""

    cells: int
    counted: Bools
    pieces: Callable[[], Iterator[Piece]]
    place: Callable[[int, int], str]


@dataclass(frozen=True)
class Cells:
    """What a file holds: `counts`, the column of each variable in them, and a row of `labels` for each cell.

    `genes` names all columns, and `library` has the totals by which the counts had been divided.
    """

    labels: pd.DataFrame
    counts: Matrix
    columns: list[int]
    genes: frozenset[str]
    library: Floats | None = None
    notes: tuple[str, ...] = ()


class NotCountsError(InputError):
    """The message names the entry, and leaves the fix to the reader of that kind of file."""


def are_counts(values: NDArray[Any]) -> bool:
    if not values.size:
        return True
    in_range = values.min() >= 0 and values.max().item() <= _MOST_COUNTS
    return bool(in_range and (values.dtype.kind != "f" or np.array_equal(values, np.rint(values))))


def starts_with_counts(matrix: Matrix) -> bool:
    return next((are_counts(piece.stored) for piece in matrix.pieces() if piece.stored.any()), True)


def checked_pieces(matrix: Matrix) -> Iterator[Piece]:
    for piece in matrix.pieces():
        if not are_counts(piece.stored):
            raise _first_fault(piece, matrix)
        yield piece


def totals_of(piece: Piece, matrix: Matrix) -> Floats:
    """What the piece adds to the total of each of its cells."""
    return np.asarray(piece.block @ matrix.counted[piece.genes].astype(float))


def _first_fault(piece: Piece, matrix: Matrix) -> NotCountsError:
    entries = sparse.coo_array(piece.block, dtype=float)
    values = entries.data
    first = np.argmin((values >= 0) & (values <= _MOST_COUNTS) & (values == np.rint(values)))
    place = matrix.place(piece.cells.start + entries.row[first], piece.genes.start + entries.col[first])
    if np.isnan(values[first]):
        return NotCountsError(f"{place}: it is empty, where a gene that was not seen has 0.")
    return NotCountsError(f"{place}: {values[first]:.7g} is no count, which is a whole number from 0 up.")
