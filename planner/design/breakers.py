"""The cheapest targets, or reagents, whose perturbation leaves no loop in a known graph."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import networkx as nx

from planner.errors import InputError, suggest
from planner.graphs.descent import surviving_loops
from planner.graphs.feedback.limit import Limit
from planner.graphs.feedback.solve import Option, cheapest_feedback_set
from planner.records.panel import Panel


@dataclass(frozen=True)
class Breakers:
    """Perturbing the `breakers` cuts every loop but those that hold no perturbable node.

    `reagents` perturb them, where a panel was given. No choice costs less than `lower_bound`. `unbreakable`
    lists short loops that between them name every node on a loop that cannot be cut.
    """

    breakers: tuple[Any, ...]
    reagents: tuple[str, ...]
    cost: float
    lower_bound: float
    optimal: bool
    unbreakable: tuple[tuple[Any, ...], ...]


def cycle_breakers(
    digraph: nx.DiGraph, costs: Mapping[Any, float] | None = None, time_limit: float | None = 60
) -> Breakers:
    """The cheapest nodes whose perturbation leaves no loop.

    Parameters
    ----------
    digraph
        The known network.
    costs
        Of the nodes that may be chosen. By default any may, at 1 each.
    time_limit
        In seconds, or None. The best answer by then is given, and says whether it is `optimal`.

    Examples
    --------
    >>> loop = nx.DiGraph([("Raf", "Mek"), ("Mek", "Erk"), ("Erk", "Raf")])
    >>> found = cycle_breakers(loop, costs={"Raf": 5, "Mek": 2})
    >>> found.breakers, found.cost, found.optimal
    (('Mek',), 2.0, True)
    """
    if costs is None:
        costs = dict.fromkeys(digraph, 1.0)
    for node, cost in costs.items():
        if node not in digraph:
            advice = suggest(str(node), map(str, digraph))
            raise InputError(f"costs names {node!r}, which is not a node of the graph. {advice}")
        if not (isinstance(cost, Real) and 0 <= cost < math.inf):
            raise InputError(
                f"The cost of {node!r} is {cost!r}. Give a finite number, 0 or more, "
                "or leave the node out of costs if it cannot be chosen."
            )
    options = [Option(frozenset([node]), float(costs[node])) for node in sorted(costs, key=str)]
    return _choose(digraph, options, (), _limit(time_limit, None))


def panel_breakers(
    digraph: nx.DiGraph,
    panel: Panel,
    time_limit: float | None = None,
    work_limit: float | None = 5.0,
    owned: Collection[str] = (),
) -> Breakers:
    """The cheapest reagents of `panel` that break the loops; each covers all of its targets.

    A reagent counts with its cost for one well and, unless it is `owned`, its price. A `mechanism` reagent
    cuts no edge, so it is never chosen. Without a `time_limit`, the answer is the same on every run; a unit
    of `work_limit` is very roughly a second.
    """
    # Among equals the first is chosen, which should be a compound's highest dose.
    doses = {name: (own.compound or name, -(own.dose or 0)) for name, own in sorted(panel.reagents.items())}
    names = sorted(doses, key=doses.__getitem__)
    prices = panel.prices(names, [name for name in owned if name in panel.reagents])
    options = [
        Option(
            panel.targets(frozenset([name]), "activity", "abundance"),
            panel.reagents[name].cost + prices.get(panel.reagents[name].compound or name, 0.0),
        )
        for name in names
    ]
    return _choose(digraph, options, names, _limit(time_limit, work_limit))


def _limit(seconds: float | None, work: float | None) -> Limit:
    if seconds is not None and not seconds >= 0:
        raise InputError(f"The time limit is {seconds}. Give a number of seconds, 0 or more.")
    return Limit(math.inf if seconds is None else seconds, math.inf if work is None else work)


def _choose(graph: nx.DiGraph, options: Sequence[Option], reagents: Sequence[str], limit: Limit) -> Breakers:
    if not graph.is_directed():
        raise InputError("The graph is undirected, so it has no feedback loops. Pass a networkx.DiGraph.")
    found = cheapest_feedback_set(graph, options, limit)
    perturbable: set[Hashable] = {node for option in options for node in option.nodes}
    return Breakers(
        breakers=tuple(sorted(found.nodes, key=str)),
        reagents=tuple(reagents[option] for option in found.chosen) if reagents else (),
        cost=found.cost,
        lower_bound=found.lower_bound,
        optimal=found.optimal,
        unbreakable=tuple(surviving_loops(graph, perturbable)),
    )
