"""Which experiments decided an edge's direction."""

from collections import Counter
from collections.abc import Collection

from planner.learners.joint.posterior import Posterior
from planner.learners.joint.score import Pair, Score
from planner.records.condition import CONTROL

_DECISIVE = 3.0


def orienting_reagents(
    score: Score, posterior: Posterior, edges: Collection[Pair]
) -> dict[Pair, tuple[str, ...]]:
    """The reagents on an edge's ends whose wells tell it from its reverse far better than controls would."""
    best, names, reagents = posterior.best, posterior.variables, posterior.panel.reagents
    wells = Counter(name for well in posterior.measurements.wells for name in well.condition)
    aimed = {
        (a, b): [name for name in sorted(wells) if {names[a], names[b]}.intersection(reagents[name].targets)]
        for a, b in sorted(edges)
        if a in best.structure.parents[b]
    }
    tested, rivals = [edge for edge, own in aimed.items() if own], []
    for a, b in tested:
        turned = [(a, b)] if b in best.structure.parents[a] else [(a, b), (b, a)]
        rivals.append(score.fit(best.structure.toggled(turned), best))
    if not tested:
        return {}
    tried = sorted({name for edge in tested for name in aimed[edge]})
    table = best.divergences(rivals, [CONTROL, *(frozenset([name]) for name in tried)])
    return {
        edge: tuple(
            name for name in aimed[edge] if wells[name] * (row[1 + tried.index(name)] - row[0]) > _DECISIVE
        )
        for edge, row in zip(tested, table, strict=True)
    }
