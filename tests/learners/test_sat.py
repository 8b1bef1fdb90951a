from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import planner
from planner.learners.sat import learn_sat
from planner.records.measurements import Measurements, Well
from planner.simulation.scoring import score
from planner.simulation.world import build_world
from tests.support.labs import measure


def lab(edges, targets="", rows=1500, seed=0, **panel):
    """Wells from linear `edges` in causal order. `H` is not measured, and no reagent cuts anything."""
    names = sorted({name for edge in edges for name in edge} - {"H"})
    reagents = {f"si{target}": {"target": target, "effect": "abundance"} for target in targets}
    rng, wells = np.random.default_rng(seed), []
    for k, shifted in enumerate(["", *targets] * 4):
        values = {name: rng.normal(-2.0 * (name == shifted), 1, rows) for name in [*names, "H"]}
        for source, target in edges:
            values[target] += 0.8 * values[source]
        condition = frozenset(f"si{target}" for target in shifted)
        wells.append(Well(str(k), condition, np.column_stack([values[name] for name in names])))
    return Measurements(tuple(names), tuple(wells)), planner.Panel(
        variables=names, reagents=reagents, **panel
    )


def present(network):
    return {(e.source + e.target, e.kind) for e in network.edges if e.status == "present"}


def test_a_chain_without_reagents_is_linked_but_not_oriented():
    network = learn_sat(*lab(["ab", "bc"]))
    assert present(network) == {("ab", "unoriented"), ("bc", "unoriented")}
    assert [network.edge(*pair).status for pair in ("ab", "ba", "ac")] == ["unknown", "unknown", "absent"]


def test_knock_downs_that_only_shift_their_targets_do_not_reverse_edges():
    network = learn_sat(*lab(["ab", "bc"], targets="abc"))
    assert present(network) == {("ab", "directed"), ("bc", "directed")}
    assert [edge.sign for edge in network.select()] == [1, 1]


def test_a_hidden_cause_is_claimed_only_where_no_edge_would_do():
    edges = ["ab", "Hb", "Hc", "dc"]
    network = learn_sat(*lab([*edges, "be", "cf"], targets="bc"))
    assert ("bc", "confounded") in present(network)
    assert network.edge("a", "b").could_be_confounded and not network.edge("b", "e").could_be_confounded
    assert present(learn_sat(*lab(["Ha", "Hb"]))) <= {("ab", "unoriented")}


def test_prior_knowledge_is_obeyed():
    network = learn_sat(*lab(["ab", "bc"], prior={"required": [("c", "a")], "forbidden": [("a", "b")]}))
    assert (network.edge("c", "a").status, network.edge("a", "b").status) == ("present", "absent")


@pytest.mark.parametrize("cells", [1, 300])
def test_shifts_of_wells_and_batches_are_not_dependence(cells):
    rng, names = np.random.default_rng(1), tuple("abcde")
    wells = [
        Well(
            str(k),
            frozenset(),
            rng.normal(size=(cells, 5)) + 3 * (k % 4) + (cells > 1) * rng.normal(),
            str(k % 4),
        )
        for k in range(200 if cells == 1 else 12)
    ]
    assert not present(learn_sat(Measurements(names, tuple(wells)), planner.Panel(variables=names)))


def test_missing_and_useless_columns_make_no_false_edge():
    measurements, panel = lab(["ab", "bc", "de", "ef"], targets="ab")
    rng = np.random.default_rng(2)

    def spoil(well):
        values = np.where(rng.random(well.values.shape) < 0.15, np.nan, well.values)
        values[:, 3:] = [0.1, np.nan, 7.0]
        return replace(well, values=values)

    network = learn_sat(measurements.with_wells(map(spoil, measurements.wells)), panel)
    assert present(network) == {("ab", "directed"), ("bc", "directed")}
    assert network.edge("d", "e").status == "unknown"


@pytest.mark.parametrize("oracle", ["linear", "discrete"])
def test_simulated_labs_get_few_false_claims_and_the_same_answer_twice(oracle):
    worlds = [build_world(oracle=oracle, size=8, cells_per_well=300, seed=seed) for seed in (11, 12, 13)]
    wells = [measure(world, replicates=6) for world in worlds]
    networks = [learn_sat(measured, world.panel) for measured, world in zip(wells, worlds, strict=True)]
    scores = [score(network, world.truth) for network, world in zip(networks, worlds, strict=True)]
    claims = sum(s.claims for s in scores)
    assert claims >= sum(s.true_edges for s in scores) / 3
    assert sum(s.false_claims for s in scores) <= 0.1 * claims
    assert learn_sat(wells[0], worlds[0].panel) == networks[0]


def test_too_little_data_decides_nothing_and_too_many_variables_are_refused():
    measurements, panel = lab(["ab", "bc"], rows=1)
    for wells in (measurements.wells[:1], ()):
        network = learn_sat(measurements.with_wells(wells), panel)
        assert {edge.status for edge in network.edges} == {"unknown"}
    wide = build_world(nx.empty_graph(map(str, range(41)), nx.DiGraph)).panel
    with pytest.raises(planner.InputError, match="at most 40"):
        learn_sat(Measurements(wide.variables), wide)
