"""The manual's examples, run as they are written."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from planner import Panel
from planner.cli.app import app
from planner.formats.tables import read_table
from planner.records import panel
from tests.support.commands import run

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.S | re.M)


def test_the_wet_lab_tutorial_finds_the_loop():
    page = "tutorial-wet-lab.md"
    Path("panel.yaml").write_text(*blocks(page, "yaml"))
    Path("bench.py").write_text(*blocks(page, "python"))
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            runpy.run_path(*arguments)
        else:
            assert "Next: " in run(*arguments).out
    present = read_table("edges.csv").query("status == 'present'")
    assert set(present["source"] + ">" + present["target"]) == {"Raf>Mek", "Mek>Erk", "Erk>Rsk", "Erk>Raf"}
    assert Path("report.html").exists()


def test_the_python_page_runs():
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert names["campaign"].stop_reason
    assert names["network"].variables == names["panel"].variables


def test_the_panel_page_loads_and_names_every_key():
    Path("panel.yaml").write_text(*blocks("panel.md", "yaml"))
    assert "U0126@10" in Panel.from_yaml("panel.yaml").reagents
    sections = (Panel, panel.Reagent, panel.Assay, panel.Budget, panel.Design, panel.Prior, panel.Files)
    keys = {field.alias or name for section in sections for name, field in section.model_fields.items()}
    assert keys <= set(re.findall(r"`(\w+)`", (DOCS / "panel.md").read_text("utf-8")))


def test_the_commands_page_names_every_command():
    documented = set(re.findall(r"`planner (\w+)", (DOCS / "commands.md").read_text("utf-8")))
    assert {command.name or command.callback.__name__ for command in app.registered_commands} == documented
