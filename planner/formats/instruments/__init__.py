"""Files as instruments and their software write them, read into the plain results table.

What a file says beside its table is in the table's `attrs`, for `remarks_of`.
"""

from pathlib import Path

import pandas as pd

from planner.errors import naming
from planner.formats.instruments.fcs import read_fcs
from planner.formats.instruments.h5ad import read_h5ad
from planner.formats.instruments.midas import midas_results
from planner.formats.instruments.midas_headings import is_midas
from planner.formats.instruments.remarks import with_remarks
from planner.formats.workbooks import check_exists
from planner.records.panel import Panel

INSTRUMENT_SUFFIXES = (".fcs", ".h5ad")


def read_instrument(path: Path, panel: Panel, stem: str | None = None) -> pd.DataFrame:
    """A row for each cell: the panel's variables that the file holds, and what it says of their wells.

    `stem` starts the ids of wells that have none.
    """
    check_exists(path)
    is_fcs = path.suffix.lower() == ".fcs"
    with naming(path):
        table, remarks = read_fcs(path, panel) if is_fcs else read_h5ad(path, panel, stem or path.stem)
    return with_remarks(table.set_axis(range(1, len(table) + 1)), remarks)


def plain_table(frame: pd.DataFrame, panel: Panel, path: Path, stem: str | None = None) -> pd.DataFrame:
    """The results in a MIDAS table; any other table as it is."""
    return with_remarks(*midas_results(frame, panel, path, stem or path.stem)) if is_midas(frame) else frame
