"""A table as it was saved, brought to a row for each well or cell and a column for each variable."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from planner.errors import InputError
from planner.formats.footer import NUMBER
from planner.formats.instruments import INSTRUMENT_SUFFIXES, plain_table, read_instrument
from planner.formats.instruments.midas_headings import headings as midas_headings
from planner.formats.instruments.midas_headings import is_midas, is_midas_heading
from planner.formats.labels import heading_word, is_label_heading, label_headings
from planner.formats.long_tables import (
    is_long_heading,
    joining_labels,
    long_layout,
    widened,
    without_other_variables,
)
from planner.formats.other_rows import without_other_rows
from planner.formats.readings import with_decimal
from planner.formats.sample_sheet import SampleSheet
from planner.formats.tables import as_text, read_table
from planner.formats.time_column import Timing, find_times
from planner.formats.time_words import is_time_heading
from planner.formats.variable_columns import match_variables, variable_columns, variable_recogniser
from planner.records.doses import mixed_units
from planner.records.panel import Panel
from planner.records.panel_rules import WELL_COLUMNS
from planner.records.provenance import Omission

_AMOUNT = re.compile(r"dose|conc|amount")


@dataclass(frozen=True)
class ResultsTable:
    """`labels` and `readings` are headings of `rows`, and `keys` those that find a sample sheet's row."""

    rows: pd.DataFrame
    labels: dict[str, str]
    keys: dict[str, str]
    readings: list[str]
    omissions: list[Omission]
    timing: Timing


def read_file(file: Path, panel: Panel, stem: str) -> pd.DataFrame:
    if file.suffix.lower() in INSTRUMENT_SUFFIXES:
        return read_instrument(file, panel, stem)
    is_variable = variable_recogniser(panel)
    spellings = (name for names in panel.spellings.values() for name in names)

    def is_text(heading: str) -> bool:
        return panel.readout == "discrete" if is_variable(heading) else is_label_heading(heading)

    def is_expected(heading: str) -> bool:
        return any(
            test(heading) for test in (is_variable, is_label_heading, is_long_heading, is_midas_heading)
        )

    table = read_table(file, (*panel.variables, *spellings, *WELL_COLUMNS), is_text, is_expected)
    if is_midas(table):
        table = with_decimal(table, list(midas_headings(table, "DV")), panel)
    return plain_table(table, panel, file, stem)


def from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    table = frame.set_axis([as_text(heading) for heading in frame.columns], axis=1)
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"table: there are two columns {twice!r}. Rename or remove one.")
    table.attrs = {}
    return table


def results_table(table: pd.DataFrame, panel: Panel, file: Path, sheet: SampleSheet | None) -> ResultsTable:
    source = str(file)
    labels = label_headings(table, panel, source)
    wide = match_variables(panel, table.columns, source)
    long = None if wide else long_layout(table, labels.values(), panel, source)
    readings = [long.names, long.values] if long else variable_columns(panel, table.columns, source)
    if not len(table):
        raise InputError(f"{source}: it has a header and no rows. Export it again.")
    table, omissions = without_other_rows(table, labels, readings, panel, file.name)
    others = [heading for heading in table.columns if heading not in (*labels.values(), *readings)]
    timed = list(filter(is_time_heading, others))
    others = [heading for heading in others if heading not in timed]
    keys = sheet.shared_columns(file, labels, others) if sheet and len(table) else {}
    if "reagents" not in (*labels, *(sheet.gives if sheet else ())):
        keys |= _treatment(table, others, panel)
    bulk = not long and bool(panel.assay and panel.assay.cells_per_well == 1)
    timing = find_times(table, timed, labels | keys, bulk, panel, source)
    if timing.heading:
        table, labels = table.assign(**{timing.heading: timing.labels}), labels | {"time": timing.heading}
    if long:
        table, unlisted = without_other_variables(table, long, panel, file.name)
        omissions.append(unlisted)
        labels = joining_labels(table, long, labels, keys.values())
        table = widened(table, long, labels, keys.values(), panel, source)
        readings = list(panel.variables)
    return ResultsTable(table, labels, keys, readings, omissions, timing)


def _treatment(table: pd.DataFrame, others: Sequence[str], panel: Panel) -> dict[str, str]:
    """A `Treatment` column may stand in for `reagents`, if no other could hold more of what was added."""
    found = [heading for heading in others if heading_word(heading) in ("treatment", "condition")]
    if len(found) != 1:
        return {}
    for heading in others:
        if heading != found[0] and _may_describe_wells(table[heading]):
            return {}
    cells = map(as_text, table[found[0]].unique())
    return {} if any(mixed_units(cells, panel.reagents)) else {"treatment": found[0]}


def _may_describe_wells(column: pd.Series) -> bool:
    """Words, doses and marks such as 0 and 1 may; a running number or a reading that is not used does not."""
    word = heading_word(str(column.name))
    cells = {as_text(cell) for cell in column.dropna().unique()} - {""}
    if len(cells) < 2 or word.startswith(("rep", "sample")):
        return False
    numbers = all(map(NUMBER.fullmatch, cells))
    return not numbers or bool(_AMOUNT.search(word)) or 2 * len(cells) <= min(len(column), 40)
