"""True networks to simulate: the paper's, random families, a graph file or a kinetic model.

Random networks are named X1, X2, ... in a shuffled order, so a name says nothing of its place.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import networkx as nx
import numpy as np

from planner.errors import InputError
from planner.oracles.options import checked
from planner.records.panel import Panel
from planner.records.times import STEADY

_FIGURE4_PATHS = ("1 4 5 6 7 5", "2 4", "3 9 10 11 8 9", "10 7 13 14", "10 12 14")
_LONGEST_LOOP = 5


def figure4() -> nx.DiGraph:
    """The 14 variables, 16 edges and two loops of Figure 4 in Itani et al. (2010).

    The graph's attribute `targets` names the three variables that the paper can perturb.
    """
    graph = nx.empty_graph(map(str, range(1, 15)), nx.DiGraph)
    graph.graph["targets"] = ("7", "8", "10")
    for path in _FIGURE4_PATHS:
        nx.add_path(graph, path.split())
    return graph


def cascade(rng: np.random.Generator, size: int, degree: float = 1.3, feedback: float = 0.15) -> nx.DiGraph:
    """A deep signalling pathway: parents come from the steps just upstream.

    In every family `degree` is the number of forward edges, and `feedback` the number of edges that
    close a loop, for each variable.
    """
    return _grow(rng, size, degree, feedback, lambda graph, child: 0.75 ** np.arange(child, 0, -1))


def uniform(rng: np.random.Generator, size: int, degree: float = 1.3, feedback: float = 0.15) -> nx.DiGraph:
    """Any earlier variable is as likely a parent as any other."""
    return _grow(rng, size, degree, feedback, lambda graph, child: np.ones(child))


def hubs(rng: np.random.Generator, size: int, degree: float = 1.3, feedback: float = 0.15) -> nx.DiGraph:
    """A regulatory network: variables that have many children attract more."""
    return _grow(
        rng,
        size,
        degree,
        feedback,
        lambda graph, child: 0.5 + np.array([len(graph[p]) for p in range(child)]),
    )


def screen(
    rng: np.random.Generator,
    size: int,
    degree: float = 1.5,
    feedback: float = 0.02,
    regulator_share: float = 0.1,
    tail: float = 1.0,
) -> nx.DiGraph:
    """Gene regulation: a few regulators have all the edges, and loops run among them.

    Their shares of the targets are log-normal with the deviation `tail`. Each but the first has a parent
    among them, and other genes have `degree` parents on average.
    """
    _check_family(size, degree, feedback)
    count = min(size, max(2, round(checked("regulator_share", regulator_share) * size)))
    graph, appeal = nx.empty_graph(size, nx.DiGraph), rng.lognormal(0, checked("tail", tail, most=5), count)
    for child in range(1, size):
        odds = appeal[:child]
        parents = int(min(degree, 1) + rng.random()) if child < count else rng.poisson(degree)
        for parent in rng.choice(len(odds), min(len(odds), parents), replace=False, p=odds / odds.sum()):
            graph.add_edge(int(parent), child)
    _close_loops(graph, range(count), feedback, rng)
    return _shuffled_names(graph, rng)


def empty(rng: np.random.Generator, size: int) -> nx.DiGraph:
    """No edge at all, to count false discoveries."""
    return uniform(rng, size, degree=0, feedback=0)


def from_file(path: str | Path) -> nx.DiGraph:
    """The graph in a file, without its self-loops, which a steady state cannot show."""
    from planner.formats.graph_files import read_graph

    graph = read_graph(Path(path))
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


@dataclass(frozen=True)
class SbmlModel:
    """A kinetic model, as the true network of the `sbml` simulator.

    Parameters
    ----------
    path
        The SBML file.
    species
        The ids or names of the nodes. By default, one active form of each protein.
    fixed
        Species and parameters to hold at a value, by id, whatever rules and events say.
    """

    path: str | Path
    species: Sequence[str] | None = None
    fixed: Mapping[str, float] = field(default_factory=dict)

    def graph(self, panel: Panel | None = None, times: Sequence[float] = ()) -> nx.DiGraph:
        """The model's edges between `species`, or between the nodes of `panel`, however spelled.

        They are those that act up to the last of `times`, by default the panel's, or else at steady state.
        """
        from planner.oracles.sbml.network import model_graph

        if isinstance(self.species, str) or not isinstance(self.fixed, Mapping):
            raise InputError(
                "Give `species` as a list, such as [A, B], and `fixed` as a mapping, such as {k: 2}."
            )
        if panel and self.species:
            raise InputError("The panel's nodes are the species to follow. Leave `species` out.")
        spellings = panel.spellings if panel else {}
        nodes = panel.nodes if panel else map(str, self.species or ())
        named = {n: (n, *spellings.get(n, ())) for n in nodes}
        read_at = tuple(sorted(times)) or (panel.times if panel else (STEADY,))
        return model_graph(Path(self.path), named, self.fixed, read_at)


FAMILIES: dict[str, Callable[[np.random.Generator, int], nx.DiGraph]] = {
    "cascade": cascade,
    "uniform": uniform,
    "hubs": hubs,
    "screen": screen,
    "empty": empty,
    "figure4": lambda rng, size: figure4(),
}


def _grow(
    rng: np.random.Generator,
    size: int,
    degree: float,
    feedback: float,
    appeal: Callable[[nx.DiGraph, int], np.ndarray],
) -> nx.DiGraph:
    _check_family(size, degree, feedback)
    graph = nx.empty_graph(size, nx.DiGraph)
    for child in range(1, size):
        odds = appeal(graph, child)
        count = min(child, int(degree + rng.random()))
        for parent in rng.choice(child, count, replace=False, p=odds / odds.sum()):
            graph.add_edge(int(parent), child)
    _close_loops(graph, range(size), feedback, rng)
    return _shuffled_names(graph, rng)


def _check_family(size: int, degree: float, feedback: float) -> None:
    if size < 2 or degree < 0 or feedback < 0:
        raise InputError("A random network needs a size of 2 or more, and no negative degree or feedback.")


def _close_loops(graph: nx.DiGraph, members: range, feedback: float, rng: np.random.Generator) -> None:
    closing = [
        (end, start)
        for start in members
        for end in sorted(nx.single_source_shortest_path_length(graph, start, _LONGEST_LOOP - 1))
        if end != start and end in members
    ]
    wanted = int(np.ceil(feedback * len(graph)))
    graph.add_edges_from(closing[k] for k in rng.permutation(len(closing))[:wanted])


def _shuffled_names(graph: nx.DiGraph, rng: np.random.Generator) -> nx.DiGraph:
    names = [f"X{number}" for number in range(1, len(graph) + 1)]
    place = rng.permutation(len(graph))
    named = nx.empty_graph(names, nx.DiGraph)
    named.add_edges_from(
        (names[a], names[b]) for a, b in sorted((place[a], place[b]) for a, b in graph.edges)
    )
    return named
