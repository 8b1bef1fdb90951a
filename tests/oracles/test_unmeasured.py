import networkx as nx
import pytest

from planner import InputError, Panel
from planner.oracles.simulators import SIMULATORS
from planner.oracles.truth import Truth
from planner.simulation.world import build_world
from tests.support.labs import batch_of

LOOP = nx.DiGraph([("u", "a"), ("a", "b"), ("b", "u")])
LOOP.add_node("c")
PANEL = {
    "variables": ["a", "b", "c"],
    "unmeasured": ["u"],
    "reagents": {"drug": {"target": "u", "effect": "activity"}},
    "assay": {"cells_per_well": 4000},
}


@pytest.mark.parametrize("name", ["linear", "kinetic", "flow", "mass", "discrete"])
def test_a_panels_unmeasured_target_acts_but_is_not_read(name):
    panel = Panel.from_mapping(PANEL)
    options = {"loading_sd": 0, "culture_sd": 0} if name in ("flow", "mass") else {}
    lab = SIMULATORS[name](Truth(LOOP), panel, 1, well_sd=0, **options)
    wells = lab.run(batch_of(panel, ["control", "drug"])).groupby("sample")
    shifts = (wells.mean().diff().iloc[1] / wells.std().iloc[0]).abs()
    assert list(shifts.index) == ["a", "b", "c"]
    assert shifts["c"] < 0.08 < shifts["a"]


def test_exact_distributions_sum_over_unmeasured_nodes():
    def weights(**options):
        world = build_world(nx.DiGraph(["ab", "bu", "ua"]), "discrete", exact=True, **options)
        return world.lab.run(batch_of(world.panel, ["control"])).groupby(["a", "b"])["weight"].sum()

    assert list(weights(unmeasured=["u"])) == pytest.approx(list(weights()))


def test_a_world_loses_the_readings_of_nodes_with_children_and_keeps_its_network_and_shelf():
    whole, world = build_world(), build_world(unmeasured=3)
    assert world.panel.unmeasured == world.truth.unmeasured
    assert (len(world.panel.variables), len(world.panel.unmeasured)) == (9, 3)
    assert all(world.truth.graph[name] for name in world.truth.unmeasured)
    assert list(world.truth.graph.edges) == list(whole.truth.graph.edges)
    assert world.panel.reagents == whole.panel.reagents
    assert build_world(panel={"unmeasured": ["X2"]}).truth.unmeasured == ("X2",)


def test_the_truth_may_hold_nodes_that_the_panel_does_not_know():
    panel = Panel.from_mapping(PANEL | {"unmeasured": [], "reagents": {}})
    assert SIMULATORS["linear"](Truth(LOOP, unmeasured=("u",)), panel).variables == ("a", "b", "c")
    with pytest.raises(InputError, match="under `unmeasured`"):
        SIMULATORS["linear"](Truth(LOOP), panel)


@pytest.mark.parametrize(
    ("unmeasured", "message"), [(11, "0 to 10"), (-1, "0 to 10"), (["X99"], "not in the true network")]
)
def test_bad_unmeasured_nodes_are_refused(unmeasured, message):
    with pytest.raises(InputError, match=message):
        build_world(unmeasured=unmeasured)
