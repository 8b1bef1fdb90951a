"""A network as a table, or in the formats that graph tools read."""

import csv
import mmap
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from itertools import chain, starmap
from os import PathLike
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from planner.errors import InputError
from planner.formats.graph_files import COMPOUND_MARK
from planner.formats.network_json import EDGE_FIELDS, network_json
from planner.formats.output import opening, replacing
from planner.formats.tables import WRITTEN_SUFFIXES, write_table
from planner.formats.workbooks import read_sheets
from planner.records.input_nodes import input_edges, input_nodes
from planner.records.network import DIFFERS, SIZE_IN, Edge, Kind, Network, Status

_XML = '<?xml version="1.0" encoding="UTF-8"?>'
_SIGNS = {1: "activates", -1: "inhibits", None: "affects"}
_LINES = {"directed": "solid", "unoriented": "solid", "confounded": "dashed"}
_GRAPHML_KEYS = {
    "node": {"measured": "boolean", COMPOUND_MARK: "boolean"},
    "edge": {
        **dict.fromkeys(("kind", "status", "oriented_by"), "string"),
        **dict.fromkeys(("confidence", "size", "low", "high"), "double"),
        "sign": "long",
        "could_be_confounded": "boolean",
    },
}
_MOST_NODES_IN_A_SHEET = 500
_ROWS_AT_ONCE = 50_000


def write_network(network: Network, path: str | PathLike[str], all: bool = False) -> None:
    """Write in the format of the extension.

    Tables and JSON have a status on each edge, and list absent ones with `all`. Graph tools would draw
    every edge as a fact, so their formats hold only the present ones unless `all` is given. Compounds
    are nodes only in GraphML and DOT, which can mark them as such.
    """
    suffix = Path(path).suffix.lower()
    check_room(Path(path), len(network.nodes))
    if suffix in WRITTEN_SUFFIXES:
        write_table(network.to_frame(all), path)
        return
    if suffix not in _WRITERS:
        raise InputError(f"{path}: a network's file name ends in one of {', '.join(NETWORK_SUFFIXES)}.")
    listed = ("present", "unknown") if suffix == ".json" else ("present",)
    if suffix == ".sif" and len(set(map(_one_line, network.nodes))) < len(network.nodes):
        raise InputError(f"{path}: SIF cannot tell names apart by a line break or a tab. Write .graphml.")
    edges: Iterable[Edge] = (edge for edge in network.edges if all or edge.status in listed)
    if network.unlisted and (all or "unknown" in listed):
        edges = chain(edges, _unlisted_edges(network, all))
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(_WRITERS[suffix](network, edges))
    if suffix == ".sif":
        with replacing(_digest_file(Path(path))) as scratch:
            scratch.write_bytes(_digest(Path(path)))


def check_room(path: Path, nodes: int) -> None:
    if path.suffix.lower() == ".xlsx" and nodes > _MOST_NODES_IN_A_SHEET:
        raise InputError(
            f"{path}: {nodes:,} genes make {nodes * (nodes - 1):,} pairs, too many for a workbook. Write "
            ".csv or .parquet, or .sif for the present edges alone."
        )


def _unlisted_edges(network: Network, all: bool) -> Iterator[Edge]:
    """A few at a time, since millions of records would not fit in memory."""
    frame = network.unlisted_frame(all).assign(sign=None)[list(EDGE_FIELDS[: EDGE_FIELDS.index("high") + 1])]
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        rows = frame.iloc[start : start + _ROWS_AT_ONCE].to_numpy(object, na_value=None)
        yield from starmap(Edge, rows.tolist())


def is_written_network(path: Path) -> bool:
    """Whether the file is as `write_network` leaves one, with no column or sheet added since."""
    match path.suffix.lower():
        case ".json":
            return opening(path).startswith('{\n "variables": [') and _holds(path, b'\n "loops": [')
        case ".graphml":
            start = opening(path)
            is_graphml = start.startswith(f"{_XML}\n<graphml")
            return is_graphml and ('"could_be_confounded"' in start or not _holds(path, b"<edge"))
        case ".dot":
            return bool(re.match(r'digraph network \{\n  ".*?";\n', opening(path), re.DOTALL))
        case ".sif":
            return _digest_file(path).is_file() and _digest_file(path).read_bytes() == _digest(path)
    try:
        if path.suffix.lower() == ".xlsx":
            return [bool(rows) and _is_edges_header(rows[0]) for rows in read_sheets(path).values()] == [True]
        if path.suffix.lower() == ".parquet":
            from pyarrow.parquet import read_schema

            return _is_edges_header(read_schema(path).names)
    except InputError, ImportError, ValueError, OSError:
        return False
    start = opening(path)
    delimiter = "\t" if start.startswith("source\t") else ","
    return _is_edges_header(next(csv.reader(start.splitlines(), delimiter=delimiter), []))


