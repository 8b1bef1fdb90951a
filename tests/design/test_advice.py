from dataclasses import replace

import numpy as np
import pytest

from planner.campaign.existing import advice_on
from planner.design.advice import idle_reagents
from planner.design.loops import plan_loops, plausible_graph
from planner.design.strategy import Situation
from planner.records.measurements import Well
from planner.records.network import Edge, Network
from planner.records.panel_sections import Reagent
from tests.support.drawn_networks import partly_measured, partly_measured_wells


def test_unmeasured_nodes_are_targets_descendants_and_breakers():
    network, (wells, panel) = partly_measured(), partly_measured_wells()
    advice = advice_on(network, wells, panel)
    assert advice.descendants == {
        "Mek": ("Mek", "Erk", "Raf"),
        "Raf": ("Mek", "Erk", "Raf"),
        "PI3K": ("Akt", "GSK3β", "S6K", "mTOR"),
    }
    assert (advice.breakers, advice.reagents, advice.unbreakable) == (("PI3K", "Raf"), ("LY", "Rafi"), ())
    assert set(plan_loops(plausible_graph(network), panel).breaking) == {
        frozenset(["LY"]),
        frozenset(["Rafi"]),
    }


def test_a_learner_that_ignores_unmeasured_nodes_still_gets_advice():
    wells, panel = partly_measured_wells()
    advice = advice_on(Network.from_edges(panel.variables, (), "mine"), wells, panel)
    assert advice.descendants == {"Mek": (), "Raf": (), "PI3K": ()}


@pytest.mark.parametrize("effect", ["activity", "abundance"])
def test_a_reagent_on_an_unmeasured_node_is_judged_by_the_first_readings_below_it(effect):
    (wells, panel), rng = partly_measured_wells(), np.random.default_rng(0)
    reagents = {name: panel.reagents[name].model_copy(update={"effect": effect}) for name in ("LY", "Rafi")}
    panel = panel.model_copy(update={"reagents": reagents})
    shifts = {"control": 0, "LY": 0, "Rafi": np.array([0, -2, -2, 0, 0, 0])}
    wells = replace(
        wells,
        wells=tuple(
            Well(f"{name} {k}", panel.condition(name), shift + rng.normal(size=(2000, 6)))
            for name, shift in shifts.items()
            for k in range(8)
        ),
    )
    network = partly_measured()
    assert idle_reagents(Situation(panel, wells, (), 0, lambda *_: network), network) == ["LY"]


def test_advice_names_the_antibody_and_the_catalogue_reagent_that_would_settle_most():
    wells, panel = partly_measured_wells()
    offer = {"target": "Akt", "effect": "activity", "price": 90}
    panel = panel.model_copy(update={"reagents": panel.reagents | {"MK2206": Reagent(**offer)}})
    doubts = {("Akt", "S6K"): 0.5, ("Akt", "GSK3β"): 0.4, ("PI3K", "Erk"): 0.3, ("Erk", "S6K"): 0.1}
    edges = [Edge(*arc, "directed", "unknown", doubt) for arc, doubt in doubts.items()]
    network = Network.from_edges(panel.variables, edges, "mine", unmeasured=panel.unmeasured)
    found = [(p.kind, p.target, p.reagent, p.errors) for p in advice_on(network, wells, panel).purchases]
    assert found == [("reagent", "Akt", "MK2206", 0.9), ("antibody", "PI3K", None, 0.3)]
