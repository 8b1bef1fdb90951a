"""Checks of a claimed loop A -> B -> C -> A, on wells whose means are written out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from planner.quality.responses import reagent_responses
from planner.quality.round_trips import RoundTrips, checked_loops
from planner.records.measurements import Measurements, Well
from planner.records.network import Edge, Network
from planner.records.panel import Panel

PANEL = Panel.from_mapping(
    {
        "variables": list("ABCXY"),
        "reagents": {f"i{node}": {"target": node, "effect": "activity"} for node in "ABC"},
        "transform": "none",
    }
)
LOOP = {"control": (0, 0, 0), "iA": (-0.5, -2, -1), "iB": (-1, -0.5, -2), "iA+iB": (-1, -2, -2)}
ADDING_UP = LOOP | {"iA+iB": (-1.5, -2.5, -3)}


def measured(means, seed=0, cells=50, loading=0.0, replicates=6, panel=PANEL):
    rng = np.random.default_rng(seed)

    def readings(levels):
        well = np.array([*levels, 0, 0]) + rng.normal(0, 0.1, 5) + rng.normal(0, loading)
        return well + rng.normal(0, 0.1, (cells, 5))

    wells = (
        Well(f"{name} {k}", panel.condition(name), readings(levels))
        for name, levels in means.items()
        for k in range(replicates)
    )
    return Measurements(PANEL.variables, tuple(wells))


def claimed(confidence=1.0):
    return Network.from_edges(
        "ABCXY", [Edge(*arc, "directed", "present", confidence) for arc in ("AB", "BC", "CA")], ""
    )


def checked(data, network=None):
    (loop,) = checked_loops(network or claimed(), data, PANEL, reagent_responses(data, PANEL))
    return loop


def test_a_response_that_comes_round_and_fades_once_cut_confirms_the_loop():
    loop = checked(measured(LOOP))
    assert loop.confirmed
    assert "iA moved B and iB moved A" in loop.evidence


def test_a_leg_gives_the_contrasts_of_the_four_conditions():
    data = measured(LOOP)
    mean = {
        name: np.mean([w.values[:, 2] for w in data.wells if w.sample.split()[0] == name]) for name in LOOP
    }
    bare = Network.from_edges("ABCXY", [*claimed().select(), Edge("A", "X", "directed", "present", 1.0)], "")
    leg, _ = RoundTrips(bare, data, PANEL).legs(tuple("ABC"), ["iA", "iB"])
    assert leg.response.size == pytest.approx(mean["iA"] - mean["control"])
    assert leg.fading.size == pytest.approx(mean["iA+iB"] - mean["iB"] - leg.response.size)


@pytest.mark.parametrize(
    ("means", "why"),
    [
        (ADDING_UP, "persisted"),
        (LOOP | {"iB": (0, 0, -2), "iA+iB": (0, -2, -2)}, "iB has not been seen to move A"),
        ({name: LOOP[name] for name in ("control", "iA", "iB")}, "no response has yet been seen to fade"),
        ({name: LOOP[name] for name in ("control", "iA")}, "none has been run on B and C"),
    ],
)
def test_less_than_that_does_not(means, why):
    loop = checked(measured(means))
    assert not loop.confirmed
    assert why in loop.evidence


def test_feedback_alone_does_not_confirm_a_doubtful_route():
    assert "in doubt" in checked(measured(LOOP), claimed(0.9)).evidence
    assert "a reagent on C to tell" in checked(measured(LOOP, cells=1)).evidence
    bulk = measured(LOOP | {"iC": (-2, -1, -0.5)}, cells=1)
    beside = Network.from_edges(
        "ABCXY", [*claimed().select(), Edge("B", "X", "directed", "present", 1.0)], ""
    )
    assert checked(bulk).confirmed
    assert "a reagent on X to tell" in checked(bulk, beside).evidence


def test_unequal_loading_is_taken_out():
    leg, _ = RoundTrips(claimed(), measured(LOOP, loading=2.0), PANEL).legs(tuple("ABC"), ["iA", "iB"])
    assert leg.fading.error < 0.15


def test_responses_that_only_add_up_seldom_pass_for_a_loop():
    weak = {name: np.multiply(levels, 0.25) for name, levels in ADDING_UP.items()}
    assert sum(checked(measured(weak, seed, replicates=3)).confirmed for seed in range(100)) <= 8


def test_a_loop_that_runs_under_one_ligand_is_confirmed_there_whatever_another_dose_does():
    shelf = {name: {"effect": "mechanism"} for name in ("EGF", "PMA")} | {"iA2": PANEL.reagents["iA"]}
    fields = {"reagents": PANEL.reagents | shelf, "design": {"one_of": ["EGF", "PMA"]}, "transform": "none"}
    panel = Panel.from_mapping(fields | {"variables": PANEL.variables})
    means = {f"{name}+PMA".removeprefix("control+"): levels for name, levels in LOOP.items()}
    means |= {name.replace("PMA", "EGF"): (0, 0, 0) for name in means}
    data = measured(means | {"iA+iA2+PMA": (9, 9, 9), "iA2+PMA": (0, 0, 0)}, panel=panel)
    (loop,) = checked_loops(claimed(), data, panel, reagent_responses(data, panel))
    assert loop.confirmed
    assert "came round under PMA" in loop.evidence


def test_a_response_is_not_seen_to_pass_an_unmeasured_member():
    panel, data = PANEL.model_copy(update={"unmeasured": ("U",)}), measured(LOOP)
    edges = [Edge(*arc, "directed", "present", 1.0) for arc in ("AB", "BC", "CU", "UA")]
    network = Network.from_edges("ABCXY", edges, "", unmeasured="U")
    (loop,) = checked_loops(network, data, panel, reagent_responses(data, panel))
    assert not loop.confirmed
    assert "a reading of U" in loop.evidence


def in_time(means, times_of):
    """Every response grows in proportion to the time."""
    wells = [
        replace(well, sample=f"{well.sample} at {time}", time=time)
        for seed, time in enumerate([0.2, 0.6, 1.0])
        for well in measured(
            {name: time * np.array(own) for name, own in means.items() if time in times_of(name)}, seed
        ).wells
    ]
    return Measurements(PANEL.variables, tuple(wells))


@pytest.mark.parametrize("pair_times", [[0.2, 0.6, 1.0], [0.6], [0.2]])
def test_a_pair_that_was_read_early_does_not_pass_for_fading(pair_times):
    data = in_time(ADDING_UP, lambda name: pair_times if "+" in name else [0.2, 0.6, 1.0])
    assert not checked(data).confirmed


@pytest.mark.parametrize("pair_times", [[0.2, 0.6, 1.0], [1.0]])
def test_a_time_course_confirms_a_loop(pair_times):
    assert checked(in_time(LOOP, lambda name: pair_times if "+" in name else [0.2, 0.6, 1.0])).confirmed
