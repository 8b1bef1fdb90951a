import networkx as nx
import pytest

from planner.errors import InputError
from planner.formats.graph_files import read_graph
from planner.formats.network_files import write_network
from planner.records.network import Edge, Network

LOOP = {("a", "b"), ("b", "NA"), ("NA", "a"), ("007", "a")}


def graph_in(tmp_path, name, text, encoding="utf-8"):
    (tmp_path / name).write_text(text, encoding=encoding)
    return read_graph(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plain.csv", "source,target\na,b\nb,NA\nNA,a\n007,a\n"),
        ("titled.csv", "My network;;\n\nTarget;sign;Source\nb;1; a\nNA;1;b\n;;\na;-1;NA\na;1;007\n"),
        ("headerless.tsv", "a\tb\t+\nb\tNA\t-\nNA\ta\t?\n007\ta\t+\n"),
        ("sign_between.tsv", "a\t1\tb\nb\t-1\tNA\nNA\t1\ta\n007\t1\ta\n"),
        ("spaces.sif", "a\t1\tb\r\nb  -1 NA\r\n\r\nNA 1 a\r\n007 1 a"),
        ("gate.sif", "a\t1\tb\nb\t1\tNA\nNA\t1\tand1\n007\t-1\tand1\nand1\t1\ta\n"),
        ("rules.bnet", "targets, factors\n# a comment\na, NA & !(007 | 0)\nb, a # why\nNA, !b\n007, true\n"),
    ],
)
def test_every_format_gives_the_same_graph(tmp_path, name, text, encoding):
    graph = graph_in(tmp_path, name, text, encoding)
    assert (set(graph.edges), len(graph)) == (LOOP, 4)


def test_a_headerless_table_may_start_with_a_self_loop(tmp_path):
    assert set(graph_in(tmp_path, "g.tsv", "a\ta\na\tb\n").edges) == {("a", "a"), ("a", "b")}


def test_a_sif_line_may_have_several_targets_or_none(tmp_path):
    graph = graph_in(tmp_path, "g.sif", "NF kB\tpp\tb\tc\nalone\n")
    assert set(graph.edges) == {("NF kB", "b"), ("NF kB", "c")} and "alone" in graph


def test_graphml_nodes_go_by_their_names(tmp_path):
    drawn = nx.DiGraph([(71, 72)])
    nx.set_node_attributes(drawn, {71: "Mek", 72: "Erk"}, "name")
    nx.write_graphml(drawn, tmp_path / "g.graphml")
    assert list(read_graph(tmp_path / "g.graphml").edges) == [("Mek", "Erk")]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".sif", ".graphml"])
def test_a_learned_network_gives_its_present_directed_edges(tmp_path, suffix):
    edges = [
        Edge("=a", "NF-κB", "directed", "present", 1.0, sign=-1),
        Edge("NF-κB", "=a", "directed", "unknown", 0.5),
        Edge("NF-κB", "c", "unoriented", "present", 1.0),
        Edge("c", "=a", "confounded", "present", 1.0),
    ]
    network = Network.from_edges(["=a", "NF-κB", "c"], edges, "joint", rest="absent")
    write_network(network, tmp_path / f"g{suffix}", all=True)
    assert list(read_graph(tmp_path / f"g{suffix}").edges) == [("=a", "NF-κB")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.csv", "to,from\na,b\nb,a\n", "no columns 'source' and 'target'"),
        ("g.csv", ",a,b\na,0,1\nb,1,0\n", "source"),
        ("g.csv", "source,target\na,b\nb,\n", "row 3"),
        ("g.sif", "a 1 b\nb a\n", "line 2"),
        ("g.sif", "", "no graph"),
        ("g.bnet", "a, b\nb = a\n", "line 2"),
        ("g.graphml", "<graphml>", "not readable GraphML"),
        ("g.graphml", "\n".join(nx.generate_graphml(nx.path_graph(2))), "no direction"),
        ("g.dot", "digraph {a -> b}", "give the graph as"),
    ],
)
def test_a_bad_file_is_named_with_the_place(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        graph_in(tmp_path, name, text)


def test_every_public_network_loads(public_data):
    folder = public_data / "networks"
    for path in [*folder.glob("bbm/*.bnet"), *folder.glob("sif/*")]:
        graph = read_graph(path)
        assert graph.size() > 20 and not any(node.startswith("and") for node in graph)
    for path in folder.glob("large/*"):
        rows = [line.split("\t") for line in path.read_text().splitlines()]
        pairs = {(r[0], r[2]) for r in rows[1:]} if rows[0][0] == "source" else {(r[0], r[1]) for r in rows}
        assert set(read_graph(path).edges) == pairs
