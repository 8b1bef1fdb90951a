"""The default learner on continuous labs whose truth is known."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from planner.errors import InputError
from planner.learners.joint.learn import learn_joint
from planner.oracles.faults import FaultyLab
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.records.panel_sections import Prior
from planner.simulation.scoring import score
from planner.simulation.world import build_world
from tests.support.labs import measure

LOOPS = nx.DiGraph(["ab", "bc", "cd", "db", "de", "ef", "fe", "gf"])


def loop_world(oracle="linear", **options):
    return build_world(LOOPS, oracle, **{"targets": list("abeg"), "cells_per_well": 100} | options)


def statuses(network):
    return {
        (e.kind, *((e.source, e.target) if e.kind == "directed" else sorted((e.source, e.target)))): e.status
        for e in network.edges
    }


def changed(measurements, change):
    return measurements.with_wells(replace(w, values=change(w.values.copy())) for w in measurements.wells)


@pytest.fixture(scope="module")
def world():
    return loop_world()


@pytest.fixture(scope="module")
def data(world):
    return measure(world, replicates=6)


@pytest.fixture(scope="module")
def network(world, data):
    return learn_joint(data, world.panel)


def test_live_loops_and_two_cycles_are_recovered(world, network):
    assert score(network, world.truth).errors == 0
    assert network.loops() == [("e", "f"), ("b", "c", "d")]
    assert {loop.status for loop in network.loop_verdicts()} == {"present"}
    assert network.loop("a", "b").status == "absent"
    assert score(network, world.truth).ruled_out > 0.8


@pytest.mark.parametrize(
    ("oracle", "options"),
    [
        ("linear", {"abundance_share": 1.0}),
        ("linear", {"inhibition": 0.6, "well_sd": 0.2}),
        ("kinetic", {"cells_per_well": 300}),
        ("kinetic", {"cells_per_well": 300, "abundance_share": 1.0}),
        ("kinetic", {"cells_per_well": 300, "tails": 4}),
    ],
)
def test_other_labs_are_read_without_error(oracle, options):
    world = loop_world(oracle, **options)
    assert score(learn_joint(measure(world, replicates=4), world.panel), world.truth).errors == 0


def test_sizes_are_standardised_slopes():
    """With a parent and a child, b's reading noise can be told from its own variation."""
    world = build_world(nx.DiGraph(["ab", "bc", "cd"]), targets=["a", "b"], cells_per_well=500)
    data = measure(world, replicates=4)
    edge = learn_joint(data, world.panel).edge("b", "c")
    correlation = np.corrcoef(data.under(frozenset()).rows().T)[1, 2]
    assert edge.low < correlation < edge.high
    assert edge.high - edge.low < 0.45
    assert (edge.sign, edge.oriented_by) == (np.sign(correlation), ("anti-b",))


def test_a_direction_that_no_experiment_tests_is_left_open():
    world = build_world(nx.DiGraph(["ab", "cd"]), targets=["c"], cells_per_well=200)
    network = learn_joint(measure(world, replicates=3), world.panel)
    assert [(edge.source, edge.target) for edge in network.select("unoriented")] == [("a", "b")]
    assert network.edge("a", "b").status == network.edge("b", "a").status == "unknown"
    assert network.edge("c", "d").status == "present"
    assert not network.edge("c", "d").could_be_confounded


def test_a_loop_that_no_experiment_cuts_is_left_unoriented():
    world = loop_world(targets=list("aeg"), break_every_loop=False)
    network = learn_joint(measure(world, replicates=6), world.panel)
    assert {e.source + e.target for e in network.select("unoriented")} == {"bc", "bd", "cd"}
    assert network.loop("b", "c", "d").status == "unknown"
    assert network.edge("b", "c").confidence > network.edge("c", "b").confidence


def test_a_hidden_cause_is_told_from_an_edge():
    world = build_world(size=6, hidden=1, reagent_share=1.0, cells_per_well=200)
    network = learn_joint(measure(world, replicates=3), world.panel)
    assert len(network.select("confounded")) == 1
    assert score(network, world.truth).errors == 0


def test_well_and_batch_variation_never_become_edges():
    world = build_world("empty", "kinetic", size=8, cells_per_well=500, well_sd=0.3, batch_sd=1.0)
    days = [measure(world, replicates=2, number=day) for day in (1, 2, 3)]
    network = learn_joint(days[0].with_wells(well for day in days for well in day.wells), world.panel)
    assert score(network, world.truth).claims == 0


def test_a_reagent_that_failed_reverses_no_edge(world):
    failed = replace(world, lab=FaultyLab(world.lab, dead=("anti-b",)))
    network = learn_joint(measure(failed, replicates=6), world.panel)
    assert score(network, world.truth).false_claims == 0
    assert any("anti-b did nothing" in note for note in network.notes)


