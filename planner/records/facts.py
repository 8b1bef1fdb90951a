"""Independence facts, experiments, graphs and claims, by the names of their variables."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from planner.arrays import Bools
from planner.errors import InputError, suggest
from planner.graphs.separation import CONFOUNDED, DIRECTED, INHIBITED, INTERVENED
from planner.sat.facts import ANCESTOR, Claim, Facts

Arc = tuple[str, str]
MOST_VARIABLES = 300
MOST_EXPERIMENTS = 2000
ARROWS = {"<->": CONFOUNDED, "->": DIRECTED, "~>": ANCESTOR}


@dataclass(frozen=True)
class Experiment:
    """`intervened` cuts incoming edges and `inhibited` outgoing ones. `measured` defaults to all."""

    intervened: Collection[str] = ()
    inhibited: Collection[str] = ()
    measured: Collection[str] | None = None

    def cuts(self, variables: Sequence[str]) -> Bools:
        return np.stack([marks(self.intervened, variables), marks(self.inhibited, variables)])


@dataclass(frozen=True)
class Fact:
    """`row` is where a table states it."""

    x: str
    y: str
    given: tuple[str, ...]
    intervened: tuple[str, ...]
    inhibited: tuple[str, ...]
    independent: bool
    weight: float = inf
    row: object = None

    def __str__(self) -> str:
        text = f"{self.x} and {self.y} are {'independent' if self.independent else 'dependent'}"
        for words, names in (
            (" given", self.given),
            (", setting", self.intervened),
            (", inhibiting", self.inhibited),
        ):
            text += f"{words} {' + '.join(names)}" if names else ""
        return text if self.row is None else f"row {self.row}: {text}"


@dataclass(frozen=True, eq=False)
class NamedFacts:
    variables: tuple[str, ...]
    facts: Facts
    rows: Sequence[object] | None = None
    source: str = "the test"

    def __getitem__(self, k: int) -> Fact:
        facts, variables = self.facts, self.variables
        cuts = facts.cuts[facts.experiment[k]]
        return Fact(
            variables[facts.x[k]],
            variables[facts.y[k]],
            marked(facts.sets[facts.given[k]], variables),
            marked(cuts[INTERVENED], variables),
            marked(cuts[INHIBITED], variables),
            bool(facts.evidence[k] < 0),
            abs(float(facts.evidence[k])),
            None if self.rows is None else self.rows[k],
        )


@dataclass(frozen=True)
class Graph:
    """One causal structure: its directed edges, and the pairs that share a hidden cause."""

    variables: tuple[str, ...]
    directed: tuple[Arc, ...] = ()
    confounded: tuple[Arc, ...] = ()

    @classmethod
    def from_matrices(cls, graph: Bools, variables: tuple[str, ...]) -> Graph:
        directed, confounded = (
            tuple((variables[u], variables[v]) for u, v in np.argwhere(matrix))
            for matrix in (graph[DIRECTED], np.triu(graph[CONFOUNDED]))
        )
        return cls(variables, directed, confounded)

    def to_matrices(self) -> Bools:
        graph = np.zeros((2, len(self.variables), len(self.variables)), bool)
        for kind, arcs in ((DIRECTED, self.directed), (CONFOUNDED, self.confounded)):
            for source, target in arcs:
                graph[kind, _place(source, self.variables), _place(target, self.variables)] = source != target
        graph[CONFOUNDED] |= graph[CONFOUNDED].T
        return graph

    def __str__(self) -> str:
        edges = [*map(" -> ".join, self.directed), *map(" <-> ".join, self.confounded)]
        return ", ".join(edges) or "no edges"


def marks(names: Collection[str], variables: Sequence[str]) -> Bools:
    chosen = np.zeros(len(variables), bool)
    chosen[[_place(name, variables) for name in ([names] if isinstance(names, str) else names)]] = True
    return chosen


def marked(chosen: Bools, variables: Sequence[str]) -> tuple[str, ...]:
    return tuple(variables[v] for v in np.flatnonzero(chosen).tolist())


def parse_claim(claim: str | Arc, variables: Sequence[str]) -> Claim:
    """`a -> b` or a pair for an edge, `a <-> b` for a hidden cause, and `a ~> b` for an ancestor."""
    parts = re.split("(<->|->|~>)", claim) if isinstance(claim, str) else [*claim[:1], "->", *claim[1:]]
    if len(parts) != 3:
        raise InputError(
            f"{claim!r} is not a claim. Write 'a -> b', 'a <-> b' or, for an ancestor, 'a ~> b'."
        )
    kind, source, target = ARROWS[parts[1]], *(_place(str(name).strip(), variables) for name in parts[::2])
    if source == target and kind != ANCESTOR:
        raise InputError(f"{claim!r} joins a variable to itself. For a loop through it, use '~>'.")
    return (kind, target, source) if kind == CONFOUNDED and target < source else (kind, source, target)


def check_size(variables: int, experiments: int) -> None:
    if variables < 2:
        raise InputError("There are fewer than two variables, so there is no edge to decide.")
    for number, most, what in (
        (variables, MOST_VARIABLES, "variables"),
        (experiments, MOST_EXPERIMENTS, "experiments"),
    ):
        if number > most:
            raise InputError(
                f"There are {number:,} {what}, above the limit of {most:,}. Take a part of them."
            )


def _place(name: str, variables: Sequence[str]) -> int:
    if name not in variables:
        raise InputError(f"{name!r} is not a variable. {suggest(str(name), variables)}")
    return variables.index(name)
