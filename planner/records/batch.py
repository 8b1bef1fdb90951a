"""A batch: the wells that are planned, and run, together."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from planner.records.condition import CONTROL, Condition, condition_name
from planner.records.times import STEADY
from planner.records.wording import count

if TYPE_CHECKING:
    import pandas as pd

    from planner.records.panel import Panel

_PLANNED_ID = re.compile(r"(?<![^\W_])b\d+[_-]\d\w\w", re.IGNORECASE)


def holds_planned_id(text: str) -> bool:
    """Whether there is something like `b1_007` in it, even if mistyped."""
    return bool(_PLANNED_ID.search(text))


@dataclass(frozen=True)
class Request:
    """A condition that a strategy wants run, in how many wells, and why.

    Without a `time`, its wells are spread evenly over the panel's times.
    """

    condition: Condition
    wells: int
    purpose: str
    time: float | None = None


@dataclass(frozen=True)
class PlannedWell:
    sample: str
    plate: str
    position: str
    condition: Condition
    purpose: str
    block: str = ""
    time: float = STEADY


@dataclass(frozen=True)
class Batch:
    """Batches are numbered from 1. `notes` say why this one was chosen."""

    number: int
    wells: tuple[PlannedWell, ...]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.wells)

    @property
    def is_time_course(self) -> bool:
        return any(well.time != STEADY for well in self.wells)

    def outlay(self, panel: Panel, batches: Iterable[Batch]) -> float:
        """Its cost, with the prices of the reagents that no batch before it in `batches` holds."""
        return panel.outlay([well.condition for well in self.wells], self.owned_before(batches))

    def owned_before(self, batches: Iterable[Batch]) -> Condition:
        return CONTROL.union(*(w.condition for b in batches if b.number < self.number for w in b.wells))

    def library_size(self, panel: Panel) -> str:
        """As in `a library of 40 guides for 20 genes, 2,000 cells`."""
        guides = CONTROL.union(*(well.condition for well in self.wells))
        genes = {target for name in guides for target in panel.reagents[name].targets}
        cells = panel.assay and panel.assay.cells_per_well
        size = count(cells * len(self), "cell") if cells else count(len(self), "well")
        return f"a library of {count(len(guides), 'guide')} for {count(len(genes), 'gene')}, {size}"

    def to_frame(self) -> pd.DataFrame:
        """The table of wells.csv."""
        import pandas as pd

        frame = pd.DataFrame(
            [(w.sample, w.plate, w.position, condition_name(w.condition), w.purpose) for w in self.wells],
            columns=["sample", "plate", "position", "reagents", "purpose"],
        )
        if any(blocks := [well.block for well in self.wells]):
            frame["block"] = blocks
        if self.is_time_course:
            frame["time"] = [well.time for well in self.wells]
        return frame
