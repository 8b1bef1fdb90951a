"""The source plates of a dispenser: which liquid is in which well, for as long as a campaign lasts."""

from collections.abc import Iterator
from itertools import count

from planner.records.panel import Panel
from planner.records.panel_sections import Assay, Supply
from planner.records.plate import SHAPES, position_at

Source = tuple[str, str]
"""A plate and a position."""
_Liquid = tuple[str, float | None]


def source_clashes(panel: Panel) -> Iterator[str]:
    """A sentence for each liquid that the panel puts in another's well. Doses may share their stock."""
    first: dict[Source, tuple[str, _Liquid]] = {}
    for name, supply in _supplies(panel):
        if source := _stated(supply):
            compound = panel.reagents[name].compound if name in panel.reagents else None
            liquid = compound or name, supply.stock
            other, held = first.setdefault(source, (name, liquid))
            if held != liquid:
                yield (
                    f"{other} and {name} are different liquids with one `source_well`, {source[1]}. "
                    "Give each its own, or leave it out to have one chosen."
                )


class SourcePlates:
    """A well that held one liquid is never chosen for another."""

    def __init__(self) -> None:
        self._wells: dict[_Liquid, list[Source]] = {}
        self._liquids: dict[str, _Liquid] = {}
        self._taken: set[Source] = set()
        self._free = (source for source in _every_source() if source not in self._taken)

    def load(self, panel: Panel) -> None:
        """Place the whole shelf, used or not, so that one source plate serves every batch."""
        supplies = dict(_supplies(panel))
        self._liquids = {name: (name, supply.stock) for name, supply in supplies.items()}
        homes = {self._liquids[name]: home for name, s in supplies.items() if (home := _stated(s))}
        stated = set(homes.values())
        self._taken |= stated
        self._wells = {liquid: [s for s in own if s not in stated] for liquid, own in self._wells.items()}
        for liquid in self._liquids.values():
            own = self._wells.setdefault(liquid, [])
            if liquid in homes or not own:
                own.insert(0, homes.get(liquid) or next(self._free))

    def wells_of(self, name: str) -> Iterator[Source]:
        """The substance's wells, then as many new ones as are asked for."""
        own = self._wells[self._liquids[name]]
        yield from own
        while True:
            own.append(next(self._free))
            yield own[-1]


def _supplies(panel: Panel) -> list[tuple[str, Supply]]:
    assay = panel.assay or Assay()
    shelf: dict[str, Supply] = {**panel.reagents, **assay.stimulus}
    return [*shelf.items(), (assay.solvent.name, Supply(source_well=assay.solvent.source_well))]


def _stated(supply: Supply) -> Source | None:
    if not supply.source_well:
        return None
    row = supply.source_well.rstrip("0123456789")
    return "source1", f"{row}{int(supply.source_well.removeprefix(row)):02}"


def _every_source() -> Iterator[Source]:
    rows, columns = SHAPES[384]
    for plate in count(1):
        yield from ((f"source{plate}", position_at(r, c)) for r in range(rows) for c in range(columns))
