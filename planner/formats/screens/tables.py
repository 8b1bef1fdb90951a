"""The counts of a table with a row for each cell, read a few columns at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner.errors import InputError
from planner.formats.labels import heading_word, is_label_heading
from planner.formats.numbers import to_numbers
from planner.formats.readings import with_decimal
from planner.formats.results_table import from_frame
from planner.formats.screens.matrix import (
    ENTRIES_AT_ONCE,
    Cells,
    Matrix,
    NotCountsError,
    Piece,
    are_counts,
    starts_with_counts,
)
from planner.formats.screens.normalised import restored
from planner.formats.screens.roles import has_usual_role, role_headings
from planner.formats.tables import as_text, parquet_errors, read_table
from planner.formats.time_words import is_time_heading
from planner.formats.variable_columns import variable_columns, variable_recogniser
from planner.formats.workbooks import check_exists
from planner.progress import track
from planner.records.panel import Panel

_DIGITS = re.compile(r"[\d\s.,]*")
_NO_GENE = re.compile(
    r"(?:cell|row|barcode|rep|replicate|day|donor|cluster|leiden|louvain|phase|moi|dose|weight|purpose|id)"
    r"(?:id|number|index|barcode)?|column\d+|unnamed.*|index.*|(?:umap|tsne)\d|n(?:genes|feature|guides|umi).*"
    r"|(?:pct|percent|total|log1p|num(?!a|b$|bl)).*|.*(?:score|counts?|umis|reads|clusters|factor)"
)


class _Table(NamedTuple):
    """`read` gives the columns of some `headings`, and `rows` numbers the rows as a user sees them."""

    headings: list[str]
    numeric: set[str]
    rows: pd.Index
    read: Callable[[Sequence[str]], pd.DataFrame]


@contextmanager
def table_cells(data: pd.DataFrame | Path, panel: Panel, file: Path) -> Iterator[Cells]:
    source = str(file)
    with _opened(data, panel) as table:
        modelled = variable_columns(panel, table.headings, source)
        if not len(table.rows):
            raise InputError(f"{source}: it has a header and no rows. Export it again.")
        others = pd.Index(table.headings).difference(modelled, sort=False).tolist()
        described = [heading for heading in others if _describes(heading, panel) or is_time_heading(heading)]
        unlabelled = [heading for heading in others if heading not in described]
        has_total = role_headings(described, panel.files, file).get("library") in table.numeric
        genes = [*modelled, *([] if has_total else _other_genes(table, modelled, unlabelled, source))]
        counts = _matrix(table, genes, source)
        labels = table.read(described).set_axis(table.rows)
        cells = Cells(labels, counts, list(range(len(modelled))), frozenset([*modelled, *others]))
        if not starts_with_counts(counts) and (back := restored(counts)):
            note = f"{file.name} holds {back.form}. They were turned back into counts."
            cells = replace(cells, counts=back.counts, library=back.library, notes=(note,))
        try:
            yield cells
        except NotCountsError as error:
            raise InputError(
                f"{source}, {error} Give the raw counts, or set `readout: continuous` in the panel."
            ) from None


def _describes(heading: str, panel: Panel) -> bool:
    named = map(heading_word, panel.files.obs.values())
    return has_usual_role(heading) or is_label_heading(heading) or heading_word(heading) in named


@contextmanager
def _opened(data: pd.DataFrame | Path, panel: Panel) -> Iterator[_Table]:
    if isinstance(data, pd.DataFrame):
        named = [name for name in data.index.names if name and name not in data.columns]
        yield _in_memory(from_frame(data.reset_index(named) if named else data))
    elif data.suffix.lower() == ".parquet":
        check_exists(data)
        with parquet_errors(data):
            from pyarrow.parquet import ParquetFile

            with ParquetFile(data) as parquet:
                yield _in_parquet(parquet, data)
    else:
        is_variable = variable_recogniser(panel)
        frame = read_table(
            data,
            panel.variables,
            text=lambda heading: not is_variable(heading) and _describes(heading, panel),
            also=lambda heading: is_variable(heading) or _describes(heading, panel),
        )
        yield _in_memory(with_decimal(frame, variable_columns(panel, frame.columns, str(data)), panel))


def _in_memory(frame: pd.DataFrame) -> _Table:
    texts = [heading for heading, dtype in frame.dtypes.items() if dtype.kind not in "fiu"]
    words = [h for h in texts if not all(_DIGITS.fullmatch(str(c)) for c in frame[h].dropna().unique())]
    numeric = set(frame.columns).difference(words)
    return _Table(list(frame.columns), numeric, frame.index, lambda headings: frame[list(headings)])


def _in_parquet(parquet: Any, path: Path) -> _Table:
    from pyarrow import types

    fields = {as_text(field.name): field for field in parquet.schema_arrow}
    if len(fields) < len(parquet.schema_arrow):
        raise InputError(f"{path}: two of its columns have one name. Rename or remove one.")
    rows = pd.RangeIndex(1, parquet.metadata.num_rows + 1)

    def read(headings: Sequence[str]) -> pd.DataFrame:
        if not headings:
            return pd.DataFrame(index=rows)
        columns = parquet.read([fields[heading].name for heading in headings])
        return columns.to_pandas(ignore_metadata=True).set_axis(headings, axis=1).set_axis(rows)

    numeric = {h for h, own in fields.items() if types.is_integer(own.type) or types.is_floating(own.type)}
    return _Table(list(fields), numeric, rows, read)


def _runs(table: _Table, headings: Sequence[str]) -> list[slice]:
    step = max(1, ENTRIES_AT_ONCE // len(table.rows))
    return [slice(start, min(start + step, len(headings))) for start in range(0, len(headings), step)]


def _other_genes(table: _Table, modelled: list[str], others: list[str], source: str) -> list[str]:
    """The numbers that look like the variables' by heading and by kind, and do not count the rows."""
    named = [h for h in others if h in table.numeric and not _NO_GENE.fullmatch(heading_word(h))]
    whole = not named or starts_with_counts(_matrix(table, modelled, source))

    def is_gene(values: NDArray[Any]) -> bool:
        filled = values[~np.isnan(values)] if values.dtype.kind == "f" else values
        if 2 * len(filled) <= len(values) or (len(filled) > 2 and np.all(filled[1:] > filled[:-1])):
            return False
        return are_counts(filled) if whole else bool(filled.min() == 0)

    return [
        heading
        for run in _runs(table, named)
        for heading, column in table.read(named[run]).items()
        if is_gene(_numbers(column, source))
    ]


def _numbers(column: pd.Series, source: str) -> NDArray[Any]:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu"
    return np.asarray(column) if is_plain else to_numbers(column, source)


def _matrix(table: _Table, genes: list[str], source: str) -> Matrix:
    def pieces() -> Iterator[Piece]:
        for run in track(_runs(table, genes), "Reading counts"):
            block = np.array([_numbers(column, source) for _, column in table.read(genes[run]).items()])
            yield Piece(slice(0, len(table.rows)), run, block.T)

    def place(cell: int, gene: int) -> str:
        return f"row {table.rows[cell]}, column {genes[gene]!r}"

    return Matrix(len(table.rows), np.ones(len(genes), dtype=bool), pieces, place)
