"""What a campaign asks of its panel, checked before any well is planned with it."""

import math
from importlib import import_module

from planner.campaign.ledger import Ledger
from planner.errors import InputError
from planner.formats.plate_sources import source_clashes
from planner.learners.measured import ONLY_JOINT
from planner.records.panel import Panel
from planner.records.panel_sections import Assay
from planner.records.times import oversize_reason
from planner.records.wording import listing

_NEEDED = {
    "assay": "{cells_per_well: 1000, max_reagents_per_well: 3}",
    "budget": "{wells: 96, batches: 4}",
}


class UnfitPanelError(InputError):
    """The panel is sound, but not for this campaign. The message leaves its file to the caller."""


def check_panel(panel: Panel) -> None:
    """The limits of the bench."""
    for key, example in _NEEDED.items():
        if getattr(panel, key) is None:
            raise UnfitPanelError(f"A campaign's panel needs `{key}`. Add it, such as `{key}: {example}`.")
    for clash in source_clashes(panel):
        raise UnfitPanelError(clash)


def check_replicable(panel: Panel) -> None:
    from planner.design.limits import unreplicable_reason

    if reason := unreplicable_reason(panel):
        raise UnfitPanelError(reason)


def check_learnable(panel: Panel, method: str) -> None:
    """The limits that reading and learning would meet only once the results are in."""
    from planner.formats.results import MOST_READINGS

    cells = panel.assay and panel.assay.cells_per_well
    if cells and panel.readout == "continuous" and cells * len(panel.variables) > MOST_READINGS:
        raise UnfitPanelError(
            f"One well would hold over {MOST_READINGS:,} readings, more than can be added. Lower "
            "`assay.cells_per_well`, or list fewer variables."
        )
    if panel.is_screen:
        if method != "joint":
            raise UnfitPanelError(f"{ONLY_JOINT} Choose the strategy `adaptive`, `singles` or `random`.")
        return
    module, names, what = {
        "joint": ("joint.learn", panel.nodes, "variables and unmeasured nodes"),
        "sat": ("sat", panel.variables, "variables"),
    }.get(method, ("", (), ""))
    if module and len(names) > (most := import_module(f"planner.learners.{module}").MOST_VARIABLES):
        raise UnfitPanelError(
            f"The panel has {len(names)} {what}, and method {method!r} takes at most {most}. List only "
            "those that matter."
        )
    if method == "joint" and (reason := oversize_reason(len(names), _most_courses(panel), panel.times)):
        raise UnfitPanelError(f"{reason}, or lower `assay.max_reagents_per_well` or `budget.wells`.")


def _most_courses(panel: Panel) -> int:
    assay = panel.assay or Assay()
    sizes = range(min(assay.max_reagents_per_well, len(panel.reagents)) + 1)
    courses = sum(math.comb(len(panel.reagents), size) for size in sizes) * max(1, len(assay.blocks))
    return min(courses, panel.budget.wells) if panel.budget else courses


def check_change(panel: Panel, ledger: Ledger) -> None:
    """A new panel must still describe every well on record."""
    for key in ("variables", "readout"):
        if getattr(panel, key) != getattr(ledger.panel, key):
            raise UnfitPanelError(
                f"The panel's `{key}` cannot change in a campaign. Put it back, or start another."
            )
    planned = (well.condition for batch in ledger.batches for well in batch.wells)
    arrived = (arrival.condition for _, arrival in ledger.arrivals.values())
    if gone := sorted(set().union(*planned, *arrived, *ledger.corrections.values()) - panel.reagents.keys()):
        raise UnfitPanelError(
            f"Wells hold {listing(gone)}, so the panel must keep it. To stop using it, see `design.veto`."
        )
    before, after = ledger.panel.assay, panel.assay
    if ledger.pending and before and after and after.plate < before.plate:
        raise UnfitPanelError(
            f"Batch {ledger.pending.number} is laid out on plates of {before.plate} wells. Finish or "
            "withdraw it before changing `assay.plate`."
        )
