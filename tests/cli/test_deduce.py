import re
import shlex
from pathlib import Path

import pytest

from planner.formats.tables import read_table
from tests.support.commands import run

PAGE = (Path(__file__).parents[2] / "docs" / "deduction.md").read_text("utf-8")


def block(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.S | re.M)[1]


@pytest.fixture(autouse=True)
def facts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("facts.csv").write_text(block("csv"))


def test_the_manuals_examples_run_as_written():
    out = run(*shlex.split(block("sh"))[1:]).out
    assert re.search(r"Mek -> Erk: present.*\n  row \d", out)
    assert re.search(r"Raf -> Mek: unknown.*\n  with it: .*Raf -> Mek.*\n  without it: ", out)
    assert "absent" not in set(read_table("edges.csv")["status"])
    exec(block("python"), {})


def test_assumptions_settle_more_and_all_lists_every_edge():
    run("deduce", "facts.csv", "--out", "edges.csv", "--all", "--no-hidden-causes", "--no-loops")
    edges = read_table("edges.csv")
    assert edges["kind"].value_counts().to_dict() == {"directed": 12, "confounded": 6}
    present = edges[edges["status"] == "present"]
    assert set(present["source"] + ">" + present["target"]) == {"Raf>Mek", "PKA>Mek", "Mek>Erk"}


def test_a_contradiction_exits_with_its_rows_and_writes_nothing():
    Path("facts.csv").write_text(block("csv") + "PKA,Raf,,,false\n")
    error = run("deduce", "facts.csv", "--out", "edges.csv", code=2).err
    assert "facts.csv" in error and sorted(re.findall(r"row (\d+)", error)) == ["11", "2"]
    assert not Path("edges.csv").exists()
