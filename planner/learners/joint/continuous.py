"""The joint method for continuous readings: the guided search on the continuous model."""

import numpy as np
from threadpoolctl import threadpool_limits

from planner.models.continuous.fit import ContinuousFit
from planner.models.continuous.model import Model
from planner.models.continuous.notes import describe
from planner.models.continuous.scoring import Scored
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.search.guided import GuidedSearch
from planner.search.knowledge import Knowledge
from planner.search.link_prior import LinkPrior
from planner.search.moves import Move
from planner.search.posterior import Posterior
from planner.search.rivals import Rival
from planner.search.settings import SETTINGS


def continuous_posterior(measurements: Measurements, panel: Panel) -> tuple[Posterior, list[str]]:
    """The best structure with its rivals, and notes on how the data were read."""
    nodes = measurements.variables + panel.unmeasured
    knowledge = Knowledge.of(nodes, panel.prior)
    # The matrices are too small for threads to pay, and sums would depend on the number of cores.
    with threadpool_limits(1):
        model = Model.of(measurements, panel)
        prior = LinkPrior.of(knowledge, panel, nodes, model.shelf.compounds, model.links.blocks)
        found = GuidedSearch(Scored.first(model, prior.expected()), prior).run()
    links, held = model.links, found.best.held
    # A time course has far more rivals than its survey reaches.
    margins = found.passed | found.margins if model.knots else found.margins
    fit = ContinuousFit(found.best, np.array(sorted(held.union(found.weighed, *margins)), dtype=int))
    rivals = []
    for change, margin in sorted(margins.items(), key=lambda item: (item[1], sorted(item[0]))):
        structure = links.structure(held ^ change)
        rivals.append(Rival(structure, Move.between(fit.structure, structure), margin))
    slopes, hidden = links.tables(found.gains)
    # Toggling the shared part of these changes their size, not whether they are there. The rivals say that.
    for pair in fit.structure.differing():
        slopes[pair] = -2 * SETTINGS.window
    posterior = Posterior(measurements, panel, knowledge, fit, rivals, slopes[: links.nodes], hidden)
    return posterior, describe(fit, nodes, found.finished)
