"""The procedure of Hyttinen, Hoyer, Eberhardt and Jarvisalo (2013), as a reference and a baseline.

For each conditioning set, a variable says that a d-connecting path of length l with given end marks joins
two variables; each is defined from those of length l - 1, up to 2n - 4. Sets are taken in order of size,
with a backbone after each size. A test is skipped if the backbone already decides it, and a set is encoded
only when a test needs it. It runs on the same CaDiCaL as the product.
"""

from itertools import combinations, count, permutations, product

import numpy as np
from pysat.solvers import Cadical195

from planner.graphs.separation import connected
from planner.sat.facts import Facts, edge_claims

TAIL, HEAD = 0, 1


def path_length_backbone(graph, intervened=((),)):
    """True, False or None for each of `edge_claims`, from the exact facts of `graph` in each experiment."""
    size = graph.shape[1]
    claims, numbers = edge_claims(size), count(1)
    edge = {claim: next(numbers) for claim in claims}
    verdicts = dict.fromkeys(claims)
    with Cadical195(bootstrap_with=[[variable, -variable] for variable in edge.values()]) as solver:
        for given_size in range(size - 1):
            least, most = (_graph(verdicts, size, undecided) for undecided in (False, True))
            for targets, given in product(intervened, combinations(range(size), given_size)):
                pairs = list(combinations([v for v in range(size) if v not in given], 2))
                cuts, members = np.zeros((1, 2, size), bool), np.isin(np.arange(size), given)[None]
                cuts[0, 0, list(targets)] = True
                lanes = Facts.of(cuts, members, [(0, 0, x, y, 0) for x, y in pairs]).lanes
                surely, truly, possibly = (connected(g, lanes, False) for g in (least, graph, most))
                if len(needed := np.flatnonzero(possibly & ~surely)):
                    paths = _encode_paths(solver, numbers, edge, size, given, targets)
                for k in needed:
                    ways = paths[pairs[k]]
                    solver.append_formula([ways] if truly[k] else [[-way] for way in ways])
            _extend_backbone(solver, edge, verdicts)
    return verdicts


def _graph(verdicts, size, undecided):
    graph = np.zeros((2, size, size), bool)
    for claim, verdict in verdicts.items():
        graph[claim] = undecided if verdict is None else verdict
    graph[1] |= graph[1].T
    return graph


def _encode_paths(solver, numbers, edge, size, given, targets):
    """The path variables of each pair. A path is keyed by its start, the two end marks and its end."""
    single = {}
    for x, y in permutations(range(size), 2):
        if y not in targets:
            single[x, TAIL, HEAD, y] = single[y, HEAD, TAIL, x] = edge[0, x, y]
            if x not in targets:
                single[x, HEAD, HEAD, y] = edge[1, min(x, y), max(x, y)]
    levels = [single]
    for _ in range(max(size - 1, 2 * size - 4) - 1):
        level = {}
        for x, first, last, y in product(range(size), (TAIL, HEAD), (TAIL, HEAD), range(size)):
            if (x, first, last, y) in level:
                continue
            ways = []
            for z, arriving, leaving in product(range(size), (TAIL, HEAD), (TAIL, HEAD)):
                if (arriving == leaving == HEAD) == (z in given):
                    step, rest = single.get((x, first, arriving, z)), levels[-1].get((z, leaving, last, y))
                    if step and rest:
                        ways.append(way := next(numbers))
                        solver.append_formula([[-way, step], [-way, rest], [way, -step, -rest]])
            if ways:
                level[x, first, last, y] = level[y, last, first, x] = path = next(numbers)
                solver.append_formula([[-path, *ways], *([path, -way] for way in ways)])
        levels.append(level)
    paths = {pair: [] for pair in permutations(range(size), 2)}
    for level in levels:
        for (x, _, _, y), variable in level.items():
            if x != y:
                paths[x, y].append(variable)
    return paths


def _extend_backbone(solver, edge, verdicts):
    assert solver.solve()
    model = solver.get_model()
    candidates = {claim: model[edge[claim] - 1] for claim, verdict in verdicts.items() if verdict is None}
    while candidates:
        claim, literal = candidates.popitem()
        solver.set_phases([-other for other in candidates.values()])
        if solver.solve([-literal]):
            model = solver.get_model()
            candidates = {c: other for c, other in candidates.items() if model[edge[c] - 1] == other}
        else:
            solver.add_clause([literal])
            verdicts[claim] = literal > 0
