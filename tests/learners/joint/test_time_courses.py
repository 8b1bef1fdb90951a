"""Learning from time courses that an ODE solver made, where no reagent tells the answer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

import planner
from planner.errors import InputError
from planner.search.support import weigh_support

TIMES = (0, 2, 4, 7, 10, 15, 20, 30, 45, 60)


def solved(rates, size, times):
    return 100 * np.exp(solve_ivp(rates, (0, max(times)), np.zeros(size), t_eval=times, rtol=1e-7).y.T)


def wells(rates, names="ABC", times=TIMES, replicates=4):
    readings = solved(rates, len(names), times).repeat(replicates, axis=0)
    readings *= np.exp(np.random.default_rng(0).normal(0, 0.04, readings.shape))
    frame = pd.DataFrame(readings, columns=list(names))
    return frame.assign(reagents="control", time=np.repeat(times, replicates))


def learned(frame, **assay):
    names = list(frame.columns.drop(["reagents", "time"]))
    keys = {"variables": names, "transform": "log", "assay": {"cells_per_well": 1} | assay}
    return planner.learn(frame, planner.Panel.from_mapping(keys))


def claims(network):
    return {edge.source + edge.target for edge in network.select()}


def chain(time, x):
    """In logs, of amounts that approach their parent's."""
    return np.expm1(np.array([2.0, x[0], x[1]]) - x) / [6, 8, 10]


def fork(time, x):
    return np.expm1(np.array([2.0, x[0], x[0]]) - x) / [6, 8, 18]


@pytest.fixture(scope="module")
def of_chain():
    return learned(wells(chain))


def test_delay_tells_a_chain_from_a_fork(of_chain):
    assert claims(of_chain) == {"AB", "BC"}
    assert claims(learned(wells(fork))) == {"AB", "AC"}


def test_the_reach_of_the_stimulus_is_learned(of_chain):
    assert [(own.compound, own.target, own.sign) for own in of_chain.inputs] == [("stimulus", "A", 1)]


def test_a_stimulus_goes_by_its_name_and_reaches_what_the_panel_says():
    network = learned(wells(chain, replicates=1), stimulus={"EGF": {"target": "A"}})
    assert [(own.compound, own.target, own.status) for own in network.inputs] == [("EGF", "A", "present")]


def test_the_unit_of_time_does_not_matter(of_chain):
    frame = wells(chain)
    in_seconds = learned(frame.assign(time=60 * frame["time"]))
    assert [edge.status for edge in in_seconds.edges] == [edge.status for edge in of_chain.edges]
    assert in_seconds.predict("control", time=720)["expected"].tolist() == pytest.approx(
        of_chain.predict("control", time=12)["expected"].tolist(), rel=0.01
    )


def ringing(time, x):
    return (np.array([3.0 - 2.5 * x[1], 2 * x[0], x[1]]) - x) / [10, 12, 6]


@pytest.fixture(scope="module")
def of_ringing():
    return learned(wells(ringing))


def test_feedback_onto_an_inhibited_parent_is_doubted_where_the_model_misfits(of_ringing):
    a, b = map(of_ringing.model.nodes.index, "AB")

    def support(misfit):
        posterior = replace(of_ringing.model)
        vars(posterior).update(diagnosis=of_ringing.model.diagnosis._replace(misfit=misfit), cut_nodes=[a])
        return weigh_support(posterior).edge

    assert support(0.5)[b, a] <= 0.5 < min(support(0.0)[b, a], support(0.5)[a, b])


def test_a_damped_oscillation_is_fitted_between_its_readings(of_ringing):
    network, unread = of_ringing, [5.5, 17, 25, 37]
    assert {edge.source + edge.target for edge in network.edges if edge.confidence > 0.5} == {
        "AB",
        "BA",
        "BC",
    }
    predicted = [network.predict("control", time=time)["expected"] for time in unread]
    assert np.log(predicted) == pytest.approx(np.log(solved(ringing, 3, unread)), abs=0.1)


