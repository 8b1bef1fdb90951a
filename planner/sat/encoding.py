"""The SAT variables: one for each possible edge, and one for each directed path that is talked about.

A path variable stands for "a is an ancestor of b" or, under sigma-separation, for "this edge lies on a loop
in this experiment". Its meaning is never written out in full: `corrections` adds the piece that a model
got wrong.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from planner.arrays import Bools, Ints
from planner.graphs.separation import CONFOUNDED, DIRECTED, ancestry, edge_list, on_loops, surviving
from planner.sat.clauses import TRUE, reason, walk_arcs
from planner.sat.facts import ANCESTOR, Claim, Facts

_UNCUT = -1


@dataclass(frozen=True)
class _Path:
    """A directed path from `source` to `target`, whose first step goes to `via` if that is given."""

    experiment: int
    source: int
    target: int
    via: int | None = None


class Encoding:
    """Variable 0 stands for an edge that cannot exist."""

    def __init__(self, possible: Bools, cuts: Bools, sigma: bool) -> None:
        self.cuts, self.sigma = cuts, sigma
        self.count = TRUE
        self.edges = np.zeros(possible.shape, np.int64)
        own = np.stack([possible[DIRECTED], np.triu(possible[CONFOUNDED])])
        self.edges[own] = self.fresh(int(own.sum()))
        self.edges[CONFOUNDED] += self.edges[CONFOUNDED].T
        self._ancestors: dict[Claim, int] = {}
        self._paths: dict[int, _Path] = {}
        self._mentioned: set[int] = set()
        self._layers = {_UNCUT: self.edges}

    def fresh(self, count: int) -> Ints:
        self.count += count
        return np.arange(self.count - count + 1, self.count + 1)

    def literal(self, claim: Claim, holds: bool = True) -> int:
        kind, source, target = claim
        if kind == ANCESTOR and claim not in self._ancestors:
            self._ancestors[claim] = variable = int(self.fresh(1)[0])
            self._paths[variable] = _Path(_UNCUT, source, target)
            self._mentioned.add(variable)
        variable = self._ancestors[claim] if kind == ANCESTOR else int(self.edges[claim]) or -TRUE
        return variable if holds else -variable

    def layers(self, experiment: int) -> Ints:
        """The variables of the directed, confounded and looped edges that an experiment leaves whole."""
        if experiment not in self._layers:
            edges = self.edges * surviving(self.cuts[experiment])
            looped = np.zeros_like(edges[DIRECTED])
            if self.sigma:
                arrows = edge_list(edges[DIRECTED] > 0)
                for u, v in arrows[on_loops(arrows, self.cuts[experiment])].tolist():
                    looped[u, v] = variable = int(self.fresh(1)[0])
                    self._paths[variable] = _Path(experiment, u, u, v)
            self._layers[experiment] = np.concatenate([edges, looped[None]])
        return self._layers[experiment]

    def values(self, graph: Bools, experiments: list[int]) -> Bools:
        """The value that `graph` gives each variable, once those of `experiments` exist."""
        for experiment in experiments:
            self.layers(experiment)
        layers = [layer for e, layer in self._layers.items() if e != _UNCUT] if self.sigma else []
        value = np.zeros(self.count + 1, bool)
        value[self.edges[graph]] = value[TRUE] = True
        for directed, _, looped in layers:
            live = graph[DIRECTED] & (directed > 0)
            value[looped[live & ancestry(live).T]] = True
        if self._ancestors:
            reach = ancestry(graph[DIRECTED])
            for (_, source, target), variable in self._ancestors.items():
                value[variable] = reach[source, target]
        value[0] = False
        return value

    def ancestors_agree(self, model: Bools, value: Bools) -> bool:
        return all(v >= len(model) or model[v] == value[v] for v in self._ancestors.values())

    def against(
        self, facts: Facts, k: int, value: Bools, likely: Bools, active: Bools
    ) -> Iterator[tuple[list[int], list[int]]]:
        """Clauses that cut off the graph behind `value`, which breaks fact `k`, each with the facts it needs.

        A known dependence under the same set stands in for all the walks that could make it, so that the
        solver need not refute them one by one.
        """
        directed, confounded, looped = self.layers(int(facts.experiment[k]))
        arcs = walk_arcs(directed, confounded, looped, facts.sets[facts.given[k]])
        size, x, y = facts.size, int(facts.x[k]), int(facts.y[k])
        if facts.dependent[k]:
            yield self._mention(reason(arcs, size + x, y, value, likely)), [k]
            yield self._mention(reason(arcs, size + y, x, value, likely)), [k]
            return
        linked = facts.beside(k)
        linked = linked[facts.dependent[linked] & active[linked]]
        a, b = facts.x[linked], facts.y[linked]
        arcs[size + a, b] = arcs[size + b, a] = len(value) + np.arange(len(linked))
        walk = -reason(arcs, size + x, y, np.concatenate([value, np.ones(len(linked), bool)]), likely)
        borrowed = walk >= len(value)
        yield self._mention(-walk[~borrowed]), [k, *linked[walk[borrowed] - len(value)].tolist()]

    def _mention(self, literals: Ints) -> list[int]:
        clause: list[int] = literals.tolist()
        if self.sigma:
            self._mentioned.update(self._paths.keys() & map(abs, clause))
        return clause

    def corrections(self, model: Bools, value: Bools, likely: Bools) -> Iterator[list[int]]:
        """A clause for each path variable that `model` sets against its own edges."""
        wrong = np.flatnonzero(model != value[: len(model)]).tolist()
        for variable in sorted(self._mentioned.intersection(wrong)):
            path = self._paths[variable]
            directed = self.layers(path.experiment)[DIRECTED]
            start = len(directed)
            arcs = np.zeros((start + 1, start + 1), np.int64)
            arcs[:start, :start] = directed
            steps = slice(start) if path.via is None else path.via
            arcs[start, steps] = directed[path.source, steps]
            clause = reason(arcs, start, path.target, value, likely).tolist()
            yield [*clause, variable if value[variable] else -variable]
