import runpy
import sys
from pathlib import Path

import networkx as nx

from planner.formats.tables import read_table
from tests.support.commands import outputs_of

SCRIPT = Path(__file__).parents[2] / "examples" / "frangieh" / "to_h5ad.py"


def test_interferon_signalling_is_found_to_act_on_the_hla_genes(public_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", str(public_data / "perturbation" / "frangieh")])
    runpy.run_path(str(SCRIPT))
    outputs_of("tutorial-screen.md")
    edges = read_table("edges.csv").query("kind == 'directed' and status == 'present'")
    graph = nx.from_pandas_edgelist(edges, create_using=nx.DiGraph)
    for cause in ("IFNGR1", "IFNGR2", "JAK1", "JAK2", "STAT1"):
        for effect in ("HLA-A", "HLA-B", "HLA-C", "HLA-E"):
            assert nx.has_path(graph, cause, effect) and not nx.has_path(graph, effect, cause)
    assert "STAT1" in set(read_table("screen/batch-1/library.csv")["guide"])
