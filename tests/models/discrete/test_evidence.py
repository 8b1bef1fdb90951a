"""The evidence and the equilibria, against closed forms and brute force."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import logsumexp

from planner.errors import InputError
from planner.models.discrete.cells import Cells, Regime
from planner.models.discrete.equilibrium import Blocks, LiveLoop
from planner.models.discrete.laplace import flattened, offsets_of
from planner.models.discrete.score import DiscreteScore
from planner.records.measurements import Well
from tests.support.discrete import dataset, equilibrium, random_tables, structure_of, well_of

SIZES = [2, 3, 2, 3]
TANGLE = structure_of(4, [(0, 1), (1, 2), (2, 3), (3, 1), (2, 1)])
RING = structure_of(3, [(0, 1), (1, 2), (2, 0)])


def one_at_a_time(rows, states):
    """The log probability of (row, state) pairs under Laplace's rule of succession."""
    seen, totals, total = Counter(), Counter(), 0.0
    for row, state in rows:
        total += np.log((seen[row, state] + 1) / (totals[row] + states))
        seen[row, state] += 1
        totals[row] += 1
    return total


def test_acyclic_evidence_is_the_product_of_successive_predictions_under_every_effect():
    rng = np.random.default_rng(0)
    conditions = ["", "a", "b", "ab", "k", "m", "akm"]
    wells = [Well(c, frozenset(c), rng.integers(SIZES, size=(30, 4)).astype(float)) for c in conditions]
    reagents = {"a": ("activity", 0), "b": ("activity", 0), "k": ("abundance", 2), "m": ("mechanism", 3)}
    score = DiscreteScore(*dataset(wells, SIZES, **reagents))
    rows = [[], [], [], []]
    for well in wells:
        given = well.condition
        for w, x, y, z in well.values:
            seen = given & {"a", "b"} or w
            rows[0].append(((), w))
            rows[1].append((seen, x))
            rows[2].append(("set" if "k" in given else (seen, x), y))
            rows[3].append((("m" in given, y), z))
    fit = score.fit(structure_of(4, [(0, 1), (0, 2), (1, 2), (2, 3)]))
    assert fit.evidence == pytest.approx(sum(map(one_at_a_time, rows, SIZES, strict=True)))


def tangle_equations(order):
    """The loop 1, 2, 3 of TANGLE with input 0, and tables for it."""
    rng = np.random.default_rng(1)
    tables = DiscreteScore(*dataset([well_of(rng.random(SIZES), 500)], SIZES)).model.tables
    kernels = random_tables(TANGLE, SIZES, rng)
    kernels = [0.5 * kernel + 0.5 / kernel.shape[-1] for kernel in kernels]
    inside = {j: kernels[j] for j in (1, 2, 3)}
    blocks = Blocks.of(tables, (1, 2, 3), (0,), 1)
    loop = LiveLoop(tables, (1, 2, 3), dict(enumerate(TANGLE.parents)), offsets_of(inside), order, blocks)
    return loop, kernels, flattened(inside)


@pytest.mark.parametrize("scheme, order", [("sweeps", (1, 2, 3)), ("sweeps", (3, 2, 1)), ("random", None)])
def test_a_loop_settles_where_its_transition_matrix_does(scheme, order):
    loop, kernels, shares = tangle_equations(order or (1, 2, 3))
    solved = loop.solve(scheme, shares, 1e-12)
    for held in range(2):
        expected = equilibrium(TANGLE, kernels, order and (0, *order), {0: held}).sum(axis=0)
        assert solved[held] == pytest.approx(expected.ravel())


@pytest.mark.parametrize("scheme", ["sweeps", "random"])
def test_the_slope_of_the_likelihood_matches_finite_differences(scheme):
    loop, _, shares = tangle_equations((2, 3, 1))
    other = random_tables(TANGLE, SIZES, np.random.default_rng(2))
    step, slope = 1e-5 * (flattened(dict(enumerate(other[1:]))) - shares), np.zeros(len(shares))
    loop.solve(scheme, shares, 1e-12, slope)
    up, down = (np.vdot(loop.counts, np.log(loop.solve(scheme, shares + s, 1e-13))) for s in (step, -step))
    assert slope @ step == pytest.approx((up - down) / 2, rel=1e-4)


