from collections import Counter
from dataclasses import replace

import networkx as nx
import pytest

from planner import Campaign
from planner.design.loops import plan_loops
from planner.errors import InputError
from planner.oracles.faults import FaultyLab
from planner.simulation.ceiling import Ceiling
from planner.simulation.scoring import score
from planner.simulation.trial import play, run_trial
from planner.simulation.world import build_world

LOOPS = nx.DiGraph(["ab", "bc", "cd", "db", "de", "ef", "fe", "gf"])
PAIRS = nx.DiGraph(["ab", "cd", "ef", "gh", "ij", "kl"])


def wells_of(campaign, first=0):
    return [well for batch in campaign.batches[first:] for well in batch.wells]


def test_exact_distributions_give_all_of_figure_4_with_two_breakers():
    world = build_world(
        "figure4", "discrete", 1, states=2, exact=True, cells_per_well=10**12, wells=10, batches=2
    )
    trial = run_trial(world)
    assert trial.score.errors == 0
    assert set(trial.campaign.advice().breakers) in ({"7", "8"}, {"7", "10"})


def test_the_breakers_are_run_and_every_well_says_why():
    trial = run_trial(build_world(LOOPS, targets=list("abeg"), cells_per_well=40))
    advice, wells = trial.campaign.advice(), wells_of(trial.campaign)
    assert trial.score.errors == 0
    assert advice.breakers == ("b", "e")
    assert advice.descendants["e"] == ("e", "f")
    assert {"anti-b", "anti-e"} in [well.condition for well in wells]
    assert all(well.purpose.endswith(".") for well in wells)


def test_loops_are_broken_in_turn_where_the_breakers_do_not_fit_one_well():
    graph = nx.DiGraph(["ab", "ba", "cd", "dc", "ef", "fe"])
    plan = plan_loops(graph, build_world(graph, targets=list("ace"), max_reagents_per_well=2).panel)
    assert list(plan.breaking) == [{"anti-a", "anti-c"}, {"anti-e"}]
    assert list(plan.leaving_out) == [{"anti-c"}, {"anti-a"}]


def test_an_empty_network_is_settled_early_with_no_well_spent_on_loops():
    campaign = run_trial(build_world("empty", "kinetic", size=6, cells_per_well=500)).campaign
    assert len(wells_of(campaign)) <= 24
    assert "settled" in campaign.stop_reason
    assert not any(well.purpose.startswith(("Breaks", "Leaves")) for well in wells_of(campaign))


def test_what_the_shelf_cannot_settle_names_a_target_to_buy():
    campaign = run_trial(build_world(nx.DiGraph(["ab", "cd"]), targets=["c"], cells_per_well=500)).campaign
    (question,) = campaign.advice().questions
    assert "Nothing more can be learned" in campaign.stop_reason
    assert {question.source, question.target} == {"a", "b"}
    assert (question.condition, question.buy in "ab") == (None, True)
    assert campaign.advice().purchases[0].target in "ab"


def test_an_unbreakable_loop_is_named():
    world = build_world(LOOPS, targets=list("aeg"), cells_per_well=200, break_every_loop=False)
    assert [set(loop) for loop in run_trial(world).campaign.advice().unbreakable] == [set("bcd")]


def with_controls_only(world):
    campaign = Campaign(world.panel)
    frame = world.lab.run(Campaign(world.panel, strategy="singles").ask())
    controls = [w.sample for w in Campaign(world.panel, strategy="singles").ask().wells if not w.condition]
    frame = frame[frame["sample"].isin(controls)]
    campaign.tell(frame.assign(sample="old-" + frame["sample"].astype(str), reagents="control"))
    return campaign


def test_data_in_hand_count_and_a_focus_draws_the_wells():
    options = {"targets": list("acegik"), "cells_per_well": 10, "max_reagents_per_well": 1, "wells": 56}
    campaign = with_controls_only(build_world(PAIRS, **options, panel={"design": {"focus": [["e", "f"]]}}))
    cheapest = {frozenset((q.source, q.target)): q.condition for q in campaign.advice().questions}
    uses = Counter(name for well in campaign.ask().wells for name in well.condition)
    assert cheapest[frozenset("ef")] == {"anti-e"}
    assert all(question.cost for question in campaign.advice().questions if question.condition is not None)
    assert uses.most_common(1)[0][0] == "anti-e"


def test_short_money_goes_to_the_cheaper_of_two_equal_reagents():
    reagents = {
        name: {"target": "a", "effect": "activity", "cost": cost}
        for name, cost in [("dear", 9), ("plain", 1)]
    }
    sections = {"reagents": reagents, "budget": {"wells": 24, "batches": 2, "money": 24}}
    campaign = with_controls_only(build_world(nx.DiGraph(["ab"]), cells_per_well=10, panel=sections))
    uses = Counter(name for well in campaign.ask().wells for name in well.condition)
    assert uses["plain"] > 2 * uses["dear"]


def test_failed_wells_are_made_up_for():
    world = build_world(LOOPS, targets=list("abeg"), cells_per_well=40)
    campaign = Campaign(world.panel)
    first = campaign.ask()
    frame = world.lab.run(first)
    campaign.tell(
        frame[frame["sample"].isin([w.sample for w in first.wells if "anti-g" not in w.condition])],
        close=True,
    )
    assert any("anti-g" in well.condition for well in campaign.ask().wells)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_reagent_that_did_nothing_is_planned_around(seed):
    world = build_world(LOOPS, seed=seed, targets=list("abceg"), cells_per_well=400)
    campaign = Campaign(world.panel)
    list(play(campaign, replace(world, lab=FaultyLab(world.lab, dead=("anti-b",))).lab))
    assert "anti-b" not in campaign.advice().reagents
    assert not any("anti-b" in well.condition for well in wells_of(campaign, first=1))
    assert score(campaign.network(), world.truth).false_claims == 0


@pytest.mark.parametrize(("wells", "alone"), [(48, True), (16, False)])
def test_the_first_batch_shows_each_reagent_and_ligand_alone_where_the_budget_allows(wells, alone):
    panel = build_world(size=8, reagent_share=1.0, ligands=2, max_reagents_per_well=3, wells=wells).panel
    conditions = {well.condition for well in Campaign(panel).ask().wells}
    assert all({name} in conditions for name in panel.reagents) == alone
    assert frozenset().union(*conditions) == set(panel.reagents)


def test_the_wells_that_check_a_loop_are_run_and_confirm_it():
    graph = nx.DiGraph(["ab", "bc", "ca", "cd", "de", "ef"])
    world = build_world(graph, targets=list("abdef"), cells_per_well=200, max_reagents_per_well=2, wells=32)
    trial = run_trial(world)
    checks = {well.condition for well in wells_of(trial.campaign) if well.purpose.startswith("Checks")}
    assert frozenset(["anti-a", "anti-b"]) in checks
    assert trial.loops == {"checkable_loops": 1, "loops_confirmed": 1, "loops_falsely_confirmed": 0}


def test_the_ceiling_spends_no_first_well_on_a_target_that_acts_on_nothing():
    world = build_world(PAIRS, targets=list("abcdef"), cells_per_well=10, wells=16, batches=2)
    first, second = run_trial(world, Ceiling()).campaign.batches
    assert frozenset().union(*(well.condition for well in first.wells)) == {"anti-a", "anti-c", "anti-e"}
    assert len(second) == 8
    with pytest.raises(InputError, match="true network"):
        Campaign(world.panel, Ceiling()).ask()
