"""Brute force over every graph on a few variables, by the textbook definition with simple paths.

Graph number g has edge e if bit e of g is set. A set of graphs is an integer with one bit for each.
"""

from functools import cache
from itertools import combinations, pairwise, permutations, product

import numpy as np
import pandas as pd

from planner.records.facts import Graph


class EveryGraph:
    def __init__(self, names):
        self.names = tuple(names)
        self.edges = [(a, "->", b) for a, b in permutations(names, 2)]
        self.edges += [(a, "<->", b) for a, b in combinations(names, 2)]
        self.count = 1 << len(self.edges)
        self.all = (1 << self.count) - 1
        numbers = np.arange(self.count)
        self.having = {
            edge: int.from_bytes(np.packbits(numbers >> e & 1, bitorder="little").tobytes(), "little")
            for e, edge in enumerate(self.edges)
        }
        self.having |= {(b, "<->", a): self.having[a, "<->", b] for a, b in combinations(names, 2)}
        self.reach, self.connected = cache(self._reach), cache(self._connected)
        self.having |= {(a, "~>", b): self.reach(a, b, (), ()) for a, b in product(names, repeat=2)}

    def graph(self, number):
        held = [edge for e, edge in enumerate(self.edges) if number >> e & 1]
        arcs = (tuple((a, b) for a, kind, b in held if kind == arrow) for arrow in ("->", "<->"))
        return Graph(self.names, *arcs)

    def number(self, graph):
        held = {(a, "->", b) for a, b in graph.directed} | {(a, "<->", b) for a, b in graph.confounded}
        return sum(1 << e for e, edge in enumerate(self.edges) if edge in held)

    def facts(self, number, experiments, sigma):
        """The whole table of graph `number`."""
        rows = []
        for experiment in experiments:
            measured, cuts = experiment.measured or self.names, (experiment.intervened, experiment.inhibited)
            for x, y in combinations(measured, 2):
                rest = [name for name in measured if name not in (x, y)]
                for given in (c for size in range(len(rest) + 1) for c in combinations(rest, size)):
                    rows.append(
                        (x, y, given, *cuts, not self.connected(x, y, given, *cuts, sigma) >> number & 1)
                    )
        return pd.DataFrame(rows, columns=["x", "y", "given", "intervened", "inhibited", "independent"])

    def fitting(self, facts, sigma):
        """The graphs that fit every one of `facts`: rows of a table, or `Fact`s."""
        graphs = self.all
        for fact in facts:
            connected = self.connected(fact.x, fact.y, fact.given, fact.intervened, fact.inhibited, sigma)
            graphs &= ~connected if fact.independent else connected
        return graphs

    def status(self, graphs, claim):
        having = graphs & self.having[claim]
        return "present" if having == graphs else "unknown" if having else "absent"

    def flags(self, graphs):
        packed = np.frombuffer(graphs.to_bytes(self.count // 8, "little"), np.uint8)
        return np.unpackbits(packed, bitorder="little").astype(bool)

    def _step(self, a, arrow, b, intervened, inhibited):
        if arrow == "<-":
            a, arrow, b = b, "->", a
        cut = b in intervened or a in (inhibited if arrow == "->" else intervened)
        return 0 if cut else self.having[a, arrow, b]

    def _paths(self, a, b):
        rest = [name for name in self.names if name not in (a, b)]
        return [(a, *inner, b) for size in range(a == b, len(rest) + 1) for inner in permutations(rest, size)]

    def _reach(self, a, b, *cuts):
        graphs = 0
        for path in self._paths(a, b):
            whole = self.all
            for u, v in pairwise(path):
                whole &= self._step(u, "->", v, *cuts)
            graphs |= whole
        return graphs

    def _connected(self, x, y, given, intervened, inhibited, sigma):
        cuts, graphs = (intervened, inhibited), 0
        for path in self._paths(x, y):
            for arrows in product(("->", "<-", "<->"), repeat=len(path) - 1):
                opened = self.all
                for u, arrow, v in zip(path, arrows, path[1:], strict=False):
                    opened &= self._step(u, arrow, v, *cuts)
                for k, v in enumerate(path[1:-1], start=1):
                    children = [path[k - 1]] * (arrows[k - 1] == "<-") + [path[k + 1]] * (arrows[k] == "->")
                    if v in given:
                        for child in children:
                            opened &= self.reach(child, v, *cuts) if sigma else 0
                    elif not children:
                        above_given = 0
                        for member in given:
                            above_given |= self.reach(v, member, *cuts)
                        opened &= above_given
                graphs |= opened
        return graphs


@cache
def every_graph(names):
    return EveryGraph(names)
