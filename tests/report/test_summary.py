from dataclasses import replace
from types import SimpleNamespace

from planner.cli.networks import show_network
from planner.records.advice import OpenQuestion
from planner.records.network import Loop, Network
from planner.records.panel import Panel
from planner.report import summary
from planner.report.doubts import oriented_by_fit, present_loops
from tests.support.drawn_networks import pathway, present, ring

PANEL = Panel(variables=["a", "b", "c"])
TESTED = replace(present("a", "b"), oriented_by=("anti-a",))
CONFIRMED = Loop(("b", "a"), "present", 0.98, True, "The response faded.")


def of(*edges, **fields):
    return replace(Network.from_edges("abc", edges, "joint", rest="absent"), **fields)


def test_the_sentences_count_what_is_settled_and_name_what_is_open():
    assert summary.settled(pathway(), PANEL) == (
        "The data show 13 edges (13 with an untested direction), 1 link without a direction and 1 hidden "
        "common cause; 165 of the 182 possible edges are ruled out. "
        "The edges form 2 feedback loops, none confirmed by experiment."
    )
    assert summary.still_open(pathway()) == [
        "Linked, direction undecided: p38 — JNK.",
        "Direction rests on the fit alone: EGFR → Ras, EGFR → PI3K, Ras → Raf and 10 more.",
        "Undecided, with some support: Ras → PI3K.",
        "Loop not confirmed: Raf → Mek → Erk ⊣ Raf, among others.",
        "1 edge with little support cannot be ruled out yet.",
    ]


def test_no_edge_found_is_not_told_as_no_edge_there():
    network = Network.from_edges("abc", [], "joint")
    assert summary.settled(network, PANEL) == "The data settle no edge, and rule none out."
    assert summary.still_open(network) == ["6 edges with little support cannot be ruled out yet."]
    assert summary.still_open(of(TESTED)) == ["Every possible edge has a verdict."]


def test_an_edge_that_a_hidden_cause_would_explain_is_open_and_closes_no_settled_loop():
    network = of(TESTED, replace(TESTED, source="b", target="a", could_be_confounded=True))
    assert summary.settled(network, PANEL) == "The data show 1 edge; 4 of the 6 possible edges are ruled out."
    assert summary.still_open(network)[0] == "A hidden common cause would explain as well: b → a."


def test_what_the_panel_requires_is_credited_neither_to_the_data_nor_to_the_fit():
    panel = Panel(variables=["a", "b", "c"], prior={"required": [("a", "b")]})
    network = of(present("a", "b"), model=SimpleNamespace(panel=panel))
    assert summary.settled(network, panel).startswith("The data settle no edge")
    assert oriented_by_fit(network) == []


def test_a_method_that_records_no_orienting_reagents_says_so():
    network = replace(ring("abc"), method="itani")
    assert oriented_by_fit(network) == [] and "does not record" in summary.still_open(network)[-1]


def test_a_confirmed_loop_comes_first_and_only_while_its_edges_are_present():
    long = Loop(("b", "c", "a"), "present", 0.97, True)
    network = of(*ring("abc").select(), present("b", "a"), checked_loops=(long,))
    assert present_loops(network, 1) == [long]
    assert [loop.confirmed for loop in present_loops(network, 5)] == [True, False]
    assert "2 feedback loops, 1 confirmed" in summary.settled(network, PANEL)
    assert present_loops(of(TESTED, checked_loops=(CONFIRMED,)), 5) == []


def test_a_loop_pieced_together_from_two_blocks_is_not_settled():
    back = present("b", "a")
    network = of(TESTED, back, blocks={"WT": of(TESTED).edges, "KRAS": of(back).edges})
    assert "loop" in summary.settled(of(TESTED, back), PANEL) and "loop" not in summary.settled(
        network, PANEL
    )


def test_the_terminal_marks_untested_directions_and_confirmed_loops(capsys):
    edges = TESTED, present("b", "a", None), present("b", "c"), present("c", "b")
    show_network(of(*edges, checked_loops=(CONFIRMED,)))
    said = " ".join(capsys.readouterr().out.split())
    assert "a -> b activates 0.99 b -> a unsigned 0.99 direction from the fit alone" in said
    assert "Loop: a -> b -> a. Confirmed by experiment. The response faded." in said
    assert "Loop: b -> c -> b. Not confirmed by experiment." in said


def test_next_sends_no_reader_to_a_command():
    reason = "Nothing more can be learned. `planner status` lists what is open."
    assert (
        summary.run_next(SimpleNamespace(pending=None, stop_reason=reason)) == "Nothing more can be learned."
    )


def test_a_question_has_its_experiment_or_names_what_it_needs():
    assert summary.remedy(OpenQuestion("a", "b", "?", experiment="Compare them.")) == "Compare them."
    assert summary.remedy(OpenQuestion("c", "d", "?", buy="c")) == "It needs a reagent against c."
