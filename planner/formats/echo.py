"""The transfers that fill a batch's wells, and their pick list for an Echo acoustic dispenser.

A volume is `well_volume x dose / stock`, in whole drops. Every well is then topped up with solvent to the
batch's largest total, so that controls and combinations differ only in their reagents. A time course has
two rounds of transfers, before time 0 and at it, and each is topped up on its own.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from planner.formats.plate_schedule import AT_ZERO, BEFORE, comes_at_zero
from planner.formats.plate_sources import Source, SourcePlates, source_clashes
from planner.records.batch import Batch, PlannedWell
from planner.records.panel import Panel
from planner.records.panel_sections import Assay, Supply

Plans = Sequence[tuple[Batch, Panel]]
PICK_LISTS = {False: "echo", True: "echo-time-0"}
"""The name of each round's table, by whether it is dispensed at time 0."""

# A well of a 384-well polypropylene source plate is filled to at most 65 microlitres and drawn down to 20.
DEAD_NL = 20_000
_USABLE_NL = 45_000
_DOSE_TOLERANCE = 0.1
_SOLVENT_TOLERATED = 0.01


@dataclass(frozen=True)
class Transfer:
    substance: str
    source_plate: str
    source_well: str
    well: PlannedWell
    nanolitres: float
    at_zero: bool


class _Need(NamedTuple):
    well: PlannedWell
    substance: str
    drops: int
    at_zero: bool


@dataclass(frozen=True)
class Dispensing:
    """There are no `transfers` if the panel cannot give every volume; `notes` then say what it lacks."""

    transfers: tuple[Transfer, ...]
    notes: tuple[str, ...]

    def pick_lists(self) -> dict[str, pd.DataFrame]:
        rounds = sorted({transfer.at_zero for transfer in self.transfers})
        return {PICK_LISTS[at_zero]: self.pick_list(at_zero) for at_zero in rounds}

    def pick_list(self, at_zero: bool = False) -> pd.DataFrame:
        """One round's transfers under the headings of the Echo's software, which takes nanolitres."""
        return pd.DataFrame(
            {
                "Source Plate Name": transfer.source_plate,
                "Source Well": transfer.source_well,
                "Destination Plate Name": transfer.well.plate,
                "Destination Well": transfer.well.position,
                "Transfer Volume": transfer.nanolitres,
                "Sample ID": transfer.substance,
            }
            for transfer in self.transfers
            if transfer.at_zero == at_zero
        )


def dispensing(batch: Batch, panel: Panel, earlier: Plans = ()) -> Dispensing:
    """The source wells of `earlier` plans keep their liquids."""
    sources = SourcePlates()
    for plan in earlier:
        _dispensed(*plan, sources)
    return _dispensed(batch, panel, sources)


def _dispensed(batch: Batch, panel: Panel, sources: SourcePlates) -> Dispensing:
    """Plate by plate and substance by substance. A stimulus without a dose and stock is left to the user."""
    if clashes := tuple(f"No pick list: {clash}" for clash in source_clashes(panel)):
        return Dispensing((), clashes)
    assay = panel.assay or Assay()
    used = sorted(frozenset[str]().union(*(well.condition for well in batch.wells)))
    stimuli: dict[str, Supply] = {
        name: supply for name, supply in assay.stimulus.items() if supply.dose and supply.stock
    }
    supplies: dict[str, Supply] = {name: panel.reagents[name] for name in used} | stimuli
    exact = {
        name: 1000 * assay.well_volume * supply.dose / supply.stock
        for name, supply in supplies.items()
        if assay.well_volume and supply.dose and supply.stock
    }
    if lacking := [name for name in used if name not in exact]:
        whom = "each reagent" if lacking == used else ", ".join(lacking)
        need = f"give the panel an assay.well_volume, and a dose and a stock for {whom}"
        return Dispensing((), (f"For volumes and a pick list, {need}.",))
    drop = assay.drop_volume
    drops = {name: round(volume / drop) for name, volume in exact.items()}
    if problems := tuple(_undispensable(exact, drops, drop)):
        return Dispensing((), problems)

    needs: list[_Need] = []
    level = 0
    for at_zero in PICK_LISTS:
        own = {name: count for name, count in drops.items() if comes_at_zero(name, panel) == at_zero}
        wells = [well for well in batch.wells if well.time > 0 or not at_zero]
        round_needs, round_level = _levelled(wells, own, assay, at_zero)
        needs, level = needs + round_needs, level + round_level
    when = f" {AT_ZERO}" * batch.is_time_course
    notes = [f"Add {name} to every well yourself{when}." for name in assay.stimulus if name not in exact]
    if batch.is_time_course:
        rounds = sorted({need.at_zero for need in needs})
        notes += [f"Dispense {PICK_LISTS[late]}.csv {AT_ZERO if late else BEFORE}." for late in rounds]
    if assay.well_volume and (share := level * drop / (1000 * assay.well_volume)) > _SOLVENT_TOLERATED:
        notes.append(f"Every well gets {share:.1%} {assay.solvent.name}. Stronger stocks would lower that.")
    notes.append(f"The pick list is for drops of {drop:g} nL; `assay.drop_volume` sets that.")
    sources.load(panel)
    return Dispensing(tuple(_drawn(needs, sources, drop)), tuple(notes))


def _levelled(
    wells: list[PlannedWell], drops: dict[str, int], assay: Assay, at_zero: bool
) -> tuple[list[_Need], int]:
    """One round's needs, and the drops of reagents and solvent that each well gets in it."""
    totals = [sum(drops.get(name, 0) for name in well.condition) for well in wells]
    level = max(totals, default=0)
    needs = [
        _Need(well, name, count, at_zero)
        for name, count in drops.items()
        for well in wells
        if name in well.condition or name in assay.stimulus
    ]
    needs += [
        _Need(well, assay.solvent.name, level - total, at_zero)
        for well, total in zip(wells, totals, strict=True)
        if total < level
    ]
    plates = list(dict.fromkeys(well.plate for well in wells))
    return sorted(needs, key=lambda need: plates.index(need.well.plate)), level


def _undispensable(exact: dict[str, float], drops: dict[str, int], drop: float) -> Iterator[str]:
    for name, volume in exact.items():
        if abs(drops[name] * drop - volume) > _DOSE_TOLERANCE * volume:
            yield (
                f"No pick list: {name} needs {volume:.3g} nL a well, which drops of {drop:g} nL miss by "
                f"more than {_DOSE_TOLERANCE:.0%}. Dilute its stock."
            )
        elif volume > _USABLE_NL:
            yield f"No pick list: {name} needs {volume / 1000:.3g} µL a well. Use a stronger stock."


def _drawn(needs: list[_Need], sources: SourcePlates, drop: float) -> Iterator[Transfer]:
    """Each need, in drops, from the substance's well, or from its next once that would run dry."""
    usable = int(_USABLE_NL / drop)
    wells = {need.substance: sources.wells_of(need.substance) for need in needs}
    current = {name: next(own) for name, own in wells.items()}
    drawn: Counter[Source] = Counter()
    for well, name, drops, at_zero in needs:
        while drops:
            part = min(drops, usable)
            while drawn[current[name]] + part > usable:
                current[name] = next(wells[name])
            drawn[current[name]] += part
            drops -= part
            yield Transfer(name, *current[name], well, round(part * drop, 6), at_zero)
