import numpy as np
import pytest
from scipy import integrate

from planner import InputError
from planner.oracles.actions import Action, Exposure
from planner.oracles.networks import SbmlModel
from planner.simulation.world import build_world
from tests.support.sbml import CASCADE, START, cascade_file, model_file

TIMES = [0, 0.5, 2, 6]
# Three genes that repress each other in a ring, and so never settle.
RING = [line for a, b in ("AB", "BC", "CA") for line in (f"-> {b}: 10 / (1 + {a}^4)", f"{b} ->: {b}")]


def signs(graph):
    return {(a, b): sign for a, b, sign in graph.edges(data="sign")}


def test_wells_follow_the_files_equations_and_its_ligand_may_run_out(tmp_path):
    world = build_world(
        cascade_file(tmp_path, ["L ->: L"]), "sbml", times=TIMES, cells_per_well=1, culture_sd=0
    )
    assert world.truth.graph.graph["held"] == ()

    def course(times, activity):
        def rates(time, x):
            return np.array([np.exp(-time), activity * x[0], x[1]]) * (1 - x) - x

        return integrate.solve_ivp(rates, (0, 6), np.zeros(3), t_eval=times, rtol=1e-9, atol=1e-12).y.T

    places = [world.truth.nodes.index(name) for name in "ABC"]
    inhibitor, rng = Action(places[0], "activity", strength=0.9), np.random.default_rng(0)
    levels = [world.lab.system.pathway.levels_at(Exposure((inhibitor,), (), t), 1, rng)[0] for t in TIMES]
    peaks = course(np.linspace(0, 6, 200), 1).max(axis=0)
    np.testing.assert_allclose(np.array(levels)[:, places], course(TIMES, 0.1) / peaks, rtol=0.02)


def test_a_model_that_oscillates_asks_for_times_and_runs_with_them(tmp_path):
    path = model_file(tmp_path, RING, {"A": 1, "B": 2, "C": 0})
    with pytest.raises(InputError, match=r"model.xml: the model does not settle.*Give the times"):
        build_world(path, "sbml")
    truth = build_world(path, "sbml", times=TIMES).truth
    assert signs(truth.graph) == {("A", "B"): -1, ("B", "C"): -1, ("C", "A"): -1}
    assert truth.confounded == ()


def test_a_step_is_an_edge_only_while_it_can_be_seen_to_act(tmp_path):
    never_off = SbmlModel(model_file(tmp_path, CASCADE[:5], START), ["A", "B", "C"])
    assert signs(never_off.graph()) == {("A", "B"): 1}
    assert signs(never_off.graph(times=TIMES)) == {("A", "B"): 1, ("B", "C"): 1}
    slow_feedback = SbmlModel(
        cascade_file(tmp_path, ["-> D: (C - D) / 1e4", "A -> A0: 9 * D * A"], D=0), list("ABC")
    )
    assert ("C", "A") in slow_feedback.graph().edges
    assert ("C", "A") not in slow_feedback.graph(times=TIMES).edges


def test_a_total_that_acts_through_an_unmeasured_form_is_a_hidden_cause_in_time_too(tmp_path):
    lines = [*CASCADE[:2], "B0 -> B: A * B0 / 100", CASCADE[3], "C0 -> C: B0 * C0", CASCADE[5]]
    graph = SbmlModel(model_file(tmp_path, lines, START), ["A", "B", "C"]).graph(times=TIMES)
    assert (list(graph.edges), graph.graph["confounded"]) == ([("A", "B")], (("B", "C"),))


def test_times_that_make_no_lab_are_refused(tmp_path):
    path = cascade_file(tmp_path)
    with pytest.raises(InputError, match="Give later times"):
        SbmlModel(path).graph(times=[0])
    with pytest.raises(InputError, match="other times than the panel's"):
        build_world(SbmlModel(path).graph(), "sbml", times=TIMES)
    with pytest.raises(InputError, match="cannot be followed to the last time"):
        build_world(
            model_file(tmp_path, ["-> A: A * A", "-> B: A - B"], {"A": 1, "B": 0}), "sbml", times=TIMES
        )


def test_kholodenkos_cascade_is_a_loop_of_three(public_data):
    path = public_data / "sbml" / "BIOMD0000000010.xml"
    assert signs(SbmlModel(path).graph(times=[100, 600, 2400])) == {
        ("MKKK_P", "MKK_PP"): 1,
        ("MKK_PP", "MAPK_PP"): 1,
        ("MAPK_PP", "MKKK_P"): -1,
    }
