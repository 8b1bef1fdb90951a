import json

import networkx as nx
import pytest

from planner import InputError
from planner.formats.network_files import write_network
from planner.formats.tables import read_table
from planner.records.network import Edge, Network

NAMES = ("NF-κB", 'a"b <c>', "=SUM(A1)", "007", "left alone")
NETWORK = Network.from_edges(
    NAMES,
    [
        Edge(NAMES[0], NAMES[1], "directed", "present", 0.99, -1, float("nan"), oriented_by=("x", "y")),
        Edge(NAMES[1], NAMES[0], "directed", "present", 0.98, 1),
        Edge(NAMES[2], NAMES[0], "directed", "unknown", 0.4),
        Edge(NAMES[2], NAMES[3], "confounded", "present", 0.97),
    ],
    "joint",
    rest="absent",
)
PRESENT = {(NAMES[0], NAMES[1]), (NAMES[1], NAMES[0]), (NAMES[2], NAMES[3])}


def written(tmp_path, suffix, **options):
    write_network(NETWORK, tmp_path / f"n{suffix}", **options)
    return tmp_path / f"n{suffix}"


def test_table_and_json_list_absent_edges_only_on_request(tmp_path):
    table = read_table(written(tmp_path, ".csv"))
    assert set(zip(table["source"], table["target"], strict=True)) == PRESENT | {(NAMES[2], NAMES[0])}
    assert list(table["sign"]) == ["-1", "1", "", ""]
    fields = json.loads(written(tmp_path, ".json", all=True).read_text("utf-8"))
    assert (len(fields["edges"]), fields["loops"], fields["edges"][0]["size"]) == (
        21,
        [list(NAMES[:2])],
        None,
    )


def test_graphml_is_read_by_networkx(tmp_path):
    graph = nx.read_graphml(written(tmp_path, ".graphml"))
    assert (tuple(graph), set(graph.edges())) == (NAMES, PRESENT)
    assert graph.edges[NAMES[:2]]["sign"] == -1


def test_dot_is_read_by_graphviz(tmp_path):
    graph = pytest.importorskip("pygraphviz").AGraph(str(written(tmp_path, ".dot")))
    assert (tuple(graph.nodes()), set(graph.edges())) == (NAMES, PRESENT)
    assert graph.get_edge(*NAMES[:2]).attr["arrowhead"] == "tee"


def test_sif_is_split_by_tabs(tmp_path):
    lines = [line.split("\t") for line in written(tmp_path, ".sif").read_text("utf-8").splitlines()]
    assert [line[1] for line in lines[:3]] == ["inhibits", "activates", "confounded"]
    assert lines[3][0] == "left alone"


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.graphml"):
        written(tmp_path, ".doc")
