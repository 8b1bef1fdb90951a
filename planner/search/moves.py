"""The small changes that lead from a structure to its neighbours."""

from collections.abc import Collection, Iterator
from itertools import combinations
from typing import NamedTuple

from planner.search.score import Pair, Structure


class Move(NamedTuple):
    """The edges, hidden causes, direct effects and blocks' own slopes to toggle."""

    edges: tuple[Pair, ...] = ()
    hidden: tuple[Pair, ...] = ()
    direct: tuple[Pair, ...] = ()
    varying: tuple[tuple[int, int, int], ...] = ()

    @classmethod
    def between(cls, old: Structure, new: Structure) -> Move:
        edges = [
            (parent, child)
            for child, (before, after) in enumerate(zip(old.parents, new.parents, strict=True))
            if before != after
            for parent in sorted({*before} ^ {*after})
        ]
        hidden, direct, varying = old.hidden ^ new.hidden, old.direct ^ new.direct, old.varying ^ new.varying
        return cls(tuple(edges), tuple(sorted(hidden)), tuple(sorted(direct)), tuple(sorted(varying)))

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
            Move(
                tuple(e for e in self.edges if e[0] in group), tuple(h for h in self.hidden if h[0] in group)
            )
            for group in groups
        ]

    def with_toggle(self, edge: Pair) -> Move:
        return Move(tuple(sorted({*self.edges} ^ {edge})), self.hidden)

    def applied(self, structure: Structure) -> Structure:
        moved = structure.toggled(self.edges, self.hidden)
        if not (self.direct or self.varying):
            return moved
        return moved._replace(direct=moved.direct ^ {*self.direct}, varying=moved.varying ^ {*self.varying})


def unordered(a: int, b: int) -> Pair:
    return (a, b) if a < b else (b, a)


def children_of(structure: Structure) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in structure.parents]
    for parent, child in structure.edges():
        children[parent].append(child)
    return children


def turns(structure: Structure, around: Collection[int]) -> Iterator[Move]:
    """Other readings of one edge: reversed, or a 2-cycle closed or opened."""
    for a, b in structure.edges():
        if a in around or b in around:
            if b in structure.parents[a]:
                yield Move(((a, b),))
            else:
                yield from (Move(((a, b), (b, a))), Move(((b, a),)))


def hidings(structure: Structure, around: Collection[int]) -> Iterator[Move]:
    """A hidden cause instead of a link or beside it, and an edge instead of a hidden cause."""
    for a, b in structure.edges():
        if a in around or b in around:
            hidden = (unordered(a, b),)
            yield from (Move(((a, b),), hidden), Move((), hidden))
            if b in structure.parents[a]:
                yield Move(((a, b), (b, a)), hidden)
    for a, b in sorted(structure.hidden):
        if a in around or b in around:
            yield from (Move((edge,), ((a, b),)) for edge in ((a, b), (b, a)))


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


def disguises(structure: Structure, around: Collection[int]) -> Iterator[Move]:
    """Other ways to fill a triangle, which linear data fit equally well unless an experiment cuts it.

    A 2-cycle passes for an edge with a shared parent, and two hidden causes for a shared parent with one.
    """
    parents = structure.parents
    for a, b in structure.edges():
        if a in around or b in around:
            shared = sorted(set(parents[a]).intersection(parents[b]))
            if b in parents[a]:
                own = [p for p in parents[a] if p != b and p not in shared]
                yield from (Move((dropped, *((p, b) for p in own))) for dropped in ((a, b), (b, a)) if own)
                others = [p for p in parents[b] if p != a and p not in shared]
                if own or others:
                    yield Move(tuple((p, end) for p in own + others for end in (a, b)))
            else:
                yield from (Move(((b, a), (p, end))) for p in shared for end in (a, b))
    for a, b in sorted(structure.hidden):
        if a in around or b in around:
            for p in sorted(set(parents[a]).intersection(parents[b])):
                yield Move(((p, a), (p, b)), tuple(sorted([(a, b), unordered(p, a), unordered(p, b)])))


def kicks(structure: Structure, variable: int) -> Iterator[Move]:
    """Changes at one variable that may pay only once the edges around them are repaired."""
    parents = structure.parents
    into, out_of = set(parents[variable]), set(children_of(structure)[variable])
    hidden = tuple(sorted(pair for pair in structure.hidden if variable in pair))

    def turned(edges: list[Pair]) -> tuple[Pair, ...]:
        return tuple(sorted([*edges, *((b, a) for a, b in edges if b not in parents[a])]))

    for edges in ([(p, variable) for p in into], [(variable, c) for c in out_of]):
        if len(edges) > 1:
            yield Move(turned(edges), hidden)
    if into - out_of and out_of - into:
        yield Move(turned([*((p, variable) for p in into - out_of), *((variable, c) for c in out_of - into)]))
    for parent in sorted(into):
        yield Move(turned([(parent, variable)]))
        if into.intersection(parents[parent]) and parent not in out_of:
            yield Move(((variable, parent),))
        if into.intersection(parents[parent]) or parent in out_of or hidden:
            yield Move(((parent, variable),), (unordered(parent, variable),))
    for pair in hidden:
        yield Move(((sum(pair) - variable, variable),), (pair,))


def repairs(structure: Structure, kick: Move) -> list[Pair]:
    """The edges into the kicked variables from themselves and their parents, and back to the parents."""
    variables = sorted(kick.variables)
    sources = sorted(set(variables).union(*(structure.parents[j] for j in variables)))
    edges = {(a, b) for b in variables for a in sources if a != b}
    edges.update((j, parent) for j in variables for parent in structure.parents[j])
    return sorted(edges.difference(kick.edges))


def is_acyclic(structure: Structure) -> bool:
    children, waiting = children_of(structure), [len(parents) for parents in structure.parents]
    ready = [variable for variable, count in enumerate(waiting) if not count]
    for variable in ready:
        for child in children[variable]:
            waiting[child] -= 1
            if not waiting[child]:
                ready.append(child)
    return len(ready) == len(waiting)
