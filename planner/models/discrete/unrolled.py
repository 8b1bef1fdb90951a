"""A live loop read as an acyclic network of its own, which assumes nothing about its equilibrium.

The members are put in an order. One that comes after all of its parents may keep the table that it has where
the loop is broken. Any other gets a table of its own, on whichever earlier members and inputs the data call
for. Dependence that only a live loop shows is thus absorbed here and never becomes an edge.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from planner.models.discrete.equilibrium import inputs_of
from planner.models.discrete.tables import Parents, Tables
from planner.search.lineage import Members, mask_of, members_of

_OWN_TABLE_CHARGE = 1.0
_BEAM = 8
_IDLE_SHARE, _STALE_CHARGE = 0.05, 2.0


@dataclass(frozen=True, eq=False)
class Unrolled:
    """`own` has the parents of each member with a table of its own; `evidence` is that of those tables."""

    order: Members
    own: dict[int, Parents]
    evidence: float


def earlier_parents(parents: Parents, later: Members) -> Parents:
    return tuple(parent for parent in parents if parent not in later)


def unroll(
    tables: Tables, loop: Members, regimes: int, parents: Mapping[int, Parents], broken: Mapping[int, int]
) -> Unrolled:
    """The loop that is live in `regimes`; member j is on no live loop in the regimes `broken[j]`."""
    sharing = {
        j: tables.evidence(j, parents[j], broken[j] | regimes) - tables.evidence(j, parents[j], broken[j])
        for j in loop
    }

    order, inputs = _best_order(tables, loop, regimes, parents, sharing), inputs_of(loop, parents)
    own, evidence = {}, 0.0
    for turn, j in enumerate(order):
        earlier = earlier_parents(parents[j], order[turn:])
        chosen, apart = _best_parents(tables, j, earlier, order[:turn] + inputs, regimes)
        if earlier != parents[j] or apart > sharing[j]:
            own[j], evidence = chosen, evidence + apart
    return Unrolled(order, own, evidence)


def _best_order(
    tables: Tables, loop: Members, regimes: int, parents: Mapping[int, Parents], sharing: Mapping[int, float]
) -> Members:
    """The order that loses least by ignoring later parents: a beam search over the sets placed so far."""
    inside = {j: mask_of(parent for parent in parents[j] if parent in loop) for j in loop}

    @cache
    def loss(j: int, later: int) -> float:
        if not later:
            return 0.0
        whole = tables.evidence(j, parents[j], regimes)
        ignored = whole - tables.evidence(j, earlier_parents(parents[j], members_of(later)), regimes)
        # Were an idle parent worth ignoring, a loop of idle edges would beat every part of itself.
        return sharing[j] - whole + max(ignored, _IDLE_SHARE * ignored) + _STALE_CHARGE

    least = {
        j: min(loss(j, later) for later in (0, inside[j], *(1 << p for p in members_of(inside[j]))))
        for j in loop
    }
    beam: list[tuple[float, Members, int]] = [(0.0, (), mask_of(loop))]
    for _ in loop:
        best: dict[int, tuple[float, Members, int]] = {}
        for lost, order, waiting in beam:
            for j in loop:
                if waiting >> j & 1:
                    total, rest = lost + loss(j, inside[j] & waiting) - least[j], waiting ^ 1 << j
                    if rest not in best or total < best[rest][0]:
                        best[rest] = total, (*order, j), rest
        beam = sorted(best.values())[:_BEAM]
    return beam[0][1]


def _best_parents(
    tables: Tables, child: int, start: Parents, candidates: Parents, regimes: int
) -> tuple[Parents, float]:
    """Greedy selection. A further parent costs more than an edge does, or a false loop would be a bargain."""
    charge, best = math.log(len(tables.sizes)) + 1, start
    highest = tables.evidence(child, start, regimes)
    while larger := [tuple(sorted((*best, j))) for j in candidates if j not in best]:
        evidence, parents = max((tables.evidence(child, own, regimes), own) for own in larger)
        if (value := evidence - charge * (len(parents) - len(start))) <= highest:
            break
        best, highest = parents, value
    return best, highest - _OWN_TABLE_CHARGE
