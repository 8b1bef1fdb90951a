import networkx as nx
import numpy as np
import pandas as pd
import pytest

from planner.errors import InputError
from planner.oracles import networks
from planner.oracles.faults import FaultyLab
from planner.oracles.replay import ReplayLab
from planner.simulation.world import build_world
from tests.support.labs import batch_of, measure

APART = nx.empty_graph("abc", nx.DiGraph)


def means(world, condition):
    return world.lab.run(batch_of(world.panel, [condition])).drop(columns="sample").mean()


@pytest.mark.parametrize("oracle", ["linear", "kinetic", "enzyme", "discrete"])
def test_wells_are_the_same_for_any_number_of_workers_and_differ_from_each_other(oracle):
    one, two = (build_world("figure4", oracle, well_sd=0.1, workers=workers) for workers in (1, 2))
    batch = batch_of(one.panel, ["control", "anti-7+anti-8"], 2)
    table = one.lab.run(batch)
    pd.testing.assert_frame_equal(table, two.lab.run(batch))
    assert len(table.groupby("sample").sum().drop_duplicates()) == 4


def test_wells_and_batches_drift_by_the_stated_amounts():
    world = build_world(APART, cells_per_well=2000, well_sd=0.2, batch_sd=0.5)
    days = [measure(world, ["control"], 4, number) for number in range(1, 61)]
    centres = np.array([[well.values.mean(axis=0) for well in day.wells] for day in days])
    centres /= world.lab.system.control_sd
    assert centres.var(axis=1, ddof=1).mean() == pytest.approx(0.2**2, rel=0.2)
    assert centres.mean(axis=1).var() == pytest.approx(0.5**2 + 0.2**2 / 4, rel=0.25)


def test_a_drifting_gate_misreads_its_share_of_discrete_cells():
    system = build_world(APART, "discrete").lab.system
    read = system.read(np.ones((20_000, 3), np.uint8), np.array([-0.2, 0, 0.1]), np.random.default_rng(0))
    assert np.allclose(read.mean(axis=0), [0.8, 1, 1.1], atol=0.01)


@pytest.mark.parametrize(
    ("reagent", "options", "shifts"),
    [
        ({"target": ["a", "b"], "effect": "abundance", "direction": "up"}, {}, [0, 2, 2]),
        ({"target": "a", "effect": "activity"}, {}, [0, 0, 0]),
        ({"effect": "mechanism"}, {"inhibition": 0.5}, [-1, 0, 0]),
        ({"target": "a", "effect": "abundance"}, {"off_targets": 1}, [-2, -1, 0]),
    ],
)
def test_reagents_move_their_targets(reagent, options, shifts):
    world = build_world(APART, cells_per_well=5000, panel={"reagents": {"r": reagent}}, **options)
    assert np.allclose(sorted(means(world, "r") / world.lab.system.control_sd), shifts, atol=0.06)


def test_only_confounded_pairs_correlate_in_a_graph_without_edges():
    world = build_world(APART, hidden=1, cells_per_well=5000)
    linked = pd.DataFrame(measure(world, ["control"]).rows(), columns=list("abc")).corr().abs().stack()
    assert [(a, b) for (a, b), size in linked.items() if a < b and size > 0.06] == [*world.truth.confounded]


def test_faults_are_planted_where_they_are_recorded():
    world = build_world(APART, targets="ab", abundance_share=1, cells_per_well=400)
    lab = FaultyLab(world.lab, dead=("si-b",), swaps=1, failed=1, lost=1)
    batch = batch_of(world.panel, ["si-a", "si-b"], 4)
    centres = lab.run(batch).groupby("sample").mean() / world.lab.system.control_sd
    planted = {fault.kind: fault.samples for fault in lab.planted[1]}
    assert set(centres.index) == {well.sample for well in batch.wells} - set(planted["lost"])
    for well in batch.wells:
        if well.sample in planted["failed"]:
            assert centres.loc[well.sample].max() < -2
        elif well.sample not in planted["lost"]:
            knocked = ("si-a" in well.condition) != (well.sample in planted["swap"])
            assert np.allclose(centres.loc[well.sample], [-2 * knocked, 0, 0], atol=0.25)


@pytest.mark.parametrize("oracle", ["linear", "discrete"])
def test_replay_serves_each_recorded_well_once(oracle):
    world = build_world(APART, oracle, targets="a")
    recorded = measure(world, replicates=2)
    lab, batch = ReplayLab(recorded), batch_of(world.panel, ["anti-a"], 2)
    table = lab.run(batch)
    served = table.drop(columns="sample").to_numpy(float)
    assert sorted(served.tolist()) == sorted(recorded.under(frozenset(["anti-a"])).rows().tolist())
    pd.testing.assert_frame_equal(lab.run(batch), table)
    later = batch_of(world.panel, ["anti-a", "control"], number=2)
    with pytest.raises(InputError, match="1 of anti-a"):
        lab.run(later)
    lab.strict = False
    assert set(lab.run(later)["sample"]) == {later.wells[1].sample}


def test_figure_4_has_the_papers_loops():
    graph = networks.figure4()
    assert (len(graph), len(graph.edges)) == (14, 16)
    assert sorted(sorted(map(int, loop)) for loop in nx.simple_cycles(graph)) == [[5, 6, 7], [8, 9, 10, 11]]


@pytest.mark.parametrize("family", ["cascade", "uniform", "hubs"])
def test_random_worlds_have_loops_that_settle_and_a_reagent_on_each(family):
    for seed in range(10):
        world = build_world(family, seed=seed, size=20, reagent_share=0.1)
        graph = world.truth.graph.copy()
        assert not nx.is_directed_acyclic_graph(graph)
        assert np.abs(np.linalg.eigvals(np.abs(world.lab.system.weights))).max() < 1
        graph.remove_nodes_from(reagent.targets[0] for reagent in world.panel.reagents.values())
        assert nx.is_directed_acyclic_graph(graph)


def test_a_graph_file_loses_its_self_loops(tmp_path):
    (tmp_path / "net.sif").write_text("a\t-1\tb\nb\t1\tc\nc\t1\tc\n")
    assert sorted(networks.from_file(tmp_path / "net.sif").edges) == [("a", "b"), ("b", "c")]


def test_edges_keep_the_signs_that_they_state():
    graph = nx.DiGraph([("a", "b", {"sign": -1}), ("b", "c", {"sign": 1})])
    for seed in range(8):
        assert list(np.sign(np.diag(build_world(graph, seed=seed).lab.system.weights, 1))) == [-1, 1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"oracle": "linaer"}, "Did you mean 'linear'"),
        ({"network": "hub"}, "Did you mean 'hubs'"),
        ({"oracle": "kinetic", "curve": "hil"}, "Did you mean 'hill'"),
        ({"oracle": "discrete", "scheme": "sweeps"}, "Did you mean 'sweep'"),
        ({"oracle": "discrete", "pinned": 3}, "from 0 to 2"),
        ({"inhibition": 90}, "from 0 to 1"),
        ({"hidden": 999}, "room for"),
    ],
)
def test_bad_settings_name_the_fix(settings, message):
    with pytest.raises(InputError, match=message):
        build_world(**settings)
