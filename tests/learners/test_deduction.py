import pickle
from itertools import count

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import planner
from planner.learners.proofs import ConflictingFacts
from planner.records.facts import Experiment, Graph
from planner.sat.facts import edge_claims
from tests.support.every_graph import every_graph
from tests.support.mixed_graphs import d_separation_test, mixed_graph
from tests.support.path_encoding import path_length_backbone

SEPARATIONS = pytest.mark.parametrize("separation", ["d", "sigma"])
OBSERVED = [Experiment()]
PERTURBED = [Experiment(), Experiment(intervened=("a",)), Experiment(inhibited=("b",))]


def statuses(result):
    return [edge.status for edge in result.edges]


def random_problem(seed, sigma):
    """A sparse graph on four variables, and experiments that may each leave a variable out."""
    world, rng = every_graph("abcd"), np.random.default_rng(seed)
    number = sum(1 << e for e in range(18) if rng.random() < (0.3 if e < 12 else 0.12))
    experiments = [Experiment()]
    for _ in range(seed % 4):
        intervened, inhibited, left_out = (tuple(v for v in "abcd" if rng.random() < 0.2) for _ in range(3))
        experiments.append(
            Experiment(intervened, inhibited, tuple(v for v in "abcd" if v not in left_out[:1]))
        )
    return world, number, experiments, world.facts(number, experiments, sigma)


def assert_backbone(result, world, graphs, claims):
    assert result.complete
    assert {c: result.status(" ".join(c)) for c in claims} == {c: world.status(graphs, c) for c in claims}


@SEPARATIONS
@pytest.mark.parametrize("experiments", [OBSERVED, PERTURBED])
def test_every_graph_on_three_variables_gets_the_brute_force_backbone(separation, experiments):
    world, sigma = every_graph("abc"), separation == "sigma"
    left = world.all
    while left:
        # Graphs with the same facts pose the same problem, so one stands for them all.
        facts = world.facts(left.bit_length() - 1, experiments, sigma)
        graphs = world.fitting(facts.itertuples(), sigma)
        assert_backbone(planner.deduce(facts, separation=separation), world, graphs, world.having)
        left &= ~graphs


@SEPARATIONS
@pytest.mark.parametrize("seed", range(24))
def test_tables_tests_and_graphs_on_four_variables_get_the_brute_force_backbone(separation, seed):
    sigma = separation == "sigma"
    world, number, experiments, facts = random_problem(seed, sigma)
    graphs = world.fitting(facts.itertuples(), sigma)

    def test(x, y, given, experiment):
        assert {x, y, *given} <= set(experiment.measured or "abcd")
        return (
            not world.connected(x, y, given, experiment.intervened, experiment.inhibited, sigma) >> number & 1
        )

    assert_backbone(planner.deduce(facts, separation=separation), world, graphs, world.having)
    for source in (test, world.graph(number)):
        result = planner.deduce(source, variables="abcd", experiments=experiments, separation=separation)
        assert_backbone(result, world, graphs, world.edges)


@SEPARATIONS
@pytest.mark.parametrize("seed", range(16))
def test_assumptions_and_prior_knowledge_narrow_a_partial_table(separation, seed):
    sigma = separation == "sigma"
    world, _, _, facts = random_problem(seed, sigma)
    facts = facts.sample(frac=0.4, random_state=seed)
    loops, hidden_causes = seed % 2 == 0, seed % 3 > 0
    claims = list(world.having)
    required, forbidden = (
        claims[k] for k in np.random.default_rng(seed).choice(len(claims), 2, replace=False)
    )
    graphs = world.fitting(facts.itertuples(), sigma) & world.having[required] & ~world.having[forbidden]
    for a, arrow, b in claims:
        if (a == b and not loops) or (arrow == "<->" and not hidden_causes):
            graphs &= ~world.having[a, arrow, b]
    options = {"loops": loops, "hidden_causes": hidden_causes, "separation": separation, "variables": "abcd"}
    options |= {"required": [" ".join(required)], "forbidden": [" ".join(forbidden)]}
    if graphs:
        assert_backbone(planner.deduce(facts, **options), world, graphs, claims)
    else:
        with pytest.raises(planner.InputError, match=r"No graph fits|Drop one"):
            planner.deduce(facts, **options)


