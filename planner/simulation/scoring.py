"""How far a learned network is from the truth.

Errors are counted by pair of variables: 1 where the pair's present edges are wrong or missing, and 1 for
each wrong or missed hidden cause. An honest hedge costs a half: a true edge left unoriented, or a hidden
cause given as an edge that `could_be_confounded`. Only measured variables are scored.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from planner.oracles.truth import Truth
from planner.records.network import Network
from planner.simulation.projection import Claims, Facts


@dataclass(frozen=True)
class Score:
    """`denied` is the share of true edges called absent, and `ruled_out` that of the non-edges.

    `correct`, `inverted` and `added` split the present directed edges as Itani et al. (2010) do.
    """

    errors: float
    true_edges: int
    claims: int
    false_claims: int
    denied: float
    ruled_out: float
    correct: int
    inverted: int
    added: int

    @property
    def false_share(self) -> float:
        """Over several campaigns, divide the sums of the counts instead."""
        return self.false_claims / max(1, self.claims)


def score(network: Network, truth: Truth) -> Score:
    facts = Facts.of(truth.without_readings(name for name in network.unmeasured if name in truth.graph))
    claims = Claims.of(network)
    real, hidden, claimed = facts.edges, facts.hidden, claims.present
    only_shared = facts.shared - set(map(frozenset, real))
    unoriented = claims.unoriented | (claims.implied - only_shared)
    missed, invented = hidden - claims.confounded, claims.confounded - hidden - facts.shared
    hedges = {arc for arc in claims.doubted if frozenset(arc) in missed or frozenset(arc) in only_shared}
    firm = claimed - hedges

    errors = len(hedges) / 2 + len(missed - set(map(frozenset, hedges))) + len(invented)
    errors += len(set(map(frozenset, firm ^ real)) - unoriented)
    false_claims = len(firm - real) + len(invented)
    for a, b in unoriented:
        ways = {(a, b), (b, a)}
        errors += 0.5 if len(ways & real) == 1 and ways.isdisjoint(firm) else 1
        false_claims += ways.isdisjoint(real)

    inverted = sum((b, a) in real for a, b in claimed - real)
    non_edges = facts.variables * (facts.variables - 1) - len(real)
    place = {name: k for k, name in enumerate(network.variables)}
    denied = sum(claims.absent.item(place[a], place[b]) for a, b in real if a in place and b in place)
    return Score(
        errors=errors,
        true_edges=len(real) + len(hidden),
        claims=len(claimed) + len(unoriented) + len(claims.confounded),
        false_claims=false_claims,
        denied=denied / max(1, len(real)),
        ruled_out=(int(claims.absent.sum()) - denied) / max(1, non_edges),
        correct=len(claimed & real),
        inverted=inverted,
        added=len(claimed - real) - inverted,
    )


def mean_interval(errors: Iterable[float]) -> tuple[float, float, float]:
    """The mean over campaigns and its 95% Student interval, which is NaN with fewer than two."""
    values = np.fromiter(errors, float)
    if len(values) < 2:
        return next(iter(values), np.nan), np.nan, np.nan
    margin = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return values.mean(), max(0.0, values.mean() - margin), values.mean() + margin
