"""Re-estimating the nuisances at a structure: contexts, leaks, pinned states and the tables' prior."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from planner.arrays import Floats
from planner.models.discrete.equilibrium import is_hashed
from planner.models.discrete.inert import revived
from planner.models.discrete.leaks import completed, with_leaks
from planner.models.discrete.model import Fitted, Model
from planner.models.discrete.nuisances import INERT, OWN_STATE, Action, Nuisances
from planner.models.discrete.tables import Tables, log_evidence
from planner.records.panel import Panel
from planner.search.climbing import Search

_CLEAR = 2.0
"""The log odds by which a nuisance must be favoured before it is adopted."""
_STRENGTHS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
_CENTRINGS = (0.0, 0.5, 1.0)


def refined(fitted: Fitted, panel: Panel, search_on: Callable[[Model], Search]) -> Fitted:
    """The nuisances and completed cells that suit a fit, with the structure that they were last fitted at."""
    fitted = revived(in_context(fitted, panel), Nuisances.stated(panel, fitted.model.readings.variables))
    fitted = with_leaks(fitted.under(_unpinned(fitted.model.nuisances)), search_on)
    fitted = fitted.under(_with_prior(fitted, _with_pins(fitted)))
    return completed(fitted, fitted.model.nuisances.leaks, math.inf, 3)


def in_context(fitted: Fitted, panel: Panel) -> Fitted:
    """Which variables differ by batch, what a reagent without targets shifts, and which knock-downs cut."""
    model, nuisances = fitted.model, fitted.model.nuisances
    everyone = tuple(range(len(model.tables.sizes)))
    selected = _CLEAR + math.log(len(everyone))

    def favouring(one: Nuisances, other: Nuisances, among: tuple[int, ...], margin: float) -> tuple[int, ...]:
        gains = _evidences(fitted, one, among) - _evidences(fitted, other, among)
        return tuple(j for j, gain in zip(among, gains, strict=True) if gain > margin)

    for name, reagent in sorted(panel.reagents.items()):
        action = nuisances.actions[name]
        if reagent.effect == "activity" or (reagent.effect == "mechanism" and reagent.targets):
            continue
        targets = tuple(sorted(action.sets + action.shifts)) if reagent.targets else everyone
        otherwise = Action(sets=targets) if reagent.targets else INERT
        shifting, not_shifting = (nuisances.with_action(name, a) for a in (Action(shifts=targets), otherwise))
        shifts = favouring(shifting, not_shifting, targets, _CLEAR if reagent.targets else selected)
        sets = tuple(j for j in otherwise.sets if j not in shifts)
        nuisances = nuisances.with_action(name, Action(sets=sets, shifts=shifts))
    if model.readings.groups > 1:
        split, pooled = (replace(nuisances, by_group=frozenset(own)) for own in (everyone, ()))
        nuisances = replace(nuisances, by_group=frozenset(favouring(split, pooled, everyone, selected)))
    return fitted.under(nuisances)


def _evidences(fitted: Fitted, nuisances: Nuisances, variables: tuple[int, ...]) -> Floats:
    """Of each variable's table, apart on each live loop so that the equilibrium plays no part."""
    tables = Tables(fitted.model.readings, fitted.model.cells, nuisances)
    parents = fitted.structure.parents
    return np.array(
        [sum(tables.evidence(j, parents[j], part) for part in fitted.strata(j)) for j in variables]
    )


def _unpinned(nuisances: Nuisances) -> Nuisances:
    actions = {
        name: action._replace(pins=tuple((j, OWN_STATE) for j, _ in action.pins))
        for name, action in nuisances.actions.items()
    }
    return replace(nuisances, actions=actions)


def _with_pins(fitted: Fitted) -> Nuisances:
    """Pin each target to a natural state if its children clearly take it for that one; all start unpinned."""
    tables, nuisances = fitted.model.tables, fitted.model.nuisances
    own_states = list(tables.sizes)
    for name, action in nuisances.actions.items():
        pins = []
        for target, _ in action.pins:
            likeness = _likeness(fitted, target, own_states[target])
            own_states[target] += 1
            second, best = np.sort(np.append(likeness, 0.0))[-2:]
            pins.append((target, int(likeness.argmax()) if best > max(second, 0) + _CLEAR else OWN_STATE))
        nuisances = nuisances.with_action(name, action._replace(pins=tuple(pins)))
    return nuisances


def _likeness(fitted: Fitted, target: int, own_state: int) -> Floats:
    """For each natural state of the target, the gain in evidence from merging its rows with `own_state`'s."""
    tables = fitted.model.tables
    gains = np.zeros(tables.sizes[target])
    for child, parents in enumerate(fitted.structure.parents):
        if target not in parents or is_hashed(tables, child, parents):
            continue
        prior = tables.priors[child]
        counts = np.maximum(fitted.posteriors[child] - prior, 0).reshape(
            -1, *tables.seen[[*parents]], len(prior)
        )
        by_state = np.moveaxis(counts, 1 + parents.index(target), 0).reshape(
            tables.seen[target], -1, len(prior)
        )
        pinned = by_state[own_state].copy()
        for state, natural in enumerate(by_state[: len(gains)]):
            apart = log_evidence(pinned, prior) + log_evidence(natural.copy(), prior)
            gains[state] += log_evidence(pinned + natural, prior) - apart
    return gains


def _with_prior(fitted: Fitted, nuisances: Nuisances) -> Nuisances:
    """The prior under which the tables of variables with parents are most probable (empirical Bayes)."""
    tables = fitted.model.tables
    counts = {
        j: tables.counts(j, parents, tables.everywhere & ~fitted.live.get(j, 0))
        for j, parents in enumerate(fitted.structure.parents)
        if parents
    }

    def evidence(trial: Nuisances) -> float:
        shares = fitted.model.readings.shares
        # The shares come from the same cells, which flatters a prior that is centred on them.
        flattery = math.sqrt(trial.centring) * sum(len(shares[j]) - 1 for j in counts) * 0.75
        return sum(log_evidence(table, trial.row_prior(shares[j])) for j, table in counts.items()) - flattery

    trials = (replace(nuisances, strength=s, centring=c) for s, c in product(_STRENGTHS, _CENTRINGS))
    best = max(trials, key=evidence)
    return best if evidence(best) > evidence(nuisances) + 2 * _CLEAR else nuisances
