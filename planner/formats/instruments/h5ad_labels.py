"""The well and the reagents of each cell, from the `obs` table of an AnnData file."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner.errors import InputError, suggest
from planner.records.names import fold, respell
from planner.records.panel import Panel

_USUAL_OBS = {
    "sample": ("sample",),
    "reagents": ("reagents", "perturbation"),
    "batch": ("batch",),
    "block": ("block",),
}
_USUAL_CONTROLS = {"non-targeting", "non_targeting", "nontargeting", "ntc", "ctrl"}


def cell_labels(obs: pd.DataFrame, panel: Panel, stem: str) -> dict[str, NDArray[Any]]:
    """In a pooled screen `sample` is a lane, and the cells of each condition in a lane are a well."""
    headings = _headings(obs, panel)
    labels = {
        role: obs[heading].astype("string").fillna("").to_numpy(dtype=object)
        for role, heading in headings.items()
    }
    if "reagents" not in labels:
        return labels
    labels["reagents"] = _conditions(labels["reagents"], panel)
    if "sample" not in labels or "sample" in panel.files.obs:
        return labels
    cells = pd.DataFrame(labels)
    has_other_role = list(headings.values()).count(headings["sample"]) > 1
    if has_other_role or (cells.groupby("sample")["reagents"].nunique() > 1).mean() > 0.5:
        if not has_other_role:
            labels.setdefault("batch", labels["sample"])
        codes, wells = pd.MultiIndex.from_frame(cells).factorize()
        names = [" ".join([stem, *dict.fromkeys(filter(None, well))]) for well in wells]
        labels["sample"] = np.array(names, dtype=object)[codes]
    return labels


def _headings(obs: pd.DataFrame, panel: Panel) -> dict[str, str]:
    chosen = {str(role): name for role, name in panel.files.obs.items()}
    headings = {}
    for role, usual in _USUAL_OBS.items():
        wanted = [respell(name, obs.columns) for name in ([chosen[role]] if role in chosen else usual)]
        if present := [name for name in wanted if name in obs]:
            headings[role] = present[0]
        elif role in chosen:
            hint = suggest(wanted[0], obs.columns)
            raise InputError(f"its obs has no column {wanted[0]!r} for files.obs.{role}. {hint}")
    return headings


def _conditions(guides: NDArray[Any], panel: Panel) -> NDArray[Any]:
    usual = _USUAL_CONTROLS.difference(map(fold, panel.reagents))
    controls = usual.union(map(fold, panel.files.control_labels))
    codes, spelled = pd.factorize(guides)
    if "" in spelled:
        raise InputError(
            f"{np.sum(guides == ''):,} cells have no perturbation label in obs. Remove them, or label them "
            "as controls if they are."
        )
    kept = ([name for name in text.split("+") if fold(name) not in controls] for text in spelled)
    conditions = np.array(["+".join(sorted(names)) or "control" for names in kept], dtype=object)
    return np.asarray(conditions[codes])
