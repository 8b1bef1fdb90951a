"""The rules for changing a campaign's record: withdrawals, and the user's word on wells."""

from collections.abc import Iterable

from planner.campaign.ledger import Amendment, Ending, Ledger
from planner.errors import InputError, suggest
from planner.records.names import respell


def withdrawal(ledger: Ledger) -> Ending:
    pending = ledger.pending
    if pending is None:
        raise InputError("No batch is pending, so there is none to withdraw.")
    if len(ledger.missing(pending)) < len(pending):
        raise InputError(
            f"Batch {pending.number} has results, so it stays. End it with `planner add --close`."
        )
    return Ending(pending.number, "withdraw")


def amendments(ledger: Ledger, samples: str | Iterable[str], template: Amendment) -> list[Amendment]:
    """`template` for each of the wells, planned or measured, that `samples` names."""
    if not template.reason.strip():
        raise InputError("The record needs a reason. Give one, such as 'bubble in the well'.")
    known = dict.fromkeys([*ledger.arrivals, *(w.sample for batch in ledger.batches for w in batch.wells)])
    entries = []
    for sample in [samples] if isinstance(samples, str) else samples:
        sample = sample if sample in known else respell(sample, known)
        if sample not in known:
            raise InputError(
                f"There is no well {sample!r}. {suggest(sample, known) if known else 'Add some.'}"
            )
        entries.append(Amendment(template.action, sample, template.reason, template.reagents))
    return entries
