"""Which edges of a suspected network independence facts could ever settle, before any well is run.

The network answers every test exactly, in the conditions that the shelf allows. An edge is settled if all
graphs that give the same answers have it, loops and hidden common causes included. The answers are read by
sigma-separation, which does not assume linear loops. Facts are about variables, so a path through unmeasured
nodes is an edge here, and an unmeasured fork is a hidden common cause.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice
from math import comb

import networkx as nx
import numpy as np

from planner.arrays import Bools
from planner.graphs.descent import direct_descent, first_reached
from planner.graphs.separation import DIRECTED, INHIBITED, INTERVENED, ancestry
from planner.progress import track
from planner.records.facts import MOST_VARIABLES, Arc, Experiment, Graph
from planner.records.panel import Panel
from planner.records.panel_sections import Effect
from planner.records.wording import count
from planner.sat.asking import ask, graph_test
from planner.sat.backbone import Backbone
from planner.sat.effort import Effort
from planner.sat.facts import Claim, Facts, Space, edge_claims
from planner.sat.solver import Solver

_MOST_FACTS = 2_000_000
_MOST_COMBINATIONS = 32
_STEPS = 1500
_STEPS_PER_PURCHASE = 150
_MOST_PURCHASES = 40
_EFFECTS: dict[int, Effect] = {INHIBITED: "activity", INTERVENED: "abundance"}


@dataclass(frozen=True)
class Purchase:
    """A further reagent, and the edges that it would settle when run alone."""

    target: str
    effect: Effect
    settles: tuple[Arc, ...]


@dataclass(frozen=True)
class Settleable:
    settled: tuple[Arc, ...]
    open: tuple[Arc, ...]
    buy: Purchase | None
    notes: tuple[str, ...]


def settleable(digraph: nx.DiGraph, panel: Panel) -> Settleable:
    """The search is limited by work, so the answer is repeatable; what it leaves undecided counts as open."""
    names = panel.variables
    suspected = _among_variables(digraph, panel)
    if not 2 <= len(names) <= MOST_VARIABLES:
        return Settleable((), suspected.directed, None, (f"This needs 2 to {MOST_VARIABLES} variables.",))
    graph, cuts = suspected.to_matrices(), _shelf(panel.measured_view())
    claims: list[Claim] = [(DIRECTED, u, v) for u, v in np.argwhere(graph[DIRECTED]).tolist()]
    max_given = _affordable_size(len(names), len(cuts))

    def arcs(chosen: list[Claim]) -> tuple[Arc, ...]:
        return tuple((names[u], names[v]) for _, u, v in chosen)

    facts, space = _facts(graph, cuts, Space.of(len(names), sigma=True), max_given)
    backbone = Backbone(Solver(facts, space))
    backbone.add(graph)
    finished = backbone.decide(claims, Effort(steps=_STEPS))
    # Every edge that is decided now spares facts and search for each further reagent.
    backbone.decide(edge_claims(len(names)), Effort(steps=_STEPS))
    remaining = [claim for claim in claims if not backbone.verdict(claim)]

    buy = None
    for cut, target in track(_candidates(graph, remaining), "Trying further reagents"):
        extra = np.zeros_like(cuts[:1])
        extra[0, cut, target] = True
        settles = _gain(backbone, remaining, extra, max_given, len(buy.settles) if buy else 0)
        if settles:
            buy = Purchase(names[target], _EFFECTS[cut], arcs(settles))

    sets = "any size" if max_given >= len(names) - 2 else f"at most {count(max_given, 'variable')}"
    notes = [
        f"From exact independence facts in {count(len(cuts), 'condition')}, given sets of {sets}, "
        "allowing for hidden causes. A learner that also reads shifts and slopes can settle more."
    ]
    if panel.unmeasured:
        notes.append(
            "A path through unmeasured nodes counts as one edge between variables, and reagents with an "
            "unmeasured target are left out."
        )
    if not finished:
        notes.append("The search reached its limit, so some of the open edges may yet be settled.")
    settled = [claim for claim in claims if backbone.verdict(claim)]
    return Settleable(arcs(settled), arcs(remaining), buy, tuple(notes))


def _among_variables(digraph: nx.DiGraph, panel: Panel) -> Graph:
    graph = digraph.subgraph(panel.nodes).copy()
    directed = [(a, b) for a, b in direct_descent(graph, panel.variables).edges if a != b]
    forks = (sorted(first_reached(graph, [n], panel.unmeasured)) for n in panel.unmeasured if n in graph)
    confounded = sorted({pair for ends in forks for pair in combinations(ends, 2)})
    return Graph(panel.variables, tuple(directed), tuple(confounded))


def _shelf(panel: Panel) -> Bools:
    """The distinct cuts of the control, of each reagent, and of the first few combinations."""
    cutting = [name for name, reagent in sorted(panel.reagents.items()) if reagent.effect != "mechanism"]

    def allowed(sizes: range) -> Iterator[frozenset[str]]:
        sets = (frozenset(chosen) for size in sizes for chosen in combinations(cutting, size))
        return filter(panel.allows, sets)

    most = panel.assay.max_reagents_per_well if panel.assay else 1
    conditions = chain(allowed(range(2)), islice(allowed(range(2, min(most, 3) + 1)), _MOST_COMBINATIONS))
    experiments = (
        Experiment(panel.targets(c, "abundance"), panel.targets(c, "activity")) for c in conditions
    )
    return np.unique([experiment.cuts(panel.variables) for experiment in experiments], axis=0)


def _affordable_size(variables: int, experiments: int) -> int:
    size, facts = 1, experiments * comb(variables, 2) * (variables - 1)
    while size < variables - 2:
        facts += experiments * comb(variables, 2) * comb(variables - 2, size + 1)
        if facts > _MOST_FACTS:
            break
        size += 1
    return size


def _facts(graph: Bools, cuts: Bools, space: Space, max_given: int) -> tuple[Facts, Space]:
    answers = ask(graph_test(graph, True), cuts, np.ones_like(cuts[:, 0]), space, max_given, Effort())
    return answers.facts, answers.space


def _candidates(graph: Bools, remaining: list[Claim]) -> list[tuple[int, int]]:
    """Targets at the ends of the most open edges first, then the others on loops."""
    ends = np.bincount([end for claim in remaining for end in claim[1:]], minlength=graph.shape[1])
    useful = (ends > 0) | (ancestry(graph[DIRECTED]).diagonal() & bool(remaining))
    targets = [target for target in np.argsort(-ends, kind="stable").tolist() if useful[target]]
    return [(cut, target) for target in targets for cut in _EFFECTS][:_MOST_PURCHASES]


def _gain(
    before: Backbone, remaining: list[Claim], extra: Bools, max_given: int, to_beat: int
) -> list[Claim]:
    """The claims that one more experiment settles, or none if they are no more than `to_beat`."""
    known, graph = before.solver.facts, before.witnesses[0]
    new, _ = _facts(graph, extra, before.proven, max_given)
    cuts = np.concatenate([known.cuts, extra])
    fitting = [witness for witness in before.witnesses if not new.broken_by(witness, True).any()]
    if sum(all(witness[claim] for witness in fitting) for claim in remaining) <= to_beat:
        return []
    new = replace(new, cuts=cuts, experiment=new.experiment + len(known.cuts))
    after = Backbone(Solver(Facts.join([known, new]), before.proven))
    for witness in fitting:
        after.add(witness)
    after.decide(remaining, Effort(steps=_STEPS_PER_PURCHASE))
    settled = [claim for claim in remaining if after.verdict(claim)]
    return settled if len(settled) > to_beat else []
