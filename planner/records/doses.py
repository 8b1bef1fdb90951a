"""A dose as people write it: `U0126@1`, `U0126@1.0`, `U0126 1 uM` and `U0126 (1 µM)` are one reagent."""

import re
from collections.abc import Iterable, Iterator, Mapping
from math import inf, isclose
from typing import TYPE_CHECKING

from planner.records.names import fold, respell

if TYPE_CHECKING:
    from planner.records.panel_sections import Reagent

# `1,000` is left unread, as it may be one or a thousand.
_DOSED = re.compile(
    r"(?P<compound>.+?)(?: ?@ ?|[ _]\(?)(?![1-9]\d{0,2},\d{3}(?!\d))(?P<dose>\d*[.,]?\d+(?:e-?\d+)?)"
    r" ?(?P<unit>[pnuμm]?m|[pnuμm]g/ml)?\)?"
)


def respell_dose(name: str, shelf: Mapping[str, Reagent]) -> str:
    """The one reagent that has the compound and the dose of `name`, or `name` itself."""
    written = _DOSED.fullmatch(fold(name))
    # Without `@` or a unit, the number may be a replicate's, or a guide's.
    if name in shelf or not written or not (written["unit"] or "@" in name):
        return name
    dose = _amount(written)
    alike = []
    for other, reagent in shelf.items():
        listed = _DOSED.fullmatch(fold(other)) if "@" in other else None
        compound, own = (listed["compound"], _amount(listed)) if listed else (fold(other), reagent.dose)
        units = {listed and _unit(listed), _unit(written)} - {None, ""}
        if compound == written["compound"] and own is not None and isclose(own, dose) and len(units) < 2:
            alike.append(other)
    return alike[0] if len(alike) == 1 else name


def unlisted_dose(name: str, shelf: Mapping[str, Reagent]) -> str | None:
    """`name` as `compound@dose`, if it gives a positive dose of a compound that has several."""
    if not (written := _DOSED.fullmatch(fold(name))) or "@" not in name or written["unit"]:
        return None
    alike = [own.compound for own in shelf.values() if fold(own.compound or "") == written["compound"]]
    return f"{alike[0]}@{_amount(written):g}" if len(alike) > 1 and 0 < _amount(written) < inf else None


def mixed_units(conditions: Iterable[str], shelf: Mapping[str, Reagent]) -> Iterator[str]:
    """The conditions that give a compound in a second unit. A panel's doses have none, so one is wrong."""
    units: dict[str, str] = {}
    for condition in conditions:
        for name in (part for part in condition.split("+") if respell(part, shelf) not in shelf):
            written = _DOSED.fullmatch(fold(name))
            unit = _unit(written) if written else ""
            if written and unit and units.setdefault(written["compound"], unit) != unit:
                yield condition


def _amount(written: re.Match[str]) -> float:
    return float(written["dose"].replace(",", "."))


def _unit(written: re.Match[str]) -> str:
    return (written["unit"] or "").replace("μ", "u")