def test_unknown_targets_are_learned(world, data):
    def shifted(well):
        values = well.values + 1.5 * (np.array(data.variables) == "g")
        return replace(well, sample=f"egf-{well.sample}", condition=frozenset(["EGF"]), values=values)

    # Among c and g alone, g has no children that the shift should reach.
    panel = Panel.from_mapping({"variables": ["c", "g"], "reagents": {"EGF": {"effect": "mechanism"}}})
    controls = data.under(frozenset()).wells
    columns = [data.variables.index(name) for name in panel.variables]
    wells = (*controls[:3], *map(shifted, controls[3:]))
    pair = Measurements(panel.variables, tuple(replace(w, values=w.values[:, columns]) for w in wells))
    assert "EGF acts directly on g." in learn_joint(pair, panel).notes


def test_order_names_and_units_change_no_verdict(world):
    data, rng = measure(loop_world(cells_per_well=6), replicates=3), np.random.default_rng(0)
    order, units = rng.permutation(7), 10 ** rng.uniform(-3, 3, 7)
    alias = dict(zip(data.variables, "ZYXWVUT", strict=True))
    wells = [replace(w, values=rng.permutation(w.values)[:, order] * units) for w in reversed(data.wells)]
    names = tuple(alias[data.variables[j]] for j in order)
    reagents = {
        n: r.model_copy(update={"targets": (alias[r.targets[0]],)}) for n, r in world.panel.reagents.items()
    }
    panel = world.panel.model_copy(update={"variables": names, "reagents": reagents})
    first, second = learn_joint(data, world.panel), learn_joint(Measurements(names, tuple(wells)), panel)
    for edge in (edge for edge in first.edges if edge.kind == "directed"):
        twin = second.edge(alias[edge.source], alias[edge.target])
        assert (twin.status, twin.confidence) == (edge.status, pytest.approx(edge.confidence, abs=1e-4))
    assert {"present", "unknown"} <= set(statuses(first).values())


@pytest.mark.parametrize(
    "spoil",
    [lambda v: 3.0, lambda v: np.nan, lambda v: np.exp(v[:, 0]), lambda v: v[:, 0] - 2 * v[:, 3]],
    ids=["constant", "missing", "duplicated", "collinear"],
)
def test_an_uninformative_column_is_named_and_gets_no_edge(world, data, spoil):
    def spoiled(values):
        return np.column_stack([values, np.broadcast_to(spoil(values), len(values))])

    names = (*data.variables, "odd")
    network = learn_joint(
        replace(changed(data, spoiled), variables=names), world.panel.model_copy(update={"variables": names})
    )
    assert any("odd" in note and "unknown" in note for note in network.notes)
    assert {e.status for e in network.edges if "odd" in (e.source, e.target)} == {"unknown"}


def test_missing_readings_and_an_empty_well_cost_no_edge(world, data):
    rng = np.random.default_rng(0)
    gappy = changed(data, lambda values: np.where(rng.random(values.shape) < 0.15, np.nan, values))
    empty = replace(data.wells[0], sample="lost", values=np.full((3, 7), np.nan))
    network = learn_joint(gappy.with_wells([*gappy.wells, empty]), world.panel)
    assert score(network, world.truth).errors == 0
    assert any("lost" in note for note in network.notes)


@pytest.mark.parametrize("wells", [0, 1, 2, 5])
def test_a_handful_of_bulk_wells_rules_nothing_out(wells):
    world = loop_world(cells_per_well=1)
    data = measure(world)
    network = learn_joint(data.with_wells(data.wells[:wells]), world.panel)
    assert not network.select(status="absent")
    assert score(network, world.truth).false_claims == 0


def test_prior_knowledge_is_obeyed_and_contradictions_are_reported(world, data):
    prior = Prior(required=(("a", "g"), ("b", "c")), forbidden=(("d", "e"), ("g", "a")))
    network = learn_joint(data, world.panel.model_copy(update={"prior": prior}))
    assert [network.edge(*edge).status for edge in prior.required] == ["present"] * 2
    assert [network.edge(*edge).status for edge in prior.forbidden] == ["absent"] * 2
    contradicted = [note.split(". ")[0] for note in network.notes if "contradict" in note]
    assert contradicted == ["The panel forbids d -> e", "The panel requires a -> g"]


def test_a_prior_network_is_only_a_hint(world, data, network):
    hinted = learn_joint(data, world.panel.model_copy(update={"prior": Prior(network=(("a", "g"),))}))
    assert hinted.edge("a", "g").confidence > network.edge("a", "g").confidence
    assert hinted.edge("a", "g").status != "present"


def test_predictions_cover_an_untried_combination(world, network):
    predicted = network.predict("anti-a+anti-e")
    means = np.array([w.values.mean(axis=0) for w in measure(world, ["anti-a+anti-e"], 60, number=2).wells])
    assert tuple(predicted["variable"]) == world.panel.variables
    assert (
        0.8 < ((predicted["low"].to_numpy() < means) & (means < predicted["high"].to_numpy())).mean() < 0.99
    )
    with pytest.raises(InputError, match="Did you mean"):
        network.predict("anti-z")


def test_too_many_variables_are_refused_at_once():
    names = tuple(f"v{k}" for k in range(201))
    with pytest.raises(InputError, match="at most 200"):
        learn_joint(Measurements(names), Panel(variables=names))
