import networkx as nx
import pytest

from planner.design.purposes import Explainer
from planner.design.questions import Question
from planner.records.network import Network
from planner.simulation.world import build_world

GRAPH = nx.DiGraph(["ab", "bc", "cd", "xy"])


@pytest.mark.parametrize(
    ("held", "question", "words"),
    [
        (
            "b",
            Question("b", "c"),
            "anti-b hits b; compare c with the wells that lack it. If it moves, b acts on c",
        ),
        ("a", Question("b", "c"), "anti-a reaches b from upstream; compare c"),
        ("a", Question("a", "c"), "If it moves more than the route through b explains, a acts on c"),
        ("ab", Question("a", "c"), "If it moves although anti-b cuts the route through b, a acts on c"),
        (
            "y",
            Question("x", "y", "direction"),
            "compare x with the wells that lack it. If it moves, y acts on x",
        ),
        ("x", Question("c", "d", instead="x"), "If it moves, x acts on d; if not, c does."),
        ("x", Question("x", "y", "hidden"), "if not, they only share a cause."),
        ("b", Question("d", "c", "direction"), "anti-b reaches c from upstream; compare d"),
        ("b", Question("c", "b"), "Shows anti-b on its own."),
        (
            "a",
            Question("c", "d", instead="b"),
            "more than the route through c explains, b acts on d; if not, c does.",
        ),
        ("x", Question("a", "b"), "Shows anti-x on its own. Compare with control"),
    ],
)
def test_a_purpose_says_what_is_compared_and_what_each_outcome_means(held, question, words):
    panel = build_world(GRAPH, targets=list("abxy")).panel
    explainer = Explainer(Network.from_edges(panel.variables, (), "mine"), GRAPH, panel)
    assert words in explainer.purpose(frozenset(f"anti-{target}" for target in held), [question])
