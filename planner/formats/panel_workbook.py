"""A panel as a workbook: the sheets `variables` and `reagents` are tables, and `settings` holds the rest."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from planner.errors import InputError, suggest
from planner.formats.header import find_header
from planner.formats.marks import UNSAVED_FORMULA, UNSAVED_PROBLEM, is_spreadsheet_error
from planner.formats.tables import as_text
from planner.formats.workbooks import read_sheets
from planner.records.document import Document, Keys
from planner.records.names import fold

_FIRST_COLUMNS = {"variables": "variable", "reagents": "reagent", "settings": "key"}
Row = tuple[str, str, list[tuple[str, str]]]
"""Its place, its name, and its other filled cells under their headings."""


def read_workbook(path: Path) -> Document:
    sheets = {fold(name): rows for name, rows in read_sheets(path).items() if rows}
    for name in sorted(sheets.keys() - {*_FIRST_COLUMNS, "notes"}):
        raise InputError(
            f"{path}: a panel has no sheet {name!r}. {suggest(name, [*_FIRST_COLUMNS, 'notes'])}"
        )
    document = Document(str(path), {})
    for place, name, cells in _rows(sheets, "variables", path):
        spellings = [item for heading, cell in cells if heading != "notes" for item in _items(cell)]
        _put(document, ("variables", name), spellings, place)
    reagents = []
    for place, name, cells in _rows(sheets, "reagents", path):
        reagent: dict[str, Any] = {heading: cell for heading, cell in cells if heading != "notes"}
        reagents.append(reagent)
        if len(doses := _items(reagent.get("dose", ""))) > 1:
            reagent["dose"] = doses
        _put(document, ("reagents", name), reagent, place)
    for place, name, cells in _rows(sheets, "settings", path):
        if values := [item for heading, cell in cells if heading != "notes" for item in _items(cell)]:
            _put(document, tuple(name.split(".")), values if len(values) > 1 else values[0], place)
    unmeasured = document.fields.get("unmeasured", [])
    nodes = {
        *document.fields.get("variables", ()),
        *([unmeasured] if isinstance(unmeasured, str) else unmeasured),
    }
    for reagent in reagents:
        for key in {"target", "targets"} & reagent.keys():
            items = _items(reagent[key]) if isinstance(reagent[key], str) else reagent[key]
            reagent[key] = [t for item in items for t in ([item] if item in nodes else item.split("+"))]
    return document


def _rows(sheets: dict[str, list[list[Any]]], sheet: str, path: Path) -> Iterator[Row]:
    rows = [list(map(as_text, row)) for row in sheets.get(sheet, ())]
    if not rows:
        return
    first = _FIRST_COLUMNS[sheet]
    header = find_header(rows, lambda cell: fold(cell) == first)
    if not header.known:
        raise InputError(
            f"{path}, sheet {sheet}: it has no column {first!r}. Add a header row that names it."
        )
    headings = [fold(cell).replace(" ", "_") for cell in rows[header.row]]
    column = headings.index(first)
    for number, row in enumerate(rows[header.row + 1 :], header.row + 2):
        place = f"sheet {sheet}, row {number}"
        cells = [(headings[n], cell) for n, cell in enumerate(row) if cell and n != column]
        for heading, cell in zip(headings, row, strict=True):
            if heading != "notes" and (cell == UNSAVED_FORMULA or is_spreadsheet_error(cell)):
                problem = UNSAVED_PROBLEM if cell == UNSAVED_FORMULA else f"is {cell}. Correct it."
                raise InputError(f"{path}, {place}: the {heading} {problem}")
        if row[column]:
            yield place, row[column], cells
        elif cells:
            raise InputError(f"{path}, {place}: the {first} is empty. Fill it in, or remove the row.")


def _items(cell: str) -> list[str]:
    """A list in one cell. A bare comma does not split, since it may be a decimal mark."""
    return [item.strip() for item in re.split(r";|,\s|\n", cell) if item.strip()]


def _put(document: Document, keys: Keys, value: object, place: str) -> None:
    section = document.fields
    for key in keys[:-1]:
        section = section.setdefault(key, {}) if isinstance(section, dict) else None
    for depth in range(len(keys)):
        document.places.setdefault(keys[:depth] or keys, place)
    document.places[keys] = place
    if not isinstance(section, dict) or keys[-1] in section:
        raise InputError(document.message(keys, "it is given twice. Keep one row."))
    section[keys[-1]] = value
