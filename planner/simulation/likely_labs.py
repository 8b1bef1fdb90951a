"""The simulated labs that stand in for a real one in a forecast."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from planner.errors import InputError, suggest
from planner.oracles.instruments.instrument import INSTRUMENTS, instrument_for
from planner.oracles.networks import SbmlModel, screen
from planner.records.network import Network
from planner.records.panel import Panel
from planner.records.times import STEADY
from planner.simulation.miniature import Miniature
from planner.simulation.world import NetworkSource, World, build_world

_PLAIN = {
    "discrete": "three states with random tables, and complete reagents",
    "linear": "linear responses, complete reagents and no drift between wells",
    "kinetic": "saturating responses, partial reagents, and drift between wells and days",
    "screen": "1.5 counts a cell for the median gene, imperfect guides, cell states, lanes and doublets",
}
_READ_BY = {
    "flow": "a flow cytometer that drifts between wells and days",
    "mass": "a mass cytometer that drifts between wells and days",
    "bulk": "noisy readings of unequally loaded lysates",
}


@dataclass(frozen=True)
class LikelyLabs:
    """`simulator` is a plain one or an instrument, which reads enzymes or else the kinetic model.

    The labs have the panel of `scale`, which is `panel` unless that is a large screen.
    """

    panel: Panel
    network: Network | SbmlModel | None
    simulator: str
    scale: Miniature

    @classmethod
    def of(
        cls, panel: Panel, network: Network | SbmlModel | None, simulator: str | None, most_wells: int = 1
    ) -> LikelyLabs:
        if not (panel.assay and panel.assay.cells_per_well):
            raise InputError(
                "A forecast needs `assay.cells_per_well` in the panel; give 1 for bulk readings."
            )
        modelled = isinstance(network, SbmlModel)
        if panel.is_screen and modelled:
            raise InputError("A kinetic model gives no counts. Forecast a screen without one.")
        if simulator is None and panel.is_screen:
            simulator = "screen"
        elif simulator is None and panel.readout == "discrete" and not modelled:
            simulator = "discrete"
        elif simulator is None or simulator == ("sbml" if modelled else "enzyme"):
            simulator = instrument_for(panel.assay.cells_per_well)
        if modelled and simulator not in INSTRUMENTS:
            raise InputError(
                f"A kinetic model is its own simulator. Choose only its instrument: {', '.join(INSTRUMENTS)}."
            )
        if isinstance(network, Network):
            for name in (name for name in panel.nodes if name not in network.nodes):
                raise InputError(f"The fitted network has no node {name!r}. {suggest(name, network.nodes)}")
            if not network.select() and not network.select("unoriented"):
                raise InputError(
                    "The network has no edge yet. Add more results, or forecast from the panel alone."
                )
            # The fit holds every reading, and would be sent to each worker.
            network = replace(network, model=None)
        return cls(panel, network, simulator, Miniature.of(panel, most_wells))

    def world(self, seed: int, wells: int) -> World:
        """The campaign gets no hint from the prior network, which here could be the whole answer."""
        panel, wells = self.scale.panel, max(1, round(wells / self.scale.guides))
        blind = panel.model_copy(update={"prior": panel.prior.model_copy(update={"network": ()})})
        build = partial(build_world, self._source(), seed=seed, panel=blind, wells=wells)
        if isinstance(self.network, SbmlModel):
            return build("sbml", instrument=self.simulator)
        if self.simulator == "discrete":
            # Nobody knows how a real loop settles, and that changes how easily it is learned.
            return build("discrete", scheme="random" if seed % 2 else "sweep")
        return build(self.simulator)

    def prior_graph(self) -> nx.DiGraph:
        graph = nx.empty_graph(self.panel.nodes, nx.DiGraph)
        graph.add_edges_from([*self.panel.suspected_edges, *self.panel.prior.required])
        graph.remove_edges_from(self.panel.prior.forbidden)
        return graph

    def description(self) -> str:
        kinetics = "enzyme kinetics"
        if isinstance(self.network, SbmlModel):
            source, kinetics = Path(self.network.path).name, "its own kinetics"
        elif self.network:
            source = "the fitted network, each open edge as likely as its confidence, and new edge strengths"
        else:
            source = "the prior network" if self.panel.suspected_edges else "random networks with feedback"
        if self.scale.genes > 1 and (self.network or self.panel.suspected_edges):
            known = "fitted" if self.network else "prior"
            source = f"random networks with the {known} one's shares of regulators and edges"
        if self.panel.times != (STEADY,) and not isinstance(self.network, SbmlModel):
            kinetics += " at speeds that suit the panel's times"
        plain = _PLAIN.get(self.simulator)
        return f"{source}, with " + (plain or f"{kinetics}, partial reagents, and {_READ_BY[self.simulator]}")

    def _source(self) -> NetworkSource:
        known = self._known_source()
        if known is None:
            return "screen" if self.panel.is_screen else "cascade"
        return partial(_resized, known, len(self.scale.panel.nodes)) if self.scale.genes > 1 else known

    def _known_source(self) -> NetworkSource | None:
        if isinstance(self.network, Network):
            return partial(plausible_truth, self.network)
        if self.network:
            return self.network
        return self.prior_graph() if self.panel.suspected_edges or len(self.panel.nodes) < 2 else None


def _resized(source: Any, size: int, rng: np.random.Generator) -> nx.DiGraph:
    """A sample of a network's genes would lose most of its edges, so this one is drawn afresh."""
    graph = source if isinstance(source, nx.DiGraph) else source(rng)
    regulators = sum(bool(graph[name]) for name in graph)
    return screen(rng, size, degree=len(graph.edges) / len(graph), regulator_share=regulators / len(graph))


def plausible_truth(network: Network, rng: np.random.Generator) -> nx.DiGraph:
    """The present edges, each unoriented pair one way or the other, and open edges by their confidence."""
    unoriented = [(edge.source, edge.target) for edge in network.select("unoriented")]
    open_edges = [
        e for e in network.listed(status="unknown") if {e.source, e.target} not in map(set, unoriented)
    ]
    edges = [
        *network.select(),
        *(network.edge(*(pair if rng.random() < 0.5 else pair[::-1])) for pair in unoriented),
        *(edge for edge in open_edges if rng.random() < edge.confidence),
    ]
    graph = nx.empty_graph(network.nodes, nx.DiGraph)
    graph.add_edges_from((edge.source, edge.target, {"sign": edge.sign}) for edge in edges)
    return graph
