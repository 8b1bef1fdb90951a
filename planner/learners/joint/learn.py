"""The default method: one model for all wells, a search for its structure, and verdicts from the rivals."""

from dataclasses import replace

from planner.errors import InputError
from planner.learners.joint.canonical import canonical
from planner.learners.measured import measured_only
from planner.models.screen.fit import Fitted, ScreenModel
from planner.quality.round_trips import checked_loops
from planner.records.measurements import Measurements
from planner.records.network import Edge, Network
from planner.records.panel import Panel
from planner.records.times import oversize_reason
from planner.search.posterior import Posterior
from planner.search.routes import open_routes
from planner.search.stored import StoredPosterior
from planner.search.verdicts import contradictions, ruled_edges, too_fast_to_order, verdicts

MOST_VARIABLES = 200
StoredModel = StoredPosterior | Fitted


def learn_joint(measurements: Measurements, panel: Panel) -> Network:
    """One network from all conditions, whatever design produced them."""
    if panel.is_screen:
        from planner.learners.joint.screen import learn_screen

        return learn_screen(measurements, panel)
    if (nodes := len(measurements.variables) + len(panel.unmeasured)) > MOST_VARIABLES:
        raise InputError(
            f"The panel has {nodes} variables and unmeasured nodes, and method 'joint' takes at most "
            f"{MOST_VARIABLES}. List only those that matter."
        )
    courses = {(well.condition, well.block) for well in measurements.wells}
    if reason := oversize_reason(nodes, len(courses), measurements.times):
        raise InputError(f"{reason}, or give fewer times.")
    return (_learn if measurements.states is None else measured_only(_learn))(measurements, panel)


def stored_kind(panel: Panel) -> type[StoredModel]:
    return Fitted if panel.is_screen else StoredPosterior


def store_joint(network: Network) -> StoredModel:
    """The model of a network from `learn_joint`, as plain data."""
    assert isinstance(network.model, Posterior | ScreenModel)
    return network.model.stored() if isinstance(network.model, Posterior) else network.model.fitted


def restore_joint(measurements: Measurements, panel: Panel, stored: StoredModel) -> Posterior | ScreenModel:
    """The model that `learn_joint` reached on these measurements, without its search."""
    if isinstance(stored, Fitted):
        return ScreenModel(measurements, panel, stored)
    usable, _ = canonical(measurements)
    if usable.states is None:
        from planner.models.continuous.fit import ContinuousFit

        return Posterior.restored(usable, panel, stored, ContinuousFit.restored)
    from planner.learners.joint.gated import is_gated, restore_gated

    if is_gated(stored):
        return Posterior.restored(usable, panel.measured_view(), stored, restore_gated)
    from planner.models.discrete.fit import DiscreteFit

    return Posterior.restored(usable, panel.measured_view(), stored, DiscreteFit.restored)


def _learn(measurements: Measurements, panel: Panel) -> Network:
    usable, notes = canonical(measurements)
    if len(usable.variables) < 2:
        return Network.from_edges(
            measurements.variables, ruled_edges(panel), "joint", notes, unmeasured=panel.unmeasured
        )
    posterior, on_the_fit = _posterior(usable, panel)
    notes += on_the_fit + contradictions(posterior)

    def judged(view: Posterior) -> Network:
        edges = ruled_edges(panel) + [_in_panel_order(edge, panel) for edge in verdicts(view)]
        return Network.from_edges(measurements.variables, edges, "joint", notes, unmeasured=panel.unmeasured)

    network = judged(posterior)
    blocks: dict[str, tuple[Edge, ...]] = dict.fromkeys(
        sorted({well.block for well in usable.wells} - {""}), ()
    )
    blocks |= {
        name: judged(posterior.in_block(k)).edges for k, name in enumerate(posterior.best.blocks) if name
    }
    network = replace(network, model=posterior, blocks=blocks)
    network = replace(network, checked_loops=checked_loops(network, usable, panel, posterior.responses))
    if posterior.diagnosis is not None:
        from planner.learners.joint.compounds import with_compounds

        network = with_compounds(network, posterior)
    remarks = (*network.notes, *too_fast_to_order(posterior, network))
    return replace(network, notes=remarks, open_routes=open_routes(posterior, network))


def _posterior(usable: Measurements, panel: Panel) -> tuple[Posterior, list[str]]:
    # Only the discrete model needs numba, which is slow to import.
    if usable.states is None:
        from planner.learners.joint.continuous import continuous_posterior

        return continuous_posterior(usable, panel)
    from planner.learners.joint.gating import look_gated

    if look_gated(usable):
        from planner.learners.joint.gated import gated_posterior

        return gated_posterior(usable, panel)
    from planner.learners.joint.discrete import discrete_posterior

    return discrete_posterior(usable, panel)


def _in_panel_order(edge: Edge, panel: Panel) -> Edge:
    if edge.kind == "directed" or panel.nodes.index(edge.source) < panel.nodes.index(edge.target):
        return edge
    return replace(edge, source=edge.target, target=edge.source)
