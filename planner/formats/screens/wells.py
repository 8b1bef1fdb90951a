"""The files of a screen, split into wells: the cells of one condition in one lane."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from planner.arrays import Floats, Ints
from planner.errors import InputError, naming
from planner.formats.labels import Labels, Texts, label_columns
from planner.formats.results import Result, with_omissions
from planner.formats.sample_sheet import SampleSheet
from planner.formats.screens.dealing import dealt
from planner.formats.screens.fingerprints import fingerprint
from planner.formats.screens.guides import cell_conditions
from planner.formats.screens.h5ad import h5ad_cells
from planner.formats.screens.matrix import Cells
from planner.formats.screens.roles import is_h5ad, label_texts, role_headings
from planner.formats.screens.tables import table_cells
from planner.formats.tables import group_codes
from planner.formats.time_words import is_time_heading
from planner.records.batch import holds_planned_id
from planner.records.panel import Panel
from planner.records.provenance import Omission, Provenance
from planner.records.times import MOST_TIMES

MOST_COUNTS = 4_000_000_000


def screen_results(
    data: pd.DataFrame | Path, panel: Panel, file: Path, stem: str, sheet: SampleSheet | None
) -> list[Result]:
    """The wells of one file or DataFrame. The first says what was left out."""
    with _opened(data, panel, file) as cells:
        headings = role_headings(cells.labels.columns, panel.files, file)
        columns, omissions = _described(cells, headings, panel, file)
        are_ids = _are_ids(columns, panel)
        if "sample" in columns and not are_ids:
            columns = _with_samples_as_lanes(columns)
        wells, labels = _wells(columns, len(cells.labels))
        if (size := np.count_nonzero(wells >= 0) * len(cells.columns)) > MOST_COUNTS:
            raise InputError(
                f"{file}: its cells have {size:,} counts of the variables, and the limit is {MOST_COUNTS:,}. "
                "List fewer variables, or keep fewer cells."
            )
        counts, totals = dealt(cells.counts, cells.columns, wells)
    library = _library(cells, headings, totals, panel, file)
    described = sheet.complete(file, labels) if sheet else labels
    members = np.split(np.argsort(wells, kind="stable"), np.cumsum(np.bincount(wells + 1))[:-1])[1:]
    results, empty, blank = [], 0, 0
    for values, rows, own, stated in zip(counts, members, labels, described, strict=True):
        sizes = None if library is None else library[rows]
        if sizes is not None and not sizes.all():
            empty += int(np.count_nonzero(sizes == 0))
            values, sizes = values[sizes > 0], sizes[sizes > 0]
        if stated is None:
            blank += len(values)
        elif len(values):
            whole = {key: label for key, label in (own | stated).items() if are_ids or key != "sample"}
            if "reagents" not in whole and not holds_planned_id(whole.get("sample", "")):
                raise InputError(
                    f"{file}: nothing says which guide each cell has. Head that column `reagents`, or name "
                    "it in the panel with `files: {obs: {reagents: ...}}`."
                )
            name = whole.get("sample") or " ".join([stem, *whole.values()])
            place = f"{file}, {'cell' if is_h5ad(file) else 'row'} {cells.labels.index[rows[0]]}"
            provenance = Provenance(fingerprint=fingerprint(values))
            results.append(
                Result(place, whole, name, file, False, values, None, None, None, provenance, library=sizes)
            )
    omissions.append(Omission(empty, "cell", f"of {file.name} without any counts"))
    omissions.append(Omission(blank, "cell", "that the sample sheet calls blank or standard"))
    if results:
        cautions = (*cells.notes, *_time_cautions(cells.labels, headings, file))
        results[0] = replace(results[0], provenance=replace(results[0].provenance, cautions=cautions))
    with naming(file):
        return with_omissions(results, omissions)


@contextmanager
def _opened(data: pd.DataFrame | Path, panel: Panel, file: Path) -> Iterator[Cells]:
    with h5ad_cells(file, panel) if is_h5ad(file) else table_cells(data, panel, file) as cells:
        yield cells


def _described(
    cells: Cells, headings: dict[str, str], panel: Panel, file: Path
) -> tuple[dict[str, Texts], list[Omission]]:
    """Each cell's labels. Those that are left out have no `reagents`."""
    plain = {key: own for key, own in headings.items() if key in ("sample", "batch", "block", "lane")}
    columns = label_columns(cells.labels, plain, panel, str(file))
    guides, genes = (label_texts(cells.labels, headings, role) for role in ("reagents", "target"))
    is_guided = guides.astype(bool) | genes.astype(bool)
    ids = columns.get("sample", np.full(len(guides), "", dtype=object))
    codes, samples = pd.factorize(ids)
    # The plan says what is in a planned well.
    by_id = np.array(list(map(holds_planned_id, samples)))[codes] & ~is_guided
    if not is_guided.any() or by_id.all():
        if "sample" in columns and not (filled := ids.astype(bool)).all():
            row = cells.labels.index[filled.argmin()]
            raise InputError(f"{file}, row {row}: `sample` is empty. Fill it in on every row.")
        return columns, []
    conditions = np.full(len(guides), None, dtype=object)
    with naming(file):
        conditions[~by_id], omissions = cell_conditions(
            guides[~by_id], genes[~by_id], panel, cells.genes, file.name
        )
    return {"reagents": conditions} | columns, omissions


