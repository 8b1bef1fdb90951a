import pickle

import numpy as np
import pytest

from planner import InputError, Panel
from planner.oracles.actions import Action
from planner.oracles.networks import SbmlModel
from planner.records.batch import Batch, PlannedWell
from planner.simulation.world import build_world
from tests.support.sbml import CASCADE, START, cascade_file, model_file

CHAIN = {("A", "B"): 1, ("B", "C"): 1}


def signs(graph):
    return {(a, b): sign for a, b, sign in graph.edges(data="sign")}


def levels(model, node, effect, left=0.1):
    """Each node against its rest, in a cell without noise, with `left` of one node's `effect`."""
    world = build_world(model, "sbml", cells_per_well=1, culture_sd=0)
    action = Action(world.truth.nodes.index(node), effect, strength=1 - left)
    (row,) = world.lab.system.pathway.levels((action,), 1, np.random.default_rng(0))
    return pytest.approx(dict(zip(world.truth.nodes, row, strict=True)), rel=1e-3)


def downstream(a, sent=None):
    b = (sent or a) / (1 + (sent or a))
    return {"A": 2 * a, "B": 3 * b, "C": 4 * b / (1 + b)}


def test_the_active_forms_are_measured_and_edges_are_their_steepest_responses(tmp_path):
    graph = SbmlModel(cascade_file(tmp_path)).graph()
    assert list(graph) == ["A", "B", "C"]
    assert signs(graph) == CHAIN
    assert graph.edges["A", "B"]["response"] == pytest.approx(1 / (1 + 0.1 / 2), rel=1e-4)
    assert graph.graph["confounded"] == ()


def test_a_path_through_an_unmeasured_protein_is_one_edge_and_feedback_has_its_sign(tmp_path):
    graph = SbmlModel(cascade_file(tmp_path), ["A", "the C"]).graph()
    b = 0.05 / 1.05
    assert list(graph.edges(data="response")) == [("A", "the C", pytest.approx((1 - b) / (1 + b), rel=1e-4))]
    looped = SbmlModel(cascade_file(tmp_path, ["A -> A0: 9 * C * A"])).graph()
    assert signs(looped) == CHAIN | {("C", "A"): -1}


@pytest.mark.parametrize(
    ("effect", "expected"),
    [
        ("activity", downstream(0.5, sent=0.05)),
        ("abundance", downstream(0.05)),
        ("mechanism", downstream(0.1 / 1.1)),
    ],
)
def test_reagents_give_the_closed_form(effect, expected, tmp_path):
    assert expected == levels(cascade_file(tmp_path), "A", effect)


@pytest.mark.parametrize(
    ("more", "start"),
    [
        (["L -> waste: L"], {"waste": 0}),
        (["L' = -L / 10"], {}),
        (["L := exp(-time)"], {}),
        (["L := piecewise(1, time > 120 && time < 600, 0)"], {}),
        (["at 5000: L = 1"], {"L": 0}),
        (["D0 -> D: off * D0", "D -> D0: D", "C0 -> C: D * C0"], {"off": 0, "D0": 1, "D": 0}),
    ],
    ids=["used up", "rate rule", "fading", "pulse", "late event", "silent branch"],
)
def test_ligands_that_pass_or_come_late_and_silent_species_leave_the_same_lab(more, start, tmp_path):
    assert downstream(0.5, sent=0.05) == levels(cascade_file(tmp_path, more, **start), "A", "activity")


def test_rules_are_followed_as_reactions_are(tmp_path):
    lines = ["A0 := 1 - A", "drive := A * (1 - B)", "-> A: L * A0", "A ->: A", "B' = drive - B", *CASCADE[4:]]
    path = model_file(tmp_path, lines, START | {"drive": 0})
    assert signs(SbmlModel(path).graph()) == CHAIN
    assert downstream(0.5, sent=0.05) == levels(path, "A", "activity")
    assert levels(path, "B", "abundance") == {"A": 1, "B": 0.1, "C": 4 / 31}


def test_an_enzyme_is_inhibited_where_it_binds_its_substrate_and_not_its_phosphatase(tmp_path):
    lines = [
        line
        for enzyme, old, new in (["L", "A0", "A"], ["P", "A", "A0"], ["A", "B0", "B"], ["Q", "B", "B0"])
        for line in (
            f"{enzyme} + {old} -> {enzyme}{old}: {enzyme} * {old} - 1e4 * {enzyme}{old}",
            f"{enzyme}{old} -> {enzyme} + {new}: 1e4 * {enzyme}{old}",
        )
    ]
    start = START | {"P": 1, "Q": 1} | dict.fromkeys(["LA0", "PA", "AB0", "QB"], 0)
    path = model_file(tmp_path, lines, start)
    assert signs(SbmlModel(path).graph()) == {("A", "B"): 1}
    assert levels(path, "A", "activity") == {"A": 1, "B": 3 * 0.05 / 1.05}


