"""Which of a screen's genes are worth modelling: those that are seen often enough, and that guides move."""

import numpy as np
from scipy import sparse

from planner.arrays import Floats, Ints
from planner.formats.screens.matrix import Matrix, checked_pieces, totals_of

_LEAST_SEEN = 0.05


def ranked_genes(counts: Matrix, groups: Ints) -> Ints:
    """The expressed genes, most responsive first. `groups` has each cell's target, or -1 to leave it out.

    A gene's response is the sum, over the groups, of what its squared z-score has above chance's largest.
    Groups are compared with all cells, as most guides leave most genes alone and controls may be few.
    """
    totals = np.zeros(counts.cells)
    for piece in checked_pieces(counts):
        totals[piece.cells] += totals_of(piece, counts)
    used = (groups >= 0) & (totals > 0)
    if not used.any():
        return np.empty(0, dtype=np.int64)
    sizes = np.bincount(groups[used])
    factors = np.where(used, np.median(totals[used]) / np.maximum(totals, 1), 0)
    sums, squares, seen = _moments(counts, np.where(used, groups, 0), factors)
    mean = sums.sum(axis=0, dtype=float) / used.sum()
    variance = np.maximum(squares / used.sum() - mean**2, 1e-12)
    response, chance = np.zeros(len(mean)), 2 * np.log(len(sizes) + 1)
    for own, size in zip(sums, sizes, strict=True):
        response += np.maximum((own - size * mean) ** 2 / (max(size, 1) * variance) - chance, 0)
    order = np.lexsort((-seen, -response))
    return order[(counts.counted & (seen >= _LEAST_SEEN * used.sum()))[order]]


def _moments(counts: Matrix, groups: Ints, factors: Floats) -> tuple[Floats, Floats, Floats]:
    """Of log(1 + count x factor): each group's sums, and each gene's sum of squares and cells above 0."""
    genes = len(counts.counted)
    sums = np.zeros((groups.max() + 1, genes), dtype=np.float32)
    squares, seen = np.zeros((2, genes))
    for piece in counts.pieces():
        entries = sparse.coo_array(piece.block)
        cells, columns = entries.row + piece.cells.start, entries.col + piece.genes.start
        logs = np.log1p(entries.data * factors[cells])
        np.add.at(sums.reshape(-1), groups[cells] * genes + columns, logs.astype(np.float32))
        squares += np.bincount(columns, logs**2, genes)
        seen += np.bincount(columns, logs > 0, genes)
    return np.asarray(sums), squares, seen
