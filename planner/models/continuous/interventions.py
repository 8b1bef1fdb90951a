"""Which reagent reaches which node in each condition."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints
from planner.records.condition import Condition
from planner.records.panel import Effect, Panel


class Actions(NamedTuple):
    """One entry for each pair of a reagent and a stated target. `signs` are -1 for down."""

    reagents: tuple[str, ...]
    targets: Ints
    signs: Floats

    def given(self, conditions: Sequence[Condition]) -> Floats:
        """[condition, action]. Reagents that meet at one target act as their mean."""
        held = np.array([[name in c for name in self.reagents] for c in conditions], dtype=float)
        held = held.reshape(len(conditions), len(self.reagents))
        return np.asarray(held / np.maximum(held @ (self.targets[:, None] == self.targets), 1))


class Exposure(NamedTuple):
    """[condition, action] for the two kinds of action, and [condition, compound] for direct effects."""

    activity: Floats
    abundance: Floats
    compounds: Floats


@dataclass(frozen=True, eq=False)
class Shelf:
    activity: Actions
    abundance: Actions
    compounds: tuple[str, ...]
    strengths: dict[str, tuple[int, float]]
    """Each reagent's compound, and its direct effects as a share of those of the highest dose."""
    silent: Actions
    """The activity reagents that clearly moved nothing: each is dead, or its target has no children."""

    @classmethod
    def of(cls, panel: Panel, nodes: Sequence[str], silent: Collection[str]) -> Shelf:
        def actions(effect: Effect, among: Collection[str]) -> Actions:
            rows = [
                (name, nodes.index(target), 1.0 if reagent.direction == "up" else -1.0)
                for name, reagent in sorted(panel.reagents.items())
                for target in reagent.targets
                if reagent.effect == effect and name in among and target in nodes
            ]
            names, targets, signs = zip(*rows, strict=True) if rows else ((), (), ())
            return Actions(names, np.array(targets, dtype=int), np.array(signs, dtype=float))

        doses: dict[str, dict[str, float]] = {}
        for name, reagent in sorted(panel.reagents.items()):
            doses.setdefault(reagent.compound or name, {})[name] = reagent.dose or 1.0
        strengths = {
            name: (k, (dose / max(own.values())) ** 0.25)
            for k, own in enumerate(doses.values())
            for name, dose in own.items()
        }
        activity = actions("activity", panel.reagents.keys() - set(silent))
        return cls(
            activity,
            actions("abundance", panel.reagents),
            tuple(doses),
            strengths,
            actions("activity", silent),
        )

    def exposure(self, conditions: Sequence[Condition]) -> Exposure:
        compounds = np.zeros((len(conditions), len(self.compounds)))
        for row, condition in zip(compounds, conditions, strict=True):
            for compound, strength in map(self.strengths.__getitem__, condition):
                row[compound] = strength
        return Exposure(self.activity.given(conditions), self.abundance.given(conditions), compounds)
