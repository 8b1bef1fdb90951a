"""`planner status`: where a campaign stands."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from planner.cli import console
from planner.cli.campaign import Folder, open_campaign, times_tally, what_next
from planner.cli.networks import (
    show_differences,
    show_dose_curves,
    show_findings,
    show_loops,
    show_regulators,
    show_remarks,
    tally,
)
from planner.cli.self_check import show_self_check
from planner.records.condition import condition_name
from planner.records.times import STEADY, stated_time
from planner.records.wording import listing

if TYPE_CHECKING:
    from planner.campaign.campaign import Campaign
    from planner.records.advice import Advice, OpenQuestion

_MOST_QUESTIONS = _MOST_LOOPS = 10


def status(folder: Folder, json: console.Json = False) -> None:
    """Show what is known, what is open and what to do next."""
    campaign = open_campaign(folder)
    network, advice, spending = campaign.network(), campaign.advice(), _spending(campaign)
    read = campaign.times_read()
    times = [] if set(read) == {STEADY} else sorted(set(read))
    if json:
        from planner.formats.network_json import shared_fields

        console.emit_json(
            spending
            | asdict(replace(advice, descendants={}))
            | shared_fields(network)
            | {
                # A screen has up to a million, which `asdict` would copy one by one.
                "descendants": advice.descendants,
                "questions": [asdict(q) | {"condition": _condition(q)} for q in advice.questions],
                "edges": {s: network.count(s) for s in ("present", "unknown", "absent")},
                "times": [stated_time(time) for time in times],
                "unmeasured": network.unmeasured,
                "open_routes": [asdict(route) for route in network.open_routes],
                "self_check": asdict(campaign.self_check()),
                "findings": [asdict(finding) for finding in campaign.findings()],
                "record": [asdict(amendment) for amendment in campaign.record()],
                "notes": network.notes,
                "next": what_next(campaign),
            }
        )
        return
    console.say(
        "Strategy {strategy}: {batches} of {batches_budget} batches and {wells_planned} of {wells_budget} "
        "wells planned, at a cost of {cost:,g}.\nWells: {wells_measured} measured, {wells_awaited} awaited, "
        "{wells_failed} failed.".format(**spending)
    )
    if times:
        console.say(f"Wells were read at {times_tally(read)}.")
    if campaign.panel.is_screen:
        _show_screen(campaign, advice)
    else:
        console.say(tally(network))
        show_loops(network, sorted(network.checked_loops, key=lambda loop: not loop.confirmed))
        show_remarks(network)
        show_differences(network)
        show_dose_curves(network, campaign.panel)
        if spending["wells_measured"]:
            _show_advice(advice)
    show_self_check(campaign.self_check())
    show_findings(campaign.findings())
    if record := [(a.sample, f"{a.action} {a.reagents}", a.reason) for a in campaign.record()]:
        console.table("Record", ["well", "action", "reason"], record)
    if campaign.stop_reason:
        console.say(f"\nNo further batch. {campaign.stop_reason}")
    console.next_step(what_next(campaign))


def _spending(campaign: Campaign) -> dict[str, Any]:
    panel, batches, pending = campaign.panel, campaign.batches, campaign.pending
    assert panel.budget
    awaited = len(campaign.missing(pending)) if pending else 0
    return {
        "strategy": campaign.strategy_name,
        "batches": len(batches),
        "batches_budget": panel.budget.batches,
        "pending": pending.number if pending else None,
        "wells_budget": panel.budget.wells,
        "wells_planned": sum(map(len, batches)),
        "wells_measured": len(campaign.arrivals()),
        "wells_awaited": awaited,
        "wells_failed": sum(len(campaign.missing(batch)) for batch in batches) - awaited,
        "cost": panel.outlay([well.condition for batch in batches for well in batch.wells]),
        "stop_reason": campaign.stop_reason,
    }


def _show_screen(campaign: Campaign, advice: Advice) -> None:
    network, assay = campaign.network(), campaign.panel.assay
    if assay and assay.cells_per_well:
        console.say(f"A well is one guide's cells in one lane, {assay.cells_per_well:,} as planned.")
    show_regulators(network, {own.gene: own.cells for own in advice.regulators})
    show_loops(network)
    if advice.regulators and not (advice.breakers or advice.unbreakable):
        console.say("The present edges form no loop.")
    _show_advice(advice, "working guide")
    console.say(tally(network))
    show_remarks(network)


def _show_advice(advice: Advice, noun: str = "reagent") -> None:
    if advice.breakers:
        console.say(f"Breakers: {listing(advice.breakers, 12)}, with {listing(advice.reagents, 12)}.")
    for loop in advice.unbreakable[:_MOST_LOOPS]:
        console.say(f"No {noun} breaks the loop of {listing(loop, 12)}.")
    if more := len(advice.unbreakable[_MOST_LOOPS:]):
        console.say(f"... and {more:,} more")
    if rows := [(question.question, question.experiment) for question in advice.questions]:
        console.table("Open questions", ["question", "cheapest experiment"], rows, _MOST_QUESTIONS)
    for purchase in advice.purchases:
        console.say(f"Worth getting: {purchase.reason}")


def _condition(question: OpenQuestion) -> str | None:
    return None if question.condition is None else condition_name(question.condition)
