"""The transfers that fill a batch's wells, and their pick list for an Echo acoustic dispenser.

A volume is `well_volume x dose / stock`, in whole drops. Every well is then topped up with solvent to the
batch's largest total, so that controls and combinations differ only in their reagents.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from planner.formats.plate_sources import Source, SourcePlates, source_clashes
from planner.records.batch import Batch, PlannedWell
from planner.records.panel import Panel
from planner.records.panel_sections import Assay, Supply

Plans = Sequence[tuple[Batch, Panel]]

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


@dataclass(frozen=True)
class Dispensing:
    """There are no `transfers` if the panel cannot give every volume; `notes` then say what it lacks."""

    transfers: tuple[Transfer, ...]
    notes: tuple[str, ...]

    def pick_list(self) -> pd.DataFrame:
        """The transfers under the headings of the Echo's software, which takes nanolitres."""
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

    totals = [sum(drops[name] for name in well.condition) for well in batch.wells]
    level = max(totals, default=0)
    needs = [
        (well, name, drops[name])
        for name in exact
        for well in batch.wells
        if name in {*well.condition, *stimuli}
    ]
    needs += [
        (well, assay.solvent.name, level - total)
        for well, total in zip(batch.wells, totals, strict=True)
        if total < level
    ]
    plates = list(dict.fromkeys(well.plate for well in batch.wells))
    needs.sort(key=lambda need: plates.index(need[0].plate))
    notes = [f"Add {name} to every well yourself." for name in assay.stimulus if name not in exact]
    if assay.well_volume and (share := level * drop / (1000 * assay.well_volume)) > _SOLVENT_TOLERATED:
        notes.append(f"Every well gets {share:.1%} {assay.solvent.name}. Stronger stocks would lower that.")
    notes.append(f"The pick list is for drops of {drop:g} nL; `assay.drop_volume` sets that.")
    sources.load(panel)
    return Dispensing(tuple(_drawn(needs, sources, drop)), tuple(notes))


def _undispensable(exact: dict[str, float], drops: dict[str, int], drop: float) -> Iterator[str]:
    for name, volume in exact.items():
        if abs(drops[name] * drop - volume) > _DOSE_TOLERANCE * volume:
            yield (
                f"No pick list: {name} needs {volume:.3g} nL a well, which drops of {drop:g} nL miss by "
                f"more than {_DOSE_TOLERANCE:.0%}. Dilute its stock."
            )
        elif volume > _USABLE_NL:
            yield f"No pick list: {name} needs {volume / 1000:.3g} µL a well. Use a stronger stock."


def _drawn(
    needs: list[tuple[PlannedWell, str, int]], sources: SourcePlates, drop: float
) -> Iterator[Transfer]:
    """Each need, in drops, from the substance's well, or from its next once that would run dry."""
    usable = int(_USABLE_NL / drop)
    wells = {name: sources.wells_of(name) for _, name, _ in needs}
    current = {name: next(own) for name, own in wells.items()}
    drawn: Counter[Source] = Counter()
    for well, name, drops in needs:
        while drops:
            part = min(drops, usable)
            while drawn[current[name]] + part > usable:
                current[name] = next(wells[name])
            drawn[current[name]] += part
            drops -= part
            yield Transfer(name, *current[name], well, round(part * drop, 6))
