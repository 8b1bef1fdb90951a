import networkx as nx
import pytest

from planner import Campaign
from planner.design.strategy import STRATEGIES
from planner.errors import InputError
from planner.records.one_of import backgrounds
from planner.records.panel import Panel
from planner.simulation.trial import run_trial
from planner.simulation.world import build_world
from tests.support.commands import run

LIGANDS = {"ligand-1", "ligand-2"}
SHELF = {
    "EGF": {"effect": "mechanism", "dose": [1, 10]},
    "PMA": {"effect": "mechanism"},
    "serum": {"effect": "mechanism"},
    "iA": {"target": "A", "effect": "activity"},
}


def panel_with(one_of, most=3, **design):
    assay = {"cells_per_well": 1, "max_reagents_per_well": most}
    return Panel.from_mapping(
        {"variables": ["A", "B"], "reagents": SHELF, "assay": assay, "design": {"one_of": one_of} | design}
    )


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_well_but_the_controls_holds_one_ligand_and_the_network_is_learned(strategy):
    options = {"targets": list("abc"), "ligands": 2, "cells_per_well": 300, "max_reagents_per_well": 3}
    design = {"design": {"one_of": [sorted(LIGANDS)]}}
    trial = run_trial(build_world(nx.DiGraph(["ab", "bc"]), wells=40, **options, panel=design), strategy)
    conditions = {well.condition for batch in trial.campaign.batches for well in batch.wells}
    assert {len(condition & LIGANDS) for condition in conditions if condition} == {1}
    assert frozenset().union(*conditions) >= {"anti-a", "anti-b", "anti-c"}
    assert trial.score.correct == 2


def test_the_first_batch_has_each_ligand_alone_and_each_drug_with_each():
    design = {"design": {"one_of": sorted(LIGANDS)}}
    panel = build_world(size=4, reagent_share=1.0, ligands=2, wells=48, panel=design).panel
    conditions = {well.condition for well in Campaign(panel).ask().wells}
    drugs = panel.reagents.keys() - LIGANDS
    assert all(
        {ligand} in conditions and {ligand, drug} in conditions for ligand in LIGANDS for drug in drugs
    )


@pytest.mark.parametrize("written", [[["EGF", "PMA"]], ["EGF", "PMA"], "EGF|PMA"])
def test_a_compound_stands_for_its_doses_however_the_list_is_written(written):
    assert backgrounds(panel_with(written)) == [{"EGF@1"}, {"EGF@10"}, {"PMA"}]


def test_lists_may_share_a_member():
    assert set(backgrounds(panel_with([["PMA", "serum"], ["EGF@1.0", "serum"]]))) == {
        frozenset(["serum"]),
        frozenset(["PMA", "EGF@1"]),
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"one_of": [["EGF"], ["PMA"]], "most": 1}, "no well can hold exactly one of each"),
        ({"one_of": [["EGF"], ["PMA"]], "never_together": ["EGF+PMA"]}, "no well can hold"),
        ({"one_of": [["EGF", "PMA"]], "most": 1}, "no room for iA and serum"),
        ({"one_of": [["EGF", "PAM"]]}, "'PAM' is not a reagent"),
        ({"one_of": [[]]}, "empty"),
        ({"one_of": [["EGF", "PMA"]], "pin": ["iA"]}, "design.one_of"),
    ],
)
def test_lists_that_cannot_be_met_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        panel_with(**arguments)


def test_init_refuses_them_and_names_the_line(tmp_path):
    (tmp_path / "panel.yaml").write_text(
        "variables: [A, B]\nreagents: {EGF: {effect: mechanism}, PMA: {effect: mechanism}}\n"
        "assay: {cells_per_well: 1}\nbudget: {wells: 24}\ndesign: {one_of: [[EGF], [PMA]]}\n"
    )
    assert "line 5" in run("init", tmp_path / "c", "--panel", tmp_path / "panel.yaml", code=2).err


def test_a_veto_bars_a_drug_on_every_background():
    panel = panel_with([["EGF", "PMA"]], veto=["iA"])
    assert [panel.allows(panel.condition(own)) for own in ("iA+PMA", "iA+EGF@1", "iA+serum+PMA")] == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_ligand_that_cannot_be_afforded_is_planned_around(strategy):
    reagents = {f"i{t}": {"target": t, "effect": "activity"} for t in "abc"}
    reagents |= {"EGF": {"effect": "mechanism", "price": 500}, "PMA": {"effect": "mechanism"}}
    sections = {
        "reagents": reagents,
        "budget": {"wells": 24, "batches": 2, "money": 200},
        "design": {"one_of": ["EGF", "PMA"], "never_together": ["ia+PMA"]},
    }
    world = build_world(nx.DiGraph(["ab", "bc", "ca"]), cells_per_well=100, panel=sections)
    conditions = run_trial(world, strategy).campaign.measurements().conditions
    assert frozenset().union(*conditions) == {"PMA", "ib", "ic"}
    assert {"PMA"} in conditions
