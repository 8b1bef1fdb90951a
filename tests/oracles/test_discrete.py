from itertools import product

import networkx as nx
import numpy as np
import pytest
from scipy import optimize, stats

from planner.errors import InputError
from planner.oracles import discrete
from planner.oracles.actions import Action
from planner.oracles.discrete import DiscreteSystem
from planner.oracles.equilibrium import NoEquilibriumError
from planner.oracles.kernels import Kernel
from planner.simulation.world import build_world
from tests.support.labs import batch_of

CHAIN = [(), (0,), (0, 1)]
FED_TRIANGLE = [(), (0, 3), (1,), (2,)]


def system_of(parents, seed=0, states=3, concentration=1, **options):
    rng = np.random.default_rng(seed)
    kernels = [
        Kernel((j,), own, rng.dirichlet([concentration] * states, (states,) * len(own)))
        for j, own in enumerate(parents)
    ]
    return DiscreteSystem(tuple("abcdefg"[: len(parents)]), kernels, **options)


def chance(kernel, state):
    return kernel.table[tuple(state[node] for node in (*kernel.parents, *kernel.members))]


def equation_1(system):
    """The rows of the linear constraints on the flattened joint distribution."""
    states = list(product(range(system.states), repeat=len(system.kernels)))
    rows = []
    for j, kernel in enumerate(system.kernels):
        for *given, own in np.ndindex(kernel.table.shape):
            row = [
                ([s[p] for p in kernel.parents] == given) * ((s[j] == own) - kernel.table[(*given, own)])
                for s in states
            ]
            rows.append(row)
    return np.array(rows)


@pytest.mark.parametrize("scheme", ["sweep", "random", "maxent"])
def test_a_graph_without_loops_is_a_bayesian_network(scheme):
    system = system_of(CHAIN, scheme=scheme)
    expected = np.einsum("a,ab,abc->abc", *(kernel.table for kernel in system.kernels))
    assert np.allclose(system.distribution(()), expected)


def test_each_effect_changes_the_product_of_kernels_as_defined():
    system = system_of(CHAIN)
    a, b, c = (kernel.table for kernel in system.kernels)
    natural = np.einsum("a,ab,abc->abc", a, b, c)
    blocked = np.einsum("a,ab,ac->abc", a, b, c[:, 0])
    clamped = np.einsum("a,b,abc->abc", a, [0, 0, 1], c)
    assert np.allclose(system.distribution((Action(1, "activity"),)), blocked)
    assert np.allclose(system.distribution((Action(1, "abundance", 1),)), clamped)
    assert np.allclose(system.distribution((Action(1, "mechanism", 1),)), (natural + clamped) / 2)
    assert np.allclose(system.distribution((Action(1, "activity", -1, 0.9),)), 0.9 * blocked + 0.1 * natural)
    held = system_of(CHAIN, pinned={1: 1}).distribution((Action(1, "activity"),))
    assert np.allclose(held, np.einsum("a,ab,ac->abc", a, b, c[:, 1]))


@pytest.mark.parametrize("scheme", ["sweep", "random"])
def test_a_loop_is_the_stationary_distribution_of_its_chain(scheme):
    system = system_of(FED_TRIANGLE, scheme=scheme)
    states = list(product(range(3), repeat=3))
    for held in range(3):
        moves = [
            np.array(
                [
                    [(s[:k] + s[k + 1 :] == t[:k] + t[k + 1 :]) * chance(kernel, (held, *t)) for t in states]
                    for s in states
                ]
            )
            for k, kernel in enumerate(system.kernels[1:])
        ]
        step = np.linalg.multi_dot(moves) if scheme == "sweep" else sum(moves) / 3
        expected = np.linalg.matrix_power(step, 4096)[0] * system.kernels[0].table[held]
        assert np.allclose(system.distribution(())[held].ravel(), expected)


def test_maxent_exists_exactly_when_a_linear_program_says_so():
    outcomes = set()
    for seed in range(12):
        system = system_of(FED_TRIANGLE, seed, concentration=0.8, scheme="maxent")
        rows = equation_1(system)
        program = optimize.linprog(np.zeros(81), A_eq=[*rows, np.ones(81)], b_eq=[0] * len(rows) + [1])
        outcomes.add(program.success)
        if not program.success:
            with pytest.raises(NoEquilibriumError, match="loop through b, c, d"):
                system.distribution(())
            continue
        joint = system.distribution(()).ravel()
        assert np.allclose(rows @ joint, 0, atol=1e-6)
        # At the maximum, the gradient of the entropy lies in the span of the constraints.
        span = np.array([*rows, np.ones(81)]).T
        assert np.allclose(span @ np.linalg.lstsq(span, np.log(joint))[0], np.log(joint), atol=1e-5)
    assert outcomes == {True, False}


def test_two_variables_with_arbitrary_kernels_have_no_solution_of_equation_1():
    with pytest.raises(NoEquilibriumError, match="use the scheme 'sweep'"):
        system_of([(1,), (0,)], scheme="maxent").sample((), 1, np.random.default_rng(0))


@pytest.mark.parametrize("actions", [(), (Action(2, "activity", -1, 0.7), Action(0, "mechanism", 1))])
@pytest.mark.parametrize(
    ("scheme", "tabulated"), [("sweep", 1), ("sweep", 999), ("random", 1), ("random", 999), ("maxent", 999)]
)
def test_samples_follow_the_exact_distribution(scheme, tabulated, actions, monkeypatch):
    monkeypatch.setattr(discrete, "_TABULATED_ENTRIES", tabulated)
    system = system_of(FED_TRIANGLE, concentration=3, scheme=scheme)
    cells = system.sample(actions, 20_000, np.random.default_rng(1))
    counts = np.bincount(np.ravel_multi_index(cells.T, (3,) * 4), minlength=81)
    assert stats.chisquare(counts, 20_000 * system.distribution(actions).ravel()).pvalue > 1e-3


def test_exact_wells_list_expected_counts_and_hide_common_causes():
    graph = nx.empty_graph("ab", nx.DiGraph)
    world = build_world(graph, "discrete", hidden=1, exact=True, cells_per_well=50)
    table = world.lab.run(batch_of(world.panel, ["control"]))
    a, b, cause = (kernel.table for kernel in world.lab.system.kernels)
    assert list(table) == ["sample", "a", "b", "weight"]
    assert np.allclose(table.pivot(index="a", columns="b", values="weight"), 50 * (a.T * cause) @ b)


def test_exact_wells_past_the_limit_are_refused():
    world = build_world("figure4", "discrete", exact=True)
    with pytest.raises(InputError, match="fewer states"):
        world.lab.run(batch_of(world.panel, ["control"], 10))
