"""From the support for each link to a verdict on every edge.

Claims are made in order of confidence, for as long as the expected share of false ones stays within bounds.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from planner.arrays import Bools, Floats
from planner.records.network import Edge, Network, Status
from planner.records.pair_table import Z_90
from planner.records.panel import Panel
from planner.records.times import time_name
from planner.records.wording import listing
from planner.search.posterior import Posterior
from planner.search.routes import unexplained_responses
from planner.search.score import Pair
from planner.search.support import Support, through_unmeasured, weigh_support

LEAST_CONFIDENCE = 0.7
_LEAST_DIRECTION = 0.8
FALSE_SHARE = 0.025
MOST_CONFIDENCE_IF_ABSENT = 0.2
_PAIRS_NAMED = 12


def ruled_edges(panel: Panel) -> list[Edge]:
    """What the panel requires and forbids."""
    required = [Edge(a, b, "directed", "present", 1.0) for a, b in panel.prior.required]
    return required + [Edge(a, b, "directed", "absent", 0.0) for a, b in panel.prior.forbidden]


def verdicts(posterior: Posterior) -> list[Edge]:
    """A directed row for every ordered pair, then the unoriented and the confounded pairs."""
    names, size = posterior.nodes, len(posterior.nodes)
    support, ruled = _obeying(weigh_support(posterior), posterior), posterior.knowledge.fixed
    support, (directed, unoriented, confounded) = _claims_with_paths(support, ruled)
    effects, fitted = posterior.effects, posterior.structure.adjacency()
    denied = _ruled_out(posterior, support) | (ruled & (support.edge < 0.5))

    def row(a: int, b: int) -> Edge:
        pair = min(a, b), max(a, b)
        status: Status = (
            "present"
            if (a, b) in directed
            else "absent"
            if denied[a, b] and pair not in unoriented
            else "unknown"
        )
        edge = Edge(
            names[a],
            names[b],
            "directed",
            status,
            _rounded(support.edge.item(a, b)),
            sign=(int(effects.sign[a, b]) or None) if fitted[a, b] else None,
            could_be_confounded=status == "present" and pair in support.could_be_confounded,
            oriented_by=posterior.reagents_orienting(a, b) if status == "present" else (),
        )
        # A claim that is not in the best structure as an edge is a path, whose size is not this one.
        is_path = status == "present" and not fitted[a, b]
        return edge if is_path else edge.sized(effects.size.item(a, b), effects.error.item(a, b))

    rows = [row(a, b) for a in range(size) for b in range(size) if a != b]
    for a, b in sorted(unoriented):
        sign = int(effects.sign[(a, b) if fitted[a, b] else (b, a)]) or None
        doubted = (a, b) in support.could_be_confounded
        confidence = _rounded(support.linked[a, b])
        rows.append(
            Edge(names[a], names[b], "unoriented", "present", confidence, sign, could_be_confounded=doubted)
        )
    for a, b in np.argwhere(support.hidden > MOST_CONFIDENCE_IF_ABSENT).tolist():
        status: Status = "present" if (a, b) in confounded else "unknown"
        rows.append(Edge(names[a], names[b], "confounded", status, _rounded(support.hidden[a, b])))
    return rows


def contradictions(posterior: Posterior) -> list[str]:
    """A note on each required or forbidden edge that the data overturn."""
    knowledge, names = posterior.knowledge, posterior.nodes
    required, fitted = knowledge.start.adjacency(), posterior.structure.adjacency()
    overturned = knowledge.fixed & (required != (fitted & ~_slight(posterior)))
    return notes_on_overturned(overturned, required, names)


def notes_on_overturned(overturned: Bools, required: Bools, names: Sequence[str]) -> list[str]:
    return sorted(
        f"The panel {'requires' if required[a, b] else 'forbids'} {names[a]} -> {names[b]}. "
        "That was obeyed, but the data contradict it."
        for a, b in np.argwhere(overturned)
    )


def too_fast_to_order(posterior: Posterior, network: Network) -> list[str]:
    """A note on the unoriented pairs of a time course in which neither node was seen to lag."""
    if not posterior.diagnosis or (lagging := posterior.diagnosis.lagging) is None:
        return []
    slow = set(compress(posterior.nodes, lagging))
    pairs = [
        f"{e.source} - {e.target}"
        for e in network.select("unoriented")
        if slow.isdisjoint((e.source, e.target))
    ]
    first = time_name(min(filter(None, posterior.measurements.times)))
    return [
        f"The times are too coarse to order {listing(pairs, _PAIRS_NAMED)}: no delay shows between them. "
        f"Read wells earlier than at {first}, or add a reagent for one of each pair."
    ] * bool(pairs)


def _obeying(support: Support, posterior: Posterior) -> Support:
    """The fit may have overruled the panel, so that a mistake stays local; the verdicts do not."""
    ruled = posterior.knowledge.fixed
    edge = np.where(ruled, posterior.knowledge.start.adjacency(), support.edge)
    return replace(
        support,
        edge=edge,
        linked=np.where(ruled | ruled.T, np.triu(np.maximum(edge, edge.T)), support.linked),
    )


def _slight(posterior: Posterior) -> Bools:
    """Under `min_effect`. Unless the model has shown that it fits, even over the source's whole range."""
    size, error, _ = posterior.effects
    diagnosis = posterior.diagnosis
    ranges = diagnosis.ranges[:, None] if diagnosis and not (diagnosis.tested and diagnosis.fits) else 1.0
    return np.asarray((np.abs(size) + Z_90 * error) * ranges < posterior.panel.effect_floor)


