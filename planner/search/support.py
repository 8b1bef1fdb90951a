"""From the best structure and its rivals to the probability of each link.

Each way of linking a pair is weighted by the best structure that links it so.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import expit, ndtr

from planner.arrays import Bools, Floats
from planner.search.knowledge import next_hidden_surcharge
from planner.search.lineage import ancestors, loops_among, mask_of
from planner.search.posterior import Posterior
from planner.search.rivals import Link
from planner.search.routes import unexplained_responses
from planner.search.score import Pair, Structure

_AS_GOOD = 2.0
_UNTESTED_DIRECTION = 0.75
_POOR_FIT = 0.25
"""The share of a node's variation between conditions that its equation may leave unexplained."""


@dataclass(frozen=True)
class Support:
    """The posterior probability of each edge [source, target], of any edge in a pair, and of a hidden cause.

    A hidden cause that only stands in for an edge of the best structure counts for that edge, which is then
    in `could_be_confounded` if the data alone do not prefer it. `path` is for variables: the probability
    that one acts on the other directly or through unmeasured nodes alone. `replacing` marks the edges that a
    close rival has in place of another link.
    """

    edge: Floats
    linked: Floats
    hidden: Floats
    path: Floats
    replacing: Bools
    could_be_confounded: frozenset[Pair]


def weigh_support(posterior: Posterior) -> Support:
    best, size = posterior.best.structure, len(posterior.nodes)
    margins: dict[Pair, dict[Link, float]] = defaultdict(dict)
    for rival in reversed(posterior.rivals):
        for pair in rival.move.pairs:
            margins[pair][Link.of(rival.structure, pair)] = rival.margin
    edge, linked, hidden = np.zeros((3, size, size))
    doubted = set()
    for a, b in combinations(range(size), 2):
        link = Link.of(best, (a, b))
        screened = {
            link._replace(forward=not link.forward): -posterior.edge_gains.item(a, b),
            link._replace(backward=not link.backward): -posterior.edge_gains.item(b, a),
            link._replace(hidden=not link.hidden): -posterior.hidden_gains.item(a, b),
        }
        # A toggle that the screen favoured and the search did not take has failed its exact fit.
        options = {key: max(margin, 2.0) for key, margin in screened.items()} | margins[a, b] | {link: 0.0}
        if link.forward != link.backward and not link.hidden:
            instead = options.pop(Link(False, False, True), math.inf)
            if instead < next_hidden_surcharge(best) + _AS_GOOD:
                doubted.add((a, b))
        lowest = min(options.values())
        weights = {key: math.exp(lowest - margin) for key, margin in options.items()}
        total = sum(weights.values())
        for key, weight in weights.items():
            edge[a, b] += key.forward * weight / total
            edge[b, a] += key.backward * weight / total
            linked[a, b] += (key.forward or key.backward) * weight / total
            hidden[a, b] += key.hidden * weight / total
    if (unexplained := posterior.best.unexplained()) is not None:
        _discount_slight_edges(posterior, edge, linked)
        for a, b in _untested_directions(posterior, unexplained):
            pair = min(a, b), max(a, b)
            edge[a, b] = min(edge[a, b], _UNTESTED_DIRECTION * linked[pair])
            edge[b, a] = max(edge[b, a], linked[pair] - edge[a, b])
    for (a, b), share in unexplained_responses(posterior).items():
        edge[a, b] = max(edge[a, b], share)
    edge, linked, hidden = (np.minimum(own, 1) for own in (edge, linked, hidden))
    return Support(
        edge, linked, hidden, _path_support(posterior, edge), _replacing(posterior), frozenset(doubted)
    )


def through_unmeasured(weights: Floats, measured: int) -> Floats:
    """Between variables: the weakest step of the strongest path whose inner nodes are all unmeasured."""
    for node in range(measured, len(weights)):
        weights = np.maximum(weights, np.minimum(weights[:, node, None], weights[node]))
    return np.asarray(weights[:measured, :measured] * (1 - np.eye(measured)))


def _path_support(posterior: Posterior, edge: Floats) -> Floats:
    """Many structures around an unmeasured node fit alike, so rivals are pooled by the paths they imply."""
    measured = len(posterior.variables)
    if measured == len(edge):
        return edge

    def paths(structure: Structure) -> Bools:
        return through_unmeasured(structure.adjacency().astype(float), measured) > 0

    held, margins = paths(posterior.best.structure), np.full((measured, measured), np.inf)
    for rival in posterior.rivals:
        differs = paths(rival.structure) != held
        margins[differs] = np.minimum(margins[differs], rival.margin)
    pooled = expit(np.where(held, margins, -margins))
    # What the best structure has only as an edge keeps that edge's own discounts.
    indirect = posterior.best.structure.adjacency().astype(float)
    indirect[:measured, :measured] = 0
    discounted = (
        held & (through_unmeasured(indirect, measured) == 0) & _discounted(posterior)[:measured, :measured]
    )
    return np.where(discounted, edge[:measured, :measured], np.maximum(pooled, edge[:measured, :measured]))


def _discounted(posterior: Posterior) -> Bools:
    marked = _mattering(posterior) < 1
    if (unexplained := posterior.best.unexplained()) is not None:
        for edge in _untested_directions(posterior, unexplained):
            marked[edge] = True
    return marked


def _mattering(posterior: Posterior) -> Floats:
    """For each fitted edge that is probably under `min_effect`, the chance that it is not; else 1."""
    size, error, _ = posterior.effects
    chance = ndtr((np.abs(size) - posterior.panel.effect_floor) / error)
    return np.where(posterior.best.structure.adjacency() & (chance < 0.6), chance, 1.0)


def _discount_slight_edges(posterior: Posterior, edge: Floats, linked: Floats) -> None:
    """The model keeps such edges, since they take up what its curves miss."""
    mattering = _mattering(posterior)
    edge *= mattering
    for a, b in np.argwhere(mattering < 1):
        pair = min(a, b), max(a, b)
        linked[pair] = min(linked[pair], edge[a, b] + edge[b, a])


def _untested_directions(posterior: Posterior, unexplained: Floats) -> list[Pair]:
    """The one-way edges whose direction rests on a fit that cannot be trusted with it.

    A loop that no experiment has cut fits as well turned round, with its inputs moved along (Lacerda and
    others, UAI 2008), and those rivals lie too many steps away for the search to find. And where the
    equations fit poorly, their errors decide between directions unless a reagent does.
    """
    aimed = posterior.panel.targets(posterior.reagents_tried, "activity", "abundance")
    cut = [j for j, name in enumerate(posterior.nodes) if name in aimed]
    structure = posterior.best.structure
    loops = loops_among(ancestors(structure.parents, mask_of(cut)))
    return [
        (a, b)
        for a, b in structure.edges()
        if b not in structure.parents[a]
        and not posterior.knowledge.fixed[[a, b], [b, a]].any()
        and (
            any(a in loop and b in loop for loop in loops)
            or (unexplained[b] > _POOR_FIT and a not in cut and not posterior.reagents_orienting(a, b))
        )
    ]


def _replacing(posterior: Posterior) -> Bools:
    held = posterior.best.structure.adjacency()
    replacing = np.zeros_like(held)
    for rival in posterior.rivals:
        if rival.margin < _CLOSE and len(rival.move.edges + rival.move.direct) > 1:
            for edge in rival.move.edges:
                replacing[edge] |= not held[edge]
    return replacing


_CLOSE = 5
