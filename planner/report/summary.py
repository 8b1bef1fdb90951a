"""The report's opening: what is settled, what is open and what to run next."""

import re
from collections.abc import Sequence
from dataclasses import replace

from planner.campaign.campaign import Campaign
from planner.records.advice import Advice, OpenQuestion
from planner.records.network import Edge, Network
from planner.records.panel import Panel
from planner.records.wording import count, listing
from planner.report.doubts import MOST_LOOPS, blocks_with, oriented_by_fit, present_loops
from planner.report.selection import LEAST_SUPPORT, edge_name, loop_title, undecided_edges


def settled(network: Network, panel: Panel) -> str:
    """An edge that a hidden cause would explain as well is open, and one that is required was not shown."""
    shown = replace(
        network, edges=tuple(replace(e, status="unknown") if _unshown(e, panel) else e for e in network.edges)
    )
    untested = len(oriented_by_fit(shown))
    found = [
        count(len(edges), noun) + more
        for edges, noun, more in (
            (shown.select(), "edge", f" ({untested:,} with an untested direction)" * bool(untested)),
            (shown.select("unoriented"), "link", " without a direction"),
            (shown.select("confounded"), "hidden common cause", ""),
        )
        if edges
    ]
    pairs, absent = len(network.nodes) * (len(network.nodes) - 1), len(network.select(status="absent"))
    share = "all" if absent == pairs else f"{absent:,} of the"
    ruled_out = f"{share} {count(pairs, 'possible edge')} {'is' if absent == 1 else 'are'} ruled out"
    opening = f"The data show {listing(found)}" if found else "The data settle no edge"
    sentences = [f"{opening}; {ruled_out}." if absent else f"{opening}, and rule none out."]
    loops = present_loops(shown, MOST_LOOPS + 1)
    if loops := [loop for loop in loops if not network.compared_blocks or blocks_with(loop, network)]:
        number = "over " * (len(loops) > MOST_LOOPS) + count(min(len(loops), MOST_LOOPS), "feedback loop")
        confirmed = sum(loop.confirmed for loop in loops)
        how_many = f"{'at least ' * (confirmed > MOST_LOOPS)}{confirmed}" if confirmed else "none"
        sentences.append(f"The edges form {number}, {how_many} confirmed by experiment.")
    if required := panel.prior.required:
        sentences.append(f"Not counted: {count(len(required), 'edge')} that the panel requires.")
    return " ".join(sentences)


def _unshown(edge: Edge, panel: Panel) -> bool:
    return edge.status == "present" and (
        edge.could_be_confounded
        or (edge.kind == "directed" and (edge.source, edge.target) in panel.prior.required)
    )


def still_open(network: Network) -> list[str]:
    """A sentence for each kind of doubt."""
    undecided = undecided_edges(network)
    supported = [edge for edge in undecided if edge.confidence >= LEAST_SUPPORT]
    doubted = [edge for edge in network.edges if edge.status == "present" and edge.could_be_confounded]
    unconfirmed = [loop for loop in present_loops(network, MOST_LOOPS) if not loop.confirmed]
    sentences = [
        f"{doubt}: {_some(edges)}."
        for doubt, edges in (
            ("A hidden common cause would explain as well", doubted),
            ("Linked, direction undecided", network.select("unoriented")),
            ("Direction rests on the fit alone", oriented_by_fit(network)),
            ("Undecided, with some support", supported),
        )
        if edges
    ]
    if unconfirmed:
        others = ", among others" * (len(unconfirmed) > 1)
        sentences.append(f"Loop not confirmed: {loop_title(unconfirmed[0].variables, network)}{others}.")
    if rest := len(undecided) - len(supported):
        sentences.append(f"{count(rest, 'edge')} with little support cannot be ruled out yet.")
    if network.method != "joint" and network.select():
        sentences.append(f"Method “{network.method}” does not record which directions a reagent tested.")
    return sentences if sentences or network.open_routes else ["Every possible edge has a verdict."]


def _some(edges: Sequence[Edge]) -> str:
    return listing([edge_name(edge) for edge in edges], 3)


def pairs_left(network: Network) -> str:
    undecided, absent = network.count("unknown"), network.count("absent")
    pairs = count(undecided + absent, "ordered pair")
    return f"Of {pairs} without an edge, {absent:,} are ruled out and {undecided:,} undecided."


def open_routes(network: Network) -> str:
    """The first, and how many more."""
    first, *others = network.open_routes
    return f"{first}, and {count(len(others), 'more response')} without a route." if others else f"{first}."


def run_next(campaign: Campaign) -> str:
    if batch := campaign.pending:
        waiting = campaign.missing(batch)
        conditions = count(len({well.condition for well in waiting}), "condition")
        cost = campaign.panel.outlay(
            [well.condition for well in waiting], batch.owned_before(campaign.batches)
        )
        what = f"{'the rest of ' * (len(waiting) < len(batch))}batch {batch.number}"
        size = f"{count(len(waiting), 'well')} in {conditions}"
        if campaign.panel.is_screen:
            size = replace(batch, wells=tuple(waiting)).library_size(campaign.panel)
        return f"Run {what}: {size}, at a cost of {cost:,.10g}."
    if reason := campaign.stop_reason:
        # The page itself lists what that command would, and its reader may not have the campaign.
        return " ".join(part for part in re.split(r"(?<=\.) ", reason) if "`planner status`" not in part)
    return "No batch is planned yet."


def remedy(question: OpenQuestion) -> str:
    """What would settle it, if the advice knows."""
    return question.experiment or (f"It needs a reagent against {question.buy}." if question.buy else "")


def about_breakers(advice: Advice, network: Network, noun: str = "reagent") -> str:
    sentences = []
    if advice.breakers:
        sentences.append(
            "Breakers are targets that, perturbed together, leave no loop running, so that a loop's edges "
            "can be read one by one. "
            f"Here: {listing(advice.breakers, 12)}, with {listing(advice.reagents, 12)}."
        )
    if advice.unbreakable:
        loops = [loop_title(loop, network) for loop in advice.unbreakable]
        sentences.append(f"No {noun} breaks {listing(loops, 3)}.")
    return " ".join(sentences)
