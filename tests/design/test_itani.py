from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.campaign.campaign import Campaign
from planner.design.itani import Itani
from planner.learners.itani import learn_itani
from planner.records.condition import condition_name
from planner.simulation.trial import run_trial
from planner.simulation.world import build_world


def counts(batch):
    return Counter(condition_name(well.condition) for well in batch.wells)


def test_a_campaign_on_exact_distributions_recovers_figure_4():
    world = build_world(
        "figure4", "discrete", 1, states=2, scheme="maxent", exact=True, cells_per_well=10**12
    )
    trial = run_trial(world, Itani(wells_per_condition=1))
    probes, breaking = map(counts, trial.campaign.batches)
    assert probes == Counter(["control", "anti-7", "anti-8", "anti-10"])
    assert breaking == Counter(
        ["control", "anti-10+anti-7+anti-8", "anti-7+anti-8", "anti-10+anti-7", "anti-10+anti-8"]
    )
    assert (trial.score.correct, trial.score.errors) == (16, 0)


def test_breakers_that_do_not_fit_in_a_well_are_cut_with_a_message():
    world = build_world("figure4", "linear", 0, cells_per_well=5000, max_reagents_per_well=1)
    campaign = run_trial(world, "itani").campaign
    assert "best-supported" in " ".join(campaign.batches[1].notes)
    assert "best-supported" in " ".join(campaign.network().notes)


@pytest.mark.parametrize("seed", range(4))
def test_the_method_finds_every_condition_in_a_finished_campaign(seed):
    world = build_world("cascade", "linear", seed, size=8, abundance_share=0.3, cells_per_well=10)
    campaign = run_trial(world, "itani").campaign
    assert sum(map(len, campaign.batches)) == 48
    assert learn_itani(campaign.measurements(), world.panel).edges == campaign.network().edges


@settings(max_examples=30)
@given(
    oracle=st.sampled_from(["linear", "discrete"]),
    budget=st.fixed_dictionaries(
        {"wells": st.integers(4, 30), "batches": st.integers(1, 4)},
        optional={"wells_per_batch": st.integers(4, 12), "money": st.integers(4, 30)},
    ),
    design=st.fixed_dictionaries(
        {"min_replicates": st.integers(1, 2), "controls_per_batch": st.integers(0, 2)}
    ),
    per_well=st.integers(1, 3),
    cells=st.sampled_from([1, 200]),
    lost=st.integers(0, 1),
)
def test_any_budget_is_kept_and_ends_in_a_network(oracle, budget, design, per_well, cells, lost):
    sections = {"budget": budget, "design": design}
    world = build_world(
        "cascade", oracle, size=7, cells_per_well=cells, max_reagents_per_well=per_well, panel=sections
    )
    campaign = Campaign(world.panel, strategy="itani")
    while batch := campaign.ask():
        results = world.lab.run(batch)
        campaign.tell(
            results[~results["sample"].isin([w.sample for w in batch.wells[1 : 1 + lost]])], close=True
        )
    wells = [well.condition for batch in campaign.batches for well in batch.wells]
    assert 0 < len(wells) <= budget["wells"] and max(map(len, wells)) <= per_well
    assert sum(map(world.panel.cost, wells)) <= budget.get("money", 1000)
    assert "I_C is" in " ".join(campaign.network().notes)
