"""The table of independence facts, from a file or a DataFrame."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from os import PathLike
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.errors import InputError, suggest
from planner.formats.numbers import to_numbers
from planner.formats.tables import as_text, read_table, text_column
from planner.records.facts import Experiment, NamedFacts, check_size, marks
from planner.records.names import fold, respell
from planner.sat.facts import Facts

_REQUIRED = ("x", "y", "given", "intervened", "independent")
_SETS = ("given", "intervened", "inhibited")
_HEADINGS = (*_REQUIRED, "inhibited", "weight")
_TRUTH = dict.fromkeys(["true", "t", "yes", "y", "1"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0"], False
)
_NOTHING = {
    "",
    "-",
    "\u2013",
    "\u2014",
    "{}",
    "()",
    "\u2205",
    "none",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "control",
}
_OTHER_SEPARATORS = re.compile(r"[\s,;|/&{}()'\"]+")


def read_facts(
    table: pd.DataFrame | str | PathLike[str], variables: Sequence[str] | None = None
) -> NamedFacts:
    """The facts, small sets first. Without `variables`, they are those that the table names, sorted."""
    source = "the table" if isinstance(table, pd.DataFrame) else str(table)
    if isinstance(table, pd.DataFrame):
        frame = table.rename(columns=lambda heading: respell(str(heading), _HEADINGS))
    else:
        frame = read_table(table, _HEADINGS)
    _check_columns(frame, source)

    def parsed[Parsed](heading: str, parse: Callable[[Any], Parsed]) -> list[Parsed]:
        return _parse_column(
            frame[heading] if heading in frame else pd.Series("", frame.index), parse, source
        )

    xs, ys = (parsed(heading, lambda cell: _name(cell, variables)) for heading in "xy")
    tested = {*xs, *ys, *(variables or ())}
    given, intervened, inhibited = (parsed(h, lambda cell: _names(cell, tested, variables)) for h in _SETS)
    evidence = np.where(parsed("independent", _truth), -1, 1) * _weights(frame, source)
    sets = {names: k for k, names in enumerate(sorted(set(given)))}
    experiments = {cut: k for k, cut in enumerate(sorted(set(zip(intervened, inhibited, strict=True))))}
    named = tuple(variables or sorted(tested.union(*sets, *intervened, *inhibited)))
    try:
        check_size(len(named), len(experiments))
        _check_spelling(() if variables else named)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None

    place = {name: k for k, name in enumerate(named)}
    rows = []
    for row, x, y, names, *cut, weight in zip(
        frame.index, xs, ys, given, intervened, inhibited, evidence, strict=True
    ):
        if x == y or x in names or y in names:
            twice = y if y in names else x
            raise InputError(f"{source}, row {row}: {twice!r} is named twice among x, y and given. Keep one.")
        first, second = sorted((place[x], place[y]))
        rows.append((experiments[cut[0], cut[1]], sets[names], first, second, weight))
    cuts = np.stack([Experiment(*cut).cuts(named) for cut in experiments])
    facts = Facts.of(cuts, np.stack([marks(names, named) for names in sets]), rows)
    order = facts.order()
    order = order[facts.evidence[order] != 0]
    return NamedFacts(named, facts[order], frame.index[order].tolist(), source)


def _check_columns(frame: pd.DataFrame, source: str) -> None:
    headings = [str(heading) for heading in frame.columns]
    for heading in _HEADINGS:
        if headings.count(heading) > 1:
            raise InputError(f"{source}: there are two columns {heading!r}. Rename or remove one.")
        others = [other for other in headings if other not in _HEADINGS]
        near = [other for other in others if fold(other)[:5] == heading[:5]]
        if heading not in headings and (near or heading in _REQUIRED):
            fix = f"Rename column {near[0]!r}." if near else f"The table needs {', '.join(_REQUIRED)}."
            raise InputError(f"{source}: there is no column {heading!r}. {fix}")
    if frame.empty:
        raise InputError(f"{source}: there is no fact. Add a row for each test.")


def _parse_column[Parsed](column: pd.Series, parse: Callable[[Any], Parsed], source: str) -> list[Parsed]:
    """Parse each distinct cell once."""
    known: dict[object, Parsed] = {}
    values = []
    for row, cell in zip(column.index, column.astype(object).where(column.notna(), ""), strict=True):
        if not isinstance(cell, str):
            cell = tuple(map(as_text, cell)) if isinstance(cell, Collection) else as_text(cell)
        if cell not in known:
            try:
                known[cell] = parse(cell)
            except InputError as error:
                raise InputError(f"{source}, row {row}, column {column.name!r}: {error}") from None
        values.append(known[cell])
    return values


def _name(cell: Any, variables: Sequence[str] | None) -> str:
    if not isinstance(cell, str) or not (name := normalize("NFC", cell.strip())):
        raise InputError("it needs the name of one variable.")
    if variables and name not in variables and (name := respell(name, variables)) not in variables:
        raise InputError(f"{name!r} is not a variable. {suggest(name, variables)}")
    return name


def _names(cell: str | tuple[str, ...], tested: set[str], variables: Sequence[str] | None) -> tuple[str, ...]:
    members = _split(cell.strip(), tested) if isinstance(cell, str) else cell
    return tuple(sorted({_name(member, variables) for member in members}))


def _split(text: str, tested: set[str]) -> list[str]:
    if text in tested:
        return [text]
    if fold(text) in _NOTHING:
        return []
    fix = f'{text!r} is not a set. Join names with +, or write a JSON list such as ["Ca2+", "Erk"].'
    if text.startswith("["):
        try:
            members = json.loads(text, parse_int=str, parse_float=str)
        except ValueError:
            raise InputError(fix) from None
        return list(members)
    names = [name.strip() for name in text.split("+")]
    for name in names:
        if name not in tested and set(_OTHER_SEPARATORS.split(name)) <= tested | {""}:
            raise InputError(fix)
    return names


def _truth(cell: Any) -> bool:
    if (word := fold(str(cell))) not in _TRUTH:
        raise InputError(f"{cell!r} is neither true nor false. Write one of the two.")
    return _TRUTH[word]


def _weights(frame: pd.DataFrame, source: str) -> Floats:
    if "weight" not in frame or ((cells := text_column(frame["weight"])) == "").all():
        return np.full(len(frame), np.inf)
    certain = (cells.str.casefold() == "inf").to_numpy()
    weights = np.where(certain, np.inf, to_numbers(frame["weight"].mask(certain), source))
    if (wrong := ~(weights >= 0)).any():
        raise InputError(
            f"{source}, row {frame.index[wrong][0]}, column 'weight': {cells[wrong].iloc[0]!r} is no weight. "
            "Give a number from 0 up, or inf for a fact that is certain."
        )
    return weights


def _check_spelling(names: Sequence[str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(fold(name), name)) != name:
            raise InputError(
                f"{other!r} and {name!r} look like one variable. Spell them alike, or rename one."
            )
