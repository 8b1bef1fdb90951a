"""Which plate, block and time each well of a proposal gets."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

from planner.records.batch import Request
from planner.records.condition import CONTROL, Condition
from planner.records.measurements import Well
from planner.records.panel import Panel
from planner.records.times import STEADY


class Dealt(NamedTuple):
    request: Request
    block: str
    time: float = STEADY


def deal(
    requests: Sequence[Request], plates: int, panel: Panel, measured: Sequence[Well]
) -> list[list[Dealt]]:
    """The wells of each plate. Plates take turns, in the order in which `requests` name the conditions."""
    blocks = (panel.assay.blocks if panel.assay else ()) or ("",)
    if panel.times == (STEADY,):
        return _deal_settled(requests, plates, blocks, measured)
    turn = {held: k for k, held in enumerate(dict.fromkeys(request.condition for request in requests))}
    wells = sorted(
        _deal_timed(requests, blocks, panel, measured),
        key=lambda well: (turn[well.request.condition], well.block, well.time),
    )
    return [wells[plate::plates] for plate in range(plates)]


def _deal_settled(
    requests: Sequence[Request], count: int, blocks: Sequence[str], measured: Sequence[Well]
) -> list[list[Dealt]]:
    """A well goes to the block where its condition is rarest: now, then so far."""
    wells = [request for request in requests for _ in range(request.wells)]
    plates: list[list[Dealt]] = [[] for _ in range(count)]
    earlier = Counter((well.condition, well.block) for well in measured)
    in_batch: Counter[tuple[Condition, str]] = Counter()
    on_plate: Counter[tuple[Condition, str, int]] = Counter()
    in_block: Counter[str] = Counter()
    for request, plate in zip(wells, cycle(range(count))):
        held = request.condition
        *_, block = min(
            (in_batch[held, name], on_plate[held, name, plate], earlier[held, name], in_block[name], name)
            for name in blocks
        )
        in_batch[held, block] += 1
        on_plate[held, block, plate] += 1
        in_block[block] += 1
        plates[plate].append(Dealt(request, block))
    return plates


class _Tally:
    """Wells by condition, block and time, where None stands for any."""

    def __init__(self, wells: Iterable[Well] = ()) -> None:
        self._counts: Counter[tuple[Condition | None, str | None, float | None]] = Counter()
        for well in wells:
            self.add(well.condition, well.block, well.time, 1)

    def __call__(
        self, held: Condition | None = None, block: str | None = None, time: float | None = None
    ) -> int:
        return self._counts[held, block, time]

    def add(self, held: Condition, block: str, time: float, wells: int) -> None:
        for key in ((h, b, t) for h in (held, None) for b in (block, None) for t in (time, None)):
            self._counts[key] += wells


def _deal_timed(
    requests: Sequence[Request], blocks: Sequence[str], panel: Panel, measured: Sequence[Well]
) -> Iterator[Dealt]:
    """Stated times go first, so that the others even them out, and controls last, to follow both."""
    now, earlier = _Tally(), _Tally(measured)
    for request in sorted(requests, key=lambda own: (own.time is None, own.condition == CONTROL)):
        held = request.condition
        times = telling_times(held, panel) if request.time is None else [float(request.time)]
        for size in _replicate_sets(request.wells, panel.design.min_replicates, len(blocks)):
            *_, block = min(
                (now(held, name), now(held, name, request.time), earlier(held, name), now(block=name), name)
                for name in blocks
            )
            time = _rarest_time(held, block, times, now, earlier)
            now.add(held, block, time, size)
            yield from [Dealt(request, block, time)] * size


def telling_times(held: Condition, panel: Panel) -> Sequence[float]:
    """A ligand has done nothing yet at time 0."""
    has_ligand = any(panel.reagents[name].is_ligand for name in held)
    return [time for time in panel.times if time > 0 or not has_ligand] or panel.times


def _replicate_sets(wells: int, replicates: int, blocks: int) -> list[int]:
    """The sizes of the sets of wells that share a block and a time, largest first."""
    sets = max(wells // replicates, min(wells, 1))
    if replicates > 1 and sets > blocks:
        sets -= sets % blocks
    return [wells // sets + (k < wells % sets) for k in range(sets)]


def _rarest_time(held: Condition, block: str, times: Sequence[float], now: _Tally, earlier: _Tally) -> float:
    def crowding(time: float) -> tuple[float, ...]:
        awaited = held == CONTROL and now(block=block, time=time) > 0 == now(CONTROL, block, time)
        own = (tally(held, within, time) for tally in (now, earlier) for within in (None, block))
        # A control serves most where most wells are.
        others = (-1 if awaited else 1) * now(time=time), now(block=block, time=time), earlier(time=time)
        return not awaited, *own, *others, -time

    return min(times, key=crowding)
