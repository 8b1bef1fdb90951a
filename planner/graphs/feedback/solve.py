"""The cheapest choice of options whose nodes meet every loop that they can.

With one node for each option this is the weighted directed feedback vertex set problem, which is NP-hard.
Signalling networks are sparse, so the reductions usually settle all of it, and the solvers are not loaded.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import networkx as nx

from planner.graphs.descent import direct_descent, loop_components
from planner.graphs.feedback.limit import Limit
from planner.graphs.feedback.reduction import Reduction
from planner.progress import track

if TYPE_CHECKING:
    from planner.graphs.feedback.search import Search

_COST_DIGITS = 10


@dataclass(frozen=True)
class Option:
    nodes: frozenset[Hashable]
    cost: float


@dataclass(frozen=True)
class FeedbackSet:
    """`chosen` are positions in the list of options, and `nodes` what they cover on loops."""

    chosen: tuple[int, ...]
    nodes: frozenset[Hashable]
    cost: float
    lower_bound: float
    optimal: bool


def cheapest_feedback_set(graph: nx.DiGraph, options: Sequence[Option], limit: Limit) -> FeedbackSet:
    """The best choice found within `limit`. Loops with no node in any option are left alone."""
    on_loops: set[Hashable] = set().union(*loop_components(graph))
    names = sorted(on_loops & {node for option in options for node in option.nodes}, key=str)
    number = {name: position for position, name in enumerate(names)}
    costs, unit = _whole_costs([option.cost for option in options])
    covers = _useful([frozenset(number[n] for n in option.nodes if n in number) for option in options], costs)
    covering: list[list[int]] = [[] for _ in names]
    for option, nodes in covers.items():
        for node in nodes:
            covering[node].append(option)

    price = {node: min(costs[option] for option in covering[node]) for node in range(len(names))}
    shared = {node for nodes in covers.values() if len(nodes) > 1 for node in nodes}
    refund = {node: 0 if node in shared else price[node] for node in price}
    edges = sorted((number[a], number[b]) for a, b in direct_descent(graph, number).edges)
    reduction = Reduction(edges, price, refund)

    chosen = [covering[node][0] for node in reduction.forced if node not in shared]
    parts = _parts(reduction, sorted(shared.intersection(reduction.forced)), covering)
    searches = [_search(part, reduction, covering, costs) for part in parts]
    for search, _ in track(searches, "Bounding the breakers"):
        search.tighten(limit)
    for search, used in track(searches, "Proving the breakers cheapest"):
        search.finish(limit)
        chosen += [used[option] for option in search.best]

    cost = math.fsum(options[option].cost for option in chosen)
    gap = sum(max(0, search.cost - search.bound) for search, _ in searches)
    covered = frozenset(names[node] for option in chosen for node in covers[option])
    return FeedbackSet(tuple(sorted(chosen)), covered, cost, max(0.0, cost - gap * unit), gap == 0)


def _whole_costs(costs: Sequence[float]) -> tuple[list[int], float]:
    """Positive whole costs and their unit. All free options together cost less than any other step."""
    unit = 10.0 ** (math.ceil(math.log10(max(costs, default=0) or 1)) - _COST_DIGITS)
    whole = [round(cost / unit) for cost in costs]
    step, free = math.gcd(*whole) or 1, whole.count(0)
    return [cost // step * (free + 1) or 1 for cost in whole], unit * step / (free + 1)


def _useful(covers: Sequence[frozenset[int]], costs: Sequence[int]) -> dict[int, frozenset[int]]:
    """The cheapest option for each set of nodes."""
    cheapest: dict[frozenset[int], int] = {}
    for option in sorted(range(len(covers)), key=costs.__getitem__):
        cheapest.setdefault(covers[option], option)
    return {option: nodes for nodes, option in cheapest.items() if nodes}


def _parts(reduction: Reduction, forced: list[int], covering: Sequence[Sequence[int]]) -> list[list[int]]:
    """Groups of nodes that share no loop and no option, smallest first."""
    linked = nx.utils.UnionFind([*reduction.children, *forced])
    first_covered: dict[int, int] = {}
    for node in [*reduction.children, *forced]:
        alike = (first_covered.setdefault(option, node) for option in covering[node])
        linked.union(node, *reduction.children.get(node, ()), *alike)
    return sorted(map(sorted, linked.to_sets()), key=lambda part: (len(part), part))


def _search(
    part: list[int], reduction: Reduction, covering: Sequence[Sequence[int]], costs: Sequence[int]
) -> tuple[Search, list[int]]:
    """A search on `part` with its nodes and options renumbered, and the options that it uses."""
    from planner.graphs.feedback.search import Search
    from planner.graphs.feedback.tangle import Tangle

    used = sorted({option for node in part for option in covering[node]})
    node_at, option_at = ({old: new for new, old in enumerate(olds)} for olds in (part, used))
    edges = [(node_at[a], node_at[b]) for a in part for b in reduction.children.get(a, ())]
    search = Search(
        Tangle(len(part), edges),
        [costs[option] for option in used],
        [[option_at[option] for option in covering[node]] for node in part],
        forced=[node_at[node] for node in part if node not in reduction.children],
    )
    return search, used
