"""Flow Cytometry Standard files, versions 2.0 to 3.1 (Spidlen and others, Cytometry A 77:97, 2010).

FlowIO parses the file and undoes log amplification ($PnE) and gain ($PnG). Events are stored uncompensated:
row i of the spillover matrix S says how dye i shows in each detector, so the dyes are the events times the
inverse of S. Exports that already hold compensated channels name them `Comp-...`, and are left as they are.
"""

from __future__ import annotations

import struct
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.errors import InputError
from planner.formats.instruments.channels import find_channels
from planner.records.panel import Panel
from planner.records.plate import position_name

MOST_BYTES = 1_000_000_000
_SPILLOVER_KEYWORDS = ("spillover", "spill")
_WELL_KEYWORDS = ("wellid", "well id")
_COMPENSATED = "Comp-"


def read_fcs(path: Path, panel: Panel) -> pd.DataFrame:
    """Variables are found by channel name ($PnN) or marker ($PnS); `position` is the file's own."""
    import flowio

    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path}: it is above the limit of {MOST_BYTES // 10**6:,} MB. Export fewer events.")
    try:
        with path.open("rb") as handle:
            # Some cytometers state an end of data that is one byte too far, which is all that this forgives.
            data = flowio.FlowData(handle, ignore_offset_error=True)
        events = data.as_array()
    except flowio.exceptions.MultipleDataSetsError:
        raise InputError(f"{path}: it holds several data sets. Export each well to its own file.") from None
    except (
        flowio.exceptions.FlowIOException,
        ValueError,
        KeyError,
        IndexError,
        EOFError,
        struct.error,
    ) as error:
        raise InputError(f"{path}: this is not a readable FCS file ({error}). Export it again.") from None
    if len(events) != data.event_count:
        raise InputError(f"{path}: it holds {len(events)} of its {data.event_count} events. Export it again.")

    channels, markers = list(data.pnn_labels), [marker.strip() for marker in data.pns_labels]
    both = [f"{channel} :: {marker}" for channel, marker in zip(channels, markers, strict=True)]
    columns = find_channels(panel, [both], str(path))
    if panel.files.compensate and not any(channel.startswith(_COMPENSATED) for channel in channels):
        _compensate(events, channels, data.text, path)
    # A well without events still has to arrive, so that it can be named as empty.
    readings = events[:, list(columns.values())] if len(events) else np.full((1, len(columns)), np.nan)
    table = pd.DataFrame(readings, columns=list(columns))
    if position := next(
        filter(None, (position_name(data.text.get(key, "")) for key in _WELL_KEYWORDS)), None
    ):
        table["position"] = pd.Categorical.from_codes(np.zeros(len(table), dtype=np.int8), [position])
    return table


def _compensate(events: Floats, channels: list[str], keywords: Mapping[str, str], path: Path) -> None:
    stated = next((keywords[key] for key in _SPILLOVER_KEYWORDS if keywords.get(key, "").strip()), "0")
    size, *fields = (field.strip() for field in stated.split(","))
    try:
        detectors = [channels.index(name) for name in fields[: int(size)]]
        spillover = np.array(fields[int(size) :], dtype=float).reshape(int(size), int(size))
        events[:, detectors] = events[:, detectors] @ np.linalg.inv(spillover)
    except ValueError as error:
        raise InputError(
            f"{path}: its spillover matrix cannot be applied ({error}). Export the file again, or write "
            "`files: {compensate: false}` in the panel."
        ) from None
