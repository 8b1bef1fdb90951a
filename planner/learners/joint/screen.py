"""The joint method for a screen: grow the network, then judge each of its millions of pairs."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from planner.arrays import Bools, Floats
from planner.models.screen.choosing import Rules
from planner.models.screen.equations import DIRECT, EDGE, HIDDEN
from planner.models.screen.fit import ScreenModel
from planner.models.screen.growing import Growth
from planner.models.screen.keeping import describe, kept, spreads_of
from planner.models.screen.observation import Observed
from planner.records.measurements import Measurements
from planner.records.network import Edge, Network, Status
from planner.records.pair_table import Z_90, PairTable
from planner.records.panel import Panel
from planner.search.knowledge import Knowledge
from planner.search.verdicts import MOST_CONFIDENCE_IF_ABSENT, claims_from

_LISTED = 0.05
_AS_GOOD = np.exp(-2.0)
_SURE_GUIDE = 0.25
_SEEN_RESPONSE = 2.0


def learn_screen(measurements: Measurements, panel: Panel) -> Network:
    # Sums would depend on the number of cores.
    with threadpool_limits(1):
        observed = Observed.of(measurements, panel)
        rules = Rules.of(Knowledge.of(panel.nodes, panel.prior), len(observed.read))
        growth = Growth(observed, rules).run()
        edges, table = _Judge(growth, panel).verdicts()
        model = ScreenModel(measurements, panel, kept(growth.system, growth.sharpness, panel))
    notes = describe(growth.system, growth.chooser.sparsity.usual_kinds, panel)
    network = Network.from_edges(
        panel.variables, edges, "joint", notes, unmeasured=panel.unmeasured, unlisted=table
    )
    return replace(network, model=model)


class _Judge:
    def __init__(self, growth: Growth, panel: Panel) -> None:
        self.growth, self.panel, system = growth, panel, growth.system
        self.responses, self.spreads = system.responses, spreads_of(system)
        self.by_guides: Bools = growth.chances[DIRECT] > np.maximum(growth.chances[EDGE], _LISTED)
        """The pairs whose size is that of a direct effect, as if its guides had been typical ones."""
        scales = (self.spreads[:, None] / self.spreads).astype(np.float32)
        scales[self.by_guides] /= system.observed.knocks.typical
        self.size, variances = (
            np.where(self.by_guides, own[DIRECT], own[EDGE]) for own in (growth.slopes, growth.variances)
        )
        self.size, self.error = self.size * scales, np.sqrt(variances) * scales

    def verdicts(self) -> tuple[list[Edge], PairTable]:
        growth, names, rules = self.growth, self.panel.nodes, self.growth.rules
        edge, linked = growth.support()
        edge[rules.required], edge[rules.forbidden] = 1.0, 0.0
        directed, unoriented, _ = claims_from(edge, np.triu(linked), np.zeros((0, 0)))
        directed |= {(a, b) for a, b in np.argwhere(rules.required).tolist()}
        absent = self._ruled_out(edge) | rules.forbidden
        for a, b in unoriented:
            absent[a, b] = absent[b, a] = False

        rows = []
        for a, b in np.argwhere(edge >= _LISTED).tolist():
            status: Status = "present" if (a, b) in directed else "absent" if absent[a, b] else "unknown"
            rows.append(self._row(a, b, status, edge.item(a, b)))
        for a, b in sorted(unoriented):
            sign = int(np.sign(self.size[(a, b) if edge[a, b] > edge[b, a] else (b, a)])) or None
            rows.append(Edge(names[a], names[b], "unoriented", "present", linked.item(a, b), sign))
        hidden = np.triu(np.minimum(growth.chances[HIDDEN] + growth.chances[HIDDEN].T, 1 - linked))
        for a, b in np.argwhere(hidden > MOST_CONFIDENCE_IF_ABSENT).tolist():
            rows.append(Edge(names[a], names[b], "confounded", "unknown", hidden.item(a, b)))
        named = np.s_[: len(names), : len(names)]
        unjudged = ~np.outer(growth.observed.read, growth.observed.read) & ~self.by_guides
        size, error = (
            np.where(unjudged, np.nan, own)[named].astype(np.float16) for own in (self.size, self.error)
        )
        return rows, PairTable(absent[named], edge[named].astype(np.float32), size, error)

    def _row(self, a: int, b: int, status: Status, confidence: float) -> Edge:
        names, size, spread = self.panel.nodes, self.size.item(a, b), Z_90 * self.error.item(a, b)
        row = Edge(names[a], names[b], "directed", status, confidence)
        row = replace(row, size=round(size, 4), low=round(size - spread, 4), high=round(size + spread, 4))
        if status != "present":
            return row
        chances = self.growth.chances[:, a, b] / self.growth.chooser.sparsity.kind_shares(b)[:, a]
        guides = self._guides_that_show(a, b)
        doubted = (
            len(guides) < 2
            if self.by_guides[a, b]
            else not guides and chances[HIDDEN] > _AS_GOOD * chances[EDGE]
        )
        return replace(
            row, sign=int(np.sign(size)) or None, could_be_confounded=bool(doubted), oriented_by=guides
        )

    def _guides_that_show(self, a: int, b: int) -> tuple[str, ...]:
        """Those on the source that moved the target as the edge says."""
        observed, worth = self.growth.observed, self.growth.system.worth
        own = slice(observed.aims.indptr[a], observed.aims.indptr[a + 1])
        rows, signs = observed.aims.indices[own], observed.aims.data[own] * np.sign(self.size[a, b])
        scores = signs * self.responses[b, rows] * np.sqrt(worth[rows] / observed.covariance[b, b])
        held = frozenset[str]().union(
            *(observed.tallies.conditions[row] for row in rows[scores > _SEEN_RESPONSE])
        )
        return tuple(
            name for name in sorted(held) if self.panel.nodes[a] in self.panel.reagents[name].targets
        )

    def _ruled_out(self, edge: Floats) -> Bools:
        """A gene may act through its protein alone, so only one with a guide that worked is cleared."""
        system, read = self.growth.system, self.growth.observed.read
        tested = abs(system.observed.aims) @ (system.guide_doubts < _SURE_GUIDE) > 0
        slight = np.abs(self.size) + Z_90 * self.error < self.panel.effect_floor
        return np.asarray(slight & (edge < MOST_CONFIDENCE_IF_ABSENT) & np.outer(tested & read, read))
