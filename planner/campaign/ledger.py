"""A campaign is a list of entries that only grows; its state is what they add up to.

Nothing is overwritten, so the record of every replaced, excluded or corrected well is kept, and the
state at any earlier moment is that of a prefix. An entry's number is its position in the list.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from planner.records.batch import Batch, PlannedWell
from planner.records.condition import Condition
from planner.records.panel import Panel
from planner.records.provenance import Provenance
from planner.records.states import States
from planner.records.times import STEADY


@dataclass(frozen=True)
class Start:
    strategy: str
    seed: int


@dataclass(frozen=True)
class Arrival:
    """A well's results came in; a later arrival of the same sample replaces them."""

    sample: str
    condition: Condition
    batch: str
    block: str
    states: States | None
    provenance: Provenance = field(default_factory=Provenance)
    time: float = STEADY
    lane: str = ""


@dataclass(frozen=True)
class Pooling:
    """Planned wells of a screen that are in, since their guide's cells came in other wells."""

    samples: tuple[str, ...]


@dataclass(frozen=True)
class Ending:
    """A pending batch was closed, so its missing wells failed, or withdrawn before it was run."""

    batch: int
    action: Literal["close", "withdraw"]


@dataclass(frozen=True)
class Amendment:
    """The user's word on a well. A correction gives the `reagents` that were really in it."""

    action: Literal["exclude", "restore", "correct"]
    sample: str
    reason: str
    reagents: str = ""


FURTHER = "#"
"""A screen's further wells of one id are `b1_007#2` and so on."""


def first_id(sample: str) -> str:
    return sample.partition(FURTHER)[0]


Entry = Start | Panel | Batch | Arrival | Pooling | Ending | Amendment


class Ledger:
    """`revision` is the number of the last entry that bears on what is learned.

    `plans` has each batch, withdrawn or not, with every panel that its sheets may have been written from.
    """

    start: Start
    panel: Panel

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries: list[Entry] = []
        self.revision = 0
        self.batches: tuple[Batch, ...] = ()
        self.withdrawn: tuple[Batch, ...] = ()
        self.plans: list[tuple[Batch, Panel]] = []
        self.planned_at: dict[int, int] = {}
        self.closed: set[int] = set()
        self.arrivals: dict[str, tuple[int, Arrival]] = {}
        self.pooled: set[str] = set()
        self.corrections: dict[str, Condition] = {}
        self.rulings: dict[str, Amendment] = {}
        for entry in entries:
            self.append(entry)

    def append(self, entry: Entry) -> None:
        number = len(self.entries)
        match entry:
            case Start():
                self.start = entry
            case Panel():
                self.panel = entry
                if pending := self.pending:
                    self.plans.append((pending, entry))
            case Batch():
                self.batches += (entry,)
                self.plans.append((entry, self.panel))
                self.planned_at[entry.number] = number
            case Ending(action="close"):
                self.closed.add(entry.batch)
            case Ending():
                # In a campaign of release 0.1.0, the next plan has the withdrawn wells' ids.
                for well in self.batches[-1].wells:
                    self.corrections.pop(well.sample, None)
                    self.rulings.pop(well.sample, None)
                self.withdrawn += self.batches[-1:]
                self.batches = self.batches[:-1]
            case Arrival():
                self.arrivals[entry.sample] = number, entry
                if self.ruled(entry.sample, "restore"):
                    del self.rulings[entry.sample]
            case Pooling():
                self.pooled.update(entry.samples)
            case Amendment(action="correct"):
                self.corrections[entry.sample] = self.panel.condition(entry.reagents)
            case Amendment():
                self.rulings[entry.sample] = entry
        if isinstance(entry, Panel | Arrival | Amendment):
            self.revision = number
        self.entries.append(entry)

    def ruled(self, sample: str, action: str) -> bool:
        return sample in self.rulings and self.rulings[sample].action == action

    def corrected(self) -> list[tuple[int, Arrival]]:
        """Each well's latest arrival, with the reagents that it really had."""
        return [
            (number, replace(arrival, condition=self.corrections.get(sample, arrival.condition)))
            for sample, (number, arrival) in sorted(self.arrivals.items())
        ]

    def unplanned(self) -> list[str]:
        planned = {well.sample for batch in self.batches for well in batch.wells}
        return [sample for sample in self.arrivals if planned.isdisjoint([sample, first_id(sample)])]

    def missing(self, batch: Batch) -> list[PlannedWell]:
        return [w for w in batch.wells if w.sample not in self.arrivals and w.sample not in self.pooled]

    @property
    def pending(self) -> Batch | None:
        last = self.batches[-1] if self.batches else None
        return last if last and last.number not in self.closed and self.missing(last) else None
