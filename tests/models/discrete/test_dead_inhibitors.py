"""A dead inhibitor leaves its target's edges as open as they would be without it."""

from dataclasses import replace

import networkx as nx
import pytest

from planner.learners.joint.learn import learn_joint
from planner.models.discrete.inert import revived
from planner.models.discrete.model import Fitted
from planner.models.discrete.nuisances import INERT
from planner.models.discrete.score import DiscreteScore
from planner.oracles.faults import FaultyLab
from planner.simulation.scoring import score
from planner.simulation.world import build_world
from tests.support.discrete import structure_of
from tests.support.labs import measure


def learned(world, *dead):
    faulty = replace(world, lab=FaultyLab(world.lab, dead=dead))
    return learn_joint(measure(faulty, replicates=3), world.panel)


def chain(seed, targets):
    return build_world(nx.DiGraph(["AB", "BC"]), "discrete", seed, targets=targets, cells_per_well=300)


@pytest.mark.parametrize("seed", range(4))
def test_silence_alone_orients_nothing(seed):
    network = learned(chain(seed, "A"), "anti-A")
    assert not network.select()
    assert {edge.source + edge.target for edge in network.select("unoriented")} == {"AB", "BC"}
    assert network.edge("A", "B").status == "unknown"


@pytest.mark.parametrize("seed", range(4))
def test_a_working_inhibitor_still_orients_the_edges_of_a_dead_one(seed):
    network = learned(chain(seed, "AB"), "anti-B")
    assert {edge.source + edge.target for edge in network.select()} == {"AB", "BC"}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("dead", ["anti-7", "anti-8", "anti-10"])
def test_no_edge_of_figure_4_is_turned_or_put_down_to_a_hidden_cause(seed, dead):
    world = build_world("figure4", "discrete", seed, cells_per_well=300)
    network = learned(world, dead)
    assert score(network, world.truth).inverted == 0
    assert not network.select("confounded")
    assert [note.split()[0] for note in network.notes if "done nothing" in note] == [dead]


def test_a_doubted_inhibitor_that_proves_to_work_is_believed_again():
    world = chain(0, "A")
    model = DiscreteScore(measure(world, replicates=3), world.panel).model
    doubting = model.with_nuisances(model.nuisances.without(["anti-A"]))
    fitted = revived(Fitted.of(doubting, structure_of(3, [(0, 1), (1, 2)])), model.nuisances)
    assert fitted.model.nuisances.actions["anti-A"] != INERT
