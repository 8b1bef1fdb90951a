"""Which of an instrument's channels holds each variable."""

from collections.abc import Sequence

from planner.errors import InputError, suggest
from planner.records.panel import Panel


def find_channels(panel: Panel, names: Sequence[Sequence[str]], source: str) -> dict[str, int]:
    """The position of each variable that the file has, given each way of naming the channels, best first."""
    found: dict[str, int] = {}
    for labels in map(list, names):
        try:
            matched = panel.columns(dict.fromkeys(filter(None, labels)))
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        for variable, label in matched.items():
            if variable not in found and labels.count(label) > 1:
                raise InputError(
                    f"{source}: {labels.count(label)} channels are called {label!r}. Give {variable!r} a "
                    "spelling in the panel that names only one of them."
                )
            found.setdefault(variable, labels.index(label))
    if not found:
        known = [label for labels in names for label in labels if label]
        raise InputError(
            f"{source}: it has none of the panel's variables, such as {panel.variables[0]!r}. List the "
            f"file's names as spellings in the panel. {suggest(panel.variables[0], known)}"
        )
    return {variable: found[variable] for variable in panel.variables if variable in found}
