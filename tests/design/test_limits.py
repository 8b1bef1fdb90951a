from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner import Campaign, PlannerError
from planner.design.strategy import STRATEGIES, Proposal
from planner.records.batch import Request
from planner.simulation.trial import play
from planner.simulation.world import build_world

NAMES = ["anti-X1", "anti-X2", "anti-X3", "anti-X4"]


def limited_world(costs=(1, 1, 1, 1), most=2, prices=(0, 0, 0, 0), **sections):
    reagents = {
        name: {"target": name.removeprefix("anti-"), "effect": "activity", "cost": cost, "price": price}
        for name, cost, price in zip(NAMES, costs, prices, strict=True)
    }
    return build_world(
        size=5, cells_per_well=8, max_reagents_per_well=most, panel={"reagents": reagents} | sections
    )


prices = st.one_of(st.just((0, 0, 0, 0)), st.tuples(*[st.sampled_from([0, 4, 25])] * 4))
budgets = st.fixed_dictionaries(
    {"wells": st.integers(8, 30), "batches": st.integers(1, 3)},
    optional={
        "wells_per_batch": st.integers(4, 12),
        "money": st.integers(3, 60),
        "well_cost": st.sampled_from([0, 0.5]),
    },
)
designs = st.fixed_dictionaries(
    {"min_replicates": st.integers(1, 3), "controls_per_batch": st.integers(0, 3)},
    optional={
        "bridge": st.just("anti-X1"),
        "pin": st.just(["anti-X2"]),
        "veto": st.sampled_from([["anti-X3"], ["anti-X1+anti-X4"]]),
        "never_together": st.just(["anti-X1+anti-X2"]),
    },
)


@pytest.mark.parametrize("strategy", STRATEGIES)
@settings(max_examples=30)
@given(st.tuples(*[st.sampled_from([0, 1, 7])] * 4), st.integers(1, 3), prices, budgets, designs)
def test_no_plan_breaks_a_limit(strategy, costs, most, prices, budget, design):
    world = limited_world(costs, most, prices, budget=budget, design=design)
    campaign = Campaign(world.panel, strategy=strategy)
    batches = [Counter(well.condition for well in batch.wells) for batch in play(campaign, world.lab)]
    total, price = sum(batches, Counter()), dict(zip(NAMES, costs, strict=True))
    assert campaign.stop_reason
    assert len(batches) <= budget["batches"]
    assert total.total() <= budget["wells"]
    spent = sum(wells * (budget.get("well_cost", 0) + sum(map(price.get, c))) for c, wells in total.items())
    spent += sum(own for name, own in zip(NAMES, prices, strict=True) if any(name in c for c in total))
    assert spent <= budget.get("money", spent)
    for condition in total:
        assert len(condition) <= most
        assert "+".join(sorted(condition)) not in design.get("veto", ())
        assert "never_together" not in design or not {"anti-X1", "anti-X2"} <= condition
    for batch in batches:
        assert batch.total() <= budget.get("wells_per_batch", budget["wells"])
        assert min(batch.values()) >= design["min_replicates"]
        assert batch[frozenset()] >= design["controls_per_batch"]
        assert "bridge" not in design or batch[frozenset(["anti-X1"])]
    assert not batches or "pin" not in design or batches[0][frozenset(["anti-X2"])]


@pytest.mark.parametrize(
    ("sections", "limit"),
    [
        ({"budget": {"wells": 5}, "design": {"min_replicates": 3}}, "`budget.wells`"),
        ({"budget": {"wells": 50, "wells_per_batch": 5}, "design": {"min_replicates": 3}}, "wells_per_batch"),
        ({"budget": {"wells": 50, "money": 0.5}}, "budget.money"),
        ({"design": {"veto": NAMES}}, "design.veto"),
    ],
)
def test_a_panel_that_allows_no_plan_is_told_which_limit_to_relax(sections, limit):
    campaign = Campaign(limited_world(**sections).panel)
    assert campaign.ask() is None
    assert limit in campaign.stop_reason


@pytest.mark.parametrize(
    ("change", "message"), [({"wells": 49}, "49 wells"), ({"condition": frozenset(NAMES)}, "bars")]
)
def test_a_strategy_of_the_users_own_is_held_to_the_limits(change, message):
    class Greedy:
        method = "joint"

        def propose(self, situation):
            return Proposal((replace(Request(frozenset(), 1, "Why not."), **change),))

    with pytest.raises(PlannerError, match=message):
        Campaign(limited_world().panel, strategy=Greedy()).ask()
