"""The paper's experiments on the network so far: the cheapest breakers, and each of them left out."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import networkx as nx

from planner.design.breakers import Breakers, panel_breakers
from planner.design.strategy import Situation
from planner.graphs.descent import loop_components
from planner.records.condition import CONTROL, Condition
from planner.records.network import Network
from planner.records.panel import Panel

_PLAUSIBLE = 0.3
_BREAKS = "Breaks"


@dataclass(frozen=True)
class LoopPlan:
    """`breaking` and `leaving_out` give each condition's purpose."""

    breakers: Breakers
    breaking: dict[Condition, str]
    leaving_out: dict[Condition, str]


def plausible_graph(network: Network) -> nx.DiGraph:
    """The edges with real support. Both readings of an unoriented pair are not taken for a 2-cycle."""
    graph = network.to_networkx()
    for edge in network.select(status="unknown"):
        back = network.edge(edge.target, edge.source)
        together = edge.confidence + back.confidence - 1
        leads = (edge.confidence, edge.source) > (back.confidence, back.source)
        if edge.confidence >= _PLAUSIBLE and (leads or together >= _PLAUSIBLE):
            graph.add_edge(edge.source, edge.target)
    return graph


def usable_breakers(graph: nx.DiGraph, panel: Panel, idle: Collection[str]) -> Breakers:
    """The cheapest breakers among the reagents that may be used and have not failed."""
    shelf = {n: r for n, r in panel.reagents.items() if n not in idle and panel.allows(frozenset([n]))}
    return panel_breakers(graph, panel.model_copy(update={"reagents": shelf}))


def plan_loops(graph: nx.DiGraph, panel: Panel, idle: Collection[str] = ()) -> LoopPlan:
    """Where the breakers do not fit in one well, the loops are broken in turn, a component at a time."""
    breakers = usable_breakers(graph, panel, idle)
    turns: list[Condition] = []
    waiting = list(breakers.reagents)
    components: list[set[str]] = loop_components(graph)
    for component in sorted(components, key=min):
        own = [name for name in waiting if component.intersection(panel.reagents[name].targets)]
        waiting = [name for name in waiting if name not in own]
        for group in (
            [frozenset(own)] if panel.allows(frozenset(own)) else [frozenset([name]) for name in own]
        ):
            roomy = next((k for k, turn in enumerate(turns) if panel.allows(turn | group)), None)
            if roomy is not None:
                turns[roomy] |= group
            elif group:
                turns.append(group)
    breaking, leaving_out = {}, {}
    for turn in turns:
        extent = "every loop that can be cut" if len(turns) == 1 else "some of the loops"
        breaking[turn] = (
            f"{_BREAKS} {extent}, at {_targets(panel, turn)}, to show whether any other survives."
        )
        for name in sorted(turn):
            if (rest := turn - {name}) != CONTROL and panel.allows(rest):
                leaving_out[rest] = (
                    f"Leaves out {name}, to show what {_targets(panel, frozenset([name]))} acts on."
                )
    return LoopPlan(breakers, breaking, leaving_out)


def loop_survives(graph: nx.DiGraph, situation: Situation, idle: Collection[str]) -> bool:
    """Whether some plausible loop has escaped every cycle-breaking experiment that gave results."""
    planned = {
        well.condition
        for batch in situation.batches
        for well in batch.wells
        if well.purpose.startswith(_BREAKS)
    }
    used = frozenset().union(*planned.intersection(situation.measurements.conditions)).difference(idle)
    return bool(loop_components(graph, situation.panel.targets(used, "activity", "abundance")))


def _targets(panel: Panel, condition: Condition) -> str:
    return " and ".join(sorted(panel.targets(condition, "activity", "abundance")))
