"""The plain rival of the model: a baseline, plus an effect for each reagent, at each time."""

from collections.abc import Sequence

import numpy as np

from planner.arrays import Floats
from planner.records.measurements import Well
from planner.records.times import STEADY, time_name

# Of the fits that are equally good, least squares takes the one that leans on the largest terms. So a
# block borrows the effect of a reagent that only other blocks had, and a day explains only what is left.
# Likewise a time borrows the effect that a reagent had at other times.
_SIZES = {"baseline": 1e4, "block": 1e2, "reagent": 1.0, "reagent in block": 1e-2, "day": 1e-2}
_SIZES |= {f"{kind} at time": size / 10 for kind, size in _SIZES.items()}


def added_up(known: Sequence[Well], levels: Floats, wanted: Sequence[Well]) -> Floats:
    """The `wanted` wells on an average day, from the `levels` of the known ones; a new reagent adds 0."""
    terms = [_terms(well) | {("day", *well.run)} for well in known]
    columns = sorted(set().union(*terms))
    design, asked = (
        np.array([[_SIZES[term[0]] * (term in own) for term in columns] for own in wells])
        for wells in (terms, map(_terms, wanted))
    )
    guesses = np.full((len(wanted), levels.shape[1]), np.nan)
    patterns, alike = np.unique(np.isfinite(levels).T, axis=0, return_inverse=True)
    for number, read in enumerate(patterns):
        if read.any():
            own = alike.ravel() == number
            guesses[:, own] = asked @ np.linalg.lstsq(design[read], levels[read][:, own])[0]
    return guesses


def _terms(well: Well) -> set[tuple[str, ...]]:
    terms = {
        ("baseline",),
        ("block", well.block),
        *(("reagent", name) for name in well.condition),
        *(("reagent in block", name, well.block) for name in well.condition),
    }
    if well.time == STEADY:
        return terms
    return terms | {(f"{kind} at time", *names, time_name(well.time)) for kind, *names in terms}
