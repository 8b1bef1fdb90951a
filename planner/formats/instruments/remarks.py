"""What an instrument's file says beside its table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from planner.errors import InputError
from planner.records.provenance import Provenance


@dataclass(frozen=True)
class Remarks:
    provenance: Provenance = field(default_factory=Provenance)
    caption: str = ""
    """The names that the instrument wrote into the file, among which may be a planned well or plate."""
    defaults: Mapping[str, str] = field(default_factory=dict)
    """Labels of all its wells, unless a sample sheet gives others."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """What the reader chose for the keys of `files` that the panel leaves open."""

    def __deepcopy__(self, memo: object) -> Remarks:
        """pandas copies a table's `attrs` for every column that it hands out."""
        return self


def with_remarks(table: pd.DataFrame, remarks: Remarks) -> pd.DataFrame:
    table.attrs = {**table.attrs, "remarks": remarks}
    return table


def remarks_of(table: pd.DataFrame) -> Remarks:
    return table.attrs.get("remarks") or Remarks()


def check_alike(files: Mapping[Path, Remarks]) -> None:
    """Refuse files whose readings cannot be compared, because their readers chose differently."""
    firsts: dict[str, tuple[Path, str]] = {}
    for file, remarks in files.items():
        for key, choice in remarks.choices.items():
            other, earlier = firsts.setdefault(key, (file, choice))
            if earlier != choice:
                raise InputError(
                    f"{file}: its {key} is {choice} and that of {other} is {earlier}, so their readings "
                    f"cannot be compared. Choose one in the panel with `files: {{{key}: ...}}`, and leave "
                    "out the files that lack it."
                )
