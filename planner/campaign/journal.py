"""A ledger with its wells' readings and what was derived from them, in memory and, if wanted, on disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from planner.campaign.ledger import Arrival, Entry, Ledger
from planner.campaign.store import Readings, Store, Transaction, json_adapter
from planner.records.measurements import Well
from planner.records.states import Coded

Change = list[Entry | Coded]


class Journal:
    def __init__(self, store: Store | None = None) -> None:
        self.store = store
        self._ledger = Ledger()
        self._readings: dict[int, Readings] = {}
        self._derived: dict[str, tuple[int, Any]] = {}
        self._open: Transaction | None = None

    @property
    def ledger(self) -> Ledger:
        """The state now, with whatever other processes have added."""
        with self._transaction(write=False) as transaction:
            for entry in transaction.entries(len(self._ledger.entries)) if transaction else ():
                self._ledger.append(entry)
        return self._ledger

    @contextmanager
    def changing(self) -> Iterator[tuple[Ledger, Change]]:
        """The ledger, held still, and a list to fill. All of the list is recorded, or none of it."""
        change: Change = []
        with self._transaction(write=True) as transaction:
            ledger = self.ledger
            yield ledger, change
            rows = [(number, *_entry(item)) for number, item in enumerate(change, len(ledger.entries))]
            if transaction:
                for row in rows:
                    transaction.append(*row)
        for number, entry, readings in rows:
            ledger.append(entry)
            if readings:
                self._readings[number] = readings

    def wells(self, arrivals: Sequence[tuple[int, Arrival]]) -> list[Coded]:
        if unread := [number for number, _ in arrivals if number not in self._readings]:
            self._load(unread)
        plates = {well.sample: well.plate for batch in self._ledger.batches for well in batch.wells}
        wells = []
        for number, a in arrivals:
            values, weights, bounds, library = self._readings[number]
            plate = plates.get(a.sample, "")
            well = Well(a.sample, a.condition, values, a.batch, a.block, weights, plate, bounds, a.provenance)
            wells.append((replace(well, time=a.time, lane=a.lane, library=library), a.states))
        return wells

    def recall(self, name: str, state: int, kind: Any) -> Any:
        """What was kept under `name` when the ledger stood at entry `state`, or None."""
        if self._derived.get(name, (None,))[0] != state:
            if not self.store or (body := self.store.recall(name, f"{_code_digest()} {state}")) is None:
                return None
            self._derived[name] = state, json_adapter(kind).validate_json(body)
        return self._derived[name][1]

    def derive[Value](self, name: str, state: int, kind: Any, work: Callable[[], Value]) -> Value:
        """The result of `work`, done once for each state of the ledger and of the package's code."""
        value: Value | None = self.recall(name, state, kind)
        if value is None:
            value = work()
            self._derived[name] = state, value
            if self.store:
                self.store.keep(
                    name, f"{_code_digest()} {state}", json_adapter(kind).dump_json(value).decode()
                )
        return value

    def _load(self, numbers: Iterable[int]) -> None:
        with self._transaction(write=False) as transaction:
            assert transaction
            width = len(self._ledger.panel.variables)
            self._readings |= {number: transaction.readings(number, width) for number in numbers}

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[Transaction | None]:
        outer = self._open
        with self.store.transaction(write) if self.store and not outer else nullcontext(outer) as self._open:
            try:
                yield self._open
            finally:
                self._open = outer


@cache
def _code_digest() -> str:
    """Installs from a repository share a version number, so it takes the source to tell them apart."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]


def _entry(item: Entry | Coded) -> tuple[Entry, Readings | None]:
    if not isinstance(item, tuple):
        return item, None
    well, states = item
    arrival = Arrival(
        well.sample, well.condition, well.batch, well.block, states, well.provenance, well.time, well.lane
    )
    return arrival, (well.values, well.weights, well.bounds, well.library)
