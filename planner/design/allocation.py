"""Sharing a batch's wells out among conditions, by the errors that each is expected to remove."""

import math
from collections.abc import Iterable
from itertools import permutations

import numpy as np

from planner.arrays import Floats
from planner.design.candidates import promising
from planner.design.limits import Draft
from planner.design.menu import Menu, effective, membership
from planner.progress import track
from planner.records.condition import Condition
from planner.records.one_of import free_reagents

_ROUNDS = 6
"""After each, the rivals adapt to the wells chosen so far, and further conditions are considered."""
_REAGENT_TOLL = 0.06
"""A reagent must add this share to a well's worth, so that idle ones stay on the shelf."""
_WELLS_OF_A_REAGENT = 30
"""By then the error that the model makes in all wells of one reagent is as large as their mean's noise."""
_STACKED_SHARE = 0.12
"""Two inhibitors of one pathway push its readings towards the background, where the fit is least sure."""
_WORTH_A_WELL, _REAL_SHARE = 0.002, 0.1
"""While a well can remove so many errors from real questions, each must owe them this share of its worth."""


def allocate(menu: Menu, draft: Draft, well_price: float | None, rng: np.random.Generator) -> None:
    """Fill `draft` greedily. With a `well_price`, a well costs that plus its reagents."""
    size, questions = draft.counts.total() + draft.wells_left, menu.questions
    menu.extend(draft.counts)
    for rounds_left in track(range(_ROUNDS, 0, -1), "Choosing wells"):
        if not draft.wells_left:
            return
        gained, rates = (own * questions.decay for own in menu.weigh(draft.counts, size))
        worth = -np.expm1(-rates) @ scaled_stakes(questions.stakes, gained) / _prices(menu, well_price)
        menu.extend(promising(menu.conditions, worth, menu.shelf, rng))
        _add(menu, draft, math.ceil(draft.wells_left / rounds_left), _prices(menu, well_price))


def _add(menu: Menu, draft: Draft, count: int, prices: Floats) -> None:
    size, keep, questions = draft.counts.total() + draft.wells_left, draft.wells_left - count, menu.questions
    exponent, rates = (own * questions.decay for own in menu.weigh(draft.counts, size))
    wells, removed, names = menu.wells(draft.counts), -np.expm1(-rates), free_reagents(menu.shelf)
    holds, stacked = membership(menu.conditions, names), _stacked(menu, menu.conditions)
    earlier = membership([well.condition for well in questions.posterior.measurements.wells], names).sum(
        axis=0
    )
    while draft.wells_left > keep:
        stakes = scaled_stakes(questions.stakes, exponent)
        whole, real = (removed @ np.column_stack([stakes, stakes * questions.real])).T
        fresh = effective(wells + 1, size) - effective(wells, size)
        fresh *= _worn(_most_used(holds, earlier + wells @ holds) / _WELLS_OF_A_REAGENT)
        fresh *= _worn(stacked * (wells @ stacked) / (_STACKED_SHARE * size))
        pressing = (real * fresh).max() * np.exp(-exponent.min(initial=np.inf)) > _WORTH_A_WELL
        order = np.lexsort((-(whole + 1e-12) * fresh / prices, pressing & (real < _REAL_SHARE * whole)))
        wanted = (k for k in order if menu.conditions[k] or not draft.has_ample_controls)
        chosen = next((k for k in wanted if draft.add(menu.conditions[k])), None)
        if chosen is None:
            return
        before, wells[chosen] = wells[chosen], draft.counts[menu.conditions[chosen]]
        exponent += (effective(wells[chosen], size) - effective(before, size)) * rates[chosen]


def scaled_stakes(stakes: Floats, exponent: Floats) -> Floats:
    """What is left of `stakes`, scaled up before it underflows, since only proportions matter."""
    return np.asarray(stakes * np.exp(exponent.min(initial=np.inf) - exponent))


def _prices(menu: Menu, well_price: float | None) -> Floats:
    prices = np.array([1 + _REAGENT_TOLL * len(condition) for condition in menu.conditions])
    if well_price is not None:
        prices *= [well_price + menu.panel.cost(condition) for condition in menu.conditions]
    return prices


def _worn(load: Floats) -> Floats:
    """What a further well adds, where n wells that share an error count as n / (1 + `load`)."""
    return (1 + load) ** -2.0


def _most_used(holds: Floats, uses: Floats) -> Floats:
    """The wells of each condition's most used reagent; without any, those of a typical reagent."""
    typical = np.median(uses) if len(uses) else 0
    return np.where(holds.any(axis=1), (holds * uses).max(axis=1, initial=0), typical)


def _stacked(menu: Menu, conditions: Iterable[Condition]) -> Floats:
    """1 for each condition in which two reagents lower one pathway."""

    def is_stacked(condition: Condition) -> bool:
        lowering = (name for name in condition if menu.panel.reagents[name].direction == "down")
        aims = [menu.panel.targets(frozenset([name]), "activity", "abundance") for name in lowering]
        below = menu.questions.close_below
        return any(a in others or below[a] & others for own, others in permutations(aims, 2) for a in own)

    return np.array(list(map(is_stacked, conditions)), dtype=float)
