"""The changes worth trying on a set of links, each to be followed by whatever repairs it."""

from collections.abc import Iterator

import numpy as np

from planner.arrays import Bools
from planner.search.links import Links
from planner.search.moves import children_of
from planner.search.quadratic import Change
from planner.search.score import EVERY_BLOCK, Pair


def relinkings(links: Links, held: frozenset[int]) -> Iterator[Change]:
    """Each link dropped; and instead or as well, its pair linked in each other way, or in other blocks."""
    for link in sorted(held):
        yield frozenset([link])
        (block, row, _), (a, b) = links.cells(link), links.ends(link)
        others = {
            links.number(own, row, b) for own in range(EVERY_BLOCK, links.blocks) if row < links.sources
        }
        if a != b:
            others |= {links.number(block, a, b), links.number(block, b, a)}
            others.add(links.number(EVERY_BLOCK, links.sources + min(a, b), max(a, b)))
        if a < b and (back := links.number(block, b, a)) in held:
            yield frozenset([link, back])
        for other in sorted(others - held):
            yield from (frozenset([other]), frozenset([other, link]))


def exchanges(links: Links, held: frozenset[int]) -> Iterator[Change]:
    """Two nodes that move together trade roles, or one relays the other, which no single step leads to."""
    structure = links.structure(link for link in held if link < links.shared)
    edges, parents, children = set(structure.edges()), structure.parents, children_of(structure)

    def replacing(old: list[Pair], new: list[Pair]) -> Change:
        after = edges.difference(old).union(edge for edge in new if edge[0] != edge[1])
        return frozenset(a * links.nodes + b for a, b in after ^ edges)

    for a in range(links.nodes):
        into, out_of = [(p, a) for p in parents[a]], [(a, c) for c in children[a]]
        for own in (into, out_of, into + out_of):
            if len(own) > 1:
                yield replacing(own, [(head, tail) for tail, head in own])
        for b in sorted({*parents[a], *children[a]}.union(*(children[p] for p in parents[a])) - {a}):
            if len(handed := [edge for edge in out_of if edge[1] != b]) > 1:
                yield replacing(handed, [(b, c) for _, c in handed])
        for b in sorted(set[int]().union(*(parents[c] for c in children[a])) - {a}):
            shared = [edge for edge in out_of if b in parents[edge[1]]]
            yield replacing(shared, [(a, b)])
            yield replacing(out_of, [(a, b), *((b, c) for _, c in out_of)])
        for b in parents[a]:
            others = [edge for edge in into + out_of if b not in edge]
            yield replacing(others, [(b, head) if tail == a else (tail, b) for tail, head in others])
        for b in children[a]:
            swap = {a: b, b: a}
            heads = [edge for edge in sorted(edges) if edge[1] in swap]
            for own in (heads, [edge for edge in sorted(edges) if swap.keys() & edge]):
                yield replacing(own, [(swap.get(tail, tail), swap.get(head, head)) for tail, head in own])


def tangled(edges: Bools) -> Bools:
    """The nodes that lie on a 2-cycle or a triangle."""
    near = (edges | edges.T).astype(float)
    return np.asarray(((near @ near * near > 0) | edges & edges.T).any(axis=1))
