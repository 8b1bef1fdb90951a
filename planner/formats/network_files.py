"""A network as a table, or in the formats that graph tools read."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from dataclasses import asdict
from os import PathLike
from pathlib import Path

import numpy as np

from planner.errors import InputError
from planner.formats.output import replacing
from planner.formats.tables import WRITTEN_SUFFIXES, write_table
from planner.records.network import Edge, Network

_SIGNS = {1: "activates", -1: "inhibits", None: "affects"}
_LINES = {"directed": "solid", "unoriented": "solid", "confounded": "dashed"}


def write_network(network: Network, path: str | PathLike[str], all: bool = False) -> None:
    """Write in the format of the extension.

    Tables and JSON have a status on each edge, and list absent ones with `all`. Graph tools would draw
    every edge as a fact, so their formats hold only the present ones unless `all` is given.
    """
    suffix = Path(path).suffix.lower()
    if suffix in WRITTEN_SUFFIXES:
        write_table(network.to_frame(all), path)
        return
    if suffix not in _WRITERS:
        raise InputError(f"{path}: a network's file name ends in one of {', '.join(NETWORK_SUFFIXES)}.")
    listed = ("present", "unknown") if suffix == ".json" else ("present",)
    text = _WRITERS[suffix](network, [edge for edge in network.edges if all or edge.status in listed])
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _json(network: Network, edges: list[Edge]) -> str:
    fields = {
        "variables": network.variables,
        "unmeasured": network.unmeasured,
        "method": network.method,
        "notes": network.notes,
        "edges": [{key: _finite(value) for key, value in asdict(edge).items()} for edge in edges],
        "loops": network.loops(),
        "open_routes": [asdict(route) for route in network.open_routes],
    }
    return json.dumps(fields, indent=1, ensure_ascii=False, allow_nan=False, default=_scalar) + "\n"


def _finite(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _scalar(value: np.generic) -> object:
    return value.item()


def _graphml(network: Network, edges: list[Edge]) -> str:
    import networkx as nx

    graph = nx.MultiDiGraph()
    graph.add_nodes_from(network.variables, measured=True)
    graph.add_nodes_from(network.unmeasured, measured=False)
    for number, edge in enumerate(edges):
        fields = asdict(edge) | {"oriented_by": "+".join(edge.oriented_by) or None}
        data = {key: value for key, value in fields.items() if value is not None}
        graph.add_edge(data.pop("source"), data.pop("target"), f"e{number}", **data)
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *nx.generate_graphml(graph), ""])


def _sif(network: Network, edges: list[Edge]) -> str:
    """Tabs separate the fields, so that names may hold spaces; a node with no edge stands alone."""
    lines = []
    for edge in edges:
        relation = _SIGNS[edge.sign] if edge.kind == "directed" else edge.kind
        lines.append([edge.source, relation if edge.status == "present" else edge.status, edge.target])
    linked = {name for edge in edges for name in (edge.source, edge.target)}
    lines += [[name, ""] if " " in name else [name] for name in network.nodes if name not in linked]
    return "".join("\t".join(line) + "\n" for line in lines)


def _dot(network: Network, edges: list[Edge]) -> str:
    lines = [f"{_quoted(name)};" for name in network.variables]
    lines += [f"{_quoted(name)} [style=dashed, measured=false];" for name in network.unmeasured]
    for edge in edges:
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
    ".json": _json,
    ".graphml": _graphml,
    ".sif": _sif,
    ".dot": _dot,
}
NETWORK_SUFFIXES = (*WRITTEN_SUFFIXES, *_WRITERS)
