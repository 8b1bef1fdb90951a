"""The joint method for discrete readings: hill climbing, in turns with estimating the nuisances."""

from dataclasses import replace

import numpy as np

from planner.models.discrete.score import DiscreteScore
from planner.progress import track
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.search.climbing import Candidate, Search, first_structure
from planner.search.knowledge import CONTRADICTION, Knowledge
from planner.search.moves import Move
from planner.search.posterior import Posterior
from planner.search.rivals import find_rivals

_MOST_REFINEMENTS = 3
_WORTH_SETTLING = 2.0


def discrete_posterior(measurements: Measurements, panel: Panel) -> tuple[Posterior, list[str]]:
    """The best structure with its rivals, and notes on how the data were read."""
    knowledge = Knowledge.of(measurements.variables, panel.prior)
    search, best = first_structure(DiscreteScore(measurements, panel), knowledge)
    # The first score is cheap, and with all cells a local optimum gets patched with false edges.
    search, best = _settled(*_overruling(search, search.escape(search.climb(best))))
    escaped = search.unhide(search.escape(search.climb(best)))
    if escaped.value > best.value + _WORTH_SETTLING:
        search, best = _settled(search, escaped)
        escaped = search.escape(best, Move.between(escaped.fit.structure, best.fit.structure).variables)
    best, rivals = find_rivals(search, escaped)
    posterior = Posterior(measurements, panel, knowledge, best.fit, rivals, *search.toggle_gains(best))
    return posterior, search.score.notes(best.fit)


def _settled(search: Search, best: Candidate) -> tuple[Search, Candidate]:
    """Alternate between the nuisances and the structure."""
    for _ in track(range(_MOST_REFINEMENTS), "Estimating how reagents act"):
        if (score := search.score.refined(best.fit)) is None:
            break
        before, summits = best.fit.structure, search.summits
        search = Search(score, search.knowledge)
        search.summits = summits
        best = search.climb(search.fit(before), thorough=False)
    return search, best


def _overruling(search: Search, best: Candidate) -> tuple[Search, Candidate]:
    """Lift each rule of the panel that the data clearly overturn, so that it distorts nothing else."""
    knowledge, structure = search.knowledge, best.fit.structure
    itself = np.eye(len(knowledge.fixed), dtype=bool)
    if not (around := set(np.argwhere(knowledge.fixed & ~itself).ravel().tolist())):
        return search, best
    free, fixed = Search(search.score, replace(knowledge, fixed=itself)), knowledge.fixed.copy()
    preferred = free.escape(free.climb(best, around), around).fit.structure
    for region in Move.between(structure, preferred).regions():
        trial = free.fit(region.applied(best.fit.structure), best)
        if any(knowledge.fixed[edge] for edge in region.edges) and trial.value > best.value + CONTRADICTION:
            best = trial
            for edge in region.edges:
                fixed[edge] = False
    return Search(search.score, replace(knowledge, fixed=fixed)), best
