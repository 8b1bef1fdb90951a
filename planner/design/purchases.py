"""Which reagents to buy, and when: those that settle most for their price, as late as they can still help."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import networkx as nx
import numpy as np

from planner.design.limits import Allowance
from planner.design.questions import focus_weights
from planner.design.strategy import Situation
from planner.records.condition import CONTROL
from planner.records.network import Network
from planner.records.one_of import plainest_background, usable_reagents
from planner.records.panel import Panel

_RUNNING_SHARE = 0.3
"""Where money is short, a further reagent shows more than further wells of the same ones."""
_PASSED_ON = 0.5
"""The chance that orienting one link of a chain orients the next."""
_UNTESTED_IN_BULK = 0.2
"""Without cells, a node that no reagent moves on its own often stands in for its parent."""
_UNKNOWN_TARGETS = 1.0
_SECOND_REAGENT = 0.05

Pair = frozenset[str]
Stakes = dict[str, dict[Pair, float]]
"""For each node, the errors in each pair that a reagent on it is expected to remove."""


@dataclass(frozen=True)
class Stock:
    """`panel` has the reagents that a batch may use. `reserved` pays for new ones and for those `waiting`."""

    panel: Panel
    waiting: tuple[str, ...] = ()
    reserved: float = 0.0


def stakes_of(network: Network, panel: Panel) -> Stakes:
    """A reagent settles its target's edges to others, and the directions that follow from them."""
    place, focus = {name: j for j, name in enumerate(panel.nodes)}, focus_weights(panel, panel.nodes)
    stakes: Stakes = {name: {} for name in panel.nodes}
    least = _UNTESTED_IN_BULK if panel.assay and panel.assay.cells_per_well == 1 else 0.0
    for edge in network.listed(status="unknown") + network.select():
        doubt = max(1 - edge.confidence, least) if edge.status == "present" else edge.confidence
        stakes[edge.source][frozenset((edge.source, edge.target))] = doubt
    chains = nx.Graph((edge.source, edge.target) for edge in network.select("unoriented"))
    for node in chains:
        steps = nx.single_source_shortest_path_length(chains, node)
        for a, b in chains.edges(steps):
            stakes[node][frozenset((a, b))] = 0.5 * _PASSED_ON ** min(steps[a], steps[b])
    return {
        node: {pair: doubt * focus[*map(place.__getitem__, pair)] for pair, doubt in own.items()}
        for node, own in stakes.items()
    }


def suspected_stakes(panel: Panel, edges: Iterable[tuple[str, str]], elsewhere: float = 1.0) -> Stakes:
    """Before any result: each suspected edge, and so many more of each node to `elsewhere`."""
    place, focus = {name: j for j, name in enumerate(panel.nodes)}, focus_weights(panel, panel.nodes)
    stakes = {node: {frozenset([node]): elsewhere * float(focus[j].mean())} for node, j in place.items()}
    for a, b in edges:
        stakes[a][frozenset((a, b))] = float(focus[place[a], place[b]])
    return stakes


def _by_worth(panel: Panel, names: Iterable[str], stakes: Stakes, working: Collection[str]) -> Iterator[str]:
    """`names` by the errors that each settles for its price, beside the `working` and those before it."""
    waiting, covered = list(names), set(panel.targets(frozenset(working), "activity", "abundance"))
    prices, left = panel.prices(waiting), dict[Pair, float]()

    def worth(name: str) -> float:
        reagent = panel.reagents[name]
        errors = sum(
            sum(doubt * left.get(pair, 1.0) for pair, doubt in stakes[node].items())
            * (_SECOND_REAGENT if node in covered else 1)
            for node in reagent.targets
        )
        return (errors if reagent.targets else _UNKNOWN_TARGETS) / prices.get(reagent.compound or name, 1.0)

    worths = {name: worth(name) for name in waiting}
    while waiting:
        best = max(waiting, key=lambda name: round(math.log(worths[name] + 1e-12), 6))
        # Worths only fall, so one that still leads once it is brought up to date is the best.
        if (now := worth(best)) < worths[best]:
            worths[best] = now
            continue
        waiting.remove(best)
        yield best
        for node in panel.reagents[best].targets:
            covered.add(node)
            for pair, doubt in stakes[node].items():
                left[pair] = left.get(pair, 1.0) * max(0.0, 1 - 2 * doubt)


def stock(situation: Situation, usable: Collection[str], stakes: Stakes | None, share: float = 1.0) -> Stock:
    """Those of `usable` that are paid for, and what `share` of the spare money buys.

    That is the best by `stakes`, or without them any.
    """
    panel, left = situation.panel, Allowance.of(situation)
    unpaid = panel.prices(usable, left.owned)
    compounds = {name: reagent.compound or name for name, reagent in panel.reagents.items()}
    spare = left.money - _running_cost(panel, left)
    if not unpaid or math.isinf(left.money):
        return Stock(panel.with_reagents(usable))
    offered = sorted(name for name in usable if compounds[name] in unpaid)
    offered = [offered[k] for k in situation.generator().permutation(len(offered))]
    held = [name for name in usable if compounds[name] not in unpaid]
    needed = plainest_background(panel, left.owned).union(*panel.design.pin, panel.design.bridge or CONTROL)
    bought = panel.prices(needed, left.owned)
    share = 1.0 if sum(unpaid.values()) <= spare else share
    waiting: list[str] = []
    for name in offered if stakes is None else _by_worth(panel, offered, stakes, held):
        spent, compound = sum(bought.values()), compounds[name]
        if compound not in bought and compound not in waiting:
            total = spent + unpaid[compound]
            affordable = total <= spare or (not (held or spent) and total < left.money)
            if affordable and (not spent or (spent + total) / 2 <= share * spare):
                bought[compound] = unpaid[compound]
            else:
                waiting.append(compound)
    kept, later = spare - sum(bought.values()), []
    for compound in waiting:
        if unpaid[compound] <= kept:
            kept -= unpaid[compound]
            later.append(compound)
    shelf = [name for name in usable if compounds[name] not in waiting]
    fitting = set(usable_reagents(panel.with_reagents(shelf)))
    reserved = sum(bought.values()) + sum(unpaid[compound] for compound in later)
    return Stock(panel.with_reagents(filter(fitting.__contains__, shelf)), tuple(later), reserved)


def stocked_at_random(situation: Situation) -> Panel:
    """The panel with the reagents that a fixed design can afford."""
    names = set(usable_reagents(situation.panel))
    return stock(situation, [name for name in situation.panel.reagents if name in names], None).panel


def _running_cost(panel: Panel, left: Allowance) -> float:
    """What is kept back, so that the remaining wells can each hold a reagent."""
    assert panel.budget
    typical = float(np.mean([panel.cost(frozenset([name])) for name in panel.reagents] or [0.0]))
    return left.wells * min(typical, _RUNNING_SHARE * (panel.budget.money or math.inf) / panel.budget.wells)
