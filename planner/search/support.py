"""From the best structure and its rivals to the probability of each link.

Doubts in different places are taken as independent, so each pair of nodes is judged by the rivals that change
something at it.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import ndtr, ndtri

from planner.arrays import Bools, Floats
from planner.search.knowledge import next_hidden_surcharge
from planner.search.lineage import ancestors, loops_among, mask_of
from planner.search.posterior import Posterior
from planner.search.rivals import Link, unconfirmed
from planner.search.routes import unexplained_responses
from planner.search.score import Diagnosis, Pair, Structure

_AS_GOOD = 2.0
_CLOSE = 7.0
_UNTESTED_DIRECTION = 0.75
_MERE_PATCH = 0.5
_PROBABLY_SLIGHT = 0.6
_UNMOVED = 6.0
_MOST_TRUST = 0.999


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
    edge, linked, hidden, doubted = _by_pair(posterior)
    stated, measured = edge.copy(), len(posterior.variables)
    if diagnosis := posterior.diagnosis:
        kept = _chance_of_mattering(posterior, diagnosis) * _odds_scaled(
            edge, _response_factors(posterior, diagnosis)
        )
        both, edge = (edge > kept) | (edge > kept).T, kept
        linked = np.where(both, np.minimum(linked, edge + edge.T), linked)
        for a, b in _untested_directions(posterior, diagnosis):
            pair = min(a, b), max(a, b)
            edge[a, b] = min(edge[a, b], _UNTESTED_DIRECTION * linked[pair])
            edge[b, a] = max(edge[b, a], linked[pair] - edge[a, b])
        if not diagnosis.fits:
            # A node without readings can lend a poor fit one more curve, for any node that feeds it.
            edge[:, measured:] = np.minimum(edge[:, measured:], _MERE_PATCH)
            linked[:, measured:] = np.minimum(linked, np.triu(edge + edge.T))[:, measured:]
        if posterior.is_timed and not diagnosis.fits:
            # An inhibitor may change how fast its own target moves, which passes for feedback from a child.
            held, cut = posterior.structure.adjacency(), np.isin(np.arange(len(edge)), posterior.cut_nodes)
            edge = np.where(held & held.T & ~cut[:, None] & cut, np.minimum(edge, _MERE_PATCH), edge)
    for pair, share in unexplained_responses(posterior).items():
        edge[pair] = max(edge[pair], share)
    own = edge[:measured, :measured]
    path = np.where(own < stated[:measured, :measured], own, np.maximum(own, _pooled_paths(posterior)))
    edge, linked, hidden = (np.minimum(own, 1) for own in (edge, linked, hidden))
    return Support(edge, linked, hidden, path, _replacing(posterior), doubted)


def through_unmeasured(weights: Floats, measured: int) -> Floats:
    """Between variables: the weakest step of the strongest path whose inner nodes are all unmeasured."""
    for node in range(measured, len(weights)):
        weights = np.maximum(weights, np.minimum(weights[:, node, None], weights[node]))
    return np.asarray(weights[:measured, :measured] * (1 - np.eye(measured)))


def _by_pair(posterior: Posterior) -> tuple[Floats, Floats, Floats, frozenset[Pair]]:
    best, size = posterior.structure, len(posterior.nodes)
    relinked: dict[Pair, dict[Link, float]] = defaultdict(lambda: defaultdict(float))
    for rival in posterior.rivals:
        for pair in rival.move.pairs:
            relinked[pair][Link.of(rival.structure, pair)] += math.exp(-rival.margin)
    edge, linked, hidden = np.zeros((3, size, size))
    doubted = set()
    for a, b in combinations(range(size), 2):
        link = Link.of(best, (a, b))
        screened = {
            link._replace(forward=not link.forward): posterior.edge_gains.item(a, b),
            link._replace(backward=not link.backward): posterior.edge_gains.item(b, a),
            link._replace(hidden=not link.hidden): posterior.hidden_gains.item(a, b),
        }
        weights = {key: math.exp(-unconfirmed(-gain)) for key, gain in screened.items()} | relinked[a, b]
        # The best structure has many near copies too, so a rival's own copies do not put it ahead.
        weights = {key: min(weight, 1.5 if any(link) else 1.0) for key, weight in weights.items()} | {
            link: 1.0
        }
        for key in [key for key in weights if posterior.trust < 1 and np.greater(link, key).any()]:
            weights[key] **= posterior.trust
        if link.forward != link.backward and not link.hidden:
            instead = weights.pop(Link(False, False, True), 0.0)
            if instead > math.exp(-next_hidden_surcharge(best) - _AS_GOOD):
                doubted.add((a, b))
        total = sum(weights.values())
        for key, weight in weights.items():
            edge[a, b] += key.forward * weight / total
            edge[b, a] += key.backward * weight / total
            linked[a, b] += (key.forward or key.backward) * weight / total
            hidden[a, b] += key.hidden * weight / total
    return edge, linked, hidden, frozenset(doubted)


def _pooled_paths(posterior: Posterior) -> Floats:
    """Many structures around an unmeasured node fit alike, so rivals are pooled by the paths they imply."""
    measured = len(posterior.variables)
    if not posterior.panel.unmeasured:
        return np.zeros((measured, measured))

    def paths(structure: Structure) -> Bools:
        return through_unmeasured(structure.adjacency().astype(float), measured) > 0

    held, against = paths(posterior.structure), np.zeros((measured, measured))
    for rival in posterior.rivals:
        against += (paths(rival.structure) != held) * math.exp(-rival.margin)
    return np.where(held, 1 / (1 + against), np.minimum(against / (1 + against), 0.5))


def _chance_of_mattering(posterior: Posterior, diagnosis: Diagnosis) -> Floats:
    """1, but for fitted edges that are probably under `min_effect`. They take up what the curves miss."""
    size, error, _ = posterior.effects
    chance = ndtr((np.abs(size) - posterior.panel.effect_floor / diagnosis.ranges[:, None]) / error)
    return np.where(posterior.structure.adjacency() & (chance < _PROBABLY_SLIGHT), chance, 1.0)


def _response_factors(posterior: Posterior, diagnosis: Diagnosis) -> Floats:
    """[source, target]: what is left of an edge's odds if its target ignored the reagents on its source.

    That holds against it where nothing is replicated and nothing could have shown the model to be wrong:
    there a child of a hub mimics the hub's response curve better than any fitted curve does.
    """
    responses, factors = posterior.responses, np.ones((len(posterior.nodes),) * 2)
    for source, name in enumerate(() if diagnosis.tested or not responses.borrowed else posterior.nodes):
        aimed = [
            own in posterior.reagents_tried and name in posterior.panel.reagents[own].targets
            for own in responses.reagents
        ]
        if any(aimed):
            scores = ndtri(responses.p_values[aimed].min(axis=0) / 2)
            factors[source, : len(scores)] = np.exp(np.minimum(scores**2 / 2 - _UNMOVED, 0))
    return factors


def _odds_scaled(chances: Floats, factors: Floats) -> Floats:
    doubted = np.minimum(chances, _MOST_TRUST)
    return np.where(factors < 1, doubted * factors / (doubted * factors + 1 - doubted), chances)


def _untested_directions(posterior: Posterior, diagnosis: Diagnosis) -> list[Pair]:
    """The one-way edges whose direction rests on a fit that cannot be trusted with it.

    A loop that no experiment has cut fits as well turned round, with its inputs moved along (Lacerda and
    others, UAI 2008), and those rivals lie too many steps away for the search to find. And where an
    equation fits poorly, its errors decide between directions unless a reagent does; a direction more than
    a step from any reagent needs the whole model to fit.
    In a time course, a node and its follower fit as well with a learned input moved from one to the other.
    None of these doubts applies where the target was seen to lag.
    """
    structure, targets = (
        posterior.structure,
        posterior.panel.targets(posterior.reagents_tried, "activity", "abundance"),
    )
    aimed = {j for j, name in enumerate(posterior.nodes) if name in targets}
    loops = loops_among(ancestors(structure.parents, mask_of(posterior.cut_nodes)))
    stimuli = posterior.panel.assay.stimulus.values() if posterior.panel.assay else ()
    stated = posterior.panel.targets(posterior.reagents_tried, "mechanism").union(
        *(own.targets for own in stimuli)
    )
    by_learned_input = {
        j for _, j in structure.direct if posterior.is_timed and posterior.nodes[j] not in stated
    }

    def lags(node: int) -> bool:
        return diagnosis.lagging is not None and bool(diagnosis.lagging[node] and diagnosis.fitting[node])

    def trusted(a: int, b: int) -> bool:
        if (b, a) in diagnosis.bypassed:
            return False
        if a in aimed or lags(b) or (diagnosis.fits and posterior.reagents_orienting(a, b)):
            return True
        if structure.parents[b] == (a,) and a in by_learned_input:
            return False
        anchored = any(posterior.responds_first(parent, a, b) for parent in structure.parents[a])
        return bool(diagnosis.fitting[b] and (anchored or diagnosis.fits))

    return [
        (a, b)
        for a, b in structure.edges()
        if b not in structure.parents[a]
        and not posterior.knowledge.fixed[[a, b], [b, a]].any()
        and ((any(a in loop and b in loop for loop in loops) and not lags(b)) or not trusted(a, b))
    ]


def _replacing(posterior: Posterior) -> Bools:
    held = posterior.structure.adjacency()
    replacing = np.zeros_like(held)
    for rival in posterior.rivals:
        if rival.margin < _CLOSE and (rival.move.direct or any(held[edge] for edge in rival.move.edges)):
            for edge in rival.move.edges:
                replacing[edge] |= not held[edge]
    return replacing
