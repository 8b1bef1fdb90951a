"""Tables with one reading a row: one column names its variable, and another holds it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from planner.errors import InputError
from planner.formats.labels import heading_word, label_columns
from planner.formats.numbers import to_readings
from planner.formats.readings import with_decimal
from planner.formats.tables import as_text, group_codes, text_column
from planner.formats.variable_columns import match_variables
from planner.records.names import fold
from planner.records.panel import Panel
from planner.records.provenance import Omission
from planner.records.wording import listing

_NAMES = re.compile(r"(variable|analyte|target|marker|protein|gene|antibody|assay|readout|channel)(name)?")
_VALUES = re.compile(
    r"(value|reading|result|measurement|(net|g)?mfi|fi|signal|intensity|(obs|calc)?conc(entration)?|c[tq]"
    r"|expression|abundance|level|median|state)([(\[].*[)\]])?"
)
_REPEATS = re.compile(r"(bio(logical)?)?rep(licate)?|(cell|event)(id|number|index)?")
_MOST_NAMES = 100_000


def is_long_heading(heading: str) -> bool:
    return bool(_NAMES.fullmatch(heading_word(heading)) or _VALUES.fullmatch(heading_word(heading)))


@dataclass(frozen=True)
class LongLayout:
    """The headings of the two columns, and each variable's name in the first."""

    names: str
    values: str
    variables: dict[str, str]


def long_layout(table: pd.DataFrame, labels: Collection[str], panel: Panel, source: str) -> LongLayout | None:
    """None unless the cells of some column name variables of the panel."""
    others = [heading for heading in table.columns if heading not in labels]
    named = {}
    for heading in others:
        if table[heading].dtype.kind == "O" and len(cells := table[heading].dropna().unique()) <= _MOST_NAMES:
            words = dict.fromkeys(_one_spelling(map(as_text, cells), panel).values())
            named[heading] = match_variables(panel, words, f"{source}, column {heading!r}")
    names = max(named, key=lambda h: (len(named[h]), is_long_heading(h)), default=None)
    if names is None or not (named[names] and (is_long_heading(names) or len(named[names]) > 1)):
        return None
    if missing := [name for name in panel.variables if name not in named[names]]:
        raise InputError(
            f"{source}: no row has {listing(missing)} in column {names!r}. List its spelling as "
            f"`variables: {{{missing[0]}: [...]}}` in the panel; a variable that was not measured needs "
            "a row with no value."
        )
    rest = [h for h in others if h != names and not _REPEATS.fullmatch(heading_word(h))]
    known = [heading for heading in rest if _VALUES.fullmatch(heading_word(heading))]
    values = [heading for heading in known if heading_word(heading) == "value"] or known or rest
    if len(values) != 1:
        raise InputError(
            f"{source}: column {names!r} names the variables, and their readings could be in "
            f"{listing(values) or 'no column'}. Name the column that holds them `value`."
        )
    return LongLayout(names, values[0], named[names])


def _one_spelling(names: Iterable[str], panel: Panel) -> dict[str, str]:
    """Each name as it was first written, whatever its case, unless the panel tells the cases apart."""
    exact = Counter(map(fold, panel.variables))
    first: dict[str, str] = {}
    return {name: name if exact[fold(name)] > 1 else first.setdefault(fold(name), name) for name in names}


def without_other_variables(
    table: pd.DataFrame, layout: LongLayout, panel: Panel, name: str
) -> tuple[pd.DataFrame, Omission]:
    """The rows of the panel's variables, by its names. The others are listed, as one may be mistyped."""
    names = text_column(table[layout.names])
    variables = {spelled: variable for variable, spelled in layout.variables.items()}
    spellings = _one_spelling([*variables, *names.unique()], panel)
    known = names.map({written: variables.get(spelled) for written, spelled in spellings.items()})
    others = names[known.isna() & (names != "")]
    why = f"of {name} for what the panel does not list: {listing(list(others.unique()))}"
    return table.assign(**{layout.names: known})[known.notna()], Omission(len(others), "row", why)


def joining_labels(
    table: pd.DataFrame, layout: LongLayout, labels: dict[str, str], keys: Collection[str]
) -> dict[str, str]:
    """In qPCR each position reads one variable of a sample, so it does not tell samples apart."""
    if "position" not in labels or not (keys or "sample" in labels):
        return labels
    others = {key: heading for key, heading in labels.items() if key != "position"}
    places = [labels[key] for key in ("plate", "position") if key in labels]
    readings = [*others.values(), *_keys(table, keys), layout.names]
    return labels if table.duplicated(places).any() or table.duplicated(readings).any() else others


def _keys(table: pd.DataFrame, keys: Collection[str]) -> list[str]:
    return [h for h in table.columns if h in keys or _REPEATS.fullmatch(heading_word(h))]


def widened(
    table: pd.DataFrame,
    layout: LongLayout,
    labels: dict[str, str],
    keys: Collection[str],
    panel: Panel,
    source: str,
) -> pd.DataFrame:
    """A column for each variable. Rows are joined by `labels`, `keys` and a replicate or cell number."""
    columns = pd.Index(panel.variables).get_indexer(table[layout.names])
    # A faulty cell is best named while it is still in its own row.
    if panel.readout != "discrete":
        table = with_decimal(table, [layout.values], panel)
        to_readings(table[layout.values], source)
    keys = _keys(table, keys)
    labelled = label_columns(table, labels, panel, source).values()
    rows = group_codes([*labelled, *(text_column(table[key]).to_numpy() for key in keys)], len(table))
    cells = pd.Series(rows * len(panel.variables) + columns)
    if (again := cells.duplicated()).any():
        first, second = table.index[cells == cells[again.argmax()]][:2]
        raise InputError(
            f"{source}, rows {first} and {second}: both give {panel.variables[columns[again.argmax()]]} "
            "of one well. Tell them apart in a column `sample` or, for cells, `cell`."
        )
    readings = table[layout.values].to_numpy()
    wide = np.full(
        (rows.max(initial=-1) + 1, len(panel.variables)),
        np.nan,
        float if readings.dtype.kind in "fiu" else object,
    )
    wide[rows, columns] = readings
    described = table.iloc[np.unique(rows, return_index=True)[1]][[*labels.values(), *keys]]
    joined = pd.concat([described, pd.DataFrame(wide, described.index, list(panel.variables))], axis=1)
    joined.attrs = table.attrs
    return joined
