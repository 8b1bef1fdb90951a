import json

import pytest
from typer.testing import CliRunner

from planner.cli.app import app
from planner.errors import InputError

PANEL = """
variables: {Mek: [MAP2K1], Erk: [], Raf: []}
reagents:
  dual: {target: [Mek, Raf], effect: activity, cost: 3}
  U0126: {target: Mek, effect: activity, cost: 2}
  siRaf: {target: Raf, effect: abundance, cost: 2}
"""


@pytest.fixture
def breakers(tmp_path):
    def run(sif, *options, panel=None):
        (tmp_path / "graph.sif").write_text(sif)
        if panel:
            (tmp_path / "panel.yaml").write_text(panel)
            options += ("--panel", str(tmp_path / "panel.yaml"))
        arguments = ["breakers", str(tmp_path / "graph.sif"), *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run


def test_json_names_reagents_in_the_panels_spelling_and_the_loops_left(breakers):
    sif = "MAP2K1 1 ERK\nERK -1 MAP2K1\nraf 1 x\nx 1 raf\ny 1 z\nz 1 y\n"
    assert json.loads(breakers(sif, "--json", panel=PANEL).stdout) == {
        "breakers": ["Mek", "Raf"],
        "reagents": ["dual"],
        "cost": 3,
        "lower_bound": 3,
        "optimal": True,
        "unbreakable": [["y", "z"]],
    }


def test_without_a_panel_any_variable_may_be_chosen(breakers):
    assert "Breakers (1): a\nCost: 1 (proven cheapest)" in breakers("a 1 b x\nb 1 a\nx 1 a\n").stdout
    assert "no loop" in breakers("a 1 b\n").stdout


def test_a_panel_for_another_graph_is_refused(breakers):
    with pytest.raises(InputError, match="no node for Mek and Raf"):
        breakers("a 1 b\nb 1 a\n", panel=PANEL)


def test_two_spellings_of_a_name_are_pointed_out(breakers):
    assert "'Raf' and 'RAF'" in breakers("Raf 1 Mek\nMek 1 RAF\n").stderr


def test_an_unmeasured_target_may_be_the_breaker(breakers):
    panel = "variables: [Akt]\nunmeasured: [PI3K]\nreagents: {LY: {target: PI3K, effect: activity, cost: 2}}"
    found = json.loads(breakers("IGF 1 pi3k\npi3k 1 AKT\nAKT -1 pi3k\n", "--json", panel=panel).stdout)
    assert (found["breakers"], found["reagents"], found["cost"]) == (["PI3K"], ["LY"], 2)
