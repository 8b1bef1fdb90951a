"""The cells of a workbook, and the limits on the size of users' files."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from planner.errors import InputError
from planner.formats.marks import UNSAVED_FORMULA

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_BYTES = 2_000_000_000
MOST_WORKBOOK_BYTES = 100_000_000


def read_sheets(path: Path) -> dict[str, list[list[Any]]]:
    """The cells of each sheet, from A1, with "" where empty and an error such as `#DIV/0!` as its text."""
    from python_calamine import CalamineError, CalamineWorkbook, CellError

    from planner.formats.formulas import unsaved_formulas

    check_size(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            cells = {
                sheet.name: [
                    [cell.value if isinstance(cell, CellError) else cell for cell in row]
                    for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
                ]
                for sheet in sheets
            }
        for name, row, column in unsaved_formulas(path) if path.suffix.lower() in (".xlsx", ".xlsm") else ():
            _put(cells[name], row, column, UNSAVED_FORMULA)
    except (CalamineError, BadZipFile, KeyError, ParseError) as error:
        raise InputError(
            f"{path}: this is not a readable workbook ({error}). Save it again as .xlsx."
        ) from None
    return cells


def _put(rows: list[list[Any]], row: int, column: int, cell: str) -> None:
    """The rows grow to take it, and stay of one length."""
    width = len(rows[0]) if rows else 0
    rows += ([""] * width for _ in range(len(rows), row + 1))
    for own in rows if column >= width else ():
        own += [""] * (column + 1 - width)
    rows[row][column] = cell


def check_exists(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")


def check_size(path: Path) -> None:
    check_exists(path)
    most = MOST_WORKBOOK_BYTES if path.suffix.lower() in WORKBOOK_SUFFIXES else MOST_BYTES
    if path.stat().st_size > most:
        raise InputError(
            f"{path}: it is above the limit of {most // 10**6:,} MB. Split it into several files."
        )
