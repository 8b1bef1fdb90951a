"""The default method: search, re-estimate the nuisances, search again, then weigh the rivals."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from planner.errors import InputError
from planner.learners.joint.canonical import canonical
from planner.progress import track
from planner.records.measurements import Measurements
from planner.records.network import Edge, Network
from planner.records.panel import Panel
from planner.search.climbing import Candidate, Search, first_structure
from planner.search.knowledge import Knowledge
from planner.search.moves import Move
from planner.search.posterior import Posterior
from planner.search.rivals import find_rivals
from planner.search.score import Score
from planner.search.stored import StoredPosterior
from planner.search.verdicts import verdicts

MOST_VARIABLES = 200
_MOST_REFINEMENTS = 3
_WORTH_SETTLING = 2.0
_CONTRADICTION = 3.0


def learn_joint(measurements: Measurements, panel: Panel) -> Network:
    """One network from all conditions, whatever design produced them."""
    if len(measurements.variables) > MOST_VARIABLES:
        raise InputError(
            f"The panel has {len(measurements.variables)} variables, and method 'joint' takes at most "
            f"{MOST_VARIABLES}. List only the variables that matter under `variables`."
        )
    usable, notes = canonical(measurements)
    known = [Edge(a, b, "directed", "present", 1.0) for a, b in panel.prior.required]
    known += [Edge(a, b, "directed", "absent", 0.0) for a, b in panel.prior.forbidden]
    if len(usable.variables) < 2:
        return Network.from_edges(measurements.variables, known, "joint", notes)

    knowledge = Knowledge.of(usable.variables, panel.prior)
    search, best = first_structure(_score(usable, panel), knowledge)
    if usable.states is not None:
        # The first discrete score is cheap, and with all cells a local optimum gets patched with false edges.
        best = search.escape(search.climb(best))
    search, best = _settled(search, best)
    escaped = search.unhide(search.escape(search.climb(best)))
    if escaped.value > best.value + _WORTH_SETTLING:
        search, best = _settled(search, escaped)
        escaped = search.escape(best, Move.between(escaped.fit.structure, best.fit.structure).variables)
    best, rivals = find_rivals(search, escaped)

    posterior = Posterior(usable, panel, knowledge, best.fit, rivals, *search.toggle_gains(best))
    edges = [_in_panel_order(edge, panel) for edge in verdicts(posterior)]
    notes += search.score.notes(best.fit) + _contradictions(search, best, usable.variables)
    return replace(Network.from_edges(measurements.variables, known + edges, "joint", notes), model=posterior)


def restore_joint(measurements: Measurements, panel: Panel, stored: StoredPosterior) -> Posterior:
    """The posterior that `learn_joint` reached on these measurements, without its search."""
    from planner.models.discrete.fit import DiscreteFit

    return Posterior.restored(canonical(measurements)[0], panel, stored, DiscreteFit.restored)


def _score(measurements: Measurements, panel: Panel) -> Score:
    if measurements.states is None:
        from planner.learners.joint.continuous.score import ContinuousScore

        return ContinuousScore.of(measurements, panel)
    from planner.models.discrete.score import DiscreteScore

    return DiscreteScore(measurements, panel)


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


def _contradictions(search: Search, best: Candidate, names: tuple[str, ...]) -> list[str]:
    """A note on each required or forbidden edge that a search without those rules clearly overturns."""
    knowledge, structure = search.knowledge, best.fit.structure
    if not (ruled := np.argwhere(knowledge.fixed & ~np.eye(len(names), dtype=bool))).size:
        return []
    free, around = (
        Search(search.score, replace(knowledge, fixed=np.eye(len(names), dtype=bool))),
        set(ruled.ravel().tolist()),
    )
    preferred, notes = free.escape(free.climb(best, around), around).fit.structure, []
    for region in Move.between(structure, preferred).regions():
        overturned = [edge for edge in region.edges if knowledge.fixed[edge]]
        if overturned and free.fit(region.applied(structure), best).value > best.value + _CONTRADICTION:
            for a, b in overturned:
                rule = f"{'requires' if a in structure.parents[b] else 'forbids'} {names[a]} -> {names[b]}"
                notes.append(f"The panel {rule}. That was obeyed, but the data contradict it.")
    return sorted(notes)


def _in_panel_order(edge: Edge, panel: Panel) -> Edge:
    if edge.kind == "directed" or panel.variables.index(edge.source) < panel.variables.index(edge.target):
        return edge
    return replace(edge, source=edge.target, target=edge.source)
