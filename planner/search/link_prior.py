"""The prior over links: the edges of `Knowledge`, and where each compound may act directly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.records.panel import Panel
from planner.search.knowledge import FIRST_HIDDEN_SURCHARGE, Knowledge
from planner.search.links import Links

LATE = True
_RULED = 10.0
"""What the panel requires or forbids can still be overturned in the fit, so that a mistake stays local."""
_OFF_TARGET_SURCHARGE = 4.0
"""A response is put down to an edge from the reagent's target, unless that fits clearly worse."""
_OWN_READING = -2.0
"""Inhibitors often move their own target's reading, without any loop."""
_UNSTATED_TARGETS = 2.0
"""How many nodes a reagent without stated targets is expected to act on."""


@dataclass(frozen=True, eq=False)
class LinkPrior:
    """Each link's log odds, which are minus infinity if it cannot be."""

    links: Links
    log_odds: Floats
    far_fetched: Bools
    """Hidden causes and off-targets, which a search takes up only once edges have had their chance."""
    aims: Bools
    """[compound, node]: the stated targets of those that cut edges."""
    reach: Bools
    """The direct effects of a time course's ligands. They may be few or many, so their share is learned."""

    @classmethod
    def of(
        cls, knowledge: Knowledge, panel: Panel, nodes: Sequence[str], compounds: Sequence[str], blocks: int
    ) -> LinkPrior:
        size, measured = len(nodes), len(nodes) - len(panel.unmeasured)
        links = Links(size, len(compounds), blocks)
        slopes, hidden = links.tables(odds := np.full(links.count, -np.inf))
        slopes[:size] = np.where(knowledge.fixed, -_RULED, knowledge.log_odds)
        for edge in knowledge.start.edges():
            slopes[edge] = _RULED
        np.fill_diagonal(slopes, -np.inf)
        hidden[np.triu_indices(measured, 1)] = knowledge.hidden_log_odds
        aims = np.zeros((len(compounds), size), dtype=bool)
        for name, reagent in panel.reagents.items():
            row = slopes[size + (compound := compounds.index(reagent.compound or name))]
            row[:] = knowledge.sparse + (
                -_OFF_TARGET_SURCHARGE if reagent.targets else np.log(_UNSTATED_TARGETS)
            )
            row[[nodes.index(node) for node in panel.suspected_targets(name) if node in nodes]] = 0.0
            for target in (nodes.index(node) for node in reagent.targets if node in nodes):
                own = _OWN_READING if reagent.effect == "activity" and target < measured else -np.inf
                row[target] = _RULED if reagent.effect == "mechanism" else own
                aims[compound, target] = reagent.effect != "mechanism"
        reach = np.zeros(links.count, dtype=bool)
        if panel.stimulus_name in compounds:
            slopes[-1] = _reach_of_stimulus(knowledge, panel, nodes)
            links.tables(reach)[0][size:] = slopes[size:] == knowledge.sparse + np.log(_UNSTATED_TARGETS)
        far_fetched = odds < knowledge.sparse - 1
        links.tables(far_fetched)[0][:size] = False
        links.by_block(odds)[...] = np.minimum(slopes, knowledge.sparse) - np.log(max(blocks, 1))
        links.by_block(far_fetched)[...] = links.tables(far_fetched)[0] | LATE
        return cls(links, odds, far_fetched, aims, reach)

    def expected(self) -> list[int]:
        """The links that are at least as likely as not."""
        return list(map(int, np.flatnonzero(self.log_odds >= 0)))

    def log_prior(self, held: frozenset[int]) -> float:
        reached = self._reach_bonus(np.arange(self.reach[sorted(held)].sum())).sum()
        return float(self.log_odds[sorted(held)].sum() + reached) - FIRST_HIDDEN_SURCHARGE * self._hides(held)

    def odds_at(self, held: frozenset[int]) -> Floats:
        """For toggling one link."""
        odds = self.log_odds.copy()
        self.links.tables(odds)[1][...] -= FIRST_HIDDEN_SURCHARGE * (not self._hides(held))
        odds[self.reach] += self._reach_bonus(int(self.reach[sorted(held)].sum()))
        return odds

    def _reach_bonus(self, held: Ints | int) -> Floats:
        """For one more beside so many, by a beta prior on their share that weighs as much as one ligand."""
        size, possible = self.links.nodes, self.reach.sum()
        odds = (held + _UNSTATED_TARGETS) / (possible - held + size)
        return np.asarray(np.log(odds * size / _UNSTATED_TARGETS))

    def _hides(self, held: frozenset[int]) -> bool:
        return any(self.links.sources * self.links.nodes <= link < self.links.shared for link in held)


def _reach_of_stimulus(knowledge: Knowledge, panel: Panel, nodes: Sequence[str]) -> Floats:
    """The log odds that it acts on each node."""
    stimuli = panel.assay.stimulus if panel.assay else {}
    stated = [node for stimulus in stimuli.values() for node in stimulus.targets]
    known = stated and all(stimulus.targets for stimulus in stimuli.values())
    odds = np.full(
        len(nodes), knowledge.sparse + (-_OFF_TARGET_SURCHARGE if known else np.log(_UNSTATED_TARGETS))
    )
    suspected = [
        node for source, node in panel.prior.network if source in stimuli and source not in panel.nodes
    ]
    odds[np.isin(nodes, suspected)], odds[np.isin(nodes, stated)] = 0.0, _RULED
    return odds
