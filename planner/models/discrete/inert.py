"""Inhibitors that moved nothing, and so must not decide anything.

If an inhibitor is taken at its word, dependence that survives it must point *into* its target. A dead one
therefore turns its target's outgoing edges round, and the structure that results shows no misfit: it looks
just like a working one whose target has no children. So the structure is also searched for without the
inhibitors that show little sign of life, and each is left out if trusting it would rule out a good structure.
"""

from collections.abc import Callable

from planner.models.discrete.model import Fitted, Model
from planner.models.discrete.nuisances import INERT, Action, Nuisances
from planner.progress import track
from planner.search.climbing import Candidate, Search, first_structure
from planner.search.knowledge import next_hidden_surcharge
from planner.search.lineage import mask_of
from planner.search.rivals import find_rivals
from planner.search.score import Structure

_SURELY_ALIVE = 10.0
_MOVED = 5.0
_CLEAR = 2.0
_PLAUSIBLE = 4.0


def doubted_inhibitors(trusting: Fitted, search_on: Callable[[Model], Search]) -> list[str]:
    """The inhibitors to read as if they were not there, given the best fit that trusts them all."""
    model = trusting.model
    suspects = {
        name: action
        for name, action in model.nuisances.actions.items()
        if action.pins and _given(model, name) and _worth(trusting, name, action) < _SURELY_ALIVE
    }
    if not suspects:
        return []
    sceptical = model.with_nuisances(model.nuisances.without(suspects))
    search = search_on(sceptical)
    best, *others = _plausible(search, trusting.structure)
    doubted = []
    for name, action in track(suspects.items(), "Checking inhibitors that moved little"):
        targets = {j for j, _ in action.pins}
        if _moved_a_child(Fitted.of(sceptical, best.fit.structure), targets, _given(model, name)):
            continue
        working = search_on(sceptical.with_nuisances(sceptical.nuisances.with_action(name, action)))
        at_best = working.fit(best.fit.structure)
        lead = working.fit(trusting.structure, at_best).value - best.value
        # A dead inhibitor and a hidden cause can look the same, and then the panel is believed.
        hiding = any(targets.intersection(pair) for pair in trusting.structure.hidden)
        if hiding and lead + next_hidden_surcharge(best.fit.structure) > -_CLEAR:
            continue
        if max(lead, at_best.value - best.value) < _CLEAR and any(
            working.fit(candidate.fit.structure, at_best).value < candidate.value - _CLEAR
            for candidate in (best, *others)
            if any(parent in targets for parent, _ in candidate.fit.structure.edges())
        ):
            doubted.append(name)
    return doubted


def revived(fitted: Fitted, stated: Nuisances) -> Fitted:
    """With each doubted inhibitor back that more cells, or a better structure, show to work."""
    for name, action in stated.actions.items():
        nuisances = fitted.model.nuisances
        if action.pins and nuisances.actions[name] == INERT and _worth(fitted, name, action) > _MOVED:
            fitted = fitted.under(nuisances.with_action(name, action))
    return fitted


def _plausible(search: Search, start: Structure) -> list[Candidate]:
    """The best structure, then its close rivals. Only a fresh start undoes many turned edges at once."""
    _, fresh = first_structure(search.score, search.knowledge)
    best = max(fresh, search.climb(search.fit(start)), key=lambda candidate: candidate.value)
    best, rivals = find_rivals(search, search.unhide(search.escape(best)))
    return [best, *(search.fit(rival.structure, best) for rival in rivals if rival.margin < _PLAUSIBLE)]


def _worth(fitted: Fitted, name: str, action: Action) -> float:
    """The evidence that a structure gains if the reagent acts so rather than not at all."""
    nuisances = fitted.model.nuisances
    trials = (nuisances.with_action(name, own) for own in (action, INERT))
    acting, inert = (fitted if trial == nuisances else fitted.under(trial) for trial in trials)
    return acting.evidence - inert.evidence


def _given(model: Model, name: str) -> int:
    return mask_of(r for r, regime in enumerate(model.cells.regimes) if name in regime.reagents)


def _moved_a_child(fitted: Fitted, targets: set[int], given: int) -> bool:
    """Whether a child has another table in the regimes `given`.

    This sees an inhibitor that misses so many cells that no inhibitor at all would fit better. The target
    is held too, since other reagents in the same wells may have moved it.
    """
    evidence = fitted.model.tables.evidence
    for child, parents in enumerate(fitted.structure.parents):
        if targets.intersection(parents):
            gain = sum(
                evidence(child, parents, part & given)
                + evidence(child, parents, part & ~given)
                - evidence(child, parents, part)
                for part in fitted.strata(child)
            )
            if gain > _MOVED:
                return True
    return False
