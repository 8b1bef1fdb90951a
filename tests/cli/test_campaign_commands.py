import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from planner import Campaign
from planner.cli import console
from planner.design.strategy import STRATEGIES
from planner.formats.tables import read_table, write_table
from tests.support.campaigns import FIELDS, results_of
from tests.support.commands import run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("panel.yaml").write_text(yaml.safe_dump(FIELDS))


def planned(strategy="singles"):
    run("init", "c", "--panel", "panel.yaml", "--strategy", strategy)
    wells = read_table(json.loads(run("plan", "c", "--json").out)["wells"])
    results = results_of(Campaign.open("c").pending)
    write_table(results, "results.csv")
    return wells, results


def status():
    return json.loads(run("status", "c", "--json").out)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_status_and_graph_work_at_every_stage(strategy):
    def look():
        assert "Next: " in run("status", "c").out
        run("graph", "c", "--out", "edges.csv", "--all")
        assert (read_table("edges.csv")["kind"] == "directed").sum() == 6
        assert {"descendants", "breakers"} <= status().keys()
        return status()["wells_measured"]

    wells, results = planned(strategy)
    assert list(wells.columns) == ["sample", "plate", "position", "reagents", "purpose"]
    assert look() == 0
    write_table(results[:40], "one.csv")
    assert "waits for b1_002" in run("add", "c", "one.csv").out
    assert look() == 1
    assert "is complete" in run("add", "c", "results.csv").out
    assert look() == len(wells)


def test_closing_amending_and_going_on():
    _, results = planned()
    write_table(results[:-40], "most.xlsx")
    run("add", "c", "most.xlsx")
    assert "No new results" in run("add", "c", "most.xlsx").out
    assert "Failed: b1_018" in run("add", "c", "--close").out
    run("exclude", "c", "b1_001", "b1_002", "--reason", "[red]bubble")
    run("restore", "c", "b1_001", "--reason", "no bubble")
    run("correct", "c", "b1_003", "--reagents", "control", "--reason", "missed")
    assert "[red]bubble" in run("status", "c").out
    assert (status()["wells_failed"], len(status()["record"])) == (1, 4)
    assert json.loads(run("plan", "c", "--json").out) == {"done": True, "reason": status()["stop_reason"]}
    Path("panel.yaml").write_text(yaml.safe_dump(FIELDS | {"budget": {"wells": 30, "batches": 3}}))
    assert "Changed budget" in run("update", "c", "--panel", "panel.yaml").out
    assert status()["stop_reason"] is None


def test_init_without_a_panel_writes_one_that_starts_a_campaign():
    assert "planner init 'my c' --panel" in run("init", "my c").out
    run("init", "my c", code=2)
    run("init", "my c", "--panel", "my c/panel.yaml")
    assert json.loads(run("status", "my c", "--json").out)["wells_budget"] == 96


def test_learn_writes_the_network_and_a_report():
    wells, results = planned()
    write_table(wells, "sheet.csv")
    arguments = ["results.csv", "--panel", "panel.yaml", "--samples", "sheet.csv"]
    assert "B -> C" in run("learn", *arguments, "--out", "n.sif", "--report", "r.html").out
    assert "B\tactivates\tC" in Path("n.sif").read_text()
    assert "<html" in Path("r.html").read_text("utf-8")
    assert "would be overwritten" in run("learn", *arguments, "--out", "results.csv", code=2).err
    assert ".html" in run("learn", *arguments, "--out", "n.sif", "--report", "results.csv", code=2).err
    assert len(read_table("results.csv")) == len(results)


def test_learn_marks_the_breakers_in_a_figure(monkeypatch):
    wells, results = planned()
    write_table(results.merge(wells), "data.csv")
    Path("loop.yaml").write_text(yaml.safe_dump(FIELDS | {"prior": {"required": ["B -> C", "C -> B"]}}))
    marked = []
    monkeypatch.setattr("planner.report.figures.save_figure", lambda *_, breakers: marked.extend(breakers))
    run("learn", "data.csv", "--panel", "loop.yaml", "--out", "n.png")
    assert marked == ["B"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("plan nowhere --json", "no campaign here"),
        ("init d --panel none.yaml", "none.yaml: cannot be read"),
        ("init d --panel bare.yaml", "bare.yaml: A campaign's panel needs `assay`"),
        ("init d --panel panel.yaml --strategy adaptiv", "Did you mean 'adaptive'"),
        ("init d --panel panel.yaml --seed -1", "0 or more"),
        ("init panel.yaml --panel panel.yaml", "cannot be made"),
        ("init c --panel panel.yaml", "already"),
        ("add c", "No file"),
        ("add c none.csv", "none.csv: there is no such file"),
        ("add c bare.yaml", "no column for A, B and C"),
        ("graph c --out n.doc", ".svg"),
        ("graph c --out panel.yaml/n.csv", "cannot be written"),
        ("withdraw c", "No batch is pending"),
        ("learn x.csv --panel panel.yaml --out n.csv --method jiont", "Did you mean 'joint'"),
    ],
)
def test_bad_input_exits_2_with_one_message(arguments, message):
    Path("bare.yaml").write_text("variables: [a]")
    run("init", "c", "--panel", "panel.yaml")
    outcome = run(*arguments.split(), code=2)
    assert message in outcome.err
    assert (outcome.out, outcome.err.count("\n")) == ("", 1)
    assert not Path("d").exists()


def test_help_and_a_warm_status_import_nothing_heavy():
    def imported(*arguments):
        script = "from planner.cli.app import main; main()"
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-c", script, *arguments],
            capture_output=True,
            text=True,
            check=True,
        )
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    planned()
    run("add", "c", "results.csv")
    run("status", "c")
    heavy = {"pandas", "numba", "scipy", "ortools", "matplotlib", "networkx"}
    assert imported("status", "c") & {*heavy, "sqlite3"} == {"sqlite3"}
    assert not imported("--help") & {*heavy, "numpy", "pydantic"}


def test_names_cannot_drive_the_terminal(capsys):
    console.table("t", ["[bold]"], [["\x1b[2J[/x]"]])
    assert "\\x1b[2J[/x]" in capsys.readouterr().out