@pytest.mark.parametrize(("size", "seed", "targets"), [(5, 0, ()), (5, 1, (0, 3)), (5, 2, (1,)), (6, 3, ())])
def test_it_agrees_with_the_path_length_encoding(size, seed, targets):
    graph = mixed_graph(size, seed)
    expected = path_length_backbone(graph.to_matrices(), [(), *((t,) for t in targets)])
    experiments = [Experiment(), *(Experiment(intervened=[graph.variables[t]]) for t in targets)]
    words = {True: "present", False: "absent", None: "unknown"}
    result = planner.deduce(graph, experiments=experiments)
    assert statuses(result) == [words[expected[claim]] for claim in edge_claims(size)]


@pytest.mark.parametrize("seed", range(4))
def test_the_questions_that_are_skipped_would_have_changed_nothing(seed):
    graph = mixed_graph(8, seed)
    experiments = [Experiment(), Experiment(intervened=graph.variables[:1])]
    test, names = d_separation_test(graph), graph.variables
    rows = [
        (x, y, given, e.intervened, test(x, y, given, e))
        for e in experiments
        for members in range(256)
        for given in [tuple(name for k, name in enumerate(names) if members >> k & 1)]
        for x in names
        for y in names
        if x < y and x not in given and y not in given
    ]
    lazily = planner.deduce(test, variables=names, experiments=experiments)
    table = pd.DataFrame(rows, columns=["x", "y", "given", "intervened", "independent"])
    assert statuses(lazily) == statuses(planner.deduce(table))
    assert lazily.calls < 0.8 * len(rows)


def test_ancestors_and_loops_can_be_asked_for():
    graph = Graph(tuple("abcd"), (("a", "b"), ("b", "c"), ("c", "b")))
    result = planner.deduce(graph, experiments=[Experiment(intervened=name) for name in "abcd"])
    assert (result.ancestor("a", "c"), result.ancestor("c", "a")) == ("present", "absent")
    assert [result.on_loop(name) for name in "abcd"] == ["absent", "present", "present", "absent"]
    assert pickle.loads(pickle.dumps(result)).ancestor("d", "a") == "absent"


@SEPARATIONS
@pytest.mark.parametrize("seed", [1, 2, 7])
def test_explanations_force_their_verdict_with_no_fact_to_spare(separation, seed):
    sigma = separation == "sigma"
    world, _, _, facts = random_problem(seed, sigma)
    result, graphs = planner.deduce(facts, separation=separation), world.fitting(facts.itertuples(), sigma)
    for claim in [*world.edges, ("a", "~>", "b"), ("c", "~>", "c")]:
        why = result.why(" ".join(claim))
        assert why.status == world.status(graphs, claim)
        if why.status == "unknown":
            numbers = [world.number(graph) for graph in why.graphs]
            assert [(graphs >> n & 1, world.having[claim] >> n & 1) for n in numbers] == [(1, 1), (1, 0)]
            continue
        assert world.status(world.fitting(why.facts, sigma), claim) == why.status
        for spared in why.facts:
            assert world.status(world.fitting(set(why.facts) - {spared}, sigma), claim) == "unknown"


@SEPARATIONS
def test_a_contradiction_names_a_minimal_set_of_rows(separation):
    sigma, contradictions = separation == "sigma", 0
    for seed in range(10):
        world, _, _, facts = random_problem(seed, sigma)
        facts.loc[facts.sample(2, random_state=seed).index, "independent"] ^= True
        if not world.fitting(facts.itertuples(), sigma):
            contradictions += 1
            with pytest.raises(ConflictingFacts) as caught:
                planner.deduce(facts, separation=separation)
            rows = facts.loc[[fact.row for fact in caught.value.facts]]
            assert not world.fitting(rows.itertuples(), sigma)
            assert all(world.fitting(rows.drop(row).itertuples(), sigma) for row in rows.index)
    assert contradictions >= 5