def _ruled_out(posterior: Posterior, support: Support) -> Bools:
    """The edges that are slight where the model fits, and that no rival or response calls for."""
    out = _slight(posterior) & (support.edge < MOST_CONFIDENCE_IF_ABSENT)
    if diagnosis := posterior.diagnosis:
        out &= diagnosis.fitting & diagnosis.fitting[:, None] & ~support.replacing
        if not diagnosis.fits:
            out &= np.isin(np.arange(len(out)), posterior.cut_nodes)[:, None]
    for edge in (*unexplained_responses(posterior), *(diagnosis.bypassed if diagnosis else ())):
        out[edge] = False
    return out


Claims = tuple[set[Pair], set[Pair], set[Pair]]


def _claims_with_paths(support: Support, ruled: Bools) -> tuple[Support, Claims]:
    """A path whose unmeasured steps cannot be claimed is given as an edge between its measured ends."""
    claims, measured = _claims(support), len(support.path)
    if measured == len(support.edge):
        return support, claims
    claimed, edge = np.zeros_like(support.edge), support.edge.copy()
    for pair in claims[0]:
        claimed[pair] = 1
    unclaimed = (through_unmeasured(claimed, measured) == 0) & ~ruled[:measured, :measured]
    edge[:measured, :measured][unclaimed] = support.path[unclaimed]
    support = replace(
        support, edge=edge, linked=np.maximum(support.linked, np.triu(np.maximum(edge, edge.T)))
    )
    return support, _claims(support)


def _claims(support: Support) -> Claims:
    return claims_from(support.edge, support.linked, support.hidden)


def claims_from(edge: Floats, linked: Floats, hidden: Floats) -> Claims:
    """The directed, unoriented and confounded pairs to call present, given chances as `Support` has them."""
    directed, unoriented, confounded = set[Pair](), set[Pair](), set[Pair]()
    offers = [(hidden[a, b], (a, b), confounded) for a, b in np.argwhere(hidden > 0.5).tolist()]
    for a, b in np.argwhere(linked > 0.5).tolist():
        oriented = [e for e in ((a, b), (b, a)) if edge[e] >= _LEAST_DIRECTION * linked[a, b]]
        offers += [(edge[arc], arc, directed) for arc in oriented]
        if not oriented:
            offers.append((linked[a, b], (a, b), unoriented))
    expected_false, made = 0.0, 0
    for confidence, pair, kind in sorted(offers, key=lambda offer: -offer[0]):
        link = min(pair), max(pair)
        choices = [(confidence, pair, kind)]
        if kind is directed and pair[::-1] not in directed and link not in unoriented:
            choices.append((linked[link], link, unoriented))
        for chance, claim, claims in choices:
            if chance >= LEAST_CONFIDENCE and expected_false + 1 - chance <= FALSE_SHARE * (made + 2):
                claims.add(claim)
                expected_false, made = expected_false + 1 - chance, made + 1
                break
    return directed, unoriented - {(min(arc), max(arc)) for arc in directed}, confounded


def _rounded(confidence: float) -> float:
    """Enough digits to rank both the nearly certain and the nearly impossible."""
    return float(f"{confidence:.9g}")
