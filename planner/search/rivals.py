"""The structures that fit almost as well as the best one.

Verdicts and plans both come from them. For each pair of variables and each other way of linking it, only
the best structure that links it so is kept: the number of near-equal structures grows exponentially with
the number of separate doubts, but this list grows linearly.
"""

import heapq
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain, count
from typing import NamedTuple

from planner.progress import track
from planner.search.climbing import Candidate, Search
from planner.search.moves import Move, disguises, hidings, rewirings, turns
from planner.search.score import Pair, Structure

_WINDOW = 12.0
_WORTH_EXTENDING = 4.0
_TOGGLE_SLACK = 4.0
_EXTENSIONS_PER_VARIABLE = 2
_BETTER = 0.3
_MOST_RESTARTS = 4


class Link(NamedTuple):
    """How a pair (low, high) is linked."""

    forward: bool
    backward: bool
    hidden: bool

    @classmethod
    def of(cls, structure: Structure, pair: Pair) -> Link:
        a, b = pair
        return cls(a in structure.parents[b], b in structure.parents[a], pair in structure.hidden)


@dataclass(frozen=True, eq=False)
class Rival:
    """`margin` is how far its log posterior lies below the best structure's."""

    structure: Structure
    move: Move
    margin: float


def unconfirmed(margin: float) -> float:
    """The margin of a rival that no exact fit has shown to be close: about 2 at least, but still in order."""
    return margin if margin > 2 else 1.5 + 0.5 / (1 + (2 - margin) / 10)


def find_rivals(search: Search, best: Candidate) -> tuple[Candidate, list[Rival]]:
    """The rivals of `best`, or of a better structure if one turns up among them."""
    for restart in count():
        survey = _Survey(search, best)
        rivals = survey.rivals()
        if not rivals or rivals[0].margin > -_BETTER or restart == _MOST_RESTARTS:
            return best, rivals
        best = search.climb(survey.candidates[rivals[0]], rivals[0].move.variables)
    raise AssertionError


class _Survey:
    def __init__(self, search: Search, best: Candidate) -> None:
        self.search, self.best = search, best
        self.leaders: dict[tuple[Pair, Link], Rival] = {}
        self.fitted = {best.fit.structure}
        self.candidates: dict[Rival, Candidate] = {}
        self.to_extend: list[tuple[float, int, Rival]] = []

    def rivals(self) -> list[Rival]:
        size = self.search.score.size
        self._explore(self.best, range(size), self._earlier_summits())
        for _ in track(range(_EXTENSIONS_PER_VARIABLE * size), "Extending rival networks"):
            if not self.to_extend:
                break
            *_, rival = heapq.heappop(self.to_extend)
            if rival.margin < -_BETTER:
                break
            self._explore(self.candidates[rival], rival.move.variables)
        return sorted(dict.fromkeys(self.leaders.values()), key=lambda rival: (rival.margin, rival.move))

    def _earlier_summits(self) -> list[Move]:
        now = self.best.fit.structure
        return [
            move
            for then, move in self.search.summits
            if all(Link.of(then, pair) == Link.of(now, pair) for pair in move.pairs)
        ]

    def _explore(self, at: Candidate, around: Collection[int], more: Iterable[Move] = ()) -> None:
        structure, behind = at.fit.structure, self.best.value - at.value
        moves = [self.search.toggles(at, around, _TOGGLE_SLACK), turns(structure, around), more]
        moves += [hidings(structure, around), disguises(structure, around)]
        if at is self.best:
            moves += [rewirings(structure, around), (Move((edge,)) for edge in structure.edges())]
        estimates = sorted(self.search.estimates(at, chain(*moves)), reverse=True)
        for gain, move in track(estimates, "Weighing rival networks") if at is self.best else estimates:
            moved = move.applied(structure)
            if behind - gain < _WINDOW and moved not in self.fitted and self._leads(moved, behind - gain):
                self.fitted.add(moved)
                self._consider(self.search.fit(moved, at))

    def _leads(self, structure: Structure, margin: float) -> list[tuple[Pair, Link]]:
        """The links for which `structure` would be the best rival so far."""
        links = [
            (pair, Link.of(structure, pair))
            for pair in Move.between(self.best.fit.structure, structure).pairs
        ]
        return [key for key in links if key not in self.leaders or margin < self.leaders[key].margin - 0.05]

    def _consider(self, candidate: Candidate) -> None:
        structure, margin = candidate.fit.structure, self.best.value - candidate.value
        move = Move.between(self.best.fit.structure, structure)
        if margin >= _WINDOW or len(move.regions()) > 1 or not (links := self._leads(structure, margin)):
            return
        rival = Rival(structure, move, margin)
        self.candidates[rival] = candidate
        self.leaders.update(dict.fromkeys(links, rival))
        if margin < _WORTH_EXTENDING and len(move.edges) + len(move.hidden) > 1:
            heapq.heappush(self.to_extend, (margin, len(self.fitted), rival))
