"""The search for the most probable structure.

Hill climbing looks again only where the last step changed something. It starts from several structures,
and escapes local optima by kicking one variable's edges round and climbing with the kick held in place.
All limits are counts, so the result does not depend on the machine.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.learners.joint.knowledge import Knowledge
from planner.learners.joint.moves import Move, is_acyclic, kicks, rewirings, turns
from planner.learners.joint.score import Fit, Pair, Score, Structure
from planner.progress import track

_IMPROVEMENT = 0.02
_SCREEN_SLACK = 2.0
_TOGGLES_PER_VARIABLE = 3
_FAILED_FITS = 6
_MOST_STEPS = 2000
_MOST_PARENTS = 8
_KICK_ROUNDS = 3


class Candidate(NamedTuple):
    """A fit with its log posterior, up to a constant."""

    fit: Fit
    value: float


class Search:
    def __init__(self, score: Score, knowledge: Knowledge, acyclic: bool = False) -> None:
        self.score, self.knowledge, self.acyclic = score, knowledge, acyclic
        self.summits: list[tuple[Structure, Move]] = []
        """Local optima that came close, each as a move from the best structure of its time."""

    def fit(self, structure: Structure, near: Candidate | None = None) -> Candidate:
        fit = self.score.fit(structure, near.fit if near else None)
        return Candidate(fit, fit.evidence + self.knowledge.log_prior(structure))

    def toggle_gains(self, at: Candidate) -> tuple[Floats, Floats]:
        """The screened change in log posterior from toggling each edge, and each hidden cause."""
        structure, knowledge = at.fit.structure, self.knowledge
        edges = at.fit.edge_gains() + knowledge.log_odds
        for edge in structure.edges():
            edges[edge] -= 2 * knowledge.log_odds[edge]
        edges[knowledge.fixed] = -np.inf
        hidden = at.fit.hidden_gains() + knowledge.hidden_log_odds
        for pair in structure.hidden:
            hidden[pair] -= 2 * knowledge.hidden_log_odds
        hidden[np.tril_indices(len(hidden))] = -np.inf
        return edges, hidden

    def toggles(self, at: Candidate, around: Collection[int], slack: float) -> Iterator[Move]:
        """The most promising single toggles that touch `around`."""
        edges, hidden = self.toggle_gains(at)
        near = np.zeros(len(edges), dtype=bool)
        near[list(around)] = True
        touching = near[:, None] | near
        for gains, as_hidden in ((edges, False), (hidden, True)):
            promising = np.argwhere(touching & (gains > -slack))
            taken = [0] * len(gains)
            for a, b in promising[np.argsort(-gains[tuple(promising.T)], kind="stable")].tolist():
                taken[b] += 1
                if taken[b] <= (1 if as_hidden else _TOGGLES_PER_VARIABLE):
                    yield Move(hidden=((a, b),)) if as_hidden else Move(((a, b),))

    def estimates(
        self, at: Candidate, moves: Iterable[Move], held: Collection[Pair] = ()
    ) -> Iterator[tuple[float, Move]]:
        """The estimated change in log posterior for each allowed move."""
        structure, knowledge = at.fit.structure, self.knowledge
        for move in dict.fromkeys(Move(tuple(sorted(move.edges)), move.hidden) for move in moves):
            if any(knowledge.fixed[edge] or edge in held for edge in move.edges):
                continue
            moved = move.applied(structure)
            if any(
                len(moved.parents[b]) > max(_MOST_PARENTS, len(structure.parents[b])) for _, b in move.edges
            ):
                continue
            if self.acyclic and (move.hidden or not is_acyclic(moved)):
                continue
            prior = knowledge.hidden_log_odds * (len(moved.hidden) - len(structure.hidden))
            for a, b in move.edges:
                prior += knowledge.log_odds.item(a, b) * (1 if a in moved.parents[b] else -1)
            yield self.score.estimate(moved, at.fit) - at.fit.evidence + prior, move

    def climb(
        self,
        at: Candidate,
        around: Collection[int] | None = None,
        held: Collection[Pair] = (),
        thorough: bool = True,
    ) -> Candidate:
        """Improve `at` until no move does, trying the cheaper kinds of move first."""
        start = set(range(self.score.size) if around is None else around)
        unexplored = [set(start) for _ in range(3 if thorough else 2)]
        for _ in range(_MOST_STEPS):
            level = next((level for level, variables in enumerate(unexplored) if variables), None)
            if level is None:
                break
            variables, unexplored[level] = unexplored[level], set()
            moves: Iterable[Move]
            if level == 0:
                moves = self.toggles(at, variables, _SCREEN_SLACK)
            else:
                moves = (turns, rewirings)[level - 1](at.fit.structure, variables)
            better, unsettled = self._step(at, self.estimates(at, moves, held))
            changed = Move.between(at.fit.structure, better.fit.structure).variables
            for pending in unexplored:
                pending |= changed
            unexplored[level] |= unsettled
            at = better
        return at

    def escape(self, best: Candidate, around: Collection[int] | None = None) -> Candidate:
        """Kick each variable in turn, and again wherever that led to a better structure."""
        variables = set(range(self.score.size) if around is None else around)
        tried: set[Move] = set()
        for _ in range(_KICK_ROUNDS):
            before = best.fit.structure
            for variable in track(sorted(variables), "Searching for the network"):
                for kick in list(kicks(best.fit.structure, variable)):
                    if kick not in tried and (found := self._climb_from(best, kick)) is not None:
                        best = found
                        break
                    tried.add(kick)
            variables = Move.between(before, best.fit.structure).variables
            tried = {kick for kick in tried if not kick.variables & variables}
        return best

    def _climb_from(self, best: Candidate, kick: Move) -> Candidate | None:
        kick = Move(tuple(edge for edge in kick.edges if not self.knowledge.fixed[edge]), kick.hidden)
        kicked = self.fit(kick.applied(best.fit.structure), best)
        summit = self.climb(kicked, kick.variables, held=kick.edges, thorough=False)
        difference = Move.between(best.fit.structure, summit.fit.structure)
        if summit.value > best.value - 30:
            self.summits.append((best.fit.structure, difference))
            summit = self.climb(summit, difference.variables, thorough=summit.value > best.value - 8)
        if summit.fit.structure == best.fit.structure:
            return None
        if summit.value > best.value + _IMPROVEMENT:
            return self.climb(summit, difference.variables)
        self.summits.append((best.fit.structure, Move.between(best.fit.structure, summit.fit.structure)))
        return None

    def _step(self, at: Candidate, estimates: Iterable[tuple[float, Move]]) -> tuple[Candidate, set[int]]:
        """Take the best moves that do not meet; also name the variables of the good moves left over."""
        good = sorted((item for item in estimates if item[0] > _IMPROVEMENT), key=lambda item: -item[0])
        unsettled = {variable for _, move in good for variable in move.variables}
        apart, touched = [], set[int]()
        for gain, move in good:
            if gain > 0.3 * good[0][0] and not move.variables & touched:
                apart.append((gain, move))
            touched |= move.variables
        if len(apart) > 1:
            edges, hidden = zip(*(move for _, move in apart), strict=True)
            structure = at.fit.structure.toggled(list(chain(*edges)), list(chain(*hidden)))
            if not self.acyclic or is_acyclic(structure):
                together = self.fit(structure, at)
                if together.value - at.value > 0.7 * sum(gain for gain, _ in apart):
                    return together, unsettled
        best = at
        for gain, move in good[:_FAILED_FITS]:
            if gain <= best.value - at.value + _IMPROVEMENT:
                break
            moved = self.fit(move.applied(at.fit.structure), at)
            if moved.value > best.value + _IMPROVEMENT:
                best = moved
        return best, unsettled if best is not at else set()


def first_structure(score: Score, knowledge: Knowledge) -> tuple[Search, Candidate]:
    """The best summit reached from the empty graph and from the best acyclic graph of each opening."""
    search, starts = Search(score, knowledge), [knowledge.start]
    for opening in score.openings():
        acyclic = Search(opening, knowledge, acyclic=True)
        starts.append(acyclic.climb(acyclic.fit(knowledge.start)).fit.structure)
    summits = sorted((search.climb(search.fit(s)) for s in dict.fromkeys(starts)), key=lambda c: -c.value)
    best = summits[0]
    for other in summits[1:]:
        best = _crossed(search, best, other.fit.structure)
    return search, best


def _crossed(search: Search, best: Candidate, other: Structure) -> Candidate:
    """Take over each separate region in which `other` is better."""
    base = best.fit.structure
    for region in Move.between(base, other).regions():
        trial = search.fit(region.applied(best.fit.structure), best)
        if trial.value > best.value + _IMPROVEMENT:
            best = trial
    return search.climb(best, Move.between(base, best.fit.structure).variables)
