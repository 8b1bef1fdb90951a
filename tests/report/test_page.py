from dataclasses import replace

import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import planner
from planner.cli.app import app
from planner.records.finding import Finding
from planner.records.network import Loop
from planner.report.page import write_learned_report
from planner.simulation.world import build_world
from tests.support.browser import chromium, visiting
from tests.support.drawn_networks import AWKWARD_NAMES, pathway, ring
from tests.support.labs import measure


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    confirmed = Loop(("Erk", "Raf", "Mek"), "present", 0.9, True, "The <b>response faded.")
    path = tmp_path_factory.mktemp("report") / "mapk.html"
    network = replace(pathway(), checked_loops=(confirmed,))
    world = build_world(network.to_networkx(), targets=["Mek", "Akt"])
    finding = Finding("failed-well", "Well <b>7</b> read only background.", set_aside=True)
    write_learned_report(network, measure(world, replicates=4), world.panel, [finding], path)
    return path


def click_edge(page, title):
    """With the mouse, half-way along the line."""
    line = page.locator(f"#network g:has(> title:text-is('{title}')) > path").first
    x, y = line.evaluate(
        """line => {
            const middle = line.getPointAtLength(line.getTotalLength() / 2);
            const point = middle.matrixTransform(line.getScreenCTM());
            return [point.x, point.y];
        }"""
    )
    page.mouse.click(x, y)


def test_offline_an_edge_shows_its_evidence_and_the_slider_hides_weak_ones(browser, learned):
    with visiting(browser, learned) as visit:
        page = visit.page
        click_edge(page, "Mek → Erk")
        assert page.inner_text("#evidence h4") == "Mek → Erk"
        assert "0.60 (90% interval 0.50 to 0.70)" in page.inner_text("#evidence")
        assert page.locator("#evidence circle").count() == 3 * 12

        shown = (
            "[...document.querySelectorAll('.reach')].filter(e => e.getBoundingClientRect().height).length"
        )
        assert page.evaluate(shown) == 16
        page.fill("#confidence", "0.95")
        assert page.evaluate(shown) == 14
        assert "14 of 16" in page.inner_text("#shown")
        assert "set aside Well <b>7</b> read" in page.inner_text("#checks")
        assert not visit.trouble


def test_loops_and_variables_can_be_chosen_and_the_picture_enlarged(browser, learned):
    with visiting(browser, learned) as visit:
        page = visit.page
        before = page.locator("#loops").bounding_box()["y"] + page.evaluate("scrollY")
        page.click("#loops .not-confirmed")
        assert "Not confirmed by experiment" in page.inner_text("#evidence")
        assert page.locator("#loops").bounding_box()["y"] + page.evaluate("scrollY") == before
        page.click("#loops .confirmed")
        assert "Confirmed by experiment. The <b>response faded." in page.inner_text("#evidence")
        titles = page.locator("#evidence h4")
        assert titles.all_inner_texts() == ["Raf → Mek → Erk ⊣ Raf", "Raf → Mek", "Mek → Erk", "Erk ⊣ Raf"]
        assert "Negative feedback" in page.inner_text("#evidence")
        page.select_option("#find", label="Akt")
        edges = page.locator("#evidence article button").all_inner_texts()
        assert sorted(edges) == ["Akt → mTOR", "Akt ⊣ GSK3β", "PI3K → Akt"]
        page.keyboard.press("Escape")
        assert titles.count() == page.locator(".faded").count() == 0

        before = page.locator("#network svg").bounding_box()["width"]
        page.click("#larger")
        assert page.locator("#network svg").bounding_box()["width"] > 1.5 * before
        assert not visit.trouble


@pytest.fixture(scope="module")
def awkward_campaign(tmp_path_factory):
    """One batch done and one pending."""
    budget = {"budget": {"wells": 32, "batches": 2, "wells_per_batch": 16}}
    world = build_world(
        ring(AWKWARD_NAMES).to_networkx(), targets=AWKWARD_NAMES, cells_per_well=100, panel=budget
    )
    campaign = planner.Campaign.create(tmp_path_factory.mktemp("report") / "a&b", world.panel, "singles")
    campaign.tell(world.lab.run(campaign.ask()))
    campaign.exclude(campaign.batches[0].wells[0].sample, "<img src=x>")
    campaign.ask()
    return campaign


def test_awkward_names_are_text_all_over_a_campaigns_page(browser, awkward_campaign):
    result = CliRunner().invoke(app, ["report", str(awkward_campaign.folder)])
    assert result.exit_code == 0, result.exception
    with visiting(browser, awkward_campaign.folder / "report.html") as visit:
        page = visit.page
        for figure in ("#network", "#responses"):
            assert set(AWKWARD_NAMES) <= set(page.locator(f"{figure} text").all_text_contents())
        for part in ("#plates", "#methods", "#edges"):
            assert all(name in page.inner_text(part) for name in AWKWARD_NAMES[:4])
        for button in page.locator("[data-edge]").all():
            button.dispatch_event("click")
            assert page.inner_text("#evidence h4") == button.inner_text()
        page.select_option("#source", label="</script><b>")
        page.select_option("#target", label="<script>")
        assert page.inner_text("#evidence h4").split()[::2] == ["</script><b>", "<script>"]
        assert page.inner_text("h1") == "a&b"
        assert "<img src=x>" in page.inner_text("#checks")
        assert "Run batch 2: 16 wells" in page.inner_text(".summary")
        assert "seed 0" in page.inner_text("#methods")
        assert page.locator("script").count() == 3
        assert not visit.trouble


def test_the_history_ends_at_the_networks_own_counts(awkward_campaign):
    lines = {
        line.get_label(): line
        for line in planner.plot_history(awkward_campaign, Figure().add_subplot()).lines
    }
    undecided = len(awkward_campaign.network().select(status="unknown"))
    assert lines["undecided"].get_xydata().tolist() == [[0, 30], [16, undecided]]


def test_an_empty_campaign_has_a_page_and_stays_unplanned(browser, tmp_path):
    campaign = planner.Campaign(build_world().panel)
    planner.write_report(campaign, tmp_path / "empty.html")
    assert not campaign.batches
    with visiting(browser, tmp_path / "empty.html") as visit:
        assert "no usable results" in visit.page.inner_text(".summary")
        assert set(campaign.panel.variables) == set(visit.page.locator("#network text").all_text_contents())
        assert not visit.trouble


def test_a_report_overwrites_nothing_but_a_page(awkward_campaign, tmp_path):
    result = CliRunner().invoke(
        app, ["report", str(awkward_campaign.folder), "--out", str(tmp_path / "data.csv")]
    )
    assert isinstance(result.exception, planner.InputError)
    assert not list(tmp_path.iterdir())
