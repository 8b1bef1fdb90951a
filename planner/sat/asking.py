"""Call a test as needed: small sets first, and never for a fact that is already implied.

Beside the rules of `questions`, the edges that are proven bound the truth from both sides: what is connected
by the present edges alone is dependent, and what all edges not yet absent leave apart is independent.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import comb

import numpy as np

from planner.arrays import Bools
from planner.graphs.separation import connected
from planner.progress import track
from planner.sat.backbone import Backbone, Contradiction
from planner.sat.effort import Effort
from planner.sat.facts import ANCESTOR, Facts, Space, edge_claims
from planner.sat.questions import Level
from planner.sat.solver import Solver

Test = Callable[[Facts], Bools]
"""Says which questions are dependent. It may stop after the first few if it runs out of time."""

_MOST_BYTES = 400_000_000
_MOST_FACTS = 40_000_000
_BOUNDS_FROM_SIZE = 2
_STEPS_FOR_BOUNDS = 400


@dataclass(frozen=True)
class Answers:
    """`max_given` is the size up to which every set is covered, or None for all sets.

    `space` holds what was proven on the way.
    """

    facts: Facts
    max_given: int | None
    space: Space
    calls: int


def graph_test(graph: Bools, sigma: bool) -> Test:
    """The exact answers of a known graph."""
    return lambda questions: connected(graph, questions.lanes, sigma)


def ask(
    test: Test,
    cuts: Bools,
    measured: Bools,
    space: Space,
    max_given: int | None,
    effort: Effort,
) -> Answers:
    """Go through the experiments with ever larger sets, until nothing is open or a limit is reached."""
    counts = measured.sum(axis=1).tolist()
    largest = max(counts) - 2
    last = largest if max_given is None else min(max_given, largest)
    parts = [Facts.of(cuts, measured[:0], [])]
    levels: dict[int, Level | None] = dict.fromkeys(range(len(cuts)))
    calls = 0
    for size in track(range(last + 1), "Testing independence"):
        if size == _BOUNDS_FROM_SIZE:
            try:
                space = _proven(Facts.join(parts), space, effort.part(0.5, _STEPS_FOR_BOUNDS))
            except Contradiction:
                return Answers(Facts.join(parts), size - 1, space, calls)
        held = 0
        for experiment in list(levels):
            needed = comb(counts[experiment], size) * counts[experiment] ** 2
            if held + needed > _MOST_BYTES or sum(map(len, parts)) > _MOST_FACTS or effort.spent:
                return Answers(Facts.join(parts), size - 1, space, calls)
            if not needed:
                continue
            level = Level(cuts, experiment, measured[experiment], levels.pop(experiment))
            dependent, unsettled = _bounds(level.questions, space)
            answers = test(level.questions[unsettled])
            calls += len(answers)
            if len(answers) < np.count_nonzero(unsettled):
                evidence = np.where(answers, np.inf, -np.inf).astype(np.float32)
                parts.append(replace(level.questions[unsettled][: len(answers)], evidence=evidence))
                return Answers(Facts.join(parts), size - 1, space, calls)
            dependent[unsettled] = answers
            parts.append(level.answer(dependent, unsettled))
            if level.alive and size < last:
                levels[experiment] = level
                held += needed
    return Answers(Facts.join(parts), None if last == largest else last, space, calls)


def _proven(facts: Facts, space: Space, effort: Effort) -> Space:
    backbone = Backbone(Solver(facts, space))
    backbone.decide(edge_claims(facts.size), effort)
    return backbone.proven


def _bounds(questions: Facts, space: Space) -> tuple[Bools, Bools]:
    """Which questions are dependent in every graph of `space`, and on which its graphs differ."""
    edges = space.known[:ANCESTOR]
    surely, possibly = (connected(graph, questions.lanes, space.sigma) for graph in (edges > 0, edges >= 0))
    return surely, possibly & ~surely
