"""What the score learns about reagents, wells and hidden causes, on networks whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest

from planner.learners.joint.learn import learn_joint
from planner.models.discrete.score import DiscreteScore
from planner.records.measurements import Well
from tests.support.discrete import dataset, equilibrium, structure_of, well_of

FOLLOW = np.array([[0.7, 0.2, 0.1], [0.15, 0.7, 0.15], [0.1, 0.2, 0.7]])
ROOT = np.array([0.5, 0.3, 0.2])
FORK = structure_of(3, [(0, 1), (0, 2)])
SIZES = [3, 3, 3]


def fork(pinned=None, root=ROOT, first=FOLLOW):
    return equilibrium(FORK, [root, first, FOLLOW], range(3), pinned)


def edges(network, kind="directed"):
    return {(int(edge.source[1:]), int(edge.target[1:])) for edge in network.select(kind)}


def nuisances(wells, **reagents):
    score = DiscreteScore(*dataset(wells, SIZES, **reagents))
    return (score.refined(score.fit(FORK)) or score).model.nuisances


def test_the_pinned_state_is_found_if_it_is_a_natural_one():
    control, unlike_any = well_of(fork(), 3000), np.einsum("a,b,c->abc", ROOT, FOLLOW[0], FOLLOW[2])
    natural = nuisances([control, well_of(fork({0: 2}), 3000, ["a"])], a=("activity", 0))
    own = nuisances([control, well_of(unlike_any, 3000, ["a"])], a=("activity", 0))
    assert (natural.actions["a"].pins, own.actions["a"].pins) == (((0, 2),), ((0, -1),))


def test_a_leak_is_measured_and_does_not_link_the_targets_children():
    wells = [well_of(fork(), 20_000), well_of(0.8 * fork({0: 2}) + 0.2 * fork(), 20_000, ["a"])]
    network = learn_joint(*dataset(wells, SIZES, a=("activity", 0)))
    assert edges(network) == {(0, 1), (0, 2)}
    assert network.model.best.model.nuisances.leaks["a"] == pytest.approx(0.2, abs=0.02)


def test_a_dead_inhibitor_is_named_and_turns_no_edge_round():
    wells = [well_of(fork(), 4000), well_of(fork(), 4000, ["a"])]
    network = learn_joint(*dataset(wells, SIZES, a=("activity", 0)))
    assert any(note.startswith("a seems to have done nothing") for note in network.notes)
    assert not edges(network) & {(1, 0), (2, 0), (1, 2), (2, 1)}


def test_unknown_targets_are_learned():
    wells = [well_of(fork(), 2000), well_of(fork(first=FOLLOW[::-1]), 2000, ["m"])]
    assert nuisances(wells, m=("mechanism",)).actions["m"].shifts == (1,)


def test_a_knock_down_cuts_its_targets_inputs_only_if_the_data_agree():
    lowered = 0.5 * FOLLOW + [0.5, 0, 0]
    for table, sets in ((np.tile([0.9, 0.05, 0.05], (3, 1)), (1,)), (lowered, ())):
        wells = [well_of(fork(), 3000), well_of(fork(first=table), 3000, ["k"])]
        assert nuisances(wells, k=("abundance", 1)).actions["k"].sets == sets


def test_dependence_that_neither_inhibitor_cuts_is_a_hidden_cause():
    joint = fork().sum(axis=0)
    wells = [well_of(joint, 2000, reagents) for reagents in ("", "a", "b", "ab")]
    network = learn_joint(*dataset(wells, [3, 3], a=("activity", 0), b=("activity", 1)))
    assert (edges(network), edges(network, "confounded")) == (set(), {(0, 1)})


def test_differences_between_batches_and_wells_are_not_edges():
    rng, wells = np.random.default_rng(0), []
    for batch, usual in enumerate(FOLLOW):
        for k in range(8):
            joint = np.einsum("a,b,c->abc", *rng.dirichlet(49 * usual, 3))
            wells.append(well_of(joint, 2000, rng=rng, name=f"{batch}-{k}", batch=str(batch)))
    network = learn_joint(*dataset(wells, SIZES))
    assert not edges(network) | edges(network, "unoriented") | edges(network, "confounded")
    assert network.model.best.model.readings.correlation == pytest.approx(
        1 / 50, rel=0.7
    )  # the largest of three


def test_missing_readings_do_not_link_a_variables_neighbours():
    rng, wells = np.random.default_rng(1), []
    for reagents, joint in (("", fork()), ("a", fork({0: 2}))):
        drawn = well_of(joint, 5000, reagents, rng)
        values = np.repeat(drawn.values, drawn.weights.astype(int), axis=0)
        wells.append(
            replace(drawn, values=np.where(rng.random(values.shape) < 0.25, np.nan, values), weights=None)
        )
    assert edges(learn_joint(*dataset(wells, SIZES, a=("activity", 0)))) == {(0, 1), (0, 2)}


def test_a_loop_too_large_to_solve_adds_no_false_edge():
    rng, size, wells = np.random.default_rng(2), 10, []
    for reagents in ("", "a", "b"):
        values, inhibited = rng.integers(3, size=(3000, size)), {"a": 0, "b": 5}.get(reagents)
        for j in np.roll(range(size), -1 - (inhibited or 0)).tolist() * 6:
            seen = np.zeros(3000, int) if (j - 1) % size == inhibited else values[:, j - 1]
            values[:, j] = (rng.random((3000, 1)) > FOLLOW.cumsum(axis=1)[seen, :2]).sum(axis=1)
        wells.append(Well(reagents, frozenset(reagents), values.astype(float)))
    network = learn_joint(*dataset(wells, [3] * size, a=("activity", 0), b=("activity", 5)))
    assert edges(network) == {(j, (j + 1) % size) for j in range(size)}
    assert any("fitted apart" in note for note in network.notes)
