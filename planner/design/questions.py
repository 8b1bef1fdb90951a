"""What is still open about a network.

Three kinds of question are open: whether a rival structure is the true one, whether an edge that the best
structure lacks is there after all, and what else a compound does.
Each has a stake, the errors to expect from it now. Wells bring
information, the expected log-likelihood ratio, and the stake decays exponentially with it: quickly for a
toss-up, slowly where the data already lean one way.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Literal

import numpy as np
from scipy.special import expit, logit, ndtr

from planner.arrays import Bools, Floats
from planner.records.network import Network
from planner.records.panel import Panel
from planner.search.knowledge import next_hidden_surcharge
from planner.search.moves import Move, unordered
from planner.search.posterior import Posterior
from planner.search.rivals import Link, Rival
from planner.search.score import Doubts, Pair

_RIVALS_PER_VARIABLE, _MOST_RIVALS = 3, 240
_WIDEST_MARGIN = 9.0
_CAUTION = 1.4
"""Margins come from fitted parameters and a finite search, so plans trust them less than verdicts do."""
_HEDGE_STAKE = 0.3
_BARELY_SHORT = 0.1
_EDGES_PER_NODE = 1.2
_DWINDLING = 1.7
"""A node's edges that n wells of its reagent have not shown fall as this power of n + 1: some are weak."""
_FEW_WELLS = 3
_RULING_OUT_STAKE = 0.01
_OUT_OF_FOCUS = 0.002
_BESIDE_FOCUS = 0.2
"""An edge is told from its rivals only once the other links of its ends are known."""
_TYPICAL_EFFECT = 1.5
_SIGN_OF_A_LINK = 1.645


@dataclass(frozen=True)
class Question:
    """`source` and `target` name the pair most at stake. `instead` may be the true parent."""

    source: str
    target: str
    kind: Literal["edge", "direction", "hidden", "blocks"] = "edge"
    instead: str | None = None

    @property
    def causes(self) -> list[str]:
        """The nodes that may be the cause."""
        either = self.kind in ("direction", "hidden")
        return list(filter(None, [self.source, self.instead, self.target if either else None]))

    @property
    def text(self) -> str:
        a, b = self.source, self.target
        return {
            "edge": f"whether {a} or {self.instead} acts on {b}"
            if self.instead
            else f"whether {a} acts on {b}",
            "direction": f"whether {a} acts on {b} or {b} on {a}",
            "hidden": f"whether {a} and {b} share a hidden cause",
            "blocks": f"whether {a} acts alike on {b} in all blocks",
        }[self.kind]


