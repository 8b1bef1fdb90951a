"""A sample sheet says what is in each file or well, where the data do not."""

import re
from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path, PureWindowsPath

import pandas as pd

from planner.errors import InputError
from planner.formats.labels import (
    Labels,
    group_word,
    heading_word,
    is_label_heading,
    label_columns,
    label_headings,
)
from planner.formats.other_rows import blank_rows
from planner.formats.tables import read_table
from planner.formats.time_column import find_times
from planner.formats.time_words import is_time_heading
from planner.records.batch import holds_planned_id
from planner.records.names import fold
from planner.records.panel import Panel
from planner.records.panel_rules import WELL_COLUMNS
from planner.records.times import LACKS_TIME

_IDS = ("sample", "plate", "position")
_FILE = ("file", "filename")
_SAMPLE_NUMBER = ("samplenumber", "sampleno", "samplenr", "sample#", "samplename")


class SampleSheet:
    """Rows are matched by `file`, then by the ids that the data have too, or else by other shared columns."""

    def __init__(self, path: str | PathLike[str], panel: Panel) -> None:
        self.path = Path(path)
        table = read_table(path, also=lambda h: is_label_heading(h) or heading_word(h) in _FILE)
        headings = label_headings(table, panel, str(path))
        self.gives = set(headings)
        others = {heading_word(h): h for h in table.columns if h not in headings.values()}
        names = next((table[others.pop(word)] for word in _FILE if word in others), pd.Series())
        self.files = {row: _parts(name) for row, name in names.items()}
        blanks = blank_rows(table, headings, others.values(), panel)
        self._blanks = set(table.index[blanks])
        if "reagents" in headings:
            table = table.assign(**{headings["reagents"]: table[headings["reagents"]].mask(blanks, "")})
        timed = [heading for heading in others.values() if is_time_heading(heading)]
        others = {word: heading for word, heading in others.items() if heading not in timed}
        table = table.assign(**{heading: table[heading].mask(blanks, "") for heading in timed})
        self.timing = find_times(table, timed, headings, True, panel, str(path))
        columns = label_columns(table, headings, panel, str(path))
        if self.timing.heading:
            columns["time"] = self.timing.labels
        self._others = {word: table[heading] for word, heading in others.items()}
        self.rows = {
            row: {key: column[n] for key, column in columns.items() if column[n]}
            for n, row in enumerate(table.index)
        }

    def shared_columns(self, file: Path, labels: Collection[str], others: Sequence[str]) -> dict[str, str]:
        """Where no id is shared, the data's `others` that find a well's row, by their keys in `complete`."""
        if self.gives & {"sample", "position"} & set(labels) or (
            self.files and len(self._rows_of(file)) == 1
        ):
            return {}
        words = {heading_word(heading): heading for heading in others}
        if shared := {word: heading for word, heading in words.items() if word in self._others}:
            return shared
        numbers = [words[word] for word in _SAMPLE_NUMBER if word in words]
        return {"sample": numbers[0]} if numbers and "sample" in self.gives else {}

    def complete(self, file: Path, wells: Sequence[Labels]) -> list[Labels | None]:
        """The labels of the wells of `file`, with those that the sheet adds; None for a blank."""
        rows = self._rows_of(file)
        keys = self._keys(rows, wells)
        if self.files and len(rows) == 1 and (len(wells) == 1 or keys in ([], ["time"])):
            return [self._joined(file, labels, rows[0]) for labels in wells]
        if not keys and not self.files:
            raise InputError(
                f"{self.path}: nothing ties its rows to those of {file}. Give it a `file` column, or one "
                "that both have, such as `sample` or `position`."
            )
        index: dict[tuple[str, ...], list[int]] = {}
        for row in rows:
            index.setdefault(_key(self._cells(row, keys), keys), []).append(row)
        completed = []
        for labels in wells:
            found = index.get(_key(labels, keys), [])
            # A sheet may repeat a treatment once for each of its wells.
            if not found or any(self._meaning(row) != self._meaning(found[0]) for row in found):
                what = ", ".join([str(file), *(f"{key} {labels.get(key, '')!r}" for key in keys)])
                problem = f"rows {found[0]} and {found[1]} both describe" if found else "no row describes"
                raise InputError(
                    f"{self.path}: {problem} {what}. Give it one row, by file, sample or position."
                )
            completed.append(self._joined(file, labels, found[0], by_position="sample" not in keys))
        return completed

    def _rows_of(self, file: Path) -> list[int]:
        """Those that name the file, with or without its extension and folders; the longest match wins."""
        if not self.files:
            return list(self.rows)
        for parts in (_parts(file.absolute()), _parts(file.absolute().with_suffix(""))):
            depths = {
                row: len(name) for row, name in self.files.items() if name and parts[-len(name) :] == name
            }
            if depths:
                deepest = max(depths.values())
                return [row for row, depth in depths.items() if depth == deepest]
        raise InputError(f"{self.path}: no row has the file {file.name!r}. Add one, or leave the file out.")

    def _keys(self, rows: Sequence[int], wells: Sequence[Labels]) -> list[str]:
        keys = [k for k in _IDS if any(k in w for w in wells) and any(k in self.rows[row] for row in rows)]
        if "sample" in keys:
            own = {fold(labels.get("sample", "")) for labels in wells} - {""}
            # Names that the sheet does not know at all are the instrument's.
            known = any(map(holds_planned_id, own)) or any(
                fold(self.rows[r].get("sample", "")) in own for r in rows
            )
            return keys[1:] if "position" in keys and not known else ["sample"]
        if "position" not in keys and self.timing.heading and any("time" in labels for labels in wells):
            keys.append("time")
        return keys + [word for word in self._others if any(word in labels for labels in wells)]

    def _cells(self, row: int, keys: Sequence[str]) -> Labels:
        return self.rows[row] | {key: self._others[key][row] for key in keys if key in self._others}

    def _meaning(self, row: int) -> Labels | None:
        return None if row in self._blanks else self.rows[row]

    def _joined(self, file: Path, labels: Labels, row: int, by_position: bool = False) -> Labels | None:
        if (listed := self._meaning(row)) is None:
            return None
        if self.timing.heading and "time" not in labels | listed:
            raise InputError(f"{self.path}, row {row}: {LACKS_TIME}")
        for key in ("reagents", "batch", "block", "time", *(() if by_position else ("sample",))):
            if key in labels and key in listed and group_word(labels[key]) != group_word(listed[key]):
                raise InputError(
                    f"{self.path}, row {row}: {key} is {listed[key]!r} here but {labels[key]!r} in {file}. "
                    "Make them agree."
                )
        return {
            key: label for key, label in labels.items() if key in (*WELL_COLUMNS, "treatment", "time")
        } | listed


def _parts(path: str | Path) -> tuple[str, ...]:
    return tuple(fold(part) for part in PureWindowsPath(path).parts if part != "..")


def _key(labels: Labels, keys: Sequence[str]) -> tuple[str, ...]:
    """Ids match as text, and other numbers by their value."""
    cells = ((key, labels.get(key, "")) for key in keys)
    return tuple(fold(cell) if key == "sample" else _by_value(cell) for key, cell in cells)


def _by_value(cell: str) -> str:
    return f"{float(cell.replace(',', '.')):.12g}" if re.fullmatch(r"-?\d+([.,]\d+)?", cell) else fold(cell)
