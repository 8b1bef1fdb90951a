from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy import integrate

import planner
from planner import InputError, Panel
from planner.oracles.actions import Action, Exposure
from planner.oracles.replay import ReplayLab
from planner.records.batch import Batch, PlannedWell
from planner.records.measurements import Measurements, Well
from planner.simulation.likely_labs import LikelyLabs
from planner.simulation.world import build_world

TIMES = [0, 5, 20, 60]
CHAIN = nx.DiGraph([("a", "b", {"sign": 1}), ("b", "c", {"sign": 1})])
QUIET = dict.fromkeys(["noise", "background", "loading_sd", "well_sd", "batch_sd", "culture_sd"], 0)
EARLY = (Action(0, "activity", -1, 0.9), Action(1, "abundance", 1, 0.5))
LIGAND = (Action(2, "mechanism", 1, 0.95),)


def biology(network="cascade", seed=0, **options):
    """Without differences between cells."""
    timed = build_world(network, "enzyme", seed, times=TIMES, size=6, **options).lab.system.pathway
    alike = replace(timed.pathway, total_sd=0 * timed.pathway.total_sd, enzyme_sd=0, culture_sd=0)
    return replace(timed, pathway=alike)


def cell(timed, time, before=(), added=()):
    return timed.levels_at(Exposure(before, added, time), 1, np.random.default_rng(0))[0]


def batch_at(*wells):
    planned = (
        PlannedWell(f"w{k}", "", "", frozenset(held), "", *block, time=time)
        for k, (held, time, *block) in enumerate(wells)
    )
    return Batch(1, tuple(planned))


def readings(world, *wells):
    return world.lab.run(batch_at(*wells)).groupby("sample").mean().to_numpy()


@pytest.mark.parametrize(("seed", "desensitisation"), [(0, 0), (1, 0.8), (2, 0), (3, 0.5)])
def test_cells_follow_the_rate_equations_from_their_starved_state(seed, desensitisation):
    timed = biology(seed=seed, desensitisation=desensitisation)
    p, j = timed.pathway, timed.pathway.michaelis
    activity, total, boost = np.ones((3, 6))
    activity[0], total[1], boost[2] = 0.1, 2, 20

    def rates(time, f, starved):
        sent = (activity * total * f.clip(1e-12) / p.resting)[:, None] ** p.hill
        drives = p.leak + (1 - p.leak) * (1 + p.half) * sent / (p.half + sent)

        def enzyme(acts):
            either = np.where(acts.any(0), (drives * acts).sum(0) / acts.sum(0).clip(1), 1)
            return np.where(p.needs_all, drives.prod(0, where=acts), either)

        kinase = (
            p.resting_ratio
            * enzyme(p.weights > 0)
            * (timed.basal if starved else boost * timed.stimulus(time))
        )
        return timed.phosphatases * (kinase * (1 - f) / (j + 1 - f) - enzyme(p.weights < 0) * f / (j + f))

    def solved(start, times, starved):
        span, tight = (0, times[-1]), {"rtol": 1e-8, "atol": 1e-11}
        return integrate.solve_ivp(rates, span, start, "LSODA", times, args=(starved,), **tight).y.T

    times = [0, 0.5, 5, 20, 60]
    expected = total * solved(solved(p.resting, [1e6], True)[0], times, False) / p.resting
    np.testing.assert_allclose([cell(timed, time, EARLY, LIGAND) for time in times], expected, rtol=0.02)


@pytest.mark.parametrize("desensitisation", [0, 0.8])
def test_late_wells_are_those_of_the_same_lab_at_steady_state(desensitisation):
    options = {"seed": 1, "size": 6, "ligands": 1, "cells_per_well": 20}
    steady = build_world("cascade", "flow", **options)
    timed = build_world("cascade", "flow", times=TIMES, desensitisation=desensitisation, **options)
    held = [next(iter(steady.panel.reagents)), "ligand-1"]
    np.testing.assert_allclose(readings(timed, (held, 1e6)), readings(steady, (held, np.inf)), rtol=1e-3)


def test_a_protein_relaxes_at_its_own_speed_and_speeds_follow_the_times():
    timed = biology(nx.empty_graph("abcdef", nx.DiGraph))
    nudges = tuple(Action(node, "mechanism", 1, 0.01) for node in range(6))
    start, end = cell(timed, 0), cell(timed, 1e4, added=nudges)
    for node, time in enumerate(timed.relaxation):
        left = (end - cell(timed, time, added=nudges)) / (end - start)
        assert left[node] == pytest.approx(np.exp(-1), rel=0.02)
    minutes, seconds = (
        build_world(oracle="enzyme", size=40, times=times).lab.system.pathway.relaxation
        for times in ([0, 5, 60], [0, 300, 3600])
    )
    assert 7 < minutes.max() / minutes.min() <= 10
    np.testing.assert_allclose(seconds, 60 * minutes)


