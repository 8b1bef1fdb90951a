"""A network as a table, or in the formats that graph tools read."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from hashlib import sha256
from os import PathLike
from pathlib import Path

from planner.errors import InputError
from planner.formats.graph_files import COMPOUND_MARK
from planner.formats.network_json import network_json
from planner.formats.output import opening, replacing
from planner.formats.tables import WRITTEN_SUFFIXES, read_table, write_table
from planner.formats.workbooks import read_sheets
from planner.records.input_nodes import input_edges, input_nodes
from planner.records.network import DIFFERS, SIZE_IN, Edge, Network

_XML = '<?xml version="1.0" encoding="UTF-8"?>'
_SIGNS = {1: "activates", -1: "inhibits", None: "affects"}
_LINES = {"directed": "solid", "unoriented": "solid", "confounded": "dashed"}


def write_network(network: Network, path: str | PathLike[str], all: bool = False) -> None:
    """Write in the format of the extension.

    Tables and JSON have a status on each edge, and list absent ones with `all`. Graph tools would draw
    every edge as a fact, so their formats hold only the present ones unless `all` is given. Compounds
    are nodes only in GraphML and DOT, which can mark them as such.
    """
    suffix = Path(path).suffix.lower()
    if suffix in WRITTEN_SUFFIXES:
        write_table(network.to_frame(all), path)
        return
    if suffix not in _WRITERS:
        raise InputError(f"{path}: a network's file name ends in one of {', '.join(NETWORK_SUFFIXES)}.")
    listed = ("present", "unknown") if suffix == ".json" else ("present",)
    if suffix == ".sif" and len(set(map(_one_line, network.nodes))) < len(network.nodes):
        raise InputError(f"{path}: SIF cannot tell names apart by a line break or a tab. Write .graphml.")
    text = _WRITERS[suffix](network, [edge for edge in network.edges if all or edge.status in listed])
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
    if suffix == ".sif":
        with replacing(_digest_file(Path(path))) as scratch:
            scratch.write_bytes(_digest(Path(path)))


def is_written_network(path: Path) -> bool:
    """Whether the file is as `write_network` leaves one, with no column or sheet added since."""
    match path.suffix.lower():
        case ".json":
            return opening(path).startswith('{\n "variables": [') and b'\n "loops": [' in path.read_bytes()
        case ".graphml":
            start = opening(path)
            bare = "<edge" not in path.read_text("utf-8", "replace")
            return start.startswith(f"{_XML}\n<graphml") and (bare or '"could_be_confounded"' in start)
        case ".dot":
            return bool(re.match(r'digraph network \{\n  ".*?";\n', opening(path), re.DOTALL))
        case ".sif":
            return _digest_file(path).is_file() and _digest_file(path).read_bytes() == _digest(path)
    try:
        if path.suffix.lower() == ".xlsx":
            return [bool(rows) and _is_edges_header(rows[0]) for rows in read_sheets(path).values()] == [True]
        if path.suffix.lower() == ".parquet":
            return _is_edges_header(list(read_table(path).columns))
    except InputError:
        return False
    start = opening(path)
    delimiter = "\t" if start.startswith("source\t") else ","
    return _is_edges_header(next(csv.reader(start.splitlines(), delimiter=delimiter), []))


def _is_edges_header(headings: Sequence[object]) -> bool:
    usual = [column.name for column in fields(Edge)]
    further = [str(heading) for heading in headings[len(usual) :]]
    of_blocks = len(further) > 2 and further[0] == DIFFERS and all(h.startswith(SIZE_IN) for h in further[1:])
    return list(headings[: len(usual)]) == usual and (of_blocks or not further)


def _digest_file(sif: Path) -> Path:
    """SIF has no header or comment by which to tell an output from a network that someone typed."""
    return sif.with_name(f".{sif.name}.sha256")


def _digest(path: Path) -> bytes:
    return sha256(path.read_bytes()).hexdigest().encode()


def _graphml(network: Network, edges: list[Edge]) -> str:
    import networkx as nx

    graph = nx.MultiDiGraph()
    graph.add_nodes_from(network.variables, measured=True)
    graph.add_nodes_from(network.unmeasured, measured=False)
    graph.add_nodes_from(input_nodes(network), measured=False, **{COMPOUND_MARK: True})
    for number, edge in enumerate([*edges, *input_edges(network)]):
        row = asdict(edge) | {"oriented_by": "+".join(edge.oriented_by) or None}
        data = {key: value for key, value in row.items() if value is not None}
        graph.add_edge(data.pop("source"), data.pop("target"), f"e{number}", **data)
    return "\n".join([_XML, *nx.generate_graphml(graph), ""])


def _sif(network: Network, edges: list[Edge]) -> str:
    """Tabs separate the fields, so that names may hold spaces; a node with no edge stands alone."""
    lines = []
    for edge in edges:
        relation = _SIGNS[edge.sign] if edge.kind == "directed" else edge.kind
        lines.append([edge.source, relation if edge.status == "present" else edge.status, edge.target])
    linked = {name for edge in edges for name in (edge.source, edge.target)}
    lines += [
        [name, ""] if re.search(r"\s", name) else [name] for name in network.nodes if name not in linked
    ]
    return "".join("\t".join(map(_one_line, line)) + "\n" for line in lines)


def _one_line(name: str) -> str:
    return " ".join(name.replace("\t", " ").splitlines())


def _dot(network: Network, edges: list[Edge]) -> str:
    lines = [f"{_quoted(name)};" for name in network.variables]
    lines += [f"{_quoted(name)} [style=dashed, measured=false];" for name in network.unmeasured]
    lines += [f"{_quoted(name)} [shape=hexagon, {COMPOUND_MARK}=true];" for name in input_nodes(network)]
    for edge in [*edges, *input_edges(network)]:
        look = {
            "dir": {"directed": "forward", "unoriented": "none", "confounded": "both"}[edge.kind],
            "arrowhead": "tee" if edge.kind == "directed" and edge.sign == -1 else "normal",
            "style": {"present": _LINES[edge.kind], "unknown": "dotted", "absent": "invis"}[edge.status],
            "kind": edge.kind,
            "status": edge.status,
            "confidence": f"{edge.confidence:.3f}",
        }
        attributes = ", ".join(f"{key}={value}" for key, value in look.items())
        lines.append(f"{_quoted(edge.source)} -> {_quoted(edge.target)} [{attributes}];")
    return "digraph network {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _quoted(name: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'


_WRITERS: dict[str, Callable[[Network, list[Edge]], str]] = {
    ".json": network_json,
    ".graphml": _graphml,
    ".sif": _sif,
    ".dot": _dot,
}
NETWORK_SUFFIXES = (*WRITTEN_SUFFIXES, *_WRITERS)
