"""What a screen's guides did, without a model: their fold changes, and the guides that did nothing."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.quality.tallies import Tallies
from planner.records.finding import Finding
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.records.wording import listing

MEDIAN_SQUARE = 0.4549
"""Of a standard normal."""
_CHANGES_TO_SCALE = 200
_WORKING_KNOCK = 0.35
"""In logs: a guide that leaves more than 70% of the transcript has failed."""
_CLEAR_RESPONSE = 4.5
_GUIDES_NAMED = 12


class FoldChanges(NamedTuple):
    """[reagent, variable] in natural logs, with standard errors. NaN for a reagent that was never alone."""

    size: Floats
    error: Floats


def fold_changes(measurements: Measurements, panel: Panel) -> FoldChanges:
    tallies, genes = Tallies(measurements), len(measurements.variables)
    variances = sum(np.square(own.cells).sum(axis=0, dtype=float) for own in tallies.deviations())
    variances = np.maximum(variances / tallies.freedom, 1 / tallies.baseline_counts)
    changes, errors = tallies.plain_changes, np.sqrt(variances / tallies.worth[:, None])
    changes = changes - tallies.common_part(changes)
    if changes.size >= _CHANGES_TO_SCALE:
        errors *= np.sqrt(max(1.0, np.median((changes / errors) ** 2) / MEDIAN_SQUARE))
    rows = {condition: row for row, condition in enumerate(tallies.conditions)}
    alone = np.array([rows.get(frozenset([name]), -1) for name in panel.reagents], dtype=int)
    return FoldChanges(
        *(np.where(alone[:, None] < 0, np.nan, own[alone, :genes]) for own in (changes, errors))
    )


def idle_guides(measurements: Measurements, panel: Panel) -> Iterator[Finding]:
    """Those that clearly left their target's transcript alone, and moved no other gene either."""
    size, error = fold_changes(measurements, panel)
    places, idle = {name: j for j, name in enumerate(measurements.variables)}, []
    for row, (name, reagent) in enumerate(panel.reagents.items()):
        aimed = [places[target] for target in reagent.targets if target in places]
        if aimed and reagent.effect == "abundance":
            most = size[row, aimed] * (1 if reagent.direction == "up" else -1) + 2 * error[row, aimed]
            if (most < _WORKING_KNOCK).all() and (np.abs(size[row]) < _CLEAR_RESPONSE * error[row]).all():
                idle.append(name)
    if idle:
        yield Finding(
            "idle guide",
            f"{listing(idle, _GUIDES_NAMED)} changed neither the target's transcript by a third nor "
            "any other gene. A knock-out may do that; after a knock-down, try another guide.",
            reagents=tuple(idle),
        )
