import networkx as nx
import pytest
from scipy import stats

from planner.oracles.truth import Truth
from planner.records.network import Edge, Network
from planner.simulation.scoring import mean_interval, score

TRUTH = Truth(nx.DiGraph(["ab", "bc", "cb", "cd"]), confounded=(("a", "d"),))
KINDS = {">": "directed", "~": "directed", "-": "unoriented", "=": "confounded"}


def network(text, rest="unknown", unmeasured=""):
    """`a>b` is an edge, `a~b` one that could be confounded, `a-b` unoriented and `a=b` confounded."""
    edges = [Edge(a, b, KINDS[k], "present", 1.0, could_be_confounded=k == "~") for a, k, b in text.split()]
    return Network.from_edges("abcd", edges, "test", rest=rest, unmeasured=unmeasured)


@pytest.mark.parametrize(
    ("claims", "errors", "false_claims"),
    [
        ("a>b b>c c>b c>d a=d", 0, 0),
        ("", 4, 0),
        ("b>a b>c c>b c>d a=d", 1, 1),
        ("a>b b>c c>d a=d", 1, 0),
        ("a-b b>c c>b c>d a=d", 0.5, 0),
        ("a>b b-c c>d a=d", 1, 0),
        ("a>b b>c c>b c>d a=d a-c", 1, 1),
        ("a~b b>c c>b c>d d~a", 0.5, 0),
        ("a>b b>c c>b c>d d>a", 2, 1),
        ("a>b b>c c>b c>d a=d b=d", 1, 1),
    ],
)
def test_errors_are_counted_by_pair(claims, errors, false_claims):
    result = score(network(claims), TRUTH)
    assert (result.errors, result.false_claims, result.claims) == (errors, false_claims, len(claims.split()))


def test_shares_and_the_papers_counts():
    result = score(network("b>a b>c a>c c>d", rest="absent"), TRUTH)
    assert (result.correct, result.inverted, result.added) == (2, 1, 1)
    assert (result.denied, result.ruled_out, result.false_share) == (2 / 4, 6 / 8, 2 / 4)


@pytest.mark.parametrize(
    ("claims", "errors", "false_claims"),
    [
        ("a>u u>v v>b v>c c>d d>w w>d", 0, 0),
        ("a>b a>c c>d", 0, 0),
        ("a>w w>b a>c c>u u>d", 0, 0),
        ("a>b a>c c>d b=c", 0, 0),
        ("a>b a>c c>d b=u u>c", 0, 0),
        ("a>b a>c c>d b=d", 1, 1),
        ("a>b a>c c>d b~c", 0.5, 0),
        ("a>b a>c c>d b>c", 1, 1),
        ("a>u u>b u>c u>d c>d", 1, 1),
        ("a>u v>b v>c c>d", 2, 0),
        ("a-u u>b u>c c>d", 1, 0),
        ("a>u u-b u-c c>d", 1, 0),
    ],
)
def test_a_path_through_unmeasured_nodes_is_one_edge(claims, errors, false_claims):
    graph = nx.DiGraph(["au", "uv", "vb", "vc", "cd", "dw", "wd"])
    for truth in (Truth(graph), Truth(graph, unmeasured=tuple("uvw"))):
        result = score(network(claims, unmeasured="uvw"), truth)
        assert (result.errors, result.false_claims, result.true_edges) == (errors, false_claims, 3)


def test_an_edge_is_denied_only_if_no_path_stays_open():
    truth = Truth(nx.DiGraph(["au", "ub", "cd"]), unmeasured=("u",))
    steps = [Edge(a, b, "directed", "unknown", 0.5) for a, b in ("au", "ub")]
    for listed, denied in ((steps, 0.5), (steps[:1], 1)):
        result = score(Network.from_edges("abcd", listed, "test", rest="absent", unmeasured="u"), truth)
        assert (result.denied, result.ruled_out) == (denied, 1)


def test_the_interval_is_students():
    errors = [4, 6, 5, 9, 7]
    assert mean_interval(errors) == pytest.approx((6.2, *stats.ttest_1samp(errors, 0).confidence_interval()))
