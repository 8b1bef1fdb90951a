"""What facts say of a claim, and why: by proof where they are certain, by margin where they are weighted."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from planner.errors import InputError
from planner.records.facts import Fact, Graph, NamedFacts
from planner.records.network import Status
from planner.sat.backbone import Backbone
from planner.sat.cores import conflict, sparser
from planner.sat.effort import Effort, Exhausted
from planner.sat.facts import Claim, Space
from planner.sat.rivals import Rivals
from planner.sat.solver import Solver

CONFIDENT = 0.95
_RUNS = 8
_MOVES_PER_PAIR = 100
_RIVAL_MOVES_PER_VARIABLE = 40


class ConflictingFacts(InputError):
    """No graph fits `facts`, which are few."""

    def __init__(self, message: str, facts: tuple[Fact, ...] = ()) -> None:
        super().__init__(message)
        self.facts = facts


@dataclass(frozen=True)
class Explanation:
    """`facts` force a verdict. `graphs` disagree: the first has the claim and the second lacks it."""

    status: Status
    reason: str
    facts: tuple[Fact, ...] = ()
    graphs: tuple[Graph, ...] = ()

    def __str__(self) -> str:
        graphs = (
            f"{side} it: {graph}" for side, graph in zip(("with", "without"), self.graphs, strict=False)
        )
        return "\n  ".join([f"{self.status}. {self.reason}", *map(str, self.facts), *graphs])


class Judge(Protocol):
    def decide(self, claims: list[Claim], effort: Effort) -> bool:
        """Work on the claims, and say whether the effort sufficed."""

    def support(self, claim: Claim) -> float: ...

    def explain(self, claim: Claim, effort: Effort) -> Explanation:
        """For a claim that was decided. It may run out of effort."""


def status_of(support: float) -> Status:
    return "present" if support >= CONFIDENT else "absent" if support <= 1 - CONFIDENT else "unknown"


def conflict_error(named: NamedFacts, space: Space, effort: Effort) -> ConflictingFacts:
    """The error for certain facts that no graph in `space` fits."""
    certain = np.flatnonzero(np.isinf(named.facts.evidence))
    fix = (
        "Correct one, drop an assumption, or give the facts a `weight` so that the weakest can be overruled."
    )
    with suppress(Exhausted):
        facts = tuple(named[certain[k]] for k in conflict(named.facts[certain], space, effort))
        if not facts:
            return ConflictingFacts("The assumptions and prior knowledge contradict each other. Drop one.")
        return ConflictingFacts(
            "\n  ".join([f"No graph fits these facts of {named.source} together:", *map(str, facts)])
            + f"\n{fix}",
            facts,
        )
    return ConflictingFacts(
        f"No graph fits {named.source}; the time limit came before the culprits were found. {fix}"
    )


@dataclass
class Certain:
    """`proven` is `space` with what is already known to follow from the facts."""

    named: NamedFacts
    space: Space
    proven: Space
    backbone: Backbone = field(init=False)

    def __post_init__(self) -> None:
        self.backbone = Backbone(Solver(self.named.facts, self.proven))

    def decide(self, claims: list[Claim], effort: Effort) -> bool:
        return self.backbone.decide(claims, effort)

    def support(self, claim: Claim) -> float:
        verdict = self.backbone.verdict(claim)
        return 0.5 if verdict is None else float(verdict)

    def explain(self, claim: Claim, effort: Effort) -> Explanation:
        facts, status = self.named.facts, status_of(self.support(claim))
        if status != "unknown":
            core = conflict(facts, self.space, effort, [(claim, status == "absent")])
            reason = "These facts force it:" if core else "It was assumed, or follows from what was."
            return Explanation(status, reason, tuple(self.named[k] for k in core))
        graphs = []
        for holds in (True, False):
            witness = self.backbone.witness(claim, holds)
            graph = sparser(witness, facts, self.space.assuming(claim, holds), effort.part(0.5))
            graphs.append(Graph.from_matrices(graph, self.named.variables))
        return Explanation(status, "Both of these graphs fit the facts:", graphs=tuple(graphs))


class Weighted:
    """`exact` says that every margin so far is proven."""

    def __init__(self, named: NamedFacts, space: Space, effort: Effort) -> None:
        self.named, self.exact = named, True
        self.rivals = Rivals(named.facts, space, effort)
        self.rivals.search(_RUNS, _MOVES_PER_PAIR * named.facts.size**2, effort.part(0.3))
        self._moves = _RIVAL_MOVES_PER_VARIABLE * named.facts.size

    def decide(self, claims: list[Claim], effort: Effort) -> bool:
        self.rivals.challenge(claims, self._moves, effort.part(0.9))
        self.exact &= self.rivals.prove(claims, effort.part(0.8))
        return self.rivals.challenge(claims, self._moves, effort)

    def support(self, claim: Claim) -> float:
        return self.rivals.support(claim)

    def explain(self, claim: Claim, effort: Effort) -> Explanation:
        rivals, facts = self.rivals, self.named.facts
        status, best, holds = status_of(self.support(claim)), rivals.best, rivals.holds(claim)
        if (rival := rivals.rival(claim, 10 * self._moves, effort)) is None:
            return Explanation(status, "What is certain or assumed allows nothing else.")
        lost = facts.broken_by(rival, rivals.space.sigma) & ~facts.broken_by(best, rivals.space.sigma)
        heaviest = sorted(np.flatnonzero(lost).tolist(), key=lambda k: -facts.weight[k])
        margin = rivals.consider(rival) - rivals.loss
        reason = f"The best graph found that disagrees breaks {margin:.3g} more weight:"
        pair = (best, rival) if holds else (rival, best)
        graphs = tuple(Graph.from_matrices(graph, self.named.variables) for graph in pair)
        return Explanation(status, reason, tuple(self.named[k] for k in heaviest), graphs)
