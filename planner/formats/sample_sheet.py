"""A sample sheet says what is in each file or well, where the data do not."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path, PureWindowsPath

from planner.errors import InputError
from planner.formats.labels import LABEL_HEADINGS, Labels, label_columns
from planner.formats.tables import read_table
from planner.records.names import fold
from planner.records.panel import Panel

_IDS = ("sample", "plate", "position")


class SampleSheet:
    """Rows are matched by `file`, then by whichever of sample, plate and position the data have too."""

    def __init__(self, path: str | PathLike[str], panel: Panel) -> None:
        self.path = Path(path)
        table = read_table(path, ("file", *LABEL_HEADINGS))
        columns = label_columns(table, panel, str(path))
        self.rows = {
            row: {key: column[n] for key, column in columns.items() if column[n]}
            for n, row in enumerate(table.index)
        }
        self.files = {row: _parts(name) for row, name in table.get("file", {}).items()}
        if not self.files and not {"sample", "position"} & columns.keys():
            raise InputError(
                f"{path}: a sample sheet needs a `file`, `sample` or `position` column. Add one."
            )

    def complete(self, file: Path, wells: Sequence[Labels]) -> list[Labels]:
        """The labels of the wells of `file`, with those that the sheet adds."""
        rows = self._rows_of(file)
        if self.files and len(rows) == 1 and (len(wells) == 1 or not self._shared(rows, wells)):
            return [self._joined(file, labels, rows[0]) for labels in wells]
        keys = self._shared(rows, wells)
        index: dict[tuple[str, ...], list[int]] = {}
        for row in rows:
            index.setdefault(_key(self.rows[row], keys), []).append(row)
        completed = []
        for labels in wells:
            found = index.get(_key(labels, keys), []) if keys or self.files else []
            if len(found) != 1:
                what = ", ".join([str(file), *(f"{key} {labels.get(key, '')!r}" for key in keys)])
                problem = f"rows {found[0]} and {found[1]} both describe" if found else "no row describes"
                raise InputError(
                    f"{self.path}: {problem} {what}. Give it one row, by file, sample or position."
                )
            completed.append(self._joined(file, labels, found[0]))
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

    def _shared(self, rows: Sequence[int], wells: Sequence[Labels]) -> list[str]:
        keys = [k for k in _IDS if any(k in w for w in wells) and any(k in self.rows[row] for row in rows)]
        return ["sample"] if "sample" in keys else keys

    def _joined(self, file: Path, labels: Labels, row: int) -> Labels:
        listed = self.rows[row]
        for key in ("sample", "reagents", "batch", "block"):
            if key in labels and key in listed and fold(labels[key]) != fold(listed[key]):
                raise InputError(
                    f"{self.path}, row {row}: {key} is {listed[key]!r} here but {labels[key]!r} in {file}. "
                    "Make them agree."
                )
        return labels | listed


def _parts(path: str | Path) -> tuple[str, ...]:
    return tuple(fold(part) for part in PureWindowsPath(path).parts if part != "..")


def _key(labels: Labels, keys: Sequence[str]) -> tuple[str, ...]:
    return tuple(fold(labels.get(key, "")) for key in keys)
