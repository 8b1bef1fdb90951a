"""What in a delivery of results is new, and how it goes on record."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from planner.campaign.journal import Change, Journal
from planner.campaign.ledger import Ending
from planner.campaign.matching import Matcher, Slot, name_the_plate
from planner.campaign.old_plates import is_old_plate
from planner.campaign.repeats import lacks_id, named_as_recorded, without_repeats
from planner.campaign.strays import Matches, without_blanks
from planner.campaign.timing import Schedule
from planner.errors import InputError, suggest
from planner.formats.results import Result, each_once
from planner.records.condition import condition_name
from planner.records.states import Coded, check_spelling, gather, same_readings
from planner.records.wording import listing


class Intake:
    def __init__(self, journal: Journal, replacing: bool) -> None:
        self._replacing = replacing
        self._journal, self._ledger = journal, journal.ledger
        self._matcher = Matcher(self._ledger, self._same_readings, replacing)
        self._schedule = Schedule(self._ledger)

    def news(self, results: Sequence[Result], closing: bool) -> Change:
        """What to record. A well with no reading at all is not in yet."""
        panel = self._ledger.panel
        filled = [result for result in results if result.is_filled]
        if results and not filled:
            raise InputError(
                f"{results[0].place}: there is no reading here or in any other row. Fill in and save the "
                "file. If every well failed, close the batch without results."
            )
        earlier = (arrival.states for _, arrival in self._ledger.arrivals.values())
        if filled:
            check_spelling(
                panel.variables, [*earlier, *(result.states for result in filled)], filled[0].place
            )
        slots = self._matched(self._schedule.admitted(filled))
        run_with = {r.labels.get("batch", ""): name for r, s in slots if (name := self._batch_of(r, s))}
        wells = [(r, self._planned(r, slot) if slot else self._unplanned(r, run_with)) for r, slot in slots]
        each_once(wells)
        news = [(result, coded) for result, coded in wells if not self._recorded(result, coded)]
        changed = {well.sample: result for result, (well, _) in news if well.sample in self._ledger.arrivals}
        if changed and not self._replacing:
            samples = list(changed)
            raise InputError(
                f"{changed[samples[0]].place}: other results are in already for {listing(samples)}. "
                "Nothing was added. To use the new ones, add them with --replace; if they are other wells, "
                "give each a new `sample`."
            )
        change: Change = [coded for _, coded in news]
        # Repeating an earlier `add --close` must not fail a batch that was planned since.
        batches = {slot.batch for _, slot in slots if slot}
        if closing and (pending := self._ledger.pending) and (not batches or pending.number in batches):
            change.append(Ending(pending.number, "close"))
        return change

    def _matched(self, results: list[Result]) -> Matches:
        slots = self._once_each(without_blanks([(result, self._matcher.slot(result)) for result in results]))
        self._refuse_old_plates()
        return slots

    def _once_each(self, slots: Matches) -> Matches:
        """A table under a second name is left out, or takes the names that its wells have on record."""
        loose = [result for result, slot in slots if not slot and lacks_id(result)]
        if not loose:
            return slots
        panel = self._ledger.panel
        kept = without_repeats(loose, panel)
        renamed = named_as_recorded(kept, self._journal.wells(list(self._ledger.arrivals.values())), panel)
        dropped = set(loose).difference(kept)
        return [(renamed.get(result, result), slot) for result, slot in slots if result not in dropped]

    def _refuse_old_plates(self) -> None:
        arrivals = self._ledger.arrivals
        measured: dict[str, list[Slot]] = {}
        for slot in self._matcher.by_sample.values():
            if slot.well.sample in arrivals:
                measured.setdefault(slot.well.position, []).append(slot)
        rivals: dict[tuple[Path, str], list[tuple[Result, Slot, Slot]]] = {}
        for result, slot in self._matcher.presumed.items():
            source = result.file.parent if result.fills_file else result.file
            for old in measured.get(slot.well.position, ()):
                rivals.setdefault((source, old.well.plate), []).append((result, slot, old))
        for (_, plate), found in rivals.items():
            new = [
                result.as_well("", slot.well.condition, "", "", slot.well.time) for result, slot, _ in found
            ]
            both = gather((), new + self._journal.wells([arrivals[old.well.sample] for *_, old in found]))
            pairs = list(zip(both.wells[: len(new)], both.wells[len(new) :], strict=True))
            if is_old_plate(pairs, discrete=both.states is not None):
                result, slot, _ = found[0]
                raise InputError(
                    f"{result.file}: well for well, these readings are like those of plate {plate}, which "
                    f"is in already. Nothing was added. To use them for {plate}, name that plate and add "
                    f"them with --replace. Is it a new plate? {name_the_plate(slot)}"
                )

    def _batch_of(self, result: Result, slot: Slot | None) -> str | None:
        """The batch of a well that was planned, or that is on record under the same label."""
        if slot:
            return _batch_name(result, slot)
        _, old = self._ledger.arrivals.get(result.name or "", (0, None))
        return old.batch if old and has_batch_label(old.batch, result) else None

    def _planned(self, result: Result, slot: Slot) -> Coded:
        well, name = slot.well, condition_name(slot.well.condition)
        corrected = condition_name(self._ledger.corrections.get(well.sample, well.condition))
        if (stated := result.labels.get("reagents", name)) not in (name, corrected):
            raise InputError(
                f"{result.place}: well {well.sample} was planned with {name}, not {stated}. If the plan "
                "was not followed, record that with `planner correct`; if this is another well, give it a "
                "new `sample`."
            )
        block = result.labels.get("block", well.block)
        time = self._schedule.of_planned(result, well)
        return result.as_well(well.sample, well.condition, _batch_name(result, slot), block, time)

    def _unplanned(self, result: Result, run_with: dict[str, str]) -> Coded:
        """It is compared with the planned wells that came with it, else with the rest of its delivery."""
        by_treatment = {"treatment", "sample", "position"} & result.labels.keys() == {"treatment"}
        if "reagents" not in result.labels and not by_treatment and self._matcher.by_sample:
            sample = result.labels.get("sample")
            fix = (
                suggest(sample, self._matcher.by_sample)
                if sample
                else "Give its `sample`, or `plate` and `position`."
            )
            raise InputError(
                f"{result.place}: {repr(sample) if sample else 'this'} is no planned well. {fix} "
                "A well that was not planned needs `reagents`."
            )
        well, states = result.as_labelled(self._ledger.panel)
        own = f"unplanned {well.batch}" if well.batch else f"delivery {len(self._ledger.entries)}"
        return replace(
            well, batch=run_with.get(well.batch, own), time=self._schedule.of_unplanned(result)
        ), states

    def _recorded(self, result: Result, coded: Coded) -> bool:
        well = coded[0]
        if not self._same_readings(well.sample, result):
            return False
        _, old = self._ledger.arrivals[well.sample]
        return (
            well.condition in (old.condition, self._ledger.corrections.get(well.sample))
            and (old.block, old.time) == (well.block, well.time)
            and has_batch_label(old.batch, result)
        )

    def _same_readings(self, sample: str, result: Result) -> bool:
        if sample not in self._ledger.arrivals:
            return False
        (old,) = self._journal.wells([self._ledger.arrivals[sample]])
        return same_readings(old, result.as_well(sample, old[0].condition, "", "", old[0].time))


def has_batch_label(batch: str, result: Result) -> bool:
    return "batch" not in result.labels or result.labels["batch"] in (batch, batch.partition(" ")[2])


def _batch_name(result: Result, slot: Slot) -> str:
    """A `batch` column splits a planned batch that was run over several days."""
    stated = result.labels.get("batch", str(slot.batch))
    return stated if stated == str(slot.batch) else f"{slot.batch} {stated}"
