"""The rules for changing a campaign's record: its panel, and the user's word on wells."""

from __future__ import annotations

from collections.abc import Iterable

from planner.campaign.ledger import Amendment, Ending, Ledger
from planner.errors import InputError, suggest
from planner.records.names import respell
from planner.records.panel import Panel
from planner.records.wording import listing


def check_panel(panel: Panel, ledger: Ledger | None = None) -> None:
    """A campaign needs limits; and a new panel must still describe every well on record."""
    examples = {
        "assay": "{cells_per_well: 1000, max_reagents_per_well: 3}",
        "budget": "{wells: 96, batches: 4}",
    }
    for key, example in examples.items():
        if getattr(panel, key) is None:
            raise InputError(f"A campaign's panel needs `{key}`. Add it, such as `{key}: {example}`.")
    if ledger is None:
        return
    for key in ("variables", "readout"):
        if getattr(panel, key) != getattr(ledger.panel, key):
            raise InputError(
                f"The panel's `{key}` cannot change in a campaign. Put it back, or start another."
            )
    planned = (well.condition for batch in ledger.batches for well in batch.wells)
    arrived = (arrival.condition for _, arrival in ledger.arrivals.values())
    if gone := sorted(set().union(*planned, *arrived, *ledger.corrections.values()) - panel.reagents.keys()):
        raise InputError(
            f"Wells hold {listing(gone)}, so the panel must keep it. To stop using it, see `design.veto`."
        )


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