def _holds(path: Path, text: bytes) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text) >= 0


def _is_edges_header(headings: Sequence[object]) -> bool:
    usual = list(EDGE_FIELDS)
    further = [str(heading) for heading in headings[len(usual) :]]
    of_blocks = len(further) > 2 and further[0] == DIFFERS and all(h.startswith(SIZE_IN) for h in further[1:])
    return list(headings[: len(usual)]) == usual and (of_blocks or not further)


def _digest_file(sif: Path) -> Path:
    """SIF has no header or comment by which to tell an output from a network that someone typed."""
    return sif.with_name(f".{sif.name}.sha256")


def _digest(path: Path) -> bytes:
    return sha256(path.read_bytes()).hexdigest().encode()


def _graphml(network: Network, edges: Iterable[Edge]) -> Iterator[str]:
    yield f'{_XML}\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for owner, keys in _GRAPHML_KEYS.items():
        for key, kind in keys.items():
            yield f'  <key id="{key}" for="{owner}" attr.name="{key}" attr.type="{kind}" />\n'
    yield '  <graph edgedefault="directed">\n'
    quoted, compounds, measured = cache(quoteattr), input_nodes(network), set(network.variables)
    for name in (*network.nodes, *compounds):
        data = _data({"measured": name in measured, COMPOUND_MARK: name in compounds or None})
        yield f"    <node id={quoted(name)}>{data}</node>\n"
    for number, edge in enumerate(chain(edges, input_edges(network))):
        row = {key: getattr(edge, key) for key in _GRAPHML_KEYS["edge"]}
        row["oriented_by"] = escape("+".join(edge.oriented_by)) if edge.oriented_by else None
        ends = f"source={quoted(edge.source)} target={quoted(edge.target)}"
        yield f'    <edge {ends} id="e{number}">{_data(row)}</edge>\n'
    yield "  </graph>\n</graphml>\n"


def _data(values: dict[str, object]) -> str:
    return "".join(
        [
            f'<data key="{key}">{"true" if value is True else "false" if value is False else value}</data>'
            for key, value in values.items()
            if value is not None
        ]
    )


def _sif(network: Network, edges: Iterable[Edge]) -> Iterator[str]:
    """Tabs separate the fields, so that names may hold spaces; a node with no edge stands alone."""
    names, linked = {name: _one_line(name) for name in network.nodes}, set[str]()
    for edge in edges:
        relation = _SIGNS[edge.sign] if edge.kind == "directed" else edge.kind
        relation = relation if edge.status == "present" else edge.status
        linked.update((edge.source, edge.target))
        yield f"{names[edge.source]}\t{relation}\t{names[edge.target]}\n"
    for name in network.nodes:
        if name not in linked:
            yield names[name] + "\t" * bool(re.search(r"\s", name)) + "\n"


def _one_line(name: str) -> str:
    return " ".join(name.replace("\t", " ").splitlines())


def _dot(network: Network, edges: Iterable[Edge]) -> Iterator[str]:
    quoted, look = cache(_quoted), cache(_look)
    yield "digraph network {\n"
    yield from (f"  {quoted(name)};\n" for name in network.variables)
    yield from (f"  {quoted(name)} [style=dashed, measured=false];\n" for name in network.unmeasured)
    yield from (f"  {quoted(name)} [shape=hexagon, {COMPOUND_MARK}=true];\n" for name in input_nodes(network))
    for edge in chain(edges, input_edges(network)):
        attributes = f"{look(edge.kind, edge.status, edge.sign)}, confidence={edge.confidence:.3f}"
        yield f"  {quoted(edge.source)} -> {quoted(edge.target)} [{attributes}];\n"
    yield "}\n"


def _look(kind: Kind, status: Status, sign: int | None) -> str:
    look = {
        "dir": {"directed": "forward", "unoriented": "none", "confounded": "both"}[kind],
        "arrowhead": "tee" if kind == "directed" and sign == -1 else "normal",
        "style": {"present": _LINES[kind], "unknown": "dotted", "absent": "invis"}[status],
        "kind": kind,
        "status": status,
    }
    return ", ".join(f"{key}={value}" for key, value in look.items())


def _quoted(name: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'


_WRITERS: dict[str, Callable[[Network, Iterable[Edge]], Iterator[str]]] = {
    ".json": network_json,
    ".graphml": _graphml,
    ".sif": _sif,
    ".dot": _dot,
}
NETWORK_SUFFIXES = (*WRITTEN_SUFFIXES, *_WRITERS)