class Questions:
    """Rivals come first, then missing edges, then the `compounds`. One nat takes `decay` off a stake's log.

    A question is `signed` if the data show some sign of its link. Those are `real`, and so is what a compound
    does while it has had few wells.
    """

    def __init__(self, network: Network, posterior: Posterior) -> None:
        self.posterior, names = posterior, posterior.nodes
        self._focus = focus_weights(posterior.panel, names)
        rivals = list(filter(self._is_question, posterior.rivals))
        weighed = list(zip(self._stakes(rivals, network), rivals, strict=True))
        weighed.sort(key=lambda item: -item[0])
        most = min(_RIVALS_PER_VARIABLE * len(names), _MOST_RIVALS)
        weighed = [item for item in weighed[:most] if item[0] > 0]
        self.rivals = [rival for _, rival in weighed]

        edges = [[network.edge(a, b) if a != b else None for b in names] for a in names]
        confidence = np.array([[edge.confidence if edge else 0.0 for edge in row] for row in edges])
        lacking = np.array([[edge is not None and edge.status == "unknown" for edge in row] for row in edges])
        for a, b in posterior.best.structure.edges():
            lacking[a, b] = lacking[b, a] = False
        floor, (size, error, _) = posterior.panel.effect_floor, posterior.effects
        size, error, odds = np.abs(size), np.maximum(error, 1e-6), logit(confidence.clip(1e-9, 0.5))
        # A verdict may be held back by a rule, which does not make the edge unlikely.
        odds = np.maximum(odds, np.minimum(posterior.edge_gains, 0))
        unseen = self._focus * (expit(odds) * ndtr((size - floor) / error) + _RULING_OUT_STAKE / len(names))
        pairs = np.argwhere(lacking & np.isfinite(size + error))
        sources, targets = pairs[np.argsort(-unseen[*pairs.T], kind="stable")].T
        missing = sources, targets

        squares = np.maximum(size**2 + error**2, (_TYPICAL_EFFECT * floor) ** 2)[missing]
        margins = np.array([rival.margin for rival in self.rivals])
        self.doubts = Doubts([rival.structure for rival in self.rivals], margins, *missing, squares)
        self.compounds, unexplored, wells = self._unexplored(lacking)
        self.stakes: Floats = np.concatenate([[stake for stake, _ in weighed], unseen[missing], unexplored])
        leanings = [abs(self._margin(rival)) for rival in self.rivals], np.minimum(-odds[missing], 6.0)
        self.decay: Floats = np.concatenate(
            [1 / (2.2 + 0.8 * np.concatenate(leanings)), _DWINDLING / (wells + 2)]
        )
        signs = np.ones(len(self.rivals), dtype=bool), (size > _SIGN_OF_A_LINK * error)[missing]
        self.signed: Bools = np.concatenate([*signs, np.zeros(len(wells), dtype=bool)])
        self.real: Bools = np.concatenate([*signs, wells < _FEW_WELLS])

    @cached_property
    def close_below(self) -> dict[str, set[str]]:
        """The nodes one or two edges downstream of each, in the best structure."""
        names, edges = self.posterior.nodes, self.posterior.structure.adjacency().astype(float)
        below = (set(compress(names, row)) for row in edges + edges @ edges)
        return defaultdict(set, zip(names, below, strict=True))

    def describe(self, number: int) -> Question:
        names, best = self.posterior.nodes, self.posterior.best.structure
        if (place := number - len(self.rivals)) >= 0:
            return Question(names[self.doubts.sources[place]], names[self.doubts.targets[place]])
        rival = self.rivals[number]
        if not rival.move.pairs:
            a, b = self._differing(rival)[0]
            return Question(names[a], names[b], "blocks")
        pair = max(rival.move.pairs, key=lambda pair: (self._focus[pair], any(Link.of(best, pair))))
        ours, theirs = Link.of(best, pair), Link.of(rival.structure, pair)
        a, b = pair if ours.forward != theirs.forward else pair[::-1]
        if ours.hidden != theirs.hidden:
            return Question(names[a], names[b], "hidden")
        if ours.forward != theirs.forward and ours.backward != theirs.backward:
            return Question(names[a], names[b], "direction")
        having, lacking = (best, rival.structure)[:: 1 if a in best.parents[b] else -1]
        instead = [names[parent] for parent in lacking.parents[b] if parent not in having.parents[b]]
        return Question(names[a], names[b], "edge", next(iter(instead), None))

    def _is_question(self, rival: Rival) -> bool:
        """An added edge is fitted to noise, so it counts as a missing edge unless it closes a 2-cycle."""
        move, parents = rival.move, self.posterior.best.structure.parents
        if len(move.edges) == 1 and not move.hidden:
            ((a, b),) = move.edges
            if a not in parents[b] and b not in parents[a]:
                return False
        return self._margin(rival) < _WIDEST_MARGIN

    def _differing(self, rival: Rival) -> list[Pair]:
        """The edges that differ between blocks in only one of the rival and the best structure."""
        pairs = rival.structure.differing() ^ self.posterior.structure.differing()
        return sorted(pair for pair in pairs if pair[0] < len(self.posterior.nodes))

    def _is_hedge(self, move: Move) -> bool:
        one_for_one = len(move.edges) == len(move.hidden) == len(move.pairs) == 1
        return one_for_one and not self.posterior.best.structure.hidden.issuperset(move.hidden)

    def _margin(self, rival: Rival) -> float:
        surcharge = next_hidden_surcharge(self.posterior.best.structure)
        return rival.margin - surcharge * self._is_hedge(rival.move)

    def _stakes(self, rivals: list[Rival], network: Network) -> list[float]:
        """The rivals that differ in a pair share its one error, which is certain while it is unclaimed."""
        names, held = self.posterior.nodes, self.posterior.best.structure.edges()
        unclaimed = {unordered(a, b) for a, b in held if network.edge(names[a], names[b]).status != "present"}
        weights = [math.exp(-abs(self._margin(rival)) / _CAUTION) for rival in rivals]
        pairs = [
            sorted({*rival.move.pairs, *(unordered(*pair) for pair in self._differing(rival))})
            for rival in rivals
        ]
        against = defaultdict[Pair, float](float)
        for weight, own in zip(weights, pairs, strict=True):
            for pair in own:
                against[pair] += weight
        return [
            weight
            * (_HEDGE_STAKE if self._is_hedge(rival.move) else 1.0)
            * sum(
                self._focus[pair] / (against[pair] + (_BARELY_SHORT if pair in unclaimed else 1))
                for pair in own
            )
            for rival, weight, own in zip(rivals, weights, pairs, strict=True)
        ]

    def _unexplored(self, lacking: Bools) -> tuple[list[str], Floats, Floats]:
        """The compounds; the edges that each has yet to show, whatever the fit believes; and its wells."""
        panel, measured = self.posterior.panel, self.posterior.measurements.wells
        open_shares = dict(zip(self.posterior.nodes, (lacking * self._focus).mean(axis=1), strict=True))
        typical = float(np.mean(list(open_shares.values())))
        shares = {
            reagent.compound or name: max((open_shares.get(t, 0.0) for t in reagent.targets), default=typical)
            for name, reagent in sorted(panel.reagents.items())
        }
        uses = Counter(panel.reagents[name].compound or name for well in measured for name in well.condition)
        wells = np.array([uses[compound] for compound in shares], dtype=float)
        return list(shares), _EDGES_PER_NODE * np.array([*shares.values()]) / (wells + 1) ** _DWINDLING, wells


def focus_weights(panel: Panel, nodes: Sequence[str]) -> Floats:
    """How much each pair of `nodes` matters to the user, in either order."""
    position, focus = {name: j for j, name in enumerate(nodes)}, panel.design.focus
    weights = np.full((len(position), len(position)), _OUT_OF_FOCUS if focus else 1.0)
    for item in focus:
        ends = [position[name] for name in ([item] if isinstance(item, str) else item) if name in position]
        if isinstance(item, str):
            weights[ends] = weights[:, ends] = 1.0
        elif len(ends) == 2:
            weights[ends] = np.maximum(weights[ends], _BESIDE_FOCUS)
            weights[:, ends] = weights[ends].T
            weights[ends, ends[::-1]] = 1.0
    return weights


def focus_nodes(panel: Panel) -> set[str]:
    return {name for item in panel.design.focus for name in ([item] if isinstance(item, str) else item)}
