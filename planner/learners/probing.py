"""Steps 1 to 3 of Itani et al. (2010): what each probe moves, and which targets move themselves.

A variable whose distribution changes under a probe descends from its target (Theorem 3). After transitive
closure, the targets that descend from themselves lie on loops, and they are I_C. An abundance reagent hides
its own target's reading, so it joins I_C whenever its target descends from another.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from planner.arrays import Bools
from planner.learners.changes import Comparisons
from planner.records.condition import CONTROL, Condition
from planner.records.measurements import Measurements
from planner.records.panel import Panel

# A missed loop spoils every later step, while a needless breaker costs only wells.
_DESCENT_LEVEL = 0.2
_CERTAIN_LEVEL = 0.01


def cutting_reagents(panel: Panel, measured: Collection[Condition] = ()) -> list[str]:
    """The intervention set I: a reagent for each target, preferring one that was `measured` alone.

    Next come the most selective, the highest dose and the cheapest.
    """

    def preference(name: str) -> tuple[bool, int, float, float, str]:
        reagent = panel.reagents[name]
        dose = reagent.dose if reagent.compound and reagent.dose else 0.0
        return frozenset([name]) not in measured, len(reagent.targets), -dose, reagent.cost, name

    chosen: set[str] = set()
    for name in sorted(panel.reagents, key=preference):
        covered = panel.targets(frozenset(chosen), "activity", "abundance")
        probe = frozenset([name])
        if panel.targets(probe, "activity", "abundance") - covered and (
            probe in measured or panel.allows(probe)
        ):
            chosen.add(name)
    return sorted(chosen)


def targets_of(reagent: str, panel: Panel, measurements: Measurements) -> list[int]:
    return [measurements.variables.index(target) for target in panel.reagents[reagent].targets]


@dataclass(frozen=True, eq=False)
class Probing:
    """`descendants` marks, for each reagent, what descends from its targets.

    `on_loops` is best first, and the `certain` of them would also pass a far stricter test.
    """

    descendants: dict[str, Bools]
    on_loops: list[str]
    certain: Condition = CONTROL
    comparisons: Comparisons | None = None

    @classmethod
    def of(
        cls, measurements: Measurements, panel: Panel, references: Mapping[str, Condition], level: float
    ) -> Probing:
        """Compare each reagent's reference condition with and without it, at a significance `level`."""
        if not references:
            return cls({}, [])
        names, size = list(references), len(measurements.variables)
        comparisons = Comparisons(measurements, [(references[n] | {n}, references[n]) for n in names])
        support = comparisons.changes([(variable, []) for variable in range(size)]).surprise
        targets = [targets_of(name, panel, measurements) for name in names]
        knocks = [panel.reagents[name].effect == "abundance" for name in names]
        for row, own, knocked in zip(support, targets, knocks, strict=True):
            row[own] *= not knocked

        # A chain of descent is as well supported as its weakest step.
        for through, own in enumerate(targets):
            support = np.maximum(support, np.minimum(support[:, own].max(axis=1)[:, None], support[through]))
        least = -math.log(level)
        own_support = [support[row, own].max() for row, own in enumerate(targets)]
        any_support = [support[:, own].max() for own in targets]
        claim = np.where(knocks, any_support, own_support)
        joining = sorted(
            np.flatnonzero(claim > least), key=lambda k: (-max(own_support[k], least), -claim[k])
        )
        certain = frozenset(names[k] for k in joining if claim[k] > math.log(len(names) / _CERTAIN_LEVEL))
        descendants = dict(zip(names, support > least, strict=True))
        return cls(descendants, [names[k] for k in joining], certain, comparisons)

    @classmethod
    def against_control(cls, measurements: Measurements, panel: Panel) -> Probing:
        """Use whichever probes of the intervention set have been measured."""
        measured = measurements.conditions
        probed = [name for name in cutting_reagents(panel, measured) if frozenset([name]) in measured]
        references = dict.fromkeys(probed, CONTROL) if CONTROL in measured else {}
        return cls.of(measurements, panel, references, _DESCENT_LEVEL)
