"""The exceptions that the package raises on purpose."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class PlannerError(Exception):
    """The root of every error that a user can act on; its message names the place and the fix."""


class InputError(PlannerError, ValueError):
    """A panel, table, graph or argument cannot be used as given."""


class MissingConditionsError(InputError):
    """A method needs conditions that the data do not hold yet."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """An input error inside the block starts with `source`, once."""
    try:
        yield
    except InputError as error:
        if str(error).startswith((f"{source}:", f"{source},")):
            raise
        raise InputError(f"{source}: {error}") from None


def nearest(word: str, known: Iterable[str]) -> list[str]:
    """The known word that `word` may be a slip for, if there is one."""
    by_case = {name.casefold(): name for name in known}
    return [by_case[near] for near in get_close_matches(word.casefold(), by_case, n=1)]


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or lists some when none is near."""
    names = list({name.casefold(): name for name in known}.values())
    if near := nearest(word, names):
        return f"Did you mean {near[0]!r}?"
    return f"Use one of: {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}."
