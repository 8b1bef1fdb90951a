"""Wells from different tables, brought onto one list of discrete states."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from planner.arrays import Floats
from planner.errors import InputError
from planner.records.measurements import Measurements, Well
from planner.records.names import fold

States = tuple[tuple[str, ...], ...]
Coded = tuple[Well, States | None]
"""A well with the labels that its own readings stand for; None for a continuous readout."""

MOST_STATES = 20
LEVELS = ("off", "on", "low", "mid", "medium", "high")


def in_order(labels: Iterable[str]) -> tuple[str, ...]:
    """Numbers by value and levels from low to high; then the rest."""

    def rank(label: str) -> tuple[int, float, str]:
        if re.fullmatch(r"[+-]?\d+(\.\d+)?", label):
            return 0, float(label), label
        return (1, LEVELS.index(fold(label)), label) if fold(label) in LEVELS else (2, 0, label)

    return tuple(sorted(labels, key=rank))


def gather(variables: tuple[str, ...], wells: Sequence[Coded]) -> Measurements:
    """The states are those that occur in these wells, so a typing error leaves with its well."""
    tables: dict[States, list[Floats]] = {}
    for well, states in wells:
        if states:
            tables.setdefault(states, []).append(well.values)
    if not tables:
        return Measurements(variables, tuple(well for well, _ in wells))
    seen = (_occurring(np.concatenate(values), states) for states, values in tables.items())
    common = tuple(in_order(set().union(*labels)) for labels in zip(*seen, strict=True))
    recoded = (well if states == common else _recode(well, states or (), common) for well, states in wells)
    return Measurements(variables, tuple(recoded), common)


def check_spelling(variables: tuple[str, ...], tables: Iterable[States | None], source: str) -> None:
    """Refuse `High` beside `high`, which would count as two states."""
    for variable, *labels in zip(variables, *set(filter(None, tables)), strict=True):
        seen: dict[str, str] = {}
        for label in in_order(set().union(*labels)):
            if (other := seen.setdefault(fold(label), label)) != label:
                raise InputError(
                    f"{source}: {variable!r} has states {other!r} and {label!r}. Use one spelling."
                )


def same_readings(first: Coded, second: Coded) -> bool:
    """Whether two wells hold the same rows, in any order, up to the rounding of a file format."""
    if first[0].values.shape != second[0].values.shape or first[0].censored.sum() != second[0].censored.sum():
        return False
    tables = []
    for well in gather((), [first, second]).wells:
        weights = np.ones(len(well.values)) if well.weights is None else well.weights
        # An error cell and an empty one are the same reading; another limit is not.
        limits = []
        if well.bounds is not None and (censored := well.censored).any():
            limits = [np.where(censored, well.bounds[:, :, end], np.nan) for end in (0, 1)]
        tables.append(np.column_stack([well.values, weights, *limits]))

    def close(a: Floats, b: Floats) -> bool:
        return bool(np.allclose(a, b, rtol=1e-9, atol=0, equal_nan=True))

    return close(*tables) or close(*(rows[np.lexsort(rows.T)] for rows in tables))


def _occurring(values: Floats, states: States) -> list[list[str]]:
    return [
        [label for code, label in enumerate(labels) if code in column]
        for column, labels in zip(values.T, states, strict=True)
    ]


def _recode(well: Well, own: States, common: States) -> Well:
    values = np.empty_like(well.values)
    for column, (labels, states) in enumerate(zip(own, common, strict=True)):
        positions = np.array(
            [*(states.index(label) if label in states else np.nan for label in labels), np.nan]
        )
        values[:, column] = positions[np.nan_to_num(well.values[:, column], nan=-1).astype(int)]
    return replace(well, values=values)
