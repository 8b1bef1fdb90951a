"""The columns of a table that say which well a row comes from, and what was in it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner.errors import InputError
from planner.formats.tables import as_text
from planner.records.condition import condition_name
from planner.records.names import fold, respell
from planner.records.panel import Panel
from planner.records.panel_rules import WELL_COLUMNS
from planner.records.plate import position_name

Labels = dict[str, str]
"""A well's entries in the columns that describe wells; empty cells are left out."""

_SYNONYMS = {"well": "position", "reagent": "reagents", "sample id": "sample", "sample_id": "sample"}
LABEL_HEADINGS = (*WELL_COLUMNS, *_SYNONYMS)


def label_columns(table: pd.DataFrame, panel: Panel, source: str) -> dict[str, NDArray[Any]]:
    """Those of the columns that the table has, as text in one spelling."""
    headings = {fold(heading): heading for heading in table.columns if heading not in panel.variables}
    synonyms = {key: headings[word] for word, key in _SYNONYMS.items() if word in headings}
    columns = {}
    for key in WELL_COLUMNS:
        if (heading := headings.get(key, synonyms.get(key))) is None:
            continue
        codes, cells = pd.factorize(table[heading])
        labels = []
        for code, cell in enumerate(map(as_text, cells)):
            try:
                labels.append(cell and _spelled(key, cell, panel))
            except InputError as error:
                row = table.index[(codes == code).argmax()]
                raise InputError(f"{source}, row {row}, column {heading!r}: {error}") from None
        columns[key] = np.array([*labels, ""], dtype=object)[codes]
    return columns


def _spelled(key: str, cell: str, panel: Panel) -> str:
    if key == "reagents":
        return condition_name(panel.condition(cell))
    if key == "block" and panel.assay:
        return respell(cell, panel.assay.blocks)
    return position_name(cell) or cell if key == "position" else cell
