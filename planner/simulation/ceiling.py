"""The ceiling on what planning can gain: the adaptive strategy, told the true network.

It knows which reagents matter and which verdicts are wrong, but not the mechanisms, and its wells are read by
the same learner, which is told nothing.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from planner.design.adaptive import Adaptive
from planner.design.purchases import Stakes, suspected_stakes
from planner.design.questions import Questions, focus_weights
from planner.errors import InputError
from planner.graphs.descent import direct_descent
from planner.models.continuous.fit import ContinuousFit
from planner.models.continuous.scoring import Scored
from planner.oracles.truth import Truth
from planner.records.network import Network
from planner.records.panel import Panel
from planner.records.panel_sections import Arc
from planner.search.moves import Move, unordered
from planner.search.posterior import Posterior
from planner.search.rivals import Rival
from planner.search.score import Fit, Structure


@dataclass(frozen=True)
class Ceiling(Adaptive):
    """`run_trial` fills in the `truth`."""

    use_breakers: bool = False
    truth: Truth | None = None
    _shows_singles: ClassVar[bool] = False

    def _first_reagents(self, panel: Panel) -> list[str]:
        place, focus = {name: j for j, name in enumerate(panel.nodes)}, focus_weights(panel, panel.nodes)
        causes = {a for a, b in self._edges(panel.nodes) if focus[place[a], place[b]] == 1}
        usable = super()._first_reagents(panel)
        telling = [name for name in usable if causes.issuperset(panel.reagents[name].targets)]
        return telling if telling and not panel.design.one_of else usable

    def _stakes(self, panel: Panel, network: Network | None) -> Stakes:
        found = {(edge.source, edge.target) for edge in network.select()} if network else set()
        return suspected_stakes(panel, sorted(set(self._edges(panel.nodes)) - found), elsewhere=0.01)

    def _questions(self, network: Network, posterior: Posterior) -> Questions:
        """Each mistake is a toss-up; and the rivals that would make a new one keep their margins."""
        assert self.truth
        names, best = posterior.nodes, posterior.structure
        place = {name: j for j, name in enumerate(names)}
        edges = [(place[a], place[b]) for a, b in self._edges(names)]
        hidden = [unordered(place[a], place[b]) for a, b in self.truth.confounded if {a, b} <= place.keys()]
        true = Structure.empty(len(names)).toggled(edges, hidden)._replace(direct=best.direct)
        mistake = Move.between(true, best._replace(varying=frozenset()))
        margins = {rival.move: rival.margin for rival in posterior.rivals if _apart(rival.move, mistake)}
        for b in range(len(names)):
            if into := tuple(edge for edge in mistake.edges if edge[1] == b):
                turned = tuple(edge[::-1] for edge in into if edge[::-1] in mistake.edges)
                margins[Move(tuple(sorted({*into, *turned})))] = 0.0
        margins |= {Move((), (pair,)): 0.0 for pair in mistake.hidden}
        for a, b in edges:
            if network.edge(names[a], names[b]).status != "present":
                margins[Move(((a, b),))] = 0.0
                if (b, a) not in edges:
                    margins[Move(tuple(sorted([(a, b), (b, a)])))] = 0.0
        rivals = [Rival(move.applied(true), move, margin) for move, margin in margins.items()]
        told = replace(posterior, best=_fitted(posterior.best, true, rivals), rivals=rivals)
        return _EveryRival(Network.from_edges(names, network.select(), network.method, rest="absent"), told)

    def _edges(self, nodes: tuple[str, ...]) -> list[Arc]:
        if self.truth is None:
            raise InputError(
                "The ceiling is told the true network, so it runs only in a study or `run_trial`."
            )
        return sorted((a, b) for a, b in direct_descent(self.truth.graph, nodes).edges if a != b)


class _EveryRival(Questions):
    def _is_question(self, rival: Rival) -> bool:
        return rival.margin == 0 or super()._is_question(rival)


def _apart(move: Move, mistake: Move) -> bool:
    return not (move.direct or move.varying) and set(move.pairs).isdisjoint(mistake.pairs)


def _fitted(near: Fit, structure: Structure, rivals: list[Rival]) -> Fit:
    if not isinstance(near, ContinuousFit):
        return near.nearby(structure)
    held = near.links.of(structure)
    weighed = held.union(*(near.links.of(rival.structure) for rival in rivals))
    return ContinuousFit(Scored.first(near.point.model, held), np.array(sorted(weighed), dtype=int))
