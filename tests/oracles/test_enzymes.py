from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy import integrate, optimize

from planner.oracles.actions import Action
from planner.oracles.enzymes import Pathway, modified_share
from planner.simulation.world import build_world

CHAIN = nx.DiGraph([("a", "b", {"sign": 1}), ("b", "c", {"sign": 1})])


def alike(pathway):
    return replace(pathway, total_sd=0 * pathway.total_sd, enzyme_sd=0, culture_sd=0)


def cell(pathway, *actions):
    return alike(pathway).levels(actions, 1, np.random.default_rng(0))[0]


def pathway_of(seed, **options):
    return build_world(oracle="enzyme", seed=seed, **options).lab.system.pathway


def net_rate(f, kinase, phosphatase, j):
    return kinase * (1 - f) / (j + 1 - f) - phosphatase * f / (j + f)


@pytest.mark.parametrize("ratio", [1e-4, 0.3, 1, 7, 1e4])
@pytest.mark.parametrize("michaelis", [0.05, 0.5, 3])
def test_a_cycle_rests_where_its_enzymes_balance(ratio, michaelis):
    root = optimize.brentq(net_rate, 0, 1, (ratio, 1, michaelis), xtol=1e-15)
    assert modified_share(np.array(ratio), michaelis) == pytest.approx(root, rel=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_the_rate_equations_end_at_the_steady_state_from_any_start(seed):
    dense = nx.relabel_nodes(nx.gnp_random_graph(6, 0.4, seed, directed=True), str)
    p = pathway_of(seed, network=dense, strength=3)
    actions = (Action(0, "activity", -1, 0.9), Action(1, "abundance", 1, 0.5), Action(2, "mechanism", 1, 0.8))
    activity, total, boost = np.ones((3, 6))
    activity[0], total[1], boost[2] = 0.1, 2, 5
    basal = -net_rate(p.resting, 0, 1, p.michaelis) / net_rate(p.resting, 1, 0, p.michaelis)
    speed = np.geomspace(0.3, 3, 6)

    def rates(time, f):
        sent = (activity * total * f.clip(1e-12) / p.resting)[:, None] ** p.hill
        drives = p.leak + (1 - p.leak) * (1 + p.half) * sent / (p.half + sent)

        def enzyme(acts):
            either = np.where(acts.any(0), (drives * acts).sum(0) / acts.sum(0).clip(1), 1)
            return np.where(p.needs_all, drives.prod(0, where=acts), either)

        return speed * net_rate(f, basal * boost * enzyme(p.weights > 0), enzyme(p.weights < 0), p.michaelis)

    for start in (np.full(6, 0.001), np.full(6, 0.999), np.random.default_rng(seed).random(6)):
        end = integrate.solve_ivp(rates, (0, 1e5), start, "LSODA", rtol=1e-8, atol=1e-11).y[:, -1]
        assert np.allclose(cell(p, *actions), total * end / p.resting, rtol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_no_edge_is_steeper_than_its_weight_and_no_loop_gains(seed):
    pathway = pathway_of(seed, network=CHAIN)
    pushes = [
        Action(0, "abundance", int(np.sign(x)), 1 - np.exp(-abs(x))) for x in np.arange(-4.25, 4.5, 0.5)
    ]
    logs = np.log([cell(pathway, push) for push in pushes])
    slopes = np.diff(logs[:, 1]) / np.diff(logs[:, 0])
    assert slopes.min() > 0
    assert 0.7 < slopes.max() / pathway.weights[0, 1] <= 1
    assert np.abs(np.linalg.eigvals(np.abs(pathway_of(seed).weights))).max() < 1


def test_one_inhibitor_is_enough_for_and_but_or_needs_both():
    weights = np.array([[0, 0, 1.2], [0, 0, 1.2], [0, 0, 0]])
    both, either = (Pathway.draw(weights, np.random.default_rng(0), share, 0) for share in (1, 0))
    first, second = Action(0, "activity"), Action(1, "activity")
    assert np.allclose([cell(both), cell(either)], 1)
    assert cell(both, first)[2] < 0.15 < 0.45 < cell(either, first)[2]
    assert cell(either, first, second)[2] < 0.15


def test_an_inhibitor_moves_most_substrates_two_to_ten_fold():
    folds = []
    for pathway in map(pathway_of, range(8)):
        for parent, child in np.argwhere(pathway.weights):
            folds.append(np.exp(abs(np.log(cell(pathway, Action(parent, "activity", -1, 0.9))[child]))))
    assert 2 < np.percentile(folds, 20) < np.percentile(folds, 80) < 10


def test_cells_and_wells_differ_in_their_totals():
    pathway = replace(pathway_of(0, network="empty", size=3, culture_sd=0.2), enzyme_sd=0)
    rng = np.random.default_rng(0)
    logs = np.log([pathway.levels((), 400, rng) for _ in range(200)])
    assert np.allclose(logs.std(axis=1).mean(axis=0), pathway.total_sd, rtol=0.02)
    assert logs.mean(axis=1).std() == pytest.approx(0.2, rel=0.1)


def test_doses_share_their_targets_and_follow_a_binding_curve():
    actions = build_world(CHAIN, "enzyme", targets="a", doses=[10, 0.1, 1], inhibition=10 / 11).lab.actions
    strengths = [actions[f"anti-a@{dose}"][0].strength for dose in (0.1, 1, 10)]
    assert strengths == pytest.approx([1 / 11, 1 / 2, 10 / 11])
    shelf = {"reagents": {"drug": {"effect": "mechanism", "dose": [1, 2, 3, 4]}}}
    actions = build_world(oracle="enzyme", off_targets=1, panel=shelf).lab.actions
    assert len({tuple(action.target for action in dose) for dose in actions.values()}) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_ligand_stimulates_the_top_of_the_pathway_and_an_inhibitor_blocks_it(seed):
    lab = build_world(CHAIN, "enzyme", seed, targets="b", ligands=1, inhibition=0.98).lab
    ligand, inhibitor = lab.actions["ligand-1"], lab.actions["anti-b"]
    assert cell(lab.system.pathway, *ligand).min() > 1.5
    assert cell(lab.system.pathway, *ligand, *inhibitor)[2] < 0.4
