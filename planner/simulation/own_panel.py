"""Fitting a simulated world to a panel that the user wrote."""

from collections.abc import Mapping
from typing import Any

import networkx as nx

from planner.errors import InputError
from planner.records.panel import Panel

Keys = Mapping[str, Any]


def given(options: Keys) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def with_limits(panel: Panel, assay: Keys, budget: Keys, defaults: Mapping[str, Keys]) -> Panel:
    """`defaults` are for the sections that the panel lacks. A limit on money scales with the wells."""
    fields = panel.model_dump(mode="json", exclude_none=True)
    for section, changes in (("assay", assay), ("budget", budget)):
        fields[section] = {**fields.get(section, defaults[section]), **changes}
    if panel.budget and panel.budget.money and isinstance(budget.get("wells"), int):
        fields["budget"]["money"] *= budget["wells"] / panel.budget.wells
    return Panel.from_mapping(fields)


def reading_times(times: object, panel: Panel | Keys | None) -> tuple[float, ...]:
    """`times` as a panel holds them; without any, those of `panel` or of its sections."""
    if times is None and isinstance(panel, Panel):
        return panel.times
    if times is None and isinstance(panel, Mapping):
        times = dict(panel.get("assay") or {}).get("times")
    return Panel.from_mapping({"variables": ["any"], "assay": {"times": times}}).times


def check_readout(panel: Panel, readout: str) -> None:
    if readout != panel.readout:
        fitting = {"discrete": "discrete", "counts": "screen"}.get(panel.readout, "bulk, flow or mass")
        raise InputError(
            f"This simulator gives no {panel.readout} readout. Choose another oracle: {fitting}."
        )


def targeted(panel: Panel) -> set[str]:
    return {target for reagent in panel.reagents.values() for target in reagent.targets}


def _regulators_targeted(graph: nx.DiGraph, targets: set[str]) -> nx.DiGraph:
    """Whoever makes guides for only some genes picks the likely regulators."""
    missed = [name for name in graph if graph[name] and name not in targets]
    spare = [name for name in graph if not graph[name] and name in targets]
    swaps = dict(zip(missed, spare, strict=False))
    swapped = nx.empty_graph(graph, nx.DiGraph)
    swapped.update(nx.relabel_nodes(graph, swaps | {b: a for a, b in swaps.items()}))
    return swapped


def named_for(graph: nx.DiGraph, panel: Panel, drawn: bool) -> nx.DiGraph:
    """A `drawn` graph takes the panel's names, with its required edges and without its forbidden ones."""
    if drawn and len(graph) == len(panel.nodes):
        same = set(graph) == set(panel.nodes)
        graph = nx.relabel_nodes(graph, {} if same else dict(zip(graph, panel.nodes, strict=True)))
        if panel.is_screen:
            graph = _regulators_targeted(graph, targeted(panel))
        graph.add_edges_from(panel.prior.required)
        graph.remove_edges_from(panel.prior.forbidden)
    for name in panel.nodes:
        if name not in graph:
            raise InputError(
                f"The panel's {name!r} is not in the true network. Choose a network with the panel's names, "
                f"or a random one of its size, {len(panel.nodes)}, such as network=cascade."
            )
    return graph