def test_the_stimulus_travels_down_from_the_top_or_from_its_stated_target():
    timed = biology(CHAIN, speed_spread=1)
    start, early, end = (cell(timed, time) for time in (0, timed.relaxation[0], 1e4))
    done = (early - start) / (end - start)
    assert (start < 0.8).all() and 1 > done[0] > done[1] > done[2] > 0
    aimed = biology(CHAIN, panel={"assay": {"cells_per_well": 9, "stimulus": {"EGF": {"target": "b"}}}})
    assert list(cell(aimed, 0) < 0.99) == [False, True, True]


def test_a_desensitised_stimulus_overshoots():
    peaks = [max(cell(biology(CHAIN, desensitisation=share), t)[0] for t in TIMES) for share in (0, 0.8)]
    assert peaks[0] < 1.001 and peaks[1] > 1.3


def test_inhibitors_act_before_time_0_and_ligands_after_it():
    reagents = {"si": {"target": "b", "effect": "abundance"}}
    reagents["EGF"] = {"target": "b", "effect": "mechanism", "direction": "up"}
    world = build_world(CHAIN, "bulk", times=TIMES, cells_per_well=1, panel={"reagents": reagents}, **QUIET)
    levels = readings(world, ([], 0), (["EGF"], 0), (["si"], 0), ([], 5), (["EGF"], 5))[:, 1]
    assert levels[1] == pytest.approx(levels[0], rel=0.1) and levels[2] < 0.3 * levels[0]
    assert levels[4] > 2 * levels[3]


def test_a_line_that_lacks_an_edge_passes_no_signal_over_it():
    lines = {"blocks": ["cut", "whole"], "differing_edges": 1}
    world = build_world(CHAIN, "bulk", times=TIMES, cells_per_well=1, **lines, **QUIET)
    last = readings(world, *(([], time, block) for block in lines["blocks"] for time in (0, 60)))[:, 2]
    assert last[1] == pytest.approx(last[0], rel=0.1) and last[3] > 1.3 * last[2]


@pytest.mark.parametrize(
    ("oracle", "options", "message"),
    [
        ("linear", {}, "only a steady state"),
        ("kinetic", {}, "only a steady state"),
        ("discrete", {}, "time"),
        ("flow", {"desensitisation": 1}, "`desensitisation` must be"),
        ("flow", {"time_scale": 0}, "`time_scale` must be"),
        ("flow", {"times": [-1]}, "times"),
    ],
)
def test_a_lab_that_cannot_have_time_says_why(oracle, options, message):
    with pytest.raises(InputError, match=message):
        build_world(CHAIN, oracle, **{"times": TIMES} | options)


@pytest.mark.parametrize("oracle", ["linear", "flow"])
def test_a_steady_lab_refuses_a_timed_well(oracle):
    with pytest.raises(InputError, match="steady state"):
        readings(build_world(CHAIN, oracle), ([], 5))


def test_a_panels_own_times_reach_the_lab_and_the_forecast():
    fields = {"variables": ["a", "b"], "reagents": {"si": {"target": "a", "effect": "abundance"}}}
    limits = {"assay": {"cells_per_well": 1, "times": [0, 9]}, "budget": {"wells": 8, "batches": 1}}
    panel = Panel.from_mapping(fields | limits)
    start, end = readings(LikelyLabs.of(panel, None, None).world(0, 8), ([], 0), ([], 9))
    assert (end / start).max() > 2
    assert build_world("cascade", "bulk", panel=panel, times=[]).panel.times == (np.inf,)
    result = planner.forecast(panel, [8], networks=2, strategy="random")
    assert list(result.table["wells"]) == [8] and "the panel's times" in result.notes[0]


def test_replay_serves_the_well_of_the_time_asked_for():
    wells = tuple(Well(f"r{time}", frozenset(), np.array([[time]]), time=time) for time in (0.0, 5.0, 20.0))
    lab = ReplayLab(Measurements(("a",), wells))
    with pytest.raises(InputError, match="1 of control at time 7"):
        lab.run(batch_at(([], 7)))
    assert list(lab.run(batch_at(([], 20), ([], 0), ([], 5)))["a"]) == [20, 0, 5]
