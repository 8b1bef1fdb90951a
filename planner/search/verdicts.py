"""From the best structure and its rivals to a verdict on every edge.

Each way of linking a pair is weighted by the best structure that links it so. Claims are then made in order
of confidence, for as long as the expected share of false ones stays within bounds.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from planner.arrays import Floats
from planner.records.network import Edge, Status
from planner.search.knowledge import next_hidden_surcharge
from planner.search.lineage import ancestors, loops_among, mask_of
from planner.search.posterior import Posterior
from planner.search.rivals import Link
from planner.search.score import Pair

_LEAST_CONFIDENCE = 0.7
_LEAST_DIRECTION = 0.8
_UNTESTED_DIRECTION = 0.75
_FALSE_SHARE = 0.04
_MOST_CONFIDENCE_IF_ABSENT = 0.2
_AS_GOOD = 2.0
_Z_90 = 1.645


@dataclass(frozen=True)
class Support:
    """The posterior probability of each edge [source, target], of any edge in a pair, and of a hidden cause.

    A hidden cause that only stands in for an edge of the best structure counts for that edge, which is then
    in `could_be_confounded` if the data alone do not prefer it.
    """

    edge: Floats
    linked: Floats
    hidden: Floats
    could_be_confounded: frozenset[Pair]


def _weigh_support(posterior: Posterior) -> Support:
    best, size = posterior.best.structure, len(posterior.variables)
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
    for a, b in _untested_loop_edges(posterior):
        pair = min(a, b), max(a, b)
        edge[a, b] = min(edge[a, b], _UNTESTED_DIRECTION * linked[pair])
        edge[b, a] = max(edge[b, a], linked[pair] - edge[a, b])
    return Support(np.minimum(edge, 1), np.minimum(linked, 1), np.minimum(hidden, 1), frozenset(doubted))


def _untested_loop_edges(posterior: Posterior) -> list[Pair]:
    """The one-way edges of the loops that no experiment has cut, for continuous readouts.

    Such a loop fits as well turned round, with its inputs moved along (Lacerda and others, UAI 2008). Those
    rivals lie too many steps away for the search to find, so the doubt is added here.
    """
    if posterior.measurements.states is not None:
        return []
    cut = posterior.panel.targets(posterior.reagents_tried, "activity", "abundance")
    structure = posterior.best.structure
    reach = ancestors(
        structure.parents, mask_of(j for j, name in enumerate(posterior.variables) if name in cut)
    )
    return [
        (a, b)
        for loop in loops_among(reach)
        for a, b in structure.edges()
        if a in loop
        and b in loop
        and b not in structure.parents[a]
        and not posterior.knowledge.fixed[[a, b], [b, a]].any()
    ]


def verdicts(posterior: Posterior) -> list[Edge]:
    """A directed row for every ordered pair, then the unoriented and the confounded pairs."""
    names, size = posterior.variables, len(posterior.variables)
    support = _weigh_support(posterior)
    directed, unoriented, confounded = _claims(support)
    effects, floor = posterior.effects, posterior.panel.effect_floor
    reach = np.abs(effects.size) + _Z_90 * effects.error
    barred = posterior.knowledge.fixed & (support.edge < 0.5)
    fitted = set(posterior.best.structure.edges())

    def row(a: int, b: int) -> Edge:
        confidence, pair = support.edge.item(a, b), (min(a, b), max(a, b))
        small = reach[a, b] < floor and confidence < _MOST_CONFIDENCE_IF_ABSENT and pair not in unoriented
        status: Status = "present" if (a, b) in directed else "absent" if small or barred[a, b] else "unknown"
        effect, spread = effects.size.item(a, b), _Z_90 * effects.error.item(a, b)
        known = math.isfinite(effect + spread)
        return Edge(
            names[a],
            names[b],
            "directed",
            status,
            _rounded(confidence),
            sign=(int(effects.sign[a, b]) or None) if (a, b) in fitted or status == "present" else None,
            size=round(effect, 4) if known else None,
            low=round(effect - spread, 4) if known else None,
            high=round(effect + spread, 4) if known else None,
            could_be_confounded=status == "present" and pair in support.could_be_confounded,
            oriented_by=posterior.reagents_orienting(a, b) if status == "present" else (),
        )

    rows = [row(a, b) for a in range(size) for b in range(size) if a != b]
    for a, b in sorted(unoriented):
        sign = int(effects.sign[(a, b) if (a, b) in fitted else (b, a)]) or None
        doubted = (a, b) in support.could_be_confounded
        confidence = _rounded(support.linked[a, b])
        rows.append(
            Edge(names[a], names[b], "unoriented", "present", confidence, sign, could_be_confounded=doubted)
        )
    for a, b in np.argwhere(support.hidden > _MOST_CONFIDENCE_IF_ABSENT).tolist():
        status: Status = "present" if (a, b) in confounded else "unknown"
        rows.append(Edge(names[a], names[b], "confounded", status, _rounded(support.hidden[a, b])))
    return rows


def _claims(support: Support) -> tuple[set[Pair], set[Pair], set[Pair]]:
    """The directed, unoriented and confounded pairs to call present."""
    directed, unoriented, confounded = set[Pair](), set[Pair](), set[Pair]()
    offers = [
        (support.hidden[a, b], (a, b), confounded) for a, b in np.argwhere(support.hidden > 0.5).tolist()
    ]
    for a, b in np.argwhere(support.linked > 0.5).tolist():
        oriented = [e for e in ((a, b), (b, a)) if support.edge[e] >= _LEAST_DIRECTION * support.linked[a, b]]
        offers += [(support.edge[edge], edge, directed) for edge in oriented]
        if not oriented:
            offers.append((support.linked[a, b], (a, b), unoriented))
    expected_false, made = 0.0, 0
    for confidence, pair, kind in sorted(offers, key=lambda offer: -offer[0]):
        link = min(pair), max(pair)
        choices = [(confidence, pair, kind)]
        if kind is directed and pair[::-1] not in directed and link not in unoriented:
            choices.append((support.linked[link], link, unoriented))
        for chance, claim, claims in choices:
            if chance >= _LEAST_CONFIDENCE and expected_false + 1 - chance <= _FALSE_SHARE * (made + 1):
                claims.add(claim)
                expected_false, made = expected_false + 1 - chance, made + 1
                break
    return directed, unoriented - {(min(edge), max(edge)) for edge in directed}, confounded


def _rounded(confidence: float) -> float:
    """Enough digits to rank both the nearly certain and the nearly impossible."""
    return float(f"{confidence:.9g}")
