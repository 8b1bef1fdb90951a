"""Tables and instrument files, split into wells. A well is known by its labels, never by its order."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from planner.arrays import Floats, Ints
from planner.errors import InputError
from planner.formats.instruments.remarks import Remarks, check_alike, remarks_of
from planner.formats.labels import GROUPS, Labels, group_word, label_columns
from planner.formats.readings import read_readings, read_weights
from planner.formats.results_table import ResultsTable, from_frame, read_file, results_table
from planner.formats.sample_sheet import SampleSheet
from planner.formats.tables import group_codes, text_column
from planner.progress import track
from planner.records.batch import holds_planned_id
from planner.records.condition import Condition
from planner.records.measurements import Well
from planner.records.names import fold
from planner.records.panel import Panel
from planner.records.panel_sections import MOST_WELLS
from planner.records.provenance import Omission, Provenance, omission_notes
from planner.records.states import Coded, States
from planner.records.times import LACKS_TIME, STEADY, named_time

File = str | PathLike[str]
type Data = pd.DataFrame | File | Iterable[File]
MOST_READINGS = 500_000_000


@dataclass(frozen=True, eq=False)
class Result:
    """The rows of one well. `name` stands in for a missing sample id, where the wells are well defined."""

    place: str
    labels: Labels
    name: str | None
    file: Path
    fills_file: bool
    values: Floats
    weights: Floats | None
    states: States | None
    bounds: Floats | None = None
    provenance: Provenance = field(default_factory=Provenance)
    caption: str = ""
    """The names that the instrument wrote into the file."""
    time_unit: str = ""
    clock: str = ""
    """Says so, if a column named like the times was taken for an instrument's clock."""
    library: Floats | None = None

    @property
    def is_filled(self) -> bool:
        """Whether it holds a reading, or a mark such as `<LOD`."""
        return self.values.dtype.kind == "u" or self.bounds is not None or not np.isnan(self.values).all()

    @property
    def time(self) -> float:
        return named_time(self.labels["time"]) if "time" in self.labels else STEADY

    def as_well(self, sample: str, condition: Condition, batch: str, block: str, time: float) -> Coded:
        plate = self.labels.get("plate", "")
        well = Well(sample, condition, self.values, batch, block, self.weights, plate, self.bounds)
        lane = self.labels.get("lane", "")
        return replace(
            well, provenance=self.provenance, time=time, lane=lane, library=self.library
        ), self.states

    def as_labelled(self, panel: Panel) -> Coded:
        """The well that the labels alone describe, with no plan to look it up in."""
        if not (reagents := self.labels.get("reagents") or self.labels.get("treatment")):
            raise InputError(
                f"{self.place}: nothing says what was in this well. Fill in a `reagents` column, here or "
                "in a sample sheet, and write `control` for none."
            )
        if self.name is None:
            raise InputError(
                f"{self.place}: nothing says which rows share a well. Add a `sample` column, or give "
                "`assay.cells_per_well` in the panel (1 if each row is a well)."
            )
        batch, block = (self.labels.get(key, "") for key in ("batch", "block"))
        try:
            return self.as_well(self.name, panel.condition(reagents), batch, block, self.time)
        except InputError as error:
            raise InputError(f"{self.place}: {error}") from None


def read_results(data: Data, panel: Panel, samples: File | None = None) -> list[Result]:
    """The wells of a DataFrame, a file or several files, described further by the sheet `samples`."""
    sheet = SampleSheet(samples, panel) if samples else None
    if panel.is_screen:
        return _read_screen(data, panel, sheet)
    if isinstance(data, pd.DataFrame):
        return with_omissions(*_split(from_frame(data), panel, Path("table"), "table", sheet))
    results: list[Result] = []
    omissions: list[Omission] = []
    remarks: dict[Path, Remarks] = {}
    readings = 0
    for file, stem in _files(data):
        table = read_file(file, panel, stem)
        remarks[file] = remarks_of(table)
        wells, left_out = _split(table, panel, file, stem, sheet)
        results += wells
        omissions += left_out
        if (readings := readings + sum(well.values.size for well in wells)) > MOST_READINGS:
            raise InputError(f"{file}: it takes the readings above {MOST_READINGS:,}. Export fewer cells.")
    check_alike(remarks)
    _spell_groups_alike(results)
    return with_omissions(results, omissions)


