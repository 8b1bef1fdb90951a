"""What only a network of many variables needs."""

import pytest

from planner import write_report
from planner.report.palette import BLUE
from tests.support.browser import chromium, visiting
from tests.support.drawn_networks import tangle
from tests.support.reports import advised_campaign

NETWORK = tangle(100)
NAMES = NETWORK.variables


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "large.html"
    write_report(advised_campaign(NETWORK, NAMES[40:60]), path)
    with chromium() as browser, visiting(browser, path) as visit:
        yield visit


@pytest.fixture
def page(opened):
    opened.page.reload()
    yield opened.page
    assert not opened.trouble


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_zooming_keeps_the_variable_that_was_found_and_dragging_pans(page):
    page.select_option("#find", label=NAMES[-1])
    for _ in range(4):
        page.click("#larger")
    page.locator("#network").scroll_into_view_if_needed()
    name, frame = page.locator(f"#network text:text-is('{NAMES[-1]}')"), page.locator("#network")
    (x, y), box = middle(name), frame.bounding_box()
    assert 0 < x - box["x"] < box["width"] and 0 < y - box["y"] < box["height"]

    frame.evaluate("frame => frame.scrollTo(200, 200)")
    x, y = middle(frame)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y - 40, steps=3)
    page.mouse.up()
    assert frame.evaluate("frame => [frame.scrollLeft, frame.scrollTop]") == pytest.approx([140, 240], abs=1)
    assert page.inner_text("#evidence h4") == NAMES[-1]


def test_a_variable_lists_its_undecided_edges_and_each_has_a_scatter_plot(page):
    best = max(NETWORK.select(status="unknown"), key=lambda edge: edge.confidence)
    page.select_option("#find", label=best.source)
    page.click("#evidence summary")
    own = [edge for edge in NETWORK.select(status="unknown") if best.source in (edge.source, edge.target)]
    titles = page.locator("#evidence .undecided").all_inner_texts()
    assert titles[0].split()[::2] == [best.source, best.target]
    assert sorted(title.split()[::2] for title in titles) == sorted([e.source, e.target] for e in own)

    page.select_option("#source", label=NAMES[40])
    page.select_option("#target", label=NAMES[41])
    dots = page.eval_on_selector_all(
        "#evidence circle",
        "all => all.map(dot => [dot.cy.baseVal.value, dot.textContent, dot.getAttribute('fill')])",
    )
    lowest = {(well.split()[0], colour) for _, well, colour in sorted(dots)[-3:]}
    assert len(dots) == 63 and lowest == {(f"anti-{NAMES[40]}", BLUE)}


def test_a_cell_of_the_heat_map_gives_its_number_and_print_lists_only_the_changes(page):
    page.click("#map summary")
    grid = page.locator("#cells-34")
    grid.scroll_into_view_if_needed()
    box = grid.bounding_box()
    page.mouse.click(box["x"] + box["width"] * 9.5 / 33, box["y"] + box["height"] * 2.5 / 20)
    assert [page.input_value("#reagent"), page.input_value("#variable")] == [f"anti-{NAMES[42]}", NAMES[43]]
    verdict, size, *_ = page.inner_text("#response").split()
    assert verdict == "fell," and float(size.replace("−", "-")) == pytest.approx(-20, rel=0.3)

    page.emulate_media(media="print")
    printed, shows_map = page.inner_text("#responses"), page.is_visible("#map")
    page.emulate_media(media="screen")
    assert f"anti-{NAMES[42]}: {NAMES[43]} fell." in printed and not shows_map


def test_every_question_and_purchase_is_shown_and_the_summary_leads_to_the_plate(page):
    questions = page.locator("#questions li").all_inner_texts()
    assert len(questions) == 15 and questions[-1].endswith(f"Compare <i> with {NAMES[15]}.")
    assert "Get an antibody <b>against it." in page.inner_text("#purchases")
    assert f"Compare <i> with {NAMES[1]}." in page.inner_text(".summary")
    page.click(".summary a:text-is('See the plate')")
    assert page.locator("#plates").bounding_box()["y"] == pytest.approx(0, abs=1)
    assert "positions" in page.inner_text("#plates thead")
    assert page.inner_text("#plates .key").count("(b1_") == page.locator("#plates .plate td[title]").count()
