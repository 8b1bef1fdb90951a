"""AnnData files (Virshup and others, JOSS 9:4371, 2024): cells by genes, with the cells' labels in `obs`.

The matrix may be far larger than memory, so it is read a block of cells at a time, or gene by gene where
it is stored by column, and only the panel's genes are kept.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.errors import InputError, naming, suggest
from planner.formats.instruments.channels import find_channels, no_variable
from planner.formats.instruments.h5ad_labels import cell_labels
from planner.formats.instruments.remarks import Remarks
from planner.formats.workbooks import check_exists
from planner.progress import track
from planner.records.panel import Panel
from planner.records.provenance import Omission, Provenance
from planner.records.wording import listing

MOST_READINGS = 250_000_000
_ENTRIES_AT_ONCE = 10_000_000


class Layer(NamedTuple):
    """`matrix` is in memory, or is still an element of the file."""

    var: pd.DataFrame
    matrix: Any


def read_h5ad(path: Path, panel: Panel, stem: str) -> tuple[pd.DataFrame, Remarks]:
    """Genes are found by the index of `var`, then by its columns of text, such as symbols."""
    with open_h5ad(path) as (obs, layers):
        name = _layer_name(layers, panel)
        genes = gene_columns(layers[name], panel)
        if not genes:
            raise no_variable(panel, layers[name].var.index.astype(str))
        if len(obs) * len(genes) > MOST_READINGS:
            raise InputError(
                f"{len(obs):,} cells of {len(genes)} genes are above the limit of {MOST_READINGS:,} "
                "readings. Keep fewer cells, or for a screen set `readout: counts`."
            )
        labels = cell_labels(obs, panel, stem)
        readings = _columns(layers[name].matrix, list(genes.values()))
    omissions = []
    if panel.files.layer is None and name == "raw" and "X" in layers:
        in_x = gene_columns(layers["X"], panel)
        lacking = listing([gene for gene in genes if gene not in in_x])
        why = f"in X of {path.name}, which lacks {lacking}; all were read from .raw instead"
        omissions = [Omission(len(in_x), "gene", why)] if in_x else []
    remarks = Remarks(Provenance(omissions=tuple(omissions)), choices={"layer": name})
    return pd.DataFrame(readings, columns=list(genes)).assign(**labels), remarks


@contextmanager
def open_h5ad(path: Path) -> Iterator[tuple[pd.DataFrame, dict[str, Layer]]]:
    """`obs`, and the matrices by the names that `files.layer` takes. Errors in the block name the file."""
    check_exists(path)
    with naming(path):
        try:
            import h5py

            with h5py.File(path, "r") as store:
                yield _contents(store, path)
        except ModuleNotFoundError as error:
            raise InputError(
                f"reading it needs {error.name}. Install it with: pip install 'planner[h5ad]'"
            ) from None
        except (OSError, KeyError) as error:
            raise InputError(f"this is not a readable h5ad file ({error}). Save it again.") from None


def _contents(store: Any, path: Path) -> tuple[pd.DataFrame, dict[str, Layer]]:
    import anndata
    import h5py

    with warnings.catch_warnings():
        # anndata's advice on old layouts and repeated names is for those who write the file.
        warnings.simplefilter("ignore")
        if isinstance(store["obs"], h5py.Dataset) or "raw.X" in store:
            # Before anndata 0.7 the parts did not describe themselves, so they can only be read together.
            whole = anndata.read_h5ad(path)
            obs, var, matrices = whole.obs, whole.var, {"X": whole.X, **whole.layers}
            raw = None if whole.raw is None else Layer(whole.raw.var, whole.raw.X)
        else:
            obs, var = (pd.DataFrame(anndata.io.read_elem(store[name])) for name in ("obs", "var"))
            matrices = {"X": store.get("X"), **store.get("layers", {})}
            has_raw = isinstance(store.get("raw"), h5py.Group) and "X" in store["raw"]
            raw = Layer(anndata.io.read_elem(store["raw/var"]), store["raw/X"]) if has_raw else None
    layers = {
        name: Layer(var, matrix)
        for name, matrix in matrices.items()
        if matrix is not None and getattr(matrix, "shape", True)
    }
    return obs, ({"raw": raw} if raw else {}) | layers


def check_layer(chosen: str | None, layers: dict[str, Layer]) -> None:
    if not layers:
        raise InputError("it holds no matrix. Save it again with X.")
    if chosen is not None and chosen not in layers:
        raise InputError(f"it has no layer {chosen!r} for files.layer. {suggest(chosen, layers)}")


def _layer_name(layers: dict[str, Layer], panel: Panel) -> str:
    """X and `.raw` are scaled differently, so all genes come from one of them."""
    chosen = panel.files.layer
    check_layer(chosen, layers)
    name = chosen or ("X" if "X" in layers else next(iter(layers)) if len(layers) == 1 else None)
    if name is None:
        raise InputError(f"it has no X. Name a layer with `files: {{layer: ...}}`. {suggest('X', layers)}")
    genes = gene_columns(layers[name], panel)
    if len(genes) == len(panel.variables) or "raw" not in layers:
        return name
    in_raw = gene_columns(layers["raw"], panel)
    if len(in_raw) <= len(genes):
        return name
    if chosen:
        raise InputError(
            f"its layer {chosen!r} lacks {listing([gene for gene in in_raw if gene not in genes])}, which "
            ".raw holds. Write `files: {layer: raw}` in the panel, or save the layer with every gene."
        )
    return "raw"


def gene_columns(layer: Layer, panel: Panel) -> dict[str, int]:
    return find_channels(panel, gene_namings(layer))


def gene_namings(layer: Layer) -> list[list[str]]:
    """The index of `var`, then each of its columns of text."""
    texts = layer.var.select_dtypes(["object", "category", "string"])
    return [names.astype("string").fillna("").tolist() for names in (layer.var.index, *map(texts.get, texts))]


def _columns(matrix: Any, genes: list[int]) -> Floats:
    import h5py
    from anndata.io import sparse_dataset

    matrix = sparse_dataset(matrix) if isinstance(matrix, h5py.Group) else matrix
    cells, width = matrix.shape
    readings = np.empty((cells, len(genes)))
    if getattr(matrix, "format", None) == "csc":
        for column, gene in enumerate(track(genes, "Reading genes")):
            readings[:, column] = matrix[:, gene : gene + 1].toarray().ravel()
        return readings
    step = max(1, _ENTRIES_AT_ONCE // width)
    for start in track(range(0, cells, step), "Reading cells"):
        block = matrix[start : min(start + step, cells)][:, genes]
        readings[start : start + step] = block if isinstance(block, np.ndarray) else block.toarray()
    return readings