@SEPARATIONS
@pytest.mark.parametrize("seed", [0, 1, 4])
def test_weighted_facts_give_the_brute_force_optimum_and_margins(separation, seed):
    sigma, rng = separation == "sigma", np.random.default_rng(seed)
    world, _, _, facts = random_problem(seed, sigma)
    wrong = rng.random(len(facts)) < 0.12
    facts["independent"] ^= wrong
    facts["weight"] = np.where(
        ~wrong & (rng.random(len(facts)) < 0.1), np.inf, rng.uniform(0.2, 3, len(facts))
    )
    loss = sum(np.where(world.flags(world.fitting([f], sigma)), 0, f.weight) for f in facts.itertuples())
    result = planner.deduce(facts, separation=separation)
    assert result.optimal
    assert result.loss == pytest.approx(loss.min(), abs=1e-4) == loss[world.number(result.best)]
    having = [world.flags(world.having[edge]) for edge in world.edges]
    expected = [expit(loss[~has].min() - loss[has].min()) for has in having]
    assert [edge.confidence for edge in result.edges] == pytest.approx(expected, abs=1e-4)


def test_a_heavy_fact_overrules_a_light_one_and_the_explanation_says_so():
    facts = pd.DataFrame({"x": "a", "y": "b", "given": "", "intervened": "a", "independent": [False, True]})
    result = planner.deduce(facts.assign(weight=[9, 2]))
    why = result.why(("a", "b"))
    assert (result.loss, why.status, [fact.row for fact in why.facts]) == (2, "present", [0])
    assert "7 more weight" in why.reason
    assert planner.deduce(facts.assign(weight=[9, 2]), forbidden=["a ~> b"]).loss == 9
    with pytest.raises(ConflictingFacts):
        planner.deduce(pd.concat([facts, facts]).assign(weight=[np.inf, np.inf, 1, 1]))


@pytest.fixture
def ticking(monkeypatch):
    """A clock that moves on by a second whenever it is read."""
    monkeypatch.setattr("planner.sat.effort.monotonic", count().__next__)


@pytest.mark.parametrize("limit", [1, 500, 4000])
def test_a_time_limit_leaves_only_what_is_proven(ticking, limit):
    graph = mixed_graph(12, 0)
    result = planner.deduce(d_separation_test(graph), variables=graph.variables, time_limit=limit)
    whole = planner.deduce(graph, time_limit=np.inf)
    assert whole.complete and not result.complete
    assert all(
        part in (full, "unknown") for part, full in zip(statuses(result), statuses(whole), strict=True)
    )
    assert ("absent" in statuses(result)) == (limit > 1)
    assert any("limit" in note for note in result.notes)


def test_a_best_graph_that_is_not_proven_is_labelled(ticking):
    _, _, _, facts = random_problem(3, False)
    facts.loc[::3, "independent"] ^= True
    result = planner.deduce(facts.assign(weight=1.0), time_limit=300)
    assert result.optimal is False and "not proven best" in result.notes[-1]


def test_a_bound_on_the_sets_is_kept_and_stated():
    graph, sizes = mixed_graph(7, 0), set()

    def test(x, y, given, experiment):
        sizes.add(len(given))
        return d_separation_test(graph)(x, y, given, experiment)

    result = planner.deduce(test, variables=graph.variables, max_given=1)
    assert (sizes, result.max_given, result.complete) == ({0, 1}, 1, True)
    assert "Conditioning sets hold at most 1 variable." in result.notes
    assert planner.deduce(graph).max_given is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"separation": "Sigma "}, "Did you mean 'sigma'"),
        ({"variables": None}, "together with its `variables`"),
        ({"variables": map(str, range(301))}, "above the limit of 300"),
        ({"required": ["a => b"]}, "is not a claim"),
        ({"required": ["a -> z"]}, "'z' is not a variable"),
        ({"required": ["a <-> b"], "hidden_causes": False}, "assumed away"),
        ({"experiments": [Experiment(inhibited=["z"])]}, "'z' is not a variable"),
        ({"time_limit": 0}, "above 0"),
        ({}, "The test returned 0.3"),
    ],
)
def test_bad_arguments_are_explained(options, message):
    with pytest.raises(planner.InputError, match=message):
        planner.deduce(lambda *question: 0.3, **{"variables": "abc"} | options)
