"""The keyboard, looking up a pair and a phone's width, in Chromium and in Firefox."""

import json
from contextlib import ExitStack
from dataclasses import replace

import pytest

from planner import write_report
from planner.records.network import Difference, DoseCurve, Edge, Network
from tests.support.browser import chromium, visiting
from tests.support.drawn_networks import pathway, tangle
from tests.support.firefox import firefox
from tests.support.reports import advised_campaign

FOCUS = "document.activeElement"
LONG_NAME = "phospho_" * 7


def small():
    absent = Edge("Raf", "Erk", "directed", "absent", 0.001, None, 0.01, -0.04, 0.06)
    network = Network.from_edges((*pathway().variables, LONG_NAME), (*pathway().edges, absent), "joint")
    lines = dict.fromkeys(["WT", "KRAS_G12D", "BRAF_V600E", "PTEN_null"], 1.0)
    network = replace(
        network,
        blocks=dict.fromkeys(lines, network.edges),
        differences=(Difference("reagent", "anti-Mek", None, "present", 0.99, lines),),
        dose_curves=(DoseCurve("anti-Mek", 1, 0.1, 10, 1),),
    )
    return advised_campaign(network, ["Mek", "Akt", "Ras", "PI3K", LONG_NAME])


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder, large = tmp_path_factory.mktemp("pages"), tangle(45)
    write_report(small(), folder / "small.html")
    write_report(advised_campaign(large, large.variables[:24]), folder / "large.html")
    return folder


def in_chromium(pages):
    with chromium() as browser, ExitStack() as visits:
        seen = []

        def visit(name, width=1360):
            seen.append(visits.enter_context(visiting(browser, pages / f"{name}.html", width)))
            return seen[-1].page

        yield visit
        assert not [trouble for own in seen for trouble in own.trouble]


def in_firefox(pages):
    with firefox() as tab:

        def visit(name, width=1360):
            tab.open(pages / f"{name}.html", width, 820)
            return tab

        yield visit


@pytest.fixture(scope="module", params=[in_chromium, in_firefox])
def visit(request, pages):
    yield from request.param(pages)


def one(selector):
    return f"document.querySelector({json.dumps(selector)})"


def select(page, selector, label):
    page.evaluate(
        f"""(list => {{
            list.value = [...list.options].find(option => option.text === {json.dumps(label)}).value;
            list.dispatchEvent(new Event("change", {{bubbles: true}}));
        }})({one(selector)})"""
    )


def focus_is_in_view(page):
    top, height = page.evaluate(f"[{FOCUS}.getBoundingClientRect().top, innerHeight]")
    return -1 <= top < height


def test_tab_reaches_every_tool_and_enter_opens_a_loop(visit):
    page, reached = visit("small"), []
    while len(reached) < 30 and not page.evaluate(f"{FOCUS}.matches('[data-loop]')"):
        page.keyboard.press("Tab")
        reached.append(page.evaluate(f"{FOCUS}.id"))
    assert {"confidence", "find", "smaller", "larger", "network"} <= set(reached)
    page.keyboard.press("Enter")
    assert page.evaluate(f"[{FOCUS}.tagName, {FOCUS}.textContent]") == ["H4", "Raf → Mek → Erk ⊣ Raf"]


@pytest.mark.parametrize("width", [1360, 390])
def test_enter_on_an_edge_takes_the_focus_to_its_evidence_and_escape_brings_it_back(visit, width):
    page, row = visit("small", width), one("[data-edge='5']")
    page.evaluate(f"{row}.focus()")
    title, scrolled = page.evaluate(f"[{row}.textContent, scrollY]")
    page.keyboard.press("Enter")
    assert page.evaluate(f"{FOCUS}.matches('#evidence h4') && {FOCUS}.textContent") == title
    assert focus_is_in_view(page)
    page.keyboard.press("Escape")
    assert page.evaluate(f"{FOCUS} === {row} && !{one('#evidence h4')}")
    assert page.evaluate("scrollY") == pytest.approx(scrolled, abs=2) and scrolled > 1000


def test_the_methods_can_be_copied_and_pasted(visit):
    page, paragraph = visit("small"), one("#methods p")
    page.evaluate(f"getSelection().selectAllChildren({paragraph})")
    page.keyboard.press("Control+c")
    page.evaluate("document.body.appendChild(document.createElement('textarea')).focus()")
    page.keyboard.press("Control+v")
    assert page.evaluate(f"{FOCUS}.value").strip() == page.evaluate(f"{paragraph}.textContent") != ""


def test_a_pair_that_is_not_drawn_has_a_verdict_an_interval_a_reason_and_a_chart(visit):
    page = visit("small")
    select(page, "#source", "Raf")
    select(page, "#target", "Erk")
    said = page.evaluate(f"{one('#evidence')}.textContent")
    for part in ("Absent", "0.01 (90% interval −0.04 to 0.06)", "lies within", "Raf to Erk by way of Mek"):
        assert part in said
    assert page.evaluate("document.querySelectorAll('#evidence circle').length") == 3 * 18


def test_every_pair_can_be_looked_up(visit):
    answers = visit("small").evaluate(
        f"""[...{one("#source")}.options].slice(1).flatMap((a, _, all) => all.filter(b => a !== b).map(b => {{
            [{one("#source")}.value, {one("#target")}.value] = [a.value, b.value];
            {one("#target")}.dispatchEvent(new Event("change"));
            return [a.text, b.text, ...["h4", "p", "circle"].map(
                tag => document.querySelector("#evidence " + tag).textContent)];
        }}))"""
    )
    network, words = small().network(), {"present": "Present", "absent": "Absent", "unknown": "Undecided"}
    assert len(answers) == 15 * 14
    for source, target, title, text, well in answers:
        assert title.split()[::2] == [source, target] and well == "control 0"
        assert text.startswith(words[network.edge(source, target).status])


@pytest.mark.parametrize("name", ["small", "large"])
def test_nothing_scrolls_sideways_on_a_phone(visit, name):
    page = visit(name, 390)
    page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
    page.evaluate(f"{one('[data-loop]')}.click()")
    too_wide = page.evaluate(
        """[...document.querySelectorAll("html, section, #picture, #network, #evidence, #loops, td")]
            .filter(part => part.scrollWidth > part.clientWidth + 1).map(part => part.id || part.outerHTML)"""
    )
    assert page.evaluate("innerWidth") == 390 and too_wide == []
