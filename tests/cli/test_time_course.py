"""One learned time course, through every command that shows it."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from planner import Campaign, Panel
from planner.report.readings import pair_readings, variable_readings
from tests.support import time_courses
from tests.support.browser import chromium, visiting
from tests.support.commands import run

STIMULUS = "<b>EGF"
CONDITIONS = ("control", "iA", "iB", "iA+iB")
TIMES = time_courses.TIMES


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A -> B -> C under a stimulus, on two days of which the second reads twice as bright."""
    assay = {"times": TIMES, "cells_per_well": 1, "max_reagents_per_well": 2, "stimulus": [STIMULUS]}
    reagents = {f"i{node}": {"target": node, "effect": "activity"} for node in "AB"}
    keys = {"variables": list("ABC"), "reagents": reagents, "assay": assay, "transform": "log"}
    panel = Panel.from_mapping(keys | {"budget": {"wells": 12, "batches": 1}})
    rng, rows = np.random.default_rng(0), []
    for day, times in ((1, TIMES), (2, TIMES[::2])):
        for name in CONDITIONS:
            for time in times:
                logs = time_courses.levels(panel.condition(name) | {"EGF"}, time)[:3] + rng.normal(0, 0.05, 3)
                rows.append((f"w{len(rows)}", name, time, f"day {day}", *100 * day * np.exp(logs)))
    campaign = Campaign.create(tmp_path_factory.mktemp("course") / "egf", panel, "singles")
    campaign.tell(pd.DataFrame(rows, columns=["sample", "reagents", "time", "batch", *"ABC"]))
    return campaign.folder


def answer(*arguments):
    return json.loads(run(*arguments, "--json").out)


def test_predictions_follow_the_course(folder):
    table = pd.DataFrame(answer("predict", folder, "control")["predictions"]).query("variable == 'C'")
    assert tuple(table["time"]) == TIMES
    truth = [time_courses.levels(frozenset(["EGF"]), time)[2] for time in TIMES[::2]]
    on_both_days = table["expected"].to_numpy()[::2]
    rise = np.log(on_both_days / on_both_days[0])
    assert rise == pytest.approx(truth, rel=0.3)


def test_the_steady_state_is_an_extrapolation_that_loads_back(folder, tmp_path):
    for _ in range(2):
        said = answer(
            "predict", folder, "iA", "--time", "steady state", "--time", 7, "--out", tmp_path / "p.csv"
        )
    assert [row["time"] for row in said["predictions"]] == 3 * [7] + 3 * [None]
    assert "the steady state is an extrapolation" in said["notes"][0]
    assert set(pd.read_csv(tmp_path / "p.csv")["time"]) == {"7", "steady state"}


def test_a_ranking_says_its_time(folder):
    shown = run("predict", folder, "--lowest", "C").out
    assert "at time 80" in shown
    assert "last time" in shown
    early = answer("predict", folder, "--lowest", "B", "--time", 10)["ranking"]
    assert (early[0]["time"], early[-1]["reagents"]) == (10, "iB")


def test_bad_times_are_refused(folder):
    assert "negative" in run("predict", folder, "iA", "--time", -5, code=2).err
    assert "'soon' is no time" in run("predict", folder, "iA", "--time", "soon", code=2).err
    assert "one time" in run("predict", folder, "--lowest", "B", "--time", 5, "--time", 9, code=2).err


def test_status_and_plan_show_times(folder):
    status = answer("status", folder)
    assert tuple(status["times"]) == TIMES
    assert status["self_check"]["held_out"]["wells"] == 9
    assert "0 (x8), 5 (x4), 10 (x8)" in run("status", folder).out
    assert "read at" in run("plan", folder).out


def test_graph_files_hold_the_stimulus(folder, tmp_path):
    for suffix in ("graphml", "dot", "json", "svg"):
        run("graph", folder, "--out", path := tmp_path / f"network.{suffix}")
        assert "EGF" in path.read_text("utf-8")
    assert nx.read_graphml(tmp_path / "network.graphml").has_edge(STIMULUS, "A")


def test_evidence_keeps_the_rise_and_a_scatter_plot_leaves_it_out(folder):
    campaign = Campaign.open(folder)
    wells = campaign.measurements()
    (pair,) = pair_readings([campaign.network().edge("A", "B")], wells, campaign.panel)
    times = np.array([well.time for well in wells.wells])
    start, late = pair.source[times == 0], pair.source[times == 40]
    assert max(np.abs(start).max(), np.ptp(late)) < 0.15 * late.mean()
    scattered, _ = variable_readings(wells, campaign.panel)["A"]
    assert np.abs(scattered).max() < 0.15 * late.mean()


def test_the_report_draws_the_curves_through_the_wells(folder):
    run("report", folder)
    with chromium() as browser, visiting(browser, folder / "report.html") as visit:
        page = visit.page
        assert page.locator("#curves figure").count() == 3 * len(CONDITIONS)
        page.select_option("#course-condition", label="iB")
        assert page.locator("#curves figcaption").all_inner_texts() == list("ABC")
        page.select_option("#course-variable", label="B")
        curve = page.locator("#curves polyline:not(.control)").get_attribute("points")
        across, down = np.array([point.split(",") for point in curve.split()], dtype=float).T
        wells = page.locator("#curves circle").evaluate_all(
            "dots => dots.map(dot => [dot.cx.baseVal.value, dot.cy.baseVal.value])"
        )
        assert len(wells) == 9
        assert max(abs(y - np.interp(x, across, down)) for x, y in wells) < 0.15 * np.ptp(down)
        page.get_by_role("button", name=f"{STIMULUS} → A").click()
        assert "every well gets at time 0" in page.inner_text("#evidence")
        assert "fitted delay" in page.inner_text("#methods")
        assert not visit.trouble