def test_a_stimulus_that_wears_off_is_no_feedback_loop():
    def fading(time, x):
        return (np.array([0.7 + 2 * np.exp(-time / 12), x[0], x[1]]) - x) / [3, 6, 10]

    network = learned(wells(fading))
    assert claims(network) <= {"AB", "BC"} and claims(network)
    peak, late = (network.predict("control", time=time)["expected"][0] for time in (6, 60))
    assert np.log([peak, late]) == pytest.approx(np.log(solved(fading, 3, [6, 60])[:, 0]), abs=0.1)


def test_nodes_that_settle_before_the_first_reading_are_not_ordered():
    rng, times = np.random.default_rng(0), np.repeat([0, 30, 60, 120], 30)
    first = (times > 0) + rng.normal(0, 0.3, len(times))
    frame = pd.DataFrame(
        {"A": first, "B": first + rng.normal(0, 0.2, len(times)), "C": rng.normal(0, 0.3, len(times))}
    )
    network = learned(np.exp(frame).assign(reagents="control", time=times))
    assert not claims(network)
    assert [(edge.source, edge.target) for edge in network.select("unoriented")] == [("A", "B")]
    assert any("too coarse to order A - B" in note and "earlier than at 30" in note for note in network.notes)


def test_a_time_course_too_large_to_learn_is_refused_at_once():
    names, shelf = [f"V{k}" for k in range(150)], {f"r{k}": {"effect": "mechanism"} for k in range(60)}
    keys = {"variables": names, "reagents": shelf, "budget": {"wells": 400}}
    panel = planner.Panel.from_mapping(keys | {"assay": {"cells_per_well": 1, "times": TIMES}})
    with pytest.raises(InputError, match="61 conditions at 10 times can be learned for at most 86"):
        planner.Campaign(panel)
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(size=(60, 150)), columns=names)
    with pytest.raises(InputError, match="60 conditions at 10 times"):
        planner.learn(frame.assign(reagents=list(shelf), time=TIMES * 6), panel)


@pytest.mark.parametrize("seed", [8, 11])
def test_a_ligand_that_feeds_two_fast_nodes_gives_no_backwards_edge_or_loop(seed):
    rng, times = np.random.default_rng(seed), np.tile(np.repeat([0, 30, 60, 120], 15), 2)
    given = np.arange(len(times)) >= len(times) / 2
    first = given * (times > 0) + rng.normal(0, 0.3, len(times))
    logs = {"A": first, "B": first + rng.normal(0, 0.2, len(times)), "C": rng.normal(0, 0.3, len(times))}
    frame = np.exp(pd.DataFrame(logs)).assign(reagents=np.where(given, "L", "control"), time=times)
    keys = {"variables": list("ABC"), "reagents": {"L": {"effect": "mechanism"}}, "transform": "log"}
    network = planner.learn(frame, planner.Panel.from_mapping(keys | {"assay": {"cells_per_well": 1}}))
    links = claims(network) | {edge.source + edge.target for edge in network.select("unoriented")}
    assert links == {"AB"}


def test_a_jump_from_time_0_to_the_steady_state_is_no_link():
    frame = wells(lambda time, x: np.array([1.5, 1.5, 0]) - x, times=(0, 100), replicates=20)
    network = learned(frame.assign(time=np.where(frame["time"], "steady state", "0")))
    assert not network.select() and not network.select("unoriented")
    assert any("time 0 were left out" in note for note in network.notes)


def test_one_early_well_does_not_make_fast_nodes_lag():
    frame = wells(lambda time, x: np.array([1.0, 0, 0]) - x, times=(0, 60, 120, 240, 480))
    early = frame[:1].assign(time=1, A=np.nan, B=np.nan)
    assert not learned(pd.concat([frame, early], ignore_index=True)).model.diagnosis.lagging.any()
