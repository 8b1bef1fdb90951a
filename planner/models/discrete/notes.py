"""Sentences on how discrete readings were understood."""

from collections.abc import Iterable, Iterator

from planner.models.discrete.completion import MOST_COMPLETIONS, completion_counts, has_gaps
from planner.models.discrete.model import Fitted
from planner.models.discrete.nuisances import INERT, Nuisances
from planner.records.panel import Panel

_EQUILIBRIA = {
    "sweeps": "looks like variables that update in turn",
    "random": "looks like variables that update at random times",
    "local": "looks like each variable following its parents at once",
    "free": "was fitted apart, so its edges rest mostly on the conditions that break it",
}


def describe(fitted: Fitted, panel: Panel) -> list[str]:
    return [*_on_wells(fitted), *_on_reagents(fitted, panel), *sorted(_on_loops(fitted))]


def _named(fitted: Fitted, variables: Iterable[int]) -> str:
    return ", ".join(sorted(fitted.model.readings.variables[j] for j in variables))


def _on_wells(fitted: Fitted) -> Iterator[str]:
    readings = fitted.model.readings
    if readings.correlation is None and readings.cells_per_well > 1:
        yield "No condition has two wells in one batch, so variation between wells was assumed to be nil."
    elif readings.correlation:
        yield (
            f"Replicate wells differ by more than chance, so a well of {readings.cells_per_well:.0f} cells "
            f"counts as {readings.worth_of_well:.0f}."
        )
    if by_group := fitted.model.nuisances.by_group:
        yield f"Each batch and block was fitted apart for {_named(fitted, by_group)}."
    if has_gaps(readings):
        yield "Missing readings were assumed to be missing at random."
        weights = readings.cells.weights
        if share := weights[completion_counts(readings) > MOST_COMPLETIONS].sum() / weights.sum():
            yield f"{share:.1%} of the cells lack too many readings and were left out."


def _on_reagents(fitted: Fitted, panel: Panel) -> Iterator[str]:
    stated = Nuisances.stated(panel, fitted.model.readings.variables).actions
    for name, action in fitted.model.nuisances.actions.items():
        if action == INERT != stated[name]:
            yield f"{name} seems to have done nothing, so its wells were read as if it were not there."
        elif action.leak:
            yield f"{name} seems to miss about {action.leak:.0%} of the cells."
        elif action.shifts != stated[name].shifts:
            how = " without cutting its inputs" if stated[name].sets else ""
            yield f"{name} seems to shift {_named(fitted, action.shifts)}{how}."


def _on_loops(fitted: Fitted) -> Iterator[str]:
    for component in fitted.loops:
        if component.loops:
            yield f"The feedback among {_named(fitted, component.members)} {_EQUILIBRIA[component.scheme]}."
