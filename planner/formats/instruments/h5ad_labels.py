"""The well and the reagents of each cell, from the `obs` table of an AnnData file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner.errors import InputError, suggest
from planner.formats.time_words import TIME_POINT, is_time_heading
from planner.records.names import fold, respell
from planner.records.panel import Panel
from planner.records.times import MOST_TIMES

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
    labels = {role: _texts(obs[heading]) for role, heading in headings.items()}
    if found := _time_heading(obs, panel):
        labels[TIME_POINT if "time" in panel.files.obs else found] = _texts(obs[found])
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


def _texts(column: pd.Series) -> NDArray[Any]:
    return np.asarray(column.astype("string").fillna(""), dtype=object)


def _headings(obs: pd.DataFrame, panel: Panel) -> dict[str, str]:
    found = {role: _heading(obs, role, usual, panel) for role, usual in _USUAL_OBS.items()}
    return {role: heading for role, heading in found.items() if heading}


def _time_heading(obs: pd.DataFrame, panel: Panel) -> str | None:
    """A time that differs from cell to cell, such as a pseudotime, is not when they were read."""
    named = [name for name in obs.columns if is_time_heading(name) and name not in panel.variables]
    usual = [name for name in named if obs[name].nunique() <= MOST_TIMES]
    return _heading(obs, "time", sorted(usual, key=lambda name: name != "time"), panel)


def _heading(obs: pd.DataFrame, role: str, usual: Sequence[str], panel: Panel) -> str | None:
    chosen = [name for own, name in panel.files.obs.items() if own == role]
    wanted = [respell(name, obs.columns) for name in chosen or usual]
    if chosen and wanted[0] not in obs:
        hint = suggest(wanted[0], obs.columns)
        raise InputError(f"its obs has no column {wanted[0]!r} for files.obs.{role}. {hint}")
    return next((name for name in wanted if name in obs), None)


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