def test_a_step_of_a_chain_is_knocked_down_without_touching_those_before_it(tmp_path):
    path = model_file(tmp_path, ["-> A: 1", "A -> B: A", "B -> C: B", "C ->: C"], dict.fromkeys("ABC", 0))
    assert levels(path, "B", "abundance") == {"A": 1, "B": 0.1, "C": 0.1}
    assert list(build_world(path, "sbml", targets=["B"]).panel.reagents) == ["si-B"]
    with pytest.raises(InputError, match="effect: abundance"):
        build_world(path, "sbml", panel={"reagents": {"drug": {"target": "B", "effect": "activity"}}})


def test_a_total_that_acts_through_an_unmeasured_form_is_a_hidden_cause(tmp_path):
    lines = [*CASCADE[:2], "B0 -> B: A * B0 / 100", CASCADE[3], "C0 -> C: B0 * C0", CASCADE[5]]
    truth = build_world(SbmlModel(model_file(tmp_path, lines, START), ["A", "B", "C"]), "sbml").truth
    assert (list(truth.graph.edges), truth.confounded) == ([("A", "B")], (("B", "C"),))


def test_a_panel_chooses_the_species_and_a_constant_one_can_be_a_target(tmp_path):
    fields = {"variables": {"Raf": ["A"], "C": []}, "unmeasured": ["L"]}
    reagents = {"starve": {"target": "L", "effect": "abundance"}}
    panel = Panel.from_mapping(fields | {"reagents": reagents})
    quiet = dict.fromkeys(["noise", "background", "loading_sd", "well_sd", "batch_sd", "culture_sd"], 0)
    world = build_world(
        cascade_file(tmp_path), "sbml", panel=panel, cells_per_well=1, inhibition=0.9, **quiet
    )
    assert set(world.truth.graph.edges) == {("L", "Raf"), ("Raf", "C")}
    wells = [PlannedWell(f"w{len(c)}", "", "", frozenset(c), "") for c in ([], ["starve"])]
    control, starved = world.lab.run(Batch(1, tuple(wells)))["Raf"]
    assert starved / control == pytest.approx(2 * 0.1 / 1.1, rel=1e-3)


def test_cells_differ_as_their_totals_do_and_a_copy_of_the_lab_repeats_them(tmp_path):
    lab = build_world(cascade_file(tmp_path), "sbml", total_sd=0.3, enzyme_sd=0).lab
    cells = lab.system.sample((), 300, np.random.default_rng(0))
    assert np.log(cells[:, 0]).std() == pytest.approx(0.3, rel=0.15)
    again = pickle.loads(pickle.dumps(lab)).system.sample((), 300, np.random.default_rng(0))
    np.testing.assert_array_equal(cells, again)


def test_a_stimulus_that_is_off_can_be_fixed(tmp_path):
    path = cascade_file(tmp_path, ["at 9: L = 0"])
    with pytest.raises(InputError, match="`fixed`"):
        SbmlModel(path).graph()
    assert levels(SbmlModel(path, fixed={"L": 3}), "A", "mechanism", left=1 / 3) == {
        "A": 0.5 / 0.75,
        "B": (1 / 3) / (3 / 7),
        "C": 0.25 / 0.3,
    }


@pytest.mark.parametrize(
    ("lines", "species", "message"),
    [
        (["A' = B0 - 2", "B0' = 2 - A"], None, "model.xml: the model does not settle: it keeps oscillating"),
        (["-> A: 1", "-> B: A", "B ->: B"], None, "does not settle: there is still change in A and B"),
        (["A' = A0 - A", "A0' = A - A0"], None, "rate rules conserve a sum"),
        (CASCADE, ["A", "A0"], "one form of each protein"),
        (CASCADE, ["A", "b"], "Did you mean 'B'"),
        (CASCADE[:4], ["A", "C"], "'C' is 0 at rest"),
        ([*CASCADE[:4], "C := 2 * B"], ["A", "C"], "a rule computes 'C'"),
    ],
)
def test_a_model_that_makes_no_lab_says_why(lines, species, message, tmp_path):
    with pytest.raises(InputError, match=message):
        SbmlModel(model_file(tmp_path, lines, START), species).graph()


def test_other_files_and_other_networks_are_refused(tmp_path):
    (tmp_path / "page.xml").write_text("<html>gone</html>")
    for network, message in [(tmp_path / "page.xml", "no SBML"), ("no.xml", "no such"), ("hubs", "=sbml")]:
        with pytest.raises(InputError, match=message):
            build_world(network, "sbml")
