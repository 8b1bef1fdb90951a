"""A network as JSON, in which a number that is not finite is null."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

from planner.records.network import Edge

if TYPE_CHECKING:
    import numpy as np

    from planner.records.network import Difference, DoseCurve, Input, Loop, Network

EDGE_FIELDS = tuple(column.name for column in fields(Edge))


def network_json(network: Network, edges: Iterable[Edge]) -> Iterator[str]:
    """Its text in pieces, with an edge to a line."""
    document = {
        "variables": network.variables,
        "unmeasured": network.unmeasured,
        "method": network.method,
        "notes": network.notes,
        "edges": [],
        "loops": network.loops(),
        "open_routes": [asdict(route) for route in network.open_routes],
    } | shared_fields(network)
    options: dict[str, Any] = {"ensure_ascii": False, "allow_nan": False, "default": _scalar}
    before, opening, after = json.dumps(_finite(document), indent=1, **options).partition('\n "edges": [')
    yield before + opening
    encode, comma = json.JSONEncoder(**options).encode, ""
    for edge in edges:
        row = {name: getattr(edge, name) for name in EDGE_FIELDS}
        try:
            yield f"{comma}\n  {encode(row)}"
        except ValueError:
            yield f"{comma}\n  {encode(_finite(row))}"
        comma = ","
    yield f"\n {after}\n"


def shared_fields(network: Network) -> dict[str, object]:
    """The JSON fields that a network's file and a campaign's status share."""
    listed: dict[str, tuple[Difference | Input | DoseCurve | Loop, ...]] = {
        "differences": network.differences,
        "inputs": network.inputs,
        "dose_curves": network.dose_curves,
        "checked_loops": network.checked_loops,
    }
    return {"blocks": list(network.blocks)} | {
        key: [_finite(asdict(record)) for record in records] for key, records in listed.items()
    }


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _scalar(value: np.generic) -> object:
    return value.item()
