"""Unmeasured nodes and open routes in each command, with a learner that gives a network written by hand."""

import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import planner
from planner.formats.graph_files import read_graph
from planner.learners import methods
from planner.records.condition import condition_name
from planner.records.network import OpenRoute
from tests.support.commands import run
from tests.support.drawn_networks import partly_measured, partly_measured_wells

ROUTES = [
    {"reagent": "LY", "variable": "Erk", "sign": -1},
    {"reagent": "<b>EGF", "variable": "S6K", "sign": None},
]
UNMEASURED = ["Raf", "PI3K", "mTOR", "FGFR"]


def by_hand(measurements, panel):
    return partly_measured()


def many_routes(measurements, panel):
    return replace(partly_measured(), open_routes=(OpenRoute("LY", "Erk"),) * 17)


@pytest.fixture(autouse=True)
def campaign(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(methods.METHODS, "joint", f"{__name__}:by_hand")
    measured, panel = partly_measured_wells()
    Path("panel.yaml").write_text(panel.model_dump_json(exclude_defaults=True), "utf-8")
    table = pd.DataFrame(measured.rows(), columns=panel.variables)
    table.assign(reagents=[condition_name(well.condition) for well in measured.wells]).to_csv("data.csv")
    assert "6 variables and 4 unmeasured nodes, 4 reagents" in run("init", "c", "--panel", "panel.yaml").out
    run("add", "c", "data.csv")


@pytest.mark.parametrize(
    "command", ["status c", "graph c --out n.svg", "learn data.csv --panel panel.yaml --out n.csv"]
)
def test_the_terminal_names_them_also_from_the_store(command):
    for _ in range(2):
        assert (
            "Unmeasured: Raf, PI3K, mTOR and FGFR.\n"
            "LY acts on Erk, route open (down).\n<b>EGF acts on S6K, route open.\n"
        ) in run(*command.split()).out


def test_a_long_list_of_routes_is_cut(monkeypatch):
    monkeypatch.setitem(methods.METHODS, "joint", f"{__name__}:many_routes")
    said = run("status", "c").out
    assert said.count("route open") == 15 and "and 2 more open routes" in said


def test_status_as_json():
    status = json.loads(run("status", "c", "--json").out)
    assert (status["unmeasured"], status["open_routes"]) == (UNMEASURED, ROUTES)
    assert status["edges"] == {"present": 9, "unknown": 1, "absent": 80}
    assert status["breakers"] == ["PI3K", "Raf"]


def test_every_format_holds_them():
    network = partly_measured()
    for suffix in ("csv", "sif", "graphml", "json", "dot"):
        run("graph", "c", "--out", f"n.{suffix}")
    for suffix in ("csv", "sif", "graphml"):
        assert set(read_graph(f"n.{suffix}").edges) == set(network.to_networkx().edges)
    assert "FGFR" in read_graph("n.sif")
    assert [n for n, measured in nx.read_graphml("n.graphml").nodes("measured") if not measured] == UNMEASURED
    assert '"FGFR" [style=dashed, measured=false];' in Path("n.dot").read_text("utf-8")
    saved = json.loads(Path("n.json").read_text("utf-8"))
    assert (saved["unmeasured"], saved["open_routes"]) == (UNMEASURED, ROUTES)
    assert saved["loops"] == [["Mek", "Erk", "Raf"]]


def test_the_report_marks_them_and_charts_only_readings():
    run("report", "c")
    page = Path("c/report.html").read_text("utf-8")
    assert "6 variables and 4 unmeasured nodes" in page and ">unmeasured</text>" in page
    assert "80 of the 90 possible edges are ruled out" in page
    assert "<li>LY acts on Erk, route open (down).</li><li>&lt;b&gt;EGF acts on S6K, route open.</li>" in page
    data = json.loads(page.partition('type="application/json">')[2].partition("</script>")[0])
    edges = {edge["title"]: edge for edge in data["edges"]}
    assert [title for title, edge in edges.items() if edge["sketch"]] == ["Mek → Erk", "Akt ⊣ GSK3β"]
    assert edges["PI3K → Akt"]["lines"][-1].startswith("PI3K is unmeasured")
    assert data["loops"][0]["title"] == "Mek → Erk ⊣ Raf → Mek"


def test_the_picture_dashes_their_outlines_alone():
    from matplotlib.figure import Figure

    ax = planner.plot(partly_measured(), Figure().add_subplot(), breakers=["Raf"])
    drawn = {artist.get_gid(): artist for artist in ax.get_children()}
    dashed = [n for n in range(10) if drawn[f"box-{n}"].get_linestyle() != "solid"]
    assert [drawn[f"box-{n}-name"].get_text() for n in dashed] == UNMEASURED
    with pytest.raises(planner.InputError, match="'Raf' is unmeasured"):
        planner.plot_evidence("Raf", "Mek", *partly_measured_wells())


def test_an_update_may_add_a_node_but_not_unmeasure_a_variable():
    fields = json.loads(Path("panel.yaml").read_text("utf-8"))
    Path("new.yaml").write_text(json.dumps(fields | {"unmeasured": [*UNMEASURED, "Ras"]}))
    assert "Changed unmeasured." in run("update", "c", "--panel", "new.yaml").out
    assert planner.Campaign.open("c").panel.unmeasured[-1] == "Ras"
    moved = {"variables": fields["variables"][:-1], "unmeasured": [*UNMEASURED, "S6K"]}
    Path("new.yaml").write_text(json.dumps(fields | moved))
    assert "`variables` cannot change" in run("update", "c", "--panel", "new.yaml", code=2).err
