"""The batch before any result: each reagent on its own where the budget allows, then combinations."""

from __future__ import annotations

import math

import networkx as nx

from planner.design.fixed import fill_with_combinations, single_probes
from planner.design.limits import BASELINE, Allowance, Draft, least_wells, smallest_batch
from planner.design.loops import plan_loops, schedule_loops
from planner.design.questions import focus_nodes
from planner.design.strategy import Situation
from planner.records.condition import CONTROL, Condition
from planner.records.one_of import backgrounds, choices
from planner.records.panel import Assay, Panel

_CONTROL_SHARE = 0.08
_WELLS_PER_CONTROL = 3
_BULK_CONTROLS = 4
"""Bulk readings show their noise only in replicates, and it takes this many to judge a response by."""
_MOST_OF_BUDGET = 0.4
"""The first batch may grow to this share, since every well of it is chosen blind."""
_MOST_FOR_REPEATS = 0.6


def first_draft(
    situation: Situation, shelf: Panel, wells: int, money: float, use_breakers: bool
) -> tuple[Draft, list[str]]:
    """`wells` and `money` are this batch's even shares, and `shelf` has the reagents to use."""
    left, least, focus = Allowance.of(situation), least_wells(shelf), focus_nodes(shelf)
    most = min(left.batch_wells, max(wells, round(_MOST_OF_BUDGET * left.wells)))
    standing = max(smallest_batch(situation) - least, _controls(shelf, wells))
    singles = next(
        (own for own in _singles(shelf) if standing + least * len(own) <= (wells if focus else most)), {}
    )
    aimed = [name for name, reagent in shelf.reagents.items() if focus.intersection(reagent.targets)]
    on_focus = shelf.with_reagents(dict.fromkeys([*aimed, *sorted(CONTROL.union(*choices(shelf)))]))
    if aimed and not any(isinstance(item, str) for item in shelf.design.focus):
        shelf = on_focus
    shown = singles or (
        single_probes(on_focus)
        if aimed
        else {b: p for b, p in single_probes(shelf).items() if b in backgrounds(shelf)}
    )
    room = max(1, (shelf.assay or Assay()).max_reagents_per_well - len(shelf.design.one_of))
    unshown = len(set(shelf.reagents).difference(*shown))
    size = min(most, max(wells, standing + least * (len(shown) + math.ceil(unshown / room))))
    draft = Draft(situation, size, money * size / wells)
    while draft.counts[CONTROL] < _controls(shelf, size) and draft.add(CONTROL, BASELINE):
        pass
    for condition, purpose in shown.items():
        if condition not in draft.counts:
            draft.add(condition, purpose)
    if 2 * least * len(shown) <= _MOST_FOR_REPEATS * size:
        for condition in shown:
            if draft.counts[condition] == 1:
                draft.add(condition)
    notes = [
        "Each reagent is shown on its own, so that a dead one or a surprise can be seen by eye."
        if singles and all(map(draft.counts.__contains__, singles))
        else "The budget is too small to show each reagent on its own, so they share wells."
    ]
    if use_breakers and shelf.suspected_edges:
        notes += schedule_loops(
            draft, plan_loops(nx.DiGraph(shelf.suspected_edges), shelf, draft.owned), set()
        )
    fill_with_combinations(draft, situation, shelf)
    return draft, notes


def _controls(panel: Panel, wells: int) -> int:
    if not panel.design.controls_per_batch:
        return 0
    replicates = _BULK_CONTROLS if panel.assay and panel.assay.cells_per_well == 1 else 2
    return max(math.ceil(_CONTROL_SHARE * wells), min(replicates, wells // _WELLS_PER_CONTROL))


def _singles(panel: Panel) -> list[dict[Condition, str]]:
    """Ways to show each reagent alone, the fullest first: then at its top dose only, and on one background."""
    by_dose = sorted(panel.reagents.items(), key=lambda item: item[1].dose or 0)
    tops = {reagent.compound or name: name for name, reagent in by_dose}
    at_top = single_probes(panel.with_reagents(name for name in panel.reagents if name in tops.values()))
    once, seen = {}, set[str]()
    for condition, purpose in at_top.items():
        if not condition <= seen:
            once[condition] = purpose
            seen |= condition
    return [single_probes(panel), at_top, once]
