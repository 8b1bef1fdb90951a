"""The panel that a biologist would write for a pooled screen."""

from collections.abc import Sequence
from typing import Any

from planner.errors import InputError

SCREEN_ASSAY = {"cells_per_well": 50, "max_reagents_per_well": 1}
_WELLS_PER_GUIDE, _BATCHES, _CONTROL_SHARE = 2, 3, 0.05


def guide_shelf(targets: Sequence[str], guides: int) -> dict[str, dict[str, Any]]:
    if not isinstance(guides, int) or guides < 1:
        raise InputError(f"`guides` must be a whole number of at least 1, not {guides!r}.")
    return {
        f"{target.replace('+', 'p')}_g{guide + 1}": {"target": target, "effect": "abundance"}
        for target in map(str, targets)
        for guide in range(guides)
    }


def screen_budget(guides: int) -> dict[str, int]:
    return {"wells": _WELLS_PER_GUIDE * max(1, guides), "batches": _BATCHES}


def non_targeting_wells(guides: int) -> int:
    """For each batch. It does not depend on the budget, so a larger one buys only more knock-downs."""
    return max(2, round(_CONTROL_SHARE * guides))
