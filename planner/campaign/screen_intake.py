"""How a screen's cells go on record: by their guide, in the lab's own lanes and numbers.

Each lane of a guide takes one of the guide's planned ids. Further lanes get further ids, and planned wells
that are left over count as in.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from planner.campaign.intake import Intake
from planner.campaign.journal import Change, Journal
from planner.campaign.ledger import FURTHER, Pooling, first_id
from planner.campaign.matching import Slot
from planner.campaign.screen_repeats import Recorded, by_file, by_lane, without_copies
from planner.campaign.strays import Matches
from planner.errors import InputError
from planner.formats.results import Result
from planner.records.batch import Batch, PlannedWell
from planner.records.condition import condition_name
from planner.records.wording import listing

# Of a file's cells with a guide. The rest may have been called wrongly.
_NEARLY_ALL = 0.9


class ScreenIntake(Intake):
    def __init__(self, journal: Journal, replacing: bool) -> None:
        super().__init__(journal, replacing)
        self._arrivals = {sample: arrival for sample, (_, arrival) in self._ledger.arrivals.items()}
        self._taken = set(self._arrivals)
        self._answered: set[str] = set()

    def news(self, results: Sequence[Result], closing: bool) -> Change:
        change = super().news(results, closing)
        pooled = self._answered - self._taken - self._ledger.pooled
        return [*change, Pooling(tuple(sorted(pooled)))] if pooled else change

    def _matched(self, results: list[Result]) -> Matches:
        results = by_lane(without_copies(results), self._arrivals)
        matches = [self._by_id(result) for result in results if "sample" in result.labels]
        self._taken.update(slot.well.sample if slot else result.name or "" for result, slot in matches)
        recorded = Recorded(self._arrivals.values())
        for of_file in by_file(result for result in results if "sample" not in result.labels):
            earlier = recorded.earlier(of_file)
            matches += (self._as_recorded(result, old.sample) for result, old in earlier.items())
            matches += self._by_guide([result for result in of_file if result not in earlier])
        return matches

    def _by_id(self, result: Result) -> tuple[Result, Slot | None]:
        slot = self._matcher.slot(result)
        lane = (result.name or "").removeprefix(result.labels["sample"])
        return result, slot and _renamed(slot, slot.well.sample + lane)

    def _as_recorded(self, result: Result, sample: str) -> tuple[Result, Slot | None]:
        slot = self._matcher.by_sample.get(first_id(sample).casefold())
        return replace(result, name=sample), slot and _renamed(slot, sample)

    def _by_guide(self, results: list[Result]) -> Matches:
        batch = self._library_of(results)
        planned: dict[str, list[PlannedWell]] = {}
        for well in batch.wells if batch else ():
            planned.setdefault(condition_name(well.condition), []).append(well)
        matches: Matches = []
        for result in results:
            wells = _in_block(planned.get(result.labels.get("reagents", ""), []), result)
            if batch and wells:
                self._answered.update(well.sample for well in wells)
                sample = self._free_id([well.sample for well in wells])
                matches.append((result, _renamed(Slot(batch.number, wells[0]), sample)))
            else:
                matches.append((replace(result, name=self._free_id([result.name or ""])), None))
        return matches

    def _library_of(self, results: list[Result]) -> Batch | None:
        """The latest batch that planned nearly all of these cells' guides, or else the pending one."""
        cells = [(result.labels.get("reagents"), len(result.values)) for result in results]
        guided = [(name, number) for name, number in cells if name != "control"]
        needed = _NEARLY_ALL * sum(number for _, number in guided)
        for batch in reversed(self._ledger.batches):
            planned = {condition_name(well.condition) for well in batch.wells}
            if sum(number for name, number in guided if name in planned) >= needed:
                return batch
        return self._ledger.pending

    def _free_id(self, ids: list[str]) -> str:
        further = (f"{ids[0]}{FURTHER}{number}" for number in count(2))
        sample = next(own for names in (ids, further) for own in names if own not in self._taken)
        self._taken.add(sample)
        return sample

    def _same_readings(self, sample: str, result: Result) -> bool:
        old = self._arrivals.get(sample)
        if old is None or old.provenance.fingerprint != result.provenance.fingerprint:
            return False
        return result.labels.get("lane", old.lane) == old.lane


def _renamed(slot: Slot, sample: str) -> Slot:
    return replace(slot, well=replace(slot.well, sample=sample))


def _in_block(wells: list[PlannedWell], result: Result) -> list[PlannedWell]:
    blocks = sorted({well.block for well in wells})
    if "block" in result.labels:
        return [well for well in wells if well.block in ("", result.labels["block"])]
    if len(blocks) > 1:
        raise InputError(
            f"{result.place}: its guide was planned in {listing(blocks)}, and nothing says which this is. "
            "Give a `block` column, here or in a sample sheet."
        )
    return wells
