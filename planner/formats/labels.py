"""The columns of a table that say which well a row comes from, and what was in it."""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner.errors import InputError
from planner.formats.marks import is_spreadsheet_error
from planner.formats.tables import as_text
from planner.records.batch import holds_planned_id
from planner.records.condition import condition_name
from planner.records.doses import mixed_units
from planner.records.names import fold, respell
from planner.records.panel import Panel
from planner.records.panel_rules import WELL_COLUMNS
from planner.records.plate import position_name

Labels = dict[str, str]
"""A well's entries in the columns that describe wells; empty cells are left out."""
Texts = NDArray[Any]

GROUPS = ("plate", "batch", "block", "lane")
_SYNONYMS = {
    "sample": ("sampleid",),
    "plate": ("plateid", "platename"),
    "position": ("well", "wellposition", "wellid", "wellname"),
    "reagents": ("reagent",),
}
_MAY_HOLD_IDS = ("samplename", *_SYNONYMS["position"])
_MAY_HOLD_POSITIONS = ("location", "welllocation", "well#", "pos")
_WORDS = {*WELL_COLUMNS, *_MAY_HOLD_IDS, *_MAY_HOLD_POSITIONS, *chain(*_SYNONYMS.values())}
_LUMINEX_LOCATION = re.compile(r"\d+\((?:1,)?(\w+)\)")


def heading_word(heading: str) -> str:
    """The same for `Well ID`, `well_id` and `WellID`."""
    return re.sub(r"[ _.-]", "", fold(heading))


def is_label_heading(heading: str) -> bool:
    return heading_word(heading) in _WORDS


def label_headings(table: pd.DataFrame, panel: Panel, source: str) -> dict[str, str]:
    """The heading of each label that the table has. Where several could be it, their cells decide."""
    headings: dict[str, str] = {}
    for heading in table.columns:
        is_label = heading not in panel.variables and is_label_heading(heading)
        if is_label and (other := headings.setdefault(heading_word(heading), heading)) != heading:
            raise InputError(f"{source}: columns {other!r} and {heading!r} are alike. Rename or remove one.")

    def named(words: Iterable[str]) -> list[str]:
        return [headings[word] for word in words if word in headings]

    def holding(test: Callable[[str], object], among: list[str]) -> list[str]:
        return [h for h in among if any(test(as_text(cell)) for cell in table[h].unique())]

    found = {key: named((key, *_SYNONYMS.get(key, ()))) for key in WELL_COLUMNS}
    if others := holding(holds_planned_id, named(_MAY_HOLD_IDS)):
        found["sample"] = holding(holds_planned_id, found["sample"]) or others
    if len(positions := [heading for heading in found["position"] if heading not in others]) > 1:
        positions = holding(_position, positions) or positions
    positions = positions or holding(_position, named(_MAY_HOLD_POSITIONS))
    return {key: own[0] for key, own in (found | {"position": positions}).items() if own}


def label_columns(
    table: pd.DataFrame, headings: dict[str, str], panel: Panel, source: str
) -> dict[str, Texts]:
    """The labels under these `headings`, as text in one spelling."""
    columns = {}
    for key, heading in headings.items():
        codes, distinct = pd.factorize(table[heading])
        cells = ["" if is_spreadsheet_error(cell) else cell for cell in map(as_text, distinct)]
        mixed = set(mixed_units(cells, panel.reagents)) if key == "reagents" else ()
        labels, spellings = [], dict[str, str]()
        for code, cell in enumerate(cells):
            try:
                if cell in mixed:
                    raise InputError(
                        f"{cell!r} has another unit than above. Give all doses as the panel does."
                    )
                label = cell and _spelled(key, cell, panel)
            except InputError as error:
                row = table.index[(codes == code).argmax()]
                raise InputError(f"{source}, row {row}, column {heading!r}: {error}") from None
            labels.append(spellings.setdefault(group_word(label), label) if key in GROUPS else label)
        columns[key] = np.array([*labels, ""], dtype=object)[codes]
    return columns


def group_word(label: str) -> str:
    """The same for `Plate 1` and `plate 1`, and for `01`, `1` and `1.0`."""
    return found[1] if (found := re.fullmatch(r"0*(\d+)(?:[.,]0)?", label)) else fold(label)


def _spelled(key: str, cell: str, panel: Panel) -> str:
    if key == "reagents":
        return condition_name(panel.condition(cell))
    if key == "block" and panel.assay:
        return respell(cell, panel.assay.blocks)
    return _position(cell) or cell if key == "position" else cell


def _position(cell: str) -> str | None:
    """Luminex writes `13(1,E2)`: a running number, the plate and the well."""
    return position_name(found[1] if (found := _LUMINEX_LOCATION.fullmatch(cell)) else cell)
