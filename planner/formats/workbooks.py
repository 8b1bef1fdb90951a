"""The cells of a workbook, and the limits on the size of users' files."""

from pathlib import Path
from typing import Any

from planner.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_BYTES = 2_000_000_000
MOST_WORKBOOK_BYTES = 100_000_000


def read_sheets(path: Path) -> dict[str, list[list[Any]]]:
    """The cells of each sheet, from A1, with "" where empty."""
    from python_calamine import CalamineError, CalamineWorkbook

    check_size(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            return {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets}
    except CalamineError as error:
        raise InputError(
            f"{path}: this is not a readable workbook ({error}). Save it again as .xlsx."
        ) from None


def check_size(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    most = MOST_WORKBOOK_BYTES if path.suffix.lower() in WORKBOOK_SUFFIXES else MOST_BYTES
    if path.stat().st_size > most:
        raise InputError(
            f"{path}: it is above the limit of {most // 10**6:,} MB. Split it into several files."
        )
