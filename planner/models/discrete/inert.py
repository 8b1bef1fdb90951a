"""Noticing an inhibitor that did nothing.

If an inhibitor is taken at its word, dependence that survives it must point *into* its target. A dead one
therefore turns its target's outgoing edges round, and the structure that results shows no misfit. So each
inhibitor that moved none of its targets' children is tried as dead, with a fresh search around its targets.
"""

from __future__ import annotations

from collections.abc import Callable

from planner.models.discrete.model import Fitted, Model
from planner.models.discrete.nuisances import INERT
from planner.search.climbing import Candidate, Search
from planner.search.knowledge import HIDDEN_SURCHARGE
from planner.search.lineage import mask_of

_MOVED = 5.0
_LOG_ODDS_OF_WORKING = HIDDEN_SURCHARGE + 3.5
"""A dead inhibitor and a hidden cause can look the same, and then the panel is believed."""


def without_dead_inhibitors(fitted: Fitted, search_on: Callable[[Model], Search]) -> Fitted:
    """The fit without the inhibitors that are better read as dead, at the structure that this leads to."""
    model, structure = fitted.model, fitted.structure
    for name, action in fitted.model.nuisances.actions.items():
        targets = [j for j, _ in action.pins]
        given = mask_of(r for r, regime in enumerate(model.cells.regimes) if name in regime.reagents)
        linked = any(j in edge for edge in structure.edges() + sorted(structure.hidden) for j in targets)
        if not (given and linked) or any(_moved_a_child(fitted, j, given) for j in targets):
            continue
        doubting = model.with_nuisances(model.nuisances.with_action(name, INERT))
        dead, working = search_on(doubting), search_on(model)
        if_dead, if_working = _best_around(dead, dead.fit(structure), targets), working.fit(structure)
        bar = if_dead.value - _LOG_ODDS_OF_WORKING
        starts = (if_working, working.fit(if_dead.fit.structure))
        if if_working.value < bar and all(_best_around(working, s, targets).value < bar for s in starts):
            model, structure = doubting, if_dead.fit.structure
    return fitted if model is fitted.model else Fitted.of(model, structure)


def _best_around(search: Search, start: Candidate, targets: list[int]) -> Candidate:
    return search.escape(search.climb(start, targets, thorough=False), targets)


def _moved_a_child(fitted: Fitted, target: int, given: int) -> bool:
    """Whether a child differs in the regimes `given`, with its other parents held."""
    for child, parents in enumerate(fitted.structure.parents):
        if target in parents:
            others = tuple(parent for parent in parents if parent != target)
            if fitted.model.split_gain(child, others, given) > _MOVED:
                return True
    return False
