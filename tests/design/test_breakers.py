import subprocess
import sys
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp

from planner.design.breakers import cycle_breakers, panel_breakers
from planner.errors import InputError
from planner.records.panel import Panel


def random_graph(rng, most_nodes):
    size = int(rng.integers(3, most_nodes + 1))
    arcs = rng.random((size, size)) < rng.uniform(0.15, 0.5)
    arcs |= arcs.T & (rng.random((size, size)) < rng.choice([0, 0.5, 1]))
    np.fill_diagonal(arcs, rng.random(size) < 0.03)
    return nx.relabel_nodes(nx.DiGraph(arcs), "v{}".format)


def breakable_loops(graph, perturbable):
    return {frozenset(loop) & perturbable for loop in nx.simple_cycles(graph)} - {frozenset()}


def brute_force(loops, options):
    """The least cost over all subsets of (nodes, cost) options."""
    subsets = (s for size in range(len(options) + 1) for s in combinations(options, size))
    covers = ((set().union(*(nodes for nodes, _ in s)), sum(cost for _, cost in s)) for s in subsets)
    return min(cost for nodes, cost in covers if all(loop & nodes for loop in loops))


def shelf(graph, **reagents):
    return Panel(variables=list(graph), reagents={n: {"effect": "activity"} | r for n, r in reagents.items()})


def test_breakers_equal_brute_force_on_weighted_graphs():
    rng = np.random.default_rng(0)
    for _ in range(400):
        graph = random_graph(rng, 8)
        prices = [[1], [1, 2, 3], [0, 0.1, 0.25, 7.5], rng.random(9)][rng.integers(4)]
        share = rng.choice([0.7, 1])
        costs = {node: float(rng.choice(prices)) for node in graph if rng.random() < share}
        loops = breakable_loops(graph, set(costs))
        found = cycle_breakers(graph, costs)
        assert found.cost == pytest.approx(brute_force(loops, [({n}, c) for n, c in costs.items()]))
        assert found.cost == pytest.approx(sum(costs[node] for node in found.breakers))
        assert found.optimal and found.lower_bound == found.cost
        assert all(loop & set(found.breakers) for loop in loops)
        assert all(any(loop & set(found.breakers) == {node} for loop in loops) for node in found.breakers)
        stuck = {node for loop in nx.simple_cycles(graph) if not costs.keys() & loop for node in loop}
        assert {node for loop in found.unbreakable for node in loop} == stuck
        assert all(nx.is_path(graph, [*loop, loop[0]]) for loop in found.unbreakable)


def test_reagents_with_several_targets_equal_brute_force():
    rng = np.random.default_rng(1)
    for _ in range(200):
        graph = random_graph(rng, 8)
        options = [
            (set(rng.choice(list(graph), rng.choice([1, 1, 2, 3])).tolist()), int(rng.integers(4)))
            for _ in range(7)
        ]
        panel = shelf(
            graph, **{f"r{k}": {"target": sorted(t), "cost": c} for k, (t, c) in enumerate(options)}
        )
        loops = breakable_loops(graph, set().union(*(nodes for nodes, _ in options)))
        found = panel_breakers(graph, panel)
        assert found.optimal and found.cost == brute_force(loops, options) == panel.cost(found.reagents)
        assert set(found.breakers) <= panel.targets(found.reagents, "activity")
        assert all(loop & set(found.breakers) for loop in loops)


@pytest.mark.parametrize("seed", range(8))
def test_graphs_too_tangled_for_the_reductions_agree_with_another_solver(seed):
    graph = nx.gnm_random_graph(22, 130, seed=seed, directed=True)
    costs = np.random.default_rng(seed).choice([1, 1.5] if seed % 2 else [1], 22)
    loops = np.array([np.isin(np.arange(22), loop) for loop in nx.chordless_cycles(graph)], dtype=float)
    optimum = milp(costs, integrality=1, bounds=(0, 1), constraints=LinearConstraint(loops, lb=1)).fun
    found = cycle_breakers(graph, dict(enumerate(costs)))
    assert found.optimal and found.cost == pytest.approx(optimum)
    assert loops[:, list(found.breakers)].any(axis=1).all()


def test_a_loop_through_a_variable_without_a_reagent_forces_the_dearer_breaker():
    graph = nx.DiGraph([("a", "b"), ("b", "a"), ("a", "x"), ("x", "a")])
    assert cycle_breakers(graph, {"a": 5, "b": 1}).breakers == ("a",)


def test_a_mechanism_reagent_breaks_no_loop():
    graph = nx.DiGraph([("a", "b"), ("b", "a")])
    found = panel_breakers(graph, shelf(graph, drug={"target": "a", "effect": "mechanism"}))
    assert (found.reagents, found.unbreakable) == ((), (("a", "b"),))


@pytest.mark.parametrize("work", [0, 0.02])
def test_a_search_cut_short_gives_a_valid_set_a_true_bound_and_the_same_answer_again(work):
    graph = nx.relabel_nodes(nx.gnm_random_graph(60, 270, seed=2, directed=True), str)
    panel = shelf(graph, **{f"r{node}": {"target": node} for node in graph})
    found = panel_breakers(graph, panel, work_limit=work)
    assert not found.optimal
    assert found.lower_bound <= cycle_breakers(graph).cost <= found.cost
    assert nx.is_directed_acyclic_graph(graph.subgraph(graph.nodes - set(found.breakers)))
    assert found == panel_breakers(nx.DiGraph(list(graph.edges)[::-1]), panel, work_limit=work)


def test_no_solver_is_loaded_where_the_reductions_suffice():
    script = (
        "import sys, networkx, planner;"
        "assert planner.cycle_breakers(networkx.cycle_graph(5, networkx.DiGraph)).cost == 1;"
        "assert not {'ortools', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"costs": {"mek": 1}}, "Did you mean 'Mek'"),
        ({"costs": {"Mek": -1}}, "0 or more"),
        ({"costs": {"Mek": float("nan")}}, "finite"),
        ({"time_limit": -1}, "seconds"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        cycle_breakers(nx.DiGraph([("Mek", "Erk")]), **arguments)