def _files(data: File | Iterable[File]) -> Iterator[tuple[Path, str]]:
    """Each file once, with the stem that starts the names of its wells."""
    files = [Path(data)] if isinstance(data, str | PathLike) else list(dict.fromkeys(map(Path, data)))
    if not files:
        raise InputError("No file was given. Name one or more.")
    stems = Counter(file.stem for file in files)
    for file in track(files, "Reading files"):
        yield file, file.stem if stems[file.stem] == 1 else file.as_posix()


def _read_screen(data: Data, panel: Panel, sheet: SampleSheet | None) -> list[Result]:
    from planner.formats.screens.wells import screen_results

    if isinstance(data, pd.DataFrame):
        return screen_results(data, panel, Path("table"), "table", sheet)
    results = [well for file, stem in _files(data) for well in screen_results(file, panel, file, stem, sheet)]
    _spell_groups_alike(results)
    return results


def with_omissions(results: list[Result], omissions: Iterable[Omission]) -> list[Result]:
    """The results, of which the first with readings also says what else was left out."""
    left_out = tuple(omission for omission in omissions if omission.number)
    if not left_out:
        return results
    if not results:
        raise InputError(f"{omission_notes([Provenance(omissions=left_out)])[0]} No well remains. Add some.")
    first = next((result for result in results if result.is_filled), results[0])
    provenance = replace(first.provenance, omissions=first.provenance.omissions + left_out)
    return [replace(result, provenance=provenance) if result is first else result for result in results]


def _spell_groups_alike(results: Iterable[Result]) -> None:
    """`Day 1` in one file and `day 1` in the next are one batch."""
    spellings: dict[tuple[str, str], str] = {}
    for labels in (result.labels for result in results):
        for key in filter(labels.__contains__, GROUPS):
            labels[key] = spellings.setdefault((key, group_word(labels[key])), labels[key])


def each_once(wells: Iterable[tuple[Result, Coded]]) -> list[Coded]:
    """Refuse one id for two sets of rows."""
    seen: dict[str, tuple[Result, Coded]] = {}
    for result, coded in wells:
        if (first := seen.setdefault(coded[0].sample, (result, coded))[0]) is not result:
            raise InputError(
                f"{result.place}: well {coded[0].sample!r} is also at {first.place}. Give each well its own "
                "id, one file, and the same labels on all its rows."
                + " A well is read once, at one time."
                * (result.time != first.time)
            )
    return [coded for _, coded in seen.values()]


def _split(
    raw: pd.DataFrame, panel: Panel, file: Path, stem: str, sheet: SampleSheet | None
) -> tuple[list[Result], list[Omission]]:
    source, remarks, table = str(file), remarks_of(raw), results_table(raw, panel, file, sheet)
    if not len(index := table.rows.index):
        return [], table.omissions
    values, bounds, states = read_readings(table.rows, table.readings, panel, source)
    weights = read_weights(table.rows, panel, source)
    columns = label_columns(table.rows, table.labels, panel, source)
    columns |= {key: text_column(table.rows[heading]).to_numpy() for key, heading in table.keys.items()}
    cells = panel.assay.cells_per_well if panel.assay else None
    one_well = file.suffix.lower() == ".fcs"
    bulk = cells == 1 and weights is None and not one_well
    by_row = bulk and not {"sample", "position"} & columns.keys()
    groups = _groups([np.arange(len(index))] if by_row else list(columns.values()), len(index), source)
    wells = [{key: column[rows[0]] for key, column in columns.items() if column[rows[0]]} for rows in groups]
    _refuse_merged_plates(wells, source)
    described = _without_kind_names(_described(wells, file, remarks, sheet))
    results = []
    for rows, own, labels in zip(groups, wells, described, strict=True):
        if labels is None:
            continue
        row = index[rows[0]]
        place = source if len(groups) == 1 else f"{source}, row {row}"
        if "sample" in columns and not {"sample", "position"} & labels.keys():
            if np.isnan(values[rows]).all():
                continue
            raise InputError(f"{source}, row {row}: `sample` is empty. Fill it in on every row.")
        if bulk and len(rows) > 1:
            raise InputError(
                f"{source}, rows {row} and {index[rows[1]]}: they are one well, but the panel says "
                "`cells_per_well: 1`. Give each well one row, or correct the panel."
            )
        parts = [f"row {rows[0] + 1}"] if by_row else [labels.get(key, own.get(key)) for key in columns]
        defined = cells or one_well or "position" in labels
        name = labels.get("sample") or (
            " ".join([stem, *(filter(None, parts) if len(groups) > 1 else [])]) if defined else None
        )
        own_weights = None if weights is None else weights[rows]
        marks = None if bounds is None or np.isnan(bounds[rows]).all() else bounds[rows]
        results.append(
            Result(place, labels, name, file, len(groups) == 1, values[rows], own_weights, states, marks)
        )
    results = _with_times(results, table, sheet)
    if results:
        cautions = (*remarks.provenance.cautions, *filter(None, [results[0].clock]))
        provenance = replace(remarks.provenance, cautions=cautions)
        results[0] = replace(results[0], provenance=provenance, caption=remarks.caption)
    blanks = Omission(described.count(None), "well", "that the sample sheet calls blank or standard")
    return results, [*table.omissions, blanks]


