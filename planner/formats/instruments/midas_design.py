"""What was in each row of a MIDAS table: its reagents, its cell line, or no cells at all."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from planner.arrays import Bools, Floats
from planner.errors import InputError
from planner.formats.instruments.midas_headings import Treatment, headings, treatments
from planner.formats.numbers import to_numbers
from planner.formats.row_words import BARE_SUMMARY, BLANK, BLANK_TYPE, plain_words
from planner.formats.tables import text_column
from planner.records.names import fold, respell
from planner.records.panel_sections import Reagent

_TRUTHS = {"true": "1", "false": "0"}
_MARK = r"(?i)1([.,]0*)?|true"
_NAMING = re.compile(r"(?i)(sample|well)?[ _.]?(id|name)?")
_CONTROL_TYPES = ("c", "ctl", "ctrl", "control")


def identifier(frame: pd.DataFrame, *names: str) -> pd.Series:
    """The text of the first column `ID:name` or `name`; empty if there is none."""
    known = {fold(str(heading)): heading for heading in frame.columns}
    known |= {fold(name): heading for heading, name in headings(frame, "ID").items()}
    found = [known[name] for name in names if name in known]
    return text_column(frame[found[0]]) if found else pd.Series("", frame.index, dtype=object)


def marked_controls(frame: pd.DataFrame) -> Bools:
    return np.asarray(identifier(frame, "type").map(fold).isin(_CONTROL_TYPES))


def refuse_unknown_types(frame: pd.DataFrame, untreated: Bools, source: str) -> None:
    """Where controls are marked as such, an untreated row of some other type may well hold no cells."""
    types, controls = identifier(frame, "type"), marked_controls(frame)
    unknown = untreated & ~controls & ~types.map(fold).str.fullmatch(r"|t|treat.*")
    if controls.any() and unknown.any():
        raise InputError(
            f"{source}, row {unknown.idxmax()}: it has no treatment, and its type is "
            f"{types[unknown].iloc[0]!r}. Write `control` or `blank`."
        )


def marked_blanks(frame: pd.DataFrame, source: str) -> Bools:
    """The rows that a treatment or an `ID:` column calls blank, or a summary of others."""
    marks = [doses(frame, column, source) > 0 for column in treatments(frame) if column.kind == "blank"]
    types = identifier(frame, "type").map(plain_words)
    for heading in (*headings(frame, "ID"), *filter(_NAMING.fullmatch, frame.columns)):
        words = text_column(frame[heading]).map(plain_words)
        said = (
            words.str.fullmatch(BLANK)
            | words.str.fullmatch(BARE_SUMMARY)
            | (words == "sd") & words.eq("mean").any()
        )
        marks.append(said.to_numpy() & (not said.all()))
    return np.asarray(np.any([(types == "b") | types.str.fullmatch(BLANK_TYPE), *marks], axis=0))


def undescribed(frame: pd.DataFrame, untreated: Bools) -> Bools:
    """The rows with no type and nothing in any `TR:` column, where controls have zeros."""
    empty = np.all([text_column(frame[column.heading]) == "" for column in treatments(frame)], axis=0)
    return np.asarray(empty & (identifier(frame, "type") == "") & (untreated & ~empty).any())


def doses(frame: pd.DataFrame, treatment: Treatment, source: str) -> Floats:
    """0 where the treatment is absent. R writes TRUE and FALSE for a logical column."""
    column = frame[treatment.heading]
    if column.dtype.kind not in "fiu":
        column = column.astype(object).map(lambda cell: _TRUTHS.get(fold(str(cell)), cell))
    amounts = np.nan_to_num(to_numbers(column, source))
    if (amounts < 0).any():
        raise InputError(
            f"{source}, row {frame.index[amounts.argmin()]}, column {treatment.heading!r}: a treatment "
            "cannot be negative. Write 0 or nothing where it is absent, and else 1 or its dose."
        )
    return np.asarray(amounts)


def reagents_by_row(
    frame: pd.DataFrame, shelf: Mapping[str, Reagent], source: str
) -> dict[Treatment, list[str]]:
    """Each treatment's reagent in each row, or "". A vehicle is a reagent only if `shelf` lists it."""
    columns: dict[str, Treatment] = {}
    listed = {fold(name.partition("@")[0]) for name in shelf}
    given = [
        treatment
        for treatment in treatments(frame)
        if treatment.kind in ("inhibitor", "stimulus", "cue")
        or (treatment.kind == "vehicle" and fold(treatment.label) in listed)
    ]
    raised = {fold(name.partition("@")[0]) for name, reagent in shelf.items() if reagent.direction == "up"}
    free = listed - raised - {fold(treatment.name) for treatment in given}
    for treatment in given:
        # The panel may call the drug of `TR:U0126:Inhibitors` by its own name.
        by_label = fold(treatment.name) not in listed and fold(treatment.label) in free
        name = treatment.label if by_label else treatment.name
        if (other := columns.setdefault(name, treatment)) is not treatment:
            raise InputError(
                f"{source}: columns {other.heading!r} and {treatment.heading!r} are both the reagent "
                f"{name!r}. Rename or merge them."
            )
    return {column: _dosed(name, doses(frame, column, source), shelf) for name, column in columns.items()}


def conditions(reagents: Mapping[Treatment, list[str]], rows: int) -> list[str]:
    return [
        "+".join(filter(None, (own[row] for own in reagents.values()))) or "control" for row in range(rows)
    ]


def cell_lines(frame: pd.DataFrame, source: str) -> pd.Series:
    """Each row's line, or "". Lines have a column of marks each, or one column holds their names."""
    lines = identifier(frame, "block", "cellline", "cell line", "celltype")
    if (lines != "").any():
        return lines
    marks, names = {}, []
    for column in (column for column in treatments(frame) if column.kind == "cell line"):
        text = text_column(frame[column.heading])
        if column.label and (text.str.fullmatch(_MARK).any() or text.isin(["", "0"]).all()):
            marks[column.label] = _line_marks(frame, column, source)
        # DataRail also puts each row's own label in such a column.
        elif not text.is_unique:
            names.append(text)
    if len(marks) == 1 and not any(mark.any() for mark in marks.values()):
        return lines + next(iter(marks))
    for line, mark in marks.items():
        if (twice := mark & (lines != "")).any():
            raise InputError(
                f"{source}, row {twice.idxmax()}: it is marked as both {lines[twice].iloc[0]!r} and "
                f"{line!r}. Mark one cell line."
            )
        lines = lines.mask(mark, line)
    return names[0] if names and not marks else lines


def _line_marks(frame: pd.DataFrame, line: Treatment, source: str) -> pd.Series:
    marks = pd.Series(doses(frame, line, source), frame.index)
    if (other := ~marks.isin([0, 1])).any():
        raise InputError(
            f"{source}, row {other.idxmax()}, column {line.heading!r}: a cell line is marked with 1. Give "
            "each line its own column, and remove rows that are no wells."
        )
    return marks == 1


def _dosed(name: str, amounts: Floats, shelf: Mapping[str, Reagent]) -> list[str]:
    """`name@dose`, unless the column only says where `name` is: with 1, or with the panel's own dose."""
    levels = set(amounts[amounts > 0].tolist())
    reagent = shelf.get(respell(name, shelf))
    by_dose = any(fold(other).startswith(fold(f"{name}@")) for other in shelf)
    if reagent and reagent.dose:
        plain = levels in ({1}, {reagent.dose})
    else:
        plain = len(levels) == 1 and (reagent is not None or not by_dose)
    return ["" if dose == 0 else name if plain else f"{name}@{dose:.12g}" for dose in amounts]
