from dataclasses import replace

import numpy as np
import pytest

from planner.quality.responses import reagent_responses
from planner.records.advice import OpenQuestion
from planner.records.network import Edge, Network
from planner.report.phrases import Phrases
from planner.report.reasons import Reasons
from tests.support.drawn_networks import present
from tests.support.reports import noisy_wells, shelf_panel


def said(edge, *others, questions=(), unread=None, **sections):
    network = Network.from_edges("abc", [edge, *others], "joint")
    panel = shelf_panel(network, "a", **sections)
    wells = noisy_wells(panel)
    for well in wells.wells if unread else ():
        well.values[:, "abc".index(unread)] = np.nan
    return " ".join(Reasons(network, wells, panel, reagent_responses(wells, panel), questions).about(edge))


def doubtful(confidence, reach=None, status="unknown"):
    interval = () if reach is None else (0.0, -reach, reach)
    return Edge("a", "b", "directed", status, confidence, None, *interval)


def test_an_edge_says_its_size_its_orientation_and_its_doubts():
    text = said(replace(present("a", "b", -1, 1.0), oriented_by=("U0126",), could_be_confounded=True))
    for part in ("over 0.99", "−0.60 (90% interval −0.70 to −0.50)", "with U0126", "so it is not settled"):
        assert part in text
    assert "rests on the fit alone" in said(present("a", "b")) and "fit alone" not in text


@pytest.mark.parametrize(
    ("edge", "reason"),
    [
        (doubtful(0.5, 0.3), "some support, but too little"),
        (doubtful(0.05, 0.3), "reaches beyond the smallest effect of interest, 0.1"),
        (doubtful(0.05, 0.05), "not trusted to rule it out"),
        (doubtful(0.0), "neither support it nor rule it out"),
        (doubtful(0.0, 0.05, "absent"), "lies within the smallest effect"),
        (doubtful(0.0, None, "absent"), "do not call for a direct effect"),
    ],
)
def test_the_reason_follows_from_the_confidence_and_the_interval(edge, reason):
    assert reason in said(edge)


def test_other_reasons_come_before_the_numbers():
    edge = doubtful(0.5, 0.3)
    assert "which acts on the other" in said(edge, Edge("b", "a", "unoriented", "present", 0.99))
    assert "no usable reading of b" in said(edge, unread="b")
    assert "panel forbids" in said(doubtful(0, 0.05, "absent"), prior={"forbidden": [("a", "b")]})


def test_a_pair_tells_what_the_reagents_did_and_what_would_settle_it():
    question = OpenQuestion("b", "a", "whether b acts on a", experiment="Compare them.")
    text = said(doubtful(0.1), questions=[question])
    assert "anti-a, aimed at a, changed b" in text and text.endswith("whether b acts on a. Compare them.")
    assert "No reagent aimed at a has" in said(replace(doubtful(0.1), target="c"))
    assert "No usable well has a reagent aimed at c" in said(replace(doubtful(0.1), source="c"))


def test_pairs_share_a_phrase_and_any_names_give_the_sentence_back():
    phrases = Phrases()
    assert phrases.number("Raf moves Mek.", "Raf", "Mek") == phrases.number("X1 moves Y.", "X1", "Y")
    for first, second in (("1", "10"), ("10", "1"), ("a", "{a}")):
        sentence = f"{first} has an effect of 0.10 on {second}."
        number = phrases.number(sentence, first, second)
        assert first.join(second.join(piece) for piece in phrases.listed()[number]) == sentence
