"""The joint method for a screen: grow the network, then judge each of its millions of pairs."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from planner.arrays import Bools, Floats
from planner.models.screen.choosing import MOST_IF_NOT_HELD, Rules
from planner.models.screen.equations import DIRECT, EDGE, HIDDEN, slope_matrix, total_effects
from planner.models.screen.fit import SURE_GUIDE, ScreenModel
from planner.models.screen.growing import Growth
from planner.models.screen.keeping import describe, kept, spreads_of
from planner.models.screen.observation import Observed
from planner.models.screen.rivals import VOUCHING
from planner.records.measurements import Measurements
from planner.records.network import Edge, Network, Status
from planner.records.pair_table import Z_90, PairTable
from planner.records.panel import Panel
from planner.search.knowledge import Knowledge
from planner.search.verdicts import MOST_CONFIDENCE_IF_ABSENT, claims_from, notes_on_overturned

_LISTED = 0.05
_AS_GOOD = np.exp(-2.0)
_PROGRAMME_IS_A_GENE, _COUNTED_WELL = 0.3, 5.0
_SPREADS_A_KNOCK = 3.0
_SEEN_RESPONSE, _CLEAR = 2.0, 5.0


def learn_screen(measurements: Measurements, panel: Panel) -> Network:
    # Sums would depend on the number of cores.
    with threadpool_limits(1):
        observed = Observed.of(measurements, panel)
        rules = Rules.of(Knowledge.of(panel.nodes, panel.prior), len(observed.read))
        growth = Growth(observed, rules).run()
        judge = _Judge(growth, panel)
        edges, table = judge.verdicts()
        model = ScreenModel(measurements, panel, kept(growth.system, growth.sharpness, panel))
    notes = describe(growth.system, growth.chooser.sparsity.usual_kinds, panel) + judge.contradictions()
    network = Network.from_edges(
        panel.variables, edges, "joint", notes, unmeasured=panel.unmeasured, unlisted=table
    )
    return replace(network, model=model, blocks=dict.fromkeys(model.fitted.blocks, ()))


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
        self.slight = np.abs(self.size) + Z_90 * self.error < panel.effect_floor
        self.tested: Bools = abs(system.observed.aims) @ (system.guide_doubts < SURE_GUIDE) > 0
        held = slope_matrix(system.equations, EDGE, DIRECT)
        self.vouching = np.array(
            [system.vouching(a, np.flatnonzero(own).tolist()) for a, own in enumerate(held)]
        )
        """For each source, the log evidence from its own guides for all its edges together."""

    def contradictions(self) -> list[str]:
        """A forbidden edge is contradicted if its source's guides move the target and no path says how."""
        rules, reach = self.growth.rules, total_effects(self.growth.system.equations, EDGE, DIRECT)
        overturned = rules.required & self.slight
        for a, b in np.argwhere(rules.forbidden & (np.abs(reach) < self.panel.effect_floor)).tolist():
            overturned[a, b] = any(self._guides_that_show(a, b, sign, _CLEAR) for sign in (1, -1))
        return notes_on_overturned(overturned, rules.required, self.panel.nodes)

    def verdicts(self) -> tuple[list[Edge], PairTable]:
        growth, names, rules = self.growth, self.panel.nodes, self.growth.rules
        edge, linked = growth.support()
        np.maximum(edge, self._as_programmes(), out=edge)
        refuted = self.vouching < -VOUCHING
        edge[refuted] = np.minimum(edge[refuted], MOST_IF_NOT_HELD)
        linked = np.minimum(linked, edge + edge.T)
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
        names, size, error = self.panel.nodes, self.size.item(a, b), self.error.item(a, b)
        row = Edge(names[a], names[b], "directed", status, confidence).sized(size, error)
        if status != "present":
            return row
        chances = self.growth.chances[:, a, b] / self.growth.chooser.sparsity.kind_shares(b)[:, a]
        guides = self._guides_that_show(a, b, np.sign(size))
        untested = not guides and (chances[HIDDEN] > _AS_GOOD * chances[EDGE] or self.vouching[a] < VOUCHING)
        doubted = len(guides) < 2 if self.by_guides[a, b] else bool(untested)
        sign = int(np.sign(size)) if abs(size) > Z_90 * error else None
        return replace(row, sign=sign, could_be_confounded=doubted, oriented_by=guides)

    def _guides_that_show(
        self, a: int, b: int, sign: float, least: float = _SEEN_RESPONSE
    ) -> tuple[str, ...]:
        """Those on the source that moved the target as the edge says."""
        observed, worth = self.growth.observed, self.growth.system.worth
        own = observed.entries_of(a)
        rows, signs = observed.aims.indices[own], observed.aims.data[own] * sign
        scores = signs * self.responses[b, rows] * np.sqrt(worth[rows] / observed.covariance[b, b])
        held = frozenset[str]().union(*(observed.tallies.conditions[row] for row in rows[scores > least]))
        return tuple(
            name for name in sorted(held) if self.panel.nodes[a] in self.panel.reagents[name].targets
        )

    def _as_programmes(self) -> Floats:
        """A programme may be the targets of a gene that no guide has tested, which the fit cannot tell."""
        loadings = self.growth.system.fitted_nuisances().programmes / self.spreads[:, None]
        shared = _PROGRAMME_IS_A_GENE * np.minimum((loadings @ loadings.T) ** 2, 1) * ~self.tested[:, None]
        # The loadings of a gene that is hardly counted are mostly chance.
        shared *= np.minimum(_COUNTED_WELL * self.spreads**2 / self.growth.observed.counting, 1)[:, None]
        shared[self.growth.rules.named :] = shared[:, self.growth.rules.named :] = 0
        np.fill_diagonal(shared, 0)
        return np.asarray(shared)

    def _ruled_out(self, edge: Floats) -> Bools:
        """A gene may act through its protein alone, so a guide for it must have worked and moved nothing."""
        growth, read = self.growth, self.growth.observed.read
        most = np.abs(growth.slopes[DIRECT]) + Z_90 * np.sqrt(growth.variances[DIRECT])
        unmoved = np.outer(self.tested & read, read) & (most < _SPREADS_A_KNOCK * self.panel.effect_floor)
        return np.asarray(self.slight & unmoved & (edge < MOST_CONFIDENCE_IF_ABSENT))
