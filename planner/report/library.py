"""A screen's pending library on the page."""

from planner.formats.guide_library import shown_library
from planner.records.batch import Batch
from planner.records.panel import Panel
from planner.report.tables import Table

_MOST_GUIDES = 15


def guides_table(batch: Batch, panel: Panel) -> Table:
    """The start of a screen's library."""
    table = shown_library(batch, panel)
    rest = f"The first {_MOST_GUIDES} of the {len(table):,} rows" if len(table) > _MOST_GUIDES else "The rows"
    rows = table.head(_MOST_GUIDES).to_numpy().tolist()
    return Table([name.capitalize() for name in table.columns], rows, f"{rest} of library.csv.")
