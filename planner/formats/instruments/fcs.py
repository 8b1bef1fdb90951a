"""Flow Cytometry Standard files, versions 2.0 to 3.2: one well's single cells, linear and compensated."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.errors import InputError
from planner.formats.instruments.compensation import compensate
from planner.formats.instruments.fcs_channels import Channel, variable_channels
from planner.formats.instruments.fcs_segments import Keywords, data_type, read_events, read_keywords
from planner.formats.instruments.gating import gate
from planner.formats.instruments.remarks import Remarks
from planner.records.names import fold
from planner.records.panel import Panel
from planner.records.plate import position_name
from planner.records.provenance import Omission, Provenance

MOST_BYTES = 1_000_000_000
# The keywords of FCS 3.1, of FCS 3.2, and of FACSDiva.
_WELL = ("$WELLID", "$LOCATIONID", "WELL ID", "WELLID")
_PLATE_ID = ("$PLATEID", "$CARRIERID", "PLATE ID", "PLATEID")
_PLATE_NAME = ("$PLATENAME", "PLATE NAME", "PLATENAME")
_SPECIMEN = ("$SMNO", "$SRC", "$FIL", "TUBE NAME", "SAMPLE ID")
_PLACEHOLDERS = ("", "na", "n/a", "none", "unknown", "0", "-1")
_COMPENSATED = (
    "The FCS files' spillover matrix was applied. If a script had applied it already, write "
    "`files: {compensate: false}` in the panel."
)
_TWO_TYPES = (
    "FCS files hold both small and large cells, such as lymphocytes and granulocytes. Variables that differ "
    "between cell types can seem linked, so export the one type that you study."
)


@np.errstate(invalid="ignore")  # An event may hold NaN, which is a missing reading.
def read_fcs(path: Path, panel: Panel) -> tuple[pd.DataFrame, Remarks]:
    """Variables are found by channel name ($PnN) or marker ($PnS); `position` is the file's own."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"it is above the limit of {MOST_BYTES // 10**6:,} MB. Export fewer events.")
    content = path.read_bytes()
    keywords = read_keywords(content)
    events = read_events(content, keywords)
    channels = [
        Channel(keywords.get(f"$P{n}N", f"P{n}"), keywords.get(f"$P{n}S", ""))
        for n in range(1, events.shape[1] + 1)
    ]
    columns = variable_channels(panel, channels)
    for position, channel in enumerate(channels):
        events[:, position] = _linear(events[:, position], keywords, position + 1, channel)
    cautions = []
    if panel.files.compensate and compensate(events, channels, keywords, columns.values()):
        cautions.append(_COMPENSATED)
    readings, omissions = events[:, list(columns.values())], []
    if panel.files.gate:
        debris, doublets, two_types = gate(events, channels, columns.values())
        cautions += [_TWO_TYPES] * two_types
        readings = readings[~(debris | doublets)]
        omissions = [
            Omission(
                int(debris.sum()), "event", "as debris or dead cells, far smaller or dimmer than the rest"
            ),
            Omission(int(doublets.sum()), "event", "as doublets, by their long pulse of scatter"),
        ]
    # A well without events still has to arrive, so that it can be named as empty.
    table = pd.DataFrame(
        readings if len(readings) else np.full((1, len(columns)), np.nan), columns=[*columns]
    )
    if position_on_plate := next(filter(None, map(_position, _values(keywords, _WELL))), None):
        table["position"] = pd.Categorical.from_codes(np.zeros(len(table), np.int8), [position_on_plate])
    plates = _values(keywords, (*_PLATE_ID, *_PLATE_NAME))
    return table, Remarks(
        Provenance(_run(keywords), tuple(omissions), _voltages(keywords, columns), tuple(cautions)),
        caption=" ".join([*plates, *_values(keywords, _SPECIMEN)]),
        defaults={"plate": plates[0]} if plates else {},
    )


def _linear(stored: Floats, keywords: Keywords, number: int, channel: Channel) -> Floats:
    """By the standard only integers can be logarithmic, and only linear channels have a gain."""
    if fold(channel.name) == "time":
        return stored * keywords.numbers("$TIMESTEP", "1")[0]
    if data_type(keywords, number) == "I":
        decades, least = keywords.numbers(f"$P{number}E", "0,0")
        if decades:
            (span,) = keywords.numbers(f"$P{number}R", "0")
            if not span:
                raise InputError(f"its logarithmic channel has no range, $P{number}R. Export it again.")
            return (least or 1) * 10 ** (decades * stored / span)
    return stored / (keywords.numbers(f"$P{number}G", "1")[0] or 1)


def _voltages(keywords: Keywords, columns: dict[str, int]) -> tuple[tuple[str, float], ...]:
    stated = {variable: keywords.get(f"$P{position + 1}V", "") for variable, position in columns.items()}
    volts = pd.to_numeric(pd.Series(stated), errors="coerce")
    return tuple(volts[volts.between(0, np.inf, inclusive="neither")].astype(float).to_dict().items())


def _values(keywords: Keywords, keys: tuple[str, ...]) -> list[str]:
    return [keywords[key] for key in keys if fold(keywords.get(key, "")) not in _PLACEHOLDERS]


def _position(well: str) -> str | None:
    return position_name(re.sub(r"[-:_]", "", well))


def _run(keywords: Keywords) -> str:
    """A plate's name may be used again, so without an id it takes the start of acquisition to tell."""
    if ids := _values(keywords, _PLATE_ID):
        return ids[0]
    stamp = _values(keywords, ("$BEGINDATETIME",)) or _values(keywords, ("$BTIM",))
    parts = [*_values(keywords, _PLATE_NAME)[:1], *stamp]
    return " ".join([*parts, *_values(keywords, ("$DATE",))]) if parts else ""
