"""The headings of a MIDAS table, in the forms that CellNOptR and STASNet take.

R turns a heading's colons into points, and STASNet reads those and underscores too.
"""

import re
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from planner.records.names import fold

_HEADING = re.compile(r"(TR|DA|DV|ID)\s*[:._]\s*(.+)", re.IGNORECASE | re.DOTALL)
_SUBFIELD = re.compile(r"(.*?)(?:^|[:._])\s*(cell[ ._]?(?:line|type)|stimul\w+|inhibitor)s?", re.IGNORECASE)
_DECORATION = re.compile(r"^p[-.](?=.)|\s+\(\d+\)$")
_NO_TREATMENT = re.compile(r"no[-._ ]?(cyto|inhib|lig|stim|treat|drug)\w*")
_VEHICLE = re.compile(
    r"(d?pbs|dmso|bsa|hbss|hcl|(dd?)?h2o|water|ethanol|etoh|methanol|meoh|saline|buffer|medi(um|a)|solvent"
    r"|veh(icle)?|control|ctrl|mock|none|untreated|unstim(ulated)?|dmem|rpmi|dmf|carrier|diluent)i?"
)
_QUALIFIER = re.compile(r"|\d+(x|pct|[num]m)?|only|alone|in")


@dataclass(frozen=True)
class Treatment:
    """A `TR:` column. `cue` is a treatment that the heading does not call a stimulus or an inhibitor."""

    heading: str
    label: str
    kind: Literal["cell line", "blank", "vehicle", "inhibitor", "stimulus", "cue"]

    @property
    def name(self) -> str:
        """An inhibitor's ends in `i`, which keeps it apart from a stimulus of the same node."""
        lacks_suffix = self.kind == "inhibitor" and not self.label.endswith("i")
        return f"{self.label}i" if lacks_suffix else self.label


def is_midas(frame: pd.DataFrame) -> bool:
    return bool(headings(frame, "DV") and headings(frame, "TR"))


def is_midas_heading(heading: str) -> bool:
    return bool(_HEADING.fullmatch(heading))


def headings(frame: pd.DataFrame, prefix: str) -> dict[str, str]:
    """The headings with one prefix, each with the name that follows it."""
    parts = filter(None, (_HEADING.fullmatch(str(heading)) for heading in frame.columns))
    return {part[0]: part[2].strip() for part in parts if part[1].upper() == prefix}


def plain_name(reading: str) -> str:
    """Without the `p-` of a phospho-site, or a Luminex bead region such as `(40)`."""
    return _DECORATION.sub("", reading)


def treatments(frame: pd.DataFrame) -> list[Treatment]:
    return [_treatment(heading, text) for heading, text in headings(frame, "TR").items()]


def _treatment(heading: str, text: str) -> Treatment:
    parts = _SUBFIELD.fullmatch(text)
    label, subfield = (parts[1], fold(parts[2])) if parts else (text, "")
    label = label.partition(":")[0].strip()
    if subfield.startswith("cell"):
        return Treatment(heading, label, "cell line")
    label = label or text
    words = [
        word
        for word in re.split(r"[\W_]+", re.sub(r"serum.free", "medium", fold(label)))
        if not _QUALIFIER.fullmatch(word)
    ]
    if words == ["blank"]:
        return Treatment(heading, label, "blank")
    if _NO_TREATMENT.fullmatch(fold(label)) or (words and all(map(_VEHICLE.fullmatch, words))):
        return Treatment(heading, label, "vehicle")
    if subfield.startswith("stimul"):
        return Treatment(heading, label, "stimulus")
    return Treatment(heading, label, "inhibitor" if subfield or label.endswith("i") else "cue")
