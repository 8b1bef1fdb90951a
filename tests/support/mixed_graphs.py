"""Random graphs with loops and hidden causes, and a plain test that answers from one."""

from functools import lru_cache
from itertools import combinations, permutations

import numpy as np

from planner.records.facts import Graph


def mixed_graph(size, seed):
    """Directed edges drawn uniformly for a mean degree of 2.5, and size / 4 hidden causes besides."""
    rng = np.random.default_rng([size, seed])
    names = tuple(f"v{k:03}" for k in range(size))

    def draw(pairs, count):
        return tuple(pairs[k] for k in sorted(rng.choice(len(pairs), count, replace=False)))

    directed = draw(list(permutations(names, 2)), round(1.25 * size))
    return Graph(names, directed, draw(list(combinations(names, 2)), size // 4))


def d_separation_test(graph):
    """A test as a user would write it, one fact at a time. It knows `intervened` only."""
    steps = {name: [] for name in graph.variables}
    for a, b in graph.directed:
        steps[a].append((False, True, b))
        steps[b].append((True, False, a))
    for a, b in graph.confounded:
        steps[a].append((True, True, b))
        steps[b].append((True, True, a))

    @lru_cache(maxsize=1)
    def reached(x, given, intervened):
        seen, waiting = {(x, False)}, [(x, False)]
        for here, by_head in waiting:
            for head_here, head_there, there in steps[here]:
                cut = (head_here and here in intervened) or (head_there and there in intervened)
                if not cut and (by_head and head_here) == (here in given) and (there, head_there) not in seen:
                    seen.add((there, head_there))
                    waiting.append((there, head_there))
        return {name for name, _ in seen}

    return lambda x, y, given, experiment: y not in reached(x, given, tuple(experiment.intervened))
