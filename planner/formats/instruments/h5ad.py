"""AnnData files (Virshup and others, JOSS 9:4371, 2024): cells by genes, with the cells' labels in `obs`.

The matrix may be far larger than memory, so it is read a block of cells at a time, or gene by gene where
it is stored by column, and only the panel's genes are kept.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.errors import InputError, suggest
from planner.formats.instruments.channels import find_channels
from planner.progress import track
from planner.records.names import fold, respell
from planner.records.panel import Panel

MOST_READINGS = 250_000_000
_ENTRIES_AT_ONCE = 10_000_000
_USUAL_OBS = {
    "sample": ("sample",),
    "reagents": ("reagents", "perturbation"),
    "batch": ("batch",),
    "block": ("block",),
}


def read_h5ad(path: Path, panel: Panel) -> pd.DataFrame:
    """Genes are found by the index of `var`, then by its columns of text, such as symbols."""
    import h5py

    try:
        with h5py.File(path, "r") as store:
            obs, var = _annotations(store["obs"]), _annotations(store["var"])
            texts = var.select_dtypes(["object", "category", "string"])
            names = [var.index.astype(str), *(texts[name].astype(str) for name in texts)]
            genes = find_channels(panel, names, str(path))
            if len(obs) * len(genes) > MOST_READINGS:
                raise InputError(
                    f"{path}: {len(obs):,} cells of {len(genes)} genes are above the limit of "
                    f"{MOST_READINGS:,} readings. Keep fewer cells."
                )
            labels = _labels(obs, panel, path)
            readings = _columns(_matrix(store, panel.files.layer, path), list(genes.values()))
    except (OSError, KeyError) as error:
        raise InputError(f"{path}: this is not a readable h5ad file ({error}). Save it again.") from None
    return pd.DataFrame(readings, columns=list(genes)).assign(**labels)


def _annotations(element: Any) -> pd.DataFrame:
    from anndata.io import read_elem

    return pd.DataFrame(read_elem(element))


def _matrix(store: Any, layer: str | None, path: Path) -> Any:
    import h5py
    from anndata.io import sparse_dataset

    layers = store.get("layers", {})
    if layer is not None and layer not in layers:
        raise InputError(f"{path}: it has no layer {layer!r} for files.layer. {suggest(layer, layers)}")
    element = store["X"] if layer is None else layers[layer]
    return element if isinstance(element, h5py.Dataset) else sparse_dataset(element)


def _columns(matrix: Any, genes: list[int]) -> Floats:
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


def _labels(obs: pd.DataFrame, panel: Panel, path: Path) -> dict[str, Any]:
    labels = {}
    chosen = {str(role): name for role, name in panel.files.obs.items()}
    for role, usual in _USUAL_OBS.items():
        wanted = [respell(name, obs.columns) for name in ([chosen[role]] if role in chosen else usual)]
        if present := [name for name in wanted if name in obs]:
            labels[role] = obs[present[0]].astype("string").fillna("").to_numpy(dtype=object)
        elif role in chosen:
            hint = suggest(wanted[0], obs.columns)
            raise InputError(f"{path}: its obs has no column {wanted[0]!r} for files.obs.{role}. {hint}")
    if "reagents" in labels:
        controls = set(map(fold, panel.files.control_labels))
        codes, spelled = pd.factorize(labels["reagents"])
        if "" in spelled:
            raise InputError(
                f"{path}: {np.sum(labels['reagents'] == ''):,} cells have no perturbation label in obs. "
                "Remove them, or label them as controls if they are."
            )
        kept = ([name for name in text.split("+") if fold(name) not in controls] for text in spelled)
        labels["reagents"] = np.array(["+".join(names) or "control" for names in kept], dtype=object)[codes]
    return labels
