"""The rows of a table that are no wells of the experiment: blanks and standards, summaries, and units."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from planner.arrays import Bools
from planner.formats.labels import heading_word
from planner.formats.marks import read_mark
from planner.formats.row_words import BARE_SUMMARY, BLANK, BLANK_TYPE, MAYBE_SUMMARY, SUMMARY, plain_words
from planner.formats.tables import as_text
from planner.records.batch import holds_planned_id
from planner.records.names import fold
from planner.records.panel import Panel
from planner.records.plate import position_name
from planner.records.provenance import Omission

_NAMING = ("wellid", "wellname", "sampleid", "samplename", "name", "description", "treatment", "condition")
_TYPING = ("type", "sampletype", "welltype", "content", "role", "task")
_BIOPLEX_UNKNOWN = re.compile(r"X\d+")
_BIOPLEX_BLANK_OR_STANDARD = re.compile(r"B|e?S\d+")
_UNIT = re.compile(r"[(\[]?(?:[a-zμ%.]+(?:/[a-zμ]+)?)[)\]]?")


def without_other_rows(
    table: pd.DataFrame, labels: Mapping[str, str], readings: Sequence[str], panel: Panel, name: str
) -> tuple[pd.DataFrame, list[Omission]]:
    """`labels` and `readings` are headings, and `name` is the file's."""
    if panel.readout != "discrete" and _has_units_row(table, labels, readings):
        table = table.iloc[1:]
    others = [heading for heading in table.columns if heading not in (*labels.values(), *readings)]
    # The labels are searched many times, which is quicker by their codes.
    table = table.copy(deep=False)
    for heading in labels.values():
        table[heading] = pd.Categorical.from_codes(*pd.factorize(table[heading].to_numpy()))
    blanks = blank_rows(table, labels, others, panel)
    summaries = _summary_rows(table, labels, others, panel) & ~blanks
    omissions = [
        Omission(int(blanks.sum()), "row", f"of {name} for blanks or standards"),
        Omission(int(summaries.sum()), "row", f"of {name} for summaries such as Mean or SD"),
    ]
    omissions = [omission for omission in omissions if omission.number]
    return (table[~(blanks | summaries)] if omissions else table), omissions


def blank_rows(
    table: pd.DataFrame, labels: Mapping[str, str], others: Collection[str], panel: Panel
) -> Bools:
    """The rows that a label, or one of the `others` that names or types wells, calls blank."""
    blanks = np.zeros(len(table), dtype=bool)
    for heading in (labels[key] for key in ("sample", "position", "reagents") if key in labels):
        blanks |= _saying(BLANK, table[heading], panel)
    for heading in others:
        if (word := heading_word(heading)) in (*_NAMING, *_TYPING):
            said = _saying(BLANK_TYPE if word in _TYPING else BLANK, table[heading], panel)
            blanks |= said & ~said.all()
        if word == "type" and _where(_BIOPLEX_UNKNOWN.fullmatch, table[heading]).any():
            blanks |= _where(_BIOPLEX_BLANK_OR_STANDARD.fullmatch, table[heading])
    return blanks


def _summary_rows(
    table: pd.DataFrame, labels: Mapping[str, str], others: Sequence[str], panel: Panel
) -> Bools:
    """A row with a position is a well. `SD` or `Max` may name one too, unless the table has a Mean row."""
    sure, maybe, placed, named = np.zeros((4, len(table)), dtype=bool)
    if "position" in labels:
        placed = _where(position_name, table[labels["position"]])
    if "sample" in labels:
        placed |= _where(holds_planned_id, table[labels["sample"]])
        named = _where(bool, table[labels["sample"]])
    if placed.all():
        return sure
    for heading in (labels[key] for key in ("sample", "position", "reagents") if key in labels):
        sure |= _saying(SUMMARY, table[heading], panel)
        maybe |= _saying(MAYBE_SUMMARY, table[heading], panel)
    unnamed = ~named & ~placed
    for heading in (
        (*others, *(labels[key] for key in ("plate", "batch") if key in labels)) if unnamed.any() else ()
    ):
        if table[heading].dtype.kind == "O":
            said = _saying(BARE_SUMMARY, table[heading], panel)
            # A column that says `Median` of every row tells what the readings are.
            if said.any() and not said.all():
                sure |= said & unnamed
                maybe |= _saying(MAYBE_SUMMARY, table[heading], panel) & unnamed
    sure &= ~placed
    undescribed = "reagents" in labels and ~_where(bool, table[labels["reagents"]])
    return sure | (maybe & ~placed & (sure.any() | undescribed))


def _has_units_row(table: pd.DataFrame, labels: Mapping[str, str], readings: Sequence[str]) -> bool:
    """Whether the first row is like `,pg/mL,pg/mL`."""
    if len(table) < 2 or not readings:
        return False
    first = {heading: fold(as_text(cell)) for heading, cell in table.iloc[0].dropna().items()}
    unlabelled = all(first.get(heading, "") in ("", "-", "unit", "units") for heading in labels.values())
    units = [first.get(heading, "") for heading in readings]
    return unlabelled and all(
        unit in ("", "-") or (_UNIT.fullmatch(unit) and not read_mark(unit)) for unit in units
    )


def _saying(words: re.Pattern[str], column: pd.Series, panel: Panel) -> Bools:
    """The cells that hold these words, unless they name a reagent."""

    def says(cell: str) -> bool:
        if not words.fullmatch(plain_words(cell)):
            return False
        return not {fold(name) for name in panel.reagents}.issuperset(map(fold, cell.split("+")))

    return _where(says, column)


def _where(test: Callable[[str], object], column: pd.Series) -> Bools:
    codes, cells = pd.factorize(column)
    return np.asarray(np.array([*(bool(test(as_text(cell))) for cell in cells), False])[codes])
