"""Ordered labels that are gates on a chain of Gaussian readings, and labels that are states."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from planner import Campaign
from planner.learners.joint.canonical import canonical
from planner.learners.joint.gated import behind_gates
from planner.learners.joint.gating import look_gated
from planner.learners.joint.learn import learn_joint
from planner.models.continuous.observation import observe
from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel
from planner.simulation.world import build_world
from tests.support.commands import run
from tests.support.labs import measure

PANEL = Panel.from_mapping(
    {
        "readout": "discrete",
        "variables": list("abcd"),
        "reagents": {f"i{name}": {"target": name, "effect": "activity"} for name in "abc"},
        "assay": {"cells_per_well": 300},
        "budget": {"wells": 36, "batches": 2},
    }
)
CHAIN = {("a", "b"), ("b", "c"), ("c", "d")}


def codes(condition, cuts, rng):
    """Without reagents each reading is standard normal, and neighbours correlate at 0.8."""
    rows = rng.normal(size=(300, 4))
    for j, parent in enumerate("abc"):
        rows[:, j + 1] = 0.6 * rows[:, j + 1] + 0.8 * (-1 if f"i{parent}" in condition else rows[:, j])
    return np.digitize(rows, cuts)


def lab(cuts, labels=None):
    rng, conditions = np.random.default_rng(0), [frozenset(), *(frozenset([name]) for name in PANEL.reagents)]
    wells = (Well(f"w{k}", own, 1.0 * codes(own, cuts, rng)) for k, own in enumerate(conditions * 3))
    return Measurements(PANEL.variables, tuple(wells), (labels or tuple("0123"[: len(cuts) + 1]),) * 4)


def claimed(network):
    return {(edge.source, edge.target) for edge in network.edges if edge.status == "present"}


@pytest.mark.parametrize("cuts", [[-0.3], [0.4], [-0.8, 0.2], [-1.0, -0.6, 0.7]])
def test_gates_add_no_edge_and_shares_are_predicted(cuts):
    network = learn_joint(lab(cuts), PANEL)
    assert claimed(network) == CHAIN
    assert any("gates" in note for note in network.notes)
    shares = np.diff(ndtr([-np.inf, *cuts, np.inf]))
    assert network.predict("control")["expected"].to_numpy() == pytest.approx(np.tile(shares, 4), abs=0.05)
    inhibited = network.predict("ic").query("variable == 'd'")["expected"].iloc[0]
    assert inhibited == pytest.approx(ndtr((cuts[0] + 0.8) / 0.6), abs=0.07)


@pytest.mark.parametrize("cuts", [[0.0], [-0.8, 0.2]])
def test_the_correlations_behind_the_gates_are_recovered(cuts):
    data = observe(behind_gates(lab(cuts)), "none")
    covariance = data.among_cells.covariance[0]
    correlations = covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
    assert correlations[0] == pytest.approx(0.8 ** np.arange(4), abs=0.07)
    assert data.among_cells.freedom[0] < 0.7 * 897


def test_labels_without_an_order_are_states():
    assert look_gated(lab([-0.5, 0.5], ("low", "mid", "high")))
    assert not look_gated(lab([-0.5, 0.5], ("G1", "M", "S")))


@pytest.mark.parametrize("states", [2, 3])
@pytest.mark.parametrize("cells", [25, 500])
def test_true_states_keep_the_discrete_model(states, cells):
    for seed in range(4):
        world = build_world("cascade", "discrete", seed, size=8, states=states, cells_per_well=cells)
        assert not look_gated(canonical(measure(world, replicates=3))[0])


def test_weights_and_order_change_nothing():
    def weighted(well):
        rows, counts = np.unique(well.values[:, ::-1], axis=0, return_counts=True)
        return replace(well, values=rows, weights=1.0 * counts)

    plain = lab([0.0])
    packed = Measurements(plain.variables[::-1], tuple(map(weighted, plain.wells[::-1])), plain.states)
    first, second = learn_joint(plain, PANEL), learn_joint(packed, PANEL)
    for edge in (edge for edge in first.edges if edge.kind == "directed"):
        assert second.edge(edge.source, edge.target).confidence == pytest.approx(edge.confidence, abs=1e-6)


def test_a_campaign_stores_plans_reports_and_predicts(tmp_path):
    campaign, rng, labels = (
        Campaign.create(tmp_path, PANEL),
        np.random.default_rng(0),
        np.array(["low", "high"]),
    )
    campaign.tell(
        pd.concat(
            pd.DataFrame(labels[codes(well.condition, [-0.2], rng)], columns=list("abcd")).assign(
                sample=well.sample
            )
            for well in campaign.ask().wells
        )
    )
    network = campaign.network()
    assert any("gates" in note for note in network.notes)
    assert claimed(network) == CHAIN
    predicted = Campaign.open(tmp_path).network().predict("ib")
    pd.testing.assert_frame_equal(predicted, network.predict("ib"))
    assert predicted["state"].tolist() == ["low", "high"] * 4
    assert predicted.groupby("variable")["expected"].sum().to_numpy() == pytest.approx(1)
    assert Campaign.open(tmp_path).ask().wells
    run("report", tmp_path)
