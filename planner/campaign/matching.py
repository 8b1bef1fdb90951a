"""Which planned well a result belongs to. Where that is in doubt, the result is refused."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from planner.campaign.ledger import Ledger
from planner.errors import InputError
from planner.formats.results import Result
from planner.records.batch import PlannedWell, holds_planned_id
from planner.records.condition import condition_name
from planner.records.plate import position_name
from planner.records.wording import listing

_POSITION_IN_NAME = re.compile(r"(?<![^\W_])[A-P]\d{1,2}(?![^\W_])")


@dataclass(frozen=True)
class Slot:
    batch: int
    well: PlannedWell


class Matcher:
    """A result is matched by its sample id, else an id in its file's name, else its plate and position.

    `repeats` says whether a result has the readings that are on record for a sample.
    """

    def __init__(self, ledger: Ledger, repeats: Callable[[str, Result], bool], replacing: bool) -> None:
        self._ledger, self._repeats, self._replacing = ledger, repeats, replacing
        slots = [Slot(batch.number, well) for batch in reversed(ledger.batches) for well in batch.wells]
        self.by_sample = {slot.well.sample.casefold(): slot for slot in slots}
        self._plates = {slot.well.plate.casefold() for slot in slots}
        self._by_position: dict[str, list[Slot]] = {}
        for slot in slots:
            self._by_position.setdefault(slot.well.position, []).append(slot)
        self._first_without_plate: dict[Path, Slot] = {}
        withdrawn = [Slot(batch.number, well) for batch in ledger.withdrawn for well in batch.wells]
        names = {name for slot in withdrawn for name in (slot.well.sample, slot.well.plate)}
        self._retired = dict.fromkeys(sorted(names - self.by_sample.keys() - self._plates))
        self._withdrawn: dict[tuple[int, str], list[PlannedWell]] = {}
        for slot in withdrawn:
            self._withdrawn.setdefault((slot.batch, slot.well.position), []).append(slot.well)
        self.presumed: dict[Result, Slot] = {}
        """The results that were taken for new by their position alone."""

    def slot(self, result: Result) -> Slot | None:
        if "sample" in result.labels and not self._has_instruments_name(result):
            sample = result.labels["sample"].casefold()
            return None if self._is_retired([sample], result) else self.by_sample.get(sample)
        if slot := self._by_name_or_position(result):
            self._refuse_other_names(slot, result)
            self._refuse_other_condition(slot, result)
        return slot

    def _has_instruments_name(self, result: Result) -> bool:
        """A `sample` such as `Unknown1` identifies no well, so its position does."""
        sample, placed = (
            result.labels["sample"],
            {"position", "reagents"} & result.labels.keys() == {"position"},
        )
        return placed and not holds_planned_id(sample) and sample not in self._ledger.arrivals

    def _refuse_other_condition(self, slot: Slot, result: Result) -> None:
        """An instrument's name for a well may be what was in it."""
        well = slot.well
        try:
            named = self._ledger.panel.condition(result.labels["sample"])
        except KeyError, InputError:
            return
        if named not in (well.condition, self._ledger.corrections.get(well.sample)):
            raise InputError(
                f"{result.place}: it is named {result.labels['sample']!r}, but {well.position} was planned "
                f"with {condition_name(well.condition)}. Check the plate against the plan. If the plan was "
                "not followed, record that with `planner correct`."
            )

    def _by_name_or_position(self, result: Result) -> Slot | None:
        stem = result.file.stem if result.fills_file else ""
        if named := _words_in(stem, self.by_sample):
            return _only([self.by_sample[sample] for sample in named], result)
        if self._is_retired(_words_in(stem, self._retired), result):
            return None
        in_name = {position_name(word) or word for word in _POSITION_IN_NAME.findall(stem)}
        stated = result.labels.get("position")
        positions = [stated] if stated else [] if "reagents" in result.labels else sorted(in_name)
        slots = [slot for position in positions for slot in self._by_position.get(position, ())]
        if named := _words_in(result.caption, self.by_sample):
            own = [self.by_sample[sample] for sample in named]
            if not slots or any(slot in slots for slot in own):
                return _only(own, result)
        for label in (
            result.labels.get("plate", ""),
            result.file.stem,
            result.file.parent.name,
            result.caption,
        ):
            if plates := _words_in(label, self._plates):
                return _only([slot for slot in slots if slot.well.plate.casefold() in plates], result)
            if self._is_retired(_words_in(label, self._retired), result):
                return None
        return self._without_plate(slots, result)

    def _without_plate(self, slots: list[Slot], result: Result) -> Slot | None:
        """Positions recur in every batch, so an old, late or changed file must not pass for a new one."""
        arrived = self._ledger.arrivals
        likely = [slot for slot in slots if self._repeats(slot.well.sample, result)][:1]
        if not likely and (latest := [slot for slot in slots if slot.batch == len(self._ledger.batches)]):
            may_replace = self._replacing and any(slot.well.sample not in arrived for slot in latest)
            likely = [s for s in slots if may_replace or s in latest or s.well.sample not in arrived]
        slot = _only(likely, result)
        if slot and (first := self._first_without_plate.setdefault(result.file, slot)).batch != slot.batch:
            older, newer = sorted([first.batch, slot.batch])
            raise InputError(
                f"{result.place}: some of this table's wells repeat the readings of batch {older}, so the "
                f"others could belong to it or to batch {newer}. {name_the_plate(first)}"
            )
        if slot and slot.well.sample not in arrived:
            self._refuse_withdrawn_layout(slot, result)
            self._refuse_known_run(slots, result)
            self.presumed[result] = slot
        return slot

    def _refuse_other_names(self, slot: Slot, result: Result) -> None:
        well = slot.well
        named = _words_in(result.caption, [*self.by_sample, *sorted(self._plates), *self._retired])
        for other in (name for name in named if name not in (well.sample.casefold(), well.plate.casefold())):
            raise InputError(
                f"{result.place}: it would be well {well.sample} of plate {well.plate}, but its keywords "
                f"name {other}. Say which well it is with `sample` in a sample sheet."
            )

    def _refuse_known_run(self, slots: list[Slot], result: Result) -> None:
        for slot in slots if (run := result.provenance.run) else ():
            _, old = self._ledger.arrivals.get(slot.well.sample, (0, None))
            if old and old.provenance.run == run:
                raise InputError(
                    f"{result.place}: it is from the same plate or run as {old.sample}, {run!r}, which is in "
                    f"already. {name_the_plate(slot)}"
                )

    def _is_retired(self, names: Iterable[str], result: Result) -> bool:
        """Whether it names a withdrawn well or plate, and so can only be a well that was not planned."""
        retired = [name for name in names if name in self._retired]
        if retired and "reagents" not in result.labels:
            raise InputError(
                f"{result.place}: {retired[0]} is of a batch that was withdrawn. If that was run all the "
                "same, give its wells.csv, now in a folder withdrawn-N, with --samples."
            )
        return bool(retired)

    def _refuse_withdrawn_layout(self, slot: Slot, result: Result) -> None:
        well = slot.well
        for old in self._withdrawn.get((slot.batch, well.position), ()):
            differs = {
                "reagents": old.condition != well.condition,
                "block": old.block != well.block,
                "time": old.time != well.time,
            }
            if any(differs[key] for key in differs.keys() - result.labels.keys()):
                raise InputError(
                    f"{result.place}: {well.position} holds something else on the withdrawn sheets of batch "
                    f"{slot.batch}, and nothing says which were followed. {name_the_plate(slot)}"
                )


def _words_in(text: str, words: Iterable[str]) -> list[str]:
    text = text.casefold()
    return [w for w in words if w in text and re.search(rf"(?<![^\W_]){re.escape(w)}(?![^\W_])", text)]


def _only(slots: Sequence[Slot], result: Result) -> Slot | None:
    if len(slots) > 1:
        wells = listing([f"{s.well.sample} (plate {s.well.plate}, {s.well.position})" for s in slots])
        raise InputError(f"{result.place}: this could be any of {wells}. {name_the_plate(slots[0])}")
    return slots[0] if slots else None


def name_the_plate(example: Slot) -> str:
    return (
        f"Give its `sample`, or name its plate, such as {example.well.plate}, in a `plate` column or in the "
        "name of the file or its folder."
    )
