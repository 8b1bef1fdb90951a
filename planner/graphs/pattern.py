"""The directions that acyclic graphs with the same independences share.

Two such graphs have the same links and the same colliders between unlinked parents. Further directions follow
from those, and from any that are known otherwise, by four rules that are sound and complete (Meek, 1995).
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

Arc = tuple[int, int]


class Pattern:
    """The edges of `dag` as `directed` or still `open`; those in `known` are directed from the start."""

    def __init__(self, dag: Iterable[Arc], known: Iterable[Arc] = ()) -> None:
        self.open = set(dag)
        self.directed: set[Arc] = set()
        self._linked: defaultdict[int, set[int]] = defaultdict(set)
        self._parents: defaultdict[int, set[int]] = defaultdict(set)
        causes: defaultdict[int, set[int]] = defaultdict(set)
        for a, b in self.open:
            self._linked[a].add(b)
            self._linked[b].add(a)
            causes[b].add(a)
        colliding = [(a, b) for a, b in self.open if causes[b] - self._linked[a] - {a}]
        self.orient([*colliding, *known])

    def parents(self, child: int) -> list[int]:
        return sorted(self._parents[child])

    def orient(self, arcs: Iterable[Arc]) -> None:
        """Direct the `arcs`, then whatever follows."""
        while True:
            for a, b in arcs:
                self.open -= {(a, b), (b, a)}
                self.directed.add((a, b))
                self._parents[b].add(a)
            either_way = (arc for a, b in sorted(self.open) for arc in ((a, b), (b, a)))
            if (implied := next((arc for arc in either_way if self._implied(*arc)), None)) is None:
                return
            arcs = [implied]

    def _implied(self, a: int, b: int) -> bool:
        """Whether b -> a would make a new collider or a loop, at once or one step on."""
        linked, parents = self._linked, self._parents
        shared = parents[b] & linked[a]
        return (
            bool(parents[a] - linked[b])
            or any(a in parents[c] for c in shared)
            or any(c not in linked[d] for c, d in combinations(shared - parents[a], 2))
            or any((parents[c] & linked[a]) - linked[b] - {b} for c in shared)
        )
