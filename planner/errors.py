"""The exceptions that the package raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class PlannerError(Exception):
    """The root of every error that a user can act on; its message names the place and the fix."""


class InputError(PlannerError, ValueError):
    """A panel, table, graph or argument cannot be used as given."""


class MissingConditionsError(InputError):
    """A method needs conditions that the data do not hold yet."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or lists some when none is near."""
    by_case = {name.casefold(): name for name in known}
    if near := get_close_matches(word.casefold(), by_case, n=1):
        return f"Did you mean {by_case[near[0]]!r}?"
    names = list(by_case.values())
    return f"Use one of: {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}."
