"""`design.one_of`: the lists of which every well but the controls holds exactly one member."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING

from planner.records.condition import CONTROL, Condition

if TYPE_CHECKING:
    from planner.records.panel import Panel


def choices(panel: Panel) -> list[list[str]]:
    """The reagents of each list. A compound's name stands for all its doses."""
    return [
        [name for name, reagent in sorted(panel.reagents.items()) if {name, reagent.compound} & set(names)]
        for names in panel.design.one_of
    ]


def free_reagents(panel: Panel) -> list[str]:
    """Those in no list."""
    return sorted(set(panel.reagents).difference(*choices(panel)))


def completions(panel: Panel, condition: Condition) -> Iterator[Condition]:
    """Each well that holds `condition` and no more than the lists demand. Without lists, only itself."""
    return _completions(panel, condition, choices(panel))


def lone_wells(panel: Panel) -> dict[str, Iterator[Condition]]:
    """The completions of each reagent on its own."""
    lists = choices(panel)
    return {name: _completions(panel, frozenset([name]), lists) for name in sorted(panel.reagents)}


def plainest_wells(panel: Panel) -> dict[str, Condition]:
    """The first completion of each reagent that has one."""
    return {name: first for name, wells in lone_wells(panel).items() if (first := next(wells, None))}


def _completions(panel: Panel, condition: Condition, lists: list[list[str]]) -> Iterator[Condition]:
    unmet = [names for names in lists if condition.isdisjoint(names)]
    return filter(panel.allows, (condition.union(picks) for picks in product(*unmet)))


def backgrounds(panel: Panel) -> list[Condition]:
    """What a well holds before any other reagent. Without lists, that is the control."""
    return list(dict.fromkeys(completions(panel, CONTROL)))


def usable_reagents(panel: Panel) -> list[str]:
    """Those that a well may hold with nothing but a background."""
    return list(plainest_wells(panel))


def plainest_background(panel: Panel, owned: Condition = CONTROL) -> Condition:
    """The cheapest to buy; among equals, the one beside which most reagents are allowed."""
    free = free_reagents(panel)

    def standing(background: Condition) -> tuple[float, int]:
        barred = sum(not panel.allows(background | {name}) for name in free)
        return sum(panel.prices(background, owned).values()), barred

    return min(backgrounds(panel), key=standing) if panel.design.one_of else CONTROL
