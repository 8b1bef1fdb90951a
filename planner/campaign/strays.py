"""Wells of a delivery that lie outside the plan, and of which nothing says what they held.

They are usually blanks. They are also the only sign of a plate that was filled in other places than planned,
so only those that read like blanks are left out.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.campaign.matching import Slot
from planner.errors import InputError
from planner.formats.results import Result, with_omissions
from planner.records.batch import holds_planned_id
from planner.records.provenance import Omission
from planner.records.wording import listing

Matches = list[tuple[Result, Slot | None]]
_DIM = 1 / 3


def without_blanks(matches: Matches) -> Matches:
    strays = [result for result, slot in matches if not slot and _has_only_a_position(result)]
    planned = [result for result, slot in matches if slot]
    if not strays or not planned:
        return matches
    levels = _levels(planned)
    usual = pd.DataFrame(levels).median().to_numpy()
    # A planned well that failed is as dim as a blank.
    ceilings = np.fmax(np.fmin.reduce(levels), np.where(usual > 0, _DIM * usual, np.nan))
    read = np.isfinite(ceilings)
    for stray, own in zip(strays, _levels(strays), strict=True):
        if stray.states is not None or 2 * np.sum(own[read] >= ceilings[read]) >= read.sum():
            raise InputError(
                f"{stray.place}: no well was planned at {stray.labels['position']}, and it does not read "
                "like a blank. Check that the plate follows the plan. Then give this well's `reagents`, or "
                "write `blank` there to leave it out."
            )
    where = listing([stray.labels["position"] for stray in strays])
    omissions = [Omission(len(strays), "well", f"outside the plan for reading like blanks: {where}")]
    omissions += (omission for stray in strays for omission in stray.provenance.omissions)
    results, slots = zip(*(match for match in matches if match[0] not in strays), strict=True)
    return list(zip(with_omissions(list(results), omissions), slots, strict=True))


def _has_only_a_position(result: Result) -> bool:
    labels = result.labels
    return (
        "position" in labels and "reagents" not in labels and not holds_planned_id(labels.get("sample", ""))
    )


def _levels(results: Sequence[Result]) -> Floats:
    """[well, variable]. A reading above the range is bright, and any other gap is not."""
    levels = np.array([pd.DataFrame(result.values).median() for result in results], dtype=float)
    for own, result in zip(levels, results, strict=True):
        if result.bounds is not None:
            no_floor, no_ceiling = np.isinf(result.bounds).T
            own[np.isnan(own) & (no_ceiling & ~no_floor).any(axis=1)] = np.finfo(float).max
    return levels