def _with_times(results: list[Result], table: ResultsTable, sheet: SampleSheet | None) -> list[Result]:
    refuse_untimed([result for result in results if result.is_filled])
    unit, clock = table.timing.unit, table.timing.clock
    if sheet:
        unit, clock = unit or sheet.timing.unit, clock or sheet.timing.clock
    if any("time" in result.labels for result in results):
        clock = ""
    return [replace(result, time_unit=unit, clock=clock) for result in results] if unit or clock else results


def refuse_untimed(results: Sequence[Result]) -> None:
    """Refuse a well without a time among wells that have one."""
    lacking = [result for result in results if "time" not in result.labels]
    if 0 < len(lacking) < len(results):
        raise InputError(f"{lacking[0].place}: {LACKS_TIME}")


def _described(
    wells: list[Labels], file: Path, remarks: Remarks, sheet: SampleSheet | None
) -> list[Labels | None]:
    """An instrument's own name for a plate picks the sheet's row only if the sheet uses that name."""
    described: Sequence[Labels | None] = wells
    if sheet:
        plate = remarks.defaults.get("plate", "")
        known = plate and any(fold(row.get("plate", "")) == fold(plate) for row in sheet.rows.values())
        described = sheet.complete(file, [{"plate": plate} | labels for labels in wells] if known else wells)
    return [None if labels is None else {**remarks.defaults, **labels} for labels in described]


def _refuse_merged_plates(wells: list[Labels], source: str) -> None:
    """Merged cells name each plate on its first row only, which would put all other wells on one plate."""
    plates = [labels["plate"] for labels in wells if "plate" in labels]
    if 1 < len(plates) == len(set(plates)) <= len(wells) / 2:
        raise InputError(f"{source}: each `plate` is named for one well only. Fill it in on every row.")


def _without_kind_names(wells: list[Labels | None]) -> list[Labels | None]:
    """A `sample` such as `Unknown` or `U0126` at several positions names a kind of well, and is no id."""
    held: dict[str, list[str]] = {}
    for labels in filter(None, wells):
        if {"sample", "position", "reagents"} <= labels.keys() and not holds_planned_id(labels["sample"]):
            held.setdefault(labels["sample"], []).append(labels["reagents"])
    kinds = {
        sample
        for sample, reagents in held.items()
        if len(reagents) > 1 and (len(set(reagents)) > 1 or fold(sample) == fold(reagents[0]))
    }
    return [
        labels and {key: label for key, label in labels.items() if key != "sample" or label not in kinds}
        for labels in wells
    ]


def _groups(columns: Sequence[np.ndarray], length: int, source: str) -> list[Ints]:
    """The positions of the rows that agree in every column, in order of first appearance."""
    codes = group_codes(columns, length)
    if codes.max() >= MOST_WELLS:
        raise InputError(
            f"{source}: it holds over {MOST_WELLS:,} wells. If its rows are cells, give the cells of a "
            "well one `sample` and set `assay.cells_per_well`."
        )
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
