"""The counts of an AnnData file, from whichever of its matrices holds them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from planner.arrays import Floats, Ints
from planner.errors import InputError, suggest
from planner.formats.instruments.h5ad import Layer, check_layer, gene_columns, gene_namings, open_h5ad
from planner.formats.screens.matrix import (
    ENTRIES_AT_ONCE,
    Cells,
    Matrix,
    NotCountsError,
    Piece,
    starts_with_counts,
)
from planner.formats.screens.normalised import restored
from planner.progress import track
from planner.records.panel import Panel
from planner.records.wording import listing

# A sparse piece is made dense in the modelled genes alone, and in their narrow type.
_DENSE_SIZES = 16
_FEATURE_TYPES, _GENE = ("feature_types", "feature_type"), "Gene Expression"


class Chosen(NamedTuple):
    layer: str
    counts: Matrix
    library: Floats | None = None
    notes: tuple[str, ...] = ()


@contextmanager
def h5ad_cells(path: Path, panel: Panel) -> Iterator[Cells]:
    with open_h5ad(path) as (obs, layers):
        check_layer(panel.files.layer, layers)
        named = [panel.files.layer] if panel.files.layer else list(layers)
        by_var = {id(layers[name].var): layers[name] for name in named}
        found = {key: gene_columns(layer, panel) for key, layer in by_var.items()}
        columns = {name: found[id(layers[name].var)] for name in named}
        if not (complete := [name for name in named if len(columns[name]) == len(panel.variables)]):
            raise _lacking(
                panel, layers[fullest := max(named, key=lambda n: len(columns[n]))], columns[fullest]
            )
        with chosen_counts(path, obs, layers, complete) as chosen:
            genes = frozenset(name for names in gene_namings(layers[chosen.layer]) for name in names)
            own = list(columns[chosen.layer].values())
            yield Cells(obs, chosen.counts, own, genes, chosen.library, chosen.notes)


@contextmanager
def chosen_counts(
    path: Path, obs: pd.DataFrame, layers: dict[str, Layer], among: Sequence[str]
) -> Iterator[Chosen]:
    """Inside the block, an entry that is no count is refused with the layers that would do."""
    if not len(obs):
        raise InputError("it holds no cell. Save it again.")
    matrices = {name: _matrix(name, layer, obs.index) for name, layer in layers.items()}
    chosen = _choose(
        path.name, {name: matrices[name] for name in sorted(among, key=lambda name: name != "X")}
    )
    try:
        yield chosen
    except NotCountsError as error:
        others = [name for name, own in matrices.items() if name != chosen.layer and starts_with_counts(own)]
        fix = (
            f"There are counts in {listing(list(map(repr, others)))}: write `files: {{layer: {others[0]}}}` "
            "in the panel."
            if others
            else "Save the raw counts in X or a layer, or set `readout: continuous` in the panel."
        )
        raise InputError(f"{error} {fix}") from None


def fullest_layers(obs: pd.DataFrame, layers: dict[str, Layer]) -> list[str]:
    """Those with counts of the most genes, as X is often cut down to the variable ones; else all."""
    check_layer(None, layers)
    most = max(len(layer.var) for layer in layers.values())
    widest = [name for name, layer in layers.items() if len(layer.var) == most]
    has_counts = any(starts_with_counts(_matrix(name, layers[name], obs.index)) for name in widest)
    return widest if has_counts else list(layers)


def _choose(file: str, matrices: dict[str, Matrix]) -> Chosen:
    """The first if it holds counts; else the one that does; else the first that was made from counts."""
    first, *others = matrices
    if starts_with_counts(matrices[first]):
        return Chosen(first, matrices[first])
    whole = [name for name in others if starts_with_counts(matrices[name])]
    if len(whole := [name for name in whole if name == "counts"] or whole) == 1:
        note = f"Read {whole[0]!r} of {file}, since {first} holds no counts."
        return Chosen(whole[0], matrices[whole[0]], notes=(note,))
    for name in [first] if whole else matrices:
        if back := restored(matrices[name]):
            note = f"{name} of {file} holds {back.form}. They were turned back into counts."
            return Chosen(name, back.counts, back.library, (note,))
    return Chosen(first, matrices[first])


def _lacking(panel: Panel, layer: Layer, found: dict[str, int]) -> InputError:
    missing = [name for name in panel.variables if name not in found]
    names = (name for names in gene_namings(layer) for name in names)
    where = f"its layer {panel.files.layer!r}" if panel.files.layer else "it"
    return InputError(
        f"{where} has no gene {listing(missing)}. List the file's name as a spelling in the panel, or move "
        f"the gene to `unmeasured`. {suggest(missing[0], names)}"
    )


def _matrix(name: str, layer: Layer, barcodes: pd.Index) -> Matrix:
    """10x Genomics keeps the counts of guides and antibodies beside those of genes."""
    counted = np.ones(len(layer.var), dtype=bool)
    for heading in layer.var.columns.intersection(_FEATURE_TYPES):
        if (are_genes := np.asarray(layer.var[heading] == _GENE, dtype=bool)).any():
            counted = are_genes

    def place(cell: int, gene: int) -> str:
        return f"{name}, cell {str(barcodes[cell])!r}, gene {str(layer.var.index[gene])!r}"

    return Matrix(len(barcodes), counted, lambda: _pieces(layer.matrix), place)


def _pieces(stored: Any) -> Iterator[Piece]:
    """Along the axis by which the matrix is stored."""
    import h5py
    from anndata.io import sparse_dataset

    is_group = isinstance(stored, h5py.Group)
    matrix = sparse_dataset(stored) if is_group else stored
    cells, genes = matrix.shape
    by_gene = getattr(matrix, "format", None) == "csc"
    lines, length = (genes, cells) if by_gene else (cells, genes)
    starts = stored["indptr"][:] if is_group else getattr(stored, "indptr", np.arange(lines + 1) * length)
    for start, end in track(_spans(starts.astype(np.int64), length), "Reading counts"):
        own = slice(start, end)
        yield (
            Piece(slice(0, cells), own, matrix[:, own])
            if by_gene
            else Piece(own, slice(0, genes), matrix[own])
        )


def _spans(starts: Ints, length: int) -> list[tuple[int, int]]:
    """Runs of lines with about as many entries as are read at once. `starts` has each line's first entry."""
    load = np.cumsum(np.maximum(np.diff(starts), length / _DENSE_SIZES)) // ENTRIES_AT_ONCE
    return list(pairwise([*np.unique(load, return_index=True)[1].tolist(), len(load)]))
