import json

import networkx as nx
import pandas as pd
import pytest

from planner import Campaign
from planner.design.breakers import panel_breakers
from planner.records.panel import Panel
from planner.simulation.trial import run_trial
from planner.simulation.world import build_world
from tests.support.commands import run


def catalogue(prices, **options):
    return {f"anti-{t}": {"target": t, "effect": "activity", "price": p} | options for t, p in prices.items()}


def bought(batch):
    return frozenset().union(*(well.condition for well in batch.wells))


def test_money_is_kept_for_the_reagent_that_the_first_results_call_for():
    graph = nx.DiGraph(["ab", "bc", "cd"])
    graph.add_nodes_from("efghij")
    budget = {"wells": 16, "batches": 2, "money": 200}
    sections = {"reagents": catalogue(dict.fromkeys(graph, 100), cost=0), "budget": budget}
    trial = run_trial(build_world(graph, seed=1, cells_per_well=300, panel=sections), seed=1)
    first, second = trial.campaign.batches
    assert len(bought(first)) == 1
    assert bought(first).isdisjoint({"anti-a", "anti-b", "anti-c"})
    (new,) = bought(second) - bought(first)
    assert new in {"anti-b", "anti-c"}
    assert f"Buy for this batch: {new} (100)." in second.notes
    assert trial.summary()["cost"] == 200


def test_a_suspected_hub_is_bought_first_unless_it_is_far_dearer():
    def first_bought(price):
        sections = {
            "reagents": catalogue({"a": price, "b": 10, "c": 10, "d": 10}, cost=0),
            "budget": {"wells": 24, "batches": 3, "money": 30},
            "prior": {"network": ["a -> b", "a -> c", "a -> d", "b -> c"]},
        }
        return bought(Campaign(build_world(nx.DiGraph(["ab", "cd"]), panel=sections).panel).ask())

    assert (first_bought(10), first_bought(29)) == ({"anti-a"}, {"anti-b"})


def test_a_price_is_paid_once_for_all_doses_and_shown_with_the_batch(tmp_path):
    sections = {"reagents": catalogue({"a": 50}, dose=[1, 10]), "budget": {"wells": 24, "batches": 2}}
    campaign = Campaign.create(tmp_path, build_world(nx.DiGraph(["ab"]), panel=sections).panel)
    treated = sum(bool(well.condition) for well in campaign.ask().wells)
    totals = pd.read_csv(tmp_path / "batch-1" / "reagents.csv", index_col="substance")["cost"]
    assert (totals["(buy anti-a)"], totals["(whole batch)"]) == (50, 50 + treated)
    assert json.loads(run("status", tmp_path, "--json").out)["cost"] == 50 + treated


@pytest.mark.parametrize(("owned", "chosen", "cost"), [((), "anti-b", 6), (("anti-a",), "anti-a", 1)])
def test_the_breakers_count_the_prices_of_what_is_not_yet_owned(owned, chosen, cost):
    panel = Panel.from_mapping({"variables": ["a", "b"], "reagents": catalogue({"a": 80, "b": 5})})
    found = panel_breakers(nx.DiGraph(["ab", "ba"]), panel, owned=owned)
    assert (found.reagents, found.cost) == ((chosen,), cost)


@pytest.mark.parametrize(("price", "well_cost"), [(90, 1), (95, 0), (99.5, 0)])
def test_money_that_a_price_nearly_uses_up_does_not_go_on_plates_of_controls(price, well_cost):
    budget = {"wells": 36, "batches": 3, "money": 100, "well_cost": well_cost}
    sections = {"reagents": catalogue({"a": price}), "budget": budget}
    campaign = run_trial(build_world(nx.DiGraph(["ab"]), "bulk", cells_per_well=1, panel=sections)).campaign
    assert bool(campaign.batches) == (price < 99)
    for batch in campaign.batches:
        treated = sum(bool(well.condition) for well in batch.wells)
        assert treated > 0 and len(batch) - treated <= max(4, treated)


def test_a_breaker_is_the_highest_of_equally_dear_doses():
    panel = Panel.from_mapping({"variables": ["a", "b"], "reagents": catalogue({"a": 0}, dose=[0.02, 0.4])})
    assert panel_breakers(nx.DiGraph(["ab", "ba"]), panel).reagents == ("anti-a@0.4",)
