"""What is held fixed while structures are compared: how reagents act, batch effects and the tables' prior."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from planner.arrays import Floats
from planner.records.panel import Panel

OWN_STATE = -1


class Action(NamedTuple):
    """What a reagent does to the cells that it reaches, which are all but a share `leak`.

    `pins` pairs each target with the state that its children see: a natural one, or `OWN_STATE`. A variable
    in `sets` ignores its parents, and one in `shifts` follows them by another table.
    """

    pins: tuple[tuple[int, int], ...] = ()
    sets: tuple[int, ...] = ()
    shifts: tuple[int, ...] = ()
    leak: float = 0.0


INERT = Action()


@dataclass(frozen=True)
class Nuisances:
    """The variables in `by_group` have a table for each batch and block.

    Each row of a table has a Dirichlet prior worth `strength` cells a state. Its mean lies a share
    `centring` of the way from uniform to the variable's overall distribution.
    """

    actions: Mapping[str, Action]
    by_group: frozenset[int] = frozenset()
    strength: float = 1.0
    centring: float = 0.0

    @classmethod
    def stated(cls, panel: Panel, variables: Sequence[str]) -> Nuisances:
        """Every reagent acts as the panel says, on every cell."""
        actions = {}
        for name, reagent in sorted(panel.reagents.items()):
            targets = tuple(j for j, variable in enumerate(variables) if variable in reagent.targets)
            actions[name] = {
                "activity": Action(pins=tuple((j, OWN_STATE) for j in targets)),
                "abundance": Action(sets=targets),
                "mechanism": Action(shifts=targets),
            }[reagent.effect]
        return cls(actions)

    def with_action(self, reagent: str, action: Action) -> Nuisances:
        return replace(self, actions={**self.actions, reagent: action})

    def without(self, reagents: Iterable[str]) -> Nuisances:
        return replace(self, actions={**self.actions, **dict.fromkeys(reagents, INERT)})

    def row_prior(self, shares: Floats) -> Floats:
        return self.strength * (1 + self.centring * (len(shares) * shares - 1))

    @property
    def leaks(self) -> dict[str, float]:
        return {name: action.leak for name, action in self.actions.items() if action.leak}
