"""The `sat` method: a network from weighted independence facts, with no model of the mechanisms.

The facts are read by sigma-separation, which holds for nonlinear loops. Each edge has a price, and a hidden
cause a higher one, so a pair is `confounded` only where no graph without it fits nearly as well.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit

from planner.errors import InputError
from planner.graphs.separation import CONFOUNDED, DIRECTED
from planner.learners.measured import measured_only
from planner.learners.proofs import CONFIDENT, status_of
from planner.learners.tested_facts import Gathered, gather_facts
from planner.progress import track
from planner.records.facts import marked, parse_claim
from planner.records.measurements import Measurements
from planner.records.network import Edge, Network, Status
from planner.records.panel import Panel
from planner.records.wording import count, listing
from planner.sat.annealing import LINKED
from planner.sat.effort import Effort
from planner.sat.facts import ANCESTOR, Claim, Space, edge_claims, flipped
from planner.sat.rivals import Rivals
from planner.stats.local_tests import MAX_GIVEN

MOST_VARIABLES = 40
_PRICES = (6.0, 19.0)
# Facts share their rows, so a margin overstates the log-odds by about this much.
_OVERCOUNT = 3.0
_UNLIKELY = 0.3
_RUNS = 4
_MOVES_PER_LINK = 300
_RIVAL_MOVES_PER_VARIABLE = 20


@measured_only
def learn_sat(measurements: Measurements, panel: Panel) -> Network:
    """The search is limited by work, so the same measurements give the same network."""
    names, size = measurements.variables, len(measurements.variables)
    if size > MOST_VARIABLES:
        raise InputError(
            f"Method 'sat' takes at most {MOST_VARIABLES} variables, not {size}. Use method 'joint'."
        )
    if size < 2 or not measurements.wells:
        return Network.from_edges(names, (), "sat", ["There is nothing to test yet."])
    gathered = gather_facts(measurements, panel)
    space = Space.of(size, sigma=True)
    for arcs, holds in ((panel.prior.required, True), (panel.prior.forbidden, False)):
        for arc in arcs:
            space = space.assuming(parse_claim(arc, names), holds)
    # A variable without a test could be made the mediator of anything.
    idle = (gathered.untested | gathered.untested[:, None]) & (space.known == 0)
    idle[ANCESTOR] = False
    rivals = _contest(gathered, replace(space, known=space.known - idle))
    notes = [
        f"From the reagents' shifts and {count(gathered.tests, 'independence test')} within wells (for bulk, "
        f"among replicates), given at most {MAX_GIVEN} variables and read by sigma-separation. "
        "The graph is the best found, not proven best."
    ]
    if not gathered.tests:
        notes.append("No test was possible: that takes several cells in a well, or replicate wells.")
    elif untested := marked(gathered.untested, names):
        notes.append(f"Left out, since no test was possible: {listing(untested)}.")
    return Network(names, tuple(_edges(rivals, gathered, space, names)), "sat", tuple(notes))


def _contest(gathered: Gathered, space: Space) -> Rivals:
    """The best graph, with every edge flipped once and a rival sought for each claim that it might make."""
    size, effort = gathered.facts.size, Effort()
    rivals = Rivals(gathered.facts, space, effort, _PRICES)
    rivals.search(_RUNS, _MOVES_PER_LINK * int(gathered.linked.sum() // 2), effort, gathered.linked)
    edges = edge_claims(size)
    claims = edges + [(LINKED, u, v) for kind, u, v in edges if kind == CONFOUNDED]
    best = None
    while best is not rivals.best:
        best = rivals.best
        for edge in edges:
            if not space.known[edge]:
                rivals.consider(flipped(best, edge))
        for claim in track(claims, "Seeking rivals"):
            if not rivals.decided(claim) and rivals.margin(claim) > _OVERCOUNT:
                rivals.rival(claim, _RIVAL_MOVES_PER_VARIABLE * size, effort)
    return rivals


def _edges(rivals: Rivals, gathered: Gathered, prior: Space, names: tuple[str, ...]) -> list[Edge]:
    def support(claim: Claim) -> float:
        return float(expit(rivals.margin(claim) / _OVERCOUNT))

    directed, pairs = [], []
    for kind, u, v in edge_claims(len(names)):
        confidence = support((kind, u, v))
        if kind == DIRECTED:
            ruled_out = prior.known[kind, u, v] < 0 or (
                gathered.negligible[u, v] and confidence < _UNLIKELY and not _unoriented(support, u, v)
            )
            status: Status = "present" if confidence >= CONFIDENT else "absent" if ruled_out else "unknown"
            edge = Edge(names[u], names[v], "directed", status, confidence)
            directed.append(_described(edge, rivals, gathered, u, v) if status == "present" else edge)
            continue
        if _unoriented(support, u, v):
            pairs.append(Edge(names[u], names[v], "unoriented", "present", support((LINKED, u, v))))
        if confidence >= 0.5:
            pairs.append(Edge(names[u], names[v], "confounded", status_of(confidence), confidence))
    return directed + pairs


def _unoriented(support: Callable[[Claim], float], u: int, v: int) -> bool:
    return support((LINKED, u, v)) >= CONFIDENT > max(support((DIRECTED, u, v)), support((DIRECTED, v, u)))


def _described(edge: Edge, rivals: Rivals, gathered: Gathered, u: int, v: int) -> Edge:
    """With its sign given the target's other parents, and whether a hidden cause would fit in its place."""
    facts, best = gathered.facts, rivals.best
    others = [parent for parent in np.flatnonzero(best[DIRECTED, :, v]) if parent != u]
    sign = int(gathered.uncut(np.array([[u, v, *others]])).sign[0]) or None
    swapped = flipped(best, (DIRECTED, u, v))
    swapped[CONFOUNDED, u, v] = swapped[CONFOUNDED, v, u] = True
    before, after = (facts.weight[facts.broken_by(graph, True)].sum() for graph in (best, swapped))
    doubtful = not rivals.space.known[DIRECTED, u, v] and after - before < _OVERCOUNT
    return replace(edge, sign=sign, could_be_confounded=bool(doubtful))
