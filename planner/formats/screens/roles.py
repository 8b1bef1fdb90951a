"""Which of the columns beside a screen's counts say a cell's guide, lane and total."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from planner.errors import InputError, suggest
from planner.formats.labels import Texts, heading_word
from planner.formats.tables import text_column
from planner.records.names import respell
from planner.records.panel_sections import Files

_USUAL = {
    role: re.findall(r"\w+", words)
    for role, words in {
        "sample": "sample sampleid",
        "reagents": "reagents reagent guide guides guideid guideids guideidentity guidename sgrna sgrnaid "
        "sgrnaname grna grnaid sgid sgidab featurecall",
        "target": "target targetgene genetarget targetgenename perturbedgene perturbation gene genesymbol",
        "lane": "lane laneid 10xlane channel 10xchannel gemgroup gemwell origident",
        "batch": "batch",
        "block": "block",
        "library": "library librarysize totalcounts total ncounts ncountrna numi umicount totalumis",
    }.items()
}
# Beside a guide, these more often name a stimulus.
_LAST_RESORTS = ("condition", "treatment")
_WORDS = {*_LAST_RESORTS, *(word for words in _USUAL.values() for word in words)}


def is_h5ad(file: Path) -> bool:
    return file.suffix.lower() == ".h5ad"


def has_usual_role(heading: str) -> bool:
    return heading_word(heading) in _WORDS


def role_headings(headings: Iterable[str], files: Files, file: Path) -> dict[str, str]:
    """The heading of each role that has one: as `files.obs` names it, or else by its usual names.

    `files.obs` is written for h5ad files, so a table need not have its columns.
    """
    headings = list(headings)
    found: dict[str, str] = {}
    for role, name in files.obs.items():
        if (heading := name if name in headings else respell(name, headings)) in headings:
            found[role] = heading
        elif is_h5ad(file):
            raise InputError(
                f"{file}: it has no column {name!r} for files.obs.{role}. {suggest(name, headings)}"
            )
    free = {heading_word(heading): heading for heading in reversed(headings) if heading not in found.values()}
    usual = {role: [free[word] for word in words if word in free] for role, words in _USUAL.items()}
    found = {role: own[0] for role, own in usual.items() if own} | found
    if not {"reagents", "target"} & found.keys() and (last := [free[w] for w in _LAST_RESORTS if w in free]):
        found["target"] = last[0]
    return found


def label_texts(labels: pd.DataFrame, headings: dict[str, str], role: str) -> Texts:
    """Each cell's entry for `role`, which is empty if no column has it."""
    if role not in headings:
        return np.full(len(labels), "", dtype=object)
    return np.asarray(text_column(labels[headings[role]]))
