"""The paper's experiments on the network so far: the cheapest breakers, and each of them left out."""

from collections.abc import Collection
from dataclasses import dataclass

import networkx as nx

from planner.design.breakers import Breakers, panel_breakers
from planner.design.limits import Draft
from planner.design.strategy import Situation
from planner.graphs.descent import loop_components
from planner.records.condition import Condition, condition_name
from planner.records.network import Network
from planner.records.one_of import completions
from planner.records.panel import Panel
from planner.records.wording import loop_name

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
    for edge in network.listed(status="unknown"):
        back = network.edge(edge.target, edge.source)
        together = edge.confidence + back.confidence - 1
        leads = (edge.confidence, edge.source) > (back.confidence, back.source)
        if edge.confidence >= _PLAUSIBLE and (leads or together >= _PLAUSIBLE):
            graph.add_edge(edge.source, edge.target)
    return graph


def plan_loops(graph: nx.DiGraph, panel: Panel, owned: Collection[str] = ()) -> LoopPlan:
    """Where the breakers do not fit in one well, the loops are broken in turn, a component at a time."""

    def well_of(reagents: Condition) -> Condition | None:
        return next(completions(panel, reagents), None)

    breakers = panel_breakers(graph, panel, owned=owned)
    turns: list[Condition] = []
    waiting = list(breakers.reagents)
    components: list[set[str]] = loop_components(graph)
    for component in sorted(components, key=min):
        own = [name for name in waiting if component.intersection(panel.reagents[name].targets)]
        waiting = [name for name in waiting if name not in own]
        for group in [frozenset(own)] if well_of(frozenset(own)) else [frozenset([name]) for name in own]:
            roomy = next((k for k, turn in enumerate(turns) if well_of(turn | group)), None)
            if roomy is not None:
                turns[roomy] |= group
            elif group:
                turns.append(group)
    breaking, leaving_out = {}, {}
    for turn in turns:
        extent = "every loop that can be cut" if len(turns) == 1 else "some of the loops"
        if (well := well_of(turn)) is None:
            continue
        breaking[well] = (
            f"{_BREAKS} {extent}, at {_targets(panel, turn)}. Compare with the wells that leave one breaker "
            "out: a response that still comes back to a breaker's target shows a further loop."
        )
        for name in sorted(turn) if len(turn) > 1 else ():
            if panel.allows(rest := well - {name}):
                leaving_out[rest] = (
                    f"Leaves {name} out of {condition_name(well)}. What differs between the two lies "
                    f"downstream of {_targets(panel, frozenset([name]))}, with the other loops still cut."
                )
    return LoopPlan(breakers, breaking, leaving_out)


def schedule_loops(draft: Draft, loops: LoopPlan, measured: Collection[Condition], keep: float) -> list[str]:
    """A first well for the breakers and each leave-one-out, leaving `keep` for others. Gives notes."""
    for condition, purpose in (loops.breaking | loops.leaving_out).items():
        new = condition not in measured and condition not in draft.counts
        if new and draft.wells_left - draft.step(condition) >= keep:
            draft.add(condition, purpose)
    notes = [
        f"No usable reagent cuts the plausible loop {loop_name(loop)}." for loop in loops.breakers.unbreakable
    ]
    if loops.breaking:
        notes.insert(
            0, f"The cheapest breakers of the plausible loops are {', '.join(loops.breakers.breakers)}."
        )
    return notes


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
