"""What a screen's user is handed, from a network written by hand."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import planner
from planner.campaign.existing import advice_on
from planner.errors import InputError
from planner.formats.network_files import is_written_network, write_network
from planner.records.network import Draws, Edge
from planner.report.page import write_learned_report
from planner.report.regulators import MOST_DRAWN, drawn_part
from tests.support.browser import chromium, visiting
from tests.support.commands import run
from tests.support.screen_networks import present, screen_network, screen_panel, screen_wells

ODD = '<img src=x onerror="alert(1)">&'
PANEL = screen_panel([*(f"G{k}" for k in range(23)), ODD])
EDGES = [
    present("G1", "G2", -0.5),
    present("G2", "G1"),
    present(ODD, "G5"),
    *(present("G2", f"G{k}") for k in range(3, 7)),
    Edge("G9", "G8", "directed", "unknown", 0.4),
]
NETWORK = screen_network(PANEL, EDGES)
WELLS = screen_wells(PANEL, NETWORK)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("planner.campaign.campaign.learner_named", lambda _: lambda *_: NETWORK)
    wells = [
        pd.DataFrame(well.values, columns=PANEL.variables).assign(
            reagents=min(well.condition, default="control")
        )
        for well in WELLS.wells
    ]
    campaign = planner.Campaign.create(tmp_path, PANEL, "singles")
    campaign.tell(pd.concat(wells, ignore_index=True))
    campaign.ask()
    return tmp_path


def test_status_leads_with_regulators_and_cuts_their_loops_with_a_guide_that_works(folder):
    status = json.loads(run("status", folder, "--json").out)
    assert [tuple(own.values()) for own in status["regulators"]] == [
        ("G2", 5, 100),
        (ODD, 1, 100),
        ("G1", 1, 100),
    ]
    assert status["reagents"] in (["G1_1"], ["G2_1"])
    assert status["descendants"]["G1"] == [f"G{k}" for k in range(1, 7)]
    assert sum(status["edges"].values()) == 24 * 23
    assert [own["question"] for own in status["questions"]] == ["whether G9 acts on G8"]
    said = run("status", folder).out
    assert (
        said.index("3 regulators among 24 genes")
        < said.index("Loop: G1 -> G2 -> G1.\n")
        < said.index("Breakers")
    )


def test_the_page_finds_a_gene_keeps_names_as_text_and_fits_a_phone(folder):
    run("report", folder)
    with chromium() as browser, visiting(browser, folder / "report.html", 390) as visit:
        page = visit.page
        text = page.inner_text("body")
        assert "a library of 48 guides" in text and "Poisson" in text and "plate" not in text
        assert page.locator("#find option").count() == 1 + 3
        page.click("#loops button")
        assert page.locator("#evidence circle").count() == 2 * 48
        page.fill("#gene", "g5")
        assert page.inner_text("#found") == "It has 2 regulators and 0 targets."
        rows = page.locator("#regulators tbody tr:visible td:first-child").all_text_contents()
        assert rows == ["G2 → G5", f"{ODD} → G5"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert not visit.trouble


def test_a_screen_without_regulators_still_has_a_page_and_figures(tmp_path):
    empty = screen_network(PANEL, [])
    write_learned_report(empty, WELLS, PANEL, [], tmp_path / "page.html")
    assert "No gene is known to regulate another yet." in (tmp_path / "page.html").read_text()
    planner.save_figure(empty, tmp_path / "network.svg")
    assert "No regulator has been found yet." in (tmp_path / "network.svg").read_text()
    labels = {text.get_text() for text in planner.plot_responses(WELLS, PANEL, Figure().add_subplot()).texts}
    assert "G2_1" in labels and len(labels & PANEL.reagents.keys()) == 40


def test_a_loop_is_drawn_before_regulators_with_more_targets():
    panel = screen_panel(100)
    hubs = [present(f"G{k}", target) for k in range(70) for target in ("G98", "G99")]
    part, caption = drawn_part(
        screen_network(panel, [*hubs, present("G90", "G91"), present("G91", "G90")]), ()
    )
    assert len(part.nodes) == MOST_DRAWN and part.loops() == [("G90", "G91")]
    assert caption == "Only 50 of the 72 regulators of 100 genes."


def test_a_loop_whose_guides_all_failed_is_unbreakable():
    panel = screen_panel(24, guides=1)
    network = screen_network(panel, EDGES[:2])
    advice = advice_on(network, screen_wells(panel, network, cells=400), panel)
    assert (advice.breakers, advice.unbreakable) == ((), (("G1", "G2"),))


@pytest.mark.parametrize("suffix", ["csv", "json", "graphml", "sif", "dot"])
def test_all_gives_every_ordered_pair_its_verdict(tmp_path, suffix):
    path = tmp_path / f"network.{suffix}"
    write_network(NETWORK, path, all=True)
    statuses = {
        "csv": lambda: list(pd.read_csv(path)["status"]),
        "json": lambda: [edge["status"] for edge in json.loads(path.read_text())["edges"]],
        "graphml": lambda: [status for *_, status in nx.read_graphml(path).edges(data="status")],
        "sif": lambda: [line.split("\t")[1] for line in path.read_text().splitlines()],
        "dot": lambda: [part.partition(",")[0] for part in path.read_text().split("status=")[1:]],
    }[suffix]()
    assert (len(statuses), statuses.count("absent")) == (24 * 23, NETWORK.count("absent"))
    assert is_written_network(path)


def test_a_workbook_is_refused_for_too_many_genes(tmp_path):
    with pytest.raises(InputError, match="501 genes make 250,500 pairs"):
        write_network(screen_network(screen_panel(501, guides=0), []), tmp_path / "edges.xlsx")


def test_a_ranking_weighs_only_the_guides_upstream_of_its_goal():
    class Model:
        panel, measurements = PANEL, WELLS

        def predict(self, *_):
            return pd.DataFrame({"variable": PANEL.variables})

        def draw(self, conditions, *_):
            levels = np.array([[[-1.0 * ("G2_1" in own)] * 24 for own in conditions]] * 2)
            return Draws(levels, levels)

    ranked = list(replace(NETWORK, model=Model()).rank(lowest="G3")["reagents"])
    assert ranked[0] == "G2_1" and {name[:2] for name in ranked} == {"G1", "G2", "G3"}