def test_in_local_equilibrium_each_member_follows_its_table():
    sizes, rng = [3, 3, 3], np.random.default_rng(3)
    tables = DiscreteScore(*dataset([well_of(np.ones(sizes), 270)], sizes)).model.tables
    kernels = {j: 0.5 * kernel + 1 / 6 for j, kernel in enumerate(random_tables(RING, sizes, rng))}
    blocks = Blocks.of(tables, (0, 1, 2), (), 1)
    loop = LiveLoop(tables, (0, 1, 2), dict(enumerate(RING.parents)), offsets_of(kernels), (0, 1, 2), blocks)
    joint = loop.solve("local", flattened(kernels), 1e-12).reshape(sizes)
    for j, family in enumerate([joint.sum(axis=1).T, joint.sum(axis=2), joint.sum(axis=0)]):
        assert family / family.sum(axis=1, keepdims=True) == pytest.approx(kernels[j], abs=1e-5)


def test_the_evidence_of_a_loop_is_close_to_the_integral_over_its_tables():
    rng = np.random.default_rng(4)
    kernels = [np.array([[0.85, 0.15], [0.2, 0.8]])] * 3
    wells = [well_of(equilibrium(RING, kernels), 600)]
    wells += [well_of(equilibrium(RING, kernels, (1, 2, 0), {0: 0}), 300, ["a"])]
    fit = DiscreteScore(*dataset(wells, [2] * 3, a=("activity", 0))).fit(RING)
    assert fit.loops[0].scheme == "random"

    # Importance sampling of the seven chances of state 1; the last is v1's when v0 is inhibited.
    centre = np.array([0.15, 0.8] * 3 + [0.15])
    chances = centre + 0.035 * rng.standard_normal((3000, 7))
    inside = chances[((chances > 0) & (chances < 1)).all(axis=1)]
    logs = (((inside - centre) / 0.035) ** 2 / 2 + np.log(0.035 * np.sqrt(2 * np.pi))).sum(axis=1)
    for k, own in enumerate(inside):
        rows = np.column_stack([1 - own, own])
        live = equilibrium(RING, list(rows[:6].reshape(3, 2, 2)))
        broken = np.einsum("b,bc,ca->abc", rows[6], rows[4:6], rows[:2])
        logs[k] += wells[0].weights @ np.log(live.ravel()) + wells[1].weights @ np.log(broken.ravel())
    assert fit.evidence == pytest.approx(logsumexp(logs) - np.log(len(chances)), abs=1.0)


def test_row_order_and_state_labels_change_nothing():
    rng = np.random.default_rng(5)
    joint = equilibrium(TANGLE, random_tables(TANGLE, SIZES, rng))
    well = well_of(joint, 2000, rng=rng)
    shuffled = rng.permutation(len(well.values))
    relabelled = Well("w", frozenset(), (well.values[shuffled] + 1) % SIZES, weights=well.weights[shuffled])
    one, other = (DiscreteScore(*dataset([w], SIZES)).fit(TANGLE) for w in (well, relabelled))
    assert one.evidence == other.evidence
    assert np.array_equal(np.abs(one.effects().size), np.abs(other.effects().size))


def test_quick_gains_are_exact_away_from_loops():
    rng = np.random.default_rng(6)
    chain = structure_of(4, [(0, 1), (1, 2)])
    joint = equilibrium(chain, random_tables(chain, SIZES, rng), range(4))
    score = DiscreteScore(*dataset([well_of(joint, 500, rng=rng)], SIZES))
    fit = score.fit(chain)
    for edge in [(0, 1), (0, 2), (3, 1), (2, 3)]:
        exact = score.fit(chain.toggled([edge])).evidence
        assert fit.evidence + fit.edge_gains()[edge] == pytest.approx(exact)
        assert score.estimate(chain.toggled([edge]), fit) == pytest.approx(exact)


def test_thinning_keeps_each_regimes_counts():
    rng = np.random.default_rng(7)
    parts = [
        (Regime((name,), 0), rng.integers(3, size=(9, 4000), dtype=np.uint8), rng.random(4000) / 10)
        for name in "ab"
    ]
    cells = Cells.stack(parts).merged()
    thin = cells.thinned(0.5)
    assert len(thin.weights) < len(cells.weights) / 5
    assert thin.totals == pytest.approx(cells.totals, abs=0.5)
    assert np.bincount(thin.values[0], thin.weights) == pytest.approx(
        np.bincount(cells.values[0], cells.weights), abs=1
    )


def test_a_continuous_column_is_refused_by_name():
    well = Well("w", frozenset(), np.column_stack([np.arange(40.0) % 2, np.arange(40.0)]))
    with pytest.raises(InputError, match=r"v1 takes 40 different values.*readout: continuous"):
        DiscreteScore(*dataset([well], [2, 40]))
