import numpy as np
import pandas as pd
import pytest

import planner
from planner.campaign.existing import read_measurements
from planner.quality.checks import check
from planner.quality.guides import fold_changes
from tests.support.screens import claims, every_guide, names, panel_of, screen_counts

SIZE = 24
LOOP = {(0, 1): 0.6, (1, 2): 0.5, (2, 0): -0.5}
EDGES = LOOP | {(1, j): 0.5 for j in range(3, 8)} | {(2, 8): -0.5, (0, 9): 0.6, (2, 9): 0.5}


@pytest.fixture(scope="module")
def cells():
    return screen_counts(SIZE, EDGES, every_guide(panel_of(SIZE)), seed=1, cells=200)


@pytest.fixture(scope="module")
def network(cells):
    return planner.learn(cells, panel_of(SIZE))


def test_a_loop_and_its_targets_are_found_with_their_signs(network):
    assert claims(network) == EDGES.keys()
    assert network.loops() == [("G0", "G1", "G2")]
    assert all(network.edge(f"G{a}", f"G{b}").sign == np.sign(slope) for (a, b), slope in EDGES.items())
    assert network.edge("G1", "G3").oriented_by == ("sg1_0",)


def test_every_pair_has_one_verdict_however_it_is_asked_for(network):
    table = network.to_frame(all=True).query("kind == 'directed'")
    assert len(table.drop_duplicates(["source", "target"])) == len(table) == SIZE * (SIZE - 1)
    for status, rows in table.groupby("status"):
        assert network.count(status) == len(network.select(status=status)) == len(rows)
    assert all(network.edge(row.source, row.target).status == row.status for row in table.itertuples())


def test_the_order_of_cells_and_genes_changes_no_verdict(cells, network):
    panel = panel_of(SIZE, variables=names(SIZE)[::-1])
    assert claims(planner.learn(cells.sample(frac=1, random_state=0), panel)) == claims(network)


def test_a_knock_down_is_predicted_as_it_turns_out(network):
    wells = pd.DataFrame({"sample": ["a"], "reagents": ["sg0_0+sg2_0"]})
    seen = screen_counts(SIZE, EDGES, wells, seed=1, cells=4000)[names(SIZE)].mean()
    assert network.predict("sg0_0+sg2_0")["expected"].to_numpy() == pytest.approx(seen.to_numpy(), rel=0.35)


def test_lanes_a_programme_and_hidden_causes_make_no_edge():
    panel, faults = panel_of(SIZE), {"hidden": [(0, 1), (2, 3), (4, 5)], "programme": 0.3, "cells": 100}
    lanes = [screen_counts(SIZE, {}, every_guide(panel, k), k, **faults).assign(batch=k) for k in (1, 2)]
    network = planner.learn(pd.concat(lanes), panel)
    assert not claims(network) and not network.select("unoriented")
    doubted = {(edge.source, edge.target) for edge in network.select("confounded", "unknown")}
    assert doubted and doubted <= {("G0", "G1"), ("G2", "G3"), ("G4", "G5")}


def test_a_gene_that_acts_by_its_protein_is_found_without_controls():
    panel, edges = panel_of(SIZE), {(0, 1): 0.9, (1, 2): 0.6, (1, 3): 0.6}
    wells = every_guide(panel).query("reagents != 'control'")
    assert (
        claims(planner.learn(screen_counts(SIZE, edges, wells, 2, cells=200, unseen=[0]), panel))
        == edges.keys()
    )


def test_an_off_target_that_the_other_guides_lack_is_no_edge():
    panel = panel_of(SIZE, guides=3)
    table = screen_counts(SIZE, {(0, 1): 0.6}, every_guide(panel), seed=3, off_targets={"sg5_1": [0]})
    assert claims(planner.learn(table, panel)) == {(0, 1)}