def _are_ids(columns: dict[str, Texts], panel: Panel) -> bool:
    """Whether a `sample` is a well, and neither a lane with many guides nor a single cell."""
    if "sample" not in columns or "reagents" not in columns:
        return True
    kept = pd.DataFrame({key: columns[key] for key in ("sample", "reagents")})[columns["reagents"] != ""]
    conditions = kept.groupby("sample")["reagents"].nunique()
    if "sample" in panel.files.obs or any(map(holds_planned_id, conditions.index)):
        return True
    return bool((conditions > 1).mean() <= 0.5 and 2 * len(conditions) <= len(kept))


def _with_samples_as_lanes(columns: dict[str, Texts]) -> dict[str, Texts]:
    samples, lanes = columns["sample"], columns.get("lane")
    if 2 * (distinct := len(set(samples))) > len(samples):
        return {key: column for key, column in columns.items() if key != "sample"}
    if lanes is None:
        return columns | {"lane": samples}
    # Lanes may be numbered anew in each sample.
    is_nested = group_codes([samples, lanes], len(lanes)).max() + 1 == len(set(lanes))
    return columns if is_nested or distinct == 1 else columns | {"lane": samples + " " + lanes}


def _wells(columns: dict[str, Texts], cells: int) -> tuple[Ints, list[Labels]]:
    """Each cell's well, or -1, and each well's labels."""
    kept = np.flatnonzero(columns["reagents"] != "") if "reagents" in columns else np.arange(cells)
    wells = np.full(cells, -1)
    wells[kept] = group_codes([column[kept] for column in columns.values()], len(kept))
    firsts = kept[np.unique(wells[kept], return_index=True)[1]]
    return wells, [{key: column[row] for key, column in columns.items() if column[row]} for row in firsts]


def _library(
    cells: Cells, headings: dict[str, str], totals: Floats, panel: Panel, file: Path
) -> Floats | None:
    """A column of totals is believed only if no cell has more counts than it says."""
    stated = None
    if "library" in headings:
        stated = pd.to_numeric(cells.labels[headings["library"]], errors="coerce").to_numpy(
            float, na_value=np.nan
        )
        sound = np.isfinite(stated) & (stated >= totals)
        if "library" in panel.files.obs:
            if not sound.all():
                raise InputError(
                    f"{file}, row {cells.labels.index[sound.argmin()]}, column {headings['library']!r}: it "
                    f"is not a total of at least the cell's {totals[sound.argmin()]:,.0f} counts. Correct "
                    "it, or remove `files.obs.library` from the panel."
                )
            return np.asarray(stated)
        stated = stated if sound.all() else None
    if cells.library is not None:
        return np.maximum(cells.library, totals)
    return totals if cells.counts.counted.sum() > len(cells.columns) else stated


def _time_cautions(labels: pd.DataFrame, headings: dict[str, str], file: Path) -> Iterator[str]:
    for heading in filter(is_time_heading, labels.columns):
        if (
            headings.get("block") != heading != headings.get("batch")
            and 1 < labels[heading].nunique() <= MOST_TIMES
        ):
            yield (
                f"The times in column {heading!r} of {file.name} were pooled. To compare cells within each, "
                f"write `files: {{obs: {{batch: {heading}}}}}` in the panel."
            )
