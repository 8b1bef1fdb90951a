"""Files as instruments and their software write them, read into the plain results table."""

from pathlib import Path

import pandas as pd

from planner.errors import InputError
from planner.formats.instruments.fcs import read_fcs
from planner.formats.instruments.h5ad import read_h5ad
from planner.formats.instruments.midas import is_midas, midas_results
from planner.records.panel import Panel

_READERS = {".fcs": read_fcs, ".h5ad": read_h5ad}
INSTRUMENT_SUFFIXES = tuple(_READERS)


def read_instrument(path: Path, panel: Panel) -> pd.DataFrame:
    """A row for each cell: the panel's variables that the file holds, and what it says of their wells."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    suffix = path.suffix.lower()
    try:
        table = _READERS[suffix](path, panel)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{path}: reading it needs {error.name}. Install it with: pip install 'planner[{suffix[1:]}]'"
        ) from None
    return table.set_axis(range(1, len(table) + 1))


def plain_table(frame: pd.DataFrame, panel: Panel, path: Path) -> pd.DataFrame:
    """The results in a MIDAS table; any other table as it is."""
    return midas_results(frame, panel, str(path)) if is_midas(frame) else frame