def test_the_panels_rules_are_obeyed(cells):
    network = planner.learn(
        cells, panel_of(SIZE, prior={"required": ["G20 -> G21"], "forbidden": ["G1 -> G3"]})
    )
    assert (network.edge("G20", "G21").status, network.edge("G1", "G3").status) == ("present", "absent")
    assert "The panel forbids G1 -> G3. That was obeyed, but the data contradict it." in network.notes


def test_fold_changes_are_the_closed_form_and_their_errors_are_honest(cells):
    panel = panel_of(SIZE)
    size, error = fold_changes(read_measurements(cells, panel), panel)
    leaves = np.arange(10, SIZE)
    assert size[leaves, leaves].mean() == pytest.approx(np.log(0.1 + 0.9 * np.exp(-1.3)), abs=0.1)
    assert (size / error)[10:, :10].std() == pytest.approx(1, abs=0.2)


def test_a_guide_that_did_nothing_is_named(cells):
    panel, idle = panel_of(SIZE), cells.query("sample == 'w1-24'").assign(sample="idle", reagents="sg12_0")
    table = pd.concat([cells.query("reagents != 'sg12_0' and sample != 'w1-24'"), idle])
    assert [finding.reagents for finding in check(read_measurements(table, panel), panel)] == [("sg12_0",)]


def test_later_libraries_go_to_the_regulators_and_do_not_depend_on_who_learned(tmp_path):
    size, edges = 30, {(j % 3, j): 0.3 for j in range(3, 30)}
    panel = panel_of(size, assay={"cells_per_well": 50}, budget={"wells": 90, "batches": 3})
    campaigns = [planner.Campaign(panel), planner.Campaign.create(tmp_path, panel)]
    for campaign in campaigns:
        wells = campaign.ask().to_frame()
        campaign.tell(screen_counts(size, edges, wells, seed=4, cells=50))
    assert set(wells["reagents"]) == {*panel.reagents, "control"}
    assert campaigns[0].network() == campaigns[1].network()
    library = planner.Campaign.open(tmp_path).ask()
    assert library == campaigns[0].ask()
    assert library.to_frame()["reagents"].isin(["sg0_0", "sg1_0", "sg2_0"]).mean() > 0.6


def test_a_gene_that_no_guide_has_tested_is_tried_before_the_network_counts_as_settled():
    panel, edges = (
        panel_of(8, assay={"cells_per_well": 200}, budget={"wells": 20}),
        {(7, 0): 0.8, (7, 1): 0.8},
    )
    campaign = planner.Campaign(panel)
    first = every_guide(panel).query("reagents != 'sg7_0'")
    campaign.tell(screen_counts(8, edges, first, seed=5, cells=200, unseen=[7]))
    assert campaign.network().edge("G7", "G0").status == "unknown"
    assert "sg7_0" in set(campaign.ask().to_frame()["reagents"])


def test_lanes_full_of_a_hubs_guides_give_its_targets_no_other_parents():
    edges = {(0, j): -0.9 for j in range(1, 8)}
    panel = panel_of(SIZE)
    later = pd.DataFrame({"reagents": ["sg0_0"] * 20 + ["sg20_0", "sg21_0", "control"]})
    lanes = [every_guide(panel), later.assign(sample=[f"x{k}" for k in range(len(later))])]
    tables = [
        screen_counts(SIZE, edges, wells, k, cells=100).assign(batch=k) for k, wells in enumerate(lanes)
    ]
    assert claims(planner.learn(pd.concat(tables), panel)) == edges.keys()


def test_each_block_is_predicted_from_its_own_baseline():
    panel = panel_of(6)
    blocks = {own: screen_counts(6, {}, every_guide(panel, own), k) for k, own in enumerate("AB")}
    network = planner.learn(pd.concat(table.assign(block=own) for own, table in blocks.items()), panel)
    for block, table in blocks.items():
        seen, expected = (
            table.query("reagents == 'control'")[names(6)].mean(),
            network.predict("control", block)["expected"],
        )
        assert (expected / expected.sum()).to_numpy() == pytest.approx(
            (seen / seen.sum()).to_numpy(), rel=0.15
        )
