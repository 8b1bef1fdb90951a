"""Names as people type them: the same name in another case, spacing or Unicode form."""

from collections.abc import Iterable, Mapping, Sequence
from unicodedata import normalize

from planner.errors import InputError


def fold(name: str) -> str:
    return " ".join(normalize("NFKC", name).casefold().split())


def respell(name: str, known: Iterable[str]) -> str:
    """The one known name that `name` stands for, or `name` itself."""
    folded = fold(name)
    alike = [other for other in known if fold(other) == folded]
    return alike[0] if len(alike) == 1 else name


def match_columns(spellings: Mapping[str, Sequence[str]], headings: Iterable[str]) -> dict[str, str]:
    """The heading that holds each variable, for those variables that have one.

    An exact spelling comes first, then a folded one, then either half of FlowJo's `channel :: marker`,
    where a compensated channel comes before the raw one.
    """
    ranks: list[dict[str, list[str]]] = [{}, {}, {}, {}]
    owned = {name for names in spellings.values() for name in names}
    for heading in headings:
        ranks[0].setdefault(heading, []).append(heading)
        if heading not in owned:
            ranks[1].setdefault(fold(heading), []).append(heading)
            for half in set(map(fold, heading.removeprefix("Comp-").split("::"))):
                ranks[2 if heading.startswith("Comp-") else 3].setdefault(half, []).append(heading)
    columns: dict[str, str] = {}
    for variable, names in spellings.items():
        for rank, index in enumerate(ranks):
            found = sorted({h for name in names for h in index.get(fold(name) if rank else name, ())})
            if len(found) > 1:
                raise InputError(
                    f"columns {found[0]!r} and {found[1]!r} could both be {variable!r}. Rename or remove one."
                )
            if found and found[0] in columns.values():
                raise InputError(f"column {found[0]!r} could be {variable!r} or another variable. Rename it.")
            if found:
                columns[variable] = found[0]
                break
    return columns
