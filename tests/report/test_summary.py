from dataclasses import replace

from planner.records.advice import Advice, OpenQuestion
from planner.records.network import Network
from planner.records.panel import Panel
from planner.report import summary
from tests.support.drawn_networks import pathway, present, ring


def test_the_sentences_count_what_is_settled_and_name_what_is_open():
    assert summary.settled(pathway()) == (
        "The data show 13 edges with 2 feedback loops, 1 link without a direction and 1 hidden common cause; "
        "165 of the 182 possible edges are ruled out."
    )
    assert summary.still_open(pathway()) == (
        "The direction of p38 — JNK is undecided; Ras → PI3K has some support; "
        "1 edge with little support cannot be ruled out yet."
    )


def test_no_edge_found_is_not_told_as_no_edge_there():
    network = Network.from_edges("abc", [], "joint")
    assert summary.settled(network) == "The data show no edge, and rule none out."
    assert summary.still_open(network) == "6 edges with little support cannot be ruled out yet."
    assert summary.still_open(ring("abc")) == "Every possible edge has a verdict."


def test_an_edge_says_its_size_its_orientation_and_its_doubts():
    panel = Panel.from_mapping({"variables": ["a", "b"]})
    edge = replace(present("a", "b", -1, confidence=1.0), oriented_by=("U0126",), could_be_confounded=True)
    text = " ".join(summary.about_edge(edge, panel))
    for part in (
        "confidence over 0.99",
        "−0.60 (90% interval −0.70 to −0.50)",
        "with U0126",
        "hidden common cause",
    ):
        assert part in text
    assert "by experiment" not in " ".join(summary.about_edge(present("a", "b"), panel))


def test_the_next_experiment_has_a_price_or_names_what_to_buy():
    shelf = OpenQuestion("a", "b", "?", frozenset(["x", "y"]), wells=4, cost=1200)
    beyond = OpenQuestion("c", "d", "?", buy="c")

    def sentence(*questions):
        return summary.cheapest_experiment(Advice({}, (), (), (), questions))

    assert "run x+y in 4 wells, at a cost of 1,200" in sentence(beyond, shelf)
    assert "a reagent against c" in sentence(beyond)
