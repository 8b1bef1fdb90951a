"""Further conditions to consider, guessed from the worth of those considered so far."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from planner.arrays import Floats
from planner.design.menu import membership
from planner.records.condition import Condition, condition_order
from planner.records.one_of import backgrounds
from planner.records.panel import Panel
from planner.records.panel_sections import Assay

_VARIED = 6
_OF_EACH_KIND = 16


def promising(
    conditions: Sequence[Condition], worth: Floats, shelf: Panel, rng: np.random.Generator
) -> list[Condition]:
    """Variations on the best conditions, and full wells of the reagents with most merit."""
    names = sorted(shelf.reagents)
    holds = membership(conditions, names)
    holds -= holds.mean(axis=0)
    merits = np.linalg.solve(holds.T @ holds + np.eye(len(names)), holds.T @ worth)
    leaders = [conditions[k] for k in np.argsort(-worth, kind="stable")[:_VARIED]]
    varied = {own for leader in leaders for own in _variations(leader, names)}.difference(conditions)
    allowed = (own for own in varied if own <= shelf.reagents.keys() and shelf.allows(own))
    options = sorted(allowed, key=condition_order)
    promise = membership(options, names) @ merits
    promise += rng.gumbel(size=len(options)) * (promise.std() if options else 0.0)
    full: list[Condition] = []
    for _ in range(_OF_EACH_KIND if names else 0):
        if len(full) < _OF_EACH_KIND:
            shaken = merits + rng.gumbel(size=len(names)) * merits.std() / 2
            ranked = [names[k] for k in np.argsort(-shaken, kind="stable")]
            full += _dealt(ranked, shelf, rng)[: _OF_EACH_KIND // 2]
    return [options[k] for k in np.argsort(-promise, kind="stable")[:_OF_EACH_KIND]] + full[:_OF_EACH_KIND]


def _variations(condition: Condition, reagents: Iterable[str]) -> Iterator[Condition]:
    """One reagent dropped, added or exchanged."""
    for base in (condition, *(condition - {name} for name in condition)):
        yield base
        yield from (base | {name} for name in reagents)


def _dealt(ranked: list[str], shelf: Panel, rng: np.random.Generator) -> list[Condition]:
    """The better half of `ranked`, in wells that are filled one after the other."""
    room, bases = (shelf.assay or Assay()).max_reagents_per_well, backgrounds(shelf)
    wells: list[Condition] = []
    for name in ranked[: max(room, len(ranked) // 2)] if bases else ():
        if wells and shelf.allows(wells[-1] | {name}):
            wells[-1] |= {name}
        elif shelf.allows(well := bases[rng.integers(len(bases))] | {name}):
            wells.append(well)
    return wells
