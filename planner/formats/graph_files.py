"""A known network from an edge table, a SIF or GraphML file, or the rules of a Boolean model (.bnet)."""

import re
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from unicodedata import normalize
from xml.etree.ElementTree import ParseError

import networkx as nx
import pandas as pd

from planner.errors import InputError
from planner.formats.delimited import read_delimited
from planner.formats.tables import read_table, text_column
from planner.formats.text_files import read_text
from planner.graphs.descent import direct_descent

MOST_BYTES = 100_000_000
COMPOUND_MARK = "is_compound"
"""The attribute of a written node that is added to wells, and is no part of the network."""
_GATE = re.compile(r"and\d+", re.IGNORECASE)
_SIGNS = {"1", "+1", "-1", "+", "-"}
_NOT_AN_ARC = {"kind": {"unoriented", "confounded"}, "status": {"unknown", "absent"}}
_RULE = re.compile(r"\s*([\w.]+)\s*,([\w.\s&|!()]+)(?:,\s*[\d.]+\s*)?")


def read_graph(path: str | PathLike[str]) -> nx.DiGraph:
    """The graph in a file, with its nodes named by text.

    Where edges carry verdicts, as in this package's own files, only the present and directed ones count.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(
            f"{path}: a graph may have {MOST_BYTES // 10**6} MB. Keep only the edges' ends, or write the "
            "network as .sif, which holds the present edges alone."
        )
    if path.suffix.lower() in (".json", ".dot", ".gml", ".xml"):
        raise InputError(f"{path}: give the graph as a table of source and target, .sif, .graphml or .bnet.")
    graph = _READERS.get(path.suffix.lower(), _read_edge_table)(path)
    if not graph and path.suffix.lower() in _READERS:
        raise InputError(f"{path}: it holds no graph. Check that it is the file that you meant.")
    # An accent may be typed as one character or as two, and the node is the same.
    first: dict[str, str] = {}
    names = {node: first.setdefault(normalize("NFKC", node), node) for node in graph}
    return graph if len(first) == len(graph) else nx.relabel_nodes(graph, names)


def _is_arc(fields: Mapping[str, object]) -> bool:
    return not any(str(fields.get(key, "")).casefold() in words for key, words in _NOT_AN_ARC.items())


def _read_edge_table(path: Path) -> nx.DiGraph:
    table = read_table(path, headings=("source", "target", *_NOT_AN_ARC))
    if not {"source", "target"} <= set(table.columns):
        table = _without_header(path)
    ends = table[["source", "target"]]
    for row in table.index[ends.eq("").any(axis=1)]:
        raise InputError(f"{path}, row {row}: an edge needs a source and a target. Fill in or remove it.")
    graph = nx.empty_graph(pd.unique(ends.to_numpy().ravel()), nx.DiGraph)
    for key in _NOT_AN_ARC.keys() & table.columns:
        table = table[table[key].isin([word for word in table[key].unique() if _is_arc({key: word})])]
    graph.add_edges_from(zip(table["source"], table["target"], strict=True))
    return graph


def _without_header(path: Path) -> pd.DataFrame:
    """The first two columns, or the two around a sign. A first row whose names never recur is a header."""
    if path.suffix.lower() in (".csv", ".tsv", ".txt", ".tab"):
        body = read_delimited(path, expected=lambda _: False, is_text=lambda _: True)
        first = pd.DataFrame([body.columns], body.index[:1] - 1) if len(body) else pd.DataFrame()
        rows = pd.concat([first, body.set_axis(range(body.shape[1]), axis=1)]).apply(text_column)
        rows = rows[rows.ne("").any(axis=1)]
        if len(rows) and rows.shape[1] >= 2:
            signed = rows.shape[1] > 2 and set(rows[1]) <= _SIGNS
            ends = rows[[0, 2 if signed else 1]].set_axis(["source", "target"], axis=1)
            if ends.iloc[1:].isin(list(ends.iloc[0])).any(axis=None):
                return ends
    raise InputError(
        f"{path}: it has no columns 'source' and 'target'. Name them so in its first row, with an edge a row."
    )


def _lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are neither blank nor comments, with their numbers."""
    numbered = enumerate(read_text(path).splitlines(), start=1)
    return [(number, line) for number, line in numbered if line.strip() and line.lstrip()[0] != "#"]


def _read_sif(path: Path) -> nx.DiGraph:
    """Cytoscape's `source relation target...`, split at tabs if the line has any and otherwise at spaces.

    A node such as `and12` is a gate of CellNOpt's, not a variable, so its inputs go straight to its outputs.
    """
    graph = nx.DiGraph()
    for number, line in _lines(path):
        source, *rest = filter(None, map(str.strip, line.split("\t" if "\t" in line else None)))
        if len(rest) == 1:
            raise InputError(f"{path}, line {number}: write a source, a relation and a target.")
        graph.add_nodes_from([source, *rest[1:]])
        if rest and _is_arc(dict.fromkeys(_NOT_AN_ARC, rest[0])):
            graph.add_edges_from((source, target) for target in rest[1:])
    gates = {node for node in graph if _GATE.fullmatch(node) and graph.pred[node] and graph.succ[node]}
    return direct_descent(graph, graph.nodes - gates)


def _read_bnet(path: Path) -> nx.DiGraph:
    """BoolNet's rules: each variable that a rule mentions is a parent of its target."""
    graph = nx.DiGraph()
    for number, line in _lines(path):
        if re.match(r"\s*targets\s*,\s*(factors|functions)\b", line, re.IGNORECASE):
            continue
        if not (rule := _RULE.fullmatch(line.partition("#")[0])):
            raise InputError(f"{path}, line {number}: write a rule as `target, a & (b | !c)`.")
        graph.add_node(rule[1])
        names = re.findall(r"[\w.]+", rule[2])
        graph.add_edges_from((n, rule[1]) for n in names if n.casefold() not in ("0", "1", "true", "false"))
    return graph


def _read_graphml(path: Path) -> nx.DiGraph:
    """Nodes go by their `name` or `label` where each has its own, since editors number the ids."""
    try:
        drawn = nx.read_graphml(path)
    except (ParseError, nx.NetworkXError, KeyError, ValueError) as error:
        raise InputError(f"{path}: this is not readable GraphML ({error}). Export it again.") from None
    if not drawn.is_directed():
        raise InputError(f'{path}: its edges have no direction. Export it with edgedefault="directed".')
    drawn.remove_nodes_from([node for node, marked in drawn.nodes(data=COMPOUND_MARK) if marked is True])
    graph = nx.DiGraph()
    graph.add_nodes_from(drawn)
    graph.add_edges_from((a, b) for a, b, fields in drawn.edges(data=True) if _is_arc(fields))
    for key in ("name", "label"):
        names = {node: str(name) for node, name in drawn.nodes(data=key) if name}
        if len(set(names.values())) == len(graph):
            return nx.relabel_nodes(graph, names)
    return graph


_READERS: dict[str, Callable[[Path], nx.DiGraph]] = {
    ".sif": _read_sif,
    ".bnet": _read_bnet,
    ".graphml": _read_graphml,
}
