"""Search over orders of the variables, each taking its best parents from those before it.

One move takes a variable out of the order and puts it back in its best place (Andrews and others' BOSS). As
it passes a neighbour only those two can change parents, and they start from the ones that they have; a local
optimum is shaken by a few swaps and climbed again (Wienöbst and others' FLOP). Moves of this kind reverse
many edges at once, so they leave most of the traps that stop a search by single edges.

Parents come from a shortlist. It starts with each variable's best few and, at each optimum, gains whichever
of all the others would help there without closing a loop.
"""

import math
from typing import NamedTuple

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.compiled import compiled
from planner.learners.dag.families import Families, family_score
from planner.progress import track

_FIRST_SHORTLIST = 3
_TIE = 1e-6


class _Scorer(NamedTuple):
    """A family's key is the XOR of a random word for each member; its low bits give its slot."""

    families: Families
    allowed: Bools
    words: Ints
    keys: Ints
    scores: Floats


def best_dag(families: Families, allowed: Bools, restarts: int | None = None) -> Bools:
    """The best graph found. Here and in `allowed`, entry [child, parent] stands for an edge."""
    size, generator = len(allowed), np.random.default_rng(0)
    if restarts is None:
        # Discrete families take many times longer to score.
        restarts = 8 if len(families.states) else 40
    slots = 2 ** min(20, math.ceil(math.log2(64 * size**2)))
    words = generator.integers(1, 2**62, (2, size))
    everything = _Scorer(families, allowed, words, np.zeros(slots, np.int64), np.zeros(slots))
    shortlist = everything._replace(allowed=np.zeros_like(allowed))

    def shortlisted(links: Bools) -> bool:
        new = (links | links.T) & allowed & ~shortlist.allowed
        shortlist.allowed[new] = True
        return bool(new.any())

    places = np.argsort(-_lone_parent_scores(families, allowed), axis=1, kind="stable").argsort(axis=1)
    shortlisted(places < _FIRST_SHORTLIST)
    best_rank, best, best_score = np.arange(size, dtype=float), np.zeros_like(allowed), -math.inf
    for _ in track(range(restarts + 1), "Searching acyclic graphs"):
        rank, parents = best_rank.copy(), best.copy()
        for a, b in generator.integers(size, size=(round(math.log(size)), 2)):
            rank[a], rank[b] = rank[b], rank[a]
        # A tie is taken too, so that the next shake starts from another order.
        while (score := _climb(shortlist, rank, parents, generator.permutation(size))) > best_score - _TIE:
            improved = score > best_score + _TIE
            best_rank, best, best_score = rank.copy(), parents.copy(), score
            _widen(everything, rank, parents)
            # To reverse an edge, each of its ends may need the other's parents.
            grown = shortlisted(parents | ((parents | parents.T).astype(float) @ parents > 0))
            if not (grown or (improved and (parents != best).any())):
                break
    return best


@compiled
def _lone_parent_scores(families: Families, allowed: Bools) -> Floats:
    scores, row = np.full(allowed.shape, -np.inf), np.zeros(len(allowed), np.bool_)
    for child in range(len(allowed)):
        for parent in range(len(allowed)):
            if allowed[child, parent]:
                row[parent] = True
                scores[child, parent] = family_score(families, child, row)
                row[parent] = False
    return scores


@compiled
def _widen(scorer: _Scorer, rank: Floats, parents: Bools) -> None:
    """Refit each variable with it and its descendants moved to the end, so that any other may be a parent."""
    size = len(rank)
    order = np.empty(size, np.int64)
    for child in range(size):
        for variable in range(size):
            order[int(rank[variable])] = variable
        moved = np.zeros(size, np.bool_)
        for node in order:
            moved[node] = node == child
            for parent in range(size):
                moved[node] |= parents[node, parent] & moved[parent]
        place = 0
        for last in (False, True):
            for node in order:
                if moved[node] == last:
                    rank[node], place = place, place + 1
        _refit(scorer, rank, child, parents[child], child)


@compiled
def _climb(scorer: _Scorer, rank: Floats, parents: Bools, turns: Ints) -> float:
    """Move each variable in turn until none gains; `rank` and `parents` are updated."""
    size, allowed = len(rank), scorer.allowed
    order, scores = np.empty(size, np.int64), np.empty(size)
    for node in range(size):
        order[int(rank[node])] = node
        scores[node] = _refit(scorer, rank, node, parents[node], node)
    trial, trial_scores = parents.copy(), scores.copy()
    own = parents.copy()
    own_scores = scores.copy()
    turn = idle = 0
    while idle < size:
        node, turn, idle = turns[turn % size], turn + 1, idle + 1
        home = target = int(rank[node])
        best_gain = _TIE + 1e-12 * abs(scores.sum())
        for step in (-1, 1):
            others_gain, row, score = 0.0, parents[node].copy(), scores[node]
            for place in range(home + step, size if step > 0 else -1, step):
                other = order[place]
                rank[node] = place + step / 2
                for k in range(size):
                    trial[other, k] = parents[other, k]
                trial_scores[other] = scores[other]
                if allowed[other, node] and (step < 0 or trial[other, node]):
                    trial_scores[other] = _refit(scorer, rank, other, trial[other], node)
                if allowed[node, other] and (step > 0 or row[other]):
                    score = _refit(scorer, rank, node, row, other)
                for k in range(size):
                    own[place, k] = row[k]
                own_scores[place] = score
                others_gain += trial_scores[other] - scores[other]
                if others_gain + score - scores[node] > best_gain:
                    best_gain, target = others_gain + score - scores[node], place
        step = 1 if target > home else -1
        for place in range(home, target, step):
            other = order[place] = order[place + step]
            rank[other], scores[other], scores[node], idle = place, trial_scores[other], own_scores[target], 0
            for k in range(size):
                parents[other, k], parents[node, k] = trial[other, k], own[target, k]
        rank[node], order[target] = target, node
    return float(scores.sum())


@compiled
def _refit(scorer: _Scorer, rank: Floats, child: int, row: Bools, passed: int) -> float:
    """Add or drop the best parent in `row` while that helps, and return the score.

    If `passed` has just come before `child` and does not help, nothing else has changed, so that is all.
    """
    words, keys, scores, allowed = scorer.words[0], scorer.keys, scorer.scores, scorer.allowed[child]
    key, size = scorer.words[1, child], len(row)
    for parent in range(size):
        row[parent] &= rank[parent] < rank[child]
        key ^= words[parent] * row[parent]
    first, end = (passed, passed + 1) if rank[passed] < rank[child] else (0, size)
    while True:
        best, best_score = child, -np.inf
        for turn in range(first - 1, end):
            parent = child if turn < first else turn
            toggles = turn >= first
            if toggles and not (allowed[parent] and rank[parent] < rank[child]):
                continue
            changed = key ^ (words[parent] * toggles)
            slot = changed & (len(keys) - 1)
            if keys[slot] != changed:
                row[parent] ^= toggles
                keys[slot], scores[slot] = changed, family_score(scorer.families, child, row)
                row[parent] ^= toggles
            if scores[slot] > best_score:
                best, best_score = parent, scores[slot]
        if best == child:
            return float(best_score)
        row[best] = not row[best]
        key, first, end = key ^ words[best], 0, size
