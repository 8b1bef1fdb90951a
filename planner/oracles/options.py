"""Checks on the numbers that configure a simulated lab."""

from collections.abc import Sequence

import numpy as np

from planner.errors import InputError

Range = float | Sequence[float]


def checked_range(name: str, value: Range, least: float = 0.0, most: float = 1.0) -> tuple[float, float]:
    """The ends of an option that is one number, or the range that numbers are drawn from."""
    ends = np.asarray(value, dtype=object).ravel().tolist()
    if len(ends) not in (1, 2) or not all(_within(end, least, most) for end in ends):
        raise InputError(f"`{name}` must be a number or a range from {least:g} to {most:g}, not {value!r}.")
    return float(min(ends)), float(max(ends))


def checked(name: str, value: float, most: float = 1.0) -> float:
    if not _within(value, 0, most):
        raise InputError(f"`{name}` must be a number from 0 to {most:g}, not {value!r}.")
    return float(value)


def _within(value: object, least: float, most: float) -> bool:
    return isinstance(value, int | float | np.number) and least <= float(value) <= most
