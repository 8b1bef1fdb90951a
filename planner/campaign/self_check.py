"""A campaign's model checked on each later batch, on held-out conditions and on its own wells."""

from collections.abc import Callable

from planner.campaign.ledger import Ledger
from planner.campaign.reading import Reading
from planner.prediction.checking import accuracy, held_out_conditions, unexplained_readings
from planner.prediction.seen import Seen
from planner.progress import track
from planner.records.self_check import Accuracy, BatchAccuracy, SelfCheck


def self_check(ledger: Ledger, reading_at: Callable[[Ledger], Reading]) -> SelfCheck:
    """A screen is not checked: that would learn it all over again."""
    now = reading_at(ledger)
    if now.panel.is_screen or (model := now.model()) is None:
        return SelfCheck()
    seen, batches = Seen.of(now.usable, now.panel), []
    for batch in track(ledger.batches, "Checking the model on each batch"):
        then = Ledger(ledger.entries[: ledger.planned_at[batch.number]])
        samples = {well.sample for well in batch.wells}.difference(then.arrivals)
        unseen = [well for well in seen.wells if well.sample in samples]
        earlier = reading_at(then).model() if unseen and then.arrivals else None
        if earlier and (scored := accuracy(earlier, unseen, seen)):
            batches.append(BatchAccuracy(**vars(scored), batch=batch.number))
    return SelfCheck(tuple(batches), _held_out(now, seen), unexplained_readings(model, seen))


def _held_out(reading: Reading, seen: Seen) -> Accuracy | None:
    """The search starts afresh, since the campaign's own network has seen these wells."""
    usable = reading.usable
    if not (hidden := held_out_conditions(usable)):
        return None
    rest = usable.with_wells(well for well in usable.wells if well.condition not in hidden)
    (model,) = (
        reading(own, reading.panel).model for own in track([rest], "Learning without some conditions")
    )
    return accuracy(model, usable.under(*hidden).wells, seen) if model else None
