"""The differences between blocks, the dose curves, the reagents and the self-check, as rows of text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from planner.records.measurements import Measurements
from planner.records.network import Difference, DoseCurve, Network
from planner.records.panel import Panel
from planner.records.self_check import ACCURACY_HEADINGS, UNEXPLAINED_HEADINGS, SelfCheck
from planner.records.wording import count, listing
from planner.report.selection import LEAST_SUPPORT
from planner.report.wording import confidence_text, dose_text, number_text, verdict_text

_MOST_UNEXPLAINED = 50


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str


def differences_table(network: Network) -> Table:
    """Those that are present, then the undecided ones with some support."""
    blocks = network.compared_blocks
    rows = [
        [
            _difference_name(difference),
            "differs" if difference.status == "present" else "undecided",
            confidence_text(difference.confidence),
            *(_in_block(difference, network, block) for block in blocks),
        ]
        for difference in _supported(network)
    ]
    caption = (
        "Under each block is the size, or else the verdict. A reagent's strength is relative to its average."
    )
    return Table(["difference", "verdict", "confidence", *blocks], rows, caption)


def differences_sentence(network: Network) -> str:
    """Empty unless the network has several blocks."""
    if len(network.blocks) < 2:
        return ""
    blocks = listing(list(network.blocks))
    if not network.compared_blocks:
        return f"The blocks {blocks} were pooled into one network, so differences were not looked for."
    supported = _supported(network)
    present = sum(difference.status == "present" for difference in supported)
    undecided = f", with {len(supported) - present:,} undecided" * (len(supported) > present)
    if not present:
        return f"No difference between {blocks} is established{undecided}. That does not show them alike."
    return (
        f"The data show {count(present, 'difference')} between {blocks}{undecided}. An edge counts as "
        "present if it is in any block."
    )


def dose_table(network: Network, panel: Panel) -> Table:
    rows = [
        [
            curve.compound,
            dose_text(curve.potency),
            f"{dose_text(curve.low)} to {dose_text(curve.high)}",
            _dose_remark(curve, panel),
        ]
        for curve in network.dose_curves
    ]
    caption = "Potency is the dose of half the compound's full effect, in the unit of the panel's doses."
    return Table(["compound", "potency", "90% interval", ""], rows, caption)


def doses_of(compound: str, panel: Panel, reagents: Iterable[str]) -> list[float]:
    shelf = ((name, panel.reagents[name]) for name in reagents)
    return sorted(own.dose for name, own in shelf if own.dose and (own.compound or name) == compound)


def reagents_table(measurements: Measurements, panel: Panel) -> Table:
    """Those that the usable wells hold."""
    wells = Counter(name for well in measurements.wells for name in well.condition)
    rows = [
        [name, ", ".join(own.targets) or "learned", own.effect, f"{wells[name]:,}"]
        for name, own in panel.reagents.items()
        if wells[name]
    ]
    return Table(["reagent", "target", "effect", "wells"], rows, "Targets and effects are the panel's.")


def self_check_tables(check: SelfCheck) -> list[Table]:
    """None without a model. A table without rows still has its caption."""
    if check.unexplained is None:
        return []
    rows = check.unexplained_rows()
    caption = (
        f"The model cannot explain {count(len(rows), 'reading')}"
        if rows
        else "No reading is far from the model"
    )
    caption += f"; these are the worst {_MOST_UNEXPLAINED}." if len(rows) > _MOST_UNEXPLAINED else "."
    return [
        Table(ACCURACY_HEADINGS, check.accuracy_rows(), " ".join(check.remarks())),
        Table(UNEXPLAINED_HEADINGS, rows[:_MOST_UNEXPLAINED], caption),
    ]


def _supported(network: Network) -> list[Difference]:
    listed = (
        difference
        for difference in network.differences
        if difference.status == "present"
        or (difference.status == "unknown" and difference.confidence >= LEAST_SUPPORT)
    )
    return sorted(listed, key=lambda difference: (difference.status != "present", -difference.confidence))


def _difference_name(difference: Difference) -> str:
    if difference.kind == "reagent":
        return f"strength of {difference.source}"
    if difference.kind == "input":
        return f"effect of {difference.source} on {difference.target}"
    return f"edge from {difference.source} to {difference.target}"


def _in_block(difference: Difference, network: Network, block: str) -> str:
    """An edge without a size in the block gets its verdict there, since 0 would deny it."""
    size = difference.sizes.get(block)
    if size or difference.kind != "edge" or difference.target is None:
        return number_text(size)
    return verdict_text(network.in_block(block).edge(difference.source, difference.target))


def _dose_remark(curve: DoseCurve, panel: Panel) -> str:
    doses = doses_of(curve.compound, panel, panel.reagents)
    if not doses or min(doses) <= curve.potency <= max(doses):
        return ""
    return f"extrapolated: {'below' if curve.potency < min(doses) else 'above'} the panel's doses"
