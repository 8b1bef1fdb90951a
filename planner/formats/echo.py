"""The transfers that fill a batch's wells, and their pick list for an Echo acoustic dispenser.

A volume is `well_volume x dose / stock`, in whole drops. Every well is then topped up with solvent to the
batch's largest total, so that controls and combinations differ only in their reagents.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import pandas as pd

from planner.records.batch import Batch, PlannedWell
from planner.records.panel import Assay, Panel, Supply
from planner.records.plate import SHAPES, position_at, position_name

DROP_NL = 2.5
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


def dispensing(batch: Batch, panel: Panel) -> Dispensing:
    """Plate by plate and substance by substance. A stimulus without a dose and stock is left to the user."""
    assay = panel.assay or Assay()
    used = sorted(frozenset[str]().union(*(well.condition for well in batch.wells)))
    stimuli = {name: supply for name, supply in assay.stimulus.items() if supply.dose and supply.stock}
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
    volumes = {name: DROP_NL * round(volume / DROP_NL) for name, volume in exact.items()}
    if problems := tuple(_undispensable(exact, volumes)):
        return Dispensing((), problems)

    totals = [sum(volumes[name] for name in well.condition) for well in batch.wells]
    level = max(totals, default=0.0)
    needs = [
        (well, name, volumes[name])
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
    if assay.well_volume and (share := level / (1000 * assay.well_volume)) > _SOLVENT_TOLERATED:
        notes.append(f"Every well gets {share:.1%} {assay.solvent.name}. Stronger stocks would lower that.")
    return Dispensing(tuple(_drawn(needs, panel, assay)), tuple(notes))


def _undispensable(exact: dict[str, float], volumes: dict[str, float]) -> Iterator[str]:
    for name, volume in exact.items():
        if abs(volumes[name] - volume) > _DOSE_TOLERANCE * volume:
            yield (
                f"No pick list: {name} needs {volume:.3g} nL a well, which drops of {DROP_NL} nL miss by "
                f"more than {_DOSE_TOLERANCE:.0%}. Dilute its stock."
            )
        elif volume > _USABLE_NL:
            yield f"No pick list: {name} needs {volume / 1000:.3g} µL a well. Use a stronger stock."


def _drawn(needs: list[tuple[PlannedWell, str, float]], panel: Panel, assay: Assay) -> Iterator[Transfer]:
    """Draw from the panel's source wells; a substance without one, or that runs dry, takes a free well."""
    stated = {name: supply.source_well for name, supply in (panel.reagents | assay.stimulus).items()}
    stated[assay.solvent.name] = assay.solvent.source_well
    homes = {name: ("source1", position_name(well) or well) for name, well in stated.items() if well}
    free = _free_sources(set(homes.values()))
    # The whole shelf is placed, used or not, so that one source plate serves every batch.
    homes |= {name: next(free) for name, well in stated.items() if not well}
    drawn: dict[tuple[str, str], float] = {}
    for well, name, volume in needs:
        while volume > 0:
            part = min(volume, _USABLE_NL)
            if drawn.get(homes[name], 0) + part > _USABLE_NL:
                homes[name] = next(free)
            drawn[homes[name]] = drawn.get(homes[name], 0) + part
            volume -= part
            yield Transfer(name, *homes[name], well, part)


def _free_sources(taken: set[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    rows, columns = SHAPES[384]
    for plate in count(1):
        sources = ((f"source{plate}", position_at(r, c)) for r in range(rows) for c in range(columns))
        yield from (source for source in sources if source not in taken)
