"""Which column of a table holds each variable."""

import re
from collections.abc import Iterable

from planner.errors import InputError
from planner.formats.header import Recognise
from planner.records.names import fold
from planner.records.panel import Panel
from planner.records.wording import listing

_UNIT = re.compile(
    r"(.+?)(?:\s*[(\[]([^()\[\]]+)[)\]]|[\s_.,-]+((?:net |g)?mfi|median|rfu|rlu|[pnuμ]g/ml))", re.IGNORECASE
)
_NO_READING = re.compile(r"\b(sd|sem?|cv|std?ev|std|err(or)?|n|beads?|bead count|count|events|flag|qc)\b")


def match_variables(panel: Panel, headings: Iterable[str], source: str) -> dict[str, str]:
    """The heading of each variable that has one: as the panel spells it, or else with a unit: `Raf (MFI)`."""
    headings = list(headings)
    try:
        columns = panel.columns(headings)
        bare: dict[str, list[str]] = {}
        for heading in headings:
            if heading not in columns.values() and (name := _without_unit(heading)):
                bare.setdefault(name, []).append(heading)
        for variable, name in panel.columns(bare).items():
            if variable not in columns and len(bare[name]) > 1:
                raise InputError(
                    f"columns {bare[name][0]!r} and {bare[name][1]!r} could both be {variable!r}. List one "
                    "as its spelling in the panel."
                )
            columns.setdefault(variable, bare[name][0])
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return columns


def variable_columns(panel: Panel, headings: Iterable[str], source: str) -> list[str]:
    """The headings of all variables, in the panel's order."""
    headings = list(headings)
    columns = match_variables(panel, headings, source)
    if missing := [name for name in panel.variables if name not in columns]:
        others = [heading for heading in headings if heading not in columns.values()]
        raise InputError(
            f"{source}: there is no column for {listing(missing)}. "
            f"Its other columns are: {listing(others, 12) or 'none'}. "
            f"Rename the column, or list its spelling in the panel as `variables: {{{missing[0]}: [...]}}`; "
            "a variable that was not measured needs an empty column."
            + (" A spreadsheet may have turned the name into a date." if any(map(_dated, others)) else "")
        )
    return [columns[name] for name in panel.variables]


def variable_recogniser(panel: Panel) -> Recognise:
    """A quick test of whether a heading could be that of a variable."""
    names = {fold(name) for own in (panel.variables, *panel.spellings.values()) for name in own}

    def could_be_variable(heading: str) -> bool:
        halves = (half.partition("Comp-")[2] or half for half in heading.split("::"))
        return any(fold(name) in names for name in (heading, _without_unit(heading), *halves))

    return could_be_variable


def _without_unit(heading: str) -> str:
    """Empty if there is no unit, or the column only describes the readings, as `Raf (CV)` does."""
    found = _UNIT.fullmatch(heading.replace("µ", "μ"))
    return heading[: found.end(1)] if found and not _NO_READING.search(fold(found[2] or "")) else ""


def _dated(heading: str) -> bool:
    return bool(re.match(r"\d{4}-\d\d-\d\d|\d{1,2}-[A-Z][a-z]{2}$|[A-Z][a-z]{2}-\d\d$", heading))
