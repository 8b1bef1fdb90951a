"""The batch before any result: each reagent on its own where the budget allows, then combinations."""

import math

from planner.design.fixed import single_probes
from planner.design.limits import BASELINE, Allowance, Draft, least_wells, smallest_batch
from planner.design.questions import focus_nodes
from planner.design.strategy import Situation
from planner.records.condition import CONTROL, Condition
from planner.records.one_of import choices, free_reagents
from planner.records.panel import Panel
from planner.records.panel_sections import Assay

_CONTROL_SHARE = 0.08
_WELLS_PER_CONTROL = 3
_BULK_CONTROLS = 4
"""Bulk readings show their noise only in replicates, and it takes this many to judge a response by."""
_MOST_OF_BUDGET = 0.4
"""The first batch may grow to this share, since every well of it is chosen blind."""
_MOST_FOR_REPEATS = 0.6


def first_draft(
    situation: Situation, shelf: Panel, wells: int, money: float, show_singles: bool
) -> tuple[Draft, list[str]]:
    """With room left for combinations. `wells` and `money` are even shares, and `shelf` has the reagents."""
    left, least = Allowance.of(situation), least_wells(situation.panel)
    most = min(left.batch_wells, max(wells, round(_MOST_OF_BUDGET * left.wells)))
    standing = max(smallest_batch(situation) - least, _controls(shelf, wells))
    room = ((wells if shelf.design.focus else most) - standing) * show_singles
    singles = next((own for own in _singles(shelf) if least * len(own) <= room), {})
    shown = singles or single_probes(_on_focus(shelf))
    per_well = max(1, (shelf.assay or Assay()).max_reagents_per_well - len(shelf.design.one_of))
    unshown = 0 if favoured(shelf) else len(set(shelf.reagents).difference(*shown))
    size = min(most, max(wells, standing + least * (len(shown) + math.ceil(unshown / per_well))))
    draft = Draft(situation, size, money * size / wells)
    while draft.counts[CONTROL] < _controls(shelf, size) and draft.add(CONTROL, BASELINE):
        pass
    for condition, purpose in shown.items():
        if condition not in draft.counts:
            draft.add(condition, purpose)
    if singles and 2 * least * len(shown) <= _MOST_FOR_REPEATS * size:
        for condition in shown:
            if draft.counts[condition] == 1:
                draft.add(condition)
    if singles and all(map(draft.counts.__contains__, singles)):
        return draft, [
            "Each reagent in use is shown on its own, so that a dead one or a surprise stands out."
        ]
    return draft, ["The budget is too small to show each reagent on its own."] * bool(shelf.reagents)


def favoured(shelf: Panel) -> list[str]:
    """The reagents on the focus."""
    return free_reagents(_on_focus(shelf))


def _on_focus(shelf: Panel) -> Panel:
    """The reagents on the focus, with those that every well needs."""
    focus, listed = focus_nodes(shelf), CONTROL.union(*choices(shelf))
    return shelf.with_reagents(
        name
        for name, reagent in shelf.reagents.items()
        if name in listed or focus.intersection(reagent.targets)
    )


def _controls(panel: Panel, wells: int) -> int:
    if not panel.design.controls_per_batch:
        return 0
    replicates = _BULK_CONTROLS if panel.assay and panel.assay.cells_per_well == 1 else 2
    return max(math.ceil(_CONTROL_SHARE * wells), min(replicates, wells // _WELLS_PER_CONTROL))


def _singles(panel: Panel) -> list[dict[Condition, str]]:
    """Ways to show each reagent alone: in full, at its top dose only, and on one background only."""
    by_dose = sorted(panel.reagents.items(), key=lambda item: item[1].dose or 0)
    tops = {reagent.compound or name: name for name, reagent in by_dose}
    at_top = single_probes(panel.with_reagents(name for name in panel.reagents if name in tops.values()))
    once, seen = {}, set[str]()
    for condition, purpose in at_top.items():
        if not condition <= seen:
            once[condition] = purpose
            seen |= condition
    return [single_probes(panel), at_top, once]
