"""The small changes that lead from a structure to its neighbours."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import combinations
from typing import NamedTuple

from planner.learners.joint.score import Pair, Structure


class Move(NamedTuple):
    """The edges and hidden causes to toggle."""

    edges: tuple[Pair, ...] = ()
    hidden: tuple[Pair, ...] = ()

    @classmethod
    def between(cls, old: Structure, new: Structure) -> Move:
        edges = [
            (parent, child)
            for child, (before, after) in enumerate(zip(old.parents, new.parents, strict=True))
            if before != after
            for parent in sorted({*before} ^ {*after})
        ]
        return cls(tuple(edges), tuple(sorted(old.hidden ^ new.hidden)))

    @property
    def variables(self) -> set[int]:
        return {variable for pair in self.edges + self.hidden for variable in pair}

    @property
    def pairs(self) -> list[Pair]:
        return sorted({unordered(*pair) for pair in self.edges + self.hidden})

    def regions(self) -> list[Move]:
        """The parts of the move that share no variable."""
        groups: list[set[int]] = []
        for pair in self.pairs:
            meeting = [group for group in groups if group.intersection(pair)]
            groups = [group for group in groups if group not in meeting] + [set(pair).union(*meeting)]
        return [
            Move(*(tuple(pair for pair in toggled if pair[0] in group) for toggled in self))
            for group in groups
        ]

    def applied(self, structure: Structure) -> Structure:
        return structure.toggled(self.edges, self.hidden)


def unordered(a: int, b: int) -> Pair:
    return (a, b) if a < b else (b, a)


def children_of(structure: Structure) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in structure.parents]
    for parent, child in structure.edges():
        children[parent].append(child)
    return children


def turns(structure: Structure, around: Collection[int]) -> Iterator[Move]:
    """Other readings of one link: reversed, closed into a 2-cycle, or put down to a hidden cause."""
    parents = structure.parents
    for a, b in structure.edges():
        if a in around or b in around:
            hidden = (unordered(a, b),)
            if b not in parents[a]:
                yield Move(((a, b), (b, a)))
                yield Move(((b, a),))
            else:
                yield from (Move(((a, b),)), Move(((a, b), (b, a)), hidden))
            yield Move(((a, b),), hidden)
    for a, b in sorted(structure.hidden):
        if a in around or b in around:
            yield from (
                Move((edge,), ((a, b),)) for edge in ((a, b), (b, a)) if edge[0] not in parents[edge[1]]
            )


def rewirings(structure: Structure, around: Collection[int]) -> Iterator[Move]:
    """Changes to two links that meet, which single steps cannot cross the valley to."""
    parents, children = structure.parents, children_of(structure)
    for middle in sorted(around):
        into, out_of = set(parents[middle]), set(children[middle])
        links = [(p, middle) for p in sorted(into - out_of)] + [(middle, c) for c in sorted(out_of - into)]
        neighbours = sorted(into | out_of)
        for first, second in combinations(links, 2):
            if not first[0] == second[0] == middle:
                yield Move((first, first[::-1], second, second[::-1]))
        for link in (
            links
            + [(p, middle) for p in sorted(into & out_of)]
            + [(middle, c) for c in sorted(into & out_of)]
        ):
            far = sum(link) - middle
            for other in neighbours:
                if other == far:
                    continue
                moved = (far, other) if link[1] == middle else (other, far)
                if moved[0] not in parents[moved[1]]:
                    yield Move((link, moved))
                if link in links:
                    closing = [e for e in ((far, other), (other, far)) if e[0] in parents[e[1]]]
                    yield from (Move((link, link[::-1], edge)) for edge in closing)


def kicks(structure: Structure, variable: int) -> Iterator[Move]:
    """Large changes at one variable, from which the search climbs again."""
    into, out_of = set(structure.parents[variable]), set(children_of(structure)[variable])
    hidden = tuple(sorted(pair for pair in structure.hidden if variable in pair))
    incoming, outgoing = [(p, variable) for p in sorted(into)], [(variable, c) for c in sorted(out_of)]
    if incoming:
        yield Move((*incoming, *((variable, p) for p in sorted(into - out_of))), hidden)
    if outgoing:
        yield Move((*outgoing, *((c, variable) for c in sorted(out_of - into))), hidden)


def is_acyclic(structure: Structure) -> bool:
    children, waiting = children_of(structure), [len(parents) for parents in structure.parents]
    ready = [variable for variable, count in enumerate(waiting) if not count]
    for variable in ready:
        for child in children[variable]:
            waiting[child] -= 1
            if not waiting[child]:
                ready.append(child)
    return len(ready) == len(waiting)
