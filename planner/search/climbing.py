"""The search for the most probable structure.

Hill climbing looks again only where the last step changed something. It starts from several structures,
and escapes local optima by kicking one variable's edges round and climbing with the kick held in place.
All limits are counts, so the result does not depend on the machine.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.progress import track
from planner.search.knowledge import Knowledge
from planner.search.moves import (
    Move,
    disguises,
    hidings,
    is_acyclic,
    kicks,
    repairs,
    rewirings,
    turns,
)
from planner.search.score import Climbable, Pair, Score, Structure

_IMPROVEMENT = 0.02
_SCREEN_SLACK = 2.0
_TOGGLES_PER_VARIABLE = 3
_FAILED_FITS = 6
_MOST_STEPS = 2000
_MOST_PARENTS = 8
_KICK_ROUNDS = 3
_REPAIR_ROUNDS = 2
_HOPELESS = 20.0
_WORTH_CLIMBING = 7.0
_WORTH_CLIMBING_IF_SIMPLER = 60.0
_LEVELS = ((), (turns,), (hidings, rewirings, disguises))


class Candidate(NamedTuple):
    """A fit with its log posterior, up to a constant."""

    fit: Climbable
    value: float


class Search:
    def __init__(
        self, score: Score, knowledge: Knowledge, acyclic: bool = False, hiding: bool = True
    ) -> None:
        """Without `hiding`, hidden causes stay as they are."""
        self.score, self.knowledge, self.acyclic, self.hiding = score, knowledge, acyclic, hiding
        self.summits: list[tuple[Structure, Move]] = []
        """Local optima that came close, each as a move from the best structure of its time."""
        self._hopeless: set[object] = set()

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
        fewer, now, more = (knowledge.hidden_log_prior(len(structure.hidden) + k) for k in (-1, 0, 1))
        hidden = at.fit.hidden_gains() + more - now
        for pair in structure.hidden:
            hidden[pair] += fewer - more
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

    def gain(self, at: Candidate, move: Move) -> float:
        """The estimated change in log posterior; minus infinity for a move that is not allowed."""
        structure, knowledge = at.fit.structure, self.knowledge
        moved = move.applied(structure)
        prior = knowledge.hidden_log_prior(len(moved.hidden)) - knowledge.hidden_log_prior(
            len(structure.hidden)
        )
        for a, b in move.edges:
            added = a in moved.parents[b]
            if knowledge.fixed[a, b] or (added and len(moved.parents[b]) > _MOST_PARENTS):
                return -math.inf
            prior += knowledge.log_odds.item(a, b) * (1 if added else -1)
        if (move.hidden and not self.hiding) or (self.acyclic and not is_acyclic(moved)):
            return -math.inf
        return self.score.estimate(moved, at.fit) - at.fit.evidence + prior

    def estimates(
        self, at: Candidate, moves: Iterable[Move], held: Collection[Pair] = ()
    ) -> Iterator[tuple[float, Move]]:
        """The gain of each move, leaving out those that are, or were in the same place, hopeless."""
        structure = at.fit.structure
        for move in dict.fromkeys(Move(tuple(sorted(move.edges)), move.hidden) for move in moves):
            key = move, tuple(structure.parents[j] for j in sorted(move.variables)), structure.hidden
            if key not in self._hopeless and not any(edge in held for edge in move.edges):
                if (gain := self.gain(at, move)) > -_HOPELESS:
                    yield gain, move
                else:
                    self._hopeless.add(key)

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
                moves = chain(*(kind(at.fit.structure, variables) for kind in _LEVELS[level]))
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

    def unhide(self, best: Candidate) -> Candidate:
        """Give edges alone a fair chance to explain what each group of hidden causes does."""
        plain = Search(self.score, self.knowledge, hiding=False)
        for region in Move(hidden=tuple(sorted(best.fit.structure.hidden))).regions():
            if best.fit.structure.hidden.issuperset(region.hidden):
                bare = plain.climb(plain.fit(region.applied(best.fit.structure), best), region.variables)
                bare = plain.escape(bare, region.variables)
                difference = Move.between(best.fit.structure, bare.fit.structure)
                if bare.value > best.value + _IMPROVEMENT:
                    best = self.climb(bare, difference.variables)
                else:
                    self.summits.append((best.fit.structure, difference))
        return best

    def _climb_from(self, best: Candidate, kick: Move) -> Candidate | None:
        structure = best.fit.structure
        gain, repaired = self._repaired(best, kick)
        if gain > -_HOPELESS:
            self.summits.append((structure, repaired))
        # A repair that drops edges hints at a simpler explanation, which may lack an edge further away.
        simpler = 2 * sum(a in structure.parents[b] for a, b in repaired.edges) > len(repaired.edges)
        least = -(_WORTH_CLIMBING_IF_SIMPLER if simpler else _WORTH_CLIMBING)
        if gain < least:
            return None
        summit = self.fit(repaired.applied(structure), best)
        if summit.value < best.value + least - _HOPELESS:
            return None
        summit = self.climb(summit, repaired.variables, held=kick.edges, thorough=False)
        difference = Move.between(structure, summit.fit.structure)
        if summit.value > best.value + _IMPROVEMENT:
            return self.climb(summit, difference.variables)
        self.summits.append((structure, difference))
        return None

    def _repaired(self, best: Candidate, kick: Move) -> tuple[float, Move]:
        """The kick with whichever toggles around it help, all estimated from `best`."""
        move, gain = kick, self.gain(best, kick)
        options = repairs(best.fit.structure, kick) if gain > -math.inf else []
        for _ in range(_REPAIR_ROUNDS):
            before = gain
            trials = [(self.gain(best, move.with_toggle(edge)), edge) for edge in options]
            trials = sorted((trial for trial in trials if trial[0] > gain + _IMPROVEMENT), reverse=True)
            for alone, edge in trials:
                joint = alone if gain == before else self.gain(best, move.with_toggle(edge))
                if joint > gain + _IMPROVEMENT:
                    move, gain = move.with_toggle(edge), joint
            if gain == before or gain < -3 * _HOPELESS:
                break
            changed = {b for _, (_, b) in trials}
            options = [edge for edge in options if edge[1] in changed]
        return gain, move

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
            edges, hidden, *_ = zip(*(move for _, move in apart), strict=True)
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
        acyclic = Search(opening, knowledge, acyclic=True, hiding=False)
        starts.append(acyclic.climb(acyclic.fit(knowledge.start), thorough=False).fit.structure)
    summits = sorted(
        (search.climb(search.fit(s), thorough=False) for s in dict.fromkeys(starts)), key=lambda c: -c.value
    )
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
