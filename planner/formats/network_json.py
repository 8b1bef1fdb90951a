"""A network as JSON, in which a number that is not finite is null."""

import json
import math
from dataclasses import asdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    from planner.records.network import Difference, DoseCurve, Edge, Input, Loop, Network


def network_json(network: Network, edges: list[Edge]) -> str:
    document = {
        "variables": network.variables,
        "unmeasured": network.unmeasured,
        "method": network.method,
        "notes": network.notes,
        "edges": [asdict(edge) for edge in edges],
        "loops": network.loops(),
        "open_routes": [asdict(route) for route in network.open_routes],
    } | shared_fields(network)
    return (
        json.dumps(_finite(document), indent=1, ensure_ascii=False, allow_nan=False, default=_scalar) + "\n"
    )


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
